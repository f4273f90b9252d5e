//! The cache's folder: checked entries, the counts, and the bound on its size.
//!
//! Reading takes no lock, since an entry appears whole and is checked. Writing does, so the size stays exact.

use std::cell::Cell;
use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use blake3::Hash;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::settings::CacheSettings;
use crate::base::error::{IoContext, Result};

/// hipgen removes nothing outside this folder, whose name gives the format.
const ENTRIES: &str = "entries-1";
const COUNTS: &str = "counts.json";
/// The entry that is being written. The next writer reuses what a killed one left.
const INCOMING: &str = "incoming";

/// Tells backup programs to leave a folder out.
const TAG: (&str, &str) = ("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");

/// A stopped process may hold the lock for ever.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// What a file takes on disk is a multiple of this.
const BLOCK: u64 = 4096;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Counts {
    pub hits: u64,
    pub misses: u64,
    /// The misses that stopped early, at code which had been seen before.
    pub cut_offs: u64,
    /// The misses that a server ran.
    pub remote: u64,
    pub bytes: u64,
}

pub struct Disk {
    folder: PathBuf,
    entries: PathBuf,
    limit: u64,
    has_waited_in_vain: Cell<bool>,
}

impl Disk {
    pub fn new(settings: &CacheSettings) -> Self {
        Self {
            folder: settings.folder.clone(),
            entries: settings.folder.join(ENTRIES),
            limit: settings.limit,
            has_waited_in_vain: Cell::new(false),
        }
    }

    /// Makes the folder, and fails if it cannot be written.
    pub fn create(&self) -> io::Result<File> {
        if !self.entries.is_dir() {
            fs::create_dir_all(&self.entries)?;
            fs::write(self.entries.join(TAG.0), TAG.1)?;
        }
        File::options().read(true).write(true).create(true).truncate(false).open(self.folder.join(COUNTS))
    }

    /// The bytes that have this digest.
    pub fn blob(&self, digest: Hash) -> Option<Vec<u8>> {
        self.read(digest).filter(|bytes| blake3::hash(bytes) == digest)
    }

    pub fn put_blob(&self, bytes: &[u8]) -> Option<Hash> {
        let digest = blake3::hash(bytes);
        if self.read(digest).as_deref() != Some(bytes) {
            self.write(digest, bytes).ok()?;
        }
        Some(digest)
    }

    pub fn record<T: DeserializeOwned>(&self, key: Hash) -> Option<T> {
        let bytes = self.read(key)?;
        let (seal, json) = bytes.split_first_chunk::<32>()?;
        if blake3::keyed_hash(key.as_bytes(), json) != *seal {
            return None;
        }
        serde_json::from_slice(json).ok()
    }

    pub fn put_record(&self, key: Hash, record: &impl Serialize) {
        let json = serde_json::to_vec(record).expect("a record is plain data");
        let seal = blake3::keyed_hash(key.as_bytes(), &json);
        self.write(key, &[seal.as_bytes(), &json[..]].concat()).ok();
    }

    pub fn count(&self, change: impl FnOnce(&mut Counts)) {
        if let Ok(mut ledger) = self.lock() {
            change(&mut ledger.counts);
            self.make_room(&mut ledger.counts, 0);
            ledger.save().ok();
        }
    }

    /// The counts, with the size as it is on disk.
    pub fn counts(&self) -> Counts {
        let saved = File::open(self.folder.join(COUNTS)).ok().and_then(|file| {
            file.try_lock_shared().or_else(|_| self.wait_for(&file)).ok();
            serde_json::from_reader(file).ok()
        });
        Counts { bytes: total(&self.list()), ..saved.unwrap_or_default() }
    }

    /// Removes every entry and resets the counts. Returns the bytes freed.
    pub fn clear(&self) -> Result<u64> {
        if !self.entries.exists() {
            return Ok(0);
        }
        let mut ledger = self.lock().cannot("lock", &self.folder.join(COUNTS))?;

        let entries = self.list();
        for (path, _) in &entries {
            fs::remove_file(path).cannot("remove", path)?;
        }

        ledger.counts = Counts::default();
        ledger.save().cannot("write", &self.folder.join(COUNTS))?;
        Ok(total(&entries))
    }

    fn path(&self, name: Hash) -> PathBuf {
        self.entries.join(name.to_hex().as_str())
    }

