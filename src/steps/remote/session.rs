//! What the steps of one run of ninja share. Each is a process of its own, so they meet in files.

use std::fs::{self, File};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use crate::base::error::{IoContext, Result};
use crate::base::files::write_if_changed;

pub struct Session {
    folder: PathBuf,
    /// Starts each note, so that those of earlier runs are passed over.
    id: String,
    local_jobs: usize,
}

/// The right to work on this machine, until it is dropped.
pub struct Slot {
    _lock: File,
}

impl Session {
    pub fn join(folder: PathBuf, local_jobs: usize) -> Result<Self> {
        fs::create_dir_all(&folder).cannot("create", &folder)?;

        // A process's number is used again, but not with the same time of start.
        let ninja = std::os::unix::process::parent_id();
        let status = fs::read_to_string(format!("/proc/{ninja}/stat")).unwrap_or_default();
        let after_name = status.rsplit(')').next().unwrap_or_default();
        let start = after_name.split_whitespace().nth(19).unwrap_or_default();
        Ok(Self { folder, id: format!("{ninja} {start}\n"), local_jobs })
    }

    pub fn note(&self, name: &str, text: &str) -> Result<()> {
        write_if_changed(&self.folder.join(name), [&self.id, text].concat()).map(drop)
    }

    pub fn recall(&self, name: &str) -> Option<String> {
        let note = fs::read_to_string(self.folder.join(name)).ok()?;
        note.strip_prefix(&self.id).map(str::to_owned)
    }

    /// True for one step of the run.
    pub fn is_first(&self, name: &str) -> Result<bool> {
        let _lock = self.lock(name)?;
        let is_first = self.recall(name).is_none();
        self.note(name, "")?;
        Ok(is_first)
    }

    /// Waits until no other step holds it.
    pub fn lock(&self, name: &str) -> Result<File> {
        let file = self.lock_file(name)?;
        file.lock().cannot("lock a file in", &self.folder)?;
        Ok(file)
    }

    /// Waits for one of this machine's slots for a kind of work. Ninja starts as many steps as the server can take.
    pub fn slot(&self, work: &str) -> Result<Slot> {
        // Only the first in line polls.
        let _line = self.lock(work)?;
        loop {
            for number in 0..self.local_jobs {
                let file = self.lock_file(&format!("{work}-{number}"))?;
                if file.try_lock().is_ok() {
                    return Ok(Slot { _lock: file });
                }
            }
            thread::sleep(Duration::from_millis(10));
        }
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.folder.join(format!("{name}.lock"));
        File::create(&path).cannot("create", &path)
    }
}
