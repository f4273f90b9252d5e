//! The built-in dependencies, and the libraries that they rest on.

use itertools::Itertools;

use super::Vendor::{self, Amd, Nvidia};
use super::payloads::{self, CUDA_CCCL, HIP_RUNTIME_AMD, NVJITLINK, OPENMPI, cuda, rocm};
use super::releases::{DEBIAN_6_GPUS, ROCM_5_OR_6};
use super::row::Follows::{self, CudaLibrary, CudaLine, CudaMajorLibrary};
use super::row::{Names, Packages, Payload, amd, conda, debian, payload};

/// Each GPU platform has its own, that of a manifest too.
pub const HIP: &str = "hip";
pub const CUDA: &str = "cuda";

pub const HIPCUB: &str = "hipcub";
pub const CUDA_DRIVER: &str = "cuda-driver";
pub const CURAND: &str = "libcurand-runtime";

/// These come from the selected Python and its environment.
pub const PYTHON: &str = "python";
pub const TORCH: &str = "torch";
pub const PYBIND11: &str = "pybind11";
pub const NANOBIND: &str = "nanobind";
pub const NUMPY: &str = "numpy";
pub const OF_PYTHON: [&str; 5] = [PYTHON, TORCH, PYBIND11, NANOBIND, NUMPY];

/// The dependencies whose headers are precompiled as the toolchain's are.
pub const TEMPLATES: [&str; 3] = [HIPCUB, "rocprim", "rocthrust"];

const fn library(name: &'static str, packages: &'static [Packages]) -> Payload {
    rocm(name, packages).only_for(Amd).in_deps_as(name)
}

/// It takes HIP from the build's own payloads.
const fn conda_rocm(names: Names) -> Packages {
    conda(names).closure().without(&["hip", "hip-devel", "hip-runtime-amd"])
}

/// Debian's `-dev` package leads to the library, whatever its soname.
const fn debian_dev(names: Names) -> Packages {
    debian(names).closure()
}

const HIPCUB_PACKAGES: &[Packages] = &[conda(&["hipcub"]), debian(&["libhipcub-dev"]), amd(&["hipcub-dev"])];

