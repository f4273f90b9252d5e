//! Where packages come from. A source finds a payload's packages in its index, and unpacks them.

mod amd;
mod apt_index;
mod apt_settings;
mod conda;
mod conda_index;
mod conda_records;
mod debian;
mod signature;

use std::io;
use std::path::Path;

use indicatif::ProgressBar;
use rattler_conda_types::{MatchSpec, ParseStrictness};
use tempfile::NamedTempFile;

use super::destination::Destination;
use super::download::{DownloadFailure, Expected};
use super::install::Fetcher;
use super::lockfile::LockedPackage;
use super::mirror::Address;
use super::search::{Offer, PayloadSearch};
use crate::base::config::Setting;
use crate::base::error::Result;
use crate::catalog::row::Packages;

pub use conda::CondaForge;

pub trait Source {
    fn about(&self) -> &'static SourceInfo;

    /// The mirror of a machine whose settings name none.
    fn default_mirror(&self) -> Option<Address>;

    /// Shows `search` each version of the packages, best first, and returns the one that it takes.
    fn resolve(
        &mut self,
        mirror: &Mirror,
        packages: &Packages,
        search: &mut PayloadSearch,
    ) -> Result<Option<Offer>>;

    /// Puts a package's files in the layout of all payloads: `bin`, `include` and `lib` at the top.
    fn unpack(&self, file: &Path, package: &LockedPackage, destination: &mut Destination) -> io::Result<()>;
}

pub struct SourceInfo {
    /// As `hip.lock` has it.
    pub name: &'static str,
    /// As a sentence has it.
    pub title: &'static str,
    /// What names its mirror.
    pub mirror: Setting,
}

/// A source's address on this machine, and the means to read from it.
pub struct Mirror<'a> {
    pub about: &'static SourceInfo,
    pub address: &'a Address,
    pub fetcher: &'a Fetcher,
}

/// Each with no index read yet.
pub fn all() -> Vec<Box<dyn Source>> {
    vec![Box::<CondaForge>::default(), Box::<debian::Debian>::default(), Box::<amd::AmdRepository>::default()]
}

pub fn named(name: &str) -> Option<Box<dyn Source>> {
    all().into_iter().find(|source| source.about().name == name)
}

/// `text` is the catalog's, or is made from an index.
fn match_spec(text: &str) -> MatchSpec {
    MatchSpec::from_str(text, ParseStrictness::Lenient).expect("it is a valid spec")
}

impl Mirror<'_> {
    /// An index file, if the mirror has it.
    fn fetch(&self, path: &str, expected: Expected, bar: &ProgressBar) -> Result<Option<NamedTempFile>> {
        let (address, store) = (self.address.join(path), &self.fetcher.store);
        let mut file = store.scratch_file()?;
        match self.fetcher.downloader.fetch(&address, expected, file.as_file_mut(), bar) {
            Ok(()) => Ok(Some(file)),
            Err(DownloadFailure::Missing) => Ok(None),
            Err(failure) => {
                Err(failure.explain(&address, &store.downloads(), Some(self.about.mirror.variable)))
            }
        }
    }
}
