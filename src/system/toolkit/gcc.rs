//! The GCC whose C++ library a toolkit's clang compiles against.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::search::expand;
use crate::configure::toolchain::UNSET;

/// The GCC that `clang` chooses when it is run by hand, which its configuration files or a Red Hat
/// `gcc-toolset` may decide. That one may have no C++ headers: then it is the machine's newest that has.
pub fn gcc_for(clang: &Path) -> Option<PathBuf> {
    let installed = expand(Path::new("/usr"), "lib*/gcc/ARCH-*/*");
    chosen_by(clang).into_iter().chain(installed).find(|gcc| has_cxx_headers(gcc))
}

/// The answer changes when a GCC is installed or removed, so it is not remembered.
fn chosen_by(clang: &Path) -> Option<PathBuf> {
    let mut command = Command::new(clang);
    for name in UNSET {
        command.env_remove(name);
    }
    let output = command.arg("-v").output().ok()?;

    let said = String::from_utf8_lossy(&output.stderr);
    let folder = said.lines().find_map(|line| line.strip_prefix("Selected GCC installation: "))?;
    fs::canonicalize(folder).ok()
}

/// `gcc` is `PREFIX/lib/gcc/TRIPLE/VERSION`. Gentoo and conda keep the headers inside it.
fn has_cxx_headers(gcc: &Path) -> bool {
    let version = gcc.file_name().unwrap_or_default().display();
    let usual = format!("../../../../include/c++/{version}/cmath");
    [&usual, "include/g++-v*/cmath", "include/c++/cmath"].iter().any(|place| !expand(gcc, place).is_empty())
}
