//! One file for each command. Commands call the stages, and no stage calls a command.

pub mod asm;
pub mod backend;
pub mod build;
pub mod cache;
mod cells;
pub mod clean;
pub mod config;
pub mod doctor;
pub mod env;
pub mod exec;
pub mod fetch;
pub mod graph;
pub mod init;
pub mod install;
pub mod kernels;
pub mod man;
pub mod matrix;
mod named;
pub mod new;
mod ninja;
pub mod run;
pub mod step;
pub mod store;
pub mod test;
pub mod timings;
pub mod update;

use std::io::Write;
use std::path::Path;

use crate::base::error::{IoContext, Result};

/// Writes data to standard output. A reader that stops early, as `head` does, is no failure.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    match std::io::stdout().write_all(text.as_ref()) {
        Err(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("write to", Path::new("standard output")),
    }
}
