//! Walks a source tree for its code, and reads what its present build files give away.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::Summary;
use crate::base::error::{Error, IoContext, Result};
use crate::base::paths;
use crate::catalog::languages::is_fortran;
use crate::configure::layout::{MANIFEST, MARKER};

const SOURCES: [&str; 6] = ["hip", "cu", "c", "cpp", "cc", "cxx"];
const UNBUILDABLE: [&str; 5] = ["asm", "ll", "cl", "m", "mm"];

/// The files of a folder that has no manifest yet. Paths are relative to the root.
#[derive(Default)]
pub struct Codebase {
    pub sources: Vec<PathBuf>,
    /// Every file, since any of them may be included.
    pub files: Vec<PathBuf>,
    /// Folders above or beside the root that may hold headers.
    pub outer_folders: BTreeSet<PathBuf>,
    /// Sources above or beside the root that a build file names, and folders of such.
    pub outer_sources: BTreeSet<PathBuf>,
    /// The newest C++ standard that a build file names, as in `20`.
    pub standard: Option<u32>,
    /// Words that a build file may define as macros.
    pub macros: BTreeSet<String>,
}

impl Codebase {
    pub fn walk(root: &Path, summary: &mut Summary) -> Result<Self> {
        let mut codebase = Self::default();
        let mut entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = entry.map_err(|cause| Error::io("read", root, cause))?;
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            let objection = if is_hidden { None } else { objection(&entry, path) };
            if let Some(why) = objection {
                summary.leave_out(path, why);
            }

            if is_hidden || objection.is_some() {
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
            } else if entry.path().is_file() {
                codebase.add(root, path, summary)?;
            }
        }
        codebase.outer_folders.extend(conventional_outer_folders(root));
        Ok(codebase)
    }

    /// The most telling sign of a present build, and how to take the manifest from that.
    pub fn old_build(&self, root: &Path) -> Option<String> {
        let near = || WalkDir::new(root).max_depth(2).sort_by_file_name().into_iter().flatten();
        let find =
            |name: &str| Some(near().find(|entry| entry.file_name() == name)?.relative_path().to_owned());
        let has = |name: &str| self.files.iter().any(|file| file == Path::new(name));

        let configured = find("CMakeCache.txt").map(|cache| normalize(&cache.join("..")));
        let (sign, step, from) = match configured.or_else(|| find("compile_commands.json")) {
            Some(path) => (path.display().to_string(), "", path.display().to_string()),
            None if has("CMakeLists.txt") => {
                ("CMakeLists.txt".to_owned(), "after `cmake -B out`, ", "out".to_owned())
            }
            None => {
                let name = ["Makefile", "makefile", "GNUmakefile"].into_iter().find(|name| has(name))?;
                (name.to_owned(), "after `bear -- make`, ", "compile_commands.json".to_owned())
            }
        };
        Some(format!("`{sign}`: {step}`hipgen init --from {from}` reads it, and need not guess"))
    }

    fn add(&mut self, root: &Path, path: &Path, summary: &mut Summary) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if SOURCES.contains(&extension(path)) {
            self.sources.push(path.to_owned());
        } else if matches!(extension(path), "s" | "S") {
            summary.leave_out(path, "assembly; add it to `sources` if it is for this processor");
        } else if is_fortran(&name) {
            summary.leave_out(path, "Fortran; a generator can compile it");
        } else if UNBUILDABLE.contains(&extension(path).to_lowercase().as_str()) {
            summary.leave_out(path, "not C, C++, HIP or CUDA");
        } else if matches!(&*name, "CMakeLists.txt" | "Makefile" | "makefile" | "GNUmakefile" | "meson.build")
        {
            self.read_build_file(root, path)?;
        }
        self.files.push(path.to_owned());
        Ok(())
    }

    fn read_build_file(&mut self, root: &Path, path: &Path) -> Result<()> {
        static OUTER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\.\./)+[\w./-]*").unwrap());
        static STANDARD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:(?:c|gnu)\+\+|(?:cxx|cuda)_std_|(?:CXX|HIP|CUDA)_STANDARD\s+)(17|20|23|26)\b")
                .unwrap()
        });
        static MACROS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[\s=\x22']-D(\w+)|compile_definitions\s*\(([^)]*)").unwrap());

        let text = read(&root.join(path))?;
        let beside = path.parent().unwrap_or(Path::new(""));
        let named = OUTER.find_iter(&text).map(|found| normalize(&beside.join(found.as_str())));
        for outer in named.filter(|path| path.starts_with("..")) {
            let files = WalkDir::new(root.join(&outer)).max_depth(1).into_iter().flatten();
            if files.into_iter().any(|file| SOURCES.contains(&extension(file.path()))) {
                self.outer_sources.insert(outer.clone());
            }
            if root.join(&outer).is_dir() {
                self.outer_folders.insert(outer);
            }
        }

        let standards = STANDARD.captures_iter(&text).filter_map(|found| found[1].parse().ok());
        for (_, [list]) in MACROS.captures_iter(&text).map(|found| found.extract()) {
            let names =
                list.split_whitespace().filter_map(|item| item.trim_start_matches("-D").split('=').next());
            self.macros.extend(names.filter(|name| !name.contains(char::is_lowercase)).map(str::to_owned));
        }
        self.standard = self.standard.max(standards.max());
        Ok(())
    }
}

/// Why a file or folder is no part of this project, if so.
fn objection(entry: &DirEntry, path: &Path) -> Option<&'static str> {
    let holds = |name: &str| entry.path().join(name).exists();
    if path.to_str().is_none_or(|path| paths::check(path).is_err()) {
        Some("ninja or a compiler would misread the name")
    } else if !entry.path().is_dir() {
        None
    } else if entry.path_is_symlink() {
        Some("a link to a folder")
    } else if holds(MANIFEST) {
        Some("a project of its own")
    } else if path == Path::new("build")
        || [MARKER, "CMakeCache.txt", "build.ninja", "CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"]
            .into_iter()
            .any(holds)
    {
        Some("a build folder or an environment")
    } else {
        None
    }
}

/// The usual homes of shared headers, from the root's parent up to the top of its repository.
fn conventional_outer_folders(root: &Path) -> Vec<PathBuf> {
    let levels = repository_depth(root).unwrap_or(0);
    let parents = (1..=levels).map(|level| PathBuf::from_iter(vec![".."; level]));
    let names = ["include", "inc", "common", "Common", "shared", "utils"];
    let folders = parents.flat_map(|parent| names.map(|name| parent.join(name)));
    folders.filter(|folder| root.join(folder).is_dir()).collect()
}

/// How many folders below the top of a git repository `folder` is.
pub fn repository_depth(folder: &Path) -> Option<usize> {
    folder.canonicalize().ok()?.ancestors().position(|folder| folder.join(".git").exists())
}

/// Reads text in any encoding that extends ASCII.
pub fn read(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path).cannot("read", path)?).into_owned())
}

pub fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

/// Drops each `.`, and each `..` with the folder before it.
pub fn normalize(path: &Path) -> PathBuf {
    paths::join(".", &path.to_string_lossy()).into()
}

/// How many leading folders two paths share.
pub fn closeness(a: &Path, b: &Path) -> usize {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).count()
}
