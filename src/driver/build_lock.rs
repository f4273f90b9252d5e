//! Lets one command at a time use a build folder. Two ninjas in one folder lose each other's log entries,
//! and a second selection would replace `build.ninja` under the first.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::base::env;
use crate::base::error::{Error, Result};
use crate::configure::layout::Layout;

const FILE_NAME: &str = "lock";

/// The system releases it when the process ends, however it ends.
pub struct BuildLock {
    /// There is none where the command that started this one holds the lock.
    file: Option<File>,
    path: PathBuf,
    /// The folders that were made for the lock, innermost first.
    made: Vec<PathBuf>,
}

impl BuildLock {
    /// Waits for any other command that has the folder, and says so.
    pub fn take(layout: &Layout) -> Result<Self> {
        let folder = state_folder(layout);
        let mut lock = Self { file: None, path: folder.join(FILE_NAME), made: Vec::new() };
        if env::LOCKED_FOLDER.path().is_some_and(|held| held == folder) {
            return Ok(lock);
        }

        let missing = folder.ancestors().take_while(|folder| !folder.exists());
        lock.made = missing.map(Path::to_owned).collect();

        let mut has_waited = false;
        while lock.file.is_none() {
            lock.file = lock.try_once(&folder, &mut has_waited).map_err(|cause| {
                Error::io("write in", folder.parent().unwrap_or(&folder), cause)
                    .help("build elsewhere with `-B DIR`")
            })?;
        }
        Ok(lock)
    }

    /// A variable for the programs that a command starts. A hipgen among them then works under the
    /// command's lock, where it would otherwise wait for ever.
    pub fn variable(layout: &Layout) -> (String, String) {
        (env::LOCKED_FOLDER.to_string(), state_folder(layout).display().to_string())
    }

    /// Removes all of hipgen's state. The lock's own file goes when it is released.
    pub fn remove_state(&mut self, layout: &Layout) -> Result<()> {
        let folder = state_folder(layout);
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_name() != FILE_NAME) {
            let path = entry.path();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let removed = if is_folder { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
            removed.map_err(|cause| Error::io("remove", &path, cause))?;
        }

        self.made = vec![folder];
        if layout.out.as_str() != "." {
            self.made.push(layout.on_disk(&layout.out));
        }
        Ok(())
    }

    /// Gives nothing if the last holder has removed the file, since a lock on that keeps nobody out.
    fn try_once(&self, folder: &Path, has_waited: &mut bool) -> io::Result<Option<File>> {
        fs::create_dir_all(folder)?;
        let file = match File::options().append(true).create(true).open(&self.path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound && !folder.exists() => return Ok(None),
            // Another user's file can still be locked.
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                File::open(&self.path).or(Err(cause))?
            }
            opened => opened?,
        };

        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                if !std::mem::replace(has_waited, true) {
                    let shown = folder.parent().unwrap_or(folder).display();
                    say!("waiting for another hipgen that is using `{shown}`");
                }
                file.lock()?;
            }
            // Some clusters' file systems have no locks, and must still build.
            Err(TryLockError::Error(_)) => return Ok(Some(file)),
        }

        let inode = file.metadata()?.ino();
        let is_in_place = fs::metadata(&self.path).is_ok_and(|now| now.ino() == inode);
        Ok(is_in_place.then_some(file))
    }
}

impl Drop for BuildLock {
    /// A command that wrote nothing leaves nothing.
    fn drop(&mut self) {
        let Some(folder) = self.made.first() else { return };
        let is_unused = fs::read_dir(folder).is_ok_and(|entries| entries.count() == 1);

        if self.file.is_some() && is_unused && fs::remove_file(&self.path).is_ok() {
            self.made.iter().try_for_each(fs::remove_dir).ok();
        }
    }
}

fn state_folder(layout: &Layout) -> PathBuf {
    layout.on_disk(&layout.state_dir())
}
