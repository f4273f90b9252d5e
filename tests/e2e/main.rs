//! Tests of the whole program, with the real compiler, ninja and packages.

// The bans of `clippy.toml` are for the program.
#![allow(clippy::disallowed_methods, clippy::disallowed_macros)]

mod support;

mod amd_repository;
mod architecture;
mod basics;
mod caches;
mod ci;
mod compiler_flags;
mod concurrent;
mod config;
mod configuration;
mod consumers;
mod dependencies;
mod doctor;
mod errors;
mod examples;
mod faults;
mod gpu;
mod graph;
mod identity;
mod incremental;
mod init;
mod inspection;
mod install;
mod isolation;
mod libraries;
mod limits;
mod linking;
mod manual;
mod matrix;
mod mirror;
mod nvcc;
mod ordinary_hip;
mod packages;
mod packaging;
mod payloads;
mod peers;
mod platforms;
mod precompiled;
mod precompiled_random;
mod properties;
mod released;
mod rocm_libraries;
mod saved_files;
mod scaffold;
mod shared_store;
mod sources;
mod test_runner;
mod testing;
mod timings;
mod toolkits;
mod unnoticed;
mod users_files;
