//! A folder that stands in for every mirror on a machine with no network.
//!
//! Packages lie where a mirror has them. In place of the indexes there is a list in the lock's format.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::install::Fetcher;
use super::lockfile::{Lock, LockEntry};
use super::mirror::Address;
use super::request::Archive;
use super::{Settings, download};
use crate::base::error::Result;
use crate::base::files;

const LIST: &str = "hipgen-mirror.toml";
const ARCHIVES: &str = "archives";

/// Adds to what the folder holds, so that several projects can share one.
pub fn write(
    fetcher: &Fetcher,
    entries: &[LockEntry],
    archives: &[(String, Archive)],
    folder: &Path,
) -> Result<()> {
    let mut list = Lock::read(&folder.join(LIST))?;
    for entry in entries {
        if entry
            .packages
            .iter()
            .any(|package| !download::has_sha256(&folder.join(&package.file), &package.sha256))
        {
            for (package, file) in entry.packages.iter().zip(fetcher.download(entry)?.0) {
                copy(&file, &folder.join(&package.file))?;
            }
        }
        list.insert(entry.clone());
    }
    for (payload, archive) in archives {
        copy(&fetcher.download_archive(payload, archive)?, &folder.join(ARCHIVES).join(&archive.sha256))?;
    }
    list.write(&folder.join(LIST))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    files::stream_if_changed(to, |out| io::copy(&mut File::open(from)?, out).map(drop)).map(drop)
}

/// The mirrors that are such folders.
fn folders(settings: &Settings) -> impl Iterator<Item = (&Address, PathBuf)> {
    settings.local_mirrors().filter(|(_, folder)| folder.join(LIST).is_file())
}

/// What they hold.
pub fn list(settings: &Settings) -> Result<Lock> {
    let mut all = Lock::default();
    for (_, folder) in folders(settings) {
        Lock::read(&folder.join(LIST))?.entries().iter().for_each(|entry| all.insert(entry.clone()));
    }
    Ok(all)
}

/// Their copy of a package's file, whichever source it is of.
pub fn package(settings: &Settings, file: &str) -> Option<Address> {
    folders(settings).find(|(_, folder)| folder.join(file).is_file()).map(|(address, _)| address.join(file))
}

/// Their copy of a `url` pin's file.
pub fn archive(settings: &Settings, sha256: &str) -> Option<Address> {
    package(settings, &format!("{ARCHIVES}/{sha256}"))
}
