//! How every command runs ninja.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::cache;
use crate::base::error::{IoContext, Result};
use crate::driver::build_lock::BuildLock;
use crate::driver::generation::Generation;
use crate::driver::remote;
use crate::store::{Pins, Provider};
use crate::system::machine::Ninja;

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
    if !pins.contains_key("ninja")
        && let Ninja { path: Some(program), usable: true, .. } = Ninja::on_path()
    {
        return Ok(program);
    }
    Ok(provider.helper("ninja", pins)?.join("bin/ninja"))
}

/// Ninja, set to run in the build's folder.
pub fn command(generation: &mut Generation) -> Result<Command> {
    let mut command = Command::new(program(&mut generation.provider, &generation.builds[0].build.pins)?);
    let layout = &generation.invocation.layout;
    command.current_dir(&layout.ninja_dir).envs([BuildLock::variable(layout)]);
    Ok(command)
}

/// Builds `goals`, and says whether that succeeded. Ninja has printed why not.
pub fn build(generation: &mut Generation, options: &NinjaOptions, goals: &[String]) -> Result<bool> {
    let mut command = self::command(generation)?;
    command.envs(cache::variable(generation)?);
    let jobs = options.jobs.or(remote::prepare(&mut command, generation)?);
    command.args(jobs.map(|jobs| format!("-j{jobs}"))).args(options.keep_going.then_some("-k0"));
    command
        .args(generation.invocation.verbose.then_some("-v"))
        .args(generation.invocation.quiet.then_some("--quiet"));
    // Progress is not data.
    command.args(goals).stdout(Stdio::from(std::io::stderr()));
    Ok(command.status().cannot("run", command.get_program().as_ref())?.success())
}
