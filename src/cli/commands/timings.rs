//! `hipgen timings`.

use std::fs;
use std::io::ErrorKind;
use std::process::ExitCode;

use crate::base::error::{Error, IoContext, Result};
use crate::driver;
use crate::driver::invocation::{Common, Invocation};
use crate::tools::timings;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// How to print the timings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// List this many of the slowest files
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    /// The slowest files, the passes and the critical path
    #[default]
    Table,
    /// A timeline and those tables, as one page
    Html,
    /// A Chrome trace, for Perfetto
    Trace,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let invocation = Invocation::recorded(common)?;
    let path = invocation.layout.ninja_log();
    let unbuilt = || Error::new("nothing has been built here yet").help("run `hipgen build` first");
    let log = match fs::read(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Err(unbuilt()),
        read => read.cannot("read", &path)?,
    };

    let generation = driver::resolve(invocation)?;
    let steps =
        timings::last_build(&String::from_utf8_lossy(&log), &generation.graph()?).ok_or_else(|| {
            Error::new(format!("`{}` is not a ninja log", path.display())).help("remove it, and build again")
        })?;
    if steps.is_empty() {
        return Err(unbuilt());
    }

    let project = &generation.invocation.workspace.manifest().about.name;
    super::print(match args.format {
        Format::Table => timings::table(&steps, args.top),
        Format::Html => timings::html(&steps, project, args.top),
        Format::Trace => timings::trace(&steps, project),
    })?;
    Ok(ExitCode::SUCCESS)
}
