//! The layouts of CUDA: NVIDIA's installer, HPC SDK and wheels, Debian's packages and conda's.

use std::fs;
use std::path::{Path, PathBuf};

use super::search::{Places, Search, above, defined, header_version, library_version};

pub const SYSTEM_ROOTS: Places = &["usr/local/cuda", "usr/local/cuda-*", "opt/cuda", "usr"];

const ASSEMBLER: Places = &["bin/ptxas"];

const LIBDEVICE: Places = &["nvvm/libdevice/libdevice.10.bc", "lib/cuda/nvvm/libdevice/libdevice.10.bc"];

const HEADERS: Places = &[
    "include/cuda_runtime_api.h",
    "targets/ARCH-linux/include/cuda_runtime_api.h",
    "targets/sbsa-linux/include/cuda_runtime_api.h",
];

/// Folders above `include` and the libraries.
const PREFIXES: Places = &["", "targets/ARCH-linux/", "targets/sbsa-linux/"];

/// Each library's payload, header and shared object.
const LIBRARIES: [(&str, &str, &str); 5] = [
    ("cuda-driver", "cuda.h", "cuda"),
    ("cuda-nvrtc", "nvrtc.h", "nvrtc"),
    ("libcublas", "cublas_v2.h", "cublas"),
    ("libcufft", "cufft.h", "cufft"),
    ("libcurand-runtime", "curand.h", "curand"),
];

pub fn survey(search: &mut Search) {
    let root = search.root.clone();
    let header = search.essential("CUDA's headers", HEADERS);
    let release = header.as_deref().and_then(|header| defined(header, ["CUDART_VERSION".to_owned()]));
    let release = release.map(|[number]| format!("{}.{}", number / 1000, number / 10 % 100));
    search.cuda_line = release.clone();
    search.host_compiler = search.first(["bin/ARCH-conda-linux-gnu-g++", "bin/g++"]);
    let version = |component| stated_version(&root, component).or(release.clone());

    if search.essential("the assembler", ASSEMBLER).is_some() && search.first(LIBDEVICE).is_some() {
        search.first(["bin/nvcc"]);
        search.add("cuda-nvcc", version("cuda_nvcc"), &root);
    }
    let runtime = search.first(lib_dirs("/libcudart_static.a"));
    if let (Some(header), Some(runtime)) = (&header, runtime) {
        search.add("cuda-cudart", version("cuda_cudart"), above(header, 2));
        search.add_library("cuda-cudart", &runtime);
    }
    // CUDA 13 moved CCCL into a folder of its own.
    if let Some(prefix) =
        prefix_of(search, "cub/version.cuh").or_else(|| prefix_of(search, "cccl/cub/version.cuh"))
    {
        search.add("cuda-cccl", version("cuda_cccl"), &prefix);
    }
    if let Some(prefix) = prefix_of(search, "cuda_profiler_api.h") {
        search.add("cuda-profiler-api", version("cuda_profiler_api"), &prefix);
    }
    // clang reads a header of cuRAND's whether or not the program links it.
    if let Some(prefix) = prefix_of(search, "curand_mtgp32_kernel.h") {
        search.add("libcurand", version("libcurand"), &prefix);
    }
    for (payload, header, name) in LIBRARIES {
        let Some(prefix) = prefix_of(search, header) else { continue };
        let folders = lib_dirs(if payload == "cuda-driver" { "/stubs" } else { "" });
        let Some(shared) = search.library(&folders, name) else { continue };

        search.add(payload, library_version(&shared).or(release.clone()), &prefix);
        search.add_library(payload, &shared);
    }
    if let Some(prefix) = prefix_of(search, "hip/nvidia_detail/nvidia_hip_runtime.h") {
        let header = search.first(PREFIXES.iter().map(|prefix| format!("{prefix}include/hip/hip_version.h")));
        search.add("hip-nvidia", header.and_then(|header| header_version(&header, "HIP_VERSION")), &prefix);
    }
    if let Some(prefix) = prefix_of(search, "hipcub/backend/cub/hipcub.hpp") {
        let version = header_version(&prefix.join("include/hipcub/hipcub_version.hpp"), "HIPCUB_VERSION");
        search.add("hipcub", version, &prefix);
    }
}

/// The folder whose `include` holds the header.
fn prefix_of(search: &mut Search, header: &str) -> Option<PathBuf> {
    let file = search.first(PREFIXES.iter().map(|prefix| format!("{prefix}include/{header}")))?;
    Some(above(&file, header.split('/').count() + 1).to_owned())
}

/// Each folder of libraries, with `suffix` after it.
fn lib_dirs(suffix: &str) -> Vec<String> {
    let folders = itertools::iproduct!(PREFIXES, ["lib64", "lib", "lib/ARCH-linux-gnu"]);
    folders.map(|(prefix, folder)| format!("{prefix}{folder}{suffix}")).collect()
}

/// A component's version in the list that NVIDIA's installer leaves.
fn stated_version(root: &Path, component: &str) -> Option<String> {
    let list: serde_json::Value = serde_json::from_slice(&fs::read(root.join("version.json")).ok()?).ok()?;
    Some(list[component]["version"].as_str()?.to_owned())
}
