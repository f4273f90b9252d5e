//! Whether one build can run here and, if not, what to change.

use itertools::Itertools;
use serde::Serialize;

use super::fit::{Code, Fit, fit};
use crate::base::version;
use crate::configure::selection::Build;
use crate::driver::invocation::Invocation;
use crate::manifest::grammar::accel::{self, Accel, Platform, Vendor};
use crate::store::{self, Needs};
use crate::system::machine::{Gpu, Survey};

#[derive(Serialize)]
pub struct Verdict {
    pub name: String,
    pub accel: String,
    /// Whether it runs on at least one GPU here. It is unknown for a platform of the manifest's.
    pub runs: Option<bool>,
    /// One for each kind of GPU.
    pub reasons: Vec<String>,
    pub fixes: Vec<String>,
}

impl Verdict {
    pub fn of(invocation: &Invocation, build: &Build, needs: &Needs, machine: &Survey) -> Self {
        let (name, accel) = (build.name.clone(), build.accel.to_string());
        let mut verdict = Self { name, accel, runs: Some(false), reasons: Vec::new(), fixes: Vec::new() };
        let advisor = Advisor { invocation, build };
        match build.platform() {
            Platform::Amd => verdict.judge(&advisor, Vendor::Amd, None, machine),
            Platform::Nvidia => {
                verdict.judge(&advisor, Vendor::Nvidia, version::line(&store::cuda_line(needs)), machine)
            }
            Platform::Cpu => {
                verdict.runs = Some(true);
                verdict.reasons.push("it needs no GPU".to_owned());
            }
            Platform::Custom(name) => {
                verdict.runs = None;
                verdict.reasons.push(format!("hipgen cannot look for the devices of platform `{name}`"));
            }
        }
        verdict
    }

    fn judge(&mut self, advisor: &Advisor, vendor: Vendor, cuda: Option<(u32, u32)>, machine: &Survey) {
        let accel = &advisor.build.accel;
        let gpus = machine.gpus.iter().filter(|gpu| gpu.vendor == vendor);
        let gpus = gpus.unique_by(|gpu| (&gpu.arch, gpu.usable, gpu.sramecc)).collect_vec();
        if gpus.is_empty() {
            self.reasons.push(format!("no {} GPU is found", vendor.name()));
            self.fixes.extend(advisor.other_vendor(machine));
        }
        let driver = machine.drivers.iter().find(|driver| driver.vendor == vendor).and_then(|it| it.cuda);
        let ptx = accel.ptx.as_ref().and_then(|ptx| accel::capability(&format!("sm_{ptx}")));
        let code = Code { archs: &accel.archs, ptx, cuda };
        let (mut fitting, mut upgrade) = (accel.clone(), false);
        for gpu in gpus {
            let fit = fit(&code, gpu, driver);
            let loads = matches!(fit, Fit::Compiled(_) | Fit::WithXnack(_) | Fit::FromPtx(_));
            self.runs = self.runs.max(Some(loads && gpu.usable));
            self.reasons.push(format!("{} ({}): {}", gpu.name, gpu.arch, explain(&fit, &code, gpu, driver)));
            match fit {
                Fit::NoCode | Fit::PtxTooNew => add_arch(&mut fitting, gpu),
                Fit::DriverTooOld => upgrade = true,
                _ => {}
            }
        }
        if fitting != *accel {
            self.fixes.push(advisor.change_to(fitting));
        }
        if let Some(((major, _), (has, minor))) = cuda.zip(driver).filter(|_| upgrade) {
            self.fixes.push(format!("upgrade the driver to one for CUDA {major}"));
            let older = Accel { cuda: Some(format!("{has}.{minor}")), ..accel.clone() };
            self.fixes.extend((has >= OLDEST_CUDA).then(|| format!("or {}", advisor.change_to(older))));
        }
        let obstacles = machine.obstacles.iter().filter(|obstacle| obstacle.vendor == vendor);
        self.fixes.extend(obstacles.filter(|_| self.runs != Some(true)).map(|it| it.fix.clone()).unique());
    }
}