    /// An entry's time is that of its last use.
    fn read(&self, name: Hash) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(name)).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        file.set_modified(SystemTime::now()).ok();
        Some(bytes)
    }

    fn write(&self, name: Hash, bytes: &[u8]) -> io::Result<()> {
        let size = on_disk(bytes.len() as u64);
        if size > self.limit / 2 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }

        // The size is counted first, so that a kill can only leave it too high.
        let mut ledger = self.lock()?;
        self.make_room(&mut ledger.counts, size);
        ledger.counts.bytes += size;
        ledger.save()?;

        let (incoming, path) = (self.entries.join(INCOMING), self.path(name));
        let replaced = fs::metadata(&path).map_or(0, |old| on_disk(old.len()));
        fs::remove_file(&incoming).ok();
        if let Err(cause) = fs::write(&incoming, bytes).and_then(|()| fs::rename(&incoming, &path)) {
            fs::remove_file(&incoming).ok();
            return Err(cause);
        }

        ledger.counts.bytes = ledger.counts.bytes.saturating_sub(replaced);
        ledger.save()
    }

    /// Removes the entries that were used longest ago, and a tenth more, since it must list them all.
    fn make_room(&self, counts: &mut Counts, wanted: u64) {
        if counts.bytes.saturating_add(wanted) <= self.limit {
            return;
        }

        let mut entries = self.list();
        entries.sort_by_key(|(_, about)| about.modified().ok());
        counts.bytes = total(&entries);

        for (path, about) in entries {
            if counts.bytes + wanted <= self.limit / 10 * 9 {
                break;
            }
            if fs::remove_file(path).is_ok() {
                counts.bytes -= on_disk(about.len());
            }
        }
    }

    fn list(&self) -> Vec<(PathBuf, Metadata)> {
        let entries = fs::read_dir(&self.entries).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name() != Path::new(TAG.0))
            .filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
            .collect()
    }

    fn lock(&self) -> io::Result<Ledger> {
        let mut file = self.create()?;
        self.wait_for(&file)?;

        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        let recount = |_| Counts { bytes: total(&self.list()), ..Counts::default() };
        Ok(Ledger { file, counts: serde_json::from_slice(&text).unwrap_or_else(recount) })
    }

    fn wait_for(&self, file: &File) -> io::Result<()> {
        let start = Instant::now();
        while !self.has_waited_in_vain.get() {
            match file.try_lock() {
                Ok(()) => return Ok(()),
                Err(TryLockError::Error(cause)) => return Err(cause),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(1)),
            }
            self.has_waited_in_vain.set(start.elapsed() > LONGEST_WAIT);
        }
        Err(io::ErrorKind::TimedOut.into())
    }
}

/// The counts, and the lock on the cache.
struct Ledger {
    file: File,
    counts: Counts,
}

impl Ledger {
    fn save(&mut self) -> io::Result<()> {
        let json = serde_json::to_vec(&self.counts)?;
        self.file.rewind()?;
        self.file.write_all(&json)?;
        self.file.set_len(json.len() as u64)
    }
}

fn on_disk(length: u64) -> u64 {
    length.next_multiple_of(BLOCK)
}

fn total(entries: &[(PathBuf, Metadata)]) -> u64 {
    entries.iter().map(|(_, about)| on_disk(about.len())).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn disk(folder: &Path, blocks: u64) -> Disk {
        Disk::new(&CacheSettings { folder: folder.to_owned(), limit: blocks * BLOCK })
    }

    #[test]
    fn the_entries_that_were_used_longest_ago_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let disk = disk(folder.path(), 10);
        let digests: Vec<Hash> = (0..10).map(|byte| disk.put_blob(&[byte]).unwrap()).collect();
        for (age, digest) in digests.iter().enumerate() {
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(age as u64);
            File::open(disk.path(*digest)).unwrap().set_modified(time).unwrap();
        }

        disk.blob(digests[0]).unwrap();
        disk.put_blob(b"new").unwrap();

        let gone: Vec<usize> = (0..10).filter(|index| disk.blob(digests[*index]).is_none()).collect();
        assert_eq!(gone, [1, 2]);
        assert_eq!(disk.counts().bytes, 9 * BLOCK);
    }

    #[test]
    fn writers_that_race_keep_the_bound_and_every_count() {
        let folder = tempfile::tempdir().unwrap();
        thread::scope(|scope| {
            for writer in 0..8 {
                let disk = disk(folder.path(), 20);
                scope.spawn(move || {
                    for round in 0..25 {
                        disk.put_blob(&[writer % 4, round]).unwrap();
                        disk.count(|counts| counts.misses += 1);
                    }
                });
            }
        });

        let counts = disk(folder.path(), 20).counts();
        assert!(counts.bytes <= 20 * BLOCK && counts.misses == 200, "{counts:?}");
    }

    #[test]
    fn a_record_under_another_name_is_not_believed() {
        let folder = tempfile::tempdir().unwrap();
        let disk = disk(folder.path(), 10);
        let (key, other) = (blake3::hash(b"key"), blake3::hash(b"other"));
        disk.put_record(key, &7);
        fs::copy(disk.path(key), disk.path(other)).unwrap();
        assert_eq!([disk.record(key), disk.record(other)], [Some(7), None]);
    }
}
