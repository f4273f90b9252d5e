//! Debian's archive. Releases of ROCm pass through its suites, so each suite is asked in turn.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;
use std::{io, iter};

use deb822_fast::Paragraph;
use itertools::Itertools;

use super::apt_index::{self, AptIndex, AptRecord};
use super::{Mirror, Source, SourceInfo, apt_settings, signature};
use crate::base::config;
use crate::base::error::{Error, Result};
use crate::catalog::payloads;
use crate::catalog::row::{self, Packages};
use crate::store::archive;
use crate::store::destination::Destination;
use crate::store::download::{DownloadFailure, Expected};
use crate::store::lockfile::LockedPackage;
use crate::store::mirror::Address;
use crate::store::search::{Offer, PayloadSearch};

static ABOUT: SourceInfo =
    SourceInfo { name: row::DEBIAN, title: "Debian's archive", mirror: config::DEBIAN_MIRROR };

/// Roles, which stay while codenames pass through them.
const ROLES: [&str; 4] = ["testing", "stable", "unstable", "experimental"];

/// `experimental` holds only what differs from this, which a mirror may have under either name.
const UNSTABLE: [&str; 2] = ["unstable", "sid"];

/// The machine has the C library, and a payload the newest C++ library.
const ALWAYS_THERE: [&str; 3] = ["libc6", "libgcc-s1", "libstdc++6"];

const MOST_RELEASE_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Debian {
    /// By each name that was asked for or that a release file gave.
    suites: HashMap<String, Option<Rc<DebianSuite>>>,
}

struct DebianSuite {
    index: AptIndex,
    is_overlay: bool,
}

impl Source for Debian {
    fn about(&self) -> &'static SourceInfo {
        &ABOUT
    }

    fn default_mirror(&self) -> Option<Address> {
        apt_settings::debian_mirror(Path::new("/etc/apt"))
    }

    fn resolve(
        &mut self,
        mirror: &Mirror,
        packages: &Packages,
        search: &mut PayloadSearch,
    ) -> Result<Option<Offer>> {
        // A partial mirror has codenames alone.
        for name in ROLES.iter().chain(apt_settings::CODENAMES) {
            let Some(suite) = self.suite(mirror, name)? else { continue };
            let named: Option<Vec<AptRecord>> =
                packages.names.iter().map(|name| suite.index.find(name)).collect();
            let Some(named) = named else { continue };
            let version = upstream_version(&named[0].package.version).to_owned();
            if !search.admits(&version) {
                continue;
            }

            let base = self.base_of(mirror, &suite)?;
            let indexes = iter::once(&suite).chain(&base).map(|suite| &suite.index).collect_vec();
            let offer = offer(version, named, packages, &indexes, search);
            if let Some(offer) = search.examine(offer)? {
                return Ok(Some(offer));
            }
        }
        Ok(None)
    }

    fn unpack(&self, file: &Path, _: &LockedPackage, destination: &mut Destination) -> io::Result<()> {
        archive::debian(destination, file)
    }
}

impl Debian {
    fn suite(&mut self, mirror: &Mirror, name: &str) -> Result<Option<Rc<DebianSuite>>> {
        if let Some(known) = self.suites.get(name) {
            return Ok(known.clone());
        }
        let mut suite = None;
        if let Some(release) = release_file(mirror, name)? {
            let is_overlay = release.get("NotAutomatic") == Some("yes") || name == "experimental";
            suite = Some(Rc::new(DebianSuite { index: package_list(mirror, name, &release)?, is_overlay }));
            self.suites.extend(names_of(&release).map(|name| (name.to_owned(), suite.clone())));
        }
        self.suites.insert(name.to_owned(), suite.clone());
        Ok(suite)
    }

    fn base_of(&mut self, mirror: &Mirror, suite: &DebianSuite) -> Result<Option<Rc<DebianSuite>>> {
        if !suite.is_overlay {
            return Ok(None);
        }
        UNSTABLE.iter().find_map(|name| self.suite(mirror, name).transpose()).transpose()
    }
}

