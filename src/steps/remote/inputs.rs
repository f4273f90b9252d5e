//! Finds the files that a front end may read.
//!
//! A worker sees these and no others. It compiles as this machine would if every file that a look could find is among
//! them. So each name in each file is tried in every folder, whatever `#if` says, which costs far less than running the
//! preprocessor. Where a macro gives a name, the preprocessor is asked after all.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use indexmap::IndexMap;
use itertools::Itertools;

use super::api::Digest;
use super::memo::{self, Memo};
use super::{blobs, includes};
use crate::base::error::{IoContext, Result};
use crate::base::paths;
use crate::steps::cache::front_end::FrontEndJob;
use crate::steps::cache::hints::Hints;
use crate::steps::cached::prerequisites;

/// Notes of a text: it has a name from a macro; it depends on more than its headers, such as the clock.
const COMPUTED: &str = "computed";
const LOCAL: &str = "local";

pub struct Input {
    /// As it is opened here.
    pub path: String,
    pub digest: Digest,
    /// The device and the inode, by which clang tells whether two names are of one file.
    pub identity: (u64, u64),
}

/// By their names without `.` and `..`, as a worker looks them up.
pub type Inputs = IndexMap<String, Input>;

/// `None` if the pass has to run here.
pub fn find(front_end: &FrontEndJob, memo: &mut Memo) -> Result<Option<Inputs>> {
    let macros = Hints::of_own(front_end.macros().join("\n").as_bytes());
    if macros.reads_the_clock || macros.includes_in_assembly {
        return Ok(None);
    }

    let mut finder = Finder { memo, inputs: Inputs::new() };
    if macros.has_computed_probe || !macros.probes.is_empty() || finder.by_names(front_end)?.is_none() {
        finder.inputs.clear();
        if finder.by_preprocessor(front_end)?.is_none() {
            return Ok(None);
        }
    }

    for path in named_files(front_end) {
        let about = memo::about(path)?;
        let digest = finder.memo.digest(path)?;
        finder.inputs.entry(paths::join(".", path)).or_insert_with(|| Input::new(path, &about, digest));
    }
    Ok(Some(finder.inputs))
}

/// Bitcode libraries, a bundle to embed, a sanitizer's list and the like.
fn named_files(front_end: &FrontEndJob) -> impl Iterator<Item = &str> {
    let flags = front_end.flags().filter(|flag| !flag.is_preprocessors() && flag.name() != "-main-file-name");
    let values = flags
        .flat_map(|flag| flag.0)
        .flat_map(|word| [word.as_str(), word.split_once('=').unwrap_or_default().1]);
    values.filter(|value| value.contains(['.', '/']) && Path::new(value).is_file())
}

impl Input {
    fn new(path: &str, about: &Metadata, digest: Digest) -> Self {
        Self { path: path.to_owned(), digest, identity: (about.dev(), about.ino()) }
    }
}

struct Finder<'a> {
    memo: &'a mut Memo,
    inputs: Inputs,
}

impl Finder<'_> {
    /// `None` if the names do not tell, or if some file may keep the pass here.
    fn by_names(&mut self, front_end: &FrontEndJob) -> Result<Option<()>> {
        let folders = front_end.own_folders().chain(front_end.system_folders()).unique();
        let folders = folders.map(Folder::list).collect_vec();

        let mut paths = vec![front_end.source.clone()];
        for forced in front_end.flags().filter(|flag| ["-include", "-imacros"].contains(&flag.name())) {
            for name in &forced.0[1..] {
                paths.push(name.clone());
                paths.extend(folders.iter().filter_map(|folder| folder.candidate(name, &first_part(name))));
            }
        }

        let (mut tried, mut searched) = (HashSet::new(), HashSet::new());
        while let Some(path) = paths.pop() {
            if !tried.insert(path.clone()) {
                continue;
            }
            let Some(about) = fs::metadata(&path).ok().filter(Metadata::is_file) else { continue };
            let Some(notes) = self.add_text(&path, &about)? else { return Ok(None) };

            for note in notes.split_terminator('\t') {
                if note == COMPUTED || note == LOCAL {
                    return Ok(None);
                }
                let (mark, name) = note.split_at(1);
                if name.starts_with('/') {
                    paths.push(name.to_owned());
                    continue;
                }
                if mark == "\"" {
                    paths.push([&path[..path.rfind('/').map_or(0, |slash| slash + 1)], name].concat());
                }
                if searched.insert(name.to_owned()) {
                    let first = first_part(name);
                    paths.extend(folders.iter().filter_map(|folder| folder.candidate(name, &first)));
                }
            }
        }
        Ok(Some(()))
    }

    /// `None` if it fails, which the pass will then report.
    fn by_preprocessor(&mut self, front_end: &FrontEndJob) -> Result<Option<()>> {
        let job = front_end.scan();
        let Ok(scan) = Command::new(&job[0]).args(&job[1..]).output() else { return Ok(None) };
        if !scan.status.success() {
            return Ok(None);
        }

        for path in prerequisites(&String::from_utf8_lossy(&scan.stdout)) {
            let Ok(about) = fs::metadata(&path) else { return Ok(None) };
            let notes = self.add_text(&path, &about)?;
            if notes.is_none_or(|notes| notes.split('\t').contains(&LOCAL)) {
                return Ok(None);
            }
        }
        Ok(Some(()))
    }

    /// Returns the notes of a file that is new. `None` if a link makes its plain name that of another file.
    fn add_text(&mut self, path: &str, about: &Metadata) -> Result<Option<String>> {
        let name = paths::join(".", path);
        if let Some(known) = self.inputs.get(&name) {
            return Ok(if known.identity == (about.dev(), about.ino()) { Some(String::new()) } else { None });
        }

        let notes = self.memo.recall("text", (path, about), || read_notes(path))?;
        let (digest, notes) = notes.split_once('\t').unwrap_or((&notes, ""));
        let digest = blobs::parse(digest).expect("it was spelled here");
        self.inputs.insert(name, Input::new(path, about, digest));
        Ok(Some(notes.to_owned()))
    }
}

/// The digest, the marks and the names that it looks for, parted by tabs.
fn read_notes(path: &str) -> Result<String> {
    let text = fs::read(path).cannot("read", Path::new(path))?;
    let hints = if path.starts_with('/') { Hints::of(&text) } else { Hints::of_own(&text) };

    let mut notes = vec![blobs::spell(&blobs::digest(&text))];
    if hints.reads_the_clock || hints.includes_in_assembly {
        notes.push(LOCAL.to_owned());
    }
    match includes::names(&text) {
        Some(names) if !hints.has_computed_probe => notes.extend(names),
        _ => notes.push(COMPUTED.to_owned()),
    }
    notes.extend(hints.probes.iter().map(|name| format!("\"{}", name.replace('\t', " "))));
    Ok(notes.join("\t"))
}

/// A folder of the search path. Its listing spares a system call for most names.
struct Folder<'a> {
    path: &'a str,
    /// In lower case, since a file system may ignore case.
    entries: HashSet<String>,
}

impl<'a> Folder<'a> {
    fn list(path: &'a str) -> Self {
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        let entries = entries.map(|entry| entry.file_name().to_string_lossy().to_ascii_lowercase());
        Self { path, entries: entries.chain(words![".", ".."]).collect() }
    }

    fn candidate(&self, name: &str, first_part: &str) -> Option<String> {
        if self.entries.contains(first_part) { Some([self.path, "/", name].concat()) } else { None }
    }
}

fn first_part(name: &str) -> String {
    name.split('/').next().unwrap_or_default().to_ascii_lowercase()
}
