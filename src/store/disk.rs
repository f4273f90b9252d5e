//! The store's folders, and how several processes share them.
//!
//! conda packages have their folder's path written into them, so an entry is filled in place, under its
//! own lock, and counts only once its inventory exists.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::Mode;
use rustix::process::umask;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};

use super::inventory;
use super::progress::Progress;
use crate::base::error::{Error, IoContext, Result};
use crate::base::files;
use crate::base::words::fingerprint;

#[derive(Clone)]
pub struct Store {
    pub root: PathBuf,
}

/// The entries that a build folder's commands name.
#[derive(Deserialize, Serialize)]
pub struct Registration {
    pub folder: PathBuf,
    pub entries: BTreeSet<String>,
}

/// While it lives, what this process makes can be written by its group.
pub struct Sharing(Mode);

impl Drop for Sharing {
    fn drop(&mut self) {
        umask(self.0);
    }
}

impl Store {
    /// Where the store's folder is a group's to write, so is all in it: each member installs, registers and collects.
    pub fn share(&self) -> Option<Sharing> {
        let mode = Mode::from_raw_mode(self.root.metadata().ok()?.permissions().mode());
        if !mode.contains(Mode::WGRP) || mode.contains(Mode::SVTX) {
            return None;
        }
        let usual = umask(Mode::RWXO);
        umask(usual.difference(Mode::RWXG));
        // Probes are remembered there by code that knows nothing of sharing.
        fs::create_dir(self.root.join("probes")).ok();
        Some(Sharing(usual))
    }

    pub fn payloads(&self) -> PathBuf {
        self.root.join("payloads")
    }

    /// Package files, by sha256.
    pub fn downloads(&self) -> PathBuf {
        self.root.join("downloads")
    }

    /// Earlier answers to requirements.
    pub fn resolutions(&self) -> PathBuf {
        self.root.join("resolutions")
    }

    pub fn registrations(&self) -> PathBuf {
        self.root.join("builds")
    }

    pub fn is_complete(&self, name: &str) -> bool {
        inventory::exists(&self.payloads().join(name))
    }

    /// The entry's folder, which `fill` makes unless some process has done so.
    pub fn entry(
        &self,
        name: &str,
        progress: Progress,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let folder = self.payloads().join(name);
        if self.is_complete(name) {
            return Ok(folder);
        }
        let _lock =
            self.lock(name, || progress.line(format!("Waiting for another hipgen to install {name}")))?;
        if !self.is_complete(name) {
            self.remove(name)?;
            fs::create_dir_all(&folder).map_err(|cause| unwritable(&folder, cause))?;
            if let Err(error) = fill(&folder).and_then(|()| inventory::write(&folder)) {
                // The next run clears what is left, so the first error is the one to report.
                let _ = self.remove(name);
                return Err(error);
            }
        }
        Ok(folder)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let folder = self.payloads().join(name);
        inventory::discard(&folder)?;
        remove_folder(&folder)
    }

    /// An exclusive lock that ends with the file, or with the process.
    pub fn lock(&self, name: &str, on_wait: impl FnOnce()) -> Result<File> {
        let path = self.root.join("locks").join(name);
        let locked = open_lock(&path).and_then(|file| match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                on_wait();
                file.lock().map(|()| file)
            }
            Err(TryLockError::Error(cause)) => Err(cause),
        });
        locked.map_err(|cause| unwritable(&path, cause))
    }

    /// Waits until no process holds a lease, and keeps them all out.
    pub fn monopolise(&self, on_wait: impl FnOnce()) -> Result<File> {
        self.lock("store", on_wait)
    }

    /// Keeps `gc` away. Whoever may not write the store gets none, and can still read it.
    pub fn lease(&self) -> Option<File> {
        let path = self.root.join("locks/store");
        let file = open_lock(&path).or_else(|_| File::open(&path)).ok()?;
        file.lock_shared().ok().map(|()| file)
    }

    pub fn scratch_file(&self) -> Result<NamedTempFile> {
        let folder = self.downloads();
        fs::create_dir_all(&folder)
            .and_then(|()| NamedTempFile::new_in(&folder))
            .map_err(|cause| unwritable(&folder, cause))
    }

    pub fn scratch_folder(&self) -> Result<TempDir> {
        let folder = self.downloads();
        fs::create_dir_all(&folder)
            .and_then(|()| TempDir::new_in(&folder))
            .map_err(|cause| unwritable(&folder, cause))
    }

    /// Replaces the folder's earlier registration for the same purpose. Does nothing in a store that this user may only read.
    pub fn register(&self, folder: &Path, purpose: Option<&str>, entries: &BTreeSet<String>) -> Result<()> {
        let folder = std::path::absolute(folder).cannot("find", folder)?;
        let path = self
            .registrations()
            .join(fingerprint([folder.as_os_str().as_bytes()].into_iter().chain(purpose.map(str::as_bytes))));
        if entries.is_empty() && !path.exists() || open_lock(&self.root.join("locks/store")).is_err() {
            return Ok(());
        }
        let text = serde_json::to_vec(&Registration { folder, entries: entries.clone() });
        files::write_if_changed(&path, text.map_err(|cause| Error::io("write", &path, cause))?).map(drop)
    }
}

fn open_lock(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::options().read(true).append(true).create(true).open(path)
}

pub fn remove_folder(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause).cannot("remove", folder),
        _ => Ok(()),
    }
}

pub fn is_full(cause: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge)
}

pub fn unwritable(path: &Path, cause: io::Error) -> Error {
    let help = if is_full(&cause) {
        "free some space, as with `hipgen store gc`, or set `HIPGEN_HOME` to a folder on another disk"
    } else {
        "set `HIPGEN_HOME` to a folder that you can write"
    };
    Error::io("write", path, cause).help(help)
}
