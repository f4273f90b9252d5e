//! What looks at this machine: compilers, toolkits, GPUs, sources and ELF files.

pub mod cmake;
pub mod elf;
pub mod environment;
pub mod git;
pub mod headers;
pub mod inspection;
pub mod machine;
mod pkg_config;
pub mod python;
pub mod sdk;
pub mod toolchain;
pub mod toolkit;
pub mod world;

use crate::catalog::hosts::Host;

/// The kind of machine that this program was compiled for.
pub fn this_host() -> &'static Host {
    Host::named(std::env::consts::ARCH)
        .expect("the catalog has a row for each host that ROCm or CUDA runs on")
}
