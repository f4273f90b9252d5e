//! One compile, and its entries in the cache.
//!
//! The key of its command leads to the lists of files that it has read before. The key of a list's present contents
//! leads to what the compile then made.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use blake3::{Hash, Hasher};
use itertools::Itertools;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::disk::Disk;
use super::files::{FileMemo, TextKind};
use super::folders::Folders;
use super::front_end::FrontEndJob;
use super::headers::{self, local};
use super::hints::Hints;
use super::search;
use crate::base::env;
use crate::base::error::{IoContext, Result};
use crate::steps::cached::prerequisites;
use crate::steps::jobs::{Job, Runner};

/// How many lists of files are kept for one command and one text of its source.
const MOST_LISTS: usize = 8;

/// What a compile made.
#[derive(Clone, Serialize, Deserialize)]
pub struct CompileResult {
    outputs: Vec<CachedOutput>,
    pub messages: String,
    /// The working folder and the output's name, if the outcome holds either of them.
    place: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct CachedOutput {
    digest: String,
    is_executable: bool,
}

/// The files of a list, as they are now.
pub struct Reading {
    digest: Hash,
    pub hints: Hints,
    /// The digests of those that name a warning of the back end's.
    pub steering: Vec<String>,
    /// Each file that a key rests on, and the ways to them.
    paths: HashSet<String>,
    folders: Folders,
}

pub struct CachedUnit<'a> {
    pub front_end: &'a FrontEndJob,
    /// The jobs that carry the front end's output further.
    pub later: &'a [Job],
    pub runner: &'a mut Runner,
    outputs: &'a [&'a str],
    disk: &'a Disk,
    files: FileMemo,
    /// The programs, and the files that options name.
    named: Vec<String>,
}

