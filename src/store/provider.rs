//! What the rest of hipgen asks of payloads: a lock that covers the builds, and a folder for each payload.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::install::{self, Fetcher};
use super::locker::{Locker, Requests};
use super::lockfile::{Lock, LockEntry};
use super::request::{self, LockKey, Supply, Wanted};
use super::{Assembly, Installed, Jobs, Policy, Settings, assembly, contents, cuda_root, export, own_files};
use crate::base::error::{Error, IoContext, Result, quoted};
use crate::base::words::fingerprint;
use crate::catalog::{Needs, Pins};

pub struct Provider {
    fetcher: Fetcher,
    locker: Locker,
    /// Keeps `gc` away from what is handed out, until that is registered.
    lease: Option<File>,
    handed_out: BTreeSet<String>,
    /// The lock's keys for the build that was installed last, by payload.
    last_build: BTreeMap<String, LockKey>,
    build_dir: Option<PathBuf>,
}

impl Provider {
    pub fn new(settings: &Settings, lock_file: PathBuf, policy: Policy) -> Self {
        Self {
            fetcher: Fetcher::new(settings, policy),
            locker: Locker::new(lock_file, policy),
            lease: None,
            handed_out: BTreeSet::new(),
            last_build: BTreeMap::new(),
            build_dir: None,
        }
    }

    pub fn has_written_lock(&self) -> bool {
        self.locker.has_written
    }

    pub fn write_no_lock(&mut self) {
        self.locker.is_fleeting = true;
    }

    pub fn uses_lock(&self) -> bool {
        self.locker.is_in_use()
    }

    /// Makes `lock` resolve the named payloads again. With no names, it resolves all and drops what no build needs.
    pub fn start_update(&mut self, builds: &[Needs], names: &[String]) -> Result<()> {
        self.locker.start_update(builds, names)
    }

    pub fn is_updating(&self) -> bool {
        self.locker.is_updating()
    }

    /// Chooses packages for all that the builds need and the lock lacks. `commit` writes them down.
    pub fn lock(&mut self, builds: &[Needs]) -> Result<()> {
        let _shared = self.fetcher.store.share();
        self.locker.cover_all(&self.fetcher, builds)
    }

    pub fn commit(&mut self) -> Result<()> {
        self.locker.commit(self.fetcher.progress)
    }

    /// Whether one of the build's payloads was just chosen among several sources, and so awaits a probe.
    pub fn has_trials(&mut self, needs: &Needs) -> Result<bool> {
        let requests = self.requests(needs)?;
        let mut wanted = requests.values().filter_map(Supply::wanted);
        Ok(wanted.any(|wanted| self.locker.is_fresh(&wanted.key) && wanted.has_several_sources()))
    }

    /// Whether the last installed build's payload is not in the lock yet.
    pub fn is_on_trial(&self, payload: &str) -> bool {
        self.last_build.get(payload).is_some_and(|key| self.locker.is_fresh(key))
    }

    /// Takes the next source for a payload that `error` blames. If there is none, it returns the error.
    pub fn go_on_after(&mut self, error: Error) -> Result<()> {
        let _shared = self.fetcher.store.share();
        for key in &self.blamed(&error).0 {
            if self.locker.replace(&self.fetcher, key, error.message()).is_ok() {
                return Ok(());
            }
        }

        Err(self.advise(error))
    }

    /// Adds to an error where the payloads that it blames came from, and the way to others.
    pub fn advise(&self, mut error: Error) -> Error {
        let (fresh, locked) = self.blamed(&error);
        let titles = |keys: &[LockKey]| {
            keys.iter().filter_map(|key| self.locker.entry(key)).map(LockEntry::title).join(", or ")
        };
        if !fresh.is_empty() {
            error = error.note(format!("no further source has another in place of {}", titles(&fresh)));
        }
        if let Some(LockKey { payload, .. }) = fresh.first()
            && error.helps().is_empty()
        {
            error = error
                .help(format!("pin another version of `{payload}` in [payloads], or give its `path` there"));
        }
        if !locked.is_empty() {
            let names = locked.iter().map(|key| &key.payload).join(" ");
            error = error
                .note(format!("hip.lock holds {}", titles(&locked)))
                .help(format!("run `hipgen update {names}`, which takes only what passes this check"));
        }
        error
    }

    /// The keys that are on trial, and those that the lock holds.
    fn blamed(&self, error: &Error) -> (Vec<LockKey>, Vec<LockKey>) {
        let keys = error.blamed().iter().filter_map(|name| self.last_build.get(*name)).cloned();
        keys.partition(|key| self.locker.is_fresh(key))
    }

    /// Fetches what is missing of one build's payloads, and of all that they bring.
    pub fn install(&mut self, needs: &Needs) -> Result<BTreeMap<String, Installed>> {
        let requests = self.requests(needs)?;
        let wanted = || requests.values().filter_map(Supply::wanted);
        self.last_build = wanted().map(|wanted| (wanted.key.payload.clone(), wanted.key.clone())).collect();
        wanted().try_for_each(|wanted| self.check_mirror(self.entry(wanted)))?;

        let _shared = self.fetcher.store.share();
        requests.iter().map(|(name, request)| Ok((name.clone(), self.provide(name, request)?))).collect()
    }

