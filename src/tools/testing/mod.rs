//! Runs test programs side by side and judges them.

mod junit;
mod output;
mod process;
mod report;
mod signals;
mod suite;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use regex::bytes::Regex;

use crate::base::error::{Error, Result};
pub use junit::JunitFile;
use output::Captured;
use process::Ending;
pub use report::Tally;
use signals::DeferredSignals;
pub use suite::Suite;

/// The status by which a test says that it does not apply here, as in Automake and Meson.
const SKIP_STATUS: i32 = 77;

/// One test of one build.
pub struct Case {
    pub build: String,
    pub name: String,
    pub argv: Vec<OsString>,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    pub timeout: Duration,
    pub pass: Option<Regex>,
    pub fail: Option<Regex>,
    pub gpu: GpuNeed,
}

/// What a test needs of a GPU, and whether this machine has it.
#[derive(Clone)]
pub enum GpuNeed {
    Unneeded,
    Present,
    /// With the reason, as in "no usable AMD GPU".
    Missing(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TestStatus {
    Passed,
    Failed(String),
    Skipped(String),
}

pub struct Outcome {
    pub build: String,
    pub name: String,
    pub status: TestStatus,
    pub duration: Duration,
    /// Standard output and standard error, as they were interleaved.
    pub output: String,
}

impl Outcome {
    /// Of a test that was not started.
    fn unrun(build: String, name: String, status: TestStatus) -> Self {
        Self { build, name, status, duration: Duration::ZERO, output: String::new() }
    }
}

/// Runs the cases, `jobs` at a time, and returns their outcomes in the cases' order.
fn run(cases: &[Case], jobs: usize, require_gpu: bool, finished: impl Fn(&Outcome) + Sync) -> Vec<Outcome> {
    let signals = DeferredSignals::start();
    let queue = Mutex::new(cases.iter().enumerate());
    let next = || if signals.is_interrupted() { None } else { queue.lock().ok()?.next() };
    let work = || {
        std::iter::from_fn(next)
            .map(|(index, case)| (index, run_one(case, require_gpu, &signals)))
            .inspect(|(_, outcome)| finished(outcome))
            .collect::<Vec<_>>()
    };

    let mut outcomes: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.min(cases.len())).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker does not panic")).collect()
    });
    outcomes.sort_by_key(|(index, _)| *index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

fn run_one(case: &Case, require_gpu: bool, signals: &DeferredSignals) -> Outcome {
    let start = Instant::now();
    let without_output = |status| (status, String::new());
    let (status, output) = match &case.gpu {
        GpuNeed::Missing(why) if require_gpu => {
            without_output(TestStatus::Failed(format!("{why}, and one is required")))
        }
        GpuNeed::Missing(why) => without_output(TestStatus::Skipped(why.clone())),
        GpuNeed::Unneeded | GpuNeed::Present => execute(case, require_gpu, signals)
            .unwrap_or_else(|error| without_output(TestStatus::Failed(error.message().to_owned()))),
    };
    Outcome { build: case.build.clone(), name: case.name.clone(), status, duration: start.elapsed(), output }
}

fn execute(case: &Case, require_gpu: bool, signals: &DeferredSignals) -> Result<(TestStatus, String)> {
    let (ending, output) = process::run(case, signals)?;
    let unreadable = |cause| Error::new(format!("cannot read its output: {cause}"));
    let status = judge(case, ending, &output, require_gpu).map_err(unreadable)?;
    Ok((status, output.abridged().map_err(unreadable)?))
}

fn judge(case: &Case, ending: Ending, output: &Captured, require_gpu: bool) -> io::Result<TestStatus> {
    let failure = match ending {
        Ending::TimedOut => format!("timed out after {} s", case.timeout.as_secs_f64()),
        Ending::Interrupted => "interrupted".to_owned(),
        Ending::Exited(status) if status.code() == Some(SKIP_STATUS) => {
            // A GPU that the driver lists can still be hidden from the test, as by `CUDA_VISIBLE_DEVICES`.
            if !(require_gpu && matches!(case.gpu, GpuNeed::Present)) {
                return Ok(TestStatus::Skipped(status.to_string()));
            }
            "it skipped itself, and GPU tests are required".to_owned()
        }
        Ending::Exited(status) if !status.success() => status.to_string(),
        Ending::Exited(_) => match (&case.fail, &case.pass) {
            (Some(fail), _) if output.matches(fail)? => format!("the output matches `{fail}`"),
            (_, Some(pass)) if !output.matches(pass)? => format!("the output does not match `{pass}`"),
            _ => return Ok(TestStatus::Passed),
        },
    };
    Ok(TestStatus::Failed(failure))
}
