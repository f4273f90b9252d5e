//! `hip.lock`: the exact files behind each requirement.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::{Component, Path};
use std::sync::Arc;
use std::{fs, io};

use serde::Deserialize;
use toml::Value;

use super::request::LockKey;
use super::sources::{self, Source};
use crate::base::error::{Error, IoContext, Place, Result, SourceText};
use crate::base::files;

const FORMAT: i64 = 1;

/// The keys of each level. A lock with any other is a newer hipgen's.
const LOCK_KEYS: &[&str] = &["version", "git", "host"];
const COMMIT_KEYS: &[&str] = &["url", "reference", "commit", "contents"];
const ENTRY_KEYS: &[&str] = &["payload", "requirement", "for", "version", "source", "brings", "packages"];
const PACKAGE_KEYS: &[&str] = &["name", "version", "file", "size", "sha256"];

/// The one host that there are payloads for.
const HOST: &str = crate::catalog::hosts::X86_64.arch;

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
pub struct Lock {
    #[serde(default)]
    pub git: Vec<Commit>,
    /// By host architecture.
    #[serde(default)]
    host: BTreeMap<String, Vec<LockEntry>>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct LockEntry {
    pub payload: String,
    pub requirement: String,
    #[serde(rename = "for")]
    pub variant: Option<String>,
    pub version: String,
    pub source: String,
    /// The payloads whose libraries it loads, beyond those that the catalog names.
    #[serde(default)]
    pub brings: Vec<String>,
    /// In the order of unpacking.
    pub packages: Vec<LockedPackage>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct LockedPackage {
    pub name: String,
    pub version: String,
    /// Relative to the mirror.
    pub file: String,
    pub size: u64,
    pub sha256: String,
}

/// What a reference of a `git` dependency meant when it was locked.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Commit {
    /// Without credentials.
    pub url: String,
    /// As in `tag v1.2`.
    pub reference: String,
    pub commit: String,
    /// The digest of its files and of its submodules'.
    pub contents: String,
}

impl Commit {
    pub fn key(&self) -> (&String, &String) {
        (&self.url, &self.reference)
    }
}

impl LockEntry {
    pub fn key(&self) -> LockKey {
        LockKey {
            payload: self.payload.clone(),
            requirement: self.requirement.clone(),
            variant: self.variant.clone(),
        }
    }

    pub fn source(&self) -> Box<dyn Source> {
        sources::named(&self.source).expect("a lock with another source is refused")
    }

    pub fn title(&self) -> String {
        format!("{} {} from {}", self.payload, self.version, self.source().about().title)
    }

