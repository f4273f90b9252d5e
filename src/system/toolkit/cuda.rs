//! The layouts of CUDA: NVIDIA's installer, HPC SDK and wheels, Debian's packages and conda's.

use std::fs;
use std::path::Path;

use super::libraries::{self, prefix_of};
use super::search::{Patterns, ToolkitSearch, above, defined, header_version};
use crate::catalog::Vendor;
use crate::catalog::payloads::{
    CUDA_CCCL, CUDA_CUDART, CUDA_NVCC, CUDA_PROFILER_API, CURAND_HEADERS, HIP_NVIDIA,
};

pub const SYSTEM_ROOTS: Patterns = &["usr/local/cuda", "usr/local/cuda-*", "opt/cuda", "usr"];

const ASSEMBLER: Patterns = &["bin/ptxas"];

const LIBDEVICE: Patterns = &["nvvm/libdevice/libdevice.10.bc", "lib/cuda/nvvm/libdevice/libdevice.10.bc"];

const HEADERS: Patterns = &[
    "include/cuda_runtime_api.h",
    "targets/ARCH-linux/include/cuda_runtime_api.h",
    "targets/sbsa-linux/include/cuda_runtime_api.h",
];

/// Folders above `include` and the libraries.
const PREFIXES: Patterns = &["", "targets/ARCH-linux/", "targets/sbsa-linux/"];

/// The parts that are nothing but headers, and one of each. CUDA 13 moved CCCL into a folder of its own.
const HEADERS_ALONE: [(&str, &str); 4] = [
    (CUDA_CCCL, "cccl/cub/version.cuh"),
    (CUDA_CCCL, "cub/version.cuh"),
    (CUDA_PROFILER_API, "cuda_profiler_api.h"),
    // clang reads this one whether or not the program links cuRAND.
    (CURAND_HEADERS, "curand_mtgp32_kernel.h"),
];

pub fn survey(search: &mut ToolkitSearch) {
    let root = search.root.clone();

    let header = search.essential("CUDA's headers", HEADERS);
    let number = header.as_deref().and_then(|header| defined(header, ["CUDART_VERSION".to_owned()]));
    let line = number.map(|[number]| format!("{}.{}", number / 1000, number / 10 % 100));
    let version = |payload: &str| stated_version(&root, &payload.replace('-', "_")).or(line.clone());
    search.cuda_line = line.clone();
    search.host_compiler = search.first(["bin/ARCH-conda-linux-gnu-g++", "bin/g++"]);

    if search.essential("the assembler", ASSEMBLER).is_some() && search.first(LIBDEVICE).is_some() {
        search.first(["bin/nvcc"]);
        search.add(CUDA_NVCC, version(CUDA_NVCC), &root);
    }

    let runtime = search.first(lib_dirs().iter().map(|folder| format!("{folder}/libcudart_static.a")));
    if let (Some(header), Some(runtime)) = (&header, runtime) {
        search.add(CUDA_CUDART, version(CUDA_CUDART), above(header, 2));
        search.add_library(CUDA_CUDART, &runtime);
    }

    for (payload, header) in HEADERS_ALONE {
        if let Some(prefix) = prefix_of(search, PREFIXES, header) {
            search.add(payload, version(payload), &prefix);
        }
    }

    if let Some(prefix) = prefix_of(search, PREFIXES, "hip/nvidia_detail/nvidia_hip_runtime.h") {
        let header = search.first(PREFIXES.iter().map(|prefix| format!("{prefix}include/hip/hip_version.h")));
        search.add(HIP_NVIDIA, header.and_then(|header| header_version(&header, "HIP_VERSION")), &prefix);
    }
    survey_libraries(search);
}

pub fn survey_libraries(search: &mut ToolkitSearch) {
    libraries::survey(search, Vendor::Nvidia, PREFIXES, &lib_dirs());
}

fn lib_dirs() -> Vec<String> {
    let folders = itertools::iproduct!(PREFIXES, ["lib64", "lib", "lib/ARCH-linux-gnu"]);
    folders.map(|(prefix, folder)| format!("{prefix}{folder}")).collect()
}

/// A component's version in the list that NVIDIA's installer leaves.
fn stated_version(root: &Path, component: &str) -> Option<String> {
    let list: serde_json::Value = serde_json::from_slice(&fs::read(root.join("version.json")).ok()?).ok()?;
    Some(list[component]["version"].as_str()?.to_owned())
}
