//! A machine that holds only what a test puts on it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::configure::cmake::{Answer, Query};
use crate::configure::python::{Interpreter, PythonPackage};
use crate::configure::selection::Build;
use crate::configure::toolchain::Toolchain;
use crate::configure::world::{FileKind, GitVersion, PkgConfigModule, WalkEntry, World};

/// It has no links, every program is in `/bin`, and a folder exists if a file is below it.
#[derive(Default)]
pub struct FakeWorld {
    pub files: BTreeMap<PathBuf, String>,
    pub pkg_config: BTreeMap<String, PkgConfigModule>,
    /// The files in a conda dependency's folder that came with what it needs.
    pub of_other_packages: Vec<String>,
    pub python_packages: BTreeMap<String, PythonPackage>,
    pub git: GitVersion,
    /// What every compiler prints for `-###`. With none, each source gets the one plain call.
    pub jobs: Option<String>,
}

impl FakeWorld {
    /// The files below a folder, by their paths from it.
    fn below(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        let folder = normal(folder);
        let files = self.files.keys().filter_map(move |file| file.strip_prefix(&folder).ok());
        files.filter(|rest| *rest != Path::new(""))
    }
}

impl World for FakeWorld {
    fn stat(&self, path: &Path) -> Option<FileKind> {
        if self.files.contains_key(&normal(path)) {
            return Some(FileKind::File);
        }
        self.below(path).next().map(|_| FileKind::Folder)
    }

    fn is_executable(&self, _: &Path) -> bool {
        false
    }

    fn read_at_most(&self, path: &Path, bytes: u64) -> io::Result<Vec<u8>> {
        let text = self.files.get(&normal(path)).ok_or(io::ErrorKind::NotFound)?;
        Ok(text.bytes().take(bytes as usize).collect())
    }

    fn list(&self, folder: &Path) -> Vec<String> {
        let names: BTreeSet<_> = self.below(folder).filter_map(|rest| rest.iter().next()).collect();
        names.into_iter().map(|name| name.display().to_string()).collect()
    }

    fn walk(&self, start: &Path, depth: usize, skips: &dyn Fn(&Path) -> bool) -> Result<Vec<WalkEntry>> {
        let is_folder = |path: &Path| self.is_folder(&start.join(path));
        let is_left_out = |path: &Path| {
            let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
            path.file_name()
                .is_some_and(|name| is_hidden(name) || (is_folder(path) && skips(&start.join(path))))
        };

        let mut found: BTreeSet<&Path> = self.below(start).flat_map(Path::ancestors).collect();
        found.retain(|path| path.iter().count() <= depth && !path.ancestors().any(is_left_out));

        let entry = |path: &Path| WalkEntry {
            path: path.display().to_string(),
            is_folder: is_folder(path),
            is_link: false,
            depth: path.iter().count(),
        };
        Ok(found.into_iter().map(entry).collect())
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.exists(path).then(|| normal(path))
    }

    fn read_link(&self, _: &Path) -> Option<String> {
        None
    }

    fn never_changes(&self, path: &Path) -> bool {
        path.starts_with("/store")
    }

    fn program(&self, name: &str, folder: &Path) -> Result<String> {
        let folder = if name.contains('/') { folder } else { Path::new("/bin") };
        Ok(paths::join(&paths::text(folder)?, name))
    }

    fn git_version(&self, _: &Path) -> GitVersion {
        self.git.clone()
    }

    fn cmake_package(&self, _: &Build, _: &Toolchain, query: &Query) -> Result<Answer> {
        Err(Error::new(format!("there is no package `{}`", query.package[0])))
    }

    fn list_jobs(&self, _: &Toolchain, _: &[String]) -> Option<String> {
        self.jobs.clone()
    }

    fn pkg_config(&self, query: &str) -> Result<PkgConfigModule> {
        self.pkg_config.get(query).cloned().ok_or_else(|| Error::new(format!("there is no `{query}`")))
    }

    fn conda_files(&self, payload_dir: &str) -> Result<Vec<String>> {
        let files = self.below(Path::new(payload_dir)).map(|file| file.display().to_string());
        Ok(files.filter(|file| !self.of_other_packages.contains(file)).collect())
    }

    fn python(&self) -> Result<Interpreter> {
        Ok(Interpreter {
            program: "/bin/python3".to_owned(),
            version: (3, 12),
            include: words!["/python/include"],
            suffix: ".cpython-312.so".to_owned(),
            has_stable_abi: true,
            ..Interpreter::default()
        })
    }

    fn python_package(&self, name: &str) -> Result<Option<PythonPackage>> {
        Ok(self.python_packages.get(name).cloned())
    }

    fn copy_folder(&self, _: &Path, _: &Path) -> Result<()> {
        Ok(())
    }
}

fn normal(path: &Path) -> PathBuf {
    paths::join("/", &path.to_string_lossy()).into()
}
