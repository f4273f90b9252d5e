//! The only code that orders the stages.

pub mod generation;
pub mod invocation;
pub mod record;
