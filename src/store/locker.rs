//! Keeping `hip.lock` in step with what the builds need. New choices stay on trial until `commit`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use itertools::Itertools;

use super::install::Fetcher;
use super::lockfile::{Lock, LockEntry, Unusable};
use super::progress::Progress;
use super::request::{self, Asker, LockKey, Supply, Wanted};
use super::resolve::Resolver;
use super::rocm_set::{self, RocmSet};
use super::search::Rejection;
use super::{Policy, download, export, memory};
use crate::base::error::{Error, Result};
use crate::base::version::numbers;
use crate::catalog::payloads::{self, HIP_NVIDIA};
use crate::catalog::{Needs, Vendor, conda_payload, releases};

const LOCKED: &str = "`--locked` forbids changes";

/// What each payload of one build is, by name.
pub type Requests = BTreeMap<String, Supply>;

pub struct Locker {
    pub file: PathBuf,
    policy: Policy,
    resolver: Resolver,
    /// What the file holds. It is read when a payload first needs it.
    saved: Option<Lock>,
    /// The payloads that `hipgen update` resolves again, where that runs. No names are all.
    updating: Option<Vec<String>>,
    is_damaged: bool,
    pub has_written: bool,
    /// Choices that the file does not hold.
    fresh: Vec<LockEntry>,
    /// All that the builds ask for.
    wanted: BTreeMap<LockKey, Wanted>,
    /// Whether `wanted` is of every build of the manifest.
    knows_all: bool,
    /// The set of ROCm that each kind of build took, so that installing it takes the same.
    sets: BTreeMap<String, RocmSet>,
    /// Takes the downloads of a run that must leave the store as it is.
    pub scratch: Option<Fetcher>,
    /// Whether choices last for this run alone, as where there is no project.
    pub is_fleeting: bool,
}

