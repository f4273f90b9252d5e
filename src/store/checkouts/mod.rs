//! The sources of `git` and `url` dependencies, as entries of the store, and the commits that `hip.lock` holds.

mod git;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use super::destination::Destination;
use super::download::OFFLINE_HELP;
use super::install::{self, Fetcher};
use super::lockfile::{Commit, Lock, Unusable};
use super::request::{self, Archive};
use super::{Policy, Settings, disk, export, inventory};
use crate::base::error::{Error, IoContext, Result};
use crate::base::files;
use crate::catalog::origin::{self, Origin, Reference};
use git::Fetched;
pub(super) use git::is_commit;

/// What stands for a payload's name in the entry of an archive.
const SOURCE: &str = "source";

pub struct Checkouts {
    fetcher: Fetcher,
    policy: Policy,
    lock_file: PathBuf,
    /// The dependencies that `hipgen update` looks up again, where that runs. No names are all.
    updating: Option<Vec<String>>,
    /// What the lock holds. It is read when a dependency first needs it.
    saved: Option<Vec<Commit>>,
    commits: Vec<Commit>,
    /// By the name of the store's entry.
    archives: BTreeMap<String, (String, Archive)>,
    /// Whether a fetch has failed, so that some dependencies may not be known.
    has_gaps: bool,
    pub has_written_lock: bool,
    lease: Option<File>,
}

impl Checkouts {
    pub fn new(
        settings: &Settings,
        lock_file: PathBuf,
        policy: Policy,
        updating: Option<Vec<String>>,
    ) -> Self {
        Self {
            fetcher: Fetcher::new(settings, policy),
            policy,
            lock_file,
            updating,
            saved: None,
            commits: Vec::new(),
            archives: BTreeMap::new(),
            has_gaps: false,
            has_written_lock: false,
            lease: None,
        }
    }

    /// The folder of the dependency's files.
    pub fn get(&mut self, name: &str, origin: &Origin) -> Result<PathBuf> {
        let _shared = self.fetcher.store.share();
        self.lease = self.lease.take().or_else(|| self.fetcher.store.lease());

        let folder = match origin {
            Origin::Git { repository, reference } => self.commit(name, origin, repository, reference),
            Origin::Archive { url, sha256 } => self.archive(name, url, sha256),
        };
        self.has_gaps |= folder.is_err();
        folder
    }

    /// The store's entries that were handed out.
    pub fn entries(&self) -> BTreeSet<String> {
        self.commits
            .iter()
            .map(|commit| entry_name(&commit.commit))
            .chain(self.archives.keys().cloned())
            .collect()
    }

    pub fn uses_lock(&self) -> bool {
        self.saved.is_some()
    }

    /// Writes the commits to the lock, in place of those that no dependency names any more.
    pub fn finish(&mut self) -> Result<()> {
        self.lease = None;
        if self.saved.is_none() && self.updating.is_none() {
            return Ok(());
        }

        let mut lock = self.read_lock()?;
        let mut commits = self.commits.clone();
        let is_replaced = |old: &Commit| self.commits.iter().any(|new| new.key() == old.key());
        if self.has_gaps || (self.policy.locked && self.updating.is_none()) {
            commits.extend(lock.git.iter().filter(|old| !is_replaced(old)).cloned());
        }
        commits.sort();

        lock.git.sort();
        if commits == lock.git {
            return Ok(());
        }
        if self.policy.locked {
            return Err(Error::new("hip.lock is out of date").help("run `hipgen update` without `--locked`"));
        }
        lock.git = commits;
        self.has_written_lock = true;
        lock.write(&self.lock_file)
    }

    /// Adds all that was handed out to a folder that serves as a mirror.
    pub fn export(&self, folder: &Path) -> Result<()> {
        for Commit { commit, .. } in &self.commits {
            let entry = self.fetcher.store.payloads().join(entry_name(commit));
            files::stream_if_changed(&folder.join(mirror_file(commit)), |out| pack(&entry, out))?;
        }
        export::write(&self.fetcher, &[], &self.archives.values().cloned().collect::<Vec<_>>(), folder)
    }

    fn archive(&mut self, name: &str, url: &str, sha256: &str) -> Result<PathBuf> {
        let archive = request::archive(name, url, sha256, None)?;
        let entry = install::archive_name(SOURCE, &archive);
        let folder = self.fetcher.install_archive(&entry, name, &archive)?;

        self.archives.insert(entry, (name.to_owned(), archive));
        Ok(folder)
    }

    fn read_lock(&self) -> Result<Lock> {
        match Lock::read(&self.lock_file) {
            Err(Unusable::Damaged(_)) if self.updating.as_ref().is_some_and(Vec::is_empty) => {
                Ok(Lock::default())
            }
            lock => Ok(lock?),
        }
    }

