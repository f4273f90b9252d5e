//! One look for a payload: what the sources offer is examined, and what is passed over is kept for the error.

use std::collections::BTreeSet;

use itertools::Itertools;
use rattler_conda_types::Version;

use super::contents;
use super::install::Fetcher;
use super::lockfile::{LockEntry, LockedPackage};
use super::request::{LockKey, Wanted};
use super::sources::SourceInfo;
use crate::base::error::{Error, Result};
use crate::catalog::{Vendor, payloads};

/// How many versions a message lists, and how many a solve falls back through.
pub const MOST_VERSIONS: usize = 12;

/// One version of a payload, as one source has it.
pub struct Offer {
    pub source: &'static SourceInfo,
    pub version: String,
    /// In the order of unpacking.
    pub packages: Vec<LockedPackage>,
    /// Those of the packages that should have the payload's own files.
    pub main: Vec<String>,
    /// The payloads whose libraries these packages load.
    pub brings: BTreeSet<&'static str>,
}

/// A choice that a probe has failed on.
#[derive(Clone)]
pub struct Rejection {
    pub entry: LockEntry,
    pub cause: String,
}

pub struct PayloadSearch<'a> {
    pub wanted: &'a Wanted,
    fetcher: &'a Fetcher,
    rejections: &'a [Rejection],
    /// What exists and does not fit the requirement.
    pub versions: Vec<Version>,
    pub notes: Vec<String>,
    /// The source and version of each offer that was passed over.
    refused: BTreeSet<(&'static str, String)>,
}

impl Offer {
    pub fn new(
        source: &'static SourceInfo,
        version: String,
        packages: Vec<LockedPackage>,
        main: &[impl ToString],
    ) -> Self {
        let main = main.iter().map(ToString::to_string).collect();
        Self { source, version, packages, main, brings: BTreeSet::new() }
    }

    /// The lock says only what the catalog does not, and every AMD build has the runtime.
    pub fn entry(&self, wanted: &Wanted) -> Result<LockEntry> {
        let LockKey { payload, requirement, variant } = wanted.key.clone();
        let stated = wanted.row().map_or(&[][..], |row| row.brings);
        let is_news =
            |name: &&&str| **name != payload && !stated.contains(name) && !payloads::AMD.contains(name);
        let entry = LockEntry {
            brings: self.brings.iter().filter(is_news).map(ToString::to_string).collect(),
            version: self.version.clone(),
            source: self.source.name.to_owned(),
            packages: self.packages.clone(),
            payload,
            requirement,
            variant,
        };
        let damaged = |cause| Error::new(format!("the index of {} is damaged: {cause}", self.source.title));
        entry.check().map(|()| entry).map_err(damaged)
    }
}

impl<'a> PayloadSearch<'a> {
    pub fn new(wanted: &'a Wanted, fetcher: &'a Fetcher, rejections: &'a [Rejection]) -> Self {
        Self {
            wanted,
            fetcher,
            rejections,
            versions: Vec::new(),
            notes: Vec::new(),
            refused: BTreeSet::new(),
        }
    }

    pub fn vendor(&self) -> Option<Vendor> {
        self.wanted.row()?.vendor
    }

    /// Whether a version that exists fits the requirement.
    pub fn admits(&mut self, version: &str) -> bool {
        let admits = self.wanted.admits(version);
        if !admits {
            self.versions.extend(version.parse());
        }
        admits
    }

    /// The offer, unless it lacks a file of the payload's or has failed a probe.
    pub fn examine(&mut self, offer: Offer) -> Result<Option<Offer>> {
        let entry = offer.entry(self.wanted)?;
        let identity = (offer.source.name, offer.version.clone());
        if self.refused.contains(&identity) {
            return Ok(None);
        }
        let title = entry.title();
        let is_same = |other: &LockEntry| {
            (other.key(), &other.source, &other.version) == (entry.key(), &entry.source, &entry.version)
        };

        let cause = if let Some(rejection) = self.rejections.iter().find(|it| is_same(&it.entry)) {
            rejection.cause.clone()
        } else if let Some(file) = self.missing_file(&entry, &offer.main)? {
            self.fetcher.progress.line(format!("Passing over {title}: it has no `{file}`"));
            format!("it has no `{file}`")
        } else {
            return Ok(Some(offer));
        };
        self.notes.push(format!("{title} does not serve: {cause}"));
        self.refused.insert(identity);
        Ok(None)
    }

    /// Where there is one source, there is nothing to go on to: its files are checked once they are installed.
    fn missing_file(&self, entry: &LockEntry, main: &[String]) -> Result<Option<String>> {
        match self.wanted.row() {
            Some(row) if row.has_several_sources() => {
                contents::missing_in_packages(self.fetcher, entry, row, main)
            }
            _ => Ok(None),
        }
    }

    pub fn failure(&self) -> Error {
        let Wanted { key, place, cuda_line, .. } = self.wanted;
        let versions = self.versions.iter().sorted().dedup().tail(MOST_VERSIONS).join(", ");
        let scope = cuda_line.as_ref().map(|line| format!(" for CUDA {line}")).unwrap_or_default();

        let mut error = Error::new(format!("no source has {key}")).at(place);
        if !versions.is_empty() {
            error = error.note(format!("the newest versions{scope} are {versions}"));
        } else if self.refused.is_empty() && cuda_line.is_some() {
            error = error.note(format!("the mirrors have no version of it{scope}"));
        }
        self.notes.iter().unique().fold(error, |error, note| error.note(note.trim_end()))
    }
}
