//! Messages for the user, on standard error. One that cannot be written, as on a full disk, is dropped.

use std::fmt::Display;
use std::io::Write;

use annotate_snippets::{Level, Renderer};

use super::env;
use super::error::Error;

/// Prints one line, formatted as by `eprintln!`.
macro_rules! say {
    () => { $crate::base::terminal::write("\n") };
    ($($format:tt)+) => { $crate::base::terminal::write(format_args!("{}\n", format_args!($($format)+))) };
}

pub fn write(text: impl Display) {
    anstream::stderr().write_all(text.to_string().as_bytes()).ok();
}

/// The columns of the terminal, if there is one that can move its cursor.
pub fn width() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(std::io::stderr()).ok()?;
    let is_dumb = env::TERM.text().is_none_or(|name| name == "dumb");
    (size.ws_col > 0 && !is_dumb).then_some(size.ws_col.into())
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
