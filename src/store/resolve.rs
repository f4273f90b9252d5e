//! From a requirement to exact files: each source of the payload in turn, until one has them.

use std::collections::HashMap;

use itertools::Itertools;

use super::install::Fetcher;
use super::lockfile::LockEntry;
use super::request::{Sought, Wanted};
use super::search::{Offer, PayloadSearch, Rejection};
use super::sources::{self, CondaForge, Source, SourceInfo};
use super::version;
use crate::base::error::{Error, Result, quoted};
use crate::base::version::numbers;
use crate::catalog::payloads::{self, CUDA_CUDART, ROCM};
use crate::catalog::releases::NEWEST_ROCM;
use crate::catalog::row::{CONDA_FORGE, Follows, Payload};

/// Holds the sources, each of which reads an index when it first needs it.
pub struct Resolver {
    /// It also serves the manifest's own dependencies.
    conda: CondaForge,
    others: Vec<Box<dyn Source>>,
    /// The sources that could not be read, which are not asked again.
    broken: HashMap<&'static str, Error>,
    pub rejections: Vec<Rejection>,
}

impl Resolver {
    pub fn new() -> Self {
        let others = sources::all().into_iter().filter(|source| source.about().name != CONDA_FORGE).collect();
        Self { conda: CondaForge::default(), others, broken: HashMap::new(), rejections: Vec::new() }
    }

    pub fn resolve(&mut self, fetcher: &Fetcher, wanted: &Wanted) -> Result<LockEntry> {
        fetcher.settings.package_names()?;
        let rejections = self.rejections.clone();
        let mut search = PayloadSearch::new(wanted, fetcher, &rejections);
        let offer = match &wanted.what {
            Sought::Payload(row, _) => self.payload(fetcher, row, &mut search)?,
            Sought::Dependency(spec) => {
                let mirror = fetcher.mirror(self.conda.about()).map_err(|error| error.at(&wanted.place))?;
                self.conda.dependency(&mirror, spec, &mut search)?
            }
        };
        offer.entry(wanted)
    }

    fn payload(&mut self, fetcher: &Fetcher, row: &Payload, search: &mut PayloadSearch) -> Result<Offer> {
        let mut obstacles: Vec<Error> = Vec::new();
        let mut asked = Vec::new();
        for packages in row.packages {
            let mut others = self.others.iter_mut().map(Box::as_mut);
            let source =
                others.find(|source| source.about().name == packages.source).unwrap_or(&mut self.conda);
            let about = source.about();
            let mirror = self.broken.get(about.name).cloned().map_or_else(|| fetcher.mirror(about), Err);
            let was_reachable = mirror.is_ok();

            match mirror.and_then(|mirror| source.resolve(&mirror, packages, search)) {
                Ok(Some(offer)) => return Ok(offer),
                Ok(None) => asked.push(whereabouts(fetcher, about, packages.names[0])),
                Err(error) if !row.has_several_sources() => return Err(error),
                Err(error) => {
                    if was_reachable {
                        fetcher.progress.line(format!("Passing over {}: {}", about.title, error.message()));
                        self.broken.insert(about.name, error.clone());
                    }
                    obstacles.push(error);
                }
            }
        }

        if !asked.is_empty() {
            search.notes.insert(0, format!("looked for {}", asked.iter().unique().join(", for ")));
        }
        search.notes.extend(obstacles.iter().map(|error| error.message().to_owned()));
        let remedies = obstacles.iter().flat_map(Error::helps).cloned().collect_vec();
        let advice = self.advice(fetcher, row, search)?;
        Err([advice].into_iter().chain(remedies).unique().fold(search.failure(), Error::help))
    }

    /// The line to type, for a payload that no source has.
    fn advice(&mut self, fetcher: &Fetcher, row: &Payload, search: &PayloadSearch) -> Result<String> {
        let (name, wanted) = (row.name, search.wanted);
        let default = version::spec(row.default).expect("the defaults are valid");
        let versions = search.versions.iter();
        let best = versions.clone().filter(|version| default.matches(version)).max().or(versions.max());
        let own_copy = format!("write `{name} = {{ path = \"DIR\" }}` in [payloads], for a copy of your own");

        Ok(match best {
            Some(best) if row.follows == Follows::Rocm && !wanted.is_pinned => {
                let newest = search.versions.iter().max().unwrap_or(best).to_string();
                let has_newest =
                    search.versions.iter().any(|it| version::starts_with(&it.to_string(), NEWEST_ROCM));
                let series = if has_newest { NEWEST_ROCM } else { version::leading(&newest, 2) };
                let pin = format!("write `{ROCM} = \"{series}\"` in [payloads]");
                if numbers(version::leading(&wanted.key.requirement, 2)) > numbers(NEWEST_ROCM) {
                    format!(
                        "{pin}; a later release comes as an installed or pip's ROCm, with `toolkit` in [toolchain]"
                    )
                } else {
                    pin
                }
            }
            Some(best) if wanted.is_pinned => {
                format!("write `{name} = \"{best}\"` in [payloads], or remove the pin")
            }
            _ if wanted.cuda_line.is_some() => {
                let runtime =
                    payloads::find(CUDA_CUDART, None).expect("it is in the catalog").packages[0].names[0];
                let releases = self.conda.versions(&fetcher.mirror(self.conda.about())?, runtime)?;
                let lines = releases.iter().rev().map(|release| version::leading(release, 2)).dedup();
                let others = lines.filter(|line| Some(*line) != wanted.cuda_line.as_deref()).collect_vec();
                if others.is_empty() {
                    return Ok(own_copy);
                }
                let others = quoted(others.iter().map(|line| format!("cuda{line}")));
                format!("name another line in the accelerator: CUDA's runtime exists for {others}")
            }
            _ => wanted.reason.clone().map_or(own_copy.clone(), |reason| format!("{reason}; or {own_copy}")),
        })
    }
}

fn whereabouts(fetcher: &Fetcher, source: &'static SourceInfo, package: &str) -> String {
    let address = fetcher.mirror(source).map(|mirror| format!(" (`{}`)", mirror.address)).unwrap_or_default();
    format!("`{package}` in {}{address}", source.title)
}
