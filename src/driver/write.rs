//! Puts a generation's files on disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::thread;

use super::generation::Generation;
use super::record::Record;
use super::timestamp::Timestamp;
use super::{editors, marker, prune, remote};
use crate::base::error::{IoContext, Result};
use crate::base::files::{stream_if_changed, write_if_changed};
use crate::base::paths::{self, RootPath};
use crate::emit::compdb;
use crate::emit::ninja::NinjaFile;
use crate::emit::regeneration::Regeneration;

/// Returns the inputs of `build.ninja`.
pub fn files(generation: &Generation, timestamp: &mut Timestamp) -> Result<Vec<String>> {
    let layout = &generation.invocation.layout;
    for resolved in &generation.builds {
        marker::claim(layout, &resolved.build.name)?;
    }

    let commands = editors::commands(&generation.builds[0], layout);
    let directory = paths::text(&layout.ninja_dir)?;
    let database = layout.ninja_dir.join("compile_commands.json");
    // CMake's users often link this name to a file of CMake's; that file is never written.
    let write_database = || stream_if_changed(&database, |out| compdb::write(out, &directory, &commands));

    thread::scope(|scope| {
        let database = scope.spawn(write_database);
        let written = ninja_file(generation, timestamp);
        database.join().expect("the writer does not panic").and(written)
    })
}

fn ninja_file(generation: &Generation, timestamp: &mut Timestamp) -> Result<Vec<String>> {
    let Generation { invocation, builds, .. } = generation;
    let layout = &invocation.layout;

    let mut graph = generation.graph()?;
    for resolved in builds {
        let path = format!("{}/facts.json", layout.build_dir(&resolved.build.name));
        graph.files.insert(path, format!("{:#}\n", serde_json::json!(resolved.toolchain.facts)));
    }
    for (path, text) in &graph.files {
        let path = layout.ninja_dir.join(path);
        input_file(&path, text)?;
        timestamp.accept(&path);
    }

    let mut watched = generation.watched.clone();
    let has_commits = invocation.checkouts.as_ref().is_some_and(|checkouts| checkouts.uses_lock());
    if (generation.provider.uses_lock() || has_commits) && layout.lock_file().exists() {
        watched.insert(RootPath::new("hip.lock"));
    }
    let regeneration = Regeneration::new(&generation.program()?, &watched, layout, &graph);

    let (request, environment) = (invocation.request.clone(), invocation.environment.used());
    let file = NinjaFile {
        header: Record::new(&layout.source, &layout.out, request, environment).header(),
        graph: &graph,
        state_dir: layout.state_dir().into(),
        device_jobs: generation.device_jobs(),
        remote: remote::pools(None)?,
        regeneration: &regeneration,
    };
    if stream_if_changed(&layout.ninja_file(), |out| file.write(out))? {
        prune::dead_outputs(layout, builds, &graph);
    }
    if let Some(url) = &invocation.remote {
        let file = NinjaFile { remote: remote::pools(Some(url))?, ..file };
        stream_if_changed(&remote::ninja_file(layout), |out| file.write(out))?;
    }
    Ok(regeneration.inputs)
}

/// A script is made executable.
fn input_file(path: &Path, text: &str) -> Result<()> {
    write_if_changed(path, text)?;

    let is_executable = || fs::metadata(path).is_ok_and(|file| file.permissions().mode() & 0o100 != 0);
    if text.starts_with("#!") && !is_executable() {
        fs::set_permissions(path, PermissionsExt::from_mode(0o755)).cannot("write", path)?;
    }
    Ok(())
}
