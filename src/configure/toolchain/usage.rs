//! What a dependency gives to those that use it.

use std::collections::BTreeMap;

use crate::base::paths::NinjaPath;
use crate::catalog::languages::Language;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub include: Vec<NinjaPath>,
    pub system_include: Vec<NinjaPath>,
    /// Searched last, so that the machine's C library does not shadow the sysroot's.
    pub after_include: Vec<NinjaPath>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    pub host_flags: Vec<String>,
    pub language_flags: BTreeMap<Language, Vec<String>>,
    /// The C++ standard that its headers need, as in `20`.
    pub least_std: Option<u32>,
    pub link_flags: Vec<String>,
    /// Each `-lNAME` or file's path, with the flags that pkg-config put among them.
    pub libs: Vec<String>,
    /// What stands for `libs` in and beside a shared library, where the process must have one copy of them.
    pub shared_libs: Vec<String>,
    /// Files that are linked only if a symbol of theirs is used, and that the machine has its own of at run time.
    pub stubs: Vec<String>,
    /// Searched at link time and at run time.
    pub lib_dirs: Vec<NinjaPath>,
    /// Its system headers can change in place, so depfiles must list them.
    pub has_mutable_headers: bool,
    /// Its shared libraries may have been built against a newer C library than the sysroot's.
    pub has_foreign_libs: bool,
    /// Its archives hold device code, so whatever links them needs the GPU's runtime.
    pub needs_runtime: bool,
    /// That code is relocatable, and so is its users'.
    pub rdc: bool,
    /// Its users' C++ is compiled for the GPU.
    pub cxx_is_for_gpu: bool,
    /// The absolute folder in which a conda package, or one that CMake built, is installed.
    pub prefix: Option<String>,
    /// Its shared libraries load the GPU's runtime, so whatever links them must share that one.
    pub shares_runtime: bool,
}

impl Usage {
    /// Every folder, macro and flag that it adds to a compile.
    pub fn compile_words(&self) -> impl Iterator<Item = &str> {
        let folders = [&self.include, &self.system_include, &self.after_include].into_iter().flatten();
        let flags = [&self.defines, &self.flags, &self.host_flags].into_iter();
        let flags = flags.chain(self.language_flags.values()).flatten();
        folders.map(NinjaPath::as_str).chain(flags.map(String::as_str))
    }

    /// Its prefix, or else the folder that holds its first `include` or `lib`.
    pub fn folder(&self) -> Option<NinjaPath> {
        let above = |folder: &NinjaPath, name: &str| Some(NinjaPath::new(folder.rsplit_once(name)?.0));
        let mut headers = self.system_include.iter().chain(&self.after_include);
        let by_headers = headers.find_map(|folder| above(folder, "/include"));
        self.prefix
            .as_ref()
            .map(NinjaPath::new)
            .or(by_headers)
            .or_else(|| above(self.lib_dirs.first()?, "/lib"))
    }

    pub fn affects_compiles(&self) -> bool {
        self.compile_words().next().is_some() || self.least_std.is_some() || self.cxx_is_for_gpu
    }

    pub fn libs_for(&self, beside_shared: bool) -> &[String] {
        if beside_shared && !self.shared_libs.is_empty() { &self.shared_libs } else { &self.libs }
    }

    pub fn add_system_include(&mut self, folder: NinjaPath) {
        let is_multiarch = folder.starts_with("/usr/include/") && folder.ends_with("-linux-gnu");
        if folder.as_str() == "/usr/include" || is_multiarch {
            self.after_include.push(folder);
        } else {
            self.system_include.push(folder);
        }
    }
}
