//! Reads `compile_commands.json`.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde::Deserialize;

use super::old_build::{OldBuild, OldCompile, OldTarget};
use crate::base::error::{Error, IoContext, Result};
use crate::base::paths;

/// Where CMake puts a target's objects.
static CMAKE_OBJECT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"CMakeFiles/([^/]+)\.dir/").expect("it is valid"));

#[derive(Deserialize)]
struct CompdbEntry {
    directory: String,
    file: String,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

pub fn read(file: &Path) -> Result<OldBuild> {
    let unreadable = |cause: String| {
        Error::io("read", file, cause)
            .help("give a `compile_commands.json`, or a configured CMake build folder")
    };
    let bytes = fs::read(file).cannot("read", file)?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let entries: Vec<CompdbEntry> =
        serde_json::from_slice(json).map_err(|cause| unreadable(cause.to_string()))?;

    let folder = paths::text(file.parent().unwrap_or(file))?;
    let mut by_target: IndexMap<String, Vec<OldCompile>> = IndexMap::new();
    let mut old = OldBuild::default();
    for entry in entries {
        let words = entry.arguments.or_else(|| shlex::split(&entry.command?));
        let Some(words) = words.filter(|words| !words.is_empty() && !words.concat().contains('\0')) else {
            return Err(unreadable(format!("the entry of `{}` has no command", entry.file)));
        };
        // A tool that watches a build also sees clang start itself.
        if words.iter().any(|word| word == "-cc1") {
            continue;
        }

        let directory = paths::join(&folder, &entry.directory);
        let target = words.iter().find_map(|word| Some(CMAKE_OBJECT.captures(word)?[1].to_owned()));
        let command = OldCompile { source: paths::join(&directory, &entry.file), directory, words };
        match target {
            Some(target) => by_target.entry(target).or_default().push(command),
            None => old.loose.push(command),
        }
    }

    let directories = by_target.values().flatten().map(|command| command.directory.clone());
    old.build_dir = directories.min_by_key(String::len);
    old.targets = by_target
        .into_iter()
        .map(|(name, commands)| OldTarget { name, commands, ..Default::default() })
        .collect();
    Ok(old)
}
