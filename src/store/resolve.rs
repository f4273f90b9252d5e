//! From a requirement to exact files: each source of the payload in turn, until one has it.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::env::consts::ARCH;

use itertools::Itertools;
use rattler_conda_types::{MatchSpec, Version, VersionSpec};

use super::catalog::{Recipe, Source};
use super::install::Fetcher;
use super::lockfile::{Entry, Origin, Package};
use super::request::{Key, Wanted, What};
use super::settings::DEBIAN_MIRROR;
use super::{conda, debian, version};
use crate::base::error::{Error, Result, quoted};

/// How many versions a message lists, and how many a solve falls back through.
const MOST_VERSIONS: usize = 12;

/// Holds the indexes, each read when it is first needed.
#[derive(Default)]
pub struct Resolver {
    conda: Option<conda::Index>,
    debian: HashMap<&'static str, debian::Index>,
}

struct Found {
    version: String,
    source: Origin,
    packages: Vec<Package>,
}

/// What was learnt from the sources that had nothing.
#[derive(Default)]
struct Search {
    versions: Vec<Version>,
    notes: Vec<String>,
}

impl Resolver {
    pub fn resolve(&mut self, fetcher: &Fetcher, wanted: &Wanted) -> Result<Entry> {
        if ARCH != "x86_64" {
            return Err(Error::new(format!(
                "there are payloads for x86_64 only, and this machine is {ARCH}"
            ))
            .help("name an installed toolkit with `--toolkit`"));
        }
        let Found { version, source, packages } = match &wanted.what {
            What::Payload(recipe, spec) => self.payload(fetcher, wanted, recipe, spec)?,
            What::Dependency(spec) => self.dependency(fetcher, wanted, spec)?,
        };
        let Key { payload, requirement, variant } = wanted.key.clone();
        let entry = Entry { payload, requirement, variant, version, source, packages };
        entry.check().map_err(|cause| Error::new(format!("the index of {source} is damaged: {cause}")))?;
        Ok(entry)
    }

    fn conda(&mut self, fetcher: &Fetcher) -> Result<&conda::Index> {
        let index = self.conda.take().map_or_else(|| conda::Index::fetch(fetcher), Ok)?;
        Ok(self.conda.insert(index))
    }

    fn debian(&mut self, fetcher: &Fetcher, suite: &'static str) -> Result<&debian::Index> {
        Ok(match self.debian.entry(suite) {
            Occupied(index) => index.into_mut(),
            Vacant(slot) => slot.insert(debian::Index::fetch(fetcher, suite)?),
        })
    }

    fn payload(
        &mut self,
        fetcher: &Fetcher,
        wanted: &Wanted,
        recipe: &Recipe,
        spec: &VersionSpec,
    ) -> Result<Found> {
        let line = wanted.cuda_line.as_deref();
        let mut search = Search::default();
        for source in recipe.sources {
            let found = match *source {
                Source::Conda { packages } | Source::CondaSolved { packages, .. } => {
                    from_conda(self.conda(fetcher)?, source, packages, spec, line, &mut search)?
                }
                Source::Debian { .. } if fetcher.settings.debian.is_none() => {
                    search
                        .notes
                        .push(format!("Debian's archive may have it: name a mirror in `{DEBIAN_MIRROR}`"));
                    None
                }
                Source::Debian { suite, packages, extra } => {
                    let offer = self.debian(fetcher, suite)?.pick(packages.iter().chain(extra));
                    search.versions.extend(offer.iter().flat_map(|(version, _)| version.parse()));
                    let offer = offer.filter(|(version, _)| version::admits(spec, version));
                    offer.map(|(version, packages)| Found { version, source: Origin::Debian, packages })
                }
            };
            if let Some(found) = found {
                return Ok(found);
            }
        }
        let name = recipe.name;
        let default = version::spec(recipe.default).expect("the defaults are valid");
        let others = || search.versions.iter().filter(|version| !spec.matches(version));
        let best = others().filter(|version| default.matches(version)).max().or(others().max());
        let help = match (best, line) {
            (Some(best), _) => format!("write `{name} = \"{best}\"` in [payloads], or remove the pin"),
            (None, Some(_)) => {
                let lines = self.conda(fetcher)?.versions(&["cuda-cudart_linux-64"], None)?;
                let lines = lines
                    .iter()
                    .rev()
                    .map(|release| format!("cuda{}", version::leading(&release.to_string(), 2)));
                format!(
                    "name another line in the accelerator: CUDA's runtime exists for {}",
                    quoted(lines.dedup())
                )
            }
            (None, None) => {
                format!("write `{name} = {{ path = \"DIR\" }}` in [payloads], for a copy of your own")
            }
        };
        Err(search.failure(wanted).help(help))
    }

