//! clang for NVIDIA GPUs, through its CUDA back end.

use super::cuda::{self, Cuda};
use super::{Device, Hip, HostCompiler, Nvidia, Parts, Probes, clang};
use crate::base::error::Result;
use crate::base::version;
use crate::catalog::payloads::{CUDA_NVCC, LLVM};
use crate::configure::selection::Build;

pub fn resolve(
    build: &Build,
    parts: &Parts,
    host: &HostCompiler,
    probes: &Probes,
    cuda: Cuda,
) -> Result<Hip> {
    let ptxas = format!("{}/ptxas", cuda.bin);
    let mut language = cuda.clang_language();
    language.extend((cuda.bin != format!("{}/bin", cuda.root)).then(|| format!("-B{}", cuda.bin)));

    let compiled = clang::processors(host, probes, "nvptx64-nvidia-cuda", "sm_")?;
    let assembled = cuda::archs_in(&probes.ask(&words![ptxas, "--help"])?);
    cuda::check_archs(build, parts, &[(LLVM, &compiled), (CUDA_NVCC, &assembled)])?;
    clang::check_headers(host, probes, &language, cuda.probe(), &build.accel.archs[0]).map_err(|error| {
        if let Some(clash) = cuda.blame_c_library(&error) {
            return clash.help(r#"pin `sysroot = "2.28"` under `[payloads]`"#);
        }
        let clang = &host.compiler.version;
        let hip = cuda.hip_version().map(|hip| format!("HIP {hip} with ")).unwrap_or_default();
        let error = error.restate(format!("clang {clang} cannot compile {hip}CUDA {}", cuda.version));
        if version::numbers(&cuda.version) >= version::numbers("13")
            && version::numbers(clang) < version::numbers("23")
        {
            return error.help(
                "pass `--compiler nvcc`, or use CUDA 12.9: no clang before 23 reads CUDA 13's headers",
            );
        }
        error
            .help(r#"`cuda12.9` in `accel` works with `llvm = "21"` under `[payloads]`"#)
            .blame(&[crate::catalog::payloads::HIP_NVIDIA])
    })?;
    let nvidia = Nvidia { language, root: cuda.root.clone(), bin: cuda.bin.clone() };
    Ok(cuda.with_device(Device::Nvidia(nvidia)))
}
