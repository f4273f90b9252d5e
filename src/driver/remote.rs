//! What a run with a remote server needs of the driver.

use std::path::PathBuf;
use std::process::Command;
use std::thread;

use super::generation::Generation;
use super::invocation::{Common, Invocation, Start};
use super::record::Record;
use crate::base::env;
use crate::base::error::Result;
use crate::configure::layout::Layout;
use crate::emit::ninja::RemotePools;
use crate::steps::remote::{Machine, RemoteSettings};
use crate::system::environment::Environment;
use crate::system::machine;

/// `build.ninja` with other pools, for the one run that `--remote` lasts.
pub fn ninja_file(layout: &Layout) -> PathBuf {
    layout.on_disk(&layout.state_dir()).join("remote.ninja")
}

/// `option` is the value of `--remote`. `None` if there is no server.
pub fn pools(option: Option<&str>) -> Result<Option<RemotePools>> {
    // As many as ninja would start by itself.
    let local_jobs = thread::available_parallelism().map_or(1, usize::from) + 2;
    Ok(RemoteSettings::read(option)?.map(|settings| RemotePools { remote_jobs: settings.jobs, local_jobs }))
}

/// Tells ninja and its steps of the server. Returns how many jobs fill the pools, if there is one.
pub fn prepare(ninja: &mut Command, generation: &Generation) -> Result<Option<usize>> {
    let Invocation { layout, remote, .. } = &generation.invocation;
    if let Some(url) = remote {
        let url = if url.is_empty() { "none" } else { url };
        ninja.env(env::REMOTE.to_string(), url).arg("-f").arg(ninja_file(layout));
    }

    let Some(pools) = pools(remote.as_deref())? else { return Ok(None) };
    let device_jobs = generation.device_jobs();
    ninja.env(env::DEVICE_JOBS.to_string(), device_jobs.to_string());
    Ok(Some(pools.remote_jobs + pools.local_jobs + device_jobs))
}

/// For a step that ninja runs.
pub fn this_machine() -> Result<Machine> {
    let layout = Start::UnderNinja.layout(&Common::default())?;
    let record = Record::read(&layout.ninja_file())?.unwrap_or_default();
    let store = Environment::new(record.machine)?.settings.store;

    let jobs = env::DEVICE_JOBS.text().and_then(|jobs| jobs.parse().ok());
    Ok(Machine {
        state: layout.on_disk(&layout.state_dir()).join("remote"),
        payloads: store.join("payloads"),
        memos: store.join("probes"),
        jobs: jobs.unwrap_or_else(machine::device_jobs).max(1),
    })
}
