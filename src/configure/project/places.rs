//! Where `${gen.NAME}` and `${dep.NAME}` lead, and which files a generator's folder will hold.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr;

use super::{Context, conda, external};
use crate::base::error::{Error, Result};
use crate::base::limits::Budget;
use crate::base::paths::{self, NinjaPath, RootPath};
use crate::catalog::{libraries, real_names};
use crate::configure::layout::Layout;
use crate::configure::scope::Locator;
use crate::configure::workspace::Found;
use crate::manifest::{Manifest, PROJECT_DIR, Shape};

#[derive(Default)]
pub struct Places {
    /// The files of each generator, by its folder. One that is named and not yet resolved has none.
    generated: RefCell<HashMap<RootPath, Option<Vec<RootPath>>>>,
    /// Where CMake found each package's entries.
    prefixes: RefCell<HashMap<(usize, String), Option<NinjaPath>>>,
}

impl Locator for Context<'_> {
    fn layout(&self) -> &Layout {
        self.layout
    }

    fn folders(&self, manifest: &Manifest, name: &str) -> Result<Vec<NinjaPath>> {
        let package = self.workspace.packages.iter().position(|it| ptr::eq(&it.manifest, manifest));
        let package = package.expect("a scope is of one of the packages");

        let folder = match name.split_once('.') {
            _ if name == PROJECT_DIR => self.layout.for_ninja(&self.workspace.packages[package].dir),
            Some(("dep", dependency)) => self.dependency_folder(package, dependency)?,
            Some(("gen", generator)) if manifest.generate.contains_key(generator) => {
                let folder = self.generator_folder(package, generator);
                self.places.generated.borrow_mut().entry(self.root_path(&folder)).or_default();
                folder
            }
            Some(("gen", generator)) => return Err(no_generator(manifest, generator)),
            _ if self.is_cpu() => return Ok(Vec::new()),
            _ => {
                let runtime = if self.toolchain.has_hip() { libraries::HIP } else { libraries::CUDA };
                let usage = self.toolchain.builtin(runtime)?;
                return Ok([&usage.system_include[..], &usage.after_include].concat());
            }
        };
        Ok(vec![folder])
    }

    /// It can also link a program that starts, and says nothing of those flags where it only compiles.
    fn compiler(&self) -> Vec<String> {
        let host = &self.toolchain.host;
        let mut linking = host.link.get(host.cxx.len()..).unwrap_or_default().to_vec();
        linking.extend(
            host.runtime_dirs.iter().flat_map(|folder| words!["-Xlinker", format!("-rpath={folder}")]),
        );
        if host.is_clang {
            linking = [words!["--start-no-unused-arguments"], linking, words!["--end-no-unused-arguments"]]
                .concat();
        }
        [host.cxx.clone(), linking].concat()
    }
}

pub fn no_generator(manifest: &Manifest, name: &str) -> Error {
    let error = Error::new(format!("there is no generator `{name}`")).suggest(name, manifest.generate.keys());
    error.or_help(format!("describe it under `[generate.{name}]`"))
}

