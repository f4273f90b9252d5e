//! Says what was generated.

use itertools::Itertools;

use crate::configure::toolchain::Facts;
use crate::plan::Resolved;

pub fn print(builds: &[Resolved], verbose: bool) {
    for Resolved { build, toolchain, project } in builds {
        for target in project.targets.iter().filter(|target| target.is_own) {
            if let Some(why) = target.skipped() {
                say!("note: {} skips `{}`: {why}", build.name, target.label);
            }
        }

        say!("{}: {}", build.name, summary(&toolchain.facts));
        if verbose {
            for (name, payload) in &toolchain.facts.payloads {
                say!("  {name}: {}", payload.path);
            }
        }
    }
}

fn summary(facts: &Facts) -> String {
    let mut accel = vec![facts.platform.clone()];
    accel.extend_from_slice(&facts.archs);
    accel.extend(facts.ptx.iter().map(|ptx| format!("ptx>={ptx}")));

    let mut parts = vec![accel.join(" ")];
    parts.extend(facts.hip.iter().map(|version| format!("HIP {version}")));
    parts.push(format!("{} {}", facts.compiler.name, facts.compiler.version));
    let summary = parts.join(", ");

    let mut payloads = facts.payloads.iter().map(|(name, payload)| format!("{name} {}", payload.version));
    if facts.payloads.is_empty() { summary } else { format!("{summary} ({})", payloads.join(", ")) }
}
