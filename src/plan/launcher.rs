//! Puts a compile under the `launcher`, or the built-in cache.

use super::graph::{Arg, Headers, Rule};
use super::passes;
use super::planner::Planner;
use crate::base::paths;
use crate::base::words::quote;

/// The launchers that `hipgen step cached` can give a key to.
const CACHES: [&str; 2] = ["ccache", "sccache"];

pub fn is_known_cache(launcher: &[String]) -> bool {
    launcher.first().is_some_and(|program| CACHES.contains(&paths::file_name(program)))
}

/// The option that makes a step use the built-in cache, if the build does.
pub fn cache_option(planner: &Planner) -> Vec<String> {
    if planner.toolchain.uses_cache { words!["--cache"] } else { Vec::new() }
}

/// The options that make `hipgen step pass` run its jobs under the launcher.
pub fn step_options(planner: &mut Planner) -> Vec<String> {
    let toolchain = planner.toolchain;
    if toolchain.launcher.is_empty() {
        return Vec::new();
    }
    let compiler = include_str!("stand_in.sh").replace("@CLANG@", &quote(&toolchain.host.cxx[0]));
    let source =
        "static_assert(false, \"this stands for a pass, and must be compiled by hipgen's script\");\n";
    let folder = planner.tool_folder([("clang++", compiler), ("pass.cu", source.to_owned())]);

    let launcher = toolchain.launcher.iter().map(|word| format!("--launcher={word}"));
    launcher.chain([format!("--stand-in={folder}/bin")]).collect()
}

/// Puts a call of a compiler's driver under the launcher or the cache.
pub fn launch(planner: &Planner, mut rule: Rule) -> Rule {
    let (launcher, host) = (&planner.toolchain.launcher, &planner.toolchain.host);
    let is_clang = host.is_clang && [&host.c[0], &host.cxx[0]].contains(&&rule.program[0]);
    if is_clang && launcher.is_empty() {
        return passes::in_step(planner, rule, cache_option(planner));
    }

    rule.program.splice(0..0, launcher.iter().cloned());
    if !is_known_cache(launcher) {
        return rule;
    }
    let mut step = words![planner.hipgen, "step", "cached", format!("--compiler-at={}", launcher.len())];
    step.extend(is_clang.then_some("--clang").into_iter().chain(["--"]).map(str::to_owned));
    rule.program.splice(0..0, step);
    rule.response_adapter.clear();
    Rule { args: without_header_listing(&rule.args), headers: Headers::Depfile, ..rule }
}

/// The step writes the depfile, so that nothing rests on a cache restoring one.
fn without_header_listing(mut args: &[Arg]) -> Vec<Arg> {
    let mut kept = Vec::new();
    while let Some(first) = args.first() {
        let listing = match args {
            [Arg::Text(option), ..] if option == "-MD" || option == "-MMD" => 1,
            [Arg::Text(option), Arg::Depfile, ..] if option == "-MF" => 2,
            [_, Arg::Text(option), ..] if option == "--show-includes" || option == "-sys-header-deps" => 2,
            _ => 0,
        };
        if listing == 0 {
            kept.push(first.clone());
        }
        args = &args[listing.max(1)..];
    }
    kept
}
