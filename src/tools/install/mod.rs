//! Copies a build's outputs to a prefix that can be moved and that outlives the store.

mod cmake;
mod export;
mod package;
mod pkg_config;
mod runtime;
mod tree;

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use export::Export;
pub use package::Contents;
use runtime::Runtime;
use tree::Content;
pub use tree::Tree;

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
    pub fn tree(&self) -> Result<Tree> {
        let mut tree = Tree::default();
        let mut runtime = Runtime::new(self)?;
        for Placed { from, to } in &self.binaries {
            runtime.add(&mut tree, from, to, &[])?;
        }
        for Placed { from, to } in &self.files {
            tree.add(to.clone(), Content::Copy(from.clone()))?;
        }
        for (path, target) in &self.links {
            tree.add(path.clone(), Content::Link(target.clone()))?;
        }
        let export = |library| Export::new(self, library, &mut runtime, &mut tree);
        let exports = self.libraries.iter().map(export).collect::<Result<Vec<_>>>()?;
        for (path, text) in self.descriptions(&exports) {
            tree.add(path.into(), Content::Text(text))?;
        }
        Ok(tree)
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
        self.left_to_machine.iter().any(|folder| real.starts_with(folder))
    }
}
