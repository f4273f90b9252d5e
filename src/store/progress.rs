//! Progress on standard error: a bar on a terminal, and plain lines elsewhere.

use std::fmt::Display;
use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// How long a count stands where there is no terminal to redraw.
const BETWEEN_LINES: Duration = Duration::from_secs(10);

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

/// A piece of work that counts its jobs. It says nothing until it starts.
pub struct Jobs {
    progress: Progress,
    title: String,
    bar: Option<ProgressBar>,
    last_line: Instant,
}

impl Jobs {
    pub(super) fn new(progress: Progress, title: String) -> Self {
        Self { progress, title, bar: None, last_line: Instant::now() }
    }

    pub fn start(&mut self) -> &ProgressBar {
        self.bar.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("  {spinner} [{bar:30}] {pos}/{len}").expect("it is valid");
            self.progress.step(&self.title, Some(0)).with_style(style.progress_chars("=> "))
        })
    }

    pub fn count(&mut self, done: u64, all: u64) {
        let bar = self.start();
        bar.set_length(all);
        bar.set_position(done);

        if bar.is_hidden() && self.last_line.elapsed() > BETWEEN_LINES {
            self.progress.line(format!("  {done}/{all}"));
            self.last_line = Instant::now();
        }
    }
}
