//! AMD's apt repositories: one for each release of ROCm, which never changes.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::Path;

use itertools::Itertools;

use super::apt_index::{self, AptIndex, AptRecord};
use super::{Mirror, Source, SourceInfo};
use crate::base::error::{Error, Result};
use crate::base::{config, version};
use crate::catalog::row::{self, Packages, Payload};
use crate::catalog::{payloads, releases};
use crate::store::archive;
use crate::store::destination::Destination;
use crate::store::download::Expected;
use crate::store::lockfile::LockedPackage;
use crate::store::mirror::Address;
use crate::store::search::{Offer, PayloadSearch};

static ABOUT: SourceInfo =
    SourceInfo { name: row::AMD, title: "AMD's repository", mirror: config::AMD_MIRROR };

const REPOSITORIES: &str = "https://repo.radeon.com/rocm/apt";

/// The builds for Ubuntu 22.04 need the oldest glibc.
const SUITE: &str = "jammy";

const MOST_LIST_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub struct AmdRepository {
    /// By release, where the mirror has it.
    indexes: HashMap<String, Option<AptIndex>>,
}

impl Source for AmdRepository {
    fn about(&self) -> &'static SourceInfo {
        &ABOUT
    }

    fn default_mirror(&self) -> Option<Address> {
        Address::parse(REPOSITORIES, "AMD's repository").ok()
    }

    fn resolve(
        &mut self,
        mirror: &Mirror,
        packages: &Packages,
        search: &mut PayloadSearch,
    ) -> Result<Option<Offer>> {
        // A folder cannot be listed over HTTP. A pin may name a release that is newer than the catalog.
        let requirement = &search.wanted.key.requirement;
        let pinned =
            version::numbers(requirement).filter(|numbers| numbers.len() == 3).map(|_| requirement.clone());
        let known = pinned.into_iter().chain(releases::amd_releases()).unique();
        let known = known.sorted_by_key(|release| Reverse(search.wanted.closeness(release))).collect_vec();
        let (admitted, others): (Vec<_>, Vec<_>) = known.into_iter().partition(|it| search.wanted.admits(it));

        for release in admitted {
            let offer =
                self.index(mirror, &release)?.and_then(|index| offer(index, &release, packages, search));
            if let Some(offer) = offer.map(|offer| search.examine(offer)).transpose()?.flatten() {
                return Ok(Some(offer));
            }
        }

        // The newest of the others is what the error can advise.
        for release in others.into_iter().sorted_by_key(|release| version::numbers(release)).rev() {
            if self
                .index(mirror, &release)?
                .is_some_and(|index| offer(index, &release, packages, search).is_some())
            {
                search.admits(&release);
                break;
            }
        }

        if self.indexes.values().all(Option::is_none) {
            return Err(no_releases(mirror));
        }
        Ok(None)
    }

    fn unpack(&self, file: &Path, _: &LockedPackage, destination: &mut Destination) -> io::Result<()> {
        archive::debian(destination, file)
    }
}

impl AmdRepository {
    fn index(&mut self, mirror: &Mirror, release: &str) -> Result<Option<&AptIndex>> {
        if !self.indexes.contains_key(release) {
            self.indexes.insert(release.to_owned(), package_list(mirror, release)?);
        }
        Ok(self.indexes[release].as_ref())
    }
}

/// The folder of release 6.2.0 is `6.2`.
fn folder(release: &str) -> &str {
    release.strip_suffix(".0").unwrap_or(release)
}

fn no_releases(mirror: &Mirror) -> Error {
    let newest = releases::amd_releases().next().expect("there are releases");
    Error::new(format!("`{}` holds no release of ROCm, such as `{newest}/dists/{SUITE}`", mirror.address))
        .help(format!("set `{}` to the folder that holds one folder for each release", ABOUT.mirror.variable))
}

/// Like conda-forge's index, it rests on HTTPS.
fn package_list(mirror: &Mirror, release: &str) -> Result<Option<AptIndex>> {
    let lists = apt_index::folder(mirror.fetcher.settings.package_names()?);
    let expected = Expected { most_bytes: MOST_LIST_BYTES, sha256: None };
    for name in ["Packages.gz", "Packages"] {
        let path = format!("{}/dists/{SUITE}/{lists}/{name}", folder(release));
        let Some(file) = mirror.fetch(&path, expected, &indicatif::ProgressBar::hidden())? else { continue };
        mirror.fetcher.progress.line(format!("Reading the index of AMD's ROCm {release}"));
        return AptIndex::read(file).map(Some).map_err(|cause| {
            Error::new(format!("`{}` is damaged: {cause}", mirror.address.join(&path)))
                .help(format!("try again, or name another mirror in `{}`", ABOUT.mirror.variable))
        });
    }
    Ok(None)
}

fn offer(index: &AptIndex, release: &str, packages: &Packages, search: &PayloadSearch) -> Option<Offer> {
    // Each package also exists with the release in its name.
    let find = |name: &&str| index.get(name).or_else(|| index.get(&format!("{name}{release}")));
    let named: Vec<AptRecord> = packages.names.iter().map(find).collect::<Option<_>>()?;
    let names = named.iter().map(|record| record.package.name.clone()).collect_vec();
    let records = named.into_iter().chain(packages.extra.iter().filter_map(find)).collect_vec();

    let depends = records.iter().flat_map(|record| &record.depends);
    let depends: BTreeSet<&str> = depends.map(|name| name.strip_suffix(release).unwrap_or(name)).collect();
    let is_loaded = |row: &&Payload| {
        let theirs = row.packages.iter().find(|packages| packages.source == row::AMD);
        let is_needed =
            theirs.is_some_and(|it| !row.links.is_empty() && it.names.iter().any(|it| depends.contains(it)));
        let exists = theirs.is_none_or(|it| it.names.iter().all(|name| find(name).is_some()));
        exists && (is_needed || packages.loads.contains(&row.name))
    };
    let rows = payloads::all().filter(|row| row.vendor.is_none() || row.vendor == search.vendor());
    let brings = rows.filter(is_loaded).map(|row| row.name).collect();

    let in_mirror = |record: AptRecord| LockedPackage {
        file: format!("{}/{}", folder(release), record.package.file),
        ..record.package
    };
    let files = records.into_iter().map(in_mirror).collect();
    Some(Offer { brings, ..Offer::new(&ABOUT, release.to_owned(), files, &names) })
}
