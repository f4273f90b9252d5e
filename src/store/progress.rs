//! Progress on standard error: a bar on a terminal, and plain lines elsewhere.

use std::fmt::Display;
use std::io::{IsTerminal, stderr};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

#[derive(Clone, Copy)]
pub struct Progress {
    pub quiet: bool,
}

impl Progress {
    pub fn line(self, text: impl Display) {
        if !self.quiet {
            say!("{text}");
        }
    }

    /// Announces a piece of work. Its bar counts jobs.
    pub fn jobs(self, title: impl Display) -> ProgressBar {
        let style = ProgressStyle::with_template("  {spinner} [{bar:30}] {pos}/{len}").expect("it is valid");
        self.step(title, Some(0)).with_style(style.progress_chars("=> "))
    }

    /// Announces a step. Its bar counts bytes up to `total`, and vanishes when it is dropped.
    pub fn step(self, title: impl Display, total: Option<u64>) -> ProgressBar {
        self.line(title);
        if self.quiet || !stderr().is_terminal() {
            return ProgressBar::hidden();
        }
        let (bar, template) = match total {
            Some(total) => (ProgressBar::new(total), "  {msg:11} [{bar:30}] {bytes}/{total_bytes}"),
            None => (ProgressBar::no_length(), "  {msg:11} {spinner} {bytes}"),
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let bar = bar.with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        bar.with_message("downloading")
    }
}
