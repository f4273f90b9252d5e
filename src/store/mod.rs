//! Payloads: the pinned parts of the toolchain, the lock that names them and the store that holds them.
//!
//! `request` turns what a build needs into requirements, `resolve` turns those into the files of
//! `lockfile`, and `install` turns the files into a folder of the `store`. `locker` keeps the lock
//! up to date, and `provider` drives it all.

mod apt;
mod archive;
mod catalog;
mod conda;
mod cuda_root;
mod debian;
mod disk;
mod download;
mod export;
mod install;
mod inventory;
mod locker;
mod lockfile;
mod memory;
mod mirror;
mod prefix;
mod progress;
mod provider;
mod request;
mod resolve;
mod settings;
mod signature;
mod tree;
mod upkeep;
mod version;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use catalog::{has_source, names};
pub use provider::Provider;
pub use request::cuda_line;
pub use settings::Settings;
pub use upkeep::Upkeep;

use crate::base::error::Place;
use crate::manifest::grammar::accel::Vendor;

/// What a manifest says about one payload.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pin {
    /// A version or its prefix, or a range in conda's syntax.
    Version(String),
    /// An absolute folder, used where it is.
    Path(PathBuf),
    Url {
        url: String,
        sha256: String,
    },
    /// The match spec of a conda dependency.
    Conda(String),
}

pub type Pins = BTreeMap<String, (Pin, Option<Place>)>;

/// What one build needs.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub vendor: Option<Vendor>,
    /// Payload names, and `conda.NAME` for each conda dependency.
    pub names: BTreeSet<String>,
    /// All the manifest's pins, needed or not.
    pub pins: Pins,
    /// "12.9" or "12", where the accelerator names one.
    pub cuda_line: Option<(String, Option<Place>)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    pub locked: bool,
    pub offline: bool,
    pub quiet: bool,
}

/// A payload on disk.
#[derive(Clone, Debug)]
pub struct Installed {
    pub version: String,
    pub path: PathBuf,
    /// Whether the path changes whenever the content does.
    pub in_store: bool,
}

/// A short name for a list of strings.
fn fingerprint<S: AsRef<[u8]>>(parts: impl IntoIterator<Item = S>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_ref()).update(b"\0");
    }
    hasher.finalize().to_hex()[..16].to_owned()
}
