//! Keeping `hip.lock` in step with what the builds need.

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;

use super::install::Fetcher;
use super::lockfile::{Entry, Lock, Unusable};
use super::progress::Progress;
use super::request::{self, Key, Request, Wanted, What};
use super::resolve::Resolver;
use super::{Needs, Policy, catalog, download, export, memory, version};
use crate::base::error::{Error, Result};

const LOCKED: &str = "`--locked` forbids changes";

pub type Wants = BTreeMap<Key, Box<Wanted>>;

pub struct Locker {
    pub file: PathBuf,
    /// Read when a payload first needs it.
    pub lock: Option<Lock>,
    policy: Policy,
    resolver: Resolver,
}

/// What becomes of an entry whose payload has a new requirement.
#[derive(Clone, Copy, PartialEq)]
pub enum Superseded {
    Drop,
    /// For callers that know of only some of the builds.
    Keep,
}

/// What the builds need of the lock.
pub fn wants(builds: &[Needs]) -> Result<Wants> {
    let requests = builds.iter().map(request::requests).flatten_ok();
    let wanted = requests.filter_map_ok(|(_, request)| match request {
        Request::Packages(wanted) => Some((wanted.key.clone(), wanted)),
        Request::Folder(..) | Request::Archive(_) => None,
    });
    wanted.collect()
}

impl Locker {
    pub fn new(file: PathBuf, policy: Policy) -> Self {
        Self { file, lock: None, policy, resolver: Resolver::default() }
    }

    /// Adds what is missing. Where nothing is wanted, it does not touch the file.
    pub fn cover(&mut self, fetcher: &Fetcher, wants: &Wants, superseded: Superseded) -> Result<()> {
        if wants.is_empty() {
            return Ok(());
        }
        let old = self.lock.take().map_or_else(|| Lock::read(&self.file), Ok)?;
        let old = self.lock.insert(old);
        let missing = wants.values().filter(|wanted| old.get(&wanted.key).is_none()).collect_vec();
        let Some(first) = missing.first() else { return Ok(()) };
        if self.policy.locked {
            let cause = match self.file.exists() {
                true => format!("hip.lock has no entry for {}", first.key),
                false => "there is no hip.lock".to_owned(),
            };
            return Err(Error::new(cause)
                .at(&first.place)
                .note(LOCKED)
                .help("run `hipgen` once without `--locked`, and commit hip.lock"));
        }
        let (old, mut new) = (old.clone(), old.clone());
        for added in missing {
            if superseded == Superseded::Drop {
                new.retain(|entry| wants.contains_key(&entry.key()) || !supersedes(&added.key, entry));
            }
            new.insert(self.resolve(fetcher, added, &old)?);
        }
        new.write(&self.file)?;
        self.lock = Some(new);
        Ok(())
    }

    /// Resolves the named payloads again. With no names, it resolves all and drops what is not wanted.
    pub fn update(&mut self, fetcher: &Fetcher, wants: &Wants, names: &[String]) -> Result<()> {
        let names: Vec<&str> = names.iter().map(|name| locked_name(name, wants)).try_collect()?;
        if wants.is_empty() && !self.file.exists() {
            fetcher.progress.line("This project has nothing to lock");
            return Ok(());
        }
        let (old, damaged) = match Lock::read(&self.file) {
            Err(Unusable::Damaged(_)) if names.is_empty() => (Lock::default(), true),
            lock => (lock?, false),
        };
        let is_named = |payload: &str| names.is_empty() || names.contains(&payload);
        let mut new = old.clone();
        new.retain(|entry| !is_named(&entry.payload));
        for wanted in wants.values() {
            if is_named(&wanted.key.payload) {
                new.insert(self.resolve_afresh(fetcher, wanted)?);
            } else if new.get(&wanted.key).is_none() {
                new.insert(self.resolve(fetcher, wanted, &old)?);
            }
        }
        if new != old || damaged {
            if self.policy.locked {
                return Err(Error::new("hip.lock is out of date")
                    .note(LOCKED)
                    .help("run `hipgen update` without `--locked`"));
            }
            new.write(&self.file)?;
        }
        report(fetcher.progress, &old, &new);
        self.lock = Some(new);
        Ok(())
    }

    /// Prefers a version that `lock` has under another requirement, then what the store remembers.
    pub fn resolve(&mut self, fetcher: &Fetcher, wanted: &Wanted, lock: &Lock) -> Result<Entry> {
        let Key { payload, requirement, variant } = &wanted.key;
        let still_fits = |entry: &&Entry| {
            (&entry.payload, &entry.variant) == (payload, variant)
                && matches!(&wanted.what, What::Payload(_, spec) if version::admits(spec, &entry.version))
        };
        let kept = lock.entries().iter().find(still_fits);
        let kept = kept.map(|entry| Entry { requirement: requirement.clone(), ..entry.clone() });
        let known = kept.or_else(|| memory::recall(fetcher, wanted, self.policy.offline));
        known.map_or_else(|| self.resolve_afresh(fetcher, wanted), Ok)
    }

    fn resolve_afresh(&mut self, fetcher: &Fetcher, wanted: &Wanted) -> Result<Entry> {
        if let Some(entry) = export::list_of(&fetcher.settings.conda)?.get(&wanted.key) {
            return Ok(entry.clone());
        }
        if self.policy.offline && fetcher.settings.conda.local().is_none() {
            return Err(Error::new(format!("cannot look up {} under `--offline`", wanted.key))
                .at(&wanted.place)
                .help(download::OFFLINE_HELP));
        }
        let _lease = fetcher.store.lease();
        let entry = self.resolver.resolve(fetcher, wanted)?;
        memory::remember(fetcher, wanted, &entry);
        Ok(entry)
    }
}

/// An entry for another platform or CUDA line may serve an `--accel` that is not selected now.
fn supersedes(key: &Key, entry: &Entry) -> bool {
    key.payload == entry.payload
        && key.variant.as_ref().zip(entry.variant.as_ref()).is_none_or(|(new, old)| new == old)
}

/// The lock's name for a payload or a conda dependency.
fn locked_name<'a>(typed: &str, wants: &'a Wants) -> Result<&'a str> {
    let names = || wants.keys().map(|key| key.payload.as_str());
    let as_dependency = || names().find(|name| name.strip_prefix("conda.") == Some(typed));
    names().find(|name| *name == typed).or_else(as_dependency).ok_or_else(|| {
        let what =
            if catalog::names().contains(&typed) { "this project locks no" } else { "unknown payload" };
        Error::new(format!("{what} `{typed}`")).suggest(typed, names()).usage()
    })
}

fn report(progress: Progress, old: &Lock, new: &Lock) {
    for entry @ Entry { payload, version, .. } in new.entries() {
        progress.line(match old.get(&entry.key()) {
            None => format!("Added {payload} {version}"),
            Some(old) if old == entry => continue,
            Some(old) if old.version == *version => format!("Updated the packages of {payload} {version}"),
            Some(old) => format!("Updated {payload} {} to {version}", old.version),
        });
    }
    for entry in old.entries().iter().filter(|entry| new.get(&entry.key()).is_none()) {
        progress.line(format!("Removed {} {}", entry.payload, entry.version));
    }
    if old == new {
        progress.line("hip.lock is up to date");
    }
}
