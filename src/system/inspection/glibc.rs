//! The C library that shared libraries need, and the one that this machine has.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::iproduct;
use serde::{Deserialize, Serialize};

use crate::system::elf::Elf;
use crate::system::this_host;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Requirement {
    pub version: Vec<u32>,
    /// The name of a file that needs it.
    pub file: String,
}

/// The most that the libraries need, and all that they load from `folders`.
pub fn required(libraries: &[PathBuf], folders: &[PathBuf]) -> Option<Requirement> {
    let mut pending = libraries.to_vec();
    let mut seen = HashSet::new();
    let mut most: Option<Requirement> = None;

    while let Some(library) = pending.pop() {
        let Ok(elf) = Elf::read(&library) else { continue };
        for name in elf.needed.into_iter().filter(|name| seen.insert(name.clone())) {
            pending.extend(folders.iter().map(|folder| folder.join(&name)).find(|file| file.is_file()));
        }

        if most.as_ref().is_none_or(|most| most.version < elf.glibc) {
            let file = elf.soname.unwrap_or_else(|| library.display().to_string());
            most = Some(Requirement { version: elf.glibc, file });
        }
    }
    most
}

/// The files of the machine's glibc. A release may add symbols to only one of them.
pub fn installed_files() -> Vec<PathBuf> {
    let multiarch = format!("/lib/{}", this_host().multiarch());
    let places = iproduct!([&*multiarch, "/lib64"], ["libc.so.6", "libm.so.6"]);
    places.map(|(folder, name)| Path::new(folder).join(name)).filter(|file| file.is_file()).collect()
}

/// The newest version of symbols that the files define, which is what the loader goes by.
pub fn provided(files: &[PathBuf]) -> Option<Vec<u32>> {
    files.iter().filter_map(|file| Elf::read(file).ok()).map(|elf| elf.glibc).max()
}
