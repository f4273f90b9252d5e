//! The C++ library that shared libraries need, and the one that this machine's programs load.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::system::elf::Elf;
use crate::system::this_host;

const SONAME: &str = "libstdc++.so.6";

/// A version of symbols that a library needs, and the machine's lacks.
#[derive(Serialize, Deserialize)]
pub struct Lack {
    pub version: String,
    pub file: String,
}

pub fn installed_file() -> Option<PathBuf> {
    let folders = [&format!("/usr/lib/{}", this_host().multiarch()), "/usr/lib64", "/usr/lib"];
    folders.iter().map(|folder| Path::new(folder).join(SONAME)).find(|file| file.is_file())
}

pub fn lack(loaded: &[(String, Elf)], installed: &Path) -> Option<Lack> {
    let defined = Elf::read(installed).ok()?.defined_versions;
    let is_lacking = |version: &&String| {
        (version.starts_with("GLIBCXX_") || version.starts_with("CXXABI_")) && !defined.contains(version)
    };
    loaded.iter().find_map(|(file, elf)| {
        Some(Lack { version: elf.needed_versions.iter().find(is_lacking)?.clone(), file: file.clone() })
    })
}
