//! Writing the members of untrusted archives into one folder, and nowhere else.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use indicatif::HumanBytes;
use tar::EntryType;
use walkdir::WalkDir;

use super::inventory;

const MOST_BYTES: u64 = 32 << 30;
const MOST_MEMBERS: u64 = 1_000_000;
/// A payload may always unpack to this much, and to `MOST_GROWTH` times its download on top.
const FREE_BYTES: u64 = 128 << 20;
const MOST_GROWTH: u64 = 200;
const LONGEST_LINK: u64 = 4096;
/// 1980, for members with no time. Ninja takes a file from 1970 for a missing one.
const OLDEST: u64 = 315_532_800;

pub struct Destination {
    /// Canonical.
    root: PathBuf,
    /// The path at which its files will be used, which conda's packages have written into them.
    pub prefix: PathBuf,
    /// Whether conda's folder for CUDA's headers and libraries goes to the top.
    pub lifts_cuda: bool,
    most_bytes: u64,
    bytes: u64,
    members: u64,
}

impl Destination {
    pub fn new(root: &Path, packed_bytes: u64) -> io::Result<Self> {
        let most_bytes = packed_bytes.saturating_mul(MOST_GROWTH).saturating_add(FREE_BYTES).min(MOST_BYTES);
        let (prefix, root) = (root.to_owned(), root.canonicalize()?);
        Ok(Self { root, prefix, lifts_cuda: false, most_bytes, bytes: 0, members: 0 })
    }

    /// `place` gives where a member goes, if anywhere, from its path and its symbolic link's target.
    pub fn unpack(
        &mut self,
        archive: tar::Archive<impl Read>,
        place: impl Fn(&Path, Option<&Path>) -> Option<PathBuf>,
    ) -> io::Result<()> {
        // The reader keeps long names in memory, and those count towards no member's size.
        let mut archive = tar::Archive::new(archive.into_inner().take(self.most_bytes));
        for member in archive.entries()? {
            let mut member = member?;
            self.count(member.size())?;
            let kind = member.header().entry_type();
            let link = member.link_name()?.unwrap_or_default().into_owned();
            let path = relative(&member.path()?)?;
            let place_of = |path: &Path, link| place(path, link).filter(|path| path.file_name().is_some());
            let Some(path) = place_of(&path, kind.is_symlink().then_some(&link)) else { continue };

            match kind {
                EntryType::Directory => self.folder(&path).map(drop)?,
                EntryType::Symlink => symlink(&link, self.vacate(&path)?)?,
                EntryType::Link => {
                    let original = place_of(&relative(&link)?, None).ok_or_else(|| escapes(&link))?;
                    fs::hard_link(self.existing(&original)?, self.vacate(&path)?)?;
                }
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    let (header, size) = (member.header(), member.size());
                    let seconds = header.mtime().unwrap_or(0).clamp(OLDEST, u32::MAX.into());
                    let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
                    if self.write(&path, header.mode()?, modified, |out| io::copy(&mut member, out))? != size
                    {
                        return Err(io::Error::other(format!("`{}` is cut short", path.display())));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn unpack_zip(&mut self, mut archive: zip::ZipArchive<impl Read + Seek>) -> io::Result<()> {
        let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(OLDEST);
        for index in 0..archive.len() {
            let member = archive.by_index(index)?;
            let (size, mode) = (member.size(), member.unix_mode().unwrap_or(0));
            self.count(size)?;
            let path = relative(Path::new(&*member.name()?))?;

            if member.is_dir() {
                self.folder(&path)?;
            } else if member.is_symlink() {
                symlink(io::read_to_string(member.take(size.min(LONGEST_LINK)))?, self.vacate(&path)?)?;
            } else {
                let written =
                    self.write(&path, mode, modified, |out| io::copy(&mut member.take(size + 1), out))?;
                if written != size {
                    return Err(io::Error::other(format!("`{}` has the wrong size", path.display())));
                }
            }
        }
        Ok(())
    }

    fn count(&mut self, bytes: u64) -> io::Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        self.members += 1;
        if self.bytes > self.most_bytes {
            let limit = HumanBytes(self.most_bytes);
            return Err(io::Error::other(format!(
                "it unpacks to more than {limit}, the limit for a download of its size"
            )));
        }
        if self.members > MOST_MEMBERS {
            return Err(io::Error::other(format!(
                "it has more than {MOST_MEMBERS} members, which is the limit"
            )));
        }
        Ok(())
    }

    /// Makes a new file, so that a link of the same name is replaced and not followed. It keeps the
    /// package's time, which is how compiler caches know a compiler in another store.
    pub fn write<T>(
        &self,
        path: &Path,
        mode: u32,
        modified: SystemTime,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> io::Result<T> {
        let mode = if mode & 0o100 != 0 { 0o777 } else { 0o666 };
        let file = File::options().write(true).create_new(true).mode(mode).open(self.vacate(path)?)?;
        let mut out = BufWriter::with_capacity(256 * 1024, file);
        let filled = fill(&mut out)?;
        out.into_inner()?.set_modified(modified).map(|()| filled)
    }

    /// Adds a symbolic link, unless something has its name.
    pub fn alias(&self, path: &str, target: &str) -> io::Result<()> {
        match self.root.join(path).symlink_metadata() {
            Ok(_) => Ok(()),
            Err(_) => symlink(target, self.vacate(Path::new(path))?),
        }
    }

    /// The real path of something in the tree.
    pub fn existing(&self, path: &Path) -> io::Result<PathBuf> {
        let real = self.root.join(path).canonicalize()?;
        if real.starts_with(&self.root) { Ok(real) } else { Err(escapes(path)) }
    }

    /// Makes a folder one step at a time, so that no step is taken through a link that leads out.
    fn folder(&self, path: &Path) -> io::Result<PathBuf> {
        let found = self.root.join(path).symlink_metadata();
        let is_missing = found.is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound);
        if is_missing && let Some((parent, name)) = path.parent().zip(path.file_name()) {
            fs::create_dir(self.folder(parent)?.join(name))?;
        }
        self.existing(path)
    }

    /// The real path for a new file, with nothing there.
    fn vacate(&self, path: &Path) -> io::Result<PathBuf> {
        let path = relative(path)?;
        let (parent, name) = path.parent().zip(path.file_name()).ok_or_else(|| escapes(&path))?;
        if inventory::is_own_file(&path) {
            return Err(io::Error::other(format!("the name of `{}` is hipgen's own", path.display())));
        }
        let real = self.folder(parent)?.join(name);
        match fs::remove_file(&real) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
            _ => Ok(real),
        }
    }

    /// Removes the links that lead out or nowhere, such as a header package's link to its library.
    pub fn remove_stray_links(&self) -> io::Result<()> {
        for entry in WalkDir::new(&self.root).sort_by_file_name() {
            let entry = entry?;
            if entry.path_is_symlink() && self.existing(entry.path()).is_err() {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

/// The path without `./`, if it has no `..` or root.
fn relative(path: &Path) -> io::Result<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts
        .map(|part| if matches!(part, Component::Normal(_)) { Ok(part) } else { Err(escapes(path)) })
        .collect()
}

fn escapes(path: &Path) -> io::Error {
    io::Error::other(format!(
        "`{}` leads out of the archive's folder",
        path.display().to_string().escape_debug()
    ))
}
