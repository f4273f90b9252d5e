//! A dependency's folder of sources.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use crate::base::words::fingerprint;
use crate::configure::layout::MARKER;

/// What hipgen writes beside a manifest, which may be in the same folder.
const WRITTEN: [&str; 3] = ["build.ninja", "compile_commands.json", "hip.lock"];

/// Every file and folder that is neither hidden nor a build's.
pub fn files(folder: &Path) -> impl Iterator<Item = DirEntry> {
    let is_source = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_output = entry.file_type().is_dir()
            && ["CMakeCache.txt", MARKER, ".hipgen"].iter().any(|name| entry.path().join(name).exists());
        entry.depth() == 0
            || !(is_hidden || is_output || WRITTEN.iter().any(|name| entry.file_name() == *name))
    };
    WalkDir::new(folder).into_iter().filter_entry(is_source).flatten()
}

/// Changes with the files' names, which a glob finds, and with CMake's own files, whose defaults its cache would keep.
pub fn outline(folder: &Path) -> String {
    let describe = |file: DirEntry| {
        let name = file.path().to_string_lossy().into_owned();
        let is_cmakes = name.ends_with("/CMakeLists.txt") || name.ends_with(".cmake");
        let text = if is_cmakes { fs::read(file.path()).unwrap_or_default() } else { Vec::new() };
        [name.into_bytes(), text].concat()
    };
    fingerprint(files(folder).map(describe).sorted())
}

/// Unless `to` exists.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if to.exists() {
        return Ok(());
    }

    let partial = to.with_extension("part");
    fs::remove_dir_all(&partial).ok();
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let new = partial.join(entry.relative_path());
        if entry.path_is_symlink() {
            symlink(fs::read_link(entry.path())?, new)?;
        } else if entry.file_type().is_dir() {
            fs::create_dir_all(new)?;
        } else {
            fs::copy(entry.path(), new)?;
        }
    }
    fs::rename(partial, to)
}
