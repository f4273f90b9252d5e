//! The ninja on `PATH`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;

use crate::base::{env, version};

#[derive(Serialize)]
pub struct Ninja {
    #[serde(serialize_with = "lossy")]
    pub path: Option<PathBuf>,
    pub version: Option<String>,
    /// Whether it runs, and reads what hipgen writes.
    pub usable: bool,
}

impl Ninja {
    pub const OLDEST: &str = "1.10";

    pub fn on_path() -> Self {
        let path = env::find_program("ninja");
        let version = path.as_deref().and_then(stated_version);

        // Forks add words, as in `1.11.1.git.kitware.jobserver-1`.
        let numbers = version::numbers_in(version.as_deref().unwrap_or_default());
        Self { path, version, usable: numbers >= version::numbers_in(Self::OLDEST) }
    }
}

fn stated_version(program: &Path) -> Option<String> {
    let output = Command::new(program).arg("--version").output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// JSON cannot hold a name that is not UTF-8.
fn lossy<S: serde::Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}
