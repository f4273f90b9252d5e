//! Whether one build can run here and, if not, what to change.

use itertools::Itertools;
use serde::Serialize;

use super::advice::{Advisor, dotted, line_for, line_named};
use super::fit::{Code, Fit, fit};
use super::setup::Payloads;
use crate::catalog::gpus::CudaLine;
use crate::catalog::payloads::LLVM;
use crate::catalog::{Needs, Vendor};
use crate::configure::selection::Build;
use crate::driver::invocation::Invocation;
use crate::manifest::grammar::accel::{self, Accel, Platform};
use crate::store;
use crate::system::inspection::{Defect, Inspection};
use crate::system::machine::{Gpu, Survey};

#[derive(Default, Serialize)]
pub struct Verdict {
    pub name: String,
    pub accel: String,
    /// Whether it runs on at least one GPU here. It is unknown where hipgen cannot list the devices.
    pub runs: Option<bool>,
    /// One for each kind of GPU, and for each thing that stops the build on all of them.
    pub reasons: Vec<String>,
    /// What is wrong with it, and does not decide `runs`.
    pub warnings: Vec<String>,
    pub fixes: Vec<String>,
    /// The payloads that the next `hipgen` fetches. Their files are not judged.
    pub unfetched: Vec<String>,
}

impl Verdict {
    pub fn of(
        invocation: &Invocation,
        build: &Build,
        needs: &Needs,
        payloads: Payloads,
        machine: &Survey,
    ) -> Self {
        let mut examiner = Examiner {
            advisor: Advisor { invocation, build },
            inspection: Inspection::new(build, needs, &payloads.parts, None),
            machine,
            verdict: Self { name: build.name.clone(), accel: build.accel.to_string(), ..Self::default() },
        };

        examiner.verdict.runs = match build.platform() {
            Platform::Amd => examiner.gpus(Vendor::Amd, None),
            Platform::Nvidia => examiner.gpus(Vendor::Nvidia, line_named(&store::cuda_line(needs))),
            Platform::Cpu => examiner.because("it needs no GPU".into(), Some(true)),
            Platform::Custom(name) => {
                examiner.because(format!("hipgen cannot look for the devices of platform `{name}`"), None)
            }
        };
        examiner.files(&payloads);

        let mut verdict = examiner.verdict;
        verdict.fixes = verdict.fixes.into_iter().unique().collect();
        verdict.unfetched = payloads.unfetched;
        verdict
    }
}

struct Examiner<'a> {
    advisor: Advisor<'a>,
    inspection: Inspection<'a>,
    machine: &'a Survey,
    verdict: Verdict,
}

