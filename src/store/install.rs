//! From a lock entry or a `url` pin to a folder of the store: download, verify, unpack.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use indicatif::{HumanBytes, ProgressBar};
use itertools::Itertools;

use super::archive::{self, CUDA_TARGET};
use super::destination::Destination;
use super::disk::{self, Store};
use super::download::{self, DownloadFailure, Downloader, Expected};
use super::lockfile::{LockEntry, LockedPackage};
use super::mirror::Address;
use super::progress::Progress;
use super::request::Archive;
use super::sources::{Mirror, SourceInfo};
use super::{Policy, Settings, export};
use crate::base::error::{Error, Result};
use crate::base::words::fingerprint;
use crate::catalog::hosts::X86_64;
use crate::catalog::payloads::{self, GCC};

/// Part of every entry's name. Raise it when the same packages would give another tree.
const LAYOUT: &str = "1";
/// How many of an entry's files `doctor` asks a mirror for.
const MOST_LOOKS: usize = 8;
const DOWNLOADS_AT_ONCE: usize = 6;
const MOST_ARCHIVE_BYTES: u64 = 32 << 30;

/// What fetching takes. Making one touches nothing.
pub struct Fetcher {
    pub settings: Settings,
    pub store: Store,
    pub downloader: Downloader,
    pub progress: Progress,
}

pub fn entry_name(entry: &LockEntry) -> String {
    let hashes = entry.packages.iter().map(|package| package.sha256.as_str());
    format!("{}-{}-{}", entry.payload, entry.version, fingerprint(hashes.chain([LAYOUT])))
}

pub fn archive_name(payload: &str, archive: &Archive) -> String {
    format!("{payload}-archive-{}", fingerprint([&archive.sha256, LAYOUT]))
}

impl Fetcher {
    pub fn new(settings: &Settings, policy: Policy) -> Self {
        Self {
            settings: settings.clone(),
            store: Store { root: settings.store.clone() },
            downloader: Downloader::new(policy.offline, settings.timeout),
            progress: Progress { quiet: policy.quiet },
        }
    }

    /// The same, but quiet and with another store.
    pub fn with_store(&self, store: &Path) -> Self {
        let settings = Settings { store: store.to_owned(), ..self.settings.clone() };
        Self::new(&settings, Policy { offline: self.downloader.offline, quiet: true, locked: false })
    }

