//! The package list of an apt repository, and what its packages say of their dependencies.

use std::collections::HashMap;
use std::io::{self, BufReader, Read};
use std::ops::Range;

use deb822_fast::Paragraph;

use crate::catalog::hosts::PackageNames;
use crate::store::archive;
use crate::store::lockfile::LockedPackage;

const MOST_BYTES: u64 = 1 << 30;

/// Parsing all of Debian's 70,000 paragraphs takes seconds, so each waits until it is asked for.
#[derive(Default)]
pub struct AptIndex {
    text: String,
    paragraphs: HashMap<String, Range<usize>>,
}

#[derive(Clone)]
pub struct AptRecord {
    pub package: LockedPackage,
    /// The name of the source package.
    pub source: String,
    /// The first choice of each dependency.
    pub depends: Vec<String>,
}

/// The folder of the lists, below that of a suite.
pub fn folder(host: &PackageNames) -> String {
    format!("main/binary-{}", host.apt_arch)
}

impl AptIndex {
    pub fn read(list: impl Read) -> io::Result<Self> {
        let mut text = String::new();
        archive::decompressed(BufReader::new(list))?.take(MOST_BYTES).read_to_string(&mut text)?;
        if text.contains('\r') {
            text.retain(|it| it != '\r');
        }

        let mut paragraphs = HashMap::new();
        let mut start = 0;
        for paragraph in text.split_inclusive("\n\n") {
            // A suite that has two versions of a package lists the newer one last.
            if let Some(name) = paragraph.lines().find_map(|line| line.strip_prefix("Package:")) {
                paragraphs.insert(name.trim().to_owned(), start..start + paragraph.len());
            }
            start += paragraph.len();
        }

        let index = Self { text, paragraphs };
        if !index.text.trim().is_empty() && !index.paragraphs.keys().any(|name| index.get(name).is_some()) {
            return Err(io::Error::other("it lists no package with its file, size and SHA256"));
        }
        Ok(index)
    }

    pub fn get(&self, name: &str) -> Option<AptRecord> {
        let paragraph: Paragraph = self.text[self.paragraphs.get(name)?.clone()].trim().parse().ok()?;
        let field = |name| paragraph.get(name).map(str::to_owned);
        let first_name = |text: &str| text.trim().split([' ', ':', '(', '|']).next().map(str::to_owned);
        Some(AptRecord {
            source: first_name(paragraph.get("Source").unwrap_or(name))?,
            depends: paragraph.get("Depends").unwrap_or_default().split(',').filter_map(first_name).collect(),
            package: LockedPackage {
                name: name.to_owned(),
                version: field("Version")?,
                file: field("Filename")?.trim_start_matches("./").to_owned(),
                size: field("Size")?.parse().ok()?,
                sha256: field("SHA256")?,
            },
        })
    }

    /// The package of this name, where a last `*` stands for the highest number.
    pub fn find(&self, pattern: &str) -> Option<AptRecord> {
        let Some(start) = pattern.strip_suffix('*') else { return self.get(pattern) };
        let numbers = self.paragraphs.keys().filter_map(|name| name.strip_prefix(start)?.parse::<u32>().ok());
        self.get(&format!("{start}{}", numbers.max()?))
    }
}
