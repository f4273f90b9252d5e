//! Standard error during a build. A terminal has one line of progress, which each message pushes down.

use std::io::Write;

use crate::base::{diagnostics, terminal};

pub struct Screen {
    is_live: bool,
    progress: String,
}

impl Screen {
    pub fn new(wants_every_line: bool) -> Self {
        Self { is_live: !wants_every_line && terminal::width().is_some(), progress: String::new() }
    }

    pub fn is_live(&self) -> bool {
        self.is_live
    }

    pub fn status(&mut self, line: String) {
        if !self.is_live {
            return say!("{line}");
        }
        self.progress = shortened(&line, terminal::width().unwrap_or(usize::MAX) - 1);
        redraw(&self.progress);
    }

    /// `text` is whole lines.
    pub fn message(&self, text: &str) {
        if !self.progress.is_empty() {
            redraw("");
        }
        terminal::write(diagnostics::paint(text));
        if !self.progress.is_empty() {
            redraw(&self.progress);
        }
    }

    /// Leaves the last progress on a line of its own, or erases it.
    pub fn finish(&mut self, keeps_progress: bool) {
        if std::mem::take(&mut self.progress).is_empty() {
            return;
        }
        if keeps_progress { say!() } else { redraw("") }
    }
}

/// This is no colour, so `NO_COLOR` must not take it out.
fn redraw(line: &str) {
    std::io::stderr().write_all(format!("\r{line}\x1b[K").as_bytes()).ok();
}

/// Without its middle, since the start says what is done and the end to which file.
fn shortened(line: &str, width: usize) -> String {
    let length = line.chars().count();
    if length <= width {
        return line.to_owned();
    }
    let kept = width.saturating_sub(1);
    let (start, end) = (line.chars().take(kept / 2), line.chars().skip(length - kept.div_ceil(2)));
    start.chain(['…']).chain(end).collect()
}
