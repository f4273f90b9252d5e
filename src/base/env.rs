//! The one place that reads the process's environment. `clippy.toml` bans that everywhere else.

#![expect(clippy::disallowed_methods)]

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::path::PathBuf;

// The selection, and what a build records.
pub const HIP_PLATFORM: Variable = Variable("HIP_PLATFORM");
pub const PKG_CONFIG_PATH: Variable = Variable("PKG_CONFIG_PATH");
pub const CMAKE_PREFIX_PATH: Variable = Variable("CMAKE_PREFIX_PATH");

// The machine's settings.
pub const HOME: Variable = Variable("HIPGEN_HOME");
pub const CONDA_MIRROR: Variable = Variable("HIPGEN_CONDA_MIRROR");
pub const DEBIAN_MIRROR: Variable = Variable("HIPGEN_DEBIAN_MIRROR");
pub const DEBIAN_KEYRING: Variable = Variable("HIPGEN_DEBIAN_KEYRING");
pub const AMD_MIRROR: Variable = Variable("HIPGEN_AMD_MIRROR");
pub const TIMEOUT: Variable = Variable("HIPGEN_TIMEOUT");
pub const MACHINE_ROOT: Variable = Variable("HIPGEN_MACHINE_ROOT");
pub const CACHE_DIR: Variable = Variable("HIPGEN_CACHE_DIR");
pub const CACHE_SIZE: Variable = Variable("HIPGEN_CACHE_SIZE");
pub const REMOTE: Variable = Variable("HIPGEN_REMOTE");
pub const REMOTE_JOBS: Variable = Variable("HIPGEN_REMOTE_JOBS");
pub const REMOTE_INSTANCE: Variable = Variable("HIPGEN_REMOTE_INSTANCE");
pub const REMOTE_PROPERTIES: Variable = Variable("HIPGEN_REMOTE_PROPERTIES");
pub const REMOTE_HEADERS: Variable = Variable("HIPGEN_REMOTE_HEADERS");
pub const REMOTE_IDENTITY: Variable = Variable("HIPGEN_REMOTE_IDENTITY");
pub const REMOTE_TIMEOUT: Variable = Variable("HIPGEN_REMOTE_TIMEOUT");
pub const REMOTE_FALLBACK: Variable = Variable("HIPGEN_REMOTE_FALLBACK");

// Single commands and steps.
pub const NO_CACHE: Variable = Variable("HIPGEN_NO_CACHE");
pub const DEVICE_JOBS: Variable = Variable("HIPGEN_DEVICE_JOBS");
pub const DESTDIR: Variable = Variable("DESTDIR");
pub const PATH: Variable = Variable("PATH");
pub const TERM: Variable = Variable("TERM");
pub const NO_COLOR: Variable = Variable("NO_COLOR");
pub const NINJA_STATUS: Variable = Variable("NINJA_STATUS");
pub const UBSAN_OPTIONS: Variable = Variable("UBSAN_OPTIONS");
pub const LD_LIBRARY_PATH: Variable = Variable("LD_LIBRARY_PATH");
pub const MAKEFLAGS: Variable = Variable("MAKEFLAGS");
pub const CMAKE_GENERATOR: Variable = Variable("CMAKE_GENERATOR");
pub const CMAKE_BUILD_PARALLEL_LEVEL: Variable = Variable("CMAKE_BUILD_PARALLEL_LEVEL");
pub const LOCKED_FOLDER: Variable = Variable("HIPGEN_LOCKED_FOLDER");
pub const TOOLCHAIN: Variable = Variable("HIPGEN_TOOLCHAIN");
pub const GLIBC_TUNABLES: Variable = Variable("GLIBC_TUNABLES");
pub const SCCACHE_BUSTER: Variable = Variable("SCCACHE_C_CUSTOM_CACHE_BUSTER");

/// It displays as its name.
#[derive(Clone, Copy, Debug)]
pub struct Variable(&'static str);

impl Variable {
    /// The value, even an empty one.
    pub fn raw(self) -> Option<OsString> {
        std::env::var_os(self.0)
    }

    /// An empty value counts as none.
    pub fn path(self) -> Option<PathBuf> {
        self.raw().filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// An empty value counts as none.
    pub fn text(self) -> Option<String> {
        self.path().map(|value| value.to_string_lossy().into_owned())
    }
}

impl Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)
    }
}

pub fn cache_dir() -> Option<PathBuf> {
    dirs::cache_dir()
}

pub fn config_dir() -> Option<PathBuf> {
    dirs::config_dir()
}

/// The first program of this name on `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    which::which(name).ok()
}

/// The variable, and its value, by which AMD's runtime takes the GPU of a KFD node for another.
pub fn gfx_override(node: u32) -> Option<(String, String)> {
    let names = [format!("HSA_OVERRIDE_GFX_VERSION_{node}"), "HSA_OVERRIDE_GFX_VERSION".to_owned()];
    names.into_iter().find_map(|name| std::env::var(&name).ok().map(|value| (name, value)))
}
