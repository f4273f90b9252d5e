//! Locks, fetches and probes the toolchains of the selected builds. A choice enters `hip.lock` once it has passed.

use itertools::Itertools;

use super::invocation::Invocation;
use crate::base::error::{Error, Result};
use crate::catalog::Needs;
use crate::configure::selection::Build;
use crate::configure::toolchain::Toolchain;
use crate::store::Provider;
use crate::system::toolchain;

/// The toolchain of each build.
pub fn resolve(invocation: &Invocation, builds: &[Build], provider: &mut Provider) -> Result<Vec<Toolchain>> {
    let needs = invocation.needs_of_each(builds)?;
    until_passed(invocation, &needs, provider, |provider| {
        builds
            .iter()
            .zip(&needs)
            .map(|(build, needs)| probe(invocation, build, needs, provider))
            .try_collect()
    })
}

/// Brings the lock up to date. It fetches and probes only the builds that have new choices to judge.
pub fn lock(invocation: &Invocation, builds: &[Build], provider: &mut Provider) -> Result<()> {
    let needs = invocation.needs_of_each(builds)?;
    until_passed(invocation, &needs, provider, |provider| {
        for (build, needs) in builds.iter().zip(&needs) {
            if provider.has_trials(needs)? {
                provider.install(needs)?;
                // A failure that no payload is blamed for, such as an unknown GPU, is for generation to report.
                let failure = probe(invocation, build, needs, provider).err();
                failure.filter(|error| !error.blamed().is_empty()).map_or(Ok(()), Err::<(), Error>)?;
            }
        }
        Ok(())
    })
}

/// Each failure rules out one choice, so this ends.
fn until_passed<T>(
    invocation: &Invocation,
    selected: &[Needs],
    provider: &mut Provider,
    attempt: impl Fn(&mut Provider) -> Result<T>,
) -> Result<T> {
    loop {
        let is_partial = choose(invocation, selected, provider)?;
        match attempt(provider) {
            Ok(result) => {
                provider.commit()?;
                if is_partial && provider.has_written_lock() {
                    provider.say("note: hip.lock lacks builds that are not selected. A run without `--offline` adds them");
                }
                return Ok(result);
            }
            Err(error) => provider.go_on_after(error)?,
        }
    }
}

/// Chooses packages for all that the manifest declares, unless the selected builds need no payload. Says whether it
/// had to leave some out.
fn choose(invocation: &Invocation, selected: &[Needs], provider: &mut Provider) -> Result<bool> {
    if selected.iter().all(|needs| needs.names.is_empty()) && !provider.is_updating() {
        return Ok(false);
    }
    let outcome = provider.lock(&invocation.needs_to_lock(selected)?);
    // Offline, what is not selected may never have been resolved on this machine. Installing locks the rest.
    let may_be_partial = invocation.request.offline && !invocation.request.locked && !provider.is_updating();
    if may_be_partial { Ok(outcome.is_err()) } else { outcome.map(|()| false) }
}

fn probe(
    invocation: &Invocation,
    build: &Build,
    needs: &Needs,
    provider: &mut Provider,
) -> Result<Toolchain> {
    let Invocation { layout, workspace, environment, .. } = invocation;
    toolchain::resolve(build, needs, provider, environment, workspace.manifest(), layout)
}
