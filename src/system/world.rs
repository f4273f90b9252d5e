//! This machine, as the core sees it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::base::error::{Error, Result};
use crate::base::{files, limits};
use crate::configure::cmake::{Answer, Query};
use crate::configure::python::{Interpreter, PythonPackage};
use crate::configure::selection::Build;
use crate::configure::toolchain::Toolchain;
use crate::configure::world::{FileKind, GitVersion, PkgConfigModule, WalkEntry, World};
use crate::store::Provider;
use crate::system::cmake::CmakeDependency;
use crate::system::environment::Environment;
use crate::system::toolchain::Probes;
use crate::system::{git, pkg_config, python};

pub struct RealWorld<'a> {
    environment: &'a Environment,
    /// Each build asks again.
    git_versions: RefCell<HashMap<PathBuf, GitVersion>>,
    /// The store, for a stage that may build CMake dependencies.
    provider: Option<&'a RefCell<Provider>>,
}

impl<'a> RealWorld<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        Self { environment, git_versions: RefCell::default(), provider: None }
    }

    pub fn with_store(self, provider: &'a RefCell<Provider>) -> Self {
        Self { provider: Some(provider), ..self }
    }
}

impl World for RealWorld<'_> {
    fn stat(&self, path: &Path) -> Option<FileKind> {
        let kind = fs::metadata(path).ok()?.file_type();
        Some(if kind.is_file() {
            FileKind::File
        } else if kind.is_dir() {
            FileKind::Folder
        } else {
            FileKind::Other
        })
    }

    fn is_executable(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|facts| facts.permissions().mode() & 0o111 != 0)
    }

    fn read_at_most(&self, path: &Path, bytes: u64) -> io::Result<Vec<u8>> {
        let mut content = Vec::with_capacity(8 << 10);
        fs::File::open(path)?.take(bytes).read_to_end(&mut content)?;
        Ok(content)
    }

    fn list(&self, folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }

    fn walk(&self, start: &Path, depth: usize, skips: &dyn Fn(&Path) -> bool) -> Result<Vec<WalkEntry>> {
        let is_wanted = |entry: &DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0 || !(is_hidden || (entry.file_type().is_dir() && skips(entry.path())))
        };
        let walk = WalkDir::new(start).max_depth(depth).follow_links(true);

        let mut entries = Vec::new();
        let mut links = 0;
        for entry in walk.into_iter().filter_entry(is_wanted) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(cause) if dangles_or_loops(&cause) => continue,
                Err(cause) => return Err(Error::io("list", start, cause)),
            };

            let is_folder = entry.file_type().is_dir();
            let is_link = entry.path_is_symlink();
            links += usize::from(is_folder && is_link);
            if links > limits::FOLDER_LINKS {
                let message =
                    format!("this glob follows more than {} links to folders", limits::FOLDER_LINKS);
                let help = "start it at a folder below the links, or write `*` for `**`";
                return Err(Error::new(message).help(help));
            }

            let below = &entry.path().as_os_str().as_encoded_bytes()[start.as_os_str().len()..];
            let path = String::from_utf8_lossy(below).trim_start_matches('/').to_owned();
            entries.push(WalkEntry { path, is_folder, is_link, depth: entry.depth() });
        }
        Ok(entries)
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok()
    }

    fn read_link(&self, path: &Path) -> Option<String> {
        Some(fs::read_link(path).ok()?.to_string_lossy().into_owned())
    }

    fn never_changes(&self, path: &Path) -> bool {
        self.environment.settings.is_in_payload(path)
    }

    fn program(&self, name: &str, folder: &Path) -> Result<String> {
        self.environment.program(name, folder)
    }

    fn list_jobs(&self, toolchain: &Toolchain, call: &[String]) -> Option<String> {
        Probes::new(toolchain.probes.clone(), toolchain.identity.clone()).list_jobs(call).ok()
    }

    fn pkg_config(&self, query: &str) -> Result<PkgConfigModule> {
        pkg_config::module(self.environment, query)
    }

    fn conda_files(&self, payload_dir: &str) -> Result<Vec<String>> {
        let provider = self.provider.expect("the stage that resolves targets has the store");
        provider.borrow().own_files(Path::new(payload_dir))
    }

    fn python(&self) -> Result<Interpreter> {
        python::interpreter(self.environment)
    }

    fn python_package(&self, name: &str) -> Result<Option<PythonPackage>> {
        python::package(self.environment, name)
    }

    fn copy_folder(&self, folder: &Path, copy: &Path) -> Result<()> {
        files::mirror(folder, copy)
    }

    fn cmake_package(&self, build: &Build, toolchain: &Toolchain, query: &Query) -> Result<Answer> {
        let provider = self.provider.expect("the stage that resolves targets has the store");
        CmakeDependency { query, build, toolchain, environment: self.environment }
            .resolve(&mut provider.borrow_mut())
    }

    fn git_version(&self, checkout: &Path) -> GitVersion {
        let ask = || match self.program("git", checkout) {
            Ok(program) => git::version(&program, checkout),
            Err(_) => GitVersion::default(),
        };
        self.git_versions.borrow_mut().entry(checkout.to_owned()).or_insert_with(ask).clone()
    }
}

/// Such a link holds no file.
pub fn dangles_or_loops(cause: &walkdir::Error) -> bool {
    cause.io_error().is_none_or(|io| io.kind() == io::ErrorKind::NotFound)
}
