//! From what a build needs to what is asked of each payload: its pin, what it follows, or its default.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use rattler_conda_types::{MatchSpec, ParseStrictness, VersionSpec};

use super::cuda_line::{cuda_line, line_of};
use super::lockfile::LockEntry;
use super::mirror::Address;
use super::rocm_set::RocmSet;
use super::version::{self, leading};
use crate::base::error::{Error, Place, Result};
use crate::base::version::numbers;
use crate::catalog::libraries::{self, CURAND, HIPCUB};
use crate::catalog::payloads::{
    self, CUDA_CCCL, CURAND_HEADERS, GCC, HIP_NVIDIA, HIP_RUNTIME_AMD, LLVM, NINJA, ROCM,
};
use crate::catalog::row::{Follows, Payload};
use crate::catalog::{Needs, Pin, Vendor, releases};

pub enum Supply {
    Folder(PathBuf, Option<Place>),
    Archive(Archive),
    Packages(Box<Wanted>),
}

/// A `url` pin. Its hash is in the manifest, so the lock has nothing to add.
#[derive(Clone)]
pub struct Archive {
    pub address: Address,
    pub sha256: String,
    pub place: Option<Place>,
}

/// A payload that is made of packages.
#[derive(Clone)]
pub struct Wanted {
    pub key: LockKey,
    pub what: Sought,
    /// The CUDA line that its packages must belong to.
    pub cuda_line: Option<String>,
    /// The release of the HIP runtime, which a library best comes from too.
    pub runtime_release: Option<String>,
    pub is_pinned: bool,
    /// The ways out, if a requirement that hipgen chose cannot be met.
    pub reason: Option<String>,
    pub place: Option<Place>,
}

#[derive(Clone)]
pub enum Sought {
    Payload(&'static Payload, VersionSpec),
    Dependency(Box<MatchSpec>),
}

/// What a lock entry answers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LockKey {
    pub payload: String,
    pub requirement: String,
    /// The platform or CUDA line, where it changes the answer.
    pub variant: Option<String>,
}

impl Display for LockKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.payload)?;
        if self.requirement != "*" {
            write!(f, " {}", self.requirement)?;
        }
        self.variant.iter().try_for_each(|variant| write!(f, " for {variant}"))
    }
}

impl Supply {
    pub fn wanted(&self) -> Option<&Wanted> {
        if let Self::Packages(wanted) = self { Some(wanted) } else { None }
    }
}

impl Archive {
    pub fn version(&self) -> String {
        format!("sha256:{}", &self.sha256[..12])
    }
}

impl Wanted {
    fn new(key: LockKey, what: Sought) -> Self {
        Self {
            key,
            what,
            cuda_line: None,
            runtime_release: None,
            is_pinned: false,
            reason: None,
            place: None,
        }
    }

    pub fn row(&self) -> Option<&'static Payload> {
        if let Sought::Payload(row, _) = self.what { Some(row) } else { None }
    }

    pub fn has_several_sources(&self) -> bool {
        self.row().is_some_and(Payload::has_several_sources)
    }

    pub fn admits(&self, version: &str) -> bool {
        matches!(&self.what, Sought::Payload(_, spec) if version::admits(spec, version))
    }

    /// Whether the entry would do, though it may answer another requirement.
    pub fn is_met_by(&self, entry: &LockEntry) -> bool {
        let is_same_payload = entry.payload == self.key.payload && entry.variant == self.key.variant;
        is_same_payload && (entry.requirement == self.key.requirement || self.admits(&entry.version))
    }

    /// How many leading numbers a version shares with the runtime's release.
    pub fn closeness(&self, version: &str) -> usize {
        let runtime = self.runtime_release.as_deref().unwrap_or_default();
        runtime.split('.').zip(version.split('.')).take_while(|(ours, theirs)| ours == theirs).count()
    }
}

/// Whether one of the payloads that a build names is made of packages.
pub fn uses_lock(needs: &Needs) -> bool {
    needs.names.iter().any(|name| !matches!(pin_of(name, needs), Some((Pin::Path(_) | Pin::Url { .. }, _))))
}

