//! Remembers what is slow to learn about a file, such as its digest, for as long as the file stays as it is.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::api::Digest;
use super::blobs;
use crate::base::error::{IoContext, Result};
use crate::base::files::write_if_changed;

/// Past this many notes, it starts afresh.
const MOST_NOTES: usize = 20_000;

/// A file that is younger could be written again and keep its times.
const SETTLED_SECONDS: i64 = 2;

pub struct Memo {
    file: PathBuf,
    /// By the kind of note and the file's stamp. On disk each is a line, with a tab between the two.
    notes: HashMap<String, String>,
    has_learnt: bool,
    now: i64,
}

impl Memo {
    pub fn open(file: PathBuf) -> Self {
        let text = fs::read_to_string(&file).unwrap_or_default();
        // The first line is a digest of the rest, so that a damaged note is never believed.
        let is_whole =
            |(check, rest): &(&str, &str)| blake3::hash(rest.as_bytes()).to_hex().as_str() == *check;
        let lines = text.split_once('\n').filter(is_whole).unwrap_or_default().1.lines();

        let notes = lines.filter_map(|line| line.split_once('\t'));
        let notes = notes.map(|(key, note)| (key.to_owned(), note.to_owned())).collect();
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64;
        Self { file, notes, has_learnt: false, now }
    }

    /// What `learn` says of a file, in one line. A project's own files change too often to be remembered.
    pub fn recall(
        &mut self,
        kind: &str,
        (path, about): (&str, &Metadata),
        learn: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        let (device, inode, size) = (about.dev(), about.ino(), about.size());
        let key =
            format!("{kind} {device:x} {inode:x} {size:x} {:x}.{:x}", about.ctime(), about.ctime_nsec());
        if let Some(note) = self.notes.get(&key) {
            return Ok(note.clone());
        }

        let note = learn()?;
        if path.starts_with('/') && about.ctime() + SETTLED_SECONDS < self.now && !note.contains('\n') {
            self.notes.insert(key, note.clone());
            self.has_learnt = true;
        }
        Ok(note)
    }

    pub fn digest(&mut self, path: &str) -> Result<Digest> {
        let learn = || Ok(blobs::spell(&blobs::digest_of_file(path.as_ref())?));
        let note = self.recall("digest", (path, &about(path)?), learn)?;
        Ok(blobs::parse(&note).expect("it was spelled here"))
    }

    /// Where the notes cannot be kept, they are learnt again.
    pub fn save(self) {
        if !self.has_learnt {
            return;
        }
        let kept = if self.notes.len() > MOST_NOTES { HashMap::new() } else { self.notes };
        let lines: String = kept.into_iter().map(|(key, note)| format!("{key}\t{note}\n")).collect();
        write_if_changed(&self.file, format!("{}\n{lines}", blake3::hash(lines.as_bytes()))).ok();
    }
}

pub fn about(path: &str) -> Result<Metadata> {
    fs::metadata(path).cannot("read", Path::new(path))
}
