//! The root manifest, and the sources and manifests that its dependencies lead to.

mod conflicts;
mod options;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, IoContext, Place, Result};
use crate::base::limits;
use crate::base::paths::{self, RootPath};
use crate::catalog::origin::{self, Origin, Reference};
use crate::configure::layout::MANIFEST;
use crate::configure::selection::Build;
use crate::configure::world::World;
use crate::manifest::{Dependency, Manifest};
use conflicts::Claim;

pub struct Package {
    pub manifest: Manifest,
    pub dir: RootPath,
    /// The top of the repository or archive that it came in.
    checkout: Option<RootPath>,
    /// The sources of each dependency that has some. One that is missing is an error only where it is used.
    pub dependencies: HashMap<String, Result<Found>>,
}

#[derive(Clone)]
pub enum Found {
    /// By index.
    Package(usize),
    /// Sources that no `hip.toml` builds.
    Folder(RootPath),
}

pub struct Workspace {
    /// The root is first.
    pub packages: Vec<Package>,
    root: PathBuf,
}

/// Fetches the dependency of this name, and gives the folder in which the build sees it.
pub type Fetch<'a> = &'a mut dyn FnMut(&str, &Origin) -> Result<RootPath>;

/// Where a dependency's sources are.
struct Located {
    dir: RootPath,
    checkout: Option<RootPath>,
}

impl Workspace {
    /// Without the dependencies that would have to be fetched.
    pub fn load(root: &Path, world: &dyn World) -> Result<Self> {
        let mut unfetched = |name: &str, _: &Origin| Err(Error::new(format!("`{name}` is not fetched")));
        Self::load_all(root, world, &mut unfetched)
    }

    pub fn load_all(root: &Path, world: &dyn World, fetch: Fetch) -> Result<Self> {
        let mut workspace = Self { packages: Vec::new(), root: root.to_owned() };
        workspace.add(Located { dir: RootPath::new("."), checkout: None }, None, world)?;

        let mut claims = Vec::new();
        let mut next = 0;
        while next < workspace.packages.len() {
            let package = &workspace.packages[next];
            let mut entries = Vec::new();
            for (name, dependency) in package.manifest.dependency_tables() {
                let Some(source) = dependency.source() else { continue };
                let origin = package.origin(dependency);
                if origin.is_some() && !package.manifest.may_use(name) {
                    continue;
                }

                let place = package.manifest.place(source);
                let located = match &origin {
                    Some(origin) => {
                        fetch(name, origin).and_then(|top| workspace.subdir(top, dependency, world))
                    }
                    None => workspace.folder(package, source, world),
                };
                if let (Some(origin), Ok(located)) = (origin, &located) {
                    let claim = Claim::new(package, name, dependency, origin, &located.dir, place.clone());
                    claim.check_against(&claims)?;
                    claims.push(claim);
                }

                let located =
                    located.and_then(|it| Ok((workspace.is_package(&it.dir, dependency, world)?, it)));
                entries.push((name.to_string(), located.map_err(|error| error.at(&place)), place));
            }

            for (name, located, place) in entries {
                let found = match located {
                    Ok((true, located)) => Ok(Found::Package(workspace.add(located, Some(&place), world)?)),
                    Ok((false, located)) => Ok(Found::Folder(located.dir)),
                    Err(missing) => Err(missing),
                };
                workspace.packages[next].dependencies.insert(name, found);
            }
            next += 1;
        }
        Ok(workspace)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.packages[0].manifest
    }

    /// The entries that name something to fetch, in all the manifests, and what came of each.
    pub fn remote_dependencies(&self) -> impl Iterator<Item = (&str, &Result<Found>)> {
        self.packages.iter().flat_map(|package| {
            let remote =
                package.manifest.dependency_tables().filter(|(_, it)| it.git.is_some() || it.url.is_some());
            remote.filter_map(|(name, _)| Some((name.as_str(), package.dependencies.get(name.as_str())?)))
        })
    }

    pub fn uses_cmake(&self) -> bool {
        self.cmake_entries().next().is_some()
    }

    fn is_cmake_entry(&self, name: &str) -> bool {
        self.cmake_entries().any(|entry| entry == name)
    }

    fn cmake_entries(&self) -> impl Iterator<Item = &str> {
        let entries = self.packages.iter().flat_map(|package| package.manifest.dependency_tables());
        entries.filter(|(_, dependency)| dependency.uses_cmake()).map(|(name, _)| name.as_str())
    }

    /// Each name by which the command line knows another package: that of an entry, nearest first, or its own.
    fn package_names(&self) -> impl Iterator<Item = (&str, usize)> {
        let entries = self.packages.iter().flat_map(|package| {
            package.manifest.dependency_tables().filter_map(|(name, _)| {
                match package.dependencies.get(name.as_str()) {
                    Some(Ok(Found::Package(index))) => Some((name.as_str(), *index)),
                    _ => None,
                }
            })
        });
        let projects = self.packages.iter().map(|package| package.manifest.about.name.as_str()).zip(0..);
        entries.chain(projects).filter(|(_, index)| *index > 0)
    }

    /// The package whose tests the build has beside the root's.
    pub fn tested(&self, build: &Build) -> Option<usize> {
        self.package_named(build.tested.as_ref()?).ok()
    }

    pub fn package_named(&self, name: &str) -> Result<usize> {
        if let Some((_, index)) = self.package_names().find(|(known, _)| *known == name) {
            return Ok(index);
        }

        let failed = self.packages.iter().find_map(|package| package.dependencies.get(name)?.as_ref().err());
        if let Some(error) = failed {
            return Err(error.clone());
        }

        let error = Error::new(format!("no dependency `{name}` has a `{MANIFEST}`")).usage();
        if self.is_cmake_entry(name) {
            return Err(error.help("run the tests of a CMake project in its folder, under `hipgen exec`"));
        }
        Err(error.suggest(name, self.package_names().map(|(name, _)| name)))
    }

