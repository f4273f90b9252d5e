//! The built-in cache of compiles. `docs/design.md` says why a hit is never wrong.
//!
//! Whatever the cache cannot do or prove is a miss, and no error.

mod cut_off;
mod disk;
mod files;
mod folders;
pub(super) mod front_end;
mod headers;
pub(super) mod hints;
mod search;
mod settings;
mod unit;

pub use disk::{Counts, Disk};
pub use settings::CacheSettings;

use super::jobs::{Job, Runner, relay};
use crate::base::env;
use crate::base::error::Result;
use front_end::FrontEndJob;
use unit::CachedUnit;

pub struct Cache(Disk);

/// How a miss ended.
#[derive(Default)]
struct Made {
    /// `None` if the outputs are not to be kept.
    messages: Option<Vec<u8>>,
    stages: cut_off::Stages,
    is_remote: bool,
}

impl Cache {
    /// Nothing, if the build or this run is to do without it, or its folder cannot be written.
    pub fn open(is_wanted: bool) -> Result<Option<Self>> {
        if !is_wanted || env::NO_CACHE.text().is_some() {
            return Ok(None);
        }
        let Some(settings) = CacheSettings::read()? else { return Ok(None) };
        let disk = Disk::new(&settings);
        Ok(disk.create().ok().map(|_| Self(disk)))
    }

    /// Makes the output of a pass's jobs. On a miss, `elsewhere` may run them and print and return their messages.
    pub fn pass(
        &self,
        jobs: &[Job],
        output: &str,
        runner: &mut Runner,
        elsewhere: impl FnOnce(&[Job]) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        let later = &jobs[1..];
        let may_be_kept = !later.iter().any(|job| reads_more(job, output));

        let Some(front_end) = FrontEndJob::of(&jobs[0], runner).filter(|_| may_be_kept) else {
            let is_remote = elsewhere(jobs)?.is_some();
            if !is_remote {
                runner.run_all(jobs)?;
            }
            self.count(&Made { is_remote, ..Made::default() });
            return Ok(());
        };
        relay(front_end.drivers_warnings.as_bytes());

        self.restore_or_make(CachedUnit::new(&self.0, &front_end, later, &[output], runner), &[], |unit| {
            let whole = [&[front_end.job(&[], &front_end.output)], later].concat();
            if let Some(messages) = elsewhere(&whole)? {
                return Ok(Made { messages: Some(messages), is_remote: true, ..Made::default() });
            }
            let stages = cut_off::compile(unit)?;
            Ok(Made { messages: Some(stages.messages.clone()), stages, is_remote: false })
        })
    }

    /// Makes a precompiled header and its assessment. `emit` is the job that reads the headers, and `more` all else
    /// that decides the outputs. `make` is told whether to list the system's headers, and returns its messages if
    /// the outputs are worth keeping.
    pub fn precompiled(
        &self,
        emit: &[String],
        outputs: [&str; 2],
        more: &[String],
        make: impl FnOnce(bool) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        let mut runner = Runner::new(outputs[0], 1);
        let Some(front_end) = FrontEndJob::of(emit, &mut runner) else {
            self.count(&Made::default());
            return make(false).map(drop);
        };

        self.restore_or_make(CachedUnit::new(&self.0, &front_end, &[], &outputs, &mut runner), more, |_| {
            Ok(Made { messages: make(true)?, ..Made::default() })
        })
    }

    fn restore_or_make(
        &self,
        mut unit: CachedUnit,
        more: &[String],
        make: impl FnOnce(&mut CachedUnit) -> Result<Made>,
    ) -> Result<()> {
        let command = unit.command_key(more);
        if let Some(command) = command
            && let Some(messages) = unit.restore_unchanged(command)?
        {
            relay(messages.as_bytes());
            self.0.count(|counts| counts.hits += 1);
            unit.finish();
            return Ok(());
        }

        unit.start();
        let made = make(&mut unit)?;
        self.count(&made);

        if let Some(listed) = headers::read(unit.front_end) {
            headers::write(unit.front_end, &listed)?;

            // The key is another if the source has changed, or if an option named a further output.
            if let Some((command, messages)) = command.zip(made.messages)
                && unit.command_key(more) == Some(command)
            {
                unit.keep(command, &listed, &messages, &made.stages.keys());
            }
        }
        unit.finish();
        Ok(())
    }

    fn count(&self, miss: &Made) {
        self.0.count(|counts| {
            counts.misses += 1;
            counts.cut_offs += u64::from(miss.stages.is_cut_off);
            counts.remote += u64::from(miss.is_remote);
        });
    }
}

/// Whether a job after the front end may read or write files that its words do not name.
fn reads_more(job: &Job, output: &str) -> bool {
    // With line tables, ptxas notes each source's time, unless it runs through the build folder's script.
    let is_script = !job[0].starts_with('/');
    let is_library = |word: &String| word.starts_with("-l") && !(word == "-lineinfo" && is_script);
    job.iter().any(|word| !word.contains(output) && (front_end::is_suspect(word) || is_library(word)))
}
