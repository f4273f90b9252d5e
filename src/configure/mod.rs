//! From manifests and a selection to checked targets.

pub mod builds;
pub mod cmake;
pub mod deps;
pub mod each;
pub mod git;
mod languages;
pub mod layout;
pub mod needs;
pub mod pattern;
pub mod pch;
pub mod project;
pub mod python;
pub mod scope;
pub mod selection;
pub mod sources;
#[cfg(test)]
mod tests;
pub mod toolchain;
pub mod warnings;
pub mod watched;
pub mod workspace;
pub mod world;
