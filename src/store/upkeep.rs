//! Looking after the store: what it holds, whether that is intact, and what can go.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;
use walkdir::WalkDir;

use super::disk::{self, Registration, Store};
use super::progress::Progress;
use super::{Settings, inventory};
use crate::base::error::{Error, IoContext, Result};

pub struct Item {
    pub name: String,
    pub complete: bool,
    /// The build folders that use it.
    pub users: Vec<PathBuf>,
}

/// The paths that the builds in a folder name, whether or not they are selected.
pub type PathsInUse = fn(&Path) -> Vec<PathBuf>;

pub struct Upkeep {
    paths_in_use: PathsInUse,
    store: Store,
    progress: Progress,
}

/// What `collect` removed, or would.
pub struct Garbage {
    pub entries: Vec<String>,
    pub bytes: u64,
}

impl Upkeep {
    pub fn new(settings: &Settings, quiet: bool, paths_in_use: PathsInUse) -> Self {
        Self { paths_in_use, store: Store { root: settings.store.clone() }, progress: Progress { quiet } }
    }

    pub fn items(&self) -> Result<Vec<Item>> {
        let mut users: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
        let payloads = self.store.payloads();
        for (_, Registration { folder, mut entries }) in self.registrations()? {
            if !may_exist(&folder) {
                continue;
            }
            let paths = (self.paths_in_use)(&folder);
            let named =
                paths.iter().filter_map(|path| path.strip_prefix(&payloads).ok()?.iter().next()?.to_str());
            entries.extend(named.map(str::to_owned));
            entries.into_iter().for_each(|entry| users.entry(entry).or_default().push(folder.clone()));
        }

        let item = |name: String| Item {
            complete: self.store.is_complete(&name),
            users: users.remove(&name).into_iter().flatten().sorted().dedup().collect(),
            name,
        };
        Ok(names_in(&self.store.payloads())?.into_iter().map(item).collect())
    }

    pub fn bytes(&self, item: &Item) -> u64 {
        bytes_under([self.store.payloads().join(&item.name)], &mut HashSet::new())
    }

    pub fn total_bytes(&self) -> u64 {
        bytes_under([self.store.root.clone()], &mut HashSet::new())
    }

    /// How a complete entry differs from what was installed.
    pub fn differences(&self, item: &Item) -> Result<Vec<String>> {
        let _shared = self.store.share();
        let _lease = self.store.lease();
        inventory::differences(&self.store.payloads().join(&item.name))
    }

    /// Removes entries, so that the next run installs them again.
    pub fn remove(&self, names: &[String]) -> Result<()> {
        let _lock = self.monopolise()?;
        names.iter().try_for_each(|name| self.store.remove(name))
    }

    /// Removes the entries that no build folder uses, and the downloaded files.
    pub fn collect(&self, dry_run: bool) -> Result<Garbage> {
        let _lock = self.monopolise()?;
        let (used, unused): (Vec<_>, Vec<_>) =
            self.items()?.into_iter().partition(|item| item.complete && !item.users.is_empty());
        let folder = |item: &Item| self.store.payloads().join(&item.name);

        // Files that a kept entry links to are not freed.
        let mut counted = HashSet::new();
        bytes_under(used.iter().map(folder), &mut counted);
        let bytes = bytes_under(unused.iter().map(folder).chain([self.store.downloads()]), &mut counted);

        if !dry_run {
            unused.iter().try_for_each(|item| self.store.remove(&item.name))?;
            disk::remove_folder(&self.store.downloads())?;
            for (path, _) in self.registrations()?.iter().filter(|(_, build)| !may_exist(&build.folder)) {
                fs::remove_file(path).cannot("remove", path)?;
            }
        }
        Ok(Garbage { entries: unused.into_iter().map(|item| item.name).collect(), bytes })
    }

    fn monopolise(&self) -> Result<fs::File> {
        let _shared = self.store.share();
        self.store.monopolise(|| self.progress.line("Waiting for other hipgen runs to finish with the store"))
    }

    fn registrations(&self) -> Result<Vec<(PathBuf, Registration)>> {
        let read = |name: String| {
            let path = self.store.registrations().join(name);
            let registration =
                serde_json::from_slice(&fs::read(&path).cannot("read", &path)?).map_err(|cause| {
                    Error::io("read", &path, cause)
                        .help("delete it, and run `hipgen` in the project that it names")
                })?;
            Ok((path, registration))
        };
        names_in(&self.store.registrations())?.into_iter().map(read).collect()
    }
}

/// A folder that cannot be looked at, such as another user's, counts as there.
fn may_exist(folder: &Path) -> bool {
    folder.try_exists().unwrap_or(true)
}

/// Sorted, without the temporary files of atomic writes.
fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>).cannot("read", folder)?,
    };
    let names = entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned());
    Ok(names.filter(|name| !name.starts_with('.')).sorted().collect())
}

/// The size of the files whose inodes are not in `counted` yet.
fn bytes_under(folders: impl IntoIterator<Item = PathBuf>, counted: &mut HashSet<u64>) -> u64 {
    let files =
        folders.into_iter().flat_map(WalkDir::new).flatten().flat_map(|file| file.path().symlink_metadata());
    files.filter(|file| file.is_file() && counted.insert(file.ino())).map(|file| file.len()).sum()
}
