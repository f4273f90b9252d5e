//! The headers that a compile could have found.
//!
//! A compiler lists the files that it read, and not the places where it looked in vain. But each look is for one of
//! a known set of names, in one of a known set of folders. While the same of those paths exist, every look ends alike.

use std::collections::{HashMap, HashSet};
use std::fs::{self, FileType};
use std::io;
use std::path::Path;
use std::rc::Rc;

use itertools::{Either, Itertools};

use super::folders::{Folders, RealFolder, split};

/// The files that have a name that was looked for, in a folder that was searched.
#[derive(Default)]
pub struct FoundHeaders {
    /// A line for each folder that has any, with a digest of their names. They are alike in every checkout.
    pub lines: Vec<String>,
    pub files: HashSet<String>,
}

/// Names, as a tree of their parts. Those are in lower case, since a file system may ignore case.
#[derive(Default)]
struct NameTrie {
    ends_here: bool,
    below: HashMap<String, NameTrie>,
}

/// A folder's entries, by their names in lower case.
type FolderEntries = HashMap<String, Vec<(String, FileType)>>;

struct Search<'a> {
    folders: &'a mut Folders,
    listings: HashMap<RealFolder, Rc<FolderEntries>>,
    found: FoundHeaders,
}

/// Looks for the names of the files that were `read`, and for `probes`.
pub fn candidates<'a>(
    search_path: impl Iterator<Item = &'a str>,
    read: &[&str],
    probes: &[String],
    folders: &mut Folders,
) -> io::Result<FoundHeaders> {
    let search_path = search_path.map(|folder| format!("{folder}/")).collect_vec();
    // `#include "…"` looks beside the includer, and `-include` in the working folder.
    let beside = read.iter().map(|file| split(file).0);
    let searched: HashSet<&str> =
        search_path.iter().map(String::as_str).chain(beside).map(plain).chain([""]).collect();

    let mut names = NameTrie::default();
    for name in read.iter().flat_map(|file| names_of(file, &searched)).unique() {
        names.add(name);
    }

    let mut search = Search { folders, listings: HashMap::new(), found: FoundHeaders::default() };
    for probe in probes {
        if !probe.starts_with('/') {
            names.add(probe);
        } else if Path::new(probe).is_file() {
            search.found.lines.push(probe.clone());
            search.found.files.insert(probe.clone());
        }
    }

    let mut digests = HashMap::new();
    for folder in searched.into_iter().sorted() {
        let spelled = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let Some(real) = search.folders.real(&spelled) else { continue };
        if !digests.contains_key(&real) {
            digests.insert(Rc::clone(&real), search.digest(&names, &real)?);
        }
        search.found.lines.extend(digests[&real].map(|digest| format!("{folder} {digest}")));
    }
    Ok(search.found)
}

/// A folder as it starts the paths of a depfile.
fn plain(mut folder: &str) -> &str {
    while let Some(rest) = folder.strip_prefix("./") {
        folder = rest.trim_start_matches('/');
    }
    match folder.trim_end_matches('/') {
        "" if !folder.is_empty() => "/",
        folder => folder,
    }
}

/// Each name by which a look in one of these folders could have led to the file.
fn names_of<'a>(file: &'a str, folders: &HashSet<&str>) -> impl Iterator<Item = &'a str> {
    let splits = file.match_indices('/').map(|(slash, _)| file.split_at(slash + 1));
    let below_a_folder = splits.filter(|(folder, _)| folders.contains(plain(folder))).map(|(_, name)| name);
    below_a_folder.chain((!file.starts_with('/')).then_some(file))
}

impl NameTrie {
    fn add(&mut self, name: &str) {
        let parts = name.split('/').filter(|part| !matches!(*part, "" | "."));
        parts.fold(self, |names, part| names.below.entry(part.to_lowercase()).or_default()).ends_here = true;
    }
}

impl Search<'_> {
    /// Of those names that lead to a file from this folder, if any does.
    fn digest(&mut self, names: &NameTrie, folder: &RealFolder) -> io::Result<Option<blake3::Hash>> {
        let listing = self.list(folder)?;
        let parts = if names.below.len() < listing.len() {
            Either::Left(names.below.keys())
        } else {
            Either::Right(listing.keys())
        };

        let mut found = Vec::new();
        for (rest, entries) in parts.filter_map(|part| names.below.get(part).zip(listing.get(part))) {
            for (name, kind) in entries {
                if !rest.below.is_empty()
                    && let Some(inner) = self.folders.enter(folder, name)
                {
                    found.extend(self.digest(rest, &inner)?.map(|digest| format!("{name}/{digest}")));
                }

                let path = [folder, name.as_str()].concat();
                let is_file = if kind.is_symlink() { Path::new(&path).is_file() } else { !kind.is_dir() };
                if rest.ends_here && is_file {
                    found.push(name.clone());
                    self.found.files.insert(path);
                }
            }
        }

        found.sort();
        Ok((!found.is_empty()).then(|| blake3::hash(found.join("\0").as_bytes())))
    }

    fn list(&mut self, folder: &RealFolder) -> io::Result<Rc<FolderEntries>> {
        if let Some(known) = self.listings.get(folder) {
            return Ok(Rc::clone(known));
        }

        let path = format!("{folder}.");
        let above = ("..".to_owned(), fs::metadata(&path)?.file_type());
        let mut listing = FolderEntries::from([(above.0.clone(), vec![above])]);
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let Ok(name) = entry.file_name().into_string() else { continue };
            listing.entry(name.to_lowercase()).or_default().push((name, entry.file_type()?));
        }
        Ok(Rc::clone(self.listings.entry(Rc::clone(folder)).or_insert(Rc::new(listing))))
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
        let look = || {
            let (folders, read) =
                (search_path.iter().map(String::as_str), read.each_ref().map(String::as_str));
            candidates(folders, &read, &words!["maybe.h"], &mut Folders::default()).unwrap().lines
        };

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
