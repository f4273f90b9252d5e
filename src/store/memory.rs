//! Earlier answers to requirements, so that a new project starts without an index or the network.

use std::path::PathBuf;
use std::time::Duration;

use walkdir::WalkDir;

use super::install::{self, Fetcher};
use super::lockfile::{Lock, LockEntry};
use super::request::Wanted;
use super::settings::Settings;
use crate::base::version::numbers;
use crate::base::words::fingerprint;

/// How long an answer stands while its packages are not installed.
const FRESH: Duration = Duration::from_secs(24 * 60 * 60);

/// The last answer of these mirrors. Offline, any installed version that fits will do.
pub fn recall(fetcher: &Fetcher, wanted: &Wanted, offline: bool) -> Option<LockEntry> {
    let is_installed = |entry: &LockEntry| fetcher.store.is_complete(&install::entry_name(entry));
    let own = file(fetcher, wanted);
    let age = own.metadata().and_then(|facts| facts.modified()).ok().and_then(|time| time.elapsed().ok());
    let answer = Lock::read(&own).ok().and_then(|answer| answer.get(&wanted.key).cloned());
    let answer = answer.filter(|entry| offline || age.is_some_and(|age| age < FRESH) || is_installed(entry));
    if answer.is_some() || !offline {
        return answer;
    }

    let files = WalkDir::new(fetcher.store.resolutions()).min_depth(2).sort_by_file_name();
    let answers = files.into_iter().flatten().filter_map(|other| Lock::read(other.path()).ok());
    let entries = answers.flat_map(|answer| answer.entries().to_vec());
    let fitting = entries.filter(|entry| wanted.is_met_by(entry) && is_installed(entry));
    let best = fitting.max_by_key(|entry| {
        let is_source_on = fetcher.mirror(entry.source().about()).is_ok();
        (is_source_on, entry.key() == wanted.key, wanted.closeness(&entry.version), numbers(&entry.version))
    })?;
    Some(LockEntry { requirement: wanted.key.requirement.clone(), ..best })
}

pub fn remember(fetcher: &Fetcher, wanted: &Wanted, entry: &LockEntry) {
    let mut answer = Lock::default();
    answer.insert(entry.clone());
    // Without it the next project reads the index again, and nothing worse.
    let _ = answer.write(&file(fetcher, wanted));
}

fn file(fetcher: &Fetcher, wanted: &Wanted) -> PathBuf {
    let Settings { host, mirrors, .. } = &fetcher.settings;
    let packages = format!("{:?}", (wanted.row().map(|row| row.packages), &wanted.runtime_release));
    let question = fingerprint([host.arch, &wanted.key.to_string(), &packages]);
    let mirrors = fingerprint([format!("{mirrors:?}")]);
    fetcher.store.resolutions().join(question).join(mirrors)
}
