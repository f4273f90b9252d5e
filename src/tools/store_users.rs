//! What the builds in a folder take from the store, whether or not they are selected now.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::configure::layout::MARKER;
use crate::system::elf::Elf;

/// `folder` is that of a `build.ninja`.
pub fn paths_in_use(folder: &Path) -> Vec<PathBuf> {
    let parents = [folder.to_owned(), folder.join("build")];
    let children = parents.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let builds = children.filter(|build| build.join(MARKER).is_file());
    builds.flat_map(|build| [payloads(&build), run_paths(&build)].concat()).collect()
}

/// Those of the build's last generation.
fn payloads(build: &Path) -> Vec<PathBuf> {
    let text = fs::read(build.join("facts.json")).unwrap_or_default();
    let facts: serde_json::Value = serde_json::from_slice(&text).unwrap_or_default();
    let payloads = facts["payloads"].as_object().into_iter().flat_map(|payloads| payloads.values());
    payloads.filter_map(|payload| payload["path"].as_str()).map(PathBuf::from).collect()
}

/// A program may be older than that generation.
fn run_paths(build: &Path) -> Vec<PathBuf> {
    let is_objects =
        |entry: &DirEntry| entry.depth() == 1 && entry.file_name() == "obj" && entry.file_type().is_dir();
    let files = WalkDir::new(build).into_iter().filter_entry(|entry| !is_objects(entry)).flatten();
    let programs = files.filter(|file| file.file_type().is_file()).flat_map(|file| Elf::read(file.path()));
    programs.flat_map(|program| program.search_path).map(PathBuf::from).collect()
}
