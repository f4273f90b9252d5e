//! `hipgen doctor`: this machine, and whether the build can run on it.

use std::process::ExitCode;

use crate::base::error::Result;
use crate::driver::invocation::{Common, Invocation};
use crate::store::Settings;
use crate::system::machine;
use crate::tools::doctor::Report;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    // Outside a project there is still a machine to report on.
    common.current_dir()?;
    let invocation = common.layout().is_ok().then(|| Invocation::recorded(common)).transpose()?;
    let report = Report::gather(
        machine::survey(),
        &Settings::from_environment(crate::system::this_host())?,
        invocation.as_ref(),
    )?;
    let text = if args.json { format!("{:#}\n", serde_json::json!(report)) } else { report.to_string() };
    super::print(text).map(|()| ExitCode::SUCCESS)
}