    /// Refuses what could lead out of the store or the mirror, since these texts become paths.
    pub fn check(&self) -> Result<(), String> {
        let is_word = |text: &str| {
            text.starts_with(|first: char| first.is_alphanumeric() || first == '_')
                && !text.contains(['/', '\0'])
        };
        if !is_word(&self.payload) || !is_word(&self.version) || self.packages.is_empty() {
            return Err(format!("the entry of `{}` has no usable name, version or packages", self.payload));
        }
        for LockedPackage { name, file, sha256, .. } in &self.packages {
            let inside = Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
            if !is_word(name) || file.is_empty() || !inside {
                return Err(format!(
                    "the package `{name}` names `{file}`, which is not a file inside a mirror"
                ));
            }
            if !is_sha256(sha256) {
                return Err(format!("the sha256 of `{name}` is not 64 hexadecimal digits"));
            }
        }
        Ok(())
    }
}

pub fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Why a lock cannot be used.
pub enum Unusable {
    /// `hipgen update` can start afresh.
    Damaged(Error),
    /// It must be left alone.
    Other(Error),
}

impl From<Unusable> for Error {
    fn from((Unusable::Damaged(error) | Unusable::Other(error)): Unusable) -> Self {
        error
    }
}

impl Lock {
    /// A missing file is an empty lock.
    pub fn read(path: &Path) -> Result<Self, Unusable> {
        let bytes = match fs::read(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            bytes => bytes.cannot("read", path).map_err(Unusable::Other)?,
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self::parse(&Arc::new(SourceText { name, text: String::from_utf8_lossy(&bytes).into_owned() }))
    }

    fn parse(file: &Arc<SourceText>) -> Result<Self, Unusable> {
        let SourceText { name, text } = &**file;
        let damaged = |cause: &str, span: Option<_>| {
            let error = Error::new(format!("`{name}` is damaged: {cause}"))
                .at(&span.map(|span| Place::new(file, span)))
                .help("restore it from version control, or run `hipgen update` to write it afresh");
            Unusable::Damaged(error)
        };

        if let Some(start) = conflict_marker(text) {
            let error = Error::new(format!("`{name}` has merge-conflict markers"))
                .at(&Place::new(file, start..start + 7))
                .help(
                    "keep either side and run `hipgen`, which adds what is missing; or run `hipgen update`",
                );
            return Err(Unusable::Damaged(error));
        }

        let table: toml::Table =
            toml::from_str(text).map_err(|cause| damaged(cause.message(), cause.span()))?;
        let newer = |sign: String| {
            let error = Error::new(format!("`{name}` is from a newer hipgen"))
                .note(sign)
                .help(format!("upgrade hipgen, or delete `{name}` to lock the payloads afresh"));
            Unusable::Other(error)
        };
        match table.get("version").and_then(Value::as_integer) {
            Some(FORMAT) => {}
            Some(format) if format > FORMAT => {
                return Err(newer(format!("it has format {format}, and this hipgen reads format {FORMAT}")));
            }
            _ => return Err(damaged("it states no format `version`", None)),
        }
        if let Some(unknown) = unknown_part(&table) {
            return Err(newer(format!("this hipgen does not know its {unknown}")));
        }

        let lock: Self = table.try_into().map_err(|cause: toml::de::Error| damaged(cause.message(), None))?;
        lock.host.values().flatten().try_for_each(LockEntry::check).map_err(|cause| damaged(&cause, None))?;
        if let Some(odd) = lock.git.iter().find(|it| !super::checkouts::is_commit(&it.commit)) {
            return Err(damaged(&format!("the commit of `{}` is not 40 hexadecimal digits", odd.url), None));
        }
        Ok(lock)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        files::save(path, self.to_string())
    }

    /// This host's entries.
    pub fn entries(&self) -> &[LockEntry] {
        self.host.get(HOST).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, key: &LockKey) -> Option<&LockEntry> {
        self.entries().iter().find(|entry| entry.key() == *key)
    }

    pub fn insert(&mut self, entry: LockEntry) {
        self.retain(|old| old.key() != entry.key());
        let entries = self.host.entry(HOST.to_owned()).or_default();
        entries.push(entry);
        entries.sort_by_cached_key(LockEntry::key);
    }

    pub fn retain(&mut self, keep: impl FnMut(&LockEntry) -> bool) {
        if let Some(entries) = self.host.get_mut(HOST) {
            entries.retain(keep);
        }
    }
}

/// The first table, key or source that this release does not write.
fn unknown_part(lock: &toml::Table) -> Option<String> {
    fn tables(list: Option<&Value>) -> impl Iterator<Item = &toml::Table> {
        list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_table)
    }
    let unknown_key = |table: &toml::Table, known: &[&str]| {
        let (key, value) = table.iter().find(|(key, _)| !known.contains(&key.as_str()))?;
        Some(format!("{} `{key}`", if value.is_table() || value.is_array() { "table" } else { "key" }))
    };
    let in_entry = |entry: &toml::Table| {
        let source =
            entry.get("source").and_then(Value::as_str).filter(|name| sources::named(name).is_none());
        source
            .map(|name| format!("source `{name}`"))
            .or_else(|| unknown_key(entry, ENTRY_KEYS))
            .or_else(|| tables(entry.get("packages")).find_map(|package| unknown_key(package, PACKAGE_KEYS)))
    };

    let hosts = lock.get("host").and_then(Value::as_table).into_iter().flat_map(|hosts| hosts.values());
    unknown_key(lock, LOCK_KEYS)
        .or_else(|| tables(lock.get("git")).find_map(|it| unknown_key(it, COMMIT_KEYS)))
        .or_else(|| hosts.flat_map(|entries| tables(Some(entries))).find_map(in_entry))
}

fn conflict_marker(text: &str) -> Option<usize> {
    let starts = ["<<<<<<<", "=======", ">>>>>>>"].into_iter().flat_map(|marker| text.match_indices(marker));
    starts.map(|(start, _)| start).filter(|&start| start == 0 || text[..start].ends_with('\n')).min()
}

/// One line per package, so that a diff shows what moved.
impl Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quote = |text: &str| Value::from(text);
        writeln!(f, "# Written by hipgen. `hipgen update` moves it to newer packages.\nversion = {FORMAT}")?;
        for Commit { url, reference, commit, contents } in &self.git {
            let [url, reference, contents] = [url, reference, contents].map(|text| quote(text));
            writeln!(
                f,
                "\n[[git]]\nurl = {url}\nreference = {reference}\ncommit = \"{commit}\"\ncontents = {contents}"
            )?;
        }
        for (host, entries) in &self.host {
            let is_bare =
                !host.is_empty() && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let host = if is_bare { host.clone() } else { quote(host).to_string() };
            for entry in entries {
                writeln!(f, "\n[[host.{host}]]\npayload = {}", quote(&entry.payload))?;
                writeln!(f, "requirement = {}", quote(&entry.requirement))?;
                entry.variant.iter().try_for_each(|variant| writeln!(f, "for = {}", quote(variant)))?;
                writeln!(f, "version = {}\nsource = {}", quote(&entry.version), quote(&entry.source))?;
                if !entry.brings.is_empty() {
                    writeln!(f, "brings = {}", Value::from(entry.brings.clone()))?;
                }
                writeln!(f, "packages = [")?;
                for LockedPackage { name, version, file, size, sha256 } in &entry.packages {
                    let [name, version, file] = [name, version, file].map(|text| quote(text));
                    writeln!(
                        f,
                        "  {{ name = {name}, version = {version}, file = {file}, size = {size}, sha256 = \"{sha256}\" }},"
                    )?;
                }
                writeln!(f, "]")?;
            }
        }
        Ok(())
    }
}
