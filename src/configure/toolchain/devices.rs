//! What compiles HIP on each platform.

use std::collections::BTreeMap;

use super::CompilerFacts;
use crate::base::words::quote;

pub struct Amd {
    /// The flags that make clang compile HIP.
    pub language: Vec<String>,
    /// The flags that make it link relocatable device code.
    pub device_link: Vec<String>,
    /// Whether a host object refers to its bundle by a name of the unit's own, and so can be compiled without it.
    pub names_bundles_apart: bool,
    /// Whether it has the new offload driver, as clang 23 and ROCm 7.14 do.
    pub has_linker_wrapper: bool,
    /// Whether a link finds device code in an archive that is named by its path.
    pub reads_archives: bool,
}

pub struct Nvidia {
    /// The flags that make clang compile HIP.
    pub language: Vec<String>,
    /// The folder that holds CUDA's `include` and `nvvm`.
    pub root: String,
    /// The folder of CUDA's tools.
    pub bin: String,
}

pub struct Nvcc {
    /// nvcc, and the flags that name its host compiler.
    pub command: Vec<String>,
    /// Each of nvcc's own options, and whether it takes a value.
    pub options: BTreeMap<String, bool>,
    /// The library that a program with relocatable device code links.
    pub device_runtime: String,
    /// The start of a clang command that reads sources as nvcc and its host compiler do.
    pub editor: Vec<String>,
    pub facts: CompilerFacts,
}

impl Nvcc {
    /// Hands one word to the host compiler. nvcc splits it at commas, and then gives it to a shell.
    pub fn for_host(word: &str) -> String {
        format!("-Xcompiler={}", Self::list_item(&quote(word)))
    }

    /// Keeps a word whole in an option that takes a list.
    pub fn list_item(word: &str) -> String {
        word.replace('\\', r"\\").replace(',', r"\,").replace('"', "\\\"")
    }
}

pub struct Custom {
    /// The compiler, and the flags that make it compile HIP.
    pub command: Vec<String>,
    pub arch_flag: Option<String>,
    pub facts: CompilerFacts,
}

impl Custom {
    pub const ARCH: &str = "${arch}";

    pub fn arch_flags(&self, archs: &[String]) -> Vec<String> {
        self.arch_flag
            .iter()
            .flat_map(|flag| archs.iter().map(|arch| flag.replace(Self::ARCH, arch)))
            .collect()
    }
}
