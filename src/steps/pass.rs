//! Runs the jobs of one of clang's passes: through the cache, on a remote server, under the launcher, or plainly.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::cache::Cache;
use super::jobs::{self, Job, Runner, relay};
use super::remote::{Machine, Remote};
use super::{cached, precompile};
use crate::base::error::{IoContext, Result};
use crate::base::words::quote;

/// Parts the jobs.
const THEN: &str = "&&";

#[derive(clap::Args, Debug)]
pub struct PassStep {
    /// Use the built-in cache.
    #[arg(long)]
    cache: bool,
    /// A word of the launcher's command.
    #[arg(long)]
    launcher: Vec<String>,
    /// The folder of the compiler and the source that the launcher is shown.
    #[arg(long)]
    stand_in: Option<String>,
    /// What the driver would have said.
    #[arg(long)]
    warning: Vec<String>,
    /// The output, and then the jobs.
    #[arg(last = true, required = true)]
    words: Vec<String>,
}

impl PassStep {
    pub fn run(self, machine: fn() -> Result<Machine>) -> Result<()> {
        let words = cached::expand(&self.words)?;
        let (output, jobs) = words.split_first().ok_or_else(cached::malformed)?;
        let jobs = jobs.split(|word| word == THEN).map(<[String]>::to_vec).collect_vec();
        if jobs.iter().any(Vec::is_empty) {
            return Err(cached::malformed());
        }
        self.warning.iter().for_each(|line| relay(format!("{line}\n").as_bytes()));

        let mut runner = Runner::new(output, jobs.len());
        let mut remote = Remote::open(machine)?;
        let mut elsewhere =
            |jobs: &[Job]| remote.as_mut().map_or(Ok(None), |remote| remote.run(jobs, output));

        if let Some(cache) = Cache::open(self.cache && self.stand_in.is_none())? {
            cache.pass(&jobs, output, &mut runner, elsewhere)?;
        } else if elsewhere(&jobs)?.is_none() {
            match &self.stand_in {
                Some(stand_in) => self.launch(stand_in, &jobs, output, &mut runner)?,
                None => runner.run_all(&jobs)?,
            }
        }
        precompile::mend_depfile(output)?;
        remote.map_or(Ok(()), Remote::finish)
    }

    fn launch(&self, stand_in: &str, jobs: &[Job], output: &str, runner: &mut Runner) -> Result<()> {
        let mut depfile = String::new();
        if jobs[0].get(1).is_some_and(|word| word == "-cc1") {
            runner.run(&[&jobs[0][..], &words!["-Eonly", "-w", "-sys-header-deps"]].concat())?;
            let file = format!("{output}.d");
            depfile = fs::read_to_string(&file).cannot("read", Path::new(&file))?;
        }
        // A job's program is in the key by its path and the toolchain's identity. The output's place is not.
        let programs = jobs.iter().map(|job| &job[0]).join(" ");
        let args = jobs.iter().flat_map(|job| &job[1..]).map(|word| word.replace(output, "")).collect_vec();
        let key = cached::key(&programs, &args, &depfile)?;

        let commands: Vec<Job> = jobs.iter().map(|job| runner.shorten(job)).try_collect()?;
        let lines = commands.iter().map(|command| command.iter().map(|word| quote(word)).join(" "));
        runner.write("sh", &lines.collect_vec().join(" &&\n"))?;

        // As CUDA, the stand-in's source is sent to no other machine.
        let (compiler, source) = (format!("{stand_in}/clang++"), format!("{stand_in}/pass.cu"));
        let compile = words![compiler, "-x", "cuda", format!("-cuid={key}"), "-c", source, "-o", output];
        let mut command = runner.command(&[self.launcher.clone(), compile].concat())?;
        // By default ccache knows a compiler by its time, which differs between checkouts.
        command.env("CCACHE_COMPILERCHECK", "content");
        jobs::attempt(command, jobs::is_cuda(&jobs[0]))?.report().map(drop)
    }
}