#[rustfmt::skip]
pub static LIBRARIES: &[Payload] = &[
    library(HIPCUB, HIPCUB_PACKAGES).header("hipcub/hipcub.hpp").brings(&["rocprim"]),
    library("rocprim", &[conda(&["rocprim"]), debian(&["librocprim-dev"]), amd(&["rocprim-dev"])])
        .header("rocprim/rocprim.hpp").assumes("cstring", "7"),
    library("rocthrust", &[conda(&["rocthrust"]), debian(&["librocthrust-dev"]), amd(&["rocthrust-dev"])])
        .header("thrust/rocthrust_version.hpp").brings(&["rocprim"]),
    library("rocwmma", &[debian(&["librocwmma-dev"]), amd(&["rocwmma-dev"])])
        .header("rocwmma/rocwmma.hpp").rocm_6_gpus(&[]),

    library("hipblas", &[
        conda_rocm(&["hipblas"]), debian_dev(&["libhipblas-dev"]), amd(&["hipblas-dev", "hipblas"]).loads(&["rocsolver"]),
    ]).header("hipblas/hipblas.h").links(&["hipblas"]).brings(&["hipblas-common", "rocblas"]),
    library("hipblas-common", &[
        conda(&["hipblas-common"]), debian(&["libhipblas-common-dev"]), amd(&["hipblas-common-dev"]),
    ]).default(">=1,<8").header("hipblas-common/hipblas-common.h").not_in_deps(),
    library("hipblaslt", &[debian_dev(&["libhipblaslt-dev"]), amd(&["hipblaslt-dev", "hipblaslt"]).loads(&["roctx"])])
        .header("hipblaslt/hipblaslt.h").links(&["hipblaslt"]).brings(&["hipblas-common"]).rocm_6_gpus(&[]),
    library("rocblas", &[
        conda_rocm(&["rocblas"]), debian_dev(&["librocblas-dev"]), amd(&["rocblas-dev", "rocblas"]).loads(&["roctx"]),
    ]).header("rocblas/rocblas.h").links(&["rocblas"]).rocm_6_gpus(DEBIAN_6_GPUS),

    library("hipsolver", &[
        debian_dev(&["libhipsolver-dev"]), amd(&["hipsolver-dev", "hipsolver"]).loads(&["rocsparse"]),
    ]).header("hipsolver/hipsolver.h").links(&["hipsolver"]).brings(&["rocsolver"]),
    library("rocsolver", &[debian_dev(&["librocsolver-dev"]), amd(&["rocsolver-dev", "rocsolver"])])
        .header("rocsolver/rocsolver.h").links(&["rocsolver"]).brings(&["rocblas"]),
    library("hipsparse", &[debian_dev(&["libhipsparse-dev"]), amd(&["hipsparse-dev", "hipsparse"])])
        .header("hipsparse/hipsparse.h").links(&["hipsparse"]).brings(&["rocsparse"]),
    library("rocsparse", &[debian_dev(&["librocsparse-dev"]), amd(&["rocsparse-dev", "rocsparse"]).loads(&["roctx"])])
        .header("rocsparse/rocsparse.h").links(&["rocsparse"]).rocm_6_gpus(DEBIAN_6_GPUS),

    library("hipfft", &[conda_rocm(&["hipfft"]), debian_dev(&["libhipfft-dev"]), amd(&["hipfft-dev", "hipfft"])])
        .formerly(ROCM_5_OR_6).header("hipfft/hipfft.h").links(&["hipfft"]).brings(&["rocfft"]),
    library("rocfft", &[conda_rocm(&["rocfft"]), debian_dev(&["librocfft-dev"]), amd(&["rocfft-dev", "rocfft"])])
        .header("rocfft/rocfft.h").links(&["rocfft"]),
    library("hiprand", &[conda_rocm(&["hiprand"]), debian_dev(&["libhiprand-dev"]), amd(&["hiprand-dev", "hiprand"])])
        .formerly(ROCM_5_OR_6).header("hiprand/hiprand.h").include(&["include/hiprand"]).links(&["hiprand"])
        .brings(&["rocrand"]),
    library("rocrand", &[conda_rocm(&["rocrand"]), debian_dev(&["librocrand-dev"]), amd(&["rocrand-dev", "rocrand"])])
        .formerly(ROCM_5_OR_6).header("rocrand/rocrand.h").include(&["include/rocrand"]).links(&["rocrand"])
        .rocm_6_gpus(DEBIAN_6_GPUS),

    library("rccl", &[debian_dev(&["librccl-dev"]), amd(&["rccl-dev", "rccl"]).extra(&["rocm-smi-lib"]).loads(&["roctx"])])
        .header("rccl/rccl.h").links(&["rccl"]).rocm_6_gpus(&[]),
    library("roctx", &[debian_dev(&["libroctx-dev"]), amd(&["roctracer-dev", "roctracer"])])
        .header("roctracer/roctx.h").links(&["roctx64"]),

    payload(HIPCUB, ROCM_5_OR_6, HIPCUB_PACKAGES).only_for(Nvidia).follows(Follows::HipNvidia).in_deps_as(HIPCUB)
        .header("hipcub/hipcub.hpp").holds(&["include/hipcub/backend/cub/hipcub.hpp"]).brings(&[CUDA_CCCL]),
    payload("cutlass", "*", &[conda(&["cutlass"])]).only_for(Nvidia).in_deps_as("cutlass").header("cutlass/cutlass.h"),
    cuda(CUDA_DRIVER, CudaLine, &[conda(&["cuda-driver-dev_linux-64"])]).in_deps_as(CUDA_DRIVER).links(&["cuda"]),
    cuda("cuda-nvrtc", CudaLine, &[conda(&["cuda-nvrtc-dev", "cuda-nvrtc"])])
        .in_deps_as("nvrtc").header("nvrtc.h").links(&["nvrtc"]),
    cuda("cuda-nvtx", CudaLine, &[conda(&["cuda-nvtx-dev"])]).in_deps_as("nvtx").header("nvtx3/nvToolsExt.h"),
    cuda("libcublas", CudaLibrary, &[conda(&["libcublas-dev", "libcublas"])])
        .in_deps_as("cublas").header("cublas_v2.h").links(&["cublas"]),
    cuda("libcufft", CudaLibrary, &[conda(&["libcufft-dev", "libcufft"])])
        .in_deps_as("cufft").header("cufft.h").links(&["cufft"]),
    cuda(CURAND, CudaLibrary, &[conda(&["libcurand-dev", "libcurand"])])
        .in_deps_as("curand").header("curand.h").links(&["curand"]),
    cuda("libcusolver", CudaLibrary, &[conda(&["libcusolver-dev", "libcusolver"])])
        .in_deps_as("cusolver").header("cusolverDn.h").links(&["cusolver"]).brings(&["libcublas", "libcusparse"]),
    cuda("libcusparse", CudaLibrary, &[conda(&["libcusparse-dev", "libcusparse"])])
        .in_deps_as("cusparse").header("cusparse.h").links(&["cusparse"]).brings(&[NVJITLINK]),
    cuda(NVJITLINK, CudaLine, &[conda(&["libnvjitlink-dev", "libnvjitlink"])])
        .header("nvJitLink.h").links(&["nvJitLink"]),
    cuda("nccl", CudaMajorLibrary, &[conda(&["nccl"])]).in_deps_as("nccl").header("nccl.h").links(&["nccl"]),
];

/// What a name in `deps` stands for on one platform.
#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    /// The GPUs that it is for, where it is for one vendor's.
    pub vendor: Option<Vendor>,
    pub payloads: Names,
    /// As in `-lNAME`.
    pub links: Names,
}

const fn builtin(name: &'static str, vendor: Option<Vendor>, payloads: Names, links: Names) -> Builtin {
    Builtin { name, vendor, payloads, links }
}

