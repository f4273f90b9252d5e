//! conda-forge.

use std::io;
use std::path::Path;

use rattler_conda_types::MatchSpec;

use super::conda_index::CondaIndex;
use super::conda_records::{self, Records};
use super::{Mirror, Source, SourceInfo, match_spec};
use crate::base::config;
use crate::base::error::{Error, Result};
use crate::catalog::row::{self, Packages};
use crate::store::archive;
use crate::store::destination::Destination;
use crate::store::lockfile::LockedPackage;
use crate::store::mirror::Address;
use crate::store::search::{MOST_VERSIONS, Offer, PayloadSearch};

static ABOUT: SourceInfo =
    SourceInfo { name: row::CONDA_FORGE, title: "conda-forge", mirror: config::CONDA_MIRROR };

#[derive(Default)]
pub struct CondaForge(Option<CondaIndex>);

impl Source for CondaForge {
    fn about(&self) -> &'static SourceInfo {
        &ABOUT
    }

    fn default_mirror(&self) -> Option<Address> {
        Address::parse(conda_records::conda_forge().base_url.as_str(), "the default channel").ok()
    }

    fn resolve(
        &mut self,
        mirror: &Mirror,
        packages: &Packages,
        search: &mut PayloadSearch,
    ) -> Result<Option<Offer>> {
        let index = self.index(mirror)?;
        let line = search.wanted.cuda_line.clone();
        let mut versions = index.versions(packages.names, line.as_deref())?;
        versions.retain(|version| search.admits(&version.to_string()));

        let mut first_account = None;
        for version in versions.iter().take(MOST_VERSIONS) {
            let solution = if packages.with_dependencies {
                let exact = packages.names.iter().map(|name| match_spec(&format!("{name} =={version}")));
                let extra = packages.extra.iter().map(|spec| match_spec(spec));
                index.solve(exact.chain(extra).collect(), packages.without)?
            } else {
                Ok(index.pick(packages.names, version, line.as_deref())?)
            };
            match solution {
                Ok(files) => {
                    let offer = Offer::new(&ABOUT, version.to_string(), files, packages.names);
                    // Older builds of one feedstock hold no more than the newest.
                    return search.examine(offer);
                }
                Err(account) => first_account = first_account.or(Some(account)),
            }
        }
        search.notes.extend(first_account);
        Ok(None)
    }

    fn unpack(&self, file: &Path, package: &LockedPackage, destination: &mut Destination) -> io::Result<()> {
        archive::conda(destination, file, &package.name)
    }
}

impl CondaForge {
    fn index(&mut self, mirror: &Mirror) -> Result<&CondaIndex> {
        let index = self.0.take().map_or_else(|| Records::open(mirror).map(CondaIndex), Ok)?;
        Ok(self.0.insert(index))
    }

    /// The versions of a package, newest first.
    pub fn versions(&mut self, mirror: &Mirror, package: &str) -> Result<Vec<String>> {
        Ok(self.index(mirror)?.versions(&[package], None)?.iter().map(ToString::to_string).collect())
    }

    /// A package that the manifest names, with all that it needs.
    pub fn dependency(
        &mut self,
        mirror: &Mirror,
        spec: &MatchSpec,
        search: &mut PayloadSearch,
    ) -> Result<Offer> {
        let index = self.index(mirror)?;
        let name = spec.name.as_exact().expect("`request` admits only exact names").as_normalized();
        let versions = index.versions(&[name], None)?;
        let Some(newest) = versions.first() else {
            let mut near = index.0.names()?;
            near.retain(|other| strsim::osa_distance(name, other) <= 1 + name.len() / 8);
            if crate::catalog::real_names::is_real(name) {
                near.clear();
            }
            return Err(Error::new(format!("conda-forge has no package `{name}`"))
                .at(&search.wanted.place)
                .suggest(name, near)
                .help("to take it from the machine, use `pkg-config` or folders"));
        };

        if versions.iter().any(|version| spec.version.as_ref().is_none_or(|spec| spec.matches(version))) {
            match index.solve(vec![spec.clone()], &[])? {
                Ok(packages) => {
                    let version = packages.last().map(|root| root.version.clone()).unwrap_or_default();
                    return Ok(Offer::new(&ABOUT, version, packages, &[name]));
                }
                Err(account) => search.notes.push(account),
            }
        }
        let help = format!("the newest is `{{ conda = \"{name} {newest}\" }}`");
        search.versions.extend(versions);
        Err(search.failure().help(help))
    }
}