/// A build as the lock covers it, whichever options are chosen and whichever command runs.
pub fn all_uses(needs: &Needs) -> [Needs; 2] {
    // hipCUB changes which CCCL a build takes, and a `when` branch may leave it out.
    let mut other = needs.clone();
    other.names.remove(HIPCUB);
    if needs.pins.contains_key(NINJA) {
        other.names.insert(NINJA.to_owned());
    }
    [needs.clone(), other]
}

/// Orders payloads so that each comes after those whose versions it follows.
pub fn turn(name: &str) -> u8 {
    match name {
        CUDA_CCCL => 2,
        _ => libraries::LIBRARIES.iter().any(|row| row.name == name).into(),
    }
}

/// A payload that no build steers, but for its line of CUDA.
pub fn unpinned(name: &str, cuda_line: Option<&str>) -> Result<Wanted> {
    let asker = Asker {
        needs: &Needs { cuda_line: cuda_line.map(|line| (line.to_owned(), None)), ..Needs::default() },
        set: &RocmSet::Default,
        versions: &BTreeMap::new(),
        locked: &|_| None,
    };
    asker.payload(name, None)
}

/// Makes one build's requests.
pub struct Asker<'a> {
    pub needs: &'a Needs,
    pub set: &'a RocmSet,
    /// Of the build's payloads that have had their turn.
    pub versions: &'a BTreeMap<String, String>,
    /// The version that the lock has for a key.
    pub locked: &'a dyn Fn(&LockKey) -> Option<String>,
}

impl Asker<'_> {
    pub fn request(&self, name: &str) -> Result<Supply> {
        let (pin, place) =
            pin_of(name, self.needs).map_or((None, None), |(pin, place)| (Some(pin), place.clone()));
        let packages = |pinned| {
            let wanted = self.payload(name, pinned)?;
            Ok(Supply::Packages(Box::new(Wanted { place: place.clone().or(wanted.place), ..wanted })))
        };
        let request = match pin {
            Some(Pin::Path(path)) => Ok(Supply::Folder(path.clone(), place.clone())),
            Some(Pin::Url { url, sha256 }) => archive(name, url, sha256, place.clone()).map(Supply::Archive),
            Some(Pin::Conda(spec)) => dependency(name, spec, place.clone()),
            Some(Pin::Version(version)) => packages(Some(version.trim())),
            None => packages(None),
        };
        request.map_err(|error| error.at(&place))
    }

    fn payload(&self, name: &str, pinned: Option<&str>) -> Result<Wanted> {
        let needs = self.needs;
        let row = payloads::find(name, needs.vendor).ok_or_else(|| no_source(name, needs.vendor))?;
        let version = pinned.or_else(|| self.followed(row));
        let cuda_line = line_of(row, version, needs)?;
        let platform = row.vendor.map(|vendor| vendor.platform_name().to_owned());
        let variant = cuda_line.as_ref().map(|line| format!("CUDA {line}")).or(platform);
        let key = |requirement: &str| LockKey {
            payload: name.to_owned(),
            requirement: requirement.to_owned(),
            variant: variant.clone(),
        };

        // A lock of an earlier release answers that release's question.
        let locked = |requirement: &str| (self.locked)(&key(requirement));
        let requirement = match (version, row.former_default) {
            (None, Some(former)) if locked(former).is_some() => former,
            (None, _) => row.default,
            (Some(series), _) if pinned.is_none() && row.follows == Follows::HipNvidia => {
                let still_goes =
                    locked(row.default).is_some_and(|old| leading(&old, 1) == leading(series, 1));
                if still_goes { row.default } else { series }
            }
            (Some(version), _) => version,
        };
        let spec = version::spec(requirement).ok_or_else(|| {
            Error::new(format!("`{requirement}` is not a version of `{name}`")).help(
                "write a version or its start, as in \"21.1.8\" or \"21\", or a range, as in \">=20,<22\"",
            )
        })?;

        let mut wanted = Wanted::new(key(requirement), Sought::Payload(row, spec));
        wanted.is_pinned = pinned.is_some();
        if row.follows == Follows::Rocm {
            wanted.runtime_release = self.versions.get(HIP_RUNTIME_AMD).cloned();
            wanted.place = needs.pins.get(ROCM).and_then(|(_, place)| place.clone());
        }
        let is_for_cuda_13 = pinned.is_none() && requirement == releases::HIP_FOR_CUDA_13;
        if is_for_cuda_13 {
            let (line, release) = (releases::DEFAULT_CUDA_LINE, releases::NEWEST_ROCM);
            wanted.reason = Some(format!(
                "CUDA 13 needs `{HIP_NVIDIA} = \"{release}\"`, which only AMD's repository has; \
                 older headers work with `cuda{line}` in the accelerator"
            ));
        }
        if cuda_line.is_some() || is_for_cuda_13 {
            wanted.place = needs.cuda_line.as_ref().and_then(|(_, place)| place.clone());
        }
        Ok(Wanted { cuda_line, ..wanted })
    }

    /// The version that the rest of the build calls for, in place of an unpinned payload's default.
    fn followed(&self, row: &Payload) -> Option<&str> {
        let release = if let RocmSet::Release(release) = self.set { Some(release.as_str()) } else { None };
        let line = || cuda_line(self.needs);
        match (row.follows, row.name) {
            (Follows::Rocm, _) => release,
            (Follows::HipNvidia, _) => {
                Some(self.versions.get(HIP_NVIDIA).map_or("5.7", |hip| leading(hip, 2)))
            }
            (_, LLVM) if self.needs.vendor == Some(Vendor::Amd) => releases::llvm_for_rocm(release?),
            (_, HIP_NVIDIA) if numbers(&line()) >= numbers("13") => Some(releases::HIP_FOR_CUDA_13),
            (_, GCC) => releases::gcc_for_cuda(&line()),
            (_, CUDA_CCCL) if self.needs.names.contains(HIPCUB) => {
                let is_old = self.versions.get(HIPCUB).is_none_or(|hipcub| numbers(hipcub) < numbers("7"));
                let is_too_new = matches!(line().as_str(), "12" | "12.8" | "12.9");
                (is_old && is_too_new).then_some(releases::CCCL_FOR_OLD_HIPCUB)
            }
            _ => None,
        }
    }
}

