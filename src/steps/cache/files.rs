//! The digests of files, and whether any has changed since a moment.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

use blake3::{Hash, Hasher};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use super::disk::Disk;
use super::hints::Hints;
use crate::base::paths;

/// A project's file that is smaller is read each time.
const WORTH_REMEMBERING: u64 = 256 * 1024;

/// Past this many files, those that this compile did not read are forgotten.
const MOST_REMEMBERED: usize = 5000;

/// Seconds and nanoseconds, by the clock that stamps files.
type Moment = (i64, i64);

#[derive(Serialize, Deserialize)]
pub struct FileFacts {
    pub digest: String,
    /// Those of a text, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hints: Option<Hints>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TextKind {
    Text,
    /// A text of the project's.
    OwnText,
    Binary,
}

/// Reads each file once for all compiles, for as long as its inode, size and times stay.
pub struct FileMemo {
    key: Hash,
    remembered: HashMap<String, Rc<FileFacts>>,
    has_learnt: bool,
    used: HashMap<String, Rc<FileFacts>>,
    start: Moment,
}

impl FileMemo {
    /// Compiles that read much the same headers have one `key`. `output` shows what time the file system has.
    pub fn new(disk: &Disk, key: Hash, output: &str) -> Self {
        let remembered = disk.record(key).unwrap_or_default();
        Self { key, remembered, has_learnt: false, used: HashMap::new(), start: now(output) }
    }

    /// Marks the start of the compile.
    pub fn restart(&mut self, output: &str) {
        self.start = now(output);
    }

    /// What a regular file holds, and what it is.
    pub fn read(&mut self, path: &str, kind: TextKind) -> Option<(Rc<FileFacts>, Metadata)> {
        let about = fs::metadata(path).ok().filter(Metadata::is_file)?;
        let known = stamp(&about, kind);
        if let Some(content) = self.used.get(&known).or(self.remembered.get(&known)).cloned() {
            self.used.insert(known, Rc::clone(&content));
            return Some((content, about));
        }

        let mut file = File::open(path).ok()?;
        let content = Rc::new(content(&mut file, kind)?);

        // A file that was written in this tick of the clock could be written again, and keep its times.
        let about = file.metadata().ok()?;
        if self.is_older(&about) {
            self.used.insert(stamp(&about, kind), Rc::clone(&content));
            if path.starts_with('/') || about.len() > WORTH_REMEMBERING {
                self.remembered.insert(stamp(&about, kind), Rc::clone(&content));
                self.has_learnt = true;
            }
        }
        Some((content, about))
    }

    /// Whether each path has led to the same bytes since the start. Ask after reading them. `passed` are further
    /// folders and links on the ways to them.
    pub fn have_stayed<'a>(
        &self,
        mut paths: impl Iterator<Item = &'a str>,
        passed: impl Iterator<Item = &'a str>,
    ) -> bool {
        let mut steps: HashSet<&OsStr> = passed.map(OsStr::new).collect();
        let are_older = paths.all(|path| {
            steps.extend(Path::new(path).ancestors().map(Path::as_os_str));
            fs::metadata(path).is_ok_and(|about| self.is_older(&about))
        });
        are_older && !steps.into_iter().any(|step| self.has_moved(step.as_ref()))
    }

    pub fn save(mut self, disk: &Disk) {
        if !self.has_learnt {
            return;
        }
        if self.remembered.len() > MOST_REMEMBERED {
            self.remembered.retain(|stamp, _| self.used.contains_key(stamp));
        }
        disk.put_record(self.key, &self.remembered);
    }

    /// No program can set a file's time of change, as it can that of modification.
    fn is_older(&self, about: &Metadata) -> bool {
        // Some file systems round down to every other second.
        let rounding = if about.ctime_nsec() == 0 { 2 } else { 0 };
        (about.ctime() + rounding, about.ctime_nsec()) < self.start
    }

    /// Whether this is a link that was made, or a folder that was renamed, since the start.
    fn has_moved(&self, path: &Path) -> bool {
        let Ok(about) = fs::symlink_metadata(path) else { return false };
        let has_new_entries = about.is_dir() && changed(&about) == (about.mtime(), about.mtime_nsec());
        !self.is_older(&about) && !has_new_entries
    }
}

fn content(file: &mut File, kind: TextKind) -> Option<FileFacts> {
    if kind == TextKind::Binary {
        return Some(FileFacts {
            digest: Hasher::new().update_reader(file).ok()?.finalize().to_string(),
            hints: None,
        });
    }

    let mut text = Vec::new();
    file.read_to_end(&mut text).ok()?;
    let hints = if kind == TextKind::OwnText { Hints::of_own(&text) } else { Hints::of(&text) };
    let hints = (hints != Hints::default()).then_some(hints);
    Some(FileFacts { digest: blake3::hash(&text).to_string(), hints })
}

fn changed(about: &Metadata) -> Moment {
    (about.ctime(), about.ctime_nsec())
}

fn stamp(about: &Metadata, kind: TextKind) -> String {
    let (device, inode, size) = (about.dev(), about.ino(), about.len());
    let (modified, (seconds, nanoseconds)) = (about.mtime(), changed(about));
    format!("{device:x} {inode:x} {size:x} {modified:x} {seconds:x} {nanoseconds:x} {}", kind as u8)
}

/// The earlier of this machine's time and the file server's.
fn now(output: &str) -> Moment {
    let own = clock_gettime(ClockId::RealtimeCoarse);
    let own = (own.tv_sec, own.tv_nsec);
    let probe = tempfile::tempfile_in(paths::parent(output)).and_then(|file| file.metadata());
    probe.map_or(own, |about| changed(&about).min(own))
}
