//! `hipgen fetch`.

use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;

use super::ninja;
use crate::base::error::Result;
use crate::driver::invocation::{Common, Invocation};
use crate::store::Needs;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Install nothing, and write all that hip.lock names into a folder that serves as a mirror
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let mut invocation = Invocation::recorded(common)?;
    // A recorded `--offline` is about building, and this command is the way out of it.
    invocation.request.offline = common.request.offline;
    let needs = invocation.needs_of_each(&invocation.builds()?)?;
    let mut provider = invocation.provider();
    let summary = if let Some(folder) = args.into {
        let folder = common.current_dir()?.join(folder);
        provider.export(&invocation.needs_to_lock(&needs)?, &folder)?;
        format!("wrote `{}`: name it in HIPGEN_CONDA_MIRROR and HIPGEN_DEBIAN_MIRROR", folder.display())
    } else {
        invocation.lock(&mut provider, &needs)?;
        let installed: Vec<_> =
            needs.iter().map(|needs| provider.install(needs)).flatten_ok().try_collect()?;
        if let Some(Needs { pins, .. }) = needs.first() {
            ninja::program(&mut provider, pins)?;
        }
        let names = installed.iter().map(|(name, payload)| format!("{name} {}", payload.version));
        match names.sorted().dedup().join(", ") {
            names if names.is_empty() => "these builds need no payload".to_owned(),
            names => format!("installed: {names}"),
        }
    };
    if !common.quiet {
        say!("{summary}");
    }
    Ok(ExitCode::SUCCESS)
}
