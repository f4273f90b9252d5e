//! What a build asks of the catalog: payloads by name, and the manifest's pins.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::Vendor;
use crate::base::error::Place;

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
    /// The processors that it is for, without features.
    pub gpus: Vec<String>,
    /// The release of an installed ROCm that holds the rest.
    pub toolkit_release: Option<String>,
    /// The built-in dependencies that targets may use.
    pub libraries: BTreeSet<String>,
    /// Whether it is a build for NVIDIA that does without HIP.
    pub is_cuda_alone: bool,
    /// All the manifest's pins, needed or not.
    pub pins: Pins,
    /// "12.9" or "12", where the accelerator names one.
    pub cuda_line: Option<(String, Option<Place>)>,
}

/// The name under which a conda dependency is locked and stored.
pub fn conda_payload(dependency: &str) -> String {
    format!("conda.{dependency}")
}
