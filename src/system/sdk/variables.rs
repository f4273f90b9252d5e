//! The environment in which a command finds the folder.

use std::ffi::OsString;

use super::Sdk;
use super::compilers::HIP_COMPILER;
use crate::base::env::{self, Variable};
use crate::catalog::Vendor;

pub type Variables = Vec<(String, OsString)>;

/// The names by which build scripts know each platform's root.
const ROCM_ROOTS: &[&str] = &["ROCM_PATH", "ROCM_HOME", "ROCM_INSTALL_DIR", "HIP_PATH"];
const CUDA_ROOTS: &[&str] = &["CUDA_PATH", "CUDA_HOME", "CUDA_INSTALL_DIR"];

impl Sdk<'_> {
    pub fn variables(&self) -> Variables {
        let (c, cxx) = self.host_compilers();
        let mut set = vec![
            ("CC", self.path(c)),
            ("CXX", self.path(cxx)),
            ("CMAKE_TOOLCHAIN_FILE", self.toolchain_file()),
        ];

        let mut roots = Vec::new();
        if let Some(vendor) = self.build.vendor() {
            roots.extend(ROCM_ROOTS);
            set.push(("HIP_PLATFORM", vendor.platform_name().to_owned()));
            set.push(("HIPCC", self.path("bin/hipcc")));
            set.push(("HIPCXX", self.path(HIP_COMPILER)));
        }
        if self.build.vendor() == Some(Vendor::Nvidia) {
            roots.extend(CUDA_ROOTS);
            set.push(("CUDACXX", self.path(self.cuda_compiler())));
            set.push(("CUDAARCHS", self.cmake_architectures()));
        }
        set.extend(roots.iter().map(|name| (*name, self.root.clone())));

        let mut variables: Variables =
            set.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
        variables.push(prepended(env::PATH, &self.path("bin")));
        variables.push(prepended(env::CMAKE_PREFIX_PATH, &self.root));
        if !roots.is_empty() {
            variables.push(self.make_flags(&roots));
        }
        variables
    }

    /// A Makefile's own `ROCM_PATH := /opt/rocm` wins over the environment, and loses to this.
    fn make_flags(&self, roots: &[&str]) -> (String, OsString) {
        let mut flags = env::MAKEFLAGS.raw().unwrap_or_default();
        if !flags.to_string_lossy().split(' ').any(|word| word == "--") {
            flags.push(" --");
        }
        for name in roots {
            flags.push(format!(" {name}={}", self.root.replace(' ', "\\ ")));
        }
        (env::MAKEFLAGS.to_string(), flags)
    }
}

fn prepended(variable: Variable, folder: &str) -> (String, OsString) {
    let mut list = OsString::from(folder);
    if let Some(old) = variable.path() {
        list.push(":");
        list.push(old);
    }
    (variable.to_string(), list)
}
