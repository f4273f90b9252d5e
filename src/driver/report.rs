//! Says what was generated.

use crate::base::terminal;
use crate::base::version::leading;
use crate::catalog::payloads::CUDA_NVCC;
use crate::configure::toolchain::Facts;
use crate::plan::Resolved;

pub fn print(builds: &[Resolved], verbose: bool) {
    for Resolved { build, toolchain, project } in builds {
        for target in project.targets.iter().filter(|target| target.is_own) {
            if let Some(why) = target.skipped() {
                say!("note: {} skips `{}`: {why}", build.name, target.label);
            }
        }

        let width = if verbose { usize::MAX } else { terminal::width().unwrap_or(80) };
        say!("{}", summary(&build.name, &toolchain.facts, width));
        if verbose {
            for (name, payload) in &toolchain.facts.payloads {
                say!("  {name}: {} ({})", payload.path, payload.version);
            }
        }
    }
}

/// With as many of the architectures as fit, and then without the versions.
fn summary(build: &str, facts: &Facts, width: usize) -> String {
    let mut versions = Vec::from_iter(facts.hip.iter().map(|version| format!("HIP {version}")));
    if facts.compiler.name != "nvcc" {
        versions.extend(facts.payloads.get(CUDA_NVCC).map(|it| format!("CUDA {}", leading(&it.version, 2))));
    }
    versions.push(format!("{} {}", facts.compiler.name, facts.compiler.version));

    let line = |shown: usize, versions: &[String]| {
        let mut accel = [&words![facts.platform], &facts.archs[..shown]].concat();
        if shown < facts.archs.len() {
            accel.push(format!("and {} more", facts.archs.len() - shown));
        }
        accel.extend(facts.ptx.iter().map(|ptx| format!("ptx>={ptx}")));
        format!("{build}: {}", [&[accel.join(" ")], versions].concat().join(", "))
    };

    let fewest = facts.archs.len().min(1);
    let mut lines = (fewest..=facts.archs.len()).rev().map(|shown| line(shown, &versions));
    lines.find(|line| line.chars().count() <= width).unwrap_or_else(|| line(fewest, &[]))
}
