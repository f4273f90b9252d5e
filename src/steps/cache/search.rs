//! The headers that a compile could have found.
//!
//! A compiler lists the files that it read, and not the places where it looked in vain. But each look is for one of
//! a known set of names, in one of a known set of folders. While the same of those paths exist, every look ends alike.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

/// Names, as a tree of their parts. Those are in lower case, since a file system may ignore case.
#[derive(Default)]
struct Names {
    ends_here: bool,
    below: HashMap<String, Names>,
}

/// The files that have the name of one of `read`, or of `probes`, in a folder that was searched.
pub fn candidates(search_path: &[String], read: &[&str], probes: &[String]) -> io::Result<Vec<String>> {
    // `#include "…"` looks beside the includer, and `-include` in the working folder.
    let beside = read.iter().map(|file| &file[..file.rfind('/').unwrap_or(0)]);
    let folders: BTreeSet<&str> = search_path.iter().map(|it| plain(it)).chain(beside).chain([""]).collect();

    let mut names = Names::default();
    for file in read {
        names.add(file.strip_prefix('/').map_or(file, |_| ""));
        for (slash, _) in file.match_indices('/') {
            if slash > 0 && folders.contains(plain(&file[..slash])) {
                names.add(&file[slash..]);
            }
        }
    }

    let mut found = Vec::new();
    for probe in probes {
        if !probe.starts_with('/') {
            names.add(probe);
        } else if Path::new(probe).is_file() {
            found.push(probe.clone());
        }
    }

    for folder in folders {
        names.find(if folder.is_empty() { "." } else { folder }, &mut found)?;
    }
    found.sort();
    Ok(found)
}

/// A folder as it starts the paths of a depfile.
fn plain(mut folder: &str) -> &str {
    while let Some(rest) = folder.strip_prefix("./") {
        folder = rest.trim_start_matches('/');
    }
    if folder == "." { "" } else { folder.trim_end_matches('/') }
}

impl Names {
    fn add(&mut self, name: &str) {
        let parts = name.split('/').filter(|part| !matches!(*part, "" | "."));
        parts.fold(self, |names, part| names.below.entry(part.to_lowercase()).or_default()).ends_here = true;
    }

    fn find(&self, folder: &str, found: &mut Vec<String>) -> io::Result<()> {
        if let Some(above) = self.below.get("..") {
            above.find(&format!("{folder}/.."), found)?;
        }

        let entries = match fs::read_dir(folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name();
            let Some(name) = name.to_str() else { continue };
            let Some(names) = self.below.get(&name.to_lowercase()) else { continue };

            let path = format!("{folder}/{name}");
            let mut kind = entry.file_type()?;
            if kind.is_symlink() {
                let Ok(target) = fs::metadata(&path) else { continue };
                kind = target.file_type();
            }

            if kind.is_dir() && !names.below.is_empty() {
                names.find(&path, found)?;
            } else if !kind.is_dir() && names.ends_here {
                found.push(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_counts_in_every_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().to_str().unwrap();
        let path = |file: &str| format!("{root}/{file}");
        let write = |file: &str| {
            fs::create_dir_all(Path::new(&path(file)).parent().unwrap()).unwrap();
            fs::write(path(file), "").unwrap();
        };

        let read = ["src/main.c", "late/sub/a.h", "late/../up/b.h"].map(path);
        ["src/main.c", "late/sub/a.h", "up/b.h"].into_iter().for_each(write);
        let search_path = ["deep/early/", "late"].map(path);
        let look =
            || candidates(&search_path, &read.each_ref().map(String::as_str), &words!["maybe.h"]).unwrap();

        for (file, counts) in [
            ("deep/early/other.h", false),
            ("deep/early/sub/other.h", false),
            ("deep/early/sub/a.h", true),
            ("src/sub/a.h", true),
            ("deep/up/b.h", true),
            ("late/sub/maybe.h", true),
            ("elsewhere/maybe.h", false),
        ] {
            let before = look();
            write(file);
            assert_eq!(look() != before, counts, "{file}");
        }
    }
}
