//! Payloads: the pinned parts of the toolchain, the lock that names them and the store that holds them.
//!
//! `request` turns what a build needs into requirements, `resolve` has the `sources` turn those into the files of
//! `lockfile`, and `install` turns the files into a folder on `disk`. `locker` keeps the lock up to date, and
//! `provider` drives it all.

mod archive;
mod assembly;
mod checkouts;
mod contents;
mod cuda_line;
mod cuda_root;
mod destination;
mod disk;
mod download;
mod export;
mod install;
mod inventory;
mod locker;
mod lockfile;
mod memory;
mod mirror;
mod own_files;
mod prefix;
mod progress;
mod provider;
mod request;
mod resolve;
mod rocm_set;
mod search;
mod settings;
mod sources;
mod upkeep;
mod version;

use std::path::PathBuf;

pub use assembly::{Assembly, AssemblyItem};
pub use checkouts::Checkouts;
pub use cuda_line::cuda_line;
pub use progress::Jobs;
pub use provider::Provider;
pub use settings::Settings;
pub use upkeep::Upkeep;

pub use crate::catalog::{Needs, Pin, Pins};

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