    /// Fails if a payload of the build cannot be had. It leaves the store and the lock as they are.
    pub fn check_available(&mut self, needs: &Needs) -> Result<()> {
        let scratch = tempfile::tempdir().cannot("create", Path::new("a temporary folder"))?;
        self.locker.scratch = Some(self.fetcher.with_store(scratch.path()));
        let requests = self.locker.cover(&self.fetcher, needs, &needs.libraries);
        self.locker.scratch = None;

        for (name, request) in requests? {
            match request {
                Supply::Folder(path, place) => drop(folder(&name, &path).map_err(|error| error.at(&place))?),
                Supply::Archive(_) => {}
                Supply::Packages(wanted) => {
                    self.check_mirror(self.entry(&wanted))?;
                    self.fetcher.check_obtainable(self.entry(&wanted))?;
                }
            }
        }
        Ok(())
    }

    /// Those of a build's payloads that are there already, once `check_available` has chosen them.
    pub fn on_disk(&mut self, needs: &Needs) -> BTreeMap<String, Installed> {
        if !self.locker.has_covered(needs) {
            return BTreeMap::new();
        }
        let requests = self.locker.cover(&self.fetcher, needs, &needs.libraries).unwrap_or_default();
        let in_store = |name: String, version: String| {
            let path = self.fetcher.store.payloads().join(&name);
            self.fetcher.store.is_complete(&name).then_some(Installed { version, path, in_store: true })
        };
        let find = |name: &str, request: &Supply| match request {
            Supply::Folder(path, _) => folder(name, path).ok(),
            Supply::Archive(archive) => in_store(install::archive_name(name, archive), archive.version()),
            Supply::Packages(wanted) => {
                in_store(install::entry_name(self.entry(wanted)), self.entry(wanted).version.clone())
            }
        };
        requests.iter().filter_map(|(name, request)| Some((name.clone(), find(name, request)?))).collect()
    }

    /// The files of a conda dependency's own package. `folder` is one that `install` gave.
    pub fn own_files(&self, folder: &Path) -> Result<Vec<String>> {
        let _shared = self.fetcher.store.share();
        let entry = self.locker.entries().find(|entry| folder.ends_with(install::entry_name(entry)));
        own_files::of(&self.fetcher, entry.expect("what was installed is locked"))
    }

    /// One folder with the `bin`, `include`, `lib` and `nvvm` of all the parts.
    pub fn cuda_root(&mut self, parts: &[&Installed]) -> Result<PathBuf> {
        let _shared = self.fetcher.store.share();
        self.take_lease();
        let name = cuda_root::merge(&self.fetcher, parts)?;
        self.handed_out.insert(name.clone());
        Ok(self.fetcher.store.payloads().join(name))
    }

    /// An entry of links and small files, which `tree_at` gives for the entry's folder.
    pub fn assemble(&mut self, kind: &str, tree_at: impl Fn(&Path) -> Assembly) -> Result<PathBuf> {
        let _shared = self.fetcher.store.share();
        self.take_lease();
        let name = assembly::make(&self.fetcher, kind, tree_at)?;
        self.handed_out.insert(name.clone());
        Ok(self.fetcher.store.payloads().join(name))
    }

    /// An entry that `fill` makes in place, unless some process has done so.
    pub fn make(&mut self, name: &str, fill: impl FnOnce(&Path, &Self) -> Result<()>) -> Result<PathBuf> {
        let _shared = self.fetcher.store.share();
        self.keep([name.to_owned()]);
        self.fetcher.store.entry(name, self.fetcher.progress, |folder| fill(folder, self))
    }

    /// Counts these entries among what was handed out.
    pub fn keep(&mut self, names: impl IntoIterator<Item = String>) {
        for name in names {
            self.take_lease();
            self.handed_out.insert(name);
        }
    }

    pub fn jobs(&self, title: String) -> Jobs {
        Jobs::new(self.fetcher.progress, title)
    }

    /// Prints a line of progress.
    pub fn say(&self, line: &str) {
        self.fetcher.progress.line(line);
    }

    pub fn is_offline(&self) -> bool {
        self.fetcher.downloader.offline
    }

    /// The folder of a payload that only helps, such as ninja. Only a pinned one is locked, since most machines have
    /// their own.
    pub fn helper(&mut self, name: &str, pins: &Pins) -> Result<PathBuf> {
        self.cuda_helper(name, pins, None)
    }

    /// `helper`, from this line of CUDA unless it is pinned.
    pub fn cuda_helper(&mut self, name: &str, pins: &Pins, line: Option<&str>) -> Result<PathBuf> {
        let folder = if pins.contains_key(name) {
            let needs = Needs { names: [name.to_owned()].into(), pins: pins.clone(), ..Needs::default() };
            let folder = self.install(&needs)?[name].path.clone();
            self.commit()?;
            folder
        } else {
            let _shared = self.fetcher.store.share();
            let entry = self.locker.resolve(&self.fetcher, &request::unpinned(name, line)?)?;
            self.provide_entry(&entry)?.path
        };
        if let Some(build_dir) = self.build_dir.clone() {
            self.register(&build_dir)?;
        }
        Ok(folder)
    }

