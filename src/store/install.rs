//! From a lock entry or a `url` pin to a folder of the store: download, verify, unpack.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use indicatif::{HumanBytes, ProgressBar};
use itertools::Itertools;

use super::archive::{self, CUDA_TARGET};
use super::catalog::{self, Cuda};
use super::disk::{self, Store};
use super::download::{self, Downloader, Expected, Failure};
use super::lockfile::{Entry, Origin, Package};
use super::mirror::Address;
use super::progress::Progress;
use super::request::Archive;
use super::settings::{CONDA_MIRROR, DEBIAN_MIRROR};
use super::tree::Tree;
use super::{Policy, Settings, export, fingerprint};
use crate::base::error::{Error, Result};

/// Part of every entry's name. Raise it when the same packages would give another tree.
const LAYOUT: &str = "1";
const DOWNLOADS_AT_ONCE: usize = 6;
const MOST_ARCHIVE_BYTES: u64 = 32 << 30;

/// What fetching takes. Making one touches nothing.
pub struct Fetcher {
    pub settings: Settings,
    pub store: Store,
    pub downloader: Downloader,
    pub progress: Progress,
}

pub fn entry_name(entry: &Entry) -> String {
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

    pub fn install(&self, entry: &Entry) -> Result<PathBuf> {
        self.store.entry(&entry_name(entry), self.progress, |folder| {
            let (files, bar) = self.download(entry)?;
            bar.set_message("unpacking");
            bar.set_position(0);
            let is_cuda = catalog::recipe(&entry.payload, None).is_some_and(|recipe| recipe.cuda != Cuda::No);
            let mut tree = Tree::new(folder, size(entry)).map_err(|cause| disk::unwritable(folder, cause))?;
            for (package, file) in entry.packages.iter().zip(files) {
                let unpacked = match entry.source {
                    Origin::CondaForge => archive::conda(&mut tree, &file, &package.name, folder, is_cuda),
                    Origin::Debian => archive::debian(&mut tree, &file),
                };
                unpacked.map_err(|cause| unpack_error(&package.file, folder, cause))?;
                bar.inc(package.size);
            }
            finish(&tree, &entry.payload, is_cuda).map_err(|cause| disk::unwritable(folder, cause))
        })
    }

    pub fn install_archive(&self, payload: &str, archive: &Archive) -> Result<PathBuf> {
        self.store.entry(&archive_name(payload, archive), self.progress, |folder| {
            let file = self.download_archive(payload, archive)?;
            let name = archive.address.file_name();
            let unpack = || {
                let mut tree = Tree::new(folder, file.metadata()?.len())?;
                archive::any(&mut tree, &file, name, payload, folder)?;
                tree.remove_stray_links()
            };
            unpack().map_err(|cause| unpack_error(name, folder, cause).at(&archive.place))
        })
    }

    /// The verified file of each package, and the bar that showed them arrive.
    pub fn download(&self, entry: &Entry) -> Result<(Vec<PathBuf>, ProgressBar)> {
        let Entry { payload, version, source, .. } = entry;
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

    fn download_package(&self, entry: &Entry, package: &Package, bar: &ProgressBar) -> Result<()> {
        let (mirror, setting) = match entry.source {
            Origin::CondaForge => (&self.settings.conda, CONDA_MIRROR),
            Origin::Debian => (self.settings.debian_mirror()?, DEBIAN_MIRROR),
        };
        let address = mirror.join(&package.file);
        let explain = |failure| match failure {
            Failure::Missing => Error::new(format!("the mirror has no `{address}`"))
                .note(format!(
                    "`{}` {} needs it; a newer package may have taken its place",
                    entry.payload, entry.version
                ))
                .help(format!(
                    "run `hipgen update {}`, or name a mirror that has it in `{setting}`",
                    entry.payload
                )),
            failure => failure.explain(&address, &self.store.downloads(), Some(setting)),
        };
        self.download_file(&address, &package.sha256, package.size, bar, explain).map(drop)
    }

    pub fn download_archive(&self, payload: &str, archive: &Archive) -> Result<PathBuf> {
        let exported = export::archive_in(&self.settings.conda, &archive.sha256);
        let address = exported.as_ref().unwrap_or(&archive.address);
        let bar = self.progress.step(format!("Fetching {payload} from {address}"), None);
        let explain =
            |failure: Failure| failure.explain(address, &self.store.downloads(), None).at(&archive.place);
        self.download_file(address, &archive.sha256, MOST_ARCHIVE_BYTES, &bar, explain)
    }

    fn download_file(
        &self,
        address: &Address,
        sha256: &str,
        most_bytes: u64,
        bar: &ProgressBar,
        explain: impl Fn(Failure) -> Error,
    ) -> Result<PathBuf> {
        let path = self.store.downloads().join(sha256);
        let _lock = self.store.lock(sha256, || {})?;
        if download::has_sha256(&path, sha256) {
            bar.inc(path.metadata().map_or(0, |facts| facts.len()));
            return Ok(path);
        }
        // A fixed name, so that the next run overwrites what a killed one left.
        let partial = path.with_extension("part");
        let fetch = || {
            fs::create_dir_all(self.store.downloads()).map_err(Failure::Disk)?;
            let mut file = File::create(&partial).map_err(Failure::Disk)?;
            self.downloader.fetch(address, Expected { most_bytes, sha256: Some(sha256) }, &mut file, bar)?;
            fs::rename(&partial, &path).map_err(Failure::Disk)
        };
        fetch().inspect_err(|_| drop(fs::remove_file(&partial))).map_err(explain)?;
        Ok(path)
    }
}

fn size(entry: &Entry) -> u64 {
    entry.packages.iter().fold(0, |total, package| total.saturating_add(package.size))
}

/// Adds the names that other programs look for.
fn finish(tree: &Tree, payload: &str, is_cuda: bool) -> io::Result<()> {
    if is_cuda {
        tree.alias(CUDA_TARGET, "..")?;
    }
    if payload == "gcc" {
        for tool in ["gcc", "g++", "ar", "as", "ld"] {
            tree.alias(&format!("bin/{tool}"), &format!("x86_64-conda-linux-gnu-{tool}"))?;
        }
    }
    tree.remove_stray_links()
}

fn unpack_error(file: &str, folder: &Path, cause: io::Error) -> Error {
    if disk::is_full(&cause) {
        return disk::unwritable(folder, cause);
    }
    Error::new(format!("cannot unpack `{file}`: {cause}"))
        .help("the file has the right hash, so fetching it again will not help: pin another")
}
