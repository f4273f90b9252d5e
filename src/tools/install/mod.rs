//! Copies a build's outputs to a prefix that can be moved and that outlives the store.

mod cmake;
mod export;
mod package;
mod pkg_config;
mod runtime;
mod staging;

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use export::Export;
pub use package::Contents;
use runtime::Runtime;
use staging::Content;
pub use staging::Staging;

/// A GPU runtime's payload has its own copies of these, which the loader may find first. The machine's are too old.
const COMPILER_LIBRARIES: [&str; 4] = ["libstdc++.so", "libgcc_s.so", "libomp.so", "libgomp.so"];

/// What one build installs.
#[derive(Default)]
pub struct Package {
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
}

/// A file, and its path under the prefix.
pub struct Placed {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// What a user of a library compiles and links with, as in the build folder.
pub struct Library {
    pub name: String,
    /// Under the prefix. A library of headers has none.
    pub file: Option<PathBuf>,
    pub include: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    pub link: Vec<String>,
}

impl Package {
    pub fn stage(&self) -> Result<Staging> {
        let mut staging = Staging::default();
        let mut runtime = Runtime::new(self)?;
        for Placed { from, to } in &self.binaries {
            runtime.add(&mut staging, from, to, &[])?;
        }
        for Placed { from, to } in &self.files {
            staging.add(to.clone(), Content::Copy(from.clone()))?;
        }
        for (path, target) in &self.links {
            staging.add(path.clone(), Content::Link(target.clone()))?;
        }
        let export = |library| Export::new(self, library, &mut runtime, &mut staging);
        let exports = self.libraries.iter().map(export).collect::<Result<Vec<_>>>()?;
        for (path, text) in self.descriptions(&exports) {
            staging.add(path.into(), Content::Text(text))?;
        }
        Ok(staging)
    }

    /// The files by which pkg-config and CMake find the libraries.
    fn descriptions(&self, exports: &[Export]) -> Vec<(String, String)> {
        if exports.is_empty() {
            return Vec::new();
        }
        let project = &self.name;
        let pc = |name: &str, exports: &[&Export]| {
            (format!("lib/pkgconfig/{name}.pc"), pkg_config::file(self, name, exports))
        };
        let mut files: Vec<_> = exports.iter().map(|export| pc(&export.name, &[export])).collect();
        if exports.iter().all(|export| export.name != *project) {
            files.push(pc(project, &exports.iter().collect::<Vec<_>>()));
        }
        let cmake = format!("lib/cmake/{project}/{project}Config");
        files.push((format!("{cmake}.cmake"), cmake::config(self, exports)));
        files.extend(
            self.version.iter().map(|version| (format!("{cmake}Version.cmake"), cmake::version(version))),
        );
        files
    }

    /// Where the libraries go that are needed and not asked for, out of the way of other packages.
    fn private_folder(&self) -> PathBuf {
        Path::new("lib").join(&self.name)
    }

    fn is_transient(&self, real: &Path) -> bool {
        self.transient.iter().any(|folder| real.starts_with(folder))
    }

    fn is_left_to_machine(&self, real: &Path) -> bool {
        let name = runtime::file_name(real);
        let is_compilers = COMPILER_LIBRARIES.iter().any(|start| name.starts_with(start));
        !is_compilers && self.left_to_machine.iter().any(|folder| real.starts_with(folder))
    }
}