impl Context<'_> {
    fn dependency_folder(&self, package: usize, name: &str) -> Result<NinjaPath> {
        let (scope, user) = (self.scope(package, &[]), &self.workspace.packages[package]);
        let Some(written) = user.manifest.dependencies.get(name) else {
            return self.builtin_folder(&user.manifest, name);
        };
        let nowhere = || {
            Error::new(format!("`{name}` does not say which folder it is in"))
                .help("write the folder itself, or give the entry `path = \"DIR\"`")
        };
        let Shape::Table(entry) = &written.value else { return Err(nowhere()) };

        let has_cmake = scope.layers(entry)?.iter().any(|layer| layer.cmake.is_some());
        let folder = match (user.dependencies.get(name).cloned().transpose()?, &entry.pkg_config) {
            _ if entry.conda.is_some() => Some(NinjaPath::new(conda::folder(self, package, name)?)),
            _ if has_cmake => {
                self.places.prefixes.borrow().get(&(package, name.to_owned())).cloned().ok_or_else(|| {
                    Error::new(format!("CMake has not yet found `{name}` when this is read"))
                        .help("use its folder in a target's settings, in a generator or in another entry")
                })?
            }
            (Some(Found::Package(other)), _) => {
                Some(self.layout.for_ninja(&self.workspace.packages[other].dir))
            }
            (Some(Found::Folder(dir)), _) => Some(self.layout.for_ninja(&dir)),
            // The query would be expanded without end.
            (None, Some(query)) if query.contains("${dep.") => None,
            (None, Some(query)) => self.world.pkg_config(&scope.text(query)?)?.prefix.map(NinjaPath::new),
            (None, None) => None,
        };
        folder.ok_or_else(nowhere)
    }

    fn builtin_folder(&self, manifest: &Manifest, written: &str) -> Result<NinjaPath> {
        let name = written.strip_prefix("builtin.").unwrap_or(written);
        if !libraries::exists(name) {
            let entries = manifest.dependencies.keys().map(|entry| entry.as_str());
            return Err(real_names::unknown_dependency(written, entries.chain(libraries::names())));
        }

        let mut folder = external::builtin(self, name)?.folder();
        if folder.is_none() && libraries::needs_gpu(name) {
            folder = self.toolchain.hip.as_ref().and_then(|runtime| runtime.usage.folder());
        }
        folder.ok_or_else(|| {
            Error::new(format!("`{name}` is part of the compiler, and has no folder"))
                .help(format!("write `deps = [\"{name}\"]`"))
        })
    }

    /// One in hipgen's own folder goes by a path that every checkout shares.
    pub(super) fn add_prefix(&self, package: usize, name: &str, prefix: Option<NinjaPath>) {
        let state_dir = self.layout.state_dir();
        let start = format!("{}/", self.layout.absolute(&state_dir));
        let prefix =
            prefix.map(|it| it.strip_prefix(&start).map_or(it.clone(), |below| state_dir.join(below)));
        self.places.prefixes.borrow_mut().insert((package, name.to_owned()), prefix);
    }

    pub(super) fn generator_folder(&self, package: usize, name: &str) -> NinjaPath {
        self.out(package).join(&format!("gen/{name}"))
    }

    pub(super) fn root_path(&self, path: &NinjaPath) -> RootPath {
        self.layout.way_from_root(&self.layout.absolute(path))
    }

    pub(super) fn add_generated<'f>(&self, folder: &NinjaPath, files: impl Iterator<Item = &'f NinjaPath>) {
        let root = self.root_path(folder);
        let files = files.map(|file| root.join(&file[folder.len() + 1..])).collect();
        self.places.generated.borrow_mut().insert(root, Some(files));
    }

    /// The generator's folder that a path is in, and the rest of the path.
    pub(super) fn split_generated(&self, path: &RootPath) -> Option<(RootPath, String)> {
        if !path.contains("/gen/") {
            return None;
        }

        let path = self.layout.way_from_root(&self.layout.root_dir().join(path));
        let mut ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
        let end = ends.find(|end| self.places.generated.borrow().contains_key(&path[..*end]))?;
        Some((RootPath::new(&path[..end]), path[end..].trim_start_matches('/').to_owned()))
    }

    /// The files that a path or glob names from the folder `base`. Among generated files, the manifest decides, and
    /// not what an earlier build left on disk.
    pub(super) fn glob(&self, base: &RootPath, pattern: &str) -> Result<Vec<RootPath>> {
        let Some((folder, rest)) = self.split_generated(&base.join(pattern)) else {
            return self.sources.glob(base, pattern, &self.build.budget);
        };

        let generator = paths::file_name(&folder);
        let all = self.places.generated.borrow();
        let Some(files) = &all[&folder] else {
            return Err(Error::new(format!(
                "`generate.{generator}` needs what would be made from its own files"
            ))
            .help("move what its command needs into a target of its own"));
        };

        let pattern = self.sources.pattern(&folder, &rest)?;
        let found: Vec<RootPath> = files.iter().filter(|file| pattern.matches(file)).cloned().collect();
        if found.is_empty() {
            let names = files.iter().map(|file| &file[folder.len() + 1..]);
            return Err(Error::new(format!("`generate.{generator}` writes no `{rest}`"))
                .suggest(&rest, names)
                .or_help("add it to that generator's `outputs`"));
        }
        self.build.budget.spend(Budget::cost(&found))?;
        Ok(found)
    }
}
