//! Puts a compile under the `launcher`.

use super::graph::{Arg, Headers, Rule};
use super::planner::Planner;
use crate::base::paths;

/// The launchers that `hipgen step cached` can give a key to.
const CACHES: [&str; 2] = ["ccache", "sccache"];

/// The options of clang's front end that list headers, and how many values each takes.
const LISTING: [(&str, usize); 4] =
    [("-dependency-file", 1), ("-MT", 1), ("-sys-header-deps", 0), ("--show-includes", 0)];

pub fn is_known_cache(launcher: &[String]) -> bool {
    launcher.first().is_some_and(|program| CACHES.contains(&paths::file_name(program)))
}

pub fn launch(planner: &Planner, mut rule: Rule) -> Rule {
    let (launcher, host) = (&planner.toolchain.launcher, &planner.toolchain.host);
    let is_clang = host.is_clang && [&host.c[0], &host.cxx[0]].contains(&&rule.program[0]);
    rule.program.splice(0..0, launcher.iter().cloned());
    if !is_known_cache(launcher) {
        return rule;
    }
    let mut step = words![planner.hipgen, "step", "cached", format!("--compiler-at={}", launcher.len())];
    step.extend(is_clang.then_some("--clang").into_iter().chain(["--"]).map(str::to_owned));
    rule.program.splice(0..0, step);
    Rule { args: without_header_listing(&rule.args), headers: Headers::Depfile, ..rule }
}

/// The step writes the depfile, so that nothing rests on a cache restoring one.
fn without_header_listing(mut args: &[Arg]) -> Vec<Arg> {
    let mut kept = Vec::new();
    while let Some(first) = args.first() {
        let listing = match args {
            [Arg::Text(option), ..] if option == "-MD" || option == "-MMD" => Some(1),
            [Arg::Text(option), Arg::Depfile, ..] if option == "-MF" => Some(2),
            [Arg::Text(pass_on), Arg::Text(option), ..] if pass_on == "-Xclang" => {
                LISTING.iter().find(|(name, _)| name == option).map(|(_, values)| 2 + 2 * values)
            }
            _ => None,
        };
        kept.extend(listing.is_none().then(|| first.clone()));
        args = args.get(listing.unwrap_or(1)..).unwrap_or_default();
    }
    kept
}