impl Locker {
    pub fn new(file: PathBuf, policy: Policy) -> Self {
        Self {
            file,
            policy,
            has_written: false,
            resolver: Resolver::new(),
            saved: None,
            updating: None,
            is_damaged: false,
            fresh: Vec::new(),
            wanted: BTreeMap::new(),
            knows_all: false,
            sets: BTreeMap::new(),
            scratch: None,
            is_fleeting: false,
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.saved.is_some()
    }

    pub fn is_updating(&self) -> bool {
        self.updating.is_some()
    }

    pub fn has_covered(&self, needs: &Needs) -> bool {
        self.sets.contains_key(&kind_of(needs))
    }

    pub fn is_fresh(&self, key: &LockKey) -> bool {
        self.fresh.iter().any(|entry| entry.key() == *key)
    }

    pub fn entry(&self, key: &LockKey) -> Option<&LockEntry> {
        let saved = || self.saved.as_ref()?.get(key).filter(|entry| !self.is_updated(&entry.payload));
        self.fresh.iter().find(|entry| entry.key() == *key).or_else(saved)
    }

    /// The entries that the file holds, and those that it will.
    pub fn entries(&self) -> impl Iterator<Item = &LockEntry> {
        self.saved.iter().flat_map(Lock::entries).chain(&self.fresh)
    }

    fn is_updated(&self, payload: &str) -> bool {
        self.updating
            .as_ref()
            .is_some_and(|names| names.is_empty() || names.iter().any(|name| name == payload))
    }

    /// Forgets the lock's choices for the named payloads and conda dependencies. With no names, it forgets all.
    pub fn start_update(&mut self, builds: &[Needs], typed: &[String]) -> Result<()> {
        self.saved = match Lock::read(&self.file) {
            Err(Unusable::Damaged(_)) if typed.is_empty() => {
                self.is_damaged = true;
                Some(Lock::default())
            }
            lock => Some(lock?),
        };
        let needed = builds.iter().flat_map(|needs| &needs.names);
        let known = self.entries().map(|entry| &entry.payload).chain(needed).cloned().collect();
        let names: Vec<_> = typed.iter().map(|name| locked_names(name, &known)).flatten_ok().try_collect()?;
        self.updating = Some(names);
        Ok(())
    }

    /// Chooses what is missing for all the manifest's builds.
    pub fn cover_all(&mut self, fetcher: &Fetcher, builds: &[Needs]) -> Result<()> {
        let for_amd = builds.iter().filter(|needs| needs.vendor == Some(Vendor::Amd));
        let libraries: BTreeSet<String> = for_amd.flat_map(|needs| &needs.libraries).cloned().collect();
        self.wanted.clear();
        let distinct = builds.iter().unique_by(|needs| (kind_of(needs), &needs.names));
        for needs in distinct.flat_map(request::all_uses) {
            self.cover(fetcher, &needs, &libraries)?;
        }
        self.knows_all = true;
        Ok(())
    }

    /// Chooses what is missing for one build. `libraries` decide its set of ROCm.
    pub fn cover(
        &mut self,
        fetcher: &Fetcher,
        needs: &Needs,
        libraries: &BTreeSet<String>,
    ) -> Result<Requests> {
        if request::uses_lock(needs) {
            self.read()?;
        }
        let kind = kind_of(needs);
        let sets = match self.sets.get(&kind) {
            Some(set) => vec![set.clone()],
            None => {
                let empty = Lock::default();
                let is_afresh = self.updating.as_ref().is_some_and(Vec::is_empty);
                let saved = if is_afresh { None } else { self.saved.as_ref() };
                rocm_set::candidates(needs, libraries, saved.unwrap_or(&empty))
            }
        };

        let chosen_before = self.fresh.len();
        let mut first_error: Option<Error> = None;
        for set in sets {
            match self.walk(fetcher, needs, &set) {
                Ok(requests) => {
                    if let Some(error) = first_error
                        && self.fresh.len() > chosen_before
                    {
                        fetcher.progress.line(format!("Taking {set}, since {}", error.message()));
                    }
                    let wanted = requests.values().filter_map(Supply::wanted);
                    self.wanted.extend(wanted.map(|wanted| (wanted.key.clone(), wanted.clone())));
                    self.sets.insert(kind, set);
                    return Ok(requests);
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
            self.fresh.truncate(chosen_before);
        }
        Err(first_error.expect("there is a set"))
    }

    fn read(&mut self) -> Result<()> {
        if self.saved.is_none() {
            self.saved = Some(Lock::read(&self.file)?);
        }
        Ok(())
    }

    /// Goes from the payloads that a build names to all that those bring.
    fn walk(&mut self, fetcher: &Fetcher, needs: &Needs, set: &RocmSet) -> Result<Requests> {
        let mut requests = Requests::new();
        let mut versions = BTreeMap::new();
        let mut pending = needs.names.clone();

        // A mistake in a pin shows before any index is read.
        let asker = Asker { needs, set, versions: &versions, locked: &|_| None };
        pending
            .iter()
            .filter(|name| needs.pins.contains_key(*name))
            .try_for_each(|name| asker.request(name).map(drop))?;

        while let Some(name) = pending.iter().min_by_key(|name| request::turn(name)).cloned() {
            let locked = |key: &LockKey| self.entry(key).map(|entry| entry.version.clone());
            let request = Asker { needs, set, versions: &versions, locked: &locked }.request(&name)?;
            let row = payloads::find(&name, needs.vendor);
            pending.extend(row.iter().flat_map(|row| row.brings).map(ToString::to_string));

            if let Some(wanted) = request.wanted() {
                let entry = self.entry_for(fetcher, wanted)?;
                pending.extend(entry.brings);
                versions.insert(name.clone(), entry.version);
            }
            requests.insert(name, request);
            pending.retain(|name| !requests.contains_key(name));
        }
        Ok(requests)
    }

    fn entry_for(&mut self, fetcher: &Fetcher, wanted: &Wanted) -> Result<LockEntry> {
        self.read()?;
        if let Some(entry) = self.entry(&wanted.key) {
            return Ok(entry.clone());
        }
        if self.policy.locked && self.updating.is_none() {
            let cause = if self.file.exists() {
                format!("hip.lock has no entry for {}", wanted.key)
            } else {
                "there is no hip.lock".to_owned()
            };
            return Err(Error::new(cause)
                .at(&wanted.place)
                .note(LOCKED)
                .help("run `hipgen` once without `--locked`, and commit hip.lock"));
        }
        let entry = if self.is_updated(&wanted.key.payload) {
            self.resolve_afresh(fetcher, wanted)?
        } else {
            self.resolve(fetcher, wanted)?
        };
        self.fresh.push(entry.clone());
        Ok(entry)
    }

    /// Prefers a version that the lock has under another requirement, then what the store remembers.
    pub fn resolve(&mut self, fetcher: &Fetcher, wanted: &Wanted) -> Result<LockEntry> {
        let kept = self.saved.iter().flat_map(Lock::entries).find(|entry| wanted.is_met_by(entry));
        let kept =
            kept.map(|entry| LockEntry { requirement: wanted.key.requirement.clone(), ..entry.clone() });
        let known = kept.or_else(|| memory::recall(fetcher, wanted, self.policy.offline));
        known.map_or_else(|| self.resolve_afresh(fetcher, wanted), Ok)
    }

    fn resolve_afresh(&mut self, fetcher: &Fetcher, wanted: &Wanted) -> Result<LockEntry> {
        let fetcher = self.scratch.as_ref().unwrap_or(fetcher);
        let is_rejected = |entry: &&LockEntry| self.resolver.rejections.iter().any(|it| it.entry == **entry);
        if let Some(entry) = export::list(&fetcher.settings)?.get(&wanted.key).filter(|it| !is_rejected(it)) {
            return Ok(entry.clone());
        }
        if self.policy.offline && fetcher.settings.local_mirrors().next().is_none() {
            return Err(Error::new(format!("cannot look up {} under `--offline`", wanted.key))
                .at(&wanted.place)
                .help(download::OFFLINE_HELP));
        }
        let _lease = fetcher.store.lease();
        let entry = self.resolver.resolve(fetcher, wanted)?;
        memory::remember(fetcher, wanted, &entry);
        Ok(entry)
    }

    /// Replaces a fresh choice that has failed a probe by the next that any source has.
    pub fn replace(&mut self, fetcher: &Fetcher, key: &LockKey, cause: &str) -> Result<()> {
        let index = self.fresh.iter().position(|entry| entry.key() == *key).expect("the choice is fresh");
        let entry = self.fresh[index].clone();
        let title = entry.title();
        self.resolver.rejections.push(Rejection { entry, cause: cause.to_owned() });
        self.fresh[index] = self.resolve_afresh(fetcher, &self.wanted[key].clone())?;
        fetcher.progress.line(format!("Passing over {title}: {cause}"));
        Ok(())
    }

    /// Writes the fresh choices, in place of the entries that they supersede.
    pub fn commit(&mut self, progress: Progress) -> Result<()> {
        let Some(old) = self.saved.clone() else { return Ok(()) };
        if self.is_fleeting {
            return Ok(());
        }

        let mut new = old.clone();
        new.retain(|entry| !self.is_updated(&entry.payload));
        let added =
            std::mem::take(&mut self.fresh).into_iter().filter(|it| self.wanted.contains_key(&it.key()));
        for added in added {
            if self.knows_all {
                new.retain(|entry| self.wanted.contains_key(&entry.key()) || !supersedes(&added, entry));
            }
            new.insert(added);
        }

        if new != old || self.is_damaged {
            if self.policy.locked {
                return Err(Error::new("hip.lock is out of date")
                    .note(LOCKED)
                    .help("run `hipgen update` without `--locked`"));
            }
            new.write(&self.file)?;
            self.has_written = true;
        }
        if self.updating.take().is_some() {
            report(progress, &old, &new, self.file.exists());
        }
        for entry in new.entries().iter().filter(|entry| !old.entries().contains(entry)) {
            note_old_headers(progress, entry);
        }
        self.is_damaged = false;
        self.saved = Some(new);
        Ok(())
    }
}

/// All that a build's requests rest on, but for the payloads' names.
fn kind_of(needs: &Needs) -> String {
    let pins = needs.pins.iter().map(|(name, (pin, _))| (name, pin)).collect_vec();
    let cuda_line = needs.cuda_line.as_ref().map(|(line, _)| line);
    format!("{:?}", (needs.vendor, &needs.gpus, &needs.toolkit_release, cuda_line, pins))
}

/// An entry for another platform or CUDA line may serve an `--accel` that is not selected now.
fn supersedes(new: &LockEntry, old: &LockEntry) -> bool {
    new.payload == old.payload
        && new.variant.as_ref().zip(old.variant.as_ref()).is_none_or(|(new, old)| new == old)
}

/// The lock's names for a payload, a conda dependency or all of ROCm.
fn locked_names(typed: &str, known: &BTreeSet<String>) -> Result<Vec<String>> {
    let is_meant =
        |name: &&String| **name == typed || typed == payloads::ROCM && payloads::follows_rocm(name);
    let mut names = known.iter().filter(is_meant).cloned().collect_vec();
    if names.is_empty() {
        names.extend(known.get(&conda_payload(typed)).cloned());
    }
    if names.is_empty() {
        let what =
            if payloads::names().contains(&typed) { "this project locks no" } else { "unknown payload" };
        let error = Error::new(format!("{what} `{typed}`"));
        return Err(crate::catalog::real_names::suggest_payload(error, typed, known).usage());
    }
    Ok(names)
}

fn note_old_headers(progress: Progress, entry: &LockEntry) {
    if entry.payload == HIP_NVIDIA && numbers(&entry.version) < numbers("6") {
        let (old, new) = (&entry.version, releases::NEWEST_ROCM);
        progress.line(format!(
            "note: hip.lock now has HIP {old} for NVIDIA. For {new}, from AMD's repository, write \
             `{HIP_NVIDIA} = \"{new}\"` in [payloads]"
        ));
    }
}

fn report(progress: Progress, old: &Lock, new: &Lock, exists: bool) {
    for entry @ LockEntry { payload, version, source, .. } in new.entries() {
        progress.line(match old.get(&entry.key()) {
            None => format!("Added {payload} {version}"),
            Some(old) if old == entry => continue,
            Some(old) if old.version != *version => format!("Updated {payload} {} to {version}", old.version),
            Some(old) if old.source != *source => format!("Moved {payload} {version} to {source}"),
            Some(_) => format!("Updated the packages of {payload} {version}"),
        });
    }
    for entry in old.entries().iter().filter(|entry| new.get(&entry.key()).is_none()) {
        progress.line(format!("Removed {} {}", entry.payload, entry.version));
    }
    if old == new {
        progress.line(if exists { "hip.lock is up to date" } else { "This project has nothing to lock" });
    }
}
