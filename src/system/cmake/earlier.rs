//! Keeps an install from rebuilding the users of files that it leaves as they were.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::base::error::{IoContext, Result};

/// What a prefix held before. CMake never removes a file from one, nor replaces one that is within a second of the new
/// file's time, so each install starts from nothing.
pub struct Earlier {
    prefix: PathBuf,
    folder: PathBuf,
}

impl Earlier {
    pub fn set_aside(prefix: &Path) -> Result<Self> {
        let folder = prefix.with_file_name("earlier");
        if prefix.exists() {
            fs::remove_dir_all(&folder).ok();
            fs::rename(prefix, &folder).cannot("move", prefix)?;
        }
        Ok(Self { prefix: prefix.to_owned(), folder })
    }

    /// A file that came out the same gets its old time, so that it rebuilds nothing. Any other is new.
    pub fn restore_times(self) -> Result<()> {
        for entry in
            WalkDir::new(&self.prefix).into_iter().flatten().filter(|entry| entry.file_type().is_file())
        {
            let (new, old) = (entry.path(), self.folder.join(entry.relative_path()));
            let is_same = fs::read(&old).is_ok_and(|bytes| fs::read(new).is_ok_and(|new| new == bytes));

            let done = if is_same {
                fs::rename(old, new)
            } else {
                File::open(new).and_then(|file| file.set_modified(SystemTime::now()))
            };
            done.cannot("write", new)?;
        }
        fs::remove_dir_all(&self.folder).ok();
        Ok(())
    }
}
