//! The store, the lock and a build's payloads.

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::configure::selection::Build;
use crate::driver::invocation::Invocation;
use crate::store::Upkeep;
use crate::store::{Needs, Policy, Provider, Settings};
use crate::system::machine;
use crate::system::toolchain::{OnMachine, Parts};

#[derive(Serialize)]
pub struct StoreState {
    pub path: String,
    pub payloads: usize,
    pub writable: bool,
}

impl StoreState {
    pub fn check(settings: &Settings) -> Self {
        let items = Upkeep::new(settings, true, |_| Vec::new()).items().unwrap_or_default();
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
pub enum LockState {
    /// The selected builds use no payload.
    Unneeded,
    Missing,
    Current,
    Wrong {
        problem: String,
    },
}

impl LockState {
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

/// What one build's toolchain is made of.
pub struct Payloads {
    /// Those on disk.
    pub parts: Parts,
    pub unfetched: Vec<String>,
    /// Why one of them cannot be had.
    pub unobtainable: Option<Error>,
}

impl Payloads {
    pub fn check(invocation: &Invocation, build: &Build, needs: &Needs) -> Result<Self> {
        let on_machine = OnMachine::find(build, &invocation.environment, &invocation.layout.root)?;
        let mut provider = invocation.provider();
        let unobtainable = provider.check_available(needs).err();
        let on_disk = provider.on_disk(needs);

        let unfetched = needs.names.iter().filter(|name| !on_disk.contains_key(*name)).cloned().collect();
        let parts = Parts::new(on_disk, on_machine.toolkit.as_ref(), [].iter())?;
        Ok(Self { parts, unfetched, unobtainable })
    }
}
