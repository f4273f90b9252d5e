//! What another build system must know to use an installed library.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Installation;
use super::library::Library;
use super::runtime::{RuntimeCopier, file_name, real_path};
use super::staging::{Staged, Staging};
use super::symbols::{self, is_loadable};
use crate::base::error::Result;
use crate::base::linker;

/// Holds CUDA's stand-ins for the driver's libraries, which the loader must never find.
const STUBS: &str = "stubs";

/// A library in terms of the prefix alone.
pub struct InstalledLibrary {
    pub name: String,
    pub is_variant: bool,
    pub file: Option<PathBuf>,
    pub soname: Option<String>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    /// Folders of the machine's that its headers need.
    pub include: Vec<PathBuf>,
    /// The archives whose every member a link keeps. They are in their usual places too.
    pub whole: Vec<PathBuf>,
    /// What follows the library itself on a link's command line.
    pub link: Vec<LinkItem>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum LinkItem {
    /// A library's file: under the prefix or, if absolute, the machine's.
    File(PathBuf),
    /// A `-lNAME` that the user's linker is to find.
    Named(String),
    Flag(String),
}

/// Also brings the libraries that a user has to link, and that would not outlive the build.
pub struct Exporter<'e, 'a> {
    pub package: &'a Installation,
    pub runtime: &'e mut RuntimeCopier<'a>,
    pub staging: &'e mut Staging,
}

impl Exporter<'_, '_> {
    pub fn export(&mut self, library: &Library) -> Result<InstalledLibrary> {
        let folders = linker::folders(&library.words);
        let search = folders.iter().map(PathBuf::from).collect_vec();
        let mut words = library.words.clone();
        linker::name_by_file(&mut words, |named| named.find(&folders, |file| Path::new(file).is_file()));

        let file = match library.file.as_deref().map(|file| self.item(file, &search)).transpose()? {
            Some(LinkItem::File(file)) => Some(file),
            _ => None,
        };

        let mut link: Vec<LinkItem> =
            library.used.iter().map(|file| self.item(file, &search)).try_collect()?;
        let mut linked = library.file.iter().chain(&library.used).cloned().collect_vec();
        if let Some(archive) = &library.fallback {
            link.push(self.behind_script(archive, &library.name)?);
            linked.push(archive.clone());
        }
        if let Some(runtime) = &library.device_runtime
            && symbols::calls_into(&linked, runtime)?
        {
            link.push(self.item(runtime, &search)?);
        }

        for (position, word) in words.iter().enumerate() {
            let is_value = position > 0 && ["-Xlinker", "-T"].contains(&words[position - 1].as_str());
            if word.starts_with('/') && Path::new(word).is_file() && !is_value {
                link.push(self.item(Path::new(word), &search)?);
                linked.push(word.into());
            } else if word.starts_with("-l") {
                link.push(LinkItem::Named(word.clone()));
            } else if word.strip_prefix("-L").is_none_or(|folder| self.is_lasting(Path::new(folder))) {
                link.push(LinkItem::Flag(word.clone()));
            }
        }

        for stub in &library.stubs {
            if symbols::calls_into(&linked, stub)? {
                link.push(self.item(stub, &search)?);
            }
        }

        if link.iter().any(|item| matches!(item, LinkItem::File(file) if file.is_relative()))
            && self.needs_rpath()
        {
            link.push(LinkItem::Flag("-Wl,--disable-new-dtags".to_owned()));
        }

        let mut whole = Vec::new();
        for archive in &library.whole {
            if let LinkItem::File(file) = self.item(archive, &search)? {
                whole.push(file);
            }
        }

        Ok(InstalledLibrary {
            name: library.name.clone(),
            is_variant: library.is_variant,
            soname: library.file.as_deref().filter(|file| is_loadable(file)).map(file_name),
            file,
            defines: library.defines.clone(),
            flags: library.flags.clone(),
            include: library.include.iter().filter(|folder| self.is_lasting(folder)).cloned().collect(),
            whole,
            link,
        })
    }

    /// How a user's link names a file of this build's.
    fn item(&mut self, file: &Path, search: &[PathBuf]) -> Result<LinkItem> {
        let package = self.package;
        if self.is_lasting(file) {
            return Ok(LinkItem::File(file.to_owned()));
        }
        if let Some(own) = package.files.iter().chain(&package.binaries).find(|own| own.from == file) {
            return Ok(LinkItem::File(own.to.clone()));
        }

        if is_stub(file) {
            let to = package.private_folder().join(STUBS).join(file_name(file));
            // Two payloads may each have one.
            if self.staging.get(&to).is_none() {
                self.staging.add(to.clone(), Staged::Copy(file.to_owned()))?;
            }
            return Ok(LinkItem::File(to));
        }
        if !is_loadable(file) {
            let to = package.private_folder().join(file_name(file));
            self.staging.add(to.clone(), Staged::Copy(file.to_owned()))?;
            return Ok(LinkItem::File(to));
        }

        let by_name = || match file_name(file).strip_prefix("lib").and_then(|name| name.split_once(".so")) {
            Some((name, _)) => LinkItem::Named(format!("-l{name}")),
            None => LinkItem::Named(format!("-l:{}", file_name(file))),
        };
        Ok(self.runtime.place(self.staging, file, search)?.map_or_else(by_name, LinkItem::File))
    }

    /// clang and nvcc leave out of a device link each source whose code they find linked, and they read no script.
    fn behind_script(&mut self, archive: &Path, library: &str) -> Result<LinkItem> {
        self.item(archive, &[])?;

        let name = file_name(archive);
        let script = self.package.private_folder().join(format!("lib{library}-device.so"));
        self.staging.add(script.clone(), Staged::Text(format!("INPUT(\"{name}\")\n")))?;
        Ok(LinkItem::File(script))
    }

    /// Whether a library that was brought had no room for a search path. Only the program's RPATH serves it then.
    fn needs_rpath(&self) -> bool {
        let private = self.package.private_folder();
        let mut brought = self.staging.paths().filter(|path| path.parent() == Some(&private));
        brought.any(|path| matches!(self.staging.get(path), Some(Staged::Copy(from)) if is_loadable(from)))
    }

    fn is_lasting(&self, path: &Path) -> bool {
        real_path(path).is_ok_and(|real| !self.package.is_transient(&real))
    }
}

impl InstalledLibrary {
    /// The library's own file, then the rest.
    pub fn whole_link(&self) -> impl Iterator<Item = LinkItem> {
        self.file.iter().cloned().map(LinkItem::File).chain(self.link.iter().cloned())
    }

    /// Whether it names an archive again, as a cycle needs. CMake and pkgconf would keep one of the two.
    pub fn repeats_a_library(&self) -> bool {
        let may_be_archive = |item: &&LinkItem| match item {
            LinkItem::File(file) => !linker::is_shared_library(&file_name(file)),
            LinkItem::Named(word) => {
                !linker::NamedLibrary { name: &word[2..], is_static: false }.is_standard()
            }
            LinkItem::Flag(_) => false,
        };
        !self.link.iter().filter(may_be_archive).all_unique()
    }
}

pub fn is_stub(file: &Path) -> bool {
    file.parent().is_some_and(|folder| folder.ends_with(STUBS))
}
