//! The small languages inside the manifest's strings.

pub mod accel;
pub mod condition;
#[cfg(test)]
mod properties;
pub mod substitution;
