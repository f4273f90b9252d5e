//! The built-in dependencies: each one's payloads and libraries on each platform.

use crate::base::error::{Error, Result};
use crate::manifest::grammar::accel::Platform;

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

pub fn recipe(name: &str, platform: &Platform) -> Result<Recipe> {
    use Platform::{Amd, Cpu, Nvidia};
    let (payloads, libs): (&[&str], &[&str]) = match (name, platform) {
        ("threads" | "openmp" | "python", _) => (&[], &[]),
        ("mpi", _) => (&["openmpi"], &["mpi"]),
        ("hsa", _) => (&["hip-runtime-amd"], &["hsa-runtime64"]),
        (_, Cpu) => {
            return Err(Error::new(format!("`{name}` needs a GPU platform, and this build is for `cpu`"))
                .help("name a GPU in `accel`, or move this dependency under the target's `when.gpu`"));
        }
        ("hip", _) | ("rocthrust", Nvidia) => (&[], &[]),
        ("hiprtc", Amd) => (&[], &["hiprtc"]),
        ("hiprtc", Nvidia) => (&["cuda-nvrtc", "cuda-driver"], &["nvrtc", "cuda"]),
        ("hipcub", Amd) => (&["hipcub", "rocprim"], &[]),
        ("hipcub", Nvidia) => (&["hipcub"], &[]),
        ("rocprim", Amd) => (&["rocprim"], &[]),
        ("rocthrust", Amd) => (&["rocthrust", "rocprim"], &[]),
        ("hipblas", Amd) => (&["hipblas", "hipblas-common", "rocblas"], &["hipblas"]),
        ("hipblas", Nvidia) => (&["hipblas", "libcublas"], &["hipblas", "cublas"]),
        ("rocblas", Amd) => (&["rocblas"], &["rocblas"]),
        ("hipfft", Amd) => (&["hipfft"], &["hipfft"]),
        ("hipfft", Nvidia) => (&["hipfft", "libcufft"], &["hipfft", "cufft"]),
        ("hiprand", Amd) => (&["hiprand", "rocrand"], &["hiprand"]),
        ("hiprand", Nvidia) => (&["hiprand", "libcurand-runtime"], &["hiprand", "curand"]),
        ("rocrand", Amd) => (&["rocrand"], &["rocrand"]),
        ("cuda-driver", Nvidia) => (&["cuda-driver"], &["cuda"]),
        ("cublas", Nvidia) => (&["libcublas"], &["cublas"]),
        ("cufft", Nvidia) => (&["libcufft"], &["cufft"]),
        ("curand", Nvidia) => (&["libcurand-runtime"], &["curand"]),
        _ => {
            let platform = platform.name();
            let home = if name.starts_with("cu") { "nvidia" } else { "amd" };
            return Err(Error::new(format!("`{name}` does not exist on platform `{platform}`"))
                .help(format!("move this dependency under the target's `when.{home}`")));
        }
    };
    Ok(Recipe { payloads, libs })
}
