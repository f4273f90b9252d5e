//! `hipgen fetch`.

use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;

use super::ninja;
use crate::base::error::Result;
use crate::catalog::payloads::{CMAKE, NINJA};
use crate::driver::invocation::{Common, Invocation};
use crate::driver::toolchains;
use crate::store::Needs;
use crate::system::cmake;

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
    invocation.fetch_dependencies(None)?;
    invocation.check_fetched()?;

    let uses_cmake = invocation.workspace.uses_cmake();
    let builds = invocation.builds()?;
    let needs = invocation.needs_of_each(&builds)?;
    let mut provider = invocation.provider();
    let summary = if let Some(folder) = args.into {
        let folder = common.current_dir()?.join(folder);
        let helpers: &[&str] = if uses_cmake { &[NINJA, CMAKE] } else { &[NINJA] };
        provider.export(&invocation.needs_to_lock(&needs)?, helpers, &folder)?;
        invocation.checkouts.iter().try_for_each(|checkouts| checkouts.export(&folder))?;
        format!("wrote `{}`: name it in HIPGEN_CONDA_MIRROR", folder.display())
    } else {
        toolchains::lock(&invocation, &builds, &mut provider)?;
        let mut installed = Vec::new();
        for needs in &needs {
            let payloads = provider.install(needs).map_err(|error| provider.advise(error))?;
            installed.extend(payloads);
        }

        if let Some(Needs { pins, .. }) = needs.first() {
            ninja::program(&mut provider, pins)?;
            if uses_cmake && !cmake::is_on_path(pins) {
                provider.helper(CMAKE, pins)?;
            }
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
