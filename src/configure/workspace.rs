//! The root manifest, and those that `path` dependencies lead to.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::paths::{self, RootPath};
use crate::configure::layout::MANIFEST;
use crate::manifest::{Manifest, Shape};

pub struct Package {
    pub manifest: Manifest,
    pub dir: RootPath,
    /// The package behind each `path` dependency. One that is missing is an error only where it is used.
    pub paths: HashMap<String, Result<usize>>,
}

pub struct Workspace {
    /// The root is first.
    pub packages: Vec<Package>,
    root: PathBuf,
}

impl Workspace {
    pub fn load(root: &Path) -> Result<Self> {
        let mut workspace = Self { packages: Vec::new(), root: root.to_owned() };
        workspace.add(".".to_owned())?;
        let mut next = 0;
        while let Some(package) = workspace.packages.get(next) {
            let manifest = &package.manifest;
            let mut wanted = Vec::new();
            for (name, dependency) in &manifest.dependencies {
                if let Shape::Table(dependency) = &dependency.value
                    && let Some(path) = &dependency.path
                {
                    let folder = root.join(&*package.dir).join(&path.value).canonicalize().ok();
                    let folder = folder.filter(|folder| folder.join(MANIFEST).is_file()).ok_or_else(|| {
                        manifest
                            .error(path, format!("there is no `{MANIFEST}` in `{path}`"))
                            .help("give the folder of another hipgen project, from this manifest's folder")
                    });
                    wanted.push((name.value.clone(), folder));
                }
            }
            for (name, folder) in wanted {
                let index = match folder {
                    Ok(folder) => {
                        Ok(workspace.add(paths::relative(&paths::text(root)?, &paths::text(&folder)?))?)
                    }
                    Err(error) => Err(error),
                };
                workspace.packages[next].paths.insert(name, index);
            }
            next += 1;
        }
        Ok(workspace)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.packages[0].manifest
    }

    /// Whether a manifest has been edited since it was read, as it may be during a long download.
    pub fn is_stale(&self) -> bool {
        let mut files = self.packages.iter().map(|package| &package.manifest.file);
        files.any(|file| fs::read_to_string(self.root.join(&file.name)).is_ok_and(|text| text != file.text))
    }

    fn add(&mut self, dir: String) -> Result<usize> {
        if let Some(known) = self.packages.iter().position(|package| *package.dir == dir) {
            return Ok(known);
        }
        let name = paths::join(&dir, MANIFEST);
        paths::check(&name)?;
        let manifest = Manifest::read(&self.root.join(&name), &name)?;
        let project = &manifest.about.name;
        if let Some(twin) = self.packages.iter().find(|package| package.manifest.about.name == *project) {
            return Err(Error::new(format!("`{}` is also called `{project}`", twin.manifest.file.name))
                .at(&manifest.place(project))
                .help("give each project its own name"));
        }
        self.packages.push(Package { manifest, dir: RootPath::new(dir), paths: HashMap::new() });
        Ok(self.packages.len() - 1)
    }
}
