//! From manifests and a selection to checked targets.

pub mod layout;
pub mod needs;
pub mod pch;
pub mod project;
pub mod scope;
pub mod selection;
pub mod toolchain;
pub mod workspace;
