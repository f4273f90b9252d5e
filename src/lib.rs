//! hipgen turns a `hip.toml` into a pinned toolchain and a `build.ninja`.
//!
//! The crate is a program; its library has one function, which runs it. `docs/design.md` describes the stages.

#[macro_use]
mod base;

mod catalog;
mod cli;
mod configure;
mod driver;
mod emit;
#[cfg(test)]
mod fake;
mod manifest;
mod plan;
mod steps;
mod store;
mod system;
mod tools;

pub use cli::main;
