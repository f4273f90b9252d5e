//! Copies a build's outputs to a prefix that can be moved and that outlives the store.

mod cmake;
mod export;
mod library;
mod package;
mod pkg_config;
mod runtime;
mod staging;
mod symbols;

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::configure::project::PythonModule;
use export::{Exporter, InstalledLibrary};
use library::Library;
pub use package::Packager;
use runtime::RuntimeCopier;
pub use staging::{Staged, Staging};
pub use symbols::defined_symbols;

/// A GPU runtime's payload has its own copies of these, which the loader may find first. The machine's are too old.
const COMPILER_LIBRARIES: [&str; 4] = ["libstdc++.so", "libgcc_s.so", "libomp.so", "libgomp.so"];

/// What one build installs.
#[derive(Default)]
pub struct Installation {
    pub name: String,
    pub version: Option<String>,
    pub description: Option<String>,
    pub platform: String,
    pub archs: Vec<String>,
    /// Programs, shared libraries and modules.
    pub binaries: Vec<Placed>,
    /// What is copied as it is.
    pub files: Vec<Placed>,
    /// Symbolic links under the prefix, and their text.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Users come before what they use.
    pub libraries: Vec<Library>,
    /// A real path, like those below.
    pub build_dir: PathBuf,
    /// The store, the build folder and the project's own folders of libraries: nothing installed refers to them.
    pub transient: Vec<PathBuf>,
    /// The payloads whose GPU runtime the machine is to supply.
    pub left_to_machine: Vec<PathBuf>,
    /// Whether the prefix is a folder that Python imports from.
    pub is_wheel: bool,
}

/// A file, and its path under the prefix.
pub struct Placed {
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Installation {
    pub fn stage(&self) -> Result<Staging> {
        let mut staging = Staging::default();
        let mut runtime = RuntimeCopier::new(self)?;
        for Placed { from, to } in &self.binaries {
            runtime.add(&mut staging, from, to, &[])?;
        }
        for Placed { from, to } in &self.files {
            staging.add(to.clone(), Staged::Copy(from.clone()))?;
        }
        for (path, target) in &self.links {
            staging.add(path.clone(), Staged::Link(target.clone()))?;
        }

        let mut exporter = Exporter { package: self, runtime: &mut runtime, staging: &mut staging };
        let exports =
            self.libraries.iter().map(|library| exporter.export(library)).collect::<Result<Vec<_>>>()?;
        if !exports.is_empty() {
            self.describe(&exports, &mut staging)?;
        }
        Ok(staging)
    }

    /// Adds the files by which pkg-config and CMake find the libraries.
    fn describe(&self, exports: &[InstalledLibrary], staging: &mut Staging) -> Result<()> {
        let project = &self.name;

        let mut modules: Vec<_> = exports.iter().map(|export| (&export.name, vec![export])).collect();
        if exports.iter().all(|export| export.name != *project) {
            modules.push((project, exports.iter().filter(|export| !export.is_variant).collect()));
        }
        for (name, exports) in modules {
            let text = pkg_config::file(self, name, &exports, staging)?;
            staging.add(format!("lib/pkgconfig/{name}.pc").into(), Staged::Text(text))?;
        }

        let cmake = format!("lib/cmake/{project}/{project}Config");
        staging.add(format!("{cmake}.cmake").into(), Staged::Text(cmake::config(self, exports)))?;
        if let Some(version) = &self.version {
            staging.add(format!("{cmake}Version.cmake").into(), Staged::Text(cmake::version(version)))?;
        }
        Ok(())
    }

    /// CMake refuses an include folder that does not exist.
    fn has_headers(&self) -> bool {
        self.files.iter().any(|file| file.to.starts_with("include"))
    }

    /// Where the libraries go that are needed and not asked for, out of the way of other packages.
    fn private_folder(&self) -> PathBuf {
        if self.is_wheel {
            return PythonModule::library_folder(&self.name).into();
        }
        Path::new("lib").join(&self.name)
    }

    fn is_transient(&self, real: &Path) -> bool {
        self.transient.iter().any(|folder| real.starts_with(folder))
    }

    fn is_left_to_machine(&self, real: &Path) -> bool {
        let name = runtime::file_name(real);
        // Modules hold the compiler's helpers, and must share the process's unwinder.
        if self.is_wheel && name.starts_with("libgcc_s.so") {
            return true;
        }
        let is_compilers = COMPILER_LIBRARIES.iter().any(|start| name.starts_with(start));
        !is_compilers && self.left_to_machine.iter().any(|folder| real.starts_with(folder))
    }
}
