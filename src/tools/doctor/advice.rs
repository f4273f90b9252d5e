//! Words a change to a build as the line to write where its accelerator was named.

use itertools::Itertools;

use crate::base::error::Place;
use crate::base::version;
use crate::catalog::gpus::{self, CudaLine};
use crate::catalog::releases::DEFAULT_CUDA_LINE;
use crate::configure::selection::Build;
use crate::driver::invocation::Invocation;
use crate::manifest::grammar::accel::{self, Accel};
use crate::system::machine::Survey;

pub struct Advisor<'a> {
    pub invocation: &'a Invocation,
    pub build: &'a Build,
}

impl Advisor<'_> {
    pub fn change_to(&self, changed: Accel) -> String {
        let mut accels = self.named();
        accels.retain(|accel| accel.platform != changed.platform);
        accels.push(changed);
        let accel = accels.iter().sorted_by_key(|accel| &accel.platform).join(", ");

        let Some(place) = &self.build.accel_place else { return format!("run `hipgen --accel \"{accel}\"`") };
        let before = &place.file.text[..place.span.start];
        let line = before.matches('\n').count() + 1;
        let key = before.rsplit(['\n', '{', ',']).next().unwrap_or_default().trim();
        format!("change line {line} of {} to: {key} \"{accel}\"", place.file.name)
    }

    /// The same, with another CUDA line too. A toolkit has the line that it has.
    pub fn change_line(&self, mut changed: Accel, line: CudaLine) -> String {
        let line = dotted(line);
        changed.cuda = Some(line.clone());

        let change = self.change_to(changed);
        if self.build.toolkit.is_some() {
            format!("name a toolkit of CUDA {line}, or none, and {change}")
        } else {
            change
        }
    }

    /// What to do where the machine's GPUs are of a vendor that the build is not for.
    pub fn other_vendor(&self, machine: &Survey) -> Option<String> {
        let archs = machine.gpus.iter().map(|gpu| &gpu.arch).join(" ");
        let native = accel::parse(&archs, &[], None).ok()?.pop()?;
        if self.named().iter().any(|accel| accel.platform == native.platform) {
            return Some(format!(
                "this machine's GPU is for the build of `--platform {}`",
                native.platform.name()
            ));
        }

        let default = line_named(DEFAULT_CUDA_LINE)?;
        match line_for(&native, default, machine.cuda()) {
            Some(line) if line != default => Some(self.change_line(native, line)),
            _ => Some(self.change_to(native)),
        }
    }

    /// Every platform of the accelerator that the build came from.
    fn named(&self) -> Vec<Accel> {
        let manifest = self.invocation.workspace.manifest();
        let custom = manifest.platform.keys().map(|name| name.as_str()).collect_vec();

        let written = self.build.accel_place.as_ref().and_then(written_at);
        let text = written.or_else(|| self.invocation.request.accel.clone());
        text.and_then(|text| accel::parse(&text, &custom, None).ok()).unwrap_or_default()
    }
}

fn written_at(place: &Place) -> Option<String> {
    match place.file.text[place.span.clone()].parse().ok()? {
        toml::Value::Array(items) => Some(items.iter().filter_map(toml::Value::as_str).join(", ")),
        text => text.as_str().map(str::to_owned),
    }
}

pub fn dotted((major, minor): CudaLine) -> String {
    format!("{major}.{minor}")
}

/// `12` stands for the newest 12.x.
pub fn line_named(text: &str) -> Option<CudaLine> {
    let line = version::line(text)?;
    if text.contains('.') {
        return Some(line);
    }
    gpus::CUDA_LINES.iter().copied().rfind(|newest| newest.0 == line.0).or(Some(line))
}

/// A line that knows all of the accelerator's GPUs and runs on the driver: `current`, if that does.
pub fn line_for(accel: &Accel, current: CudaLine, driver: Option<CudaLine>) -> Option<CudaLine> {
    let ptx = accel.ptx.as_ref().map(|ptx| format!("sm_{ptx}"));
    let knows = |line, arch: &String| {
        accel::capability(arch).is_some_and(|number| gpus::cuda_knows(line, number, arch.ends_with('f')))
    };
    let serves = |line: &CudaLine| {
        driver.is_none_or(|driver| line.0 <= driver.0)
            && accel.archs.iter().chain(&ptx).all(|it| knows(*line, it))
    };
    if serves(&current) {
        return Some(current);
    }

    // The driver reads the PTX of no later line than its own.
    let preference =
        |line: &CudaLine| (line.0 == current.0, driver.is_none_or(|driver| *line <= driver), *line);
    gpus::CUDA_LINES.iter().copied().filter(serves).max_by_key(preference)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(archs: &str, current: &str, driver: CudaLine) -> Option<CudaLine> {
        let accel = accel::parse(archs, &[], None).unwrap().remove(0);
        line_for(&accel, line_named(current).unwrap(), Some(driver))
    }

    #[test]
    fn a_line_exists_knows_the_gpus_and_runs_on_the_driver() {
        assert_eq!(line("sm_90", "12", (12, 2)), Some((12, 9)));
        assert_eq!(line("sm_90", "13", (12, 7)), Some((12, 6)));
        assert_eq!(line("sm_90 sm_100", "13", (12, 7)), Some((12, 9)));
        assert_eq!(line("sm_120", "12.4", (13, 0)), Some((12, 9)));
        assert_eq!(line("sm_70", "13", (13, 0)), Some((12, 9)));
        assert_eq!(line("sm_110", "12.9", (13, 0)), Some((13, 0)));
        assert_eq!(line("sm_70 sm_110", "12.9", (13, 0)), None);
        assert_eq!(line("sm_80", "12.9", (11, 8)), None);
    }
}
