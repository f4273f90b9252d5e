//! Running CMake, and reading what it knows.

mod dependency;
mod earlier;
pub mod file_api;
mod probe;
mod runner;
mod source_tree;

use std::path::Path;
use std::process::Command;

use crate::base::{env, version};
use crate::catalog::Pins;
use crate::catalog::payloads::CMAKE;
pub use dependency::CmakeDependency;

/// The first that compiles HIP for NVIDIA.
const OLDEST: &str = "3.28";

/// Whether the one on `PATH` will do.
pub fn is_on_path(pins: &Pins) -> bool {
    env::find_program(CMAKE).is_some_and(|program| is_usable(&program, pins))
}

/// Whether it is new enough, and the manifest pins no other.
fn is_usable(program: &Path, pins: &Pins) -> bool {
    let banner =
        Command::new(program).arg("--version").output().map(|output| output.stdout).unwrap_or_default();
    let stated = String::from_utf8_lossy(&banner).split_whitespace().nth(2).map(version::numbers_in);
    !pins.contains_key(CMAKE) && stated >= Some(version::numbers_in(OLDEST))
}

/// One argument in CMake's language. A `;` still parts the items of a list.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$"))
}
