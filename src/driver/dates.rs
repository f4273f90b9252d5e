//! Dates `build.ninja` after all that it was made from, and before any later edit.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{ptr, thread};

use crate::base::error::{Error, Result};

/// Twice the longest tick of Linux's clock for files. A file system that counts whole seconds is not waited for.
const LONGEST_WAIT_MS: u64 = 20;

/// Ninja would regenerate without end for an input that is dated after `build.ninja`.
pub fn await_time_of(path: &Path) -> Result<()> {
    const CLOCK_SKEW: Duration = Duration::from_secs(5);
    let ahead = || fs::metadata(path).ok()?.modified().ok()?.duration_since(SystemTime::now()).ok();
    match ahead() {
        Some(ahead) if ahead > CLOCK_SKEW => {
            Err(Error::new(format!("`{}` is dated {} s in the future", path.display(), ahead.as_secs()))
                .help("`touch` it, or correct this machine's clock"))
        }
        Some(ahead) => {
            // The file system's clock must pass it too.
            thread::sleep(ahead + Duration::from_millis(LONGEST_WAIT_MS));
            Ok(())
        }
        None => Ok(()),
    }
}

/// Touches `file`, and returns once an edit would be dated later: to ninja, an equal date is no change.
/// `unwatched` is a folder on the same file system.
pub fn touch(file: &Path, unwatched: &Path) -> io::Result<()> {
    let file = File::open(file)?;
    // The file system picks the date. Its clock is behind `SystemTime::now()` by a tick or two, or a server's.
    // SAFETY: the descriptor is open, and a null pointer asks for the present time.
    if unsafe { libc::futimens(file.as_raw_fd(), ptr::null()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    let date = file.metadata()?.modified()?;
    for _ in 0..LONGEST_WAIT_MS {
        if tempfile::tempfile_in(unwatched)?.metadata()?.modified()? > date {
            break;
        }
        thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}
