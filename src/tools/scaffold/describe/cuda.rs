//! Tells CUDA from HIP, and finds what only nvcc compiles.

use super::Summary;
use super::unit::Unit;
use crate::base::version::numbers;
use crate::catalog::Vendor;
use crate::manifest::grammar::accel::{Accel, Platform};

/// The GPUs that the manifest is for. Before the user has said, they may be any.
#[derive(Clone, Copy)]
pub struct Gpus<'a>(pub Option<&'a [Accel]>);

impl Gpus<'_> {
    fn has_nvidia(self) -> bool {
        self.0.is_none_or(|all| all.iter().any(|accel| accel.platform == Platform::Nvidia))
    }

    pub fn has_amd(self) -> bool {
        self.0.is_none_or(|all| all.iter().any(|accel| accel.platform.vendor() == Some(Vendor::Amd)))
    }

    fn has_cuda_13(self) -> bool {
        let mut lines = self.0.into_iter().flatten().filter_map(|accel| accel.cuda.as_deref());
        lines.any(|line| numbers(line) >= numbers("13"))
    }
}

/// Marks the sources that are CUDA, or leaves them out where no build could compile them.
pub fn mark(units: &mut Vec<Unit>, gpus: Gpus, summary: &mut Summary) {
    // Kernels that name neither runtime go with the rest of the tree.
    let is_all_cuda = gpus.has_nvidia()
        && (!gpus.has_amd() || units.iter().any(Unit::names_cuda))
        && !units.iter().any(Unit::names_hip);
    for unit in units.iter_mut() {
        unit.is_cuda = (is_all_cuda && unit.has_device_code()) || (unit.names_cuda() && !unit.names_hip());
    }

    for unit in units.extract_if(.., |unit| unit.is_cuda && !gpus.has_nvidia()) {
        summary.leave_out(
            &unit.path,
            "CUDA, not HIP; name an NVIDIA GPU in `--accel`, or convert it with `hipify-perl`",
        );
    }
}

/// Why the default clang would not compile the tree's CUDA.
pub fn need_for_nvcc(units: &[Unit], gpus: Gpus) -> Option<&'static str> {
    let cuda = || units.iter().filter(|unit| unit.is_cuda);
    if cuda().any(|unit| unit.mentions("__managed__")) {
        Some("`__managed__` variables")
    } else if cuda().any(Unit::launches_on_device) {
        Some("kernels that launch kernels")
    } else {
        (cuda().next().is_some() && gpus.has_cuda_13()).then_some("CUDA 13")
    }
}
