//! The compilers and libraries of one build, as plain data. `system` finds them.

mod devices;
mod usage;

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;

pub use devices::{Amd, Custom, Nvcc, Nvidia};
pub use usage::Usage;

use crate::base::error::{Error, Result};
use crate::catalog::hosts::Host;
use crate::catalog::{libraries, payloads};

/// The variables by which a compiler, a bundler or a linker would let the machine change a build.
#[rustfmt::skip]
pub const UNSET: &[&str] = &[
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX",
    "LD_RUN_PATH", "LDEMULATION", "CCC_OVERRIDE_OPTIONS", "SOURCE_DATE_EPOCH", "ROCM_PATH", "HIP_PATH",
    "HIP_DEVICE_LIB_PATH", "OFFLOAD_BUNDLER_COMPRESS", "OFFLOAD_BUNDLER_COMPRESSION_LEVEL",
    "COMPRESSED_BUNDLE_FORMAT_VERSION", "CUDA_PATH", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",
    "INCLUDES", "LIBRARIES", "CUDAFE_FLAGS", "PTXAS_FLAGS",
];

/// The C++ library reads a variable of glibc 2.32's wherever it can find this header.
const NEWER_GLIBC_HEADER: &str = "sys/single_threaded.h";
/// They empty that header, and put a constant that is 0 in the variable's place: there may always be threads.
const WITHOUT_NEWER_GLIBC: [&str; 2] =
    ["_SYS_SINGLE_THREADED_H", "__libc_single_threaded=PTHREAD_CREATE_JOINABLE"];

pub struct Toolchain {
    pub host: HostCompiler,
    pub hip: Option<Hip>,
    pub launcher: Vec<String>,
    /// Whether clang's compiles go through the built-in cache.
    pub uses_cache: bool,
    /// The kind of machine that it runs on and compiles for.
    pub machine: &'static Host,
    /// What each built-in dependency gives to its users, or why this build cannot have it.
    pub builtins: BTreeMap<&'static str, Result<Usage>>,
    /// Stands for the tools that can be replaced in place. The store's paths stand for the rest.
    pub identity: Option<String>,
    /// Where its answers are remembered.
    pub probes: PathBuf,
    /// What changes when `identity` does.
    pub watched: Vec<String>,
    /// Whether a header of the compiler's, or of the C or C++ library's, can change in place.
    pub has_mutable_system_headers: bool,
    pub warnings: Vec<Error>,
    /// For a build that uses `compress`, where the runtime cannot load that.
    pub compress_warning: Option<Error>,
    /// For a build that has modules, where the GPU's runtime needs a newer C++ library than this machine's.
    pub old_cxx_library: Option<Error>,
    pub facts: Facts,
}

impl Toolchain {
    /// The folder that a program of the machine's must load its C++ library from, if it is to load the GPU's runtime.
    pub fn cxx_library_dir(&self) -> Option<&str> {
        self.old_cxx_library.as_ref().and(self.host.runtime_dirs.first().map(String::as_str))
    }

    /// `name` is one of the catalog's.
    pub fn builtin(&self, name: &str) -> Result<&Usage> {
        self.builtins[name].as_ref().map_err(Error::clone)
    }

    pub fn has_hip(&self) -> bool {
        self.builtins[libraries::HIP].is_ok()
    }

    /// The compiler's own, HIP's and CUDA's, and those of the built-in libraries of templates.
    pub fn header_folders(&self) -> Vec<String> {
        let templates = libraries::TEMPLATES.iter().filter_map(|name| self.builtins.get(name)?.as_ref().ok());
        let usages = self.hip.iter().map(|hip| &hip.usage).chain(templates);
        let folders = usages.flat_map(|usage| &usage.system_include).map(String::from);
        self.host.search_path.iter().cloned().chain(folders).unique().collect()
    }

    /// The macros that keep the machine's C library from showing through the sysroot. `is_in_reach` says whether a
    /// header is in one of the machine's folders that a compile searches.
    pub fn shielding_macros(&self, is_in_reach: impl Fn(&str) -> bool) -> &'static [&'static str] {
        let has_sysroot =
            [payloads::SYSROOT, payloads::GCC].iter().any(|name| self.payload_dir(name).is_some());
        if has_sysroot && is_in_reach(NEWER_GLIBC_HEADER) { &WITHOUT_NEWER_GLIBC } else { &[] }
    }

    pub fn payload_dir(&self, name: &str) -> Option<&str> {
        self.facts.payloads.get(name).map(|payload| payload.path.as_str())
    }
}

/// What compiles C and C++, and links. Each command starts with an absolute path.
pub struct HostCompiler {
    pub c: Vec<String>,
    pub cxx: Vec<String>,
    pub link: Vec<String>,
    pub archive: String,
    /// Folders of the shared libraries that every program needs.
    pub runtime_dirs: Vec<String>,
    /// The archives of the C++ library and of the compiler's helpers, if it has both.
    pub static_runtime: Vec<String>,
    pub is_clang: bool,
    /// The folder of clang's built-in headers.
    pub resource_dir: Option<String>,
    /// The folders that clang searches unasked.
    pub search_path: Vec<String>,
    pub compiler: CompilerFacts,
}

pub struct Hip {
    /// As `hip/hip_version.h` states it.
    pub version: Option<String>,
    /// The `hip` dependency, or `cuda` in a build that does without HIP.
    pub usage: Usage,
    /// The `cuda` dependency, on NVIDIA.
    pub cuda: Option<Usage>,
    pub device: Device,
}

/// What compiles HIP, and CUDA on NVIDIA. `plan` has a back end for each.
pub enum Device {
    Amd(Amd),
    Nvidia(Nvidia),
    Nvcc(Nvcc),
    Custom(Custom),
}

impl Device {
    /// Whether clang's linker wrapper links the device code, which it does only along with the host's.
    pub fn has_linker_wrapper(&self) -> bool {
        matches!(self, Self::Amd(Amd { has_linker_wrapper: true, .. }) | Self::Nvidia(_))
    }

    /// Whether it is a clang that is new enough for its passes to have precompiled headers.
    pub fn has_passes(&self) -> bool {
        matches!(self, Self::Amd(Amd { names_bundles_apart: true, .. }) | Self::Nvidia(_))
    }
}

/// The content of `facts.json`.
#[derive(Clone, Debug, Serialize)]
pub struct Facts {
    pub platform: String,
    pub archs: Vec<String>,
    pub ptx: Option<String>,
    pub profile: String,
    pub hip: Option<String>,
    /// The release of AMD's runtime.
    pub rocm: Option<String>,
    pub compiler: CompilerFacts,
    /// nvcc's, or that of a platform of the manifest's, where it is another program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_compiler: Option<CompilerFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolkit: Option<String>,
    pub payloads: BTreeMap<String, PayloadFacts>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CompilerFacts {
    pub name: String,
    pub version: String,
    pub path: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct PayloadFacts {
    pub version: String,
    pub path: String,
}