impl<'a> CachedUnit<'a> {
    pub fn new(
        disk: &'a Disk,
        front_end: &'a FrontEndJob,
        later: &'a [Job],
        outputs: &'a [&'a str],
        runner: &'a mut Runner,
    ) -> Self {
        let kind = ["-triple", "-x"].map(|option| front_end.value(option).unwrap_or_default());
        let files = FileMemo::new(disk, digest(["files", &front_end.program, kind[0], kind[1]]), outputs[0]);
        Self { front_end, later, runner, outputs, disk, files, named: Vec::new() }
    }

    pub fn output(&self) -> &'a str {
        self.outputs[0]
    }

    /// A digest of these words, of the files that they name, and of the toolchain. Not of the output's name.
    pub fn key<'w>(&mut self, purpose: &str, words: impl IntoIterator<Item = &'w String>) -> Option<Hash> {
        let mut parts = words![purpose, env::TOOLCHAIN.text().unwrap_or_default()];
        for word in words {
            parts.push(word.replace(self.output(), "\0"));
            if word.contains(self.output()) {
                continue;
            }

            for file in named_files(word) {
                parts.push(self.files.read(file, TextKind::Binary)?.0.digest.clone());
                self.named.push(file.to_owned());
            }
        }
        Some(digest(parts))
    }

    /// `more` is all else that decides what is made.
    pub fn command_key(&mut self, more: &[String]) -> Option<Hash> {
        let FrontEndJob { program, options, source, .. } = self.front_end;
        let later = self.later.iter().flatten();
        self.key("command", [program, source].into_iter().chain(options).chain(later).chain(more))
    }

    /// Restores what the command made of files such as today's. Returns its messages.
    pub fn restore_unchanged(&mut self, command: Hash) -> Result<Option<String>> {
        let lists: Vec<String> = self.disk.record(command).unwrap_or_default();
        for list in lists {
            let Some(listed) = self.list(&list) else { continue };
            let Some(mut reading) = self.read(&listed) else { continue };
            let Some(key) = self.contents_key(command, &listed, &mut reading) else { continue };

            if let Some(messages) = self.restore(key)? {
                headers::write(self.front_end, &listed)?;
                return Ok(Some(messages));
            }
        }
        Ok(None)
    }

    /// Call it just before the compiler starts.
    pub fn start(&mut self) {
        self.files.restart(self.output());
    }

    /// Keeps the outputs, unless an input changed meanwhile. `stages` are further keys, each with its own messages.
    pub fn keep(
        &mut self,
        command: Hash,
        listed: &[String],
        messages: &[u8],
        stages: &[(Hash, Vec<u8>)],
    ) -> Option<()> {
        let mut reading = self.read(listed).filter(|reading| !reading.hints.includes_in_assembly)?;
        let contents = self.contents_key(command, listed, &mut reading);
        let paths = reading.paths.iter().chain(&self.named).map(String::as_str);
        if !self.files.have_stayed(paths, reading.folders.passed()) {
            return None;
        }

        let outcome = self.outcome(messages)?;
        for (key, messages) in stages {
            let messages = String::from_utf8(messages.clone()).ok()?;
            self.disk.put_record(*key, &CompileResult { messages, ..outcome.clone() });
        }

        self.disk.put_record(contents?, &outcome);
        let list = self.disk.put_blob(listed.join("\n").as_bytes())?.to_string();
        let older: Vec<String> = self.disk.record(command).unwrap_or_default();
        let lists = [list].into_iter().chain(older).unique().take(MOST_LISTS).collect_vec();
        self.disk.put_record(command, &lists);
        Some(())
    }

    /// Writes the outputs that are kept under this key, and returns their messages.
    pub fn restore(&mut self, key: Hash) -> Result<Option<String>> {
        let Some(outcome) = self.disk.record::<CompileResult>(key) else { return Ok(None) };
        if outcome.place.is_some() && outcome.place != self.place().map(|place| place.join("\n")) {
            return Ok(None);
        }

        let blobs = outcome.outputs.iter().map(|output| self.disk.blob(output.digest.parse().ok()?));
        let Some(blobs) = blobs.collect::<Option<Vec<_>>>() else { return Ok(None) };

        let temporary = self.runner.temporary("hit");
        for ((file, output), bytes) in self.outputs.iter().zip(&outcome.outputs).zip(blobs) {
            // A further output that stays the same keeps its time, so that its users need not run.
            if *file == self.output() || fs::read(file).ok().as_ref() != Some(&bytes) {
                place(&temporary, file, &bytes, output.is_executable).cannot("write", Path::new(file))?;
            }
        }
        Ok(Some(outcome.messages))
    }

    pub fn read(&mut self, listed: &[String]) -> Option<Reading> {
        let front_end = self.front_end;
        let macros = front_end.macros().map(|it| format!("#define {}\n", it.replacen('=', " ", 1))).join("");
        let mut hints = Hints::of_own(macros.as_bytes());

        let mut folders = Folders::default();
        let (mut parts, mut steering) = (Vec::new(), Vec::new());
        let (mut by_path, mut inodes) = (HashMap::new(), HashMap::new());
        for (index, file) in listed.iter().enumerate() {
            let path = folders.file(local(file))?;
            if !by_path.contains_key(&path) {
                let kind = if local(file).starts_with('/') { TextKind::Text } else { TextKind::OwnText };
                let (content, about) = self.files.read(&path, kind)?;
                if let Some(own) = &content.hints {
                    hints.merge(own);
                    steering.extend(own.names_back_end_warning.then(|| content.digest.clone()));
                }

                // `#pragma once` asks which names are one file.
                let first_name = *inodes.entry((about.dev(), about.ino())).or_insert(index);
                by_path.insert(path.clone(), format!("{} {first_name}", content.digest));
            }
            parts.push(format!("{file} {}", by_path[&path]));
        }

        Some(Reading {
            digest: digest(parts),
            hints,
            steering,
            paths: by_path.into_keys().collect(),
            folders,
        })
    }

    pub fn finish(self) {
        self.files.save(self.disk);
    }

    fn list(&self, digest: &str) -> Option<Vec<String>> {
        let text = String::from_utf8(self.disk.blob(digest.parse().ok()?)?).ok()?;
        Some(text.split('\n').map(str::to_owned).collect())
    }

    /// The key of an outcome, unless the files do not decide it. `reading` gains the further files that it rests on.
    fn contents_key(&mut self, command: Hash, listed: &[String], reading: &mut Reading) -> Option<Hash> {
        if reading.hints.reads_the_clock {
            return None;
        }

        let search_path = self.front_end.own_folders().chain(self.front_end.system_folders());
        let read = listed.iter().map(|file| local(file)).collect_vec();
        let found =
            search::candidates(search_path, &read, &reading.hints.probes, &mut reading.folders).ok()?;
        reading.paths.extend(found.files);
        let mut parts = [words!["contents", command, reading.digest], found.lines].concat();

        // A depfile names each header that `__has_include` finds.
        if reading.hints.has_computed_probe {
            let scan =
                self.runner.attempt(&self.front_end.scan()).ok().filter(|ran| ran.failure.is_none())?;
            for file in prerequisites(&String::from_utf8(scan.messages).ok()?) {
                reading.paths.insert(reading.folders.file(&file)?);
                parts.push(file);
            }
        }
        Some(digest(parts))
    }

    fn outcome(&self, messages: &[u8]) -> Option<CompileResult> {
        let place = self.place()?;
        let names_the_place =
            |bytes: &[u8]| place.iter().any(|it| memmem::find(bytes, it.as_bytes()).is_some());

        let mut is_bound = names_the_place(messages);
        let mut outputs = Vec::new();
        for file in self.outputs {
            let bytes = fs::read(file).ok()?;
            let is_executable = fs::metadata(file).ok()?.mode() & 0o100 != 0;
            // A further output is hipgen's own, and the caller has put the names that it holds in the key.
            is_bound |= *file == self.output() && names_the_place(&bytes);
            outputs.push(CachedOutput { digest: self.disk.put_blob(&bytes)?.to_string(), is_executable });
        }

        let messages = String::from_utf8(messages.to_vec()).ok()?;
        Some(CompileResult { outputs, messages, place: is_bound.then(|| place.join("\n")) })
    }

    fn place(&self) -> Option<[String; 2]> {
        let folder = std::env::current_dir().ok()?.into_os_string().into_string().ok()?;
        Some([folder, self.output().to_owned()])
    }
}

/// A digest of a list of texts, apart from those of other releases of hipgen.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Hash {
    let mut hasher = Hasher::new_derive_key(concat!("hipgen ", env!("CARGO_PKG_VERSION"), " compile cache"));
    for part in parts {
        hasher.update(&part.as_ref().len().to_le_bytes()).update(part.as_ref());
    }
    hasher.finalize()
}

/// The files that a word names, whole or as an option's value.
fn named_files(word: &str) -> impl Iterator<Item = &str> {
    let value = word.split_once('=').map(|(_, value)| value);
    let parts = [word, word.trim_start_matches('@')].into_iter().chain(value).chain(word.split(['=', ',']));
    parts.unique().filter(|part| !part.starts_with('-') && Path::new(part).is_file())
}

/// A kill must not leave half of an output under its name.
fn place(temporary: &str, file: &str, bytes: &[u8], is_executable: bool) -> std::io::Result<()> {
    fs::remove_file(temporary).ok();
    fs::write(temporary, bytes)?;
    if is_executable {
        let mode = fs::metadata(temporary)?.mode();
        fs::set_permissions(temporary, fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))?;
    }
    fs::rename(temporary, file)
}