impl Examiner<'_> {
    fn because(&mut self, reason: String, runs: Option<bool>) -> Option<bool> {
        self.verdict.reasons.push(reason);
        runs
    }

    fn fail(&mut self, defect: Defect) -> Option<bool> {
        self.verdict.fixes.extend(defect.fixes);
        self.because(defect.problem, Some(false))
    }

    /// What holds whichever GPU the machine has.
    fn files(&mut self, payloads: &Payloads) {
        if let Some(error) = &payloads.unobtainable {
            self.verdict.fixes.extend(error.helps().iter().cloned());
            self.verdict.runs = self.because(format!("it cannot be built: {}", error.message()), Some(false));
            self.verdict.reasons.extend(error.notes().iter().cloned());
        }
        if let Some(defect) = self.inspection.old_glibc() {
            self.verdict.runs = self.fail(defect);
        }

        let clang = payloads.parts.installed.get(LLVM);
        let compression = clang.and_then(|clang| self.inspection.compression(&clang.version));
        for defect in self.inspection.defects().into_iter().chain(compression) {
            if !self.verdict.reasons.iter().any(|reason| reason.contains(&defect.problem)) {
                self.verdict.warnings.push(defect.problem);
                self.verdict.fixes.extend(defect.fixes);
            }
        }
    }

    /// Whether it runs on one of the vendor's GPUs.
    fn gpus(&mut self, vendor: Vendor, cuda: Option<CudaLine>) -> Option<bool> {
        let gpus = self.machine.gpus.iter().filter(|gpu| gpu.vendor == vendor);
        let gpus = gpus.unique_by(|gpu| (&gpu.arch, gpu.usable, gpu.sramecc)).collect_vec();
        let runs = if gpus.is_empty() { self.no_gpu(vendor) } else { Some(self.any_of(&gpus, cuda)) };

        if runs != Some(true) {
            let obstacles = self.machine.obstacles.iter().filter(|obstacle| obstacle.vendor == vendor);
            self.verdict.fixes.extend(obstacles.map(|obstacle| obstacle.fix.clone()));
        }
        runs
    }

    fn no_gpu(&mut self, vendor: Vendor) -> Option<bool> {
        self.verdict.fixes.extend(self.advisor.other_vendor(self.machine));
        if vendor != Vendor::Amd || !self.machine.wsl {
            return self.because(format!("no {} GPU is found", vendor.name()), Some(false));
        }

        match self.inspection.unusable_under_wsl() {
            Some(defect) => self.fail(defect),
            None => self
                .because("WSL does not list AMD's GPUs; `rocminfo` names one if there is one".into(), None),
        }
    }

    fn any_of(&mut self, gpus: &[&Gpu], cuda: Option<CudaLine>) -> bool {
        let accel = &self.advisor.build.accel;
        let code = Code { archs: &accel.archs, ptx: accel.ptx.as_deref(), cuda };
        let driver = self.machine.cuda();
        let (mut runs, mut fitting, mut driver_is_old) = (false, accel.clone(), false);

        for gpu in gpus {
            let fit = fit(&code, gpu, driver);
            let mut reason = explain(&fit, &code, gpu, driver);
            match fit {
                Fit::NoCode | Fit::PtxTooNew => add_arch(&mut fitting, gpu),
                Fit::DriverTooOld => driver_is_old = true,
                Fit::FromPtx => runs |= gpu.usable,
                Fit::Compiled(id) | Fit::WithXnack(id) => {
                    let defects = self.defects_of(&id, gpu);
                    runs |= gpu.usable && defects.is_empty();
                    if !defects.is_empty() {
                        reason = defects.iter().map(|defect| &defect.problem).unique().join("; ");
                        self.verdict.fixes.extend(defects.into_iter().flat_map(|defect| defect.fixes));
                    }
                }
            }
            self.verdict.reasons.push(format!("{} ({}): {reason}", gpu.name, gpu.arch));
        }

        match cuda {
            Some(cuda) if driver_is_old => self.advise_on_old_driver(gpus, cuda),
            Some(cuda) if fitting != *accel => self.advise_on_cuda_archs(fitting, cuda),
            None if fitting != *accel => self.verdict.fixes.push(self.advisor.change_to(fitting)),
            _ => {}
        }
        runs
    }

    /// The runtime must know a generic target as well as the GPU that it stands for.
    fn defects_of(&self, id: &str, gpu: &Gpu) -> Vec<Defect> {
        let mut defects = self.inspection.of_target(&gpu.arch);
        defects.extend(self.inspection.unknown_to_runtime(accel::processor(id)));
        defects
    }

    fn advise_on_cuda_archs(&mut self, fitting: Accel, cuda: CudaLine) {
        let fix = match line_for(&fitting, cuda, self.machine.cuda()) {
            Some(line) if line == cuda => self.advisor.change_to(fitting),
            Some(line) => self.advisor.change_line(fitting, line),
            None => format!(
                "hipgen has no CUDA line for this driver that knows all of {}: build for this GPU apart, with a \
                 `toolkit` if need be",
                fitting.archs.join(", ")
            ),
        };
        self.verdict.fixes.push(fix);
    }

    fn advise_on_old_driver(&mut self, gpus: &[&Gpu], cuda: CudaLine) {
        self.verdict.fixes.push(format!("upgrade the driver to one for CUDA {}", cuda.0));

        let accel = &self.advisor.build.accel;
        let machine_code = Code { archs: &accel.archs, ptx: None, cuda: None };
        let mut fitting = accel.clone();
        for gpu in gpus.iter().filter(|gpu| fit(&machine_code, gpu, None) == Fit::NoCode) {
            add_arch(&mut fitting, gpu);
        }

        if let Some(older) = line_for(&fitting, cuda, self.machine.cuda()) {
            self.verdict.fixes.push(format!("or {}", self.advisor.change_line(fitting, older)));
        }
    }
}

fn explain(fit: &Fit, code: &Code, gpu: &Gpu, driver: Option<CudaLine>) -> String {
    let [cuda, driver] = [code.cuda, driver].map(|line| line.map(dotted).unwrap_or_default());
    let archs = code.archs.join(", ");
    let ptx = code.ptx.unwrap_or_default();

    match fit {
        Fit::NoCode if gpu.vendor == Vendor::Amd => format!("the build has code for {archs} only"),
        Fit::NoCode => format!("the build has code for {archs} only, and {}", reach_of(ptx)),
        Fit::DriverTooOld => format!("the build uses CUDA {cuda}, and the driver is for CUDA {driver}"),
        Fit::PtxTooNew => {
            format!("only the PTX fits, and a driver for CUDA {driver} cannot read that of CUDA {cuda}")
        }
        _ if !gpu.usable => "the code fits, but this user cannot open the GPU".to_owned(),
        Fit::Compiled(arch) => format!("it runs the code for {arch}"),
        Fit::WithXnack(arch) => format!("it runs the code for {arch}, with `HSA_XNACK=1` set"),
        Fit::FromPtx => format!("the driver compiles the PTX for compute_{ptx} at load"),
    }
}

fn reach_of(ptx: &str) -> String {
    if ptx.is_empty() {
        "no PTX".to_owned()
    } else if let Some(number) = ptx.strip_suffix('a') {
        format!("its PTX is for sm_{number} alone")
    } else if let Some(number) = ptx.strip_suffix('f') {
        format!("its PTX is for the family of sm_{number} alone")
    } else {
        format!("its PTX needs sm_{ptx} or later")
    }
}

/// A target ID that contradicts the GPU cannot stand beside its plain name.
fn add_arch(accel: &mut Accel, gpu: &Gpu) {
    accel.archs.retain(|arch| accel::processor(arch) != gpu.arch);
    accel.archs.push(gpu.arch.clone());
    accel.archs.sort_by_key(|arch| accel::bundle_order(arch));
}
