//! Data alone: a row for each payload, built-in library, language, host and GPU.

pub mod gpu_names;
pub mod gpus;
pub mod hosts;
pub mod languages;
pub mod libraries;
pub mod occupancy;
pub mod origin;
pub mod payloads;
mod pins;
pub mod real_names;
pub mod releases;
pub mod row;
mod vendor;

pub use pins::{Needs, Pin, Pins, conda_payload};
pub use vendor::Vendor;
