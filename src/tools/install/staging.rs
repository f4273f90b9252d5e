//! The files of an install. All are known before the first is written, so a mistake damages nothing.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::error::{Error, IoContext, Result};
use crate::system::elf::Patch;

#[derive(Clone, Debug, PartialEq)]
pub enum Staged {
    Copy(PathBuf),
    Patched(PathBuf, Patch),
    Link(PathBuf),
    Text(String),
}

/// Contents by their path under the prefix.
#[derive(Default)]
pub struct Staging(BTreeMap<PathBuf, Staged>);

impl Staging {
    pub fn add(&mut self, path: PathBuf, content: Staged) -> Result<()> {
        if let Some(other) = self.0.get(&path)
            && *other != content
        {
            return Err(Error::new(format!("two files would be installed as `{}`", path.display()))
                .note(format!("they are {} and {}", other.describe(), content.describe()))
                .help("give one of them another name or folder"));
        }

        self.0.insert(path, content);
        Ok(())
    }

    /// Adds the files that `wanted` accepts by their path under `source`.
    pub fn add_folder(&mut self, path: &Path, source: &Path, wanted: impl Fn(&Path) -> bool) -> Result<()> {
        for entry in WalkDir::new(source).follow_links(true) {
            let entry = entry.map_err(|cause| Error::io("read", source, cause))?;
            let inner = entry.relative_path();
            if entry.file_type().is_file() && wanted(inner) {
                self.add(path.join(inner), Staged::Copy(entry.path().to_owned()))?;
            }
        }
        Ok(())
    }

    pub fn get(&self, path: &Path) -> Option<&Staged> {
        self.0.get(path)
    }

    pub fn paths(&self) -> impl ExactSizeIterator<Item = &PathBuf> {
        self.0.keys()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&PathBuf, &Staged)> {
        self.0.iter()
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        self.0.iter().try_for_each(|(path, content)| {
            let path = root.join(path);
            let folder = path.parent().expect("a file is in a folder");
            fs::create_dir_all(folder).cannot("create", folder)?;
            content.replace(folder, &path).cannot("install", &path)
        })
    }
}

impl Staged {
    /// The file that it is made from.
    pub fn source(&self) -> Option<&Path> {
        match self {
            Self::Copy(source) | Self::Patched(source, _) => Some(source),
            Self::Link(_) | Self::Text(_) => None,
        }
    }

    /// For an archive, which holds no link.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Copy(source) => fs::read(source).cannot("read", source),
            Self::Patched(source, Patch { offset, bytes: patch }) => {
                let mut bytes = fs::read(source).cannot("read", source)?;
                bytes[*offset as usize..][..patch.len()].copy_from_slice(patch);
                Ok(bytes)
            }
            Self::Link(_) => Err(Error::new(format!("an archive cannot hold {}", self.describe()))),
            Self::Text(text) => Ok(text.clone().into_bytes()),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Copy(source) | Self::Patched(source, _) => format!("`{}`", source.display()),
            Self::Link(target) => format!("a link to `{}`", target.display()),
            Self::Text(_) => "a file that hipgen writes".to_owned(),
        }
    }

    /// Renames a new file over the old one, which a running program may have mapped.
    fn replace(&self, folder: &Path, path: &Path) -> io::Result<()> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".hipgen-");
        let new = match self {
            Self::Link(target) => builder.make_in(folder, |link| symlink(target, link))?.into_temp_path(),
            Self::Text(text) if fs::read(path).is_ok_and(|old| old == text.as_bytes()) => return Ok(()),
            Self::Text(text) => {
                let mut new = builder.tempfile_in(folder)?;
                new.write_all(text.as_bytes())?;
                new.as_file().set_permissions(Permissions::from_mode(0o644))?;
                new.into_temp_path()
            }
            Self::Copy(source) | Self::Patched(source, _) => {
                let (mut source, mut new) = (File::open(source)?, builder.tempfile_in(folder)?);
                let (metadata, file) = (source.metadata()?, new.as_file_mut());
                io::copy(&mut source, file)?;
                if let Self::Patched(_, patch) = self {
                    file.write_all_at(&patch.bytes, patch.offset)?;
                }
                let executable = metadata.permissions().mode() & 0o111 != 0;
                file.set_permissions(Permissions::from_mode(if executable { 0o755 } else { 0o644 }))?;
                // A header that has not changed must not rebuild the projects that use it.
                file.set_modified(metadata.modified()?)?;
                new.into_temp_path()
            }
        };
        Ok(new.persist(path)?)
    }
}
