//! The environment in which a command finds the folder.

use std::ffi::OsString;

use itertools::Itertools;

use super::compilers::HIP_COMPILER;
use super::{KIND, Sdk};
use crate::base::env::{self, Variable};
use crate::base::paths;
use crate::catalog::Vendor;

pub type Variables = Vec<(String, OsString)>;

/// The names by which build scripts know each platform's root.
const ROCM_ROOTS: &[&str] = &["ROCM_PATH", "ROCM_HOME", "ROCM_INSTALL_DIR", "HIP_PATH"];
const CUDA_ROOTS: &[&str] = &["CUDA_PATH", "CUDA_HOME", "CUDA_INSTALL_DIR"];

impl Sdk<'_> {
    pub(super) fn root_names(&self) -> Vec<&'static str> {
        match self.build.vendor() {
            Some(Vendor::Amd) => ROCM_ROOTS.to_vec(),
            Some(Vendor::Nvidia) => [ROCM_ROOTS, CUDA_ROOTS].concat(),
            None => Vec::new(),
        }
    }

    pub fn variables(&self) -> Variables {
        let (c, cxx) = self.host_compilers();
        let mut set = vec![
            ("CC", self.path(c)),
            ("CXX", self.path(cxx)),
            ("CMAKE_TOOLCHAIN_FILE", self.toolchain_file()),
        ];

        let roots = self.root_names();
        if let Some(vendor) = self.build.vendor() {
            set.push(("HIP_PLATFORM", vendor.platform_name().to_owned()));
            set.push(("HIPCC", self.path("bin/hipcc")));
            set.push(("HIPCXX", self.path(HIP_COMPILER)));
        }
        if self.build.vendor() == Some(Vendor::Nvidia) {
            set.push(("CUDACXX", self.path(self.cuda_compiler())));
            set.push(("CUDAARCHS", self.cmake_architectures()));
        }
        set.extend(roots.iter().map(|name| (*name, self.root.clone())));

        let mut variables: Variables =
            set.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
        variables.push(self.prepended(env::PATH, &self.path("bin")));
        variables.push(self.prepended(env::CMAKE_PREFIX_PATH, &self.root));
        let library_dir = self.toolchain.cxx_library_dir();
        variables.extend(library_dir.map(|folder| self.prepended(env::LD_LIBRARY_PATH, folder)));
        if !roots.is_empty() {
            variables.push(self.make_flags(&roots));
        }
        variables
    }

    /// Another such folder leaves the list, or its programs and packages would show through.
    fn prepended(&self, variable: Variable, folder: &str) -> (String, OsString) {
        let any_root = format!("{}/{KIND}-", paths::parent(&self.root));
        let old = variable.path().into_iter().flat_map(|list| std::env::split_paths(&list).collect_vec());

        let mut list = OsString::from(folder);
        for other in old.filter(|other| !other.to_string_lossy().starts_with(&any_root)) {
            list.push(":");
            list.push(other);
        }
        (variable.to_string(), list)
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
