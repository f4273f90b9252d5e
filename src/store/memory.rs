//! Earlier answers to requirements, so that a new project starts without an index or the network.

use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::WalkDir;

use super::fingerprint;
use super::install::{self, Fetcher};
use super::lockfile::{Entry, Lock};
use super::request::Wanted;
use super::settings::Settings;

/// How long an answer stands while its packages are not installed.
const FRESH: Duration = Duration::from_secs(24 * 60 * 60);

/// The last answer of these mirrors. Offline, any installed answer will do.
pub fn recall(fetcher: &Fetcher, wanted: &Wanted, offline: bool) -> Option<Entry> {
    let read = |path: &Path| Lock::read(path).ok()?.get(&wanted.key).cloned();
    let is_installed = |entry: &Entry| fetcher.store.is_complete(&install::entry_name(entry));
    let own = file(fetcher, wanted);
    let age = own.metadata().and_then(|facts| facts.modified()).ok().and_then(|time| time.elapsed().ok());
    let answer =
        read(&own).filter(|entry| offline || age.is_some_and(|age| age < FRESH) || is_installed(entry));
    if answer.is_some() || !offline {
        return answer;
    }
    let others = WalkDir::new(fetcher.store.resolutions()).min_depth(2).sort_by_file_name();
    others.into_iter().flatten().filter_map(|other| read(other.path())).find(is_installed)
}

pub fn remember(fetcher: &Fetcher, wanted: &Wanted, entry: &Entry) {
    let mut answer = Lock::default();
    answer.insert(entry.clone());
    // Without it the next project reads the index again, and nothing worse.
    let _ = answer.write(&file(fetcher, wanted));
}

fn file(fetcher: &Fetcher, wanted: &Wanted) -> PathBuf {
    let Settings { host, mirrors, .. } = &fetcher.settings;
    let packages = format!("{:?}", (wanted.row().map(|row| row.packages), &wanted.series));
    let question = fingerprint([host.arch, &wanted.key.to_string(), &packages]);
    let mirrors = fingerprint([format!("{mirrors:?}")]);
    fetcher.store.resolutions().join(question).join(mirrors)
}
