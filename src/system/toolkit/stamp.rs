//! Noticing that a toolkit was upgraded in place.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

/// The kernel's own limit on a chain of links.
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug)]
pub struct Stamp {
    /// Changes when one of the files does.
    pub identity: String,
    /// Files and folders that an upgrade changes.
    pub watched: Vec<PathBuf>,
}

impl Stamp {
    /// `named` is the path that the user gave, links and all.
    pub fn of(named: &Path, files: &[PathBuf]) -> Self {
        Self { identity: identity(files), watched: watched(named, files) }
    }
}

/// A digest of the files' paths, sizes and times. Their bytes would be too slow to read on each run.
pub fn identity(files: &[PathBuf]) -> String {
    let mut hasher = blake3::Hasher::new();
    for file in files.iter().filter_map(|file| fs::canonicalize(file).ok()) {
        hasher.update(file.as_os_str().as_bytes());
        if let Ok(metadata) = fs::metadata(&file) {
            hasher.update(&metadata.len().to_le_bytes());
            hasher.update(&metadata.mtime().to_le_bytes());
            hasher.update(&metadata.mtime_nsec().to_le_bytes());
        }
    }
    hasher.finalize().to_hex()[..16].to_owned()
}

/// A package manager gives files the time at which they were built, which ninja may take for
/// older than the build. Their folders get the time of the upgrade, and so does the folder of a
/// link such as `/opt/rocm` that is pointed at another version.
fn watched(named_root: &Path, files: &[PathBuf]) -> Vec<PathBuf> {
    let real_files = files.iter().filter_map(|file| fs::canonicalize(file).ok()).collect_vec();
    let links = std::iter::successors(Some(named_root.components().collect()), |link: &PathBuf| {
        Some(link.parent()?.join(fs::read_link(link).ok()?))
    });
    let links = links.take(MAX_LINKS).filter(|link| link.is_symlink()).collect_vec();
    let folders = files.iter().chain(&real_files).chain(&links).filter_map(|path| path.parent());
    let folders = folders.filter_map(|folder| fs::canonicalize(folder).ok()).collect_vec();
    real_files.into_iter().chain(folders).sorted().dedup().collect()
}
