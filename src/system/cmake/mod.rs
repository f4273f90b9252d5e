//! Running CMake, and reading what it knows.

pub mod file_api;

use std::path::PathBuf;
use std::process::Command;

use crate::base::{env, version};
use crate::catalog::Pins;
use crate::catalog::payloads::CMAKE;

/// The first that compiles HIP for NVIDIA.
const OLDEST: &str = "3.28";

/// The one on `PATH`, unless it is too old or the manifest pins one.
pub fn on_path(pins: &Pins) -> Option<PathBuf> {
    if pins.contains_key(CMAKE) {
        return None;
    }

    let program = env::find_program("cmake")?;
    let banner = Command::new(&program).arg("--version").output().ok()?.stdout;
    let stated = String::from_utf8_lossy(&banner).split_whitespace().nth(2).map(version::numbers_in)?;
    (stated >= version::numbers_in(OLDEST)).then_some(program)
}

/// One argument in CMake's language. A `;` still parts the items of a list.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$"))
}
