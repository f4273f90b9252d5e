//! The releases of ROCm and CUDA, and which go together.

use super::row::Names;
use crate::base::version::{leading, numbers, starts_with};

/// The default set: HIP's releases that work with LLVM 21. Its runtime starts on the oldest machines.
pub const ROCM_6: &str = ">=6.3,<6.5";

/// What a build takes where the default set does not serve it.
pub const NEWEST_ROCM: &str = "7.2";

pub const ROCM_5_OR_6: &str = ">=5.7,<6.5";

/// The first of HIP's headers for NVIDIA that compile with CUDA 13.
pub const HIP_FOR_CUDA_13: &str = ">=7.2,<8";

pub const DEFAULT_CUDA_LINE: &str = "12.9";

/// The newest CCCL that hipCUB's CUB back end compiles with before ROCm 7.
pub const CCCL_FOR_OLD_HIPCUB: &str = "12.6.77";

/// Each series in AMD's apt repository, newest first, with its last patch number.
const AMD_SERIES: &[(&str, u32)] = &[
    ("7.2", 4),
    ("7.1", 1),
    ("7.0", 3),
    ("6.4", 4),
    ("6.3", 4),
    ("6.2", 4),
    ("6.1", 5),
    ("6.0", 3),
    ("5.7", 3),
];

/// The GPUs that Debian compiles ROCm 6's libraries for, by their `X-ROCm-GPU-Architecture`.
pub const DEBIAN_6_GPUS: Names = &[
    "gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx1010", "gfx1030", "gfx1100", "gfx1101", "gfx1102",
];

/// The GPUs that clang knows, and that the default set's runtime cannot load code for.
const AFTER_ROCM_6: Names = &["gfx950", "gfx1152", "gfx1153", "gfx1250", "gfx1251"];

/// Every release that AMD's apt repository may have, newest first.
pub fn amd_releases() -> impl Iterator<Item = String> {
    AMD_SERIES
        .iter()
        .flat_map(|(series, last)| (0..=*last).rev().map(move |patch| format!("{series}.{patch}")))
}

/// `processor` has no features, as in `gfx90a`.
pub fn rocm_6_loads(processor: &str) -> bool {
    !AFTER_ROCM_6.contains(&processor) && !processor.ends_with("-generic")
}

/// The LLVM that reads a release's device libraries, where the default one is too old.
pub fn llvm_for_rocm(release: &str) -> Option<&'static str> {
    let is_newest = starts_with(NEWEST_ROCM, release) || numbers(release) >= numbers(NEWEST_ROCM);
    is_newest.then_some("22")
}

/// The release of payloads that goes with a toolkit, where the default set does not.
pub fn beside_toolkit(release: &str) -> Option<&str> {
    let series = leading(release, 2);
    let is_published = AMD_SERIES.iter().any(|(known, _)| *known == series);
    (numbers(series) >= numbers("7")).then_some(if is_published { series } else { NEWEST_ROCM })
}

/// The newest GCC that the nvcc of a CUDA line accepts, where that is older than the default.
pub fn gcc_for_cuda(line: &str) -> Option<&'static str> {
    match line {
        "12.0" | "12.1" | "12.2" | "12.3" => Some("12"),
        "12.4" | "12.5" | "12.6" => Some("13"),
        _ => None,
    }
}