    /// The folder of a `path` dependency.
    fn folder(&self, user: &Package, path: &str, world: &dyn World) -> Result<Located> {
        if let Some(top) = &user.checkout {
            return inside(top, user.dir.join(path), path);
        }

        let Some(real) = world.real_path(&self.root.join(user.dir.as_str()).join(path)) else {
            return Ok(Located { dir: user.dir.join(path), checkout: None });
        };
        let dir = paths::relative(&paths::text(&self.root)?, &paths::text(&real)?);
        Ok(Located { dir: RootPath::new(dir), checkout: None })
    }

    fn subdir(&self, top: RootPath, dependency: &Dependency, world: &dyn World) -> Result<Located> {
        let subdir = dependency.subdir.as_ref().map_or(".", |subdir| subdir.as_str());
        let located = inside(&top, top.join(subdir), subdir)?;
        if !world.is_folder(&self.root.join(located.dir.as_str())) {
            let error = Error::new(format!("what was fetched has no folder `{subdir}`"));
            let names =
                world.list(&self.root.join(top.as_str())).into_iter().filter(|name| !name.starts_with('.'));
            return Err(error.suggest(subdir, itertools::sorted(names)));
        }
        Ok(located)
    }

    /// Whether hipgen builds it. Otherwise the entry must say what it offers.
    fn is_package(&self, dir: &RootPath, dependency: &Dependency, world: &dyn World) -> Result<bool> {
        let folder = self.root.join(dir.as_str());
        if world.is_folder(&folder) && dependency.uses_cmake() {
            return Ok(false);
        }
        if world.is_file(&folder.join(MANIFEST)) {
            if dependency.has_deps() {
                let error = Error::new(format!("`deps` is not for a dependency that has a `{MANIFEST}`"));
                return Err(error.help("name them in the `deps` of its library"));
            }
            return Ok(true);
        }
        if world.is_folder(&folder) && dependency.has_headers() {
            return Ok(false);
        }

        let error = match &dependency.path {
            Some(path) if dependency.uses_cmake() => Error::new(format!("there is no folder `{path}`"))
                .help("paths start at the manifest's folder"),
            Some(path) => Error::new(format!("there is no `{MANIFEST}` in `{path}`"))
                .help("give the folder of another hipgen project, from this manifest's folder"),
            None => Error::new(format!("what was fetched has no `{MANIFEST}`"))
                .help("name its header folders in `include`, or the project's folder in `subdir`"),
        };
        if world.is_file(&folder.join("CMakeLists.txt")) {
            return Err(
                error.help(r#"to have CMake build it, add `cmake = { package = "…", targets = ["…"] }`"#)
            );
        }
        Err(error)
    }

    /// `place` is that of the entry which leads to it.
    fn add(&mut self, located: Located, place: Option<&Place>, world: &dyn World) -> Result<usize> {
        let Located { dir, checkout } = located;
        if let Some(known) = self.packages.iter().position(|package| package.dir == dir) {
            return Ok(known);
        }

        let name = paths::join(&dir, MANIFEST);
        paths::check(&name)?;
        let path = self.root.join(&name);
        let bytes = world.read_at_most(&path, limits::MANIFEST_BYTES + 1).cannot("read", &path)?;
        let manifest = Manifest::from_bytes(&name, &paths::join(&paths::text(&self.root)?, &dir), bytes)?;

        let project = &manifest.about.name;
        if let Some(twin) = self.packages.iter().position(|package| package.manifest.about.name == *project) {
            if checkout.is_some() || self.packages[twin].checkout.is_some() {
                return Err(conflicts::two_copies(self, twin, place));
            }
            return Err(Error::new(format!(
                "`{}` is also called `{project}`",
                self.packages[twin].manifest.file.name
            ))
            .at(&manifest.place(project))
            .help("give each project its own name"));
        }

        self.packages.push(Package { manifest, dir, checkout, dependencies: HashMap::new() });
        Ok(self.packages.len() - 1)
    }
}

impl Package {
    /// The sources of a dependency that no `hip.toml` builds.
    pub fn source_folder(&self, dependency: &str) -> Option<&RootPath> {
        match self.dependencies.get(dependency) {
            Some(Ok(Found::Folder(dir))) => Some(dir),
            _ => None,
        }
    }

    fn origin(&self, dependency: &Dependency) -> Option<Origin> {
        if let (Some(url), Some(sha256)) = (&dependency.url, &dependency.sha256) {
            return Some(Origin::Archive { url: url.to_string(), sha256: sha256.to_lowercase() });
        }

        let written = dependency.git.as_ref()?;
        let repository =
            if origin::is_git_path(written) { self.dir.join(written).into() } else { written.to_string() };
        let reference = match (&dependency.tag, &dependency.branch, &dependency.rev) {
            (Some(tag), ..) => Reference::Tag(tag.to_string()),
            (_, Some(branch), _) => Reference::Branch(branch.to_string()),
            (.., Some(rev)) => Reference::Rev(rev.to_string()),
            _ => Reference::Head,
        };
        Some(Origin::Git { repository, reference })
    }
}

fn inside(top: &RootPath, dir: RootPath, written: &str) -> Result<Located> {
    if !Path::new(dir.as_str()).starts_with(top.as_str()) {
        return Err(Error::new(format!("`{written}` leads out of what was fetched"))
            .help("a fetched project can name only its own folders; it takes others by `git` or `url`"));
    }
    Ok(Located { dir, checkout: Some(top.clone()) })
}