/// The built-in dependencies that are not just one library's row.
static COMPOSED: &[Builtin] = &[
    builtin(HIP, None, &[], &[]),
    builtin(CUDA, Some(Nvidia), &[], &[]),
    builtin("hiprtc", Some(Amd), &[], &["hiprtc"]),
    builtin("hiprtc", Some(Nvidia), &["cuda-nvrtc", CUDA_DRIVER], &["nvrtc", "cuda"]),
    builtin("hsa", None, &[HIP_RUNTIME_AMD], &["hsa-runtime64"]),
    builtin("threads", None, &[], &[]),
    builtin("openmp", None, &[], &[]),
    builtin("mpi", None, &[OPENMPI], &["mpi"]),
    builtin(PYTHON, None, &[], &[]),
    builtin(TORCH, None, &[], &[]),
    builtin(PYBIND11, None, &[], &[]),
    builtin(NANOBIND, None, &[], &[]),
    builtin(NUMPY, None, &[], &[]),
    builtin("cublaslt", Some(Nvidia), &["libcublas"], &["cublasLt"]),
    builtin("rocthrust", Some(Nvidia), &[], &[]),
    // No source has the first payload of these built for NVIDIA: it is a `path` pin's or a toolkit's.
    builtin("hipblas", Some(Nvidia), &["hipblas", "libcublas"], &["hipblas", "cublas"]),
    builtin("hipfft", Some(Nvidia), &["hipfft", "libcufft"], &["hipfft", "cufft"]),
    builtin("hiprand", Some(Nvidia), &["hiprand", CURAND], &["hiprand", "curand"]),
];

fn builtins() -> impl Iterator<Item = Builtin> {
    let of_row = |row: &'static Payload| {
        Some(builtin(row.dependency?, row.home(), std::slice::from_ref(&row.name), row.links))
    };
    COMPOSED.iter().copied().chain(LIBRARIES.iter().filter_map(of_row))
}

pub fn names() -> Vec<&'static str> {
    builtins().map(|builtin| builtin.name).unique().collect()
}

pub fn exists(name: &str) -> bool {
    builtins().any(|builtin| builtin.name == name)
}

pub fn find(name: &str, vendor: Option<Vendor>) -> Option<Builtin> {
    builtins().find(|builtin| builtin.name == name && (builtin.vendor.is_none() || builtin.vendor == vendor))
}

/// A vendor on whose GPUs it exists, unless every platform can have it.
pub fn home(name: &str) -> Option<Vendor> {
    builtins().find(|builtin| builtin.name == name)?.vendor
}

/// Whether it builds on `hip` or `cuda`, and so exists on GPU platforms only.
pub fn needs_gpu(name: &str) -> bool {
    name == HIP || home(name).is_some()
}

/// Whether it needs HIP's headers on NVIDIA too, where CUDA's own libraries do without.
pub fn needs_hip(name: &str) -> bool {
    needs_gpu(name) && find(name, Some(Amd)).is_some()
}

/// The names of AMD's own CMake package for it and of that package's target, if there is one.
pub fn cmake_names(name: &str) -> Option<(&str, String)> {
    let namespace = match name {
        "hsa" => return Some(("hsa-runtime64", "hsa-runtime64::hsa-runtime64".to_owned())),
        "hip" | "roctx" => return None,
        "hiprtc" => "hiprtc",
        "hipcub" | "hipfft" | "hiprand" => "hip",
        _ if find(name, Some(Amd))?.vendor == Some(Amd) => "roc",
        _ => return None,
    };
    Some((name, format!("{namespace}::{name}")))
}

impl Builtin {
    /// Its payloads, and all that those bring from any source.
    pub fn all_payloads(&self) -> Vec<&'static str> {
        let mut names = self.payloads.to_vec();
        let mut next = 0;
        while let Some(name) = names.get(next) {
            let brought = payloads::find(name, self.vendor).map_or(&[][..], |row| row.brings);
            names = names.iter().chain(brought).copied().unique().collect();
            next += 1;
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_name_only_payloads_that_exist() {
        for row in payloads::all() {
            let loaded = row.packages.iter().flat_map(|packages| packages.loads);
            for name in row.brings.iter().chain(loaded) {
                assert!(payloads::find(name, row.vendor).is_some(), "`{}` names `{name}`", row.name);
            }
        }
        for name in builtins().flat_map(|builtin| builtin.payloads) {
            assert!(payloads::names().contains(name), "{name}");
        }
    }

    #[test]
    fn each_of_amds_libraries_has_a_cmake_package() {
        let amds = builtins().filter(|it| it.vendor == Some(Amd) && it.name != "roctx");
        amds.for_each(|builtin| assert!(cmake_names(builtin.name).is_some(), "{}", builtin.name));

        assert_eq!(cmake_names("hipblas"), Some(("hipblas", "roc::hipblas".to_owned())));
        assert_eq!(cmake_names("cublas").or(cmake_names("threads")), None);
    }

    #[test]
    fn a_dependency_has_what_its_payloads_bring() {
        assert_eq!(
            find("hipsolver", Some(Amd)).unwrap().all_payloads(),
            ["hipsolver", "rocsolver", "rocblas"]
        );
        assert!(find("cusolver", Some(Amd)).is_none() && find("cusolver", None).is_none());
    }
}
