//! `hipgen clean`.

use std::fs;
use std::process::ExitCode;

use crate::base::error::{IoContext, Result};
use crate::driver::build_lock::BuildLock;
use crate::driver::invocation::{Common, Invocation};
use crate::driver::marker;

/// Removes the selected builds' folders, or with no selection every build's. `build.ninja` stays, and with it
/// the selection; `facts.json` is one of its inputs, so the next ninja regenerates.
pub fn run(common: &Common) -> Result<ExitCode> {
    let layout = common.layout()?;
    let out = layout.on_disk(&layout.out);
    let mut lock = BuildLock::take(&layout)?;

    let mut names: Vec<String> = if common.request.selects() {
        Invocation::fresh(common)?.builds()?.into_iter().map(|build| build.name).collect()
    } else {
        let entries = fs::read_dir(&out).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    };
    names.retain(|name| marker::is_claimed(&layout, name));

    for folder in names.iter().map(|name| out.join(name)) {
        fs::remove_dir_all(&folder).cannot("remove", &folder)?;
    }
    if !common.request.selects() {
        lock.remove_state(&layout)?;
    }

    if !common.quiet {
        say!("removed {} build{}", names.len(), if names.len() == 1 { "" } else { "s" });
    }
    Ok(ExitCode::SUCCESS)
}
