//! The payloads that make up toolchains. Those of libraries are in `libraries`.

use itertools::Itertools;

use super::row::{Follows, Names, Packages, Payload, amd, conda, debian, payload};
use super::{Vendor, libraries, releases};

pub const LLVM: &str = "llvm";
pub const LIBSTDCXX: &str = "libstdcxx";
pub const SYSROOT: &str = "sysroot";
pub const GCC: &str = "gcc";
pub const NINJA: &str = "ninja";
pub const CMAKE: &str = "cmake";
pub const HIPIFY: &str = "hipify";
pub const OPENMPI: &str = "openmpi";
pub const HIP_AMD: &str = "hip-amd";
pub const HIP_RUNTIME_AMD: &str = "hip-runtime-amd";
pub const ROCM_DEVICE_LIBS: &str = "rocm-device-libs";
pub const ROCM_SYSTEM_LIBS: &str = "rocm-system-libs";
pub const HIP_NVIDIA: &str = "hip-nvidia";
pub const CUDA_NVCC: &str = "cuda-nvcc";
pub const CUDA_CUDART: &str = "cuda-cudart";
pub const CUDA_CCCL: &str = "cuda-cccl";
pub const CUDA_PROFILER_API: &str = "cuda-profiler-api";
pub const CUDA_CUOBJDUMP: &str = "cuda-cuobjdump";
pub const CUDA_NVDISASM: &str = "cuda-nvdisasm";
pub const CUDA_SANITIZER: &str = "cuda-sanitizer";
pub const CURAND_HEADERS: &str = "libcurand";
pub const NVJITLINK: &str = "libnvjitlink";

/// No payload itself: its pin is the release of all that follow ROCm.
pub const ROCM: &str = "rocm";

/// What every build with clang needs, every one for AMD, and every one for NVIDIA, where HIP adds its headers.
pub const CLANG: Names = &[LLVM, LIBSTDCXX, SYSROOT];
pub const AMD: Names = &[HIP_AMD, HIP_RUNTIME_AMD, ROCM_DEVICE_LIBS];
pub const CUDA: Names = &[CUDA_NVCC, CUDA_CUDART, CUDA_CCCL, CUDA_PROFILER_API, CURAND_HEADERS];

pub(super) const fn rocm(name: &'static str, packages: &'static [Packages]) -> Payload {
    payload(name, releases::ROCM_6, packages).follows(Follows::Rocm)
}

pub(super) const fn cuda(name: &'static str, follows: Follows, packages: &'static [Packages]) -> Payload {
    payload(name, "*", packages).follows(follows)
}

const HIP_HEADERS: &[Packages] = &[conda(&["hip-devel"]), debian(&["libamdhip64-dev"]), amd(&["hip-dev"])];

