//! `hipgen update`.

use std::process::ExitCode;

use crate::base::error::Result;
use crate::driver::invocation::{Common, Invocation};
use crate::driver::toolchains;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Payloads, or conda and git dependencies. The default is all
    #[arg(value_name = "PAYLOAD")]
    payloads: Vec<String>,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let mut invocation = Invocation::recorded(common)?;
    // Recorded, these two are about building, and would leave no way to update.
    invocation.request.locked = common.request.locked;
    invocation.request.offline = common.request.offline;

    invocation.fetch_dependencies(Some(&args.payloads))?;
    invocation.check_fetched()?;
    let is_fetched = |name: &&String| invocation.workspace.remote_dependencies().any(|(it, _)| it == *name);
    let payloads: Vec<String> = args.payloads.iter().filter(|name| !is_fetched(name)).cloned().collect();

    let builds = invocation.builds()?;
    let mut provider = invocation.provider();
    if args.payloads.is_empty() || !payloads.is_empty() {
        provider.start_update(&invocation.needs_to_lock(&invocation.needs_of_each(&builds)?)?, &payloads)?;
    }
    toolchains::lock(&invocation, &builds, &mut provider)?;
    Ok(ExitCode::SUCCESS)
}
