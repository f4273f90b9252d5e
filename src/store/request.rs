//! From what a build needs to what is asked of each payload: pins, defaults, companions and the CUDA line.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use rattler_conda_types::{MatchSpec, ParseStrictness, VersionSpec};

use super::catalog::{self, Cuda, Recipe};
use super::mirror::Address;
use super::version::{self, is_prefix, leading, starts_with};
use super::{Needs, Pin, Vendor};
use crate::base::error::{Error, Place, Result};

pub enum Request {
    Folder(PathBuf, Option<Place>),
    Archive(Archive),
    Packages(Box<Wanted>),
}

/// A `url` pin. Its hash is in the manifest, so the lock has nothing to add.
pub struct Archive {
    pub address: Address,
    pub sha256: String,
    pub place: Option<Place>,
}

/// A payload that is made of packages.
pub struct Wanted {
    pub key: Key,
    pub what: What,
    /// The CUDA line that its packages must belong to.
    pub cuda_line: Option<String>,
    pub place: Option<Place>,
}

pub enum What {
    Payload(&'static Recipe, VersionSpec),
    Dependency(Box<MatchSpec>),
}

/// What a lock entry answers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub payload: String,
    pub requirement: String,
    /// The platform or CUDA line, where it changes the answer.
    pub variant: Option<String>,
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.payload)?;
        if self.requirement != "*" {
            write!(f, " {}", self.requirement)?;
        }
        self.variant.iter().try_for_each(|variant| write!(f, " for {variant}"))
    }
}

/// The requests of one build, by payload name, companions included.
pub fn requests(needs: &Needs) -> Result<BTreeMap<String, Request>> {
    let mut requests = BTreeMap::new();
    let mut pending: Vec<&str> = needs.names.iter().map(String::as_str).collect();
    while let Some(name) = pending.pop() {
        if !requests.contains_key(name) {
            requests.insert(name.to_owned(), request(name, needs)?);
            pending.extend(catalog::recipe(name, needs.vendor).iter().flat_map(|recipe| recipe.companions));
        }
    }
    Ok(requests)
}

/// The builds as the lock covers them, whichever options are chosen and whichever command runs.
pub fn all_uses(builds: &[Needs]) -> Vec<Needs> {
    let mut uses = builds.to_vec();
    for needs in builds {
        // hipCUB changes which CCCL a build takes, and a `when` branch may leave it out.
        let mut other = needs.clone();
        other.names.remove("hipcub");
        other.names.extend(needs.pins.keys().filter(|name| *name == "ninja").cloned());
        uses.push(other);
    }
    uses
}

fn request(name: &str, needs: &Needs) -> Result<Request> {
    let (pin, place) = pin_of(name, needs).map_or((None, None), |(pin, place)| (Some(pin), place.clone()));
    let request = match pin {
        Some(Pin::Path(path)) => Ok(Request::Folder(path.clone(), place.clone())),
        Some(Pin::Url { url, sha256 }) => archive(name, url, sha256, place.clone()),
        Some(Pin::Conda(spec)) => dependency(name, spec, place.clone()),
        Some(Pin::Version(version)) => payload(name, Some(version.trim()), place.clone(), needs),
        None => payload(name, None, None, needs),
    };
    request.map_err(|error| error.at(&place))
}

/// cuRAND's library follows the version of its headers.
fn pin_of<'a>(name: &str, needs: &'a Needs) -> Option<&'a (Pin, Option<Place>)> {
    needs.pins.get(name).or_else(|| needs.pins.get("libcurand").filter(|_| name == "libcurand-runtime"))
}

fn archive(name: &str, url: &str, sha256: &str, place: Option<Place>) -> Result<Request> {
    if !super::lockfile::is_sha256(&sha256.to_lowercase()) {
        return Err(Error::new(format!("the `sha256` of `{name}` is not 64 hexadecimal digits"))
            .help("`sha256sum FILE` prints it"));
    }
    let address = Address::parse(url, &format!("the `url` of `{name}`"))?;
    // An error's excerpt of the manifest would show the credentials that the address hides.
    let place = place.filter(|_| address.local().is_some() || address.to_string() == url);
    Ok(Request::Archive(Archive { address, sha256: sha256.to_lowercase(), place }))
}

