//! Whether a build's device code loads on a GPU, by each vendor's rules.

use crate::manifest::grammar::accel::{self, Vendor, capability};
use crate::system::machine::Gpu;

/// The processors that each of LLVM's generic targets covers.
const GENERIC_TARGETS: &[(&str, &[&str])] = &[
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    ("gfx10-3-generic", &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    (
        "gfx11-generic",
        &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"],
    ),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
];

/// The device code of one build.
pub struct Code<'a> {
    pub archs: &'a [String],
    pub ptx: Option<u32>,
    /// The CUDA line that compiled it.
    pub cuda: Option<(u32, u32)>,
}

#[derive(Debug, PartialEq)]
pub enum Fit {
    /// It runs the code compiled for this architecture.
    Compiled(String),
    /// The same, in a process that has XNACK turned on.
    WithXnack(String),
    /// The driver compiles the PTX for this compute capability at load.
    FromPtx(u32),
    NoCode,
    /// The driver is of an older major release than the CUDA runtime.
    DriverTooOld,
    /// Only the PTX would do, and the driver is too old to read it.
    PtxTooNew,
}

/// `driver` is the newest CUDA line that an NVIDIA driver knows.
pub fn fit(code: &Code, gpu: &Gpu, driver: Option<(u32, u32)>) -> Fit {
    match gpu.vendor {
        Vendor::Amd => amd(code, gpu),
        Vendor::Nvidia => nvidia(code, gpu, driver),
    }
}

fn amd(code: &Code, gpu: &Gpu) -> Fit {
    let refused = if gpu.sramecc { "sramecc-" } else { "sramecc+" };
    let loads = |id: &&String| {
        let processor = accel::processor(id);
        let covers =
            |(generic, covered): &(&str, &[&str])| *generic == processor && covered.contains(&&*gpu.arch);
        (processor == gpu.arch || GENERIC_TARGETS.iter().any(covers)) && !id.contains(refused)
    };
    match code.archs.iter().filter(loads).min_by_key(|id| (id.contains("xnack+"), id.contains("generic"))) {
        Some(id) if id.contains("xnack+") => Fit::WithXnack(id.clone()),
        Some(id) => Fit::Compiled(id.clone()),
        None => Fit::NoCode,
    }
}

fn nvidia(code: &Code, gpu: &Gpu, driver: Option<(u32, u32)>) -> Fit {
    let Some(has) = capability(&gpu.arch) else { return Fit::NoCode };
    let versions = code.cuda.zip(driver);
    if versions.is_some_and(|(cuda, driver)| driver.0 < cuda.0) {
        return Fit::DriverTooOld;
    }
    // Machine code runs on later GPUs of its major version, unless it uses one GPU's own features.
    let loads = |arch: &&String| {
        capability(arch).is_some_and(|built| {
            built == has || (built / 10 == has / 10 && built < has && !arch.ends_with('a'))
        })
    };
    match (code.archs.iter().filter(loads).max_by_key(|arch| capability(arch)), code.ptx) {
        (Some(arch), _) => Fit::Compiled(arch.clone()),
        (None, Some(ptx)) if ptx <= has && versions.is_some_and(|(cuda, driver)| driver < cuda) => {
            Fit::PtxTooNew
        }
        (None, Some(ptx)) if ptx <= has => Fit::FromPtx(ptx),
        (None, _) => Fit::NoCode,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(archs: &str, ptx: Option<u32>, gpu: &str, driver: (u32, u32)) -> Fit {
        let archs: Vec<String> = archs.split(' ').map(Into::into).collect();
        let vendor = if gpu.starts_with("gfx") { Vendor::Amd } else { Vendor::Nvidia };
        let gpu =
            Gpu { vendor, arch: gpu.into(), name: String::new(), usable: true, sramecc: gpu == "gfx90a" };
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
        assert_eq!(judge("sm_80", Some(80), "sm_90", (12, 9)), Fit::FromPtx(80));
        assert_eq!(judge("sm_90", Some(90), "sm_80", (12, 9)), Fit::NoCode);
        assert_eq!(judge("sm_80", Some(80), "sm_90", (12, 2)), Fit::PtxTooNew);
        assert_eq!(judge("sm_90", Some(90), "sm_90", (12, 2)), Fit::Compiled("sm_90".into()));
        assert_eq!(judge("sm_90", None, "sm_90", (11, 8)), Fit::DriverTooOld);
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
