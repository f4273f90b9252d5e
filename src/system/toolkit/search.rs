//! Looking through a root for parts, and remembering what was not there.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::Regex;

use super::{Stamp, Toolkit};
use crate::base::version::numbers_in;
use crate::store::Installed;
use crate::system::this_host;

/// Paths under a root, best first. One `*` may stand in each name, and `ARCH` is the machine's.
pub type Patterns = &'static [&'static str];

pub struct ToolkitSearch {
    pub root: PathBuf,
    pub release: Option<String>,
    pub cuda_line: Option<String>,
    pub host_compiler: Option<PathBuf>,
    parts: BTreeMap<String, Installed>,
    lib_dirs: BTreeMap<String, PathBuf>,
    /// The files that the parts were known by.
    evidence: Vec<PathBuf>,
    missed: Vec<(&'static str, Patterns)>,
    is_toolkit: bool,
}

impl ToolkitSearch {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            release: None,
            cuda_line: None,
            host_compiler: None,
            parts: BTreeMap::new(),
            lib_dirs: BTreeMap::new(),
            evidence: Vec::new(),
            missed: Vec::new(),
            is_toolkit: false,
        }
    }

    /// Looks for something whose presence makes the root a toolkit.
    pub fn essential(&mut self, what: &'static str, places: Patterns) -> Option<PathBuf> {
        let found = self.first(places);
        match found {
            Some(_) => self.is_toolkit = true,
            None => self.missed.push((what, places)),
        }
        found
    }

    pub fn first<S: AsRef<str>>(&mut self, places: impl IntoIterator<Item = S>) -> Option<PathBuf> {
        let found = places.into_iter().flat_map(|place| expand(&self.root, place.as_ref())).next()?;
        self.evidence.push(found.clone());
        Some(found)
    }

    /// The shared object of a library, in the first of the folders that has it.
    pub fn library<S: AsRef<str>>(&mut self, folders: &[S], name: &str) -> Option<PathBuf> {
        let mut folders = folders.iter().flat_map(|folder| expand(&self.root, folder.as_ref()));
        let found = folders.find_map(|folder| shared_object(&folder, name))?;
        self.evidence.push(found.clone());
        Some(found)
    }

    pub fn add(&mut self, payload: &str, version: Option<String>, path: &Path) {
        let version = version.unwrap_or_else(|| "unknown".into());
        self.parts.insert(payload.into(), Installed { version, path: path.to_owned(), in_store: false });
    }

    pub fn add_library(&mut self, payload: &str, library: &Path) {
        self.lib_dirs.insert(payload.into(), above(library, 1).to_owned());
    }

    pub fn is_toolkit(&self) -> bool {
        self.is_toolkit
    }

    pub fn missed(&self) -> &[(&'static str, Patterns)] {
        &self.missed
    }

    /// `named` is the root as the user gave it, links and all.
    pub fn into_toolkit(self, named: &Path) -> Toolkit {
        Toolkit {
            stamp: Stamp::of(named, &self.evidence),
            release: self.release,
            is_wheels: false,
            cuda_line: self.cuda_line,
            host_compiler: self.host_compiler,
            root: self.root,
            parts: self.parts,
            lib_dirs: self.lib_dirs,
        }
    }
}

/// A place with this machine's name for `ARCH`.
pub fn for_host(place: &str) -> String {
    place.replace("ARCH", this_host().arch)
}

/// The paths that exist and match, the highest version first.
pub fn expand(root: &Path, place: &str) -> Vec<PathBuf> {
    let mut paths = vec![root.to_owned()];
    for name in for_host(place).split('/') {
        paths = paths.iter().flat_map(|folder| matches(folder, name)).collect();
        paths.retain(|path| path.exists());

        if name.contains('*') {
            paths.sort_by_cached_key(|path| (Reverse(numbers_in(&path.to_string_lossy())), path.clone()));
        }
    }
    paths
}

fn matches(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some((start, end)) = pattern.split_once('*') else { return vec![folder.join(pattern)] };
    let is_match = |name: &str| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end));

    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| is_match(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect()
}

/// `libNAME.so` in a folder or, where that link is missing, the file under its soname.
pub fn shared_object(folder: &Path, name: &str) -> Option<PathBuf> {
    let link = folder.join(format!("lib{name}.so"));
    if link.exists() {
        return Some(link);
    }
    expand(folder, &format!("lib{name}.so.*")).into_iter().next()
}

pub fn above(path: &Path, levels: usize) -> &Path {
    path.ancestors().nth(levels).unwrap_or(path)
}

/// The numbers that a header defines for `names`.
pub fn defined<const N: usize>(header: &Path, names: [String; N]) -> Option<[u64; N]> {
    let bytes = fs::read(header).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let number = |name: &String| {
        Regex::new(&format!(r"(?m)^\s*#\s*define\s+{name}\s+(\d+)")).ok()?.captures(&text)?[1].parse().ok()
    };
    names.iter().map_while(number).collect_array()
}

/// The version that a header gives as `PREFIX_MAJOR`, `PREFIX_MINOR` and `PREFIX_PATCH`.
pub fn header_version(header: &Path, prefix: &str) -> Option<String> {
    let names = ["MAJOR", "MINOR", "PATCH"].map(|part| format!("{prefix}_{part}"));
    Some(defined(header, names)?.iter().join("."))
}

/// The version in the name of the file that `libNAME.so` leads to.
pub fn library_version(library: &Path) -> Option<String> {
    let file = fs::canonicalize(library).ok()?;
    let version = file.file_name()?.to_str()?.split_once(".so.")?.1;
    Some(numbers_in(version).iter().take(3).join(".")).filter(|version| version.contains('.'))
}
