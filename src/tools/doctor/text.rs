//! The report, for people.

use std::fmt::{self, Display, Formatter};

use super::Report;
use super::setup::Lock;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut row = |label: &str, text: &str| writeln!(f, "{label:<8}{text}");
        let machine = &self.machine;
        for gpu in &machine.gpus {
            let access = if gpu.usable { "this user can open it" } else { "this user cannot open it" };
            row("GPU", &format!("{} ({}), {access}", gpu.name, gpu.arch))?;
        }
        if machine.gpus.is_empty() {
            row("GPU", "none found")?;
        }
        for driver in &machine.drivers {
            let version = driver.version.as_deref().unwrap_or("of no stated version");
            let cuda = driver.cuda.map(|(major, minor)| format!(", for CUDA {major}.{minor}"));
            row("driver", &format!("{} {version}{}", driver.vendor.name(), cuda.unwrap_or_default()))?;
        }
        if machine.drivers.is_empty() {
            row("driver", "none loaded")?;
        }
        for obstacle in &machine.obstacles {
            row("problem", &obstacle.problem)?;
            row("", &format!("fix: {}", obstacle.fix))?;
        }

        let store = &self.store;
        let plural = if store.payloads == 1 { "" } else { "s" };
        row("store", &format!("{}, {} payload{plural}", store.path, store.payloads))?;
        if !store.writable {
            row("", "it cannot be written: to fetch more, set `HIPGEN_HOME` to a folder of yours")?;
        }
        match &self.lock {
            None => Ok(()),
            Some(Lock::Unneeded) => row("lock", "not needed: the build uses no payload"),
            Some(Lock::Missing) => row("lock", "there is no hip.lock yet; `hipgen` writes it"),
            Some(Lock::Current) => row("lock", "hip.lock covers the manifest"),
            Some(Lock::Wrong { problem }) => row("lock", &format!("{problem}; run `hipgen`")),
        }?;
        match (&self.ninja.path, &self.ninja.version) {
            (Some(path), Some(version)) => row("ninja", &format!("{version}, {path}")),
            (Some(path), None) => row("ninja", &format!("{path} does not run")),
            (None, _) => row("ninja", "not on PATH; `hipgen build` fetches one"),
        }?;
        self.ninja.advice().iter().try_for_each(|advice| row("", advice))?;

        if self.lock.is_none() {
            row("build", "none: there is no hip.toml here")?;
        }
        for build in &self.builds {
            let answer = match build.runs {
                Some(true) => "can run here",
                Some(false) => "cannot run here",
                None => "may run here",
            };
            row("build", &format!("{} {answer}", build.name))?;
            build.reasons.iter().try_for_each(|reason| row("", reason))?;
            build.fixes.iter().try_for_each(|fix| row("", &format!("fix: {fix}")))?;
        }
        Ok(())
    }
}
