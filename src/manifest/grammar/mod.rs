//! The small languages inside the manifest's strings.

pub mod accel;
pub mod comparison;
pub mod condition;
mod gpu_words;
#[cfg(test)]
mod properties;
pub mod substitution;
