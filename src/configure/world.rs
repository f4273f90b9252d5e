//! All that the core may ask of the machine. Paths are absolute, and links are followed.

use std::io;
use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::base::paths::AbsolutePath;
use crate::configure::cmake::{Answer, Query};
use crate::configure::python::{Interpreter, PythonPackage};
use crate::configure::selection::Build;
use crate::configure::toolchain::Toolchain;

/// Stands for the folder that a driver ran in, in its list of jobs.
pub const SCRATCH: &str = "_hipgen_scratch";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    /// A device, a socket or a pipe.
    Other,
}

/// A file or folder that a walk found.
pub struct WalkEntry {
    /// From the walk's start, which is itself the empty path.
    pub path: String,
    pub is_folder: bool,
    pub is_link: bool,
    pub depth: usize,
}

/// The state of a git checkout.
#[derive(Clone, Debug, Default)]
pub struct GitVersion {
    /// What `git describe` says, if there is a commit.
    pub description: Option<String>,
    /// The files and folders that change when it does.
    pub history: Vec<PathBuf>,
}

/// What pkg-config says of a module and of those that it requires.
#[derive(Clone, Debug, Default)]
pub struct PkgConfigModule {
    pub cflags: Vec<String>,
    pub libs: Vec<String>,
    /// Its `prefix` variable.
    pub prefix: Option<String>,
    /// The `.pc` files that can change.
    pub files: Vec<AbsolutePath>,
}

pub trait World {
    fn stat(&self, path: &Path) -> Option<FileKind>;

    fn is_executable(&self, path: &Path) -> bool;

    /// The start of a file.
    fn read_at_most(&self, path: &Path, bytes: u64) -> io::Result<Vec<u8>>;

    /// The names in a folder, in any order. One that cannot be listed has none.
    fn list(&self, folder: &Path) -> Vec<String>;

    /// All down to `depth`, in any order, but for hidden names and the folders that `skips` refuses.
    fn walk(&self, start: &Path, depth: usize, skips: &dyn Fn(&Path) -> bool) -> Result<Vec<WalkEntry>>;

    /// The same file, by a path with no link in it.
    fn real_path(&self, path: &Path) -> Option<PathBuf>;

    /// The text of a link. This alone does not follow it.
    fn read_link(&self, path: &Path) -> Option<String>;

    /// Whether the path is in the store, where nothing needs watching.
    fn never_changes(&self, path: &Path) -> bool;

    /// The absolute path of a program. A name with a `/` starts at `folder`; any other is looked for on `PATH`.
    fn program(&self, name: &str, folder: &Path) -> Result<String>;

    fn git_version(&self, checkout: &Path) -> GitVersion;

    /// Has CMake build the package, if it has sources, and evaluate its targets.
    fn cmake_package(&self, build: &Build, toolchain: &Toolchain, query: &Query) -> Result<Answer>;

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_at_most(path, u64::MAX)
    }

    /// What a driver prints for a call with `-###`, unless it fails. It runs in a scratch folder, which also takes
    /// its temporary files, and holds only an empty source that is named by the call's last word.
    fn list_jobs(&self, toolchain: &Toolchain, call: &[String]) -> Option<String>;

    /// A module of the machine's, as in `numa >= 2`.
    fn pkg_config(&self, query: &str) -> Result<PkgConfigModule>;

    /// The files of the package that a conda dependency names, without those of the packages that it needs.
    fn conda_files(&self, payload_dir: &str) -> Result<Vec<String>>;

    fn python(&self) -> Result<Interpreter>;

    /// One that the selected Python can import.
    fn python_package(&self, name: &str) -> Result<Option<PythonPackage>>;

    /// Makes `copy` hold the files of `folder` and no others. One that has the right bytes keeps its date.
    fn copy_folder(&self, folder: &Path, copy: &Path) -> Result<()>;

    fn exists(&self, path: &Path) -> bool {
        self.stat(path).is_some()
    }

    fn is_file(&self, path: &Path) -> bool {
        self.stat(path) == Some(FileKind::File)
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.stat(path) == Some(FileKind::Folder)
    }
}
