//! The only code that orders the stages.

pub mod build_lock;
mod dependencies;
mod editors;
pub mod generation;
pub mod invocation;
pub mod lending;
pub mod marker;
mod prune;
mod python;
pub mod record;
pub mod remote;
mod report;
mod timestamp;
pub mod toolchains;
mod write;

pub use generation::{generate, resolve};
pub use invocation::Start;
