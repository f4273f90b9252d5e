//! One folder that holds several CUDA payloads, as clang and nvcc expect of a toolkit.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;
use walkdir::WalkDir;

use super::archive::CUDA_TARGET;
use super::install::Fetcher;
use super::{Installed, disk};
use crate::base::error::{IoContext, Result};
use crate::base::words::fingerprint;

/// A part's folder, and where it goes.
const FOLDERS: [(&str, &str); 5] =
    [("bin", "bin"), ("include", "include"), ("lib", "lib"), ("lib64", "lib"), ("nvvm", "nvvm")];

/// Returns the entry's name. Of two files with one name, that of a `path` payload wins.
pub fn merge(fetcher: &Fetcher, parts: &[&Installed]) -> Result<String> {
    let parts = parts.iter().sorted_by_key(|part| (!part.in_store, &part.path)).collect_vec();
    // A `path` payload can gain and lose files under the same name.
    let loose: Vec<_> = parts.iter().filter(|part| !part.in_store).map(|part| files(part)).try_collect()?;
    let loose_names = loose.iter().flat_map(BTreeMap::values).map(|path| path.as_os_str());
    let own_names = parts.iter().map(|part| part.path.file_name().unwrap_or_default());
    let name = format!("cuda-root-{}", fingerprint(own_names.chain(loose_names).map(OsStr::as_bytes)));

    fetcher.store.entry(&name, fetcher.progress, |root| {
        let mut merged = BTreeMap::new();
        for part in &parts {
            merged.extend(files(part)?.into_iter().map(|(place, file)| (place, (file, part.in_store))));
        }
        link_all(root, &merged).map_err(|cause| disk::unwritable(root, cause))
    })?;
    Ok(name)
}

/// A part's files, by their place in the root.
fn files(part: &Installed) -> Result<BTreeMap<PathBuf, PathBuf>> {
    let mut files = BTreeMap::new();
    for (folder, place) in FOLDERS.map(|(folder, place)| (part.path.join(folder), Path::new(place))) {
        if !folder.is_dir() {
            continue;
        }
        for file in WalkDir::new(&folder).min_depth(1) {
            let file = file.map_err(io::Error::from).cannot("read", &folder)?;
            if !file.file_type().is_dir() {
                files.insert(place.join(file.relative_path()), file.into_path());
            }
        }
    }
    Ok(files)
}

fn link_all(root: &Path, files: &BTreeMap<PathBuf, (PathBuf, bool)>) -> io::Result<()> {
    for folder in ["bin", "include", "lib", "targets"] {
        fs::create_dir(root.join(folder))?;
    }

    // A link to a folder gives way to another part's real folder, or files would be written through it.
    let is_folder = |place: &PathBuf| {
        files.range(place.clone()..).nth(1).is_some_and(|(next, _)| next.starts_with(place))
    };
    for (place, (file, in_store)) in files.iter().filter(|(place, _)| !is_folder(place)) {
        let link = root.join(place);
        fs::create_dir_all(link.parent().unwrap_or(root))?;
        // nvcc finds the rest from its own real path. A symbolic link follows edits to a `path` payload.
        if *in_store { fs::hard_link(file, link)? } else { symlink(file, link)? }
    }

    symlink("lib", root.join("lib64"))?;
    symlink("..", root.join(CUDA_TARGET))
}
