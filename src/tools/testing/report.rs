//! Test results for the terminal.

use std::fmt::{self, Display};

use clap::builder::styling::AnsiColor;

use super::{Outcome, TestStatus};

/// How many tests ended each way.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Tally {
    pub fn of<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> Self {
        let mut tally = Self::default();
        for outcome in outcomes {
            match outcome.status {
                TestStatus::Passed => tally.passed += 1,
                TestStatus::Failed(_) => tally.failed += 1,
                TestStatus::Skipped(_) => tally.skipped += 1,
            }
        }
        tally
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

/// Prints one test's line, and its output if it failed or `verbose` is set.
pub fn print_outcome(outcome: &Outcome, verbose: bool) {
    let Outcome { build, name, status, duration, output } = outcome;
    let seconds = duration.as_secs_f64();
    let (word, colour, detail) = match status {
        TestStatus::Passed => ("PASS", AnsiColor::Green, format!("{seconds:.2} s")),
        TestStatus::Failed(why) => ("FAIL", AnsiColor::Red, format!("{why}; {seconds:.2} s")),
        TestStatus::Skipped(why) => ("SKIP", AnsiColor::Yellow, why.clone()),
    };
    let style = colour.on_default().bold();
    let mut text = format!("{style}{word}{style:#} {build}/{name} ({detail})\n");
    if verbose || matches!(status, TestStatus::Failed(_)) {
        text.extend(output.lines().flat_map(|line| ["    ", line, "\n"]));
    }
    crate::base::terminal::write(text);
}