    /// Records that a folder of another build system's uses all that was handed out, beside what it used before.
    pub fn keep_for(&mut self, folder: &Path) -> Result<()> {
        let _shared = self.fetcher.store.share();
        self.fetcher.store.register(folder, Some(&fingerprint(&self.handed_out)), &self.handed_out)
    }

    /// Records that the build folder uses all that was handed out, so that `gc` keeps it.
    pub fn register(&mut self, build_dir: &Path) -> Result<()> {
        let _shared = self.fetcher.store.share();
        self.fetcher.store.register(build_dir, None, &self.handed_out)?;
        self.build_dir = Some(build_dir.to_owned());
        self.lease = None;
        Ok(())
    }

    /// Writes every file of the lock and of the builds' `url` pins, and the `helpers`, into a folder that is a mirror.
    pub fn export(&mut self, builds: &[Needs], helpers: &[&str], folder: &Path) -> Result<()> {
        self.lock(builds)?;
        self.commit()?;
        let _shared = self.fetcher.store.share();
        self.take_lease();

        let mut entries = Lock::read(&self.locker.file)?.entries().to_vec();
        for name in
            helpers.iter().filter(|name| builds.first().is_none_or(|it| !it.pins.contains_key(**name)))
        {
            entries.push(self.locker.resolve(&self.fetcher, &request::unpinned(name, None)?)?);
        }
        entries.iter().try_for_each(|entry| self.check_mirror(entry))?;

        let mut archives = BTreeMap::new();
        for needs in builds.iter().flat_map(request::all_uses) {
            for (name, request) in self.requests(&needs)? {
                if let Supply::Archive(archive) = request {
                    archives.insert(archive.sha256.clone(), (name, archive));
                }
            }
        }
        export::write(&self.fetcher, &entries, &archives.into_values().collect_vec(), folder)
    }

    fn requests(&mut self, needs: &Needs) -> Result<Requests> {
        let _shared = self.fetcher.store.share();
        self.locker.cover(&self.fetcher, needs, &needs.libraries)
    }

    fn entry(&self, wanted: &Wanted) -> &LockEntry {
        self.locker.entry(&wanted.key).expect("it was just covered")
    }

    /// Fails once for all that the lock takes from a source that this machine cannot use.
    fn check_mirror(&self, entry: &LockEntry) -> Result<()> {
        if self.fetcher.has_files_of(entry) {
            return Ok(());
        }
        let source = entry.source().about();
        self.fetcher.mirror(source).map(drop).map_err(|cause| {
            let entries = self.locker.entries().filter(|other| other.source == entry.source);
            let names =
                entries.map(|entry| &entry.payload).chain([&entry.payload]).sorted().dedup().collect_vec();
            let error = cause.clone().note(cause.message());
            if !self.locker.file.exists() {
                return error.restate(format!("cannot fetch {} from {}", quoted(&names), source.title));
            }
            error.restate(format!("hip.lock takes {} from {}", quoted(&names), source.title)).help(format!(
                "or run `hipgen update {}` to look in the other sources",
                names.iter().join(" ")
            ))
        })
    }

    fn provide(&mut self, name: &str, request: &Supply) -> Result<Installed> {
        match request {
            Supply::Folder(path, place) => folder(name, path).map_err(|error| error.at(place)),
            Supply::Archive(archive) => {
                self.take_lease();
                let path =
                    self.fetcher.install_archive(&install::archive_name(name, archive), name, archive)?;
                self.handed_out.insert(install::archive_name(name, archive));
                Ok(Installed { version: archive.version(), path, in_store: true })
            }
            Supply::Packages(wanted) => {
                let entry = self.entry(wanted).clone();
                let is_checked = self.handed_out.contains(&install::entry_name(&entry));
                let installed = self.provide_entry(&entry)?;
                if let Some(row) = wanted.row()
                    && row.has_several_sources()
                    && !is_checked
                    && let Some(file) = contents::missing_in_folder(&installed.path, row)
                {
                    self.handed_out.remove(&install::entry_name(&entry));
                    return Err(Error::new(format!("payload `{name}` has no `{file}`")).blame(&[row.name]));
                }
                Ok(installed)
            }
        }
    }

    fn provide_entry(&mut self, entry: &LockEntry) -> Result<Installed> {
        self.take_lease();
        let path = self.fetcher.install(entry)?;
        self.handed_out.insert(install::entry_name(entry));
        Ok(Installed { version: entry.version.clone(), path, in_store: true })
    }

    fn take_lease(&mut self) {
        self.lease = self.lease.take().or_else(|| self.fetcher.store.lease());
    }
}

/// A `path` pin.
fn folder(name: &str, path: &Path) -> Result<Installed> {
    if !path.is_dir() {
        return Err(Error::new(format!("`{}` is not a folder", path.display()))
            .help(format!("the `path` of `{name}` is the folder that holds its `include`, `lib` or `bin`")));
    }
    Ok(Installed { version: "path".to_owned(), path: path.to_owned(), in_store: false })
}
