//! The built-in dependencies: each one's payloads and libraries on each platform.

use super::Vendor::{self, Amd, Nvidia};

#[rustfmt::skip]
pub const NAMES: [&str; 19] = [
    "hip", "hiprtc", "hsa", "hipcub", "rocprim", "rocthrust", "hipblas", "rocblas", "hipfft", "hiprand", "rocrand",
    "cuda-driver", "cublas", "cufft", "curand", "threads", "openmp", "mpi", "python",
];

pub struct Recipe {
    /// Their headers and library folders are searched.
    pub payloads: &'static [&'static str],
    pub libs: &'static [&'static str],
}

/// Whether it builds on `hip`, and so exists on GPU platforms only.
pub fn needs_gpu(name: &str) -> bool {
    !matches!(name, "hsa" | "threads" | "openmp" | "mpi" | "python")
}

pub fn recipe(name: &str, vendor: Option<Vendor>) -> Option<Recipe> {
    let (payloads, libs): (&[&str], &[&str]) = match (name, vendor) {
        ("threads" | "openmp" | "python", _) => (&[], &[]),
        ("mpi", _) => (&["openmpi"], &["mpi"]),
        ("hsa", _) => (&["hip-runtime-amd"], &["hsa-runtime64"]),
        ("hip", _) | ("rocthrust", Some(Nvidia)) => (&[], &[]),
        ("hiprtc", Some(Amd)) => (&[], &["hiprtc"]),
        ("hiprtc", Some(Nvidia)) => (&["cuda-nvrtc", "cuda-driver"], &["nvrtc", "cuda"]),
        ("hipcub", Some(Amd)) => (&["hipcub", "rocprim"], &[]),
        ("hipcub", Some(Nvidia)) => (&["hipcub"], &[]),
        ("rocprim", Some(Amd)) => (&["rocprim"], &[]),
        ("rocthrust", Some(Amd)) => (&["rocthrust", "rocprim"], &[]),
        ("hipblas", Some(Amd)) => (&["hipblas", "hipblas-common", "rocblas"], &["hipblas"]),
        ("hipblas", Some(Nvidia)) => (&["hipblas", "libcublas"], &["hipblas", "cublas"]),
        ("rocblas", Some(Amd)) => (&["rocblas"], &["rocblas"]),
        ("hipfft", Some(Amd)) => (&["hipfft"], &["hipfft"]),
        ("hipfft", Some(Nvidia)) => (&["hipfft", "libcufft"], &["hipfft", "cufft"]),
        ("hiprand", Some(Amd)) => (&["hiprand", "rocrand"], &["hiprand"]),
        ("hiprand", Some(Nvidia)) => (&["hiprand", "libcurand-runtime"], &["hiprand", "curand"]),
        ("rocrand", Some(Amd)) => (&["rocrand"], &["rocrand"]),
        ("cuda-driver", Some(Nvidia)) => (&["cuda-driver"], &["cuda"]),
        ("cublas", Some(Nvidia)) => (&["libcublas"], &["cublas"]),
        ("cufft", Some(Nvidia)) => (&["libcufft"], &["cufft"]),
        ("curand", Some(Nvidia)) => (&["libcurand-runtime"], &["curand"]),
        _ => return None,
    };
    Some(Recipe { payloads, libs })
}
