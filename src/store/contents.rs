//! Whether packages hold the files that their payload must have.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use itertools::Itertools;
use walkdir::WalkDir;

use super::install::{self, Fetcher};
use super::lockfile::LockEntry;
use crate::base::error::Result;
use crate::catalog::row::Payload;

/// The first file of the row that is not in the folder. A link counts: it may lead into another package.
pub fn missing_in_folder(folder: &Path, row: &Payload) -> Option<String> {
    let is_there = |pattern: &String| {
        if !pattern.contains('*') {
            return folder.join(pattern).symlink_metadata().is_ok();
        }
        let glob =
            GlobBuilder::new(pattern).literal_separator(true).build().expect("the catalog's globs are valid");
        let glob = glob.compile_matcher();
        let fixed: PathBuf = pattern.split('/').take_while(|part| !part.contains('*')).collect();
        let depth = if pattern.contains("**") { usize::MAX } else { 1 };
        let mut files = WalkDir::new(folder.join(&fixed)).max_depth(depth).into_iter().flatten();
        files.any(|file| glob.is_match(fixed.join(file.relative_path())))
    };
    row.files().into_iter().find(|pattern| !is_there(pattern))
}

/// Opens the `main` packages from the smallest up, since headers and links come apart from large libraries.
pub fn missing_in_packages(
    fetcher: &Fetcher,
    entry: &LockEntry,
    row: &Payload,
    main: &[String],
) -> Result<Option<String>> {
    let name = install::entry_name(entry);
    if fetcher.store.is_complete(&name) {
        return Ok(missing_in_folder(&fetcher.store.payloads().join(name), row));
    }

    let scratch = fetcher.store.scratch_folder()?;
    let packages = entry.packages.iter().filter(|package| main.contains(&package.name));
    for package in packages.sorted_by_key(|package| package.size) {
        fetcher.unpack_alone(entry, package, scratch.path())?;
        if missing_in_folder(scratch.path(), row).is_none() {
            return Ok(None);
        }
    }
    Ok(missing_in_folder(scratch.path(), row))
}
