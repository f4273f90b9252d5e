//! The store, the lock and ninja.

use std::process::Command;

use serde::Serialize;

use crate::base::{env, version};
use crate::driver::invocation::Invocation;
use crate::store::Upkeep;
use crate::store::{Needs, Policy, Provider, Settings};
use crate::system::machine;

const OLDEST_NINJA: &str = "1.10";

#[derive(Serialize)]
pub struct Store {
    pub path: String,
    pub payloads: usize,
    pub writable: bool,
}

impl Store {
    pub fn check(settings: &Settings) -> Self {
        let items = Upkeep::new(settings, true).items().unwrap_or_default();
        let existing = settings.store.ancestors().find(|folder| folder.exists());
        Self {
            path: settings.store.display().to_string(),
            payloads: items.iter().filter(|item| item.complete).count(),
            writable: existing.is_some_and(|folder| folder.is_dir() && machine::may_read_and_write(folder)),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum Lock {
    /// The selected builds use no payload.
    Unneeded,
    Missing,
    Current,
    Wrong {
        problem: String,
    },
}

impl Lock {
    pub fn check(invocation: &Invocation, selected: &[Needs]) -> Self {
        let file = invocation.layout.lock_file();
        let exists = file.exists();
        let policy = Policy { locked: true, offline: true, quiet: true };
        let mut provider = Provider::new(&invocation.environment.settings, file, policy);
        if selected.iter().all(|needs| needs.names.is_empty()) {
            return Self::Unneeded;
        }
        match invocation.needs_to_lock(selected).and_then(|needs| provider.lock(&needs)) {
            Ok(()) if exists => Self::Current,
            Ok(()) => Self::Unneeded,
            Err(_) if !exists => Self::Missing,
            Err(error) => Self::Wrong { problem: error.message().to_owned() },
        }
    }
}

/// The ninja on `PATH`.
#[derive(Serialize)]
pub struct Ninja {
    pub path: Option<String>,
    pub version: Option<String>,
    pub usable: bool,
}

impl Ninja {
    pub fn check() -> Self {
        let path = env::find_program("ninja");
        let output = path.as_ref().and_then(|path| Command::new(path).arg("--version").output().ok());
        let output = output.filter(|output| output.status.success());
        let stated = output.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
        // Forks add words, as in `1.11.1.git.kitware.jobserver-1`.
        let numbers =
            stated.as_deref().map(|text| text.split('.').map_while(|part| part.parse().ok()).collect());
        Self {
            path: path.map(|path| path.display().to_string()),
            usable: numbers >= version::numbers(OLDEST_NINJA),
            version: stated,
        }
    }

    pub fn advice(&self) -> Option<String> {
        let replace = format!(
            r#"hipgen needs {OLDEST_NINJA} or later: upgrade it, or pin `ninja = "1.13"` under `[payloads]`"#
        );
        (self.path.is_some() && !self.usable).then_some(replace)
    }
}