fn dependency(name: &str, text: &str, place: Option<Place>) -> Result<Request> {
    let refuse = |cause: &dyn Display| {
        Error::new(format!("`{text}` is not a conda package and version: {cause}"))
            .help("write the name and an optional version, as in `fmt 12.*`")
    };
    let spec = MatchSpec::from_str(text, ParseStrictness::Lenient).map_err(|cause| refuse(&cause))?;
    if spec.name.as_exact().is_none() || spec.channel.is_some() || spec.url.is_some() {
        return Err(refuse(&"it must name one package, with no channel or URL"));
    }
    let key = Key { payload: name.to_owned(), requirement: text.trim().to_owned(), variant: None };
    let what = What::Dependency(Box::new(spec));
    Ok(Request::Packages(Box::new(Wanted { key, what, cuda_line: None, place })))
}

fn payload(name: &str, pinned: Option<&str>, place: Option<Place>, needs: &Needs) -> Result<Request> {
    let recipe = catalog::recipe(name, needs.vendor).ok_or_else(|| no_source(name, needs.vendor))?;
    let version = pinned.or_else(|| chosen_for_others(name, needs));
    let requirement = version.unwrap_or(recipe.default);
    let spec = version::spec(requirement).ok_or_else(|| {
        Error::new(format!("`{requirement}` is not a version of `{name}`"))
            .help("write a version or its start, as in \"21.1.8\" or \"21\", or a range, as in \">=20,<22\"")
    })?;
    let cuda_line = line_of(recipe, version, needs)?;
    let platform = recipe.vendor.map(|vendor| vendor.platform_name().to_owned());
    let variant = cuda_line.as_ref().map(|line| format!("CUDA {line}")).or(platform);
    let key = Key { payload: name.to_owned(), requirement: requirement.to_owned(), variant };
    let place = place.or_else(|| needs.cuda_line.as_ref().filter(|_| cuda_line.is_some())?.1.clone());
    Ok(Request::Packages(Box::new(Wanted { key, what: What::Payload(recipe, spec), cuda_line, place })))
}

/// The CUDA line that a payload must belong to, where its own `version` does not settle that.
fn line_of(recipe: &Recipe, version: Option<&str>, needs: &Needs) -> Result<Option<String>> {
    let named = needs.cuda_line.as_ref().map(|(line, _)| line.as_str());
    Ok(match (recipe.cuda, version, named) {
        (Cuda::No, ..) | (_, Some(_), None) => None,
        (_, None, _) => Some(cuda_line(needs)),
        (follows, Some(version), Some(line)) if follows == Cuda::Library || !is_prefix(version) => {
            Some(line.to_owned())
        }
        (_, Some(version), Some(line)) if starts_with(line, version) => Some(line.to_owned()),
        (follows, Some(version), Some(line)) => {
            let binding = if follows == Cuda::Major { leading(line, 1) } else { line };
            if !starts_with(version, binding) {
                return Err(contradiction(recipe.name, version, line));
            }
            None
        }
    })
}

/// The version that the rest of the build calls for, in place of an unpinned payload's default.
fn chosen_for_others(name: &str, needs: &Needs) -> Option<&'static str> {
    match name {
        "cuda-cccl" if needs.names.contains("hipcub") => {
            matches!(cuda_line(needs).as_str(), "12" | "12.8" | "12.9").then_some(catalog::CCCL_FOR_HIPCUB)
        }
        "gcc" => catalog::gcc_for_cuda(&cuda_line(needs)),
        _ => None,
    }
}

/// The most exact line that the accelerator and the pins of the compiler and runtime agree on.
pub fn cuda_line(needs: &Needs) -> String {
    let pinned = ["cuda-nvcc", "cuda-cudart"].into_iter().filter_map(|name| match needs.pins.get(name) {
        Some((Pin::Version(version), _)) if is_prefix(version) => Some(leading(version, 2)),
        _ => None,
    });
    let lines = needs.cuda_line.iter().map(|(line, _)| line.as_str()).chain(pinned);
    let line = lines.reduce(|line, other| if starts_with(other, line) { other } else { line });
    line.unwrap_or(catalog::DEFAULT_CUDA_LINE).to_owned()
}

fn contradiction(name: &str, version: &str, line: &str) -> Error {
    Error::new(format!("`{name}` is pinned to {version}, but the accelerator asks for CUDA {line}"))
        .help(format!("remove the pin, or write `cuda{}` in the accelerator", leading(version, 2)))
}

fn no_source(name: &str, vendor: Option<Vendor>) -> Error {
    if !catalog::names().contains(&name) {
        return Error::new(format!("unknown payload `{name}`")).suggest(name, catalog::names());
    }
    Error::new(format!("no package of `{name}` exists for the `{}` platform", vendor.map_or("cpu", Vendor::platform_name))).help(format!(
        "build it yourself and write `{name} = {{ path = \"DIR\" }}` in [payloads], or name a `toolkit` that holds it"
    ))
}
