//! Writing files so that a reader, or a crash, never meets half of one.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use walkdir::WalkDir;

use crate::base::error::{Error, IoContext, Result};

const BUFFER: usize = 256 * 1024;

/// Replaces the file atomically unless it already holds `bytes`. Returns whether it changed.
pub fn write_if_changed(path: &Path, bytes: impl AsRef<[u8]>) -> Result<bool> {
    stream_if_changed(path, |out| out.write_all(bytes.as_ref()))
}

/// `write_if_changed` for a file that is the user's. A link is followed, even to a file that is not there yet;
/// the mode is kept; and a device or a pipe is written to, not replaced.
pub fn save(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let old = match fs::metadata(path) {
        Ok(old) if !old.is_file() => return fs::write(path, bytes).cannot("write", path),
        Ok(old) => Some(old),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        Err(cause) => return Err(Error::io("write", path, cause)),
    };

    // The links do not loop, or the system would have said so above.
    let mut file = path.to_owned();
    while let Ok(target) = fs::read_link(&file) {
        file.pop();
        file.push(target);
    }

    if write_if_changed(&file, bytes)?
        && let Some(old) = old
    {
        fs::set_permissions(&file, old.permissions()).cannot("write", &file)?;
    }
    Ok(())
}

/// `write_if_changed` for text too large to hold in memory. `write` may be called twice.
pub fn stream_if_changed(path: &Path, write: impl Fn(&mut dyn Write) -> io::Result<()>) -> Result<bool> {
    if holds(path, &write).unwrap_or(false) {
        return Ok(false);
    }

    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).cannot("create", folder)?;

    let replace = || {
        let mut file = tempfile::Builder::new()
            .prefix(".hipgen-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        let mut out = BufWriter::with_capacity(BUFFER, file.as_file_mut());
        write(&mut out)?;
        out.flush()?;
        drop(out);
        file.persist(path)?;
        Ok(true)
    };
    replace().cannot("write", path)
}

/// Makes `copy` hold the files of `folder` and no others. One that has the right bytes keeps its date.
pub fn mirror(folder: &Path, copy: &Path) -> Result<()> {
    let files_in = |top: &Path| {
        let entries = WalkDir::new(top).follow_links(true).into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.relative_path().to_owned())
    };

    let wanted: BTreeSet<_> = files_in(folder).collect();
    for stale in files_in(copy).filter(|file| !wanted.contains(file)).map(|file| copy.join(file)) {
        fs::remove_file(&stale).cannot("remove", &stale)?;
    }
    for file in wanted {
        let source = folder.join(&file);
        write_if_changed(&copy.join(file), fs::read(&source).cannot("read", &source)?)?;
    }
    Ok(())
}

fn holds(path: &Path, write: impl Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<bool> {
    let old = ComparingWriter(BufReader::with_capacity(BUFFER, File::open(path)?));
    let mut out = BufWriter::with_capacity(BUFFER, old);
    write(&mut out)?;
    Ok(out.into_inner()?.0.fill_buf()?.is_empty())
}

/// A writer that fails at the first byte that differs from a file's.
struct ComparingWriter(BufReader<File>);

impl Write for ComparingWriter {
    fn write(&mut self, new: &[u8]) -> io::Result<usize> {
        let old = self.0.fill_buf()?;
        let length = old.len().min(new.len());
        if old[..length] != new[..length] {
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.0.consume(length);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
