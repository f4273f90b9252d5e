//! What the rest of hipgen asks of payloads: a lock that covers the builds, and a folder for each payload.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use super::install::{self, Fetcher};
use super::locker::{self, Locker, Superseded};
use super::lockfile::{Entry, Lock};
use super::request::{self, Request};
use super::{Installed, Needs, Pins, Policy, Settings, cuda_root, export};
use crate::base::error::{Error, Result};

pub struct Provider {
    fetcher: Fetcher,
    locker: Locker,
    /// Keeps `gc` away from what is handed out, until that is registered.
    lease: Option<File>,
    handed_out: BTreeSet<String>,
    build_dir: Option<PathBuf>,
}

impl Provider {
    pub fn new(settings: &Settings, lock_file: PathBuf, policy: Policy) -> Self {
        Self {
            fetcher: Fetcher::new(settings, policy),
            locker: Locker::new(lock_file, policy),
            lease: None,
            handed_out: BTreeSet::new(),
            build_dir: None,
        }
    }

    pub fn uses_lock(&self) -> bool {
        self.locker.lock.is_some()
    }

    /// Makes the lock cover the builds, in place of the entries that their requirements supersede.
    pub fn lock(&mut self, builds: &[Needs]) -> Result<()> {
        self.locker.cover(&self.fetcher, &locker::wants(&request::all_uses(builds))?, Superseded::Drop)
    }

    /// Resolves the named payloads again. With no names, it resolves all and drops what no build needs.
    pub fn update(&mut self, builds: &[Needs], names: &[String]) -> Result<()> {
        self.locker.update(&self.fetcher, &locker::wants(&request::all_uses(builds))?, names)
    }

    /// Fetches what is missing of one build's payloads, companions included.
    pub fn install(&mut self, needs: &Needs) -> Result<BTreeMap<String, Installed>> {
        self.locker.cover(&self.fetcher, &locker::wants(std::slice::from_ref(needs))?, Superseded::Keep)?;
        let requests = request::requests(needs)?.into_iter();
        requests
            .map(|(name, request)| self.provide(&name, &request).map(|installed| (name, installed)))
            .collect()
    }

    /// One folder with the `bin`, `include`, `lib` and `nvvm` of all the parts.
    pub fn cuda_root(&mut self, parts: &[&Installed]) -> Result<PathBuf> {
        self.take_lease();
        let name = cuda_root::merge(&self.fetcher, parts)?;
        self.handed_out.insert(name.clone());
        Ok(self.fetcher.store.payloads().join(name))
    }

    /// The ninja program. Only a pinned one is locked, since most machines have their own.
    pub fn ninja(&mut self, pins: &Pins) -> Result<PathBuf> {
        let needs = ninja_needs(pins);
        let folder = match self.unpinned_ninja(pins)? {
            Some(entry) => self.provide_entry(&entry)?.path,
            None => self.install(&needs)?["ninja"].path.clone(),
        };
        if let Some(build_dir) = self.build_dir.clone() {
            self.register(&build_dir)?;
        }
        Ok(folder.join("bin/ninja"))
    }

    /// Records that the build folder uses all that was handed out, so that `gc` keeps it.
    pub fn register(&mut self, build_dir: &Path) -> Result<()> {
        self.fetcher.store.register(build_dir, &self.handed_out)?;
        self.build_dir = Some(build_dir.to_owned());
        self.lease = None;
        Ok(())
    }

    /// Writes every file of the lock and of the builds' `url` pins, and ninja, into a folder that is a mirror.
    pub fn export(&mut self, builds: &[Needs], folder: &Path) -> Result<()> {
        self.lock(builds)?;
        self.take_lease();
        let mut entries = Lock::read(&self.locker.file)?.entries().to_vec();
        let pins = builds.first().map(|needs| needs.pins.clone()).unwrap_or_default();
        entries.extend(self.unpinned_ninja(&pins)?);
        let mut archives = Vec::new();
        for needs in request::all_uses(builds) {
            for (name, request) in request::requests(&needs)? {
                if let Request::Archive(archive) = request {
                    archives.retain(|(_, other): &(String, request::Archive)| other.sha256 != archive.sha256);
                    archives.push((name, archive));
                }
            }
        }
        export::write(&self.fetcher, &entries, &archives, folder)
    }

    fn unpinned_ninja(&mut self, pins: &Pins) -> Result<Option<Entry>> {
        let wants = locker::wants(&[ninja_needs(&Pins::new())])?;
        let wanted = wants.values().find(|_| !pins.contains_key("ninja"));
        wanted.map(|wanted| self.locker.resolve(&self.fetcher, wanted, &Lock::default())).transpose()
    }

    fn provide(&mut self, name: &str, request: &Request) -> Result<Installed> {
        match request {
            Request::Folder(path, _) if path.is_dir() => {
                Ok(Installed { version: "path".to_owned(), path: path.clone(), in_store: false })
            }
            Request::Folder(path, place) => {
                Err(Error::new(format!("`{}` is not a folder", path.display())).at(place).help(format!(
                    "the `path` of `{name}` is the folder that holds its `include`, `lib` or `bin`"
                )))
            }
            Request::Archive(archive) => {
                self.take_lease();
                let path = self.fetcher.install_archive(name, archive)?;
                self.handed_out.insert(install::archive_name(name, archive));
                Ok(Installed { version: format!("sha256:{}", &archive.sha256[..12]), path, in_store: true })
            }
            Request::Packages(wanted) => {
                let entry = self
                    .locker
                    .lock
                    .as_ref()
                    .and_then(|lock| lock.get(&wanted.key))
                    .expect("it was just covered");
                self.provide_entry(&entry.clone())
            }
        }
    }

    fn provide_entry(&mut self, entry: &Entry) -> Result<Installed> {
        self.take_lease();
        let path = self.fetcher.install(entry)?;
        self.handed_out.insert(install::entry_name(entry));
        Ok(Installed { version: entry.version.clone(), path, in_store: true })
    }

    fn take_lease(&mut self) {
        self.lease = self.lease.take().or_else(|| self.fetcher.store.lease());
    }
}

fn ninja_needs(pins: &Pins) -> Needs {
    Needs { names: ["ninja".to_owned()].into(), pins: pins.clone(), ..Needs::default() }
}
