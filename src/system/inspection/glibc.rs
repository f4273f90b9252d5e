//! The C library that shared libraries need, and the one that this machine has.

use std::path::{Path, PathBuf};

use itertools::iproduct;
use serde::{Deserialize, Serialize};

use crate::system::elf::Elf;
use crate::system::this_host;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GlibcNeed {
    pub version: Vec<u32>,
    /// The name of a file that needs it.
    pub file: String,
}

/// The most that any of the libraries needs.
pub fn required(loaded: &[(String, Elf)]) -> Option<GlibcNeed> {
    let (file, elf) = loaded.iter().rev().max_by_key(|(_, elf)| &elf.glibc)?;
    Some(GlibcNeed { version: elf.glibc.clone(), file: file.clone() })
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