    pub fn mirror(&self, about: &'static SourceInfo) -> Result<Mirror<'_>> {
        Ok(Mirror { about, address: self.settings.mirror(about)?, fetcher: self })
    }

    /// Whether the entry can be installed without its source's mirror.
    pub fn has_files_of(&self, entry: &LockEntry) -> bool {
        let is_here = |package: &LockedPackage| {
            self.store.downloads().join(&package.sha256).is_file()
                || export::package(&self.settings, &package.file).is_some()
        };
        self.store.is_complete(&entry_name(entry)) || entry.packages.iter().all(is_here)
    }

    pub fn check_obtainable(&self, entry: &LockEntry) -> Result<()> {
        if self.has_files_of(entry) {
            return Ok(());
        }
        for package in entry.packages.iter().rev().take(MOST_LOOKS) {
            let address = self.address(entry, package)?;
            self.downloader.find(&address).map_err(|failure| self.explain(failure, entry, &address))?;
        }
        Ok(())
    }

    /// Fetches one of the entry's packages, and adds its files to a scratch folder.
    pub fn unpack_alone(&self, entry: &LockEntry, package: &LockedPackage, folder: &Path) -> Result<()> {
        let file = self.download_package(entry, package, &ProgressBar::hidden())?;
        let unpack = || entry.source().unpack(&file, package, &mut Destination::new(folder, package.size)?);
        unpack().map_err(|cause| unpack_error(&package.file, folder, cause))
    }

    pub fn install(&self, entry: &LockEntry) -> Result<PathBuf> {
        self.store.entry(&entry_name(entry), self.progress, |folder| {
            let (files, bar) = self.download(entry)?;
            bar.set_message("unpacking");
            bar.set_position(0);
            let mut destination =
                Destination::new(folder, size(entry)).map_err(|cause| disk::unwritable(folder, cause))?;
            destination.lifts_cuda =
                payloads::find(&entry.payload, None).is_some_and(|row| row.follows.is_cuda());

            for (package, file) in entry.packages.iter().zip(files) {
                let unpacked = entry.source().unpack(&file, package, &mut destination);
                unpacked.map_err(|cause| unpack_error(&package.file, folder, cause))?;
                bar.inc(package.size);
            }
            finish(&destination, &entry.payload).map_err(|cause| disk::unwritable(folder, cause))
        })
    }

    pub fn install_archive(&self, entry: &str, payload: &str, archive: &Archive) -> Result<PathBuf> {
        self.store.entry(entry, self.progress, |folder| {
            let file = self.download_archive(payload, archive)?;
            let name = archive.address.file_name();
            let unpack = || {
                let mut destination = Destination::new(folder, file.metadata()?.len())?;
                archive::any(&mut destination, &file, name, payload)?;
                destination.remove_stray_links()
            };
            unpack().map_err(|cause| unpack_error(name, folder, cause).at(&archive.place))
        })
    }

    /// The verified file of each package, and the bar that showed them arrive.
    pub fn download(&self, entry: &LockEntry) -> Result<(Vec<PathBuf>, ProgressBar)> {
        let LockEntry { payload, version, source, .. } = entry;
        let title = format!("Fetching {payload} {version} from {source} ({})", HumanBytes(size(entry)));
        let bar = self.progress.step(title, Some(size(entry)));

        let queue = Mutex::new(entry.packages.iter().sorted_by_key(|package| package.size).collect_vec());
        let queue = || queue.lock().expect("no holder panics");
        let work = || {
            while let Some(package) = { queue().pop() } {
                self.download_package(entry, package, &bar).inspect_err(|_| queue().clear())?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let workers = (0..DOWNLOADS_AT_ONCE).map(|_| scope.spawn(work)).collect_vec();
            workers
                .into_iter()
                .try_for_each(|worker| -> Result<()> { worker.join().expect("no worker panics") })
        })?;
        Ok((entry.packages.iter().map(|package| self.store.downloads().join(&package.sha256)).collect(), bar))
    }

    pub fn download_package(
        &self,
        entry: &LockEntry,
        package: &LockedPackage,
        bar: &ProgressBar,
    ) -> Result<PathBuf> {
        let address = || self.address(entry, package);
        let explain = |failure, address: &Address| self.explain(failure, entry, address);
        self.download_file(address, &package.sha256, package.size, bar, explain)
    }

    fn address(&self, entry: &LockEntry, package: &LockedPackage) -> Result<Address> {
        let in_mirror = || Ok(self.settings.mirror(entry.source().about())?.join(&package.file));
        export::package(&self.settings, &package.file).map_or_else(in_mirror, Ok)
    }

    fn explain(&self, failure: DownloadFailure, entry: &LockEntry, address: &Address) -> Error {
        let (LockEntry { payload, version, .. }, setting) = (entry, entry.source().about().mirror.variable);
        match failure {
            DownloadFailure::Missing => Error::new(format!("the mirror has no `{address}`"))
                .note(format!("`{payload}` {version} needs it; a newer package may have taken its place"))
                .help(format!("run `hipgen update {payload}`, or name a mirror that has it in `{setting}`")),
            failure => failure.explain(address, &self.store.downloads(), Some(setting)),
        }
    }

    pub fn download_archive(&self, payload: &str, archive: &Archive) -> Result<PathBuf> {
        let exported = export::archive(&self.settings, &archive.sha256);
        let address = exported.as_ref().unwrap_or(&archive.address);
        let bar = self.progress.step(format!("Fetching {payload} from {address}"), None);
        let explain = |failure: DownloadFailure, address: &Address| {
            failure.explain(address, &self.store.downloads(), None).at(&archive.place)
        };
        self.download_file(|| Ok(address.clone()), &archive.sha256, MOST_ARCHIVE_BYTES, &bar, explain)
    }

    fn download_file(
        &self,
        address: impl FnOnce() -> Result<Address>,
        sha256: &str,
        most_bytes: u64,
        bar: &ProgressBar,
        explain: impl Fn(DownloadFailure, &Address) -> Error,
    ) -> Result<PathBuf> {
        let path = self.store.downloads().join(sha256);
        let _lock = self.store.lock(sha256, || {})?;
        if download::has_sha256(&path, sha256) {
            bar.inc(path.metadata().map_or(0, |facts| facts.len()));
            return Ok(path);
        }

        let address = &address()?;
        // A fixed name, so that the next run overwrites what a killed one left.
        let partial = path.with_extension("part");
        let fetch = || {
            fs::create_dir_all(self.store.downloads()).map_err(DownloadFailure::Disk)?;
            let mut file = File::create(&partial).map_err(DownloadFailure::Disk)?;
            self.downloader.fetch(address, Expected { most_bytes, sha256: Some(sha256) }, &mut file, bar)?;
            fs::rename(&partial, &path).map_err(DownloadFailure::Disk)
        };
        fetch()
            .inspect_err(|_| drop(fs::remove_file(&partial)))
            .map_err(|failure| explain(failure, address))?;
        Ok(path)
    }
}

fn size(entry: &LockEntry) -> u64 {
    entry.packages.iter().fold(0, |total, package| total.saturating_add(package.size))
}

/// Adds the names that other programs look for.
fn finish(destination: &Destination, payload: &str) -> io::Result<()> {
    if destination.lifts_cuda {
        destination.alias(CUDA_TARGET, "..")?;
    }
    if payload == GCC {
        for tool in ["gcc", "g++", "ar", "as", "ld"] {
            destination.alias(&format!("bin/{tool}"), &format!("{}-{tool}", X86_64.conda_triple()))?;
        }
    }
    destination.remove_stray_links()
}

fn unpack_error(file: &str, folder: &Path, cause: io::Error) -> Error {
    if disk::is_full(&cause) {
        return disk::unwritable(folder, cause);
    }
    Error::new(format!("cannot unpack `{file}`: {cause}"))
        .help("the file has the right hash, so fetching it again will not help: pin another")
}
