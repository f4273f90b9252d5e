//! How every command runs ninja.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::cache;
use crate::base::error::{Error, IoContext, Result};
use crate::catalog::payloads::NINJA;
use crate::driver::build_lock::BuildLock;
use crate::driver::generation::Generation;
use crate::driver::remote;
use crate::plan::aliases;
use crate::store::{Pins, Provider};
use crate::system::machine::Ninja;
use crate::tools::building::BuildReport;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct NinjaOptions {
    /// Run this many jobs at once
    #[arg(short, long)]
    pub jobs: Option<usize>,
    /// Go on after a failure
    #[arg(short, long)]
    pub keep_going: bool,
}

/// The pinned ninja, or the one on `PATH` if it is new enough, or else the payload.
pub fn program(provider: &mut Provider, pins: &Pins) -> Result<PathBuf> {
    if !pins.contains_key(NINJA)
        && let Ninja { path: Some(program), usable: true, .. } = Ninja::on_path()
    {
        return Ok(program);
    }
    Ok(provider.helper(NINJA, pins)?.join("bin/ninja"))
}

/// Ninja, set to run in the build's folder.
pub fn command(generation: &mut Generation) -> Result<Command> {
    Ok(in_folder(&program(&mut generation.provider, &generation.builds[0].build.pins)?, generation))
}

fn in_folder(program: &Path, generation: &Generation) -> Command {
    let mut command = Command::new(program);
    let layout = &generation.invocation.layout;
    command.current_dir(&layout.ninja_dir).envs([BuildLock::variable(layout)]);
    command
}

/// Builds `goals`, and says whether that succeeded. It has printed why not.
pub fn build(generation: &mut Generation, options: &NinjaOptions, goals: &[String]) -> Result<bool> {
    let program = program(&mut generation.provider, &generation.builds[0].build.pins)?;
    let cache = cache::variable(generation)?;
    let generation = &*generation;
    let ninja = |keep_going: bool, goals: &[String]| -> Result<Command> {
        let mut command = in_folder(&program, generation);
        let jobs = options.jobs.or(remote::prepare(&mut command, generation)?);
        command.envs(cache.clone()).args(jobs.map(|jobs| format!("-j{jobs}")));
        command.args(keep_going.then_some("-k0")).args(goals);
        Ok(command)
    };

    let default = words![aliases::DEFAULT];
    let goals = if goals.is_empty() { &default } else { goals };
    let commands = if generation.invocation.verbose {
        commands(in_folder(&program, generation))?
    } else {
        HashMap::new()
    };

    let mut report = BuildReport::new(generation, goals, commands);
    let succeeded = report.follow(ninja(options.keep_going, goals)?)?;
    let unrun = report.unrun_passes();
    if !unrun.is_empty() && !options.keep_going {
        report.follow(ninja(true, &unrun)?)?;
    }
    report.finish();
    Ok(succeeded)
}

/// Each edge's command by its output, with the words of its response file.
fn commands(mut ninja: Command) -> Result<HashMap<String, String>> {
    #[derive(serde::Deserialize)]
    struct Entry {
        output: String,
        command: String,
    }

    let listing = ninja.args(["-t", "compdb", "-x"]).output().cannot("run", ninja.get_program().as_ref())?;
    let entries: Vec<Entry> = serde_json::from_slice(&listing.stdout)
        .map_err(|cause| Error::io("read", Path::new("ninja's commands"), cause))?;
    Ok(entries.into_iter().map(|entry| (entry.output, entry.command)).collect())
}