    fn dependency(&mut self, fetcher: &Fetcher, wanted: &Wanted, spec: &MatchSpec) -> Result<Found> {
        let index = self.conda(fetcher)?;
        let name = spec.name.as_exact().expect("`request` admits only exact names").as_normalized();
        let mut search = Search { versions: index.versions(&[name], None)?, notes: Vec::new() };
        let Some(newest) = search.versions.first() else {
            let error = Error::new(format!("conda-forge has no package `{name}`")).at(&wanted.place);
            let near = index.names().filter(|other| strsim::osa_distance(name, other) <= 1 + name.len() / 8);
            return Err(error
                .suggest(name, near)
                .help("or take it from the machine, with `pkg-config` or folders"));
        };
        let help = format!("the newest is `{{ conda = \"{name} {newest}\" }}`");
        if search
            .versions
            .iter()
            .any(|version| spec.version.as_ref().is_none_or(|spec| spec.matches(version)))
        {
            match index.solve(vec![spec.clone()], &[])? {
                Ok(packages) => {
                    let version = packages.last().map(|root| root.version.clone()).unwrap_or_default();
                    return Ok(Found { version, source: Origin::CondaForge, packages });
                }
                Err(account) => search.notes.push(account),
            }
        }
        Err(search.failure(wanted).help(help))
    }
}

fn from_conda(
    index: &conda::Index,
    source: &Source,
    names: &[&str],
    spec: &VersionSpec,
    line: Option<&str>,
    search: &mut Search,
) -> Result<Option<Found>> {
    let versions = index.versions(names, line)?;
    let mut first_account = None;
    for version in versions.iter().filter(|version| spec.matches(version)).take(MOST_VERSIONS) {
        let packages = match source {
            Source::CondaSolved { extra, without, .. } => {
                let exact = names.iter().map(|name| conda::match_spec(&format!("{name} =={version}")));
                index
                    .solve(exact.chain(extra.iter().map(|spec| conda::match_spec(spec))).collect(), without)?
            }
            _ => Ok(index.pick(names, version, line)?),
        };
        match packages {
            Ok(packages) => {
                return Ok(Some(Found {
                    version: version.to_string(),
                    source: Origin::CondaForge,
                    packages,
                }));
            }
            Err(account) => first_account = first_account.or(Some(account)),
        }
    }
    search.notes.extend(first_account);
    search.versions.extend(versions);
    Ok(None)
}

impl Search {
    fn failure(&self, wanted: &Wanted) -> Error {
        let versions = self.versions.iter().sorted().dedup().tail(MOST_VERSIONS).join(", ");
        let scope = wanted.cuda_line.as_ref().map(|line| format!(" for CUDA {line}")).unwrap_or_default();
        let error = Error::new(format!("no source has {}", wanted.key)).at(&wanted.place);
        let error = match versions.as_str() {
            "" => error.note(format!("the mirrors have no version of it{scope}")),
            _ => error.note(format!("the newest versions{scope} are {versions}")),
        };
        self.notes.iter().unique().fold(error, |error, note| error.note(note.trim_end()))
    }
}
