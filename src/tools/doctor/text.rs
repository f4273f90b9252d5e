//! The report, for people.

use std::fmt::{self, Display, Formatter};

use super::Report;
use super::setup::{LockState, StoreState};
use super::verdict::Verdict;
use crate::system::machine::{Ninja, Survey};

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        machine(f, &self.machine)?;
        store(f, &self.store)?;
        if let Some(state) = &self.lock {
            lock(f, state)?;
        }
        ninja(f, &self.ninja)?;

        if self.lock.is_none() {
            row(f, "build", "none: there is no hip.toml here")?;
        }
        self.builds.iter().try_for_each(|verdict| build(f, verdict))
    }
}

fn row(f: &mut Formatter, label: &str, text: impl Display) -> fmt::Result {
    writeln!(f, "{label:<8}{text}")
}

fn machine(f: &mut Formatter, machine: &Survey) -> fmt::Result {
    for gpu in &machine.gpus {
        let access = if gpu.usable { "this user can open it" } else { "this user cannot open it" };
        let arch = match &gpu.real_arch {
            Some(real) => format!("{real}, taken for {} by `HSA_OVERRIDE_GFX_VERSION`", gpu.arch),
            None => gpu.arch.clone(),
        };
        row(f, "GPU", format!("{} ({arch}), {access}", gpu.name))?;
    }
    if machine.gpus.is_empty() {
        row(f, "GPU", "none found")?;
    }

    for driver in &machine.drivers {
        let version = driver.version.as_deref().unwrap_or("of no stated version");
        let cuda = driver.cuda.map(|(major, minor)| format!(", for CUDA {major}.{minor}"));
        row(f, "driver", format!("{} {version}{}", driver.vendor.name(), cuda.unwrap_or_default()))?;
    }
    if machine.wsl {
        row(f, "driver", "that of Windows, through WSL's `/dev/dxg`")?;
    } else if machine.drivers.is_empty() {
        row(f, "driver", "none loaded")?;
    }

    for obstacle in &machine.obstacles {
        row(f, "problem", &obstacle.problem)?;
        row(f, "", format!("fix: {}", obstacle.fix))?;
    }
    Ok(())
}

fn store(f: &mut Formatter, store: &StoreState) -> fmt::Result {
    let plural = if store.payloads == 1 { "" } else { "s" };
    row(f, "store", format!("{}, {} payload{plural}", store.path, store.payloads))?;
    if !store.writable {
        row(f, "", "it cannot be written: to fetch more, set `HIPGEN_HOME` to a folder of yours")?;
    }
    Ok(())
}

fn lock(f: &mut Formatter, lock: &LockState) -> fmt::Result {
    match lock {
        LockState::Unneeded => row(f, "lock", "not needed: the build uses no payload"),
        LockState::Missing => row(f, "lock", "there is no hip.lock yet; `hipgen` writes it"),
        LockState::Current => row(f, "lock", "hip.lock covers the manifest"),
        LockState::Wrong { problem } => row(f, "lock", format!("{problem}; run `hipgen`")),
    }
}

fn ninja(f: &mut Formatter, ninja: &Ninja) -> fmt::Result {
    let Some(path) = &ninja.path else { return row(f, "ninja", "not on PATH; `hipgen build` fetches one") };
    match &ninja.version {
        Some(version) => row(f, "ninja", format!("{version}, {}", path.display()))?,
        None => row(f, "ninja", format!("{} does not run", path.display()))?,
    }
    if !ninja.usable {
        row(f, "", format!("hipgen needs {} or later, so `hipgen build` fetches its own", Ninja::OLDEST))?;
    }
    Ok(())
}

fn build(f: &mut Formatter, verdict: &Verdict) -> fmt::Result {
    let answer = match verdict.runs {
        Some(true) => "can run here",
        Some(false) => "cannot run here",
        None => "may run here",
    };
    row(f, "build", format!("{} {answer}", verdict.name))?;

    for (label, lines) in
        [("", &verdict.reasons), ("warning: ", &verdict.warnings), ("fix: ", &verdict.fixes)]
    {
        for line in lines {
            row(f, "", format!("{label}{line}"))?;
        }
    }
    if verdict.runs != Some(false) && !verdict.unfetched.is_empty() {
        row(f, "", format!("not fetched yet, so not inspected: {}", verdict.unfetched.join(", ")))?;
    }
    Ok(())
}
