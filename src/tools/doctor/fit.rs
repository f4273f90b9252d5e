//! Whether a build's device code loads on a GPU, by each vendor's rules.

use crate::base::version::{self, leading};
use crate::catalog::Vendor;
use crate::catalog::gpus::{self, CudaLine};
use crate::catalog::payloads::CUDA_NVCC;
use crate::driver::generation::Resolved;
use crate::manifest::grammar::accel::{self, capability};
use crate::system::machine::{Gpu, Survey};

/// The device code of one build.
pub struct Code<'a> {
    pub archs: &'a [String],
    /// As in `90` or `90a`.
    pub ptx: Option<&'a str>,
    /// The CUDA line that compiled it.
    pub cuda: Option<CudaLine>,
}

#[derive(Debug, PartialEq)]
pub enum Fit {
    /// It runs the code compiled for this architecture.
    Compiled(String),
    /// The same, in a process that has XNACK turned on.
    WithXnack(String),
    /// The driver compiles the PTX at load.
    FromPtx,
    NoCode,
    /// The driver is of an older major release than the CUDA runtime.
    DriverTooOld,
    /// Only the PTX would do, and the driver is too old to read it.
    PtxTooNew,
}

/// Whether this user can open a GPU that loads the build's code.
pub fn fits_a_gpu(Resolved { build, toolchain, .. }: &Resolved, machine: &Survey) -> bool {
    let cuda = toolchain.facts.payloads.get(CUDA_NVCC).and_then(|it| version::line(leading(&it.version, 2)));
    let code = Code { archs: &build.accel.archs, ptx: build.accel.ptx.as_deref(), cuda };

    let mut gpus = machine.gpus.iter().filter(|gpu| gpu.usable && Some(gpu.vendor) == build.vendor());
    gpus.any(|gpu| {
        matches!(fit(&code, gpu, machine.cuda()), Fit::Compiled(_) | Fit::WithXnack(_) | Fit::FromPtx)
    })
}

/// `driver` is the newest CUDA line that an NVIDIA driver knows.
pub fn fit(code: &Code, gpu: &Gpu, driver: Option<CudaLine>) -> Fit {
    match gpu.vendor {
        Vendor::Amd => amd(code, gpu),
        Vendor::Nvidia => nvidia(code, gpu, driver),
    }
}

fn amd(code: &Code, gpu: &Gpu) -> Fit {
    let refused = if gpu.sramecc { "sramecc-" } else { "sramecc+" };
    let loads = |id: &&String| gpus::covers(accel::processor(id), &gpu.arch) && !id.contains(refused);

    match code.archs.iter().filter(loads).min_by_key(|id| (id.contains("xnack+"), id.contains("generic"))) {
        Some(id) if id.contains("xnack+") => Fit::WithXnack(id.clone()),
        Some(id) => Fit::Compiled(id.clone()),
        None => Fit::NoCode,
    }
}

fn nvidia(code: &Code, gpu: &Gpu, driver: Option<CudaLine>) -> Fit {
    let Some(has) = capability(&gpu.arch) else { return Fit::NoCode };
    let versions = code.cuda.zip(driver);
    if versions.is_some_and(|(cuda, driver)| driver.0 < cuda.0) {
        return Fit::DriverTooOld;
    }

    // Machine code never runs on another major version.
    let loads = |arch: &&String| reaches(arch, has) && capability(arch).is_some_and(|it| it / 10 == has / 10);
    if let Some(arch) = code.archs.iter().filter(loads).max_by_key(|arch| capability(arch)) {
        return Fit::Compiled(arch.clone());
    }

    if !code.ptx.is_some_and(|ptx| reaches(&format!("sm_{ptx}"), has)) {
        Fit::NoCode
    } else if versions.is_some_and(|(cuda, driver)| driver < cuda) {
        Fit::PtxTooNew
    } else {
        Fit::FromPtx
    }
}