    fn commit(
        &mut self,
        name: &str,
        origin: &Origin,
        repository: &str,
        reference: &Reference,
    ) -> Result<PathBuf> {
        if self.saved.is_none() {
            self.saved = Some(self.read_lock()?.git);
        }

        let (url, written) = (origin.address(), reference.to_string());
        let find = |commits: &[Commit]| commits.iter().find(|it| it.key() == (&url, &written)).cloned();
        let saved = find(self.saved.as_deref().unwrap_or_default());
        let is_updated =
            self.updating.as_ref().is_some_and(|names| names.is_empty() || names.iter().any(|it| it == name));
        let locked = if is_updated { None } else { saved.clone() };
        let known = find(&self.commits).or(locked);

        if known.is_none() && self.policy.locked && !is_updated {
            return Err(Error::new(format!("hip.lock has no commit for {origin}"))
                .note("`--locked` forbids changes")
                .help("run `hipgen` once without `--locked`, and commit hip.lock"));
        }

        let root = self.lock_file.parent().unwrap_or(Path::new("/"));
        let address = if origin::is_git_path(repository) {
            root.join(repository).display().to_string()
        } else {
            repository.to_owned()
        };
        let remote = Upstream { fetcher: &self.fetcher, name, origin, address };
        let new = match known {
            Some(known) => remote.install(&known.commit, Some(&known.contents), None).map(|_| known)?,
            None => {
                let (commit, folder) = remote.resolve(reference)?;
                let contents = inventory::digest(&folder)?;
                Commit { url, reference: written, commit, contents }
            }
        };

        let folder = self.fetcher.store.payloads().join(entry_name(&new.commit));
        if !self.commits.contains(&new) {
            if let Some(old) = saved.filter(|old| old.commit != new.commit) {
                self.fetcher.progress.line(format!("Updated {name} {:.7} to {:.7}", old.commit, new.commit));
            }
            self.commits.push(new);
        }
        Ok(folder)
    }
}

/// The repository of one dependency.
struct Upstream<'a> {
    fetcher: &'a Fetcher,
    name: &'a str,
    origin: &'a Origin,
    address: String,
}

impl Upstream<'_> {
    /// The commit that a reference means now, and its folder.
    fn resolve(&self, reference: &Reference) -> Result<(String, PathBuf)> {
        let (commit, fetched) = match reference {
            Reference::Rev(rev) if is_commit(rev) && self.fetcher.store.is_complete(&entry_name(rev)) => {
                (rev.clone(), None)
            }
            _ => self.fetch(reference).map(|fetched| (fetched.commit.clone(), Some(fetched)))?,
        };
        let folder = self.install(&commit, None, fetched)?;
        Ok((commit, folder))
    }

    fn fetch(&self, reference: &Reference) -> Result<Fetched> {
        let Self { fetcher, name, origin, address } = self;
        if fetcher.downloader.offline {
            return Err(Error::new(format!("cannot fetch {origin} under `--offline`")).help(OFFLINE_HELP));
        }

        fetcher.progress.line(format!("Fetching {name}: {origin}"));
        Fetched::new(&fetcher.store, address, reference, true).map_err(|error| self.explain(error))
    }

    fn fetch_locked(&self, commit: &str) -> Result<Fetched> {
        self.fetch(&Reference::Rev(commit.to_owned())).map_err(|error| {
            let update = format!("`hipgen update {}` replaces one that a forced push has removed", self.name);
            error.note(format!("hip.lock holds commit {commit}; {update}"))
        })
    }

    fn explain(&self, error: Error) -> Error {
        let message = format!("cannot fetch {}: {}", self.origin, error.message());
        if error.helps().is_empty() {
            return error
                .restate(message)
                .help("check the entry, and that `git ls-remote` reads the repository");
        }
        error.restate(message)
    }

    /// `contents` is the lock's digest of the files, which is all that vouches for a mirror's copy.
    fn install(&self, commit: &str, contents: Option<&str>, fetched: Option<Fetched>) -> Result<PathBuf> {
        let Fetcher { store, settings, progress, .. } = self.fetcher;
        store.entry(&entry_name(commit), *progress, |folder| {
            let unwritable = |cause| disk::unwritable(folder, cause);
            let mut destination = Destination::new(folder, u64::MAX).map_err(unwritable)?;

            let copy = export::package(settings, &mirror_file(commit)).and_then(|address| address.local());
            match (fetched, copy) {
                (None, Some(copy)) => {
                    let archive = tar::Archive::new(BufReader::new(File::open(&copy).cannot("read", &copy)?));
                    destination.unpack(archive, |path, _| Some(path.to_owned())).cannot("unpack", &copy)?;
                }
                (fetched, _) => {
                    let fetched = fetched.map_or_else(|| self.fetch_locked(commit), Ok)?;
                    fetched
                        .unpack(store, &mut destination, Path::new(""), 0)
                        .map_err(|error| self.explain(error))?;
                }
            }
            destination.remove_stray_links().map_err(unwritable)?;

            if contents.is_some() && contents != Some(&inventory::digest(folder)?) {
                return Err(Error::new(format!(
                    "the files of `{}` are not those that hip.lock vouches for",
                    self.name
                ))
                .help(format!(
                    "write the mirror again with `hipgen fetch --into`, or run `hipgen update {}`",
                    self.name
                )));
            }
            Ok(())
        })
    }
}

fn entry_name(commit: &str) -> String {
    format!("git-{commit}")
}

fn mirror_file(commit: &str) -> String {
    format!("git/{commit}.tar")
}

fn pack(entry: &Path, out: &mut dyn io::Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(out);
    archive.follow_symlinks(false);
    for file in walkdir::WalkDir::new(entry).min_depth(1).sort_by_file_name() {
        let file = file?;
        if !inventory::is_own_file(file.path()) {
            archive.append_path_with_name(file.path(), file.relative_path())?;
        }
    }
    archive.finish()
}
