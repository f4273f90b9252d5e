//! The layouts of ROCm: AMD's packages of each era, its tarballs and wheels, Debian's, Fedora's, Gentoo's and conda's.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::bytes::Regex;

use super::libraries;
use super::search::{Patterns, ToolkitSearch, above, expand, header_version, library_version};
use crate::base::version;
use crate::catalog::Vendor;
use crate::catalog::payloads::{HIP_AMD, HIP_RUNTIME_AMD, LLVM, ROCM_DEVICE_LIBS};

pub const SYSTEM_ROOTS: Patterns = &["opt/rocm", "opt/rocm-*", "usr/local", "usr"];

/// Where `/opt/rocm` keeps a release, since 7.14. `core` is a link to the chosen one.
pub const RELEASES: Patterns = &["core", "core-*"];

const LIB_DIRS: Patterns = &["lib", "lib64", "lib/ARCH-linux-gnu", "hip/lib"];

const HEADERS: Patterns = &["include/hip/hip_version.h", "hip/include/hip/hip_version.h"];

const RUNTIME: Patterns = &[
    "lib/libamdhip64.so",
    "lib64/libamdhip64.so",
    "lib/ARCH-linux-gnu/libamdhip64.so",
    "hip/lib/libamdhip64.so",
];

pub const BITCODE: Patterns = &[
    "amdgcn/bitcode/ockl.bc",
    "lib*/amdgcn/bitcode/ockl.bc",
    "lib*/llvm/amdgcn/bitcode/ockl.bc",
    "lib*/llvm/lib/clang/*/lib/amdgcn/bitcode/ockl.bc",
    "llvm/lib/clang/*/lib/amdgcn/bitcode/ockl.bc",
    "lib*/rocm/llvm/lib/clang/*/amdgcn/bitcode/ockl.bc",
    "lib*/rocm/llvm/lib/clang/*/lib/amdgcn/bitcode/ockl.bc",
    "lib/ARCH-linux-gnu/amdgcn/bitcode/ockl.bc",
    "lib/llvm-*/lib/clang/*/amdgcn/bitcode/ockl.bc",
    "lib*/clang/*/amdgcn/bitcode/ockl.bc",
    "lib*/clang/*/lib/amdgcn/bitcode/ockl.bc",
];

/// A clang that is there for ROCm alone.
const OWN_CLANG: Patterns = &["lib*/llvm/bin/clang++", "llvm/bin/clang++", "lib*/rocm/llvm/bin/clang++"];

/// A clang of the distribution, which may hold several.
const ANY_CLANG: Patterns = &["bin/clang++", "lib/llvm-*/bin/clang++", "lib/llvm/*/bin/clang++"];

pub fn survey(search: &mut ToolkitSearch) {
    let root = search.root.clone();

    let header = search.essential("HIP's headers", HEADERS);
    let hip = header.as_deref().and_then(|header| header_version(header, "HIP_VERSION"));
    let mut runtime = search.essential("the HIP runtime", RUNTIME);
    if let Some(header) = &header {
        search.add(HIP_AMD, hip.clone(), above(header, 3));
        // With no headers, a runtime under its soname alone was installed to run programs, not to build them.
        runtime = runtime.or_else(|| search.library(LIB_DIRS, "amdhip64"));
    }

    let runtime_version = runtime.as_deref().and_then(library_version).or(hip.clone());
    if let Some(runtime) = &runtime {
        search.add(HIP_RUNTIME_AMD, runtime_version.clone(), &root);
        search.add_library(HIP_RUNTIME_AMD, runtime);
    }
    let of_hip = runtime_version.map(|hip| version::leading(&hip, 2).to_owned());
    search.release = stated_release(search).or(of_hip);

    let bitcode = search.essential("the device libraries", BITCODE);
    if let Some(bitcode) = &bitcode {
        // Bitcode states no version, and is released with HIP.
        search.add(ROCM_DEVICE_LIBS, hip, above(bitcode, 1));
    }
    if let Some(clang) = clang(search, bitcode.as_deref()) {
        let prefix = above(&clang, 2);
        search.add(LLVM, clang_version(prefix), prefix);
    }

    let lib_dirs = LIB_DIRS.iter().map(|folder| folder.to_string()).collect_vec();
    libraries::survey(search, Vendor::Amd, &[""], &lib_dirs);
}

/// AMD's builds state it as in `6.4.1-83` or `7.14.0a20260430`.
fn stated_release(search: &mut ToolkitSearch) -> Option<String> {
    let text = fs::read_to_string(search.first([".info/version"])?).ok()?;
    let numbers = version::numbers_in(&text);
    Some(numbers.get(..3)?.iter().join("."))
}

/// The name of its resource folder.
fn clang_version(prefix: &Path) -> Option<String> {
    let headers = expand(prefix, "lib*/clang/*/include").into_iter().next()?;
    Some(above(&headers, 1).file_name()?.to_str()?.to_owned())
}

/// The clang that goes with the device libraries: an older one cannot read them, and a newer one
/// calls functions that they lack.
fn clang(search: &mut ToolkitSearch, bitcode: Option<&Path>) -> Option<PathBuf> {
    let around_bitcode = bitcode.into_iter().flat_map(Path::ancestors);
    let around_bitcode = around_bitcode.filter_map(|folder| folder.strip_prefix(&search.root).ok()?.to_str());
    let around_bitcode = around_bitcode.filter(|folder| !folder.is_empty());
    let mut places: Vec<String> = OWN_CLANG.iter().map(|&place| place.into()).collect();
    places.extend(around_bitcode.map(|folder| format!("{folder}/bin/clang++")));
    if let Some(major) = hipcc_clang(&search.root) {
        places.extend([format!("lib/llvm-{major}/bin/clang++"), format!("lib/llvm/{major}/bin/clang++")]);
    }
    places.extend(ANY_CLANG.iter().map(|&place| place.into()));
    search.first(places)
}

/// The major version of the clang that a distribution's `hipcc` runs.
fn hipcc_clang(root: &Path) -> Option<String> {
    let mention = Regex::new(r"(?:clang\+\+-|lib/llvm[-/])([0-9]+)").ok()?;
    ["bin/hipcc.pl", "bin/hipvars.pm", "bin/hipcc"].iter().find_map(|file| {
        let text = fs::read(root.join(file)).ok()?;
        String::from_utf8(mention.captures(&text)?[1].to_vec()).ok()
    })
}
