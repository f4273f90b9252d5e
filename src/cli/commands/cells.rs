//! How each of several builds ended, and the table that says so.

use std::process::Stdio;

use clap::builder::styling::AnsiColor;
use itertools::Itertools;

use super::ninja::{self, NinjaOptions};
use crate::base::env;
use crate::base::error::{IoContext, Result};
use crate::driver::generation::Generation;
use crate::tools::testing::{Outcome, Tally};

#[derive(Clone, Copy, PartialEq)]
pub enum Built {
    Ok,
    Failed,
    /// The build has none of the targets that were asked for.
    Skipped,
}

/// Builds `goals`. Among several builds, one's failure does not stop the others.
pub fn build(generation: &mut Generation, options: &NinjaOptions, goals: &[String]) -> Result<bool> {
    let keep_going = options.keep_going || generation.builds.len() > 1;
    ninja::build(generation, &NinjaOptions { keep_going, ..options.clone() }, goals)
}

/// How each build ended, from its own share of the goals and whether `build` succeeded for all.
pub fn judge(generation: &mut Generation, succeeded: bool, goals: &[Vec<String>]) -> Result<Vec<Built>> {
    let judge = |goals: &Vec<String>| {
        if goals.is_empty() {
            return Ok(Built::Skipped);
        }
        Ok(if succeeded || is_up_to_date(generation, goals)? { Built::Ok } else { Built::Failed })
    };
    goals.iter().map(judge).collect()
}

/// Ninja has run all that it could, so whatever a dry run still lists has failed or needs what has.
fn is_up_to_date(generation: &mut Generation, goals: &[String]) -> Result<bool> {
    const PENDING: &str = "pending: ";
    let mut command = ninja::command(generation)?;
    command.arg("-n").args(goals).env(env::NINJA_STATUS.to_string(), PENDING).stderr(Stdio::null());
    let output = command.output().cannot("run", command.get_program().as_ref())?;
    Ok(output.status.success() && !String::from_utf8_lossy(&output.stdout).contains(PENDING))
}

/// Prints a row for each build, if there are several.
pub fn print(generation: &Generation, built: &[Built], outcomes: Option<&[Outcome]>) {
    if built.len() < 2 || (generation.invocation.quiet && !built.contains(&Built::Failed)) {
        return;
    }

    let names = generation.builds.iter().map(|resolved| resolved.build.name.as_str()).collect_vec();
    let width = names.iter().map(|name| name.len()).fold("cell".len(), usize::max);
    let row = |name: &str, colour: Option<AnsiColor>, result: &str, tests: &str| {
        let style = colour.map(AnsiColor::on_default).unwrap_or_default();
        let padding = "skipped".len() - result.len();
        let row = format!("{name:width$}  {style}{result}{style:#}{:padding$}  {tests}", "");
        say!("{}", row.trim_end());
    };

    say!();
    row("cell", None, "build", outcomes.map_or("", |_| "tests"));
    for (name, built) in names.iter().zip(built) {
        let (colour, result) = match built {
            Built::Ok => (AnsiColor::Green, "ok"),
            Built::Failed => (AnsiColor::Red, "FAILED"),
            Built::Skipped => (AnsiColor::Yellow, "skipped"),
        };
        let tests = outcomes.map(|outcomes| match built {
            Built::Failed => "not run".to_owned(),
            _ => Tally::of(outcomes.iter().filter(|outcome| outcome.build == *name)).to_string(),
        });
        row(name, Some(colour), result, &tests.unwrap_or_default());
    }
}
