//! A folder that stands in for both mirrors on a machine with no network.
//!
//! Packages lie where a mirror has them. In place of the indexes there is a list in the lock's format.

use std::fs::File;
use std::io;
use std::path::Path;

use super::download;
use super::install::Fetcher;
use super::lockfile::{Entry, Lock};
use super::mirror::Address;
use super::request::Archive;
use crate::base::error::Result;
use crate::base::files;

const LIST: &str = "hipgen-mirror.toml";
const ARCHIVES: &str = "archives";

/// Adds to what the folder holds, so that several projects can share one.
pub fn write(
    fetcher: &Fetcher,
    entries: &[Entry],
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

/// What the mirror holds, if it is such a folder.
pub fn list_of(mirror: &Address) -> Result<Lock> {
    mirror.local().map_or(Ok(Lock::default()), |folder| Ok(Lock::read(&folder.join(LIST))?))
}

/// The mirror's copy of a `url` pin's file.
pub fn archive_in(mirror: &Address, sha256: &str) -> Option<Address> {
    Some(mirror.join(ARCHIVES).join(sha256))
        .filter(|address| address.local().is_some_and(|path| path.is_file()))
}
