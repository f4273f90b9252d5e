//! `hipgen clean`.

use std::fs;
use std::process::ExitCode;

use crate::base::error::{IoContext, Result};
use crate::configure::layout::MARKER;
use crate::driver::invocation::{Common, Invocation};

/// Removes the selected builds' folders, or with no selection every build's. `build.ninja` stays, and with it
/// the selection; `facts.json` is one of its inputs, so the next ninja regenerates.
pub fn run(common: &Common) -> Result<ExitCode> {
    let layout = common.layout()?;
    let out = layout.on_disk(&layout.out);
    let mut folders: Vec<_> = match common.request.selects() {
        true => Invocation::fresh(common)?.builds()?.iter().map(|build| out.join(&build.name)).collect(),
        false => fs::read_dir(&out).into_iter().flatten().flatten().map(|entry| entry.path()).collect(),
    };
    folders.retain(|folder| folder.join(MARKER).is_file());
    let count = folders.len();
    let state = layout.on_disk(&layout.state_dir());
    folders.extend((!common.request.selects() && state.exists()).then_some(state));
    folders.iter().try_for_each(|folder| fs::remove_dir_all(folder).cannot("remove", folder))?;
    if layout.out.as_str() != "." {
        // It goes only if nothing else is in it.
        fs::remove_dir(&out).ok();
    }
    if !common.quiet {
        anstream::eprintln!("removed {count} build{}", if count == 1 { "" } else { "s" });
    }
    Ok(ExitCode::SUCCESS)
}