/// Whether a GPU has all the features of `arch`: those of `sm_90a` are one GPU's, and of `sm_100f` one family's.
fn reaches(arch: &str, gpu: u32) -> bool {
    let Some(built) = capability(arch) else { return false };
    if arch.ends_with('a') {
        built == gpu
    } else if arch.ends_with('f') {
        // Thor, once `sm_101`, is a family of its own.
        built <= gpu && built / 10 == gpu / 10 && (built == 101) == (gpu == 101)
    } else {
        built <= gpu
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(archs: &str, ptx: Option<&str>, gpu: &str, driver: (u32, u32)) -> Fit {
        let archs: Vec<String> = archs.split(' ').map(Into::into).collect();
        let vendor = if gpu.starts_with("gfx") { Vendor::Amd } else { Vendor::Nvidia };
        let gpu = Gpu {
            vendor,
            arch: gpu.into(),
            real_arch: None,
            name: String::new(),
            usable: true,
            sramecc: gpu == "gfx90a",
        };
        fit(&Code { archs: &archs, ptx, cuda: Some((12, 9)) }, &gpu, Some(driver))
    }

    #[test]
    fn machine_code_runs_within_its_major_version() {
        let on = |archs, gpu| judge(archs, None, gpu, (13, 0));
        assert_eq!(on("sm_80 sm_86 sm_90", "sm_89"), Fit::Compiled("sm_86".into()));
        assert_eq!(on("sm_90a", "sm_90"), Fit::Compiled("sm_90a".into()));
        assert_eq!(on("sm_100f", "sm_103"), Fit::Compiled("sm_100f".into()));
        assert_eq!(on("sm_100a", "sm_103"), Fit::NoCode);
        assert_eq!(on("sm_86", "sm_80"), Fit::NoCode);
        assert_eq!(on("sm_80", "sm_90"), Fit::NoCode);
    }

    #[test]
    fn ptx_needs_a_gpu_and_a_driver_that_are_no_older() {
        assert_eq!(judge("sm_80", Some("80"), "sm_90", (12, 9)), Fit::FromPtx);
        assert_eq!(judge("sm_90", Some("90"), "sm_80", (12, 9)), Fit::NoCode);
        assert_eq!(judge("sm_80", Some("80"), "sm_90", (12, 2)), Fit::PtxTooNew);
        assert_eq!(judge("sm_90", Some("90"), "sm_90", (12, 2)), Fit::Compiled("sm_90".into()));
        assert_eq!(judge("sm_90", None, "sm_90", (11, 8)), Fit::DriverTooOld);
    }

    #[test]
    fn ptx_with_a_suffix_is_not_portable() {
        let on = |ptx, gpu| judge("sm_80", Some(ptx), gpu, (13, 0));
        assert_eq!([on("90a", "sm_90"), on("90a", "sm_100")], [Fit::FromPtx, Fit::NoCode]);
        assert_eq!([on("100f", "sm_103"), on("100f", "sm_120")], [Fit::FromPtx, Fit::NoCode]);
    }

    #[test]
    fn target_ids_must_agree_with_the_gpu() {
        let on = |archs, gpu| judge(archs, None, gpu, (0, 0));
        assert_eq!(on("gfx908 gfx942", "gfx90a"), Fit::NoCode);
        assert_eq!(on("gfx90a:sramecc-", "gfx90a"), Fit::NoCode);
        assert_eq!(on("gfx90a:xnack+", "gfx90a"), Fit::WithXnack("gfx90a:xnack+".into()));
        assert_eq!(on("gfx90a:xnack+ gfx90a:xnack-", "gfx90a"), Fit::Compiled("gfx90a:xnack-".into()));
        assert_eq!(on("gfx11-generic", "gfx1151"), Fit::Compiled("gfx11-generic".into()));
        assert_eq!(on("gfx9-generic", "gfx90a"), Fit::NoCode);
    }
}
