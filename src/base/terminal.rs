//! Messages for the user, on standard error. One that cannot be written, as on a full disk, is dropped.

use std::fmt::Display;
use std::io::Write;

use annotate_snippets::{Level, Renderer};

use super::error::Error;

/// Prints one line, formatted as by `eprintln!`.
macro_rules! say {
    () => { $crate::base::terminal::write("\n") };
    ($($format:tt)+) => { $crate::base::terminal::write(format_args!("{}\n", format_args!($($format)+))) };
}

pub fn write(text: impl Display) {
    anstream::stderr().write_all(text.to_string().as_bytes()).ok();
}

impl Error {
    /// Prints it as an error.
    pub fn print(&self) {
        say!("{}", self.render(Level::ERROR, Renderer::styled()));
    }

    /// Prints it as a warning.
    pub fn warn(&self) {
        say!("{}", self.render(Level::WARNING, Renderer::styled()));
    }
}