/// cuRAND's library follows the version of its headers.
fn pin_of<'a>(name: &str, needs: &'a Needs) -> Option<&'a (Pin, Option<Place>)> {
    let headers = if name == CURAND { needs.pins.get(CURAND_HEADERS) } else { None };
    needs.pins.get(name).or(headers)
}

pub fn archive(name: &str, url: &str, sha256: &str, place: Option<Place>) -> Result<Archive> {
    if !super::lockfile::is_sha256(&sha256.to_lowercase()) {
        return Err(Error::new(format!("the `sha256` of `{name}` is not 64 hexadecimal digits"))
            .help("`sha256sum FILE` prints it"));
    }
    let address = Address::parse(url, &format!("the `url` of `{name}`"))?;
    // An error's excerpt of the manifest would show the credentials that the address hides.
    let hides_credentials = address.local().is_none() && address.to_string() != url;
    let place = if hides_credentials { None } else { place };
    Ok(Archive { address, sha256: sha256.to_lowercase(), place })
}

fn dependency(name: &str, text: &str, place: Option<Place>) -> Result<Supply> {
    let refuse = |cause: &dyn Display| {
        Error::new(format!("`{text}` is not a conda package and version: {cause}"))
            .help("write the name and an optional version, as in `fmt 12.*`")
    };
    let spec = MatchSpec::from_str(text, ParseStrictness::Lenient).map_err(|cause| refuse(&cause))?;
    if spec.name.as_exact().is_none() || spec.channel.is_some() || spec.url.is_some() {
        return Err(refuse(&"it must name one package, with no channel or URL"));
    }
    let key = LockKey { payload: name.to_owned(), requirement: text.trim().to_owned(), variant: None };
    let what = Sought::Dependency(Box::new(spec));
    Ok(Supply::Packages(Box::new(Wanted { place, ..Wanted::new(key, what) })))
}

fn no_source(name: &str, vendor: Option<Vendor>) -> Error {
    if !payloads::names().contains(&name) {
        return Error::new(format!("unknown payload `{name}`")).suggest(name, payloads::names());
    }

    let platform = vendor.map_or("cpu", Vendor::platform_name);
    Error::new(format!("no package of `{name}` exists for the `{platform}` platform")).help(format!(
        "build it yourself and write `{name} = {{ path = \"DIR\" }}` in [payloads], or name a `toolkit` that holds it"
    ))
}
