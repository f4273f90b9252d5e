//! Earlier answers to requirements, so that a new project starts without an index or the network.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::fingerprint;
use super::install::{self, Fetcher};
use super::lockfile::{Entry, Lock};
use super::request::{Wanted, What};

/// How long an answer stands while its packages are not installed.
const FRESH: Duration = Duration::from_secs(24 * 60 * 60);

/// The last answer of these mirrors. Offline, any installed answer will do.
pub fn recall(fetcher: &Fetcher, wanted: &Wanted, offline: bool) -> Option<Entry> {
    let read = |path: &Path| Lock::read(path).ok()?.get(&wanted.key).cloned();
    let is_installed = |entry: &Entry| fetcher.store.is_complete(&install::entry_name(entry));
    let own = file(fetcher, wanted);
    let age = own.metadata().and_then(|facts| facts.modified()).ok().and_then(|time| time.elapsed().ok());
    read(&own).filter(|entry| offline || age.is_some_and(|age| age < FRESH) || is_installed(entry)).or_else(
        || {
            let others = fs::read_dir(own.parent()?).ok().filter(|_| offline)?;
            others.flatten().filter_map(|other| read(&other.path())).find(is_installed)
        },
    )
}

pub fn remember(fetcher: &Fetcher, wanted: &Wanted, entry: &Entry) {
    let mut answer = Lock::default();
    answer.insert(entry.clone());
    // Without it the next project reads the index again, and nothing worse.
    let _ = answer.write(&file(fetcher, wanted));
}

fn file(fetcher: &Fetcher, wanted: &Wanted) -> PathBuf {
    let sources = match wanted.what {
        What::Payload(recipe, _) => format!("{:?}", recipe.sources),
        What::Dependency(_) => String::new(),
    };
    let question = fingerprint([ARCH, &wanted.key.to_string(), &sources]);
    let mirrors = fingerprint([format!("{:?}", (&fetcher.settings.conda, &fetcher.settings.debian))]);
    fetcher.store.resolutions().join(question).join(mirrors)
}
