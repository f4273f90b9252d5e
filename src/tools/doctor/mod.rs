//! Checks this machine against a project's builds. It fetches no payload and changes nothing.

mod advice;
mod fit;
mod setup;
mod text;
mod verdict;

use serde::Serialize;

use crate::base::error::Result;
use crate::driver::invocation::Invocation;
use crate::store::Settings;
use crate::system::machine::{Ninja, Survey};
pub use fit::fits_a_gpu;
use setup::{LockState, Payloads, StoreState};
use verdict::Verdict;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    machine: Survey,
    store: StoreState,
    /// Outside a project there is none.
    lock: Option<LockState>,
    ninja: Ninja,
    builds: Vec<Verdict>,
}

impl Report {
    pub fn gather(machine: Survey, settings: &Settings, invocation: Option<&Invocation>) -> Result<Self> {
        let (mut lock, mut verdicts) = (None, Vec::new());
        if let Some(invocation) = invocation {
            let builds = invocation.builds()?;
            let needs = invocation.needs_of_each(&builds)?;
            lock = Some(LockState::check(invocation, &needs));

            for (build, needs) in builds.iter().zip(&needs) {
                let payloads = Payloads::check(invocation, build, needs)?;
                verdicts.push(Verdict::of(invocation, build, needs, payloads, &machine));
            }
        }
        Ok(Self {
            machine,
            store: StoreState::check(settings),
            lock,
            ninja: Ninja::on_path(),
            builds: verdicts,
        })
    }
}
