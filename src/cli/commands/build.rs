//! `hipgen build`.

use std::process::ExitCode;

use itertools::Itertools;

use super::ninja::NinjaOptions;
use super::{cells, named};
use crate::base::error::Result;
use crate::configure::project::{Kind, Target};
use crate::driver::generation::{Generation, Resolved};
use crate::driver::invocation::Common;
use crate::driver::{self, Start};
use crate::plan::aliases;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Targets or builds, by name. The default is all but the tests
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    ninja: NinjaOptions,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let mut generation = driver::generate(common, Start::Recorded)?;
    let goals = args.targets.iter().map(|name| goal(&generation, name)).collect::<Result<Vec<_>>>()?;
    let succeeded = cells::build(&mut generation, &args.ninja, &goals)?;
    if generation.builds.len() > 1 {
        let shares = generation.builds.iter().map(|resolved| share(resolved, &goals)).collect_vec();
        let built = cells::judge(&mut generation, succeeded, &shares)?;
        cells::print(&generation, &built, None);
    }
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// One build's part of `goals`.
fn share(Resolved { build, project, .. }: &Resolved, goals: &[String]) -> Vec<String> {
    let asked = |name: &str| goals.iter().any(|goal| goal == name);
    let is_asked =
        |it: &&Target| asked(&it.label) || (it.kind == Kind::Test && it.is_own && asked(aliases::TESTS));
    let files =
        project.targets.iter().filter(is_asked).flat_map(|it| aliases::files_of(&project.targets, it));
    let paths =
        goals.iter().filter(|goal| goal.contains('/') && goal.split('/').take(2).contains(&&*build.name));
    let whole = goals.is_empty() || asked(aliases::DEFAULT) || asked(&build.name);
    files.chain(paths.cloned()).chain(whole.then(|| build.name.clone())).collect()
}

/// What ninja calls a name from the command line.
fn goal(generation: &Generation, name: &str) -> Result<String> {
    let builds = || generation.builds.iter().map(|resolved| resolved.build.name.as_str());
    if [aliases::DEFAULT, aliases::TESTS].contains(&name) || builds().contains(&name) || name.contains('/') {
        return Ok(name.to_owned());
    }
    let targets = generation.builds.iter().flat_map(|resolved| &resolved.project.targets);
    Ok(named::find(targets, name, "target")?.label.clone())
}
