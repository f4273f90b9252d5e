//! Says what was generated.

use anstream::eprintln;
use itertools::Itertools;

use super::{Generation, Resolved};
use crate::configure::toolchain::Facts;

impl Generation {
    pub(super) fn report(&self) {
        for Resolved { build, toolchain, project } in self.builds.iter().filter(|_| !self.invocation.quiet) {
            for target in project.targets.iter().filter(|target| target.is_own) {
                if let Some(why) = target.skipped() {
                    eprintln!("note: {} skips `{}`: {why}", build.name, target.label);
                }
            }
            eprintln!("{}: {}", build.name, summary(&toolchain.facts));
            for (name, payload) in toolchain.facts.payloads.iter().filter(|_| self.invocation.verbose) {
                eprintln!("  {name}: {}", payload.path);
            }
        }
    }
}

fn summary(facts: &Facts) -> String {
    let code = facts.archs.iter().cloned().chain(facts.ptx.iter().map(|ptx| format!("ptx>={ptx}")));
    let mut parts = vec![[facts.platform.clone()].into_iter().chain(code).join(" ")];
    parts.extend(facts.hip.iter().map(|version| format!("HIP {version}")));
    parts.push(format!("{} {}", facts.compiler.name, facts.compiler.version));
    let payloads =
        facts.payloads.iter().map(|(name, payload)| format!("{name} {}", payload.version)).join(", ");
    if payloads.is_empty() { parts.join(", ") } else { format!("{} ({payloads})", parts.join(", ")) }
}