/// The first major release that there are payloads of.
const OLDEST_CUDA: u32 = 12;

fn explain(fit: &Fit, code: &Code, gpu: &Gpu, driver: Option<(u32, u32)>) -> String {
    let dotted =
        |line: Option<(u32, u32)>| line.map(|(major, minor)| format!("{major}.{minor}")).unwrap_or_default();
    let (cuda, driver, archs) = (dotted(code.cuda), dotted(driver), code.archs.join(", "));
    match (fit, code.ptx) {
        (Fit::NoCode, _) if gpu.vendor == Vendor::Amd => format!("the build has code for {archs} only"),
        (Fit::NoCode, None) => format!("the build has code for {archs} only, and no PTX"),
        (Fit::NoCode, Some(ptx)) => {
            format!("the build has code for {archs} only, and its PTX needs sm_{ptx} or later")
        }
        (Fit::DriverTooOld, _) => format!("the build uses CUDA {cuda}, and the driver is for CUDA {driver}"),
        (Fit::PtxTooNew, _) => {
            format!("only the PTX fits, and a driver for CUDA {driver} cannot read that of CUDA {cuda}")
        }
        _ if !gpu.usable => "the code fits, but this user cannot open the GPU".to_owned(),
        (Fit::Compiled(arch), _) => format!("it runs the code for {arch}"),
        (Fit::WithXnack(arch), _) => format!("it runs the code for {arch}, with `HSA_XNACK=1` set"),
        (Fit::FromPtx(ptx), _) => format!("the driver compiles the PTX for compute_{ptx} at load"),
    }
}

/// A target ID that contradicts the GPU cannot stand beside its plain name.
fn add_arch(accel: &mut Accel, gpu: &Gpu) {
    accel.archs.retain(|arch| accel::processor(arch) != gpu.arch);
    accel.archs.push(gpu.arch.clone());
    accel.archs.sort_by_key(|arch| accel::bundle_order(arch));
}

/// Words a change as the line to write where the accelerator was named.
struct Advisor<'a> {
    invocation: &'a Invocation,
    build: &'a Build,
}

impl Advisor<'_> {
    /// Every platform of the accelerator that the build came from.
    fn named(&self) -> Vec<Accel> {
        let manifest = self.invocation.workspace.manifest();
        let custom = manifest.platform.keys().map(|name| name.as_str()).collect_vec();
        let written = self.build.accel_place.as_ref().map(|place| &place.file.text[place.span.clone()]);
        let written = written.and_then(|text| text.parse::<toml::Value>().ok()).map(|value| match value {
            toml::Value::Array(items) => items.iter().filter_map(toml::Value::as_str).join(", "),
            text => text.as_str().unwrap_or_default().to_owned(),
        });
        let text = written.or_else(|| self.invocation.request.accel.clone());
        text.and_then(|text| accel::parse(&text, &custom, None).ok()).unwrap_or_default()
    }

    fn change_to(&self, changed: Accel) -> String {
        let others =
            self.named().into_iter().filter(|accel| accel.platform != changed.platform).collect_vec();
        let accel =
            others.into_iter().chain([changed]).sorted_by_key(|accel| accel.platform.clone()).join(", ");
        let Some(place) = &self.build.accel_place else { return format!("run `hipgen --accel \"{accel}\"`") };
        let before = &place.file.text[..place.span.start];
        let key = before.rsplit(['\n', '{', ',']).next().unwrap_or_default().trim();
        format!(
            "change line {} of {} to: {key} \"{accel}\"",
            before.matches('\n').count() + 1,
            place.file.name
        )
    }

    /// What to do where the machine's GPUs are of a vendor that the accelerator does not name.
    fn other_vendor(&self, machine: &Survey) -> Option<String> {
        let archs = machine.gpus.iter().map(|gpu| &gpu.arch).join(" ");
        let native = accel::parse(&archs, &[], None).ok()?.pop()?;
        let is_named = self.named().iter().any(|accel| accel.platform == native.platform);
        Some(match is_named {
            true => format!("this machine's GPU is for the build of `--platform {}`", native.platform.name()),
            false => self.change_to(native),
        })
    }
}
