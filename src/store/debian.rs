//! Reading a suite of Debian's archive: the signed release file, and the package list that it vouches for.

use std::collections::HashMap;
use std::io::Read;

use deb822_fast::{Deb822, Paragraph};
use indicatif::ProgressBar;
use itertools::Itertools;
use liblzma::read::XzDecoder;
use tempfile::NamedTempFile;

use super::download::{Expected, Failure};
use super::install::Fetcher;
use super::lockfile::Package;
use super::mirror::Address;
use super::settings::{DEBIAN_KEYRING, DEBIAN_MIRROR};
use crate::base::error::{Error, Result};

const LIST: &str = "main/binary-amd64/Packages.xz";
const MOST_RELEASE_BYTES: u64 = 16 << 20;

/// A suite's packages, by name.
#[derive(Default)]
pub struct Index(HashMap<String, Package>);

impl Index {
    /// A mirror that does not carry the suite gives an empty index.
    pub fn fetch(fetcher: &Fetcher, suite: &str) -> Result<Self> {
        let bar = fetcher.progress.step(format!("Reading the index of Debian {suite}"), None);
        let folder = fetcher.settings.debian_mirror()?.join("dists").join(suite);
        let address = folder.join("InRelease");
        let expected = Expected { most_bytes: MOST_RELEASE_BYTES, sha256: None };
        let Some(release) = fetch_file(fetcher, &address, expected, &bar)? else {
            return Ok(Self::default());
        };
        let refuse = |cause: &str| {
            Error::new(format!("cannot trust `{address}`: {cause}")).help(format!(
                "name another mirror in `{DEBIAN_MIRROR}`, or a newer keyring in `{DEBIAN_KEYRING}`"
            ))
        };
        let release: Paragraph = super::signature::signed_text(release.path(), &fetcher.settings.keyring)?
            .map_err(refuse)?
            .parse()
            .map_err(|_| refuse("it is not a release file"))?;
        if release.get("Codename") != Some(suite) {
            return Err(refuse("it describes another suite"));
        }
        let (sha256, size) =
            listed(&release).ok_or_else(|| refuse("it gives no sha256 of the package list"))?;
        // The name by hash stays valid while the mirror is being updated.
        let by_hash = folder.join("main/binary-amd64/by-hash/SHA256").join(sha256);
        let expected = Expected { most_bytes: size, sha256: Some(sha256) };
        for address in [by_hash, folder.join(LIST)] {
            if let Some(list) = fetch_file(fetcher, &address, expected, &bar)? {
                return Self::parse(list)
                    .map_err(|cause| refuse(&format!("its package list is damaged: {cause}")));
            }
        }
        Err(Failure::Missing.explain(&folder.join(LIST), &fetcher.store.downloads(), Some(DEBIAN_MIRROR)))
    }

    fn parse(list: impl Read) -> Result<Self, Box<dyn std::error::Error>> {
        let mut text = String::new();
        XzDecoder::new(list).read_to_string(&mut text)?;
        // Parsing all 70,000 paragraphs takes seconds, and every package of the catalog has such a name.
        let starts = ["Package: libamd", "Package: libhip", "Package: libroc"];
        let ours = text.split("\n\n").filter(|text| starts.iter().any(|start| text.starts_with(start)));
        let paragraphs: Deb822 = ours.format("\n\n").to_string().parse()?;
        Ok(Self(
            paragraphs.iter().filter_map(package).map(|package| (package.name.clone(), package)).collect(),
        ))
    }

    /// The upstream version of the first package, and all of them, if the suite has all.
    pub fn pick<'a>(&self, names: impl IntoIterator<Item = &'a &'a str>) -> Option<(String, Vec<Package>)> {
        let packages: Vec<Package> =
            names.into_iter().map(|name| self.0.get(*name).cloned()).collect::<Option<_>>()?;
        Some((upstream_version(&packages.first()?.version).to_owned(), packages))
    }
}

fn fetch_file(
    fetcher: &Fetcher,
    address: &Address,
    expected: Expected,
    bar: &ProgressBar,
) -> Result<Option<NamedTempFile>> {
    let mut file = fetcher.store.scratch_file()?;
    match fetcher.downloader.fetch(address, expected, file.as_file_mut(), bar) {
        Ok(()) => Ok(Some(file)),
        Err(Failure::Missing) => Ok(None),
        Err(failure) => Err(failure.explain(address, &fetcher.store.downloads(), Some(DEBIAN_MIRROR))),
    }
}

/// The hash and size of the package list.
fn listed(release: &Paragraph) -> Option<(&str, u64)> {
    let mut files = release.get("SHA256")?.split_whitespace().tuples();
    let (sha256, size, _) = files.find(|(_, _, name)| *name == LIST)?;
    Some((sha256, size.parse().ok()?))
}

fn package(paragraph: &Paragraph) -> Option<Package> {
    let field = |name| paragraph.get(name).map(str::to_owned);
    Some(Package {
        name: field("Package")?,
        version: field("Version")?,
        file: field("Filename")?,
        size: field("Size")?.parse().ok()?,
        sha256: field("SHA256")?,
    })
}

/// `1:5.5.1+dfsg-7` is release 5.5.1.
fn upstream_version(version: &str) -> &str {
    let version = version.split_once(':').map_or(version, |(_, rest)| rest);
    version.split(['-', '+', '~']).next().unwrap_or(version)
}