#[rustfmt::skip]
static TOOLCHAIN: &[Payload] = &[
    payload(LLVM, "21", &[
        conda(&["clangxx", "lld", "clang-tools", "llvm-tools", "compiler-rt", "llvm-openmp"]).closure().without(&[
            "binutils", "binutils_impl_linux-64", "gcc_impl_linux-64", "libgcc-devel_linux-64",
            "libstdcxx-devel_linux-64", "sysroot_linux-64",
            // No tool that a build runs needs it, and its newest build brings a second LLVM.
            "libclang13",
        ]),
    ]),
    // The runtime is the newest, since a process has one and other payloads' libraries need it too.
    payload(LIBSTDCXX, "14.3", &[
        conda(&["libstdcxx-devel_linux-64", "libgcc-devel_linux-64"])
            .extra(&["libstdcxx", "libgcc"]).closure().without(&["_openmp_mutex"]),
    ]),
    payload(SYSROOT, "2.28", &[conda(&["sysroot_linux-64"]).closure().without(&["tzdata"])]),
    payload(GCC, "14.3", &[
        conda(&["gxx_impl_linux-64"]).extra(&["sysroot_linux-64 2.28.*"]).closure().without(&["tzdata"]),
    ]),
    payload(NINJA, ">=1.11", &[conda(&["ninja"]).closure()]),
    payload(CMAKE, ">=3.28", &[conda(&["cmake"]).closure()]),
    payload(HIPIFY, "*", &[debian(&["hipify-perl"]), amd(&["hipify-clang"])]).holds(&["bin/hipify-perl"]),
    payload(OPENMPI, "5", &[conda(&["openmpi"]).closure()]).links(&["mpi"]),

    rocm(HIP_AMD, HIP_HEADERS)
        .holds(&["include/hip/hip_version.h", "include/hip/amd_detail/amd_hip_runtime.h"]),
    rocm(HIP_RUNTIME_AMD, &[
        conda(&["hip-runtime-amd"]).closure(),
        debian(&["libamdhip64-dev"]).extra(&["libhsa-runtime-dev", "libamd-comgr-dev"]).closure(),
        amd(&["hip-runtime-amd", "comgr", "hsa-rocr"])
            .extra(&["hsa-rocr-dev", "rocprofiler-register", "rocm-core"])
            .loads(&[ROCM_SYSTEM_LIBS]),
    ]).holds(&["lib/libamdhip64.so*"]),
    rocm(ROCM_DEVICE_LIBS, &[
        conda(&["rocm-device-libs"]), debian(&["rocm-device-libs-*"]), amd(&["rocm-device-libs"]),
    ]).holds(&["**/amdgcn/bitcode/ocml.bc"]),
    // What AMD's runtime takes from Ubuntu. Of elfutils it needs libelf alone, and not the debuginfod client.
    payload(ROCM_SYSTEM_LIBS, "2", &[
        conda(&["libdrm"]).extra(&["elfutils", "libnuma"]).closure().without(&[
            "gnutls", "libarchive", "libcurl", "libgcc", "libgcc-ng", "libmicrohttpd", "libsqlite", "libstdcxx",
            "libstdcxx-ng",
        ]),
    ]),

    // NVIDIA's side reads `amd_detail` too.
    payload(HIP_NVIDIA, ">=5.7,<8", HIP_HEADERS).holds(&[
        "include/hip/nvidia_detail/nvidia_hip_runtime.h", "include/hip/hip_version.h", "include/hip/amd_detail/*",
    ]),
    cuda(CUDA_NVCC, Follows::CudaLine, &[
        conda(&[
            "cuda-nvcc-tools", "cuda-nvvm-impl", "cuda-nvvm-tools", "cuda-crt-tools",
            "cuda-crt-dev_linux-64", "cuda-nvcc-dev_linux-64",
        ]),
        // Before CUDA 12.2 the same files came in fewer packages.
        conda(&["cuda-nvcc-tools", "cuda-nvcc-impl", "cuda-nvcc-dev_linux-64"]),
    ]),
    cuda(CUDA_CUDART, Follows::CudaLine, &[
        conda(&[
            "cuda-cudart-dev_linux-64", "cuda-cudart-static_linux-64", "cuda-cudart_linux-64",
            "cuda-driver-dev_linux-64",
        ]),
    ]),
    cuda(CUDA_CCCL, Follows::CudaMajor, &[conda(&["cuda-cccl_linux-64"])]),
    cuda(CUDA_PROFILER_API, Follows::CudaLine, &[conda(&["cuda-profiler-api"])]),
    cuda(CURAND_HEADERS, Follows::CudaLibrary, &[conda(&["libcurand-dev"])]),

    // No build needs these.
    cuda(CUDA_CUOBJDUMP, Follows::CudaLine, &[conda(&["cuda-cuobjdump"])]),
    cuda(CUDA_NVDISASM, Follows::CudaLine, &[conda(&["cuda-nvdisasm"])]),
    cuda(CUDA_SANITIZER, Follows::CudaLine, &[conda(&["cuda-sanitizer-api"])]),
];

pub fn all() -> impl Iterator<Item = &'static Payload> {
    TOOLCHAIN.iter().chain(libraries::LIBRARIES)
}

/// What `[payloads]` can pin.
pub fn names() -> Vec<&'static str> {
    all().map(|payload| payload.name).chain([ROCM]).unique().collect()
}

pub fn find(name: &str, vendor: Option<Vendor>) -> Option<&'static Payload> {
    all().find(|payload| payload.name == name && (payload.vendor.is_none() || payload.vendor == vendor))
}

/// Whether a build for AMD takes the payload from its release of ROCm.
pub fn follows_rocm(name: &str) -> bool {
    find(name, Some(Vendor::Amd)).is_some_and(|row| row.follows == Follows::Rocm)
}
