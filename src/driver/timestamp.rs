//! Makes sure that an edit made while hipgen runs is not lost.
//!
//! A timestamp is taken before anything is read. `build.ninja` is marked as settled only if none of its inputs
//! is dated later, and ninja regenerates for as long as that mark is missing. Every date comes from the file
//! system, whose clock may be a server's.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::{DirEntryExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{io, thread};

use crate::base::error::{Error, IoContext, Result};
use crate::base::paths::NinjaPath;
use crate::configure::layout::{Layout, MANIFEST};

/// Twice the longest tick of Linux's clock for files. A file system that counts whole seconds is not waited for.
const LONGEST_WAIT_MS: u64 = 20;
/// Clocks that differ by less catch up before anyone would act on a warning.
const NOTABLE_SKEW: Duration = Duration::from_secs(60);
/// What hipgen writes beside the user's files.
const OWN_NAMES: [&str; 3] = ["build.ninja", "compile_commands.json", "hip.lock"];

/// The names and inodes in a folder, apart from hipgen's.
type FolderState = BTreeSet<(OsString, u64)>;

pub struct Timestamp<'a> {
    layout: &'a Layout,
    start: SystemTime,
    /// The dates that hipgen's own writes have left.
    own_dates: HashMap<PathBuf, SystemTime>,
    /// The folders that hipgen writes in, whose dates therefore say nothing.
    own_folders: HashMap<&'a Path, FolderState>,
}

impl<'a> Timestamp<'a> {
    pub fn take(layout: &'a Layout) -> Result<Self> {
        let state_dir = layout.on_disk(&layout.state_dir());
        fs::create_dir_all(&state_dir).cannot("create", &state_dir)?;

        let start = past_date(layout)?;
        let folders = [layout.root.as_path(), layout.ninja_dir.as_path()];
        let own_folders = folders.map(|folder| (folder, listing(folder))).into();
        Ok(Self { layout, start, own_dates: HashMap::new(), own_folders })
    }

    /// Takes a file as it is now, since this run has just written it.
    pub fn accept(&mut self, path: &Path) {
        self.own_dates.extend(date_of(path).map(|date| (path.to_owned(), date)));
    }

    /// Dates and marks `build.ninja`, if it follows from `inputs` as they are now. Gives a warning if one of
    /// them will keep it unsettled for long.
    pub fn settle(&self, inputs: &[String]) -> Result<Option<Error>> {
        let layout = self.layout;
        let end = past_date(layout)?;

        let mut newest = (SystemTime::UNIX_EPOCH, "");
        let mut is_late = false;
        for input in inputs.iter().filter(|input| *input != layout.settled_mark().as_str()) {
            let path = layout.on_disk(&NinjaPath::new(input.trim_start_matches("/proc/self/cwd/")));
            let Some(date) = date_of(&path) else { continue };
            is_late |= date > end || (date > self.start && !self.is_own(&path, date));
            newest = newest.max((date, input));
        }

        let (newest_date, input) = newest;

        // Left untouched, `build.ninja` tells ninja that regenerating changed nothing, and the build goes on.
        let mark = layout.on_disk(&layout.settled_mark());
        if is_late || self.mark(&mark, end, newest_date).is_err() {
            fs::remove_file(&mark).ok();
        }

        let ahead = newest_date.duration_since(end).unwrap_or_default();
        if ahead < NOTABLE_SKEW {
            return Ok(None);
        }
        let warning = Error::new(format!("`{input}` is dated {} s in the future", ahead.as_secs()));
        Ok(Some(warning.note("ninja runs hipgen before each build until then").help("`touch` it")))
    }

    fn is_own(&self, path: &Path, date: SystemTime) -> bool {
        match self.own_folders.get(path) {
            Some(before) => *before == listing(path),
            None => self.own_dates.get(path) == Some(&date),
        }
    }

    /// The mark is a link to the manifest's absolute path, so it is also missing once the project has moved.
    fn mark(&self, mark: &Path, date: SystemTime, newest_input: SystemTime) -> io::Result<()> {
        let manifest = self.layout.root.join(MANIFEST);
        if fs::read_link(mark).ok().as_ref() != Some(&manifest) {
            fs::remove_file(mark).ok();
            symlink(manifest, mark)?;
        }

        // Only its owner can date a file.
        let file = File::open(self.layout.ninja_file())?;
        let is_new_enough = file.metadata()?.modified()? >= newest_input;
        file.set_modified(date).or_else(|cause| if is_new_enough { Ok(()) } else { Err(cause) })
    }
}

/// The file system's date, once a further change would get a later one: to ninja, an equal date is no change.
fn past_date(layout: &Layout) -> Result<SystemTime> {
    let folder = layout.on_disk(&layout.state_dir());
    let now = || tempfile::tempfile_in(&folder).and_then(|file| file.metadata()?.modified());

    let date = now().cannot("write in", &folder)?;
    for _ in 0..LONGEST_WAIT_MS {
        if now().cannot("write in", &folder)? > date {
            break;
        }
        thread::sleep(Duration::from_millis(1));
    }
    Ok(date)
}

fn date_of(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}

fn listing(folder: &Path) -> FolderState {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let entries = entries.map(|entry| (entry.file_name(), entry.ino()));
    entries.filter(|(name, _)| !OWN_NAMES.iter().any(|own| name == own)).collect()
}
