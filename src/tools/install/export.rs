//! What another build system must know to use an installed library.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::runtime::{Runtime, file_name, real_path};
use super::staging::{Content, Staging};
use super::{Library, Package};
use crate::base::error::Result;
use crate::base::paths;

/// A library in terms of the prefix alone.
pub struct Export {
    pub name: String,
    pub file: Option<PathBuf>,
    pub soname: Option<String>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    /// Folders of the machine's that its headers need.
    pub include: Vec<PathBuf>,
    /// What follows the library itself on a link's command line.
    pub link: Vec<Link>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Link {
    /// A library file under the prefix.
    Installed(PathBuf),
    /// A library of the machine's: `-lNAME` or a path.
    Outside(String),
    Flag(String),
}

impl Export {
    /// Also brings the store's libraries that a user of `library` has to link.
    pub fn new(
        package: &Package,
        library: &Library,
        runtime: &mut Runtime,
        staging: &mut Staging,
    ) -> Result<Self> {
        let folders: Vec<PathBuf> =
            library.link.iter().filter_map(|arg| arg.strip_prefix("-L")).map(PathBuf::from).collect();
        let mut link = Vec::new();
        for arg in &library.link {
            let file = match (arg.strip_prefix("-l"), arg.strip_prefix("-L")) {
                (Some(name), _) => find(name, &folders),
                (_, Some(folder))
                    if package.is_transient(&real_path(Path::new(folder)).unwrap_or_default()) =>
                {
                    continue;
                }
                _ => Some(PathBuf::from(arg)).filter(|path| path.is_absolute() && path.is_file()),
            };
            link.push(match file {
                Some(file) => link_to(package, arg, &file, &folders, runtime, staging)?,
                None if arg.starts_with("-l") => Link::Outside(arg.clone()),
                None => Link::Flag(arg.clone()),
            });
        }
        let is_lasting = |folder: &&PathBuf| real_path(folder).is_ok_and(|real| !package.is_transient(&real));
        Ok(Self {
            name: library.name.clone(),
            file: library.file.clone(),
            soname: library.file.as_deref().filter(|file| !is_archive(file)).map(file_name),
            defines: library.defines.clone(),
            flags: library.flags.clone(),
            include: library.include.iter().filter(is_lasting).cloned().collect(),
            link,
        })
    }

    /// The library's own file, then the rest.
    pub fn whole_link(&self) -> impl Iterator<Item = Link> {
        self.file.iter().cloned().map(Link::Installed).chain(self.link.iter().cloned())
    }
}

fn link_to(
    package: &Package,
    arg: &str,
    file: &Path,
    folders: &[PathBuf],
    runtime: &mut Runtime,
    staging: &mut Staging,
) -> Result<Link> {
    let real = real_path(file)?;
    if !package.is_transient(&real) {
        return Ok(Link::Outside(arg.to_owned()));
    }
    if is_archive(file) {
        let own = package.files.iter().find(|other| other.from == file).map(|other| other.to.clone());
        let to = own.unwrap_or_else(|| package.private_folder().join(file_name(file)));
        staging.add(to.clone(), Content::Copy(file.to_owned()))?;
        return Ok(Link::Installed(to));
    }
    let by_name = || match file_name(file).strip_prefix("lib").and_then(|name| name.split_once(".so")) {
        Some((name, _)) => Link::Outside(format!("-l{name}")),
        None => Link::Outside(format!("-l:{}", file_name(file))),
    };
    Ok(runtime.place(staging, file, folders)?.map_or_else(by_name, Link::Installed))
}

/// The file that a linker takes for `-lNAME`.
fn find(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let names = paths::library_files(name);
    folders
        .iter()
        .cartesian_product(&names)
        .map(|(folder, name)| folder.join(name))
        .find(|path| path.is_file())
}

pub fn is_archive(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "a")
}
