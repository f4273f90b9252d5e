//! Looking through a root for parts, and remembering what was not there.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::Regex;

use super::{Stamp, Toolkit};
use crate::base::version::numbers_in;
use crate::store::Installed;

/// Paths under a root, best first. One `*` may stand in each name, and `ARCH` is the machine's.
pub type Places = &'static [&'static str];

pub struct Search {
    pub root: PathBuf,
    pub cuda_line: Option<String>,
    pub host_compiler: Option<PathBuf>,
    parts: BTreeMap<String, Installed>,
    lib_dirs: BTreeMap<String, PathBuf>,
    /// The files that the parts were known by.
    evidence: Vec<PathBuf>,
    missed: Vec<(&'static str, Places)>,
    is_toolkit: bool,
}

impl Search {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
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
    pub fn essential(&mut self, what: &'static str, places: Places) -> Option<PathBuf> {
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

    pub fn missed(&self) -> &[(&'static str, Places)] {
        &self.missed
    }

    /// `named` is the root as the user gave it, links and all.
    pub fn into_toolkit(self, named: &Path) -> Toolkit {
        Toolkit {
            stamp: Stamp::of(named, &self.evidence),
            cuda_line: self.cuda_line,
            host_compiler: self.host_compiler,
            root: self.root,
            parts: self.parts,
            lib_dirs: self.lib_dirs,
        }
    }
}

/// The paths that exist and match, the highest version first.
pub fn expand(root: &Path, place: &str) -> Vec<PathBuf> {
    let step = |folders: Vec<PathBuf>, name: &str| match name.split_once('*') {
        None => folders.iter().map(|folder| folder.join(name)).filter(|path| path.exists()).collect(),
        Some((start, end)) => {
            let entries =
                folders.iter().flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten());
            let matches = entries.filter(|entry| {
                let name = entry.file_name();
                name.to_string_lossy().strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
            });
            let paths = matches.map(|entry| entry.path()).filter(|path| path.exists());
            paths.sorted_by_key(|path| (Reverse(numbers_in(&path.to_string_lossy())), path.clone())).collect()
        }
    };
    place.replace("ARCH", ARCH).split('/').fold(vec![root.to_owned()], step)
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
    Some(
        defined(header, ["MAJOR", "MINOR", "PATCH"].map(|part| format!("{prefix}_{part}")))?.iter().join("."),
    )
}

/// The version in the name of the file that `libNAME.so` leads to.
pub fn library_version(library: &Path) -> Option<String> {
    let file = fs::canonicalize(library).ok()?;
    let version = file.file_name()?.to_str()?.split_once(".so.")?.1;
    Some(numbers_in(version).iter().take(3).join(".")).filter(|version| version.contains('.'))
}