/// The packages and the shared libraries that they need, but for those that are another payload's.
fn offer(
    version: String,
    named: Vec<AptRecord>,
    packages: &Packages,
    indexes: &[&AptIndex],
    search: &PayloadSearch,
) -> Offer {
    let find = |name: &str| indexes.iter().find_map(|index| index.find(name));
    let names = named.iter().map(|record| record.package.name.clone()).collect_vec();
    let mut pending = named;
    pending.extend(packages.extra.iter().filter_map(|name| find(name)));

    let own_sources: BTreeSet<String> = pending.iter().map(|record| record.source.clone()).collect();
    let mut owners = HashMap::new();
    for row in payloads::all().filter(|row| row.vendor.is_none() || row.vendor == search.vendor()) {
        let roots = row.packages.iter().filter(|it| it.source == row::DEBIAN && it.with_dependencies);
        let roots = roots.flat_map(|it| it.names.iter().chain(it.extra)).filter_map(|name| find(name));
        owners
            .extend(roots.map(|root| (root.source, row)).filter(|(source, _)| !own_sources.contains(source)));
    }

    let (mut taken, mut brings) = (BTreeMap::new(), BTreeSet::new());
    while let Some(record) = pending.pop() {
        if let Some(owner) = owners.get(&record.source) {
            brings.insert(owner.name);
        } else if taken.insert(record.package.name.clone(), record.package).is_none()
            && packages.with_dependencies
        {
            pending.extend(
                record.depends.iter().filter(|name| is_shared_library(name)).filter_map(|it| find(it)),
            );
        }
    }
    Offer { brings, ..Offer::new(&ABOUT, version, taken.into_values().collect(), &names) }
}

/// By Debian's policy such a package is named after its soname, and so holds a number.
fn is_shared_library(package: &str) -> bool {
    let is_versioned = package.contains("lib") && package.contains(|c: char| c.is_ascii_digit());
    is_versioned && !package.ends_with("-dev") && !ALWAYS_THERE.contains(&package)
}

fn names_of(release: &Paragraph) -> impl Iterator<Item = &str> {
    ["Suite", "Codename"].into_iter().filter_map(|field| release.get(field))
}

/// What the suite's signed file says, if the mirror carries the suite.
fn release_file(mirror: &Mirror, suite: &str) -> Result<Option<Paragraph>> {
    let expected = Expected { most_bytes: MOST_RELEASE_BYTES, sha256: None };
    let path = format!("dists/{suite}/InRelease");
    let Some(file) = mirror.fetch(&path, expected, &indicatif::ProgressBar::hidden())? else {
        return Ok(None);
    };
    let refuse = |cause| untrusted(mirror, suite, cause);
    let text = signature::signed_text(file.path(), &mirror.fetcher.settings.keyring)?.map_err(refuse)?;
    let release: Paragraph = text.parse().map_err(|_| refuse("it is not a release file"))?;
    if !names_of(&release).contains(suite) {
        return Err(refuse("it describes another suite"));
    }
    Ok(Some(release))
}

fn package_list(mirror: &Mirror, suite: &str, release: &Paragraph) -> Result<AptIndex> {
    let bar = mirror.fetcher.progress.step(format!("Reading the index of Debian {suite}"), None);
    let folder = apt_index::folder(mirror.fetcher.settings.package_names()?);
    let list = format!("{folder}/Packages.xz");
    let mut files = release.get("SHA256").unwrap_or_default().split_whitespace().tuples();
    let listed =
        files.find(|(_, _, name)| *name == list).and_then(|(hash, size, _)| Some((hash, size.parse().ok()?)));
    let (sha256, size) =
        listed.ok_or_else(|| untrusted(mirror, suite, "it gives no sha256 of the package list"))?;

    // The name by hash stays valid while the mirror is being updated.
    let expected = Expected { most_bytes: size, sha256: Some(sha256) };
    for path in [format!("{folder}/by-hash/SHA256/{sha256}"), list.clone()] {
        if let Some(file) = mirror.fetch(&format!("dists/{suite}/{path}"), expected, &bar)? {
            let damaged = |cause| untrusted(mirror, suite, &format!("its package list is damaged: {cause}"));
            return AptIndex::read(file).map_err(damaged);
        }
    }
    let address = mirror.address.join(&format!("dists/{suite}/{list}"));
    Err(DownloadFailure::Missing.explain(
        &address,
        &mirror.fetcher.store.downloads(),
        Some(ABOUT.mirror.variable),
    ))
}

fn untrusted(mirror: &Mirror, suite: &str, cause: &str) -> Error {
    let address = mirror.address.join(&format!("dists/{suite}/InRelease"));
    Error::new(format!("cannot trust `{address}`: {cause}")).help(format!(
        "name another mirror in `{}`, or a newer keyring in `{}`",
        ABOUT.mirror.variable,
        config::DEBIAN_KEYRING.variable
    ))
}

/// `1:5.5.1+dfsg-7` is release 5.5.1.
fn upstream_version(version: &str) -> &str {
    let version = version.split_once(':').map_or(version, |(_, rest)| rest);
    version.split(['-', '+', '~']).next().unwrap_or(version)
}
