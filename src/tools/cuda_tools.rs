//! NVIDIA's tools that no build needs. They are fetched on first use.

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::base::version::{is_prefix, leading};
use crate::catalog::payloads::{CUDA_CUOBJDUMP, CUDA_NVCC, CUDA_NVDISASM};
use crate::driver::generation::{Generation, Resolved};

/// What reads device code.
pub struct CudaTools {
    pub cuobjdump: PathBuf,
    pub nvdisasm: PathBuf,
}

impl CudaTools {
    pub fn find(generation: &mut Generation, build: usize) -> Result<Self> {
        Ok(Self {
            cuobjdump: program(generation, build, CUDA_CUOBJDUMP, "cuobjdump")?,
            nvdisasm: program(generation, build, CUDA_NVDISASM, "nvdisasm")?,
        })
    }
}

/// The pinned payload's, or else the toolkit's, or else that of the payload for the build's line of CUDA.
pub fn program(generation: &mut Generation, build: usize, payload: &str, name: &str) -> Result<PathBuf> {
    let Resolved { build, toolchain, .. } = &generation.builds[build];
    let facts = &toolchain.facts;

    let of_toolkit = facts.toolkit.as_ref().map(|root| Path::new(root).join("bin").join(name));
    if let Some(program) = of_toolkit.filter(|it| it.is_file() && !build.pins.contains_key(payload)) {
        return Ok(program);
    }

    let compiler = facts.payloads.get(CUDA_NVCC).map(|nvcc| leading(&nvcc.version, 2));
    let line = compiler.filter(|line| is_prefix(line)).or(build.accel.cuda.as_deref());
    Ok(generation.provider.cuda_helper(payload, &build.pins, line)?.join("bin").join(name))
}
