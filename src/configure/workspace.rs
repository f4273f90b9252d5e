//! The root manifest, and those that `path` dependencies lead to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, IoContext, Result};
use crate::base::limits;
use crate::base::paths::{self, RootPath};
use crate::configure::layout::MANIFEST;
use crate::configure::world::World;
use crate::manifest::{At, Manifest, Shape};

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
    pub fn load(root: &Path, world: &dyn World) -> Result<Self> {
        let mut workspace = Self { packages: Vec::new(), root: root.to_owned() };
        workspace.add(".".to_owned(), world)?;

        let mut next = 0;
        while next < workspace.packages.len() {
            for (name, dir) in workspace.path_dependencies(next, world) {
                let index = match dir {
                    Ok(dir) => Ok(workspace.add(dir, world)?),
                    Err(missing) => Err(missing),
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

    /// The name of each, and its folder from the root's.
    fn path_dependencies(&self, package: usize, world: &dyn World) -> Vec<(String, Result<String>)> {
        let Package { manifest, dir, .. } = &self.packages[package];

        let find = |path: &At<String>| {
            let folder = world.real_path(&self.root.join(dir.as_str()).join(&path.value));
            let Some(folder) = folder.filter(|folder| world.is_file(&folder.join(MANIFEST))) else {
                return Err(manifest
                    .error(path, format!("there is no `{MANIFEST}` in `{path}`"))
                    .help("give the folder of another hipgen project, from this manifest's folder"));
            };
            Ok(paths::relative(&paths::text(&self.root)?, &paths::text(&folder)?))
        };

        let mut found = Vec::new();
        for (name, dependency) in &manifest.dependencies {
            if let Shape::Table(dependency) = &dependency.value
                && let Some(path) = &dependency.path
            {
                found.push((name.value.clone(), find(path)));
            }
        }
        found
    }

    fn add(&mut self, dir: String, world: &dyn World) -> Result<usize> {
        if let Some(known) = self.packages.iter().position(|package| *package.dir == dir) {
            return Ok(known);
        }

        let name = paths::join(&dir, MANIFEST);
        paths::check(&name)?;
        let path = self.root.join(&name);
        let bytes = world.read_at_most(&path, limits::MANIFEST_BYTES + 1).cannot("read", &path)?;
        let manifest = Manifest::from_bytes(&name, bytes)?;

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
