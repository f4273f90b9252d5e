//! The toolchain file, and a CMake package for HIP and each library. The payloads' own break when they are moved.

use itertools::Itertools;

use super::compilers::HIP_COMPILER;
use super::{Sdk, TOOLCHAIN_FILE, fill, link_into};
use crate::base::paths;
use crate::catalog::Vendor;
use crate::catalog::libraries::{self, Builtin};
use crate::configure::toolchain::{Device, Usage};
use crate::store::{Assembly, AssemblyItem};
use crate::system::cmake::quoted;

impl Sdk<'_> {
    pub(super) fn add_packages(&self, tree: &mut Assembly) {
        tree.insert(TOOLCHAIN_FILE.to_owned(), AssemblyItem::Text(self.toolchain_text()));
        let Some(hip) = &self.toolchain.hip else { return };

        let template = match self.build.vendor() {
            Some(Vendor::Amd) => include_str!("templates/hip-amd.cmake"),
            _ => include_str!("templates/hip-nvidia.cmake"),
        };
        let config = [include_str!("templates/hip.cmake"), template].concat();
        self.add_package(tree, "hip", self.hip_version(), &config);
        self.add_package(tree, "hip-lang", self.hip_version(), include_str!("templates/hip-lang.cmake"));

        // The module of old projects asks `hipconfig`, and so works wherever it is.
        for folder in &hip.usage.system_include {
            for name in ["FindHIP.cmake", "FindHIP"] {
                link_into(tree, "lib/cmake/hip", &paths::join(folder, &format!("../lib/cmake/hip/{name}")));
            }
        }

        for (name, usage) in &self.toolchain.builtins {
            if let (Ok(usage), Some(builtin)) = (usage, libraries::find(name, self.build.vendor())) {
                self.add_library(tree, builtin, usage);
            }
        }
    }

    fn add_library(&self, tree: &mut Assembly, builtin: Builtin, usage: &Usage) {
        let Some((package, target)) = libraries::cmake_names(builtin.name) else { return };

        // A folder such as `include/hiprand`, which AMD's own package exports too.
        let nested = usage.system_include.iter().filter_map(|folder| folder.rsplit_once("/include/"));
        let mut include = nested.map(|(_, name)| self.path(&format!("include/{name}"))).collect_vec();
        include.retain(|folder| !folder.ends_with("/cccl"));
        include.insert(0, self.path("include"));

        let files = self.files_of(usage);
        let is_for_kernels = builtin.links.is_empty() && builtin.name != "rocprim";
        let runtime = if is_for_kernels { "hip::device" } else { "hip::host" };

        let values = [
            ("TARGET", &*target),
            ("PACKAGE", package),
            ("INCLUDE", &quoted(&include.join(";"))),
            ("FILES", &quoted(&files.join(";"))),
            ("RUNTIME", runtime),
        ];
        let mut config = fill(include_str!("templates/library.cmake"), &values);
        if builtin.name == "rocprim" {
            config.push_str(include_str!("templates/rocprim.cmake"));
        }

        let payload = builtin.payloads.first().and_then(|name| self.toolchain.facts.payloads.get(*name));
        let version = payload.map(|payload| payload.version.as_str());
        let version = version.filter(|version| version.starts_with(|first: char| first.is_ascii_digit()));
        self.add_package(tree, package, version.unwrap_or(self.hip_version()), &config);
    }

    fn add_package(&self, tree: &mut Assembly, name: &str, version: &str, config: &str) {
        let values =
            [("VERSION", version), ("PLATFORM", self.build.platform().name()), ("ROOT", &quoted(&self.root))];
        for (file, template) in
            [("config", config), ("config-version", include_str!("templates/version.cmake"))]
        {
            tree.insert(
                format!("lib/cmake/{name}/{name}-{file}.cmake"),
                AssemblyItem::Text(fill(template, &values)),
            );
        }
    }

    fn toolchain_text(&self) -> String {
        let host = &self.toolchain.host;
        let mut text = include_str!("templates/toolchain.cmake").to_owned();
        text.push_str(match self.device() {
            Some(Device::Amd(_)) => include_str!("templates/toolchain-amd.cmake"),
            Some(_) => include_str!("templates/toolchain-nvidia.cmake"),
            None => "",
        });

        let sysroot = host.cxx.iter().find_map(|flag| flag.strip_prefix("--sysroot="));
        let c_library =
            sysroot.iter().flat_map(|root| ["usr/lib64", "usr/lib"].map(|folder| format!("{root}/{folder}")));
        let (c, cxx) = self.host_compilers();
        let hip = match self.device() {
            Some(Device::Nvcc(_)) => "bin/nvcc",
            // It turns CMake's `-x hip` into `-x cuda`.
            Some(Device::Nvidia(_)) => HIP_COMPILER,
            _ => cxx,
        };

        let values = [
            ("C_LIBRARY", &*quoted(&c_library.collect_vec().join(";"))),
            ("ROOT_NAMES", &self.root_names().join(" ")),
            ("MULTIARCH", &self.toolchain.machine.multiarch()),
            ("TOOLKIT", &quoted(self.toolchain.facts.toolkit.as_deref().unwrap_or_default())),
            ("ARCHS", &quoted(&self.cmake_architectures())),
            ("C", c),
            ("CXX", cxx),
            ("CUDA", self.cuda_compiler()),
            ("HIP", hip),
            ("ROOT", &quoted(&self.root)),
        ];
        fill(&text, &values)
    }

    /// For C and for C++, by the names that tell build scripts what they are.
    pub(super) fn host_compilers(&self) -> (&'static str, &'static str) {
        if self.toolchain.host.is_clang { ("bin/clang", "bin/clang++") } else { ("bin/cc", "bin/c++") }
    }

    pub(super) fn cuda_compiler(&self) -> &'static str {
        if self.toolchain.host.is_clang { "bin/clang++" } else { "bin/nvcc" }
    }
}
