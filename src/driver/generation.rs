//! Runs the stages in order, from a manifest to `build.ninja`.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use super::build_lock::BuildLock;
use super::invocation::{Common, Invocation, Start};
use super::record::Record;
use super::timestamp::Timestamp;
use super::{python, report, toolchains, write};
use crate::base::error::{Error, IoContext, Result};
use crate::base::paths::{self, RootPath};
pub use crate::configure::builds::Resolved;
use crate::configure::builds::{self, Configured};
use crate::configure::project;
use crate::configure::scope::{Known, Scope};
use crate::plan;
use crate::plan::graph::Graph;
use crate::store::Provider;
use crate::system::machine;
use crate::system::world::RealWorld;

/// The selected builds, with all that they use on disk.
pub struct Generation {
    pub invocation: Invocation,
    /// Sorted by name. There is at least one.
    pub builds: Vec<Resolved>,
    pub provider: Provider,
    /// Files and folders that the builds were made from.
    pub(super) watched: BTreeSet<RootPath>,
    /// Held by a command that writes, for as long as it uses the builds.
    _lock: Option<BuildLock>,
}

/// Takes the build folder, resolves the builds, writes their files, and says what they are.
pub fn generate(common: &Common, start: Start) -> Result<Generation> {
    // Before any download.
    super::remote::pools(common.remote.as_deref())?;

    let layout = start.layout(common)?;
    Record::check_owner(&layout.ninja_file())?;
    let folder_lock = BuildLock::take(&layout)?;
    let mut timestamp = Timestamp::take(&layout)?;

    let invocation = Invocation::new(common, layout.clone(), start)?;
    if let Ok(Some(record)) = Record::read(&layout.ninja_file())
        && !common.quiet
    {
        let dropped = invocation.request.dropped_from(&record.request);
        if !dropped.is_empty() {
            say!("note: this selection drops the recorded `{}`", dropped.join(" "));
        }
    }

    let mut generation = Generation { _lock: Some(folder_lock), ..resolve(invocation)? };
    let checkouts = generation.invocation.checkouts.as_ref();
    if generation.provider.has_written_lock() || checkouts.is_some_and(|it| it.has_written_lock) {
        timestamp.accept(&layout.lock_file());
    }

    if let Some(copy) = python::program_copy(&generation.invocation) {
        python::copy_program(&this_program()?, &copy)?;
        timestamp.accept(&copy);
    }

    let inputs = write::files(&generation, &mut timestamp)?;
    generation.provider.register(&layout.ninja_dir)?;
    let skew = timestamp.settle(&inputs)?;

    if !common.quiet {
        skew.iter().for_each(Error::warn);
        report::print(&generation.builds, common.verbose);
    }
    Ok(generation)
}

/// Fetches what is missing and finds every target. In the project, it writes `hip.lock` alone.
pub fn resolve(mut invocation: Invocation) -> Result<Generation> {
    invocation.fetch_dependencies(None)?;
    let Invocation { layout, workspace, environment, .. } = &invocation;
    let builds = invocation.builds()?;
    for build in &builds {
        // Before any download.
        project::check_requirements(&Scope::of_root(workspace, build, Known::Selection))?;
    }

    let mut provider = invocation.provider();
    let toolchains = toolchains::resolve(&invocation, &builds, &mut provider)?;
    let selected = builds.into_iter().zip(toolchains).collect();

    let provider = RefCell::new(provider);
    let world = RealWorld::new(environment).with_store(&provider);
    let Configured { builds, warnings, watched } = builds::configure(workspace, layout, selected, &world)?;
    warnings.iter().for_each(Error::warn);
    Ok(Generation { invocation, builds, provider: provider.into_inner(), watched, _lock: None })
}

impl Generation {
    /// How many device passes may run on this machine at once.
    pub fn device_jobs(&self) -> usize {
        let asked = self.builds.iter().filter_map(|resolved| resolved.build.device_jobs).min();
        asked.unwrap_or_else(machine::device_jobs)
    }

    pub fn graph(&self) -> Result<Graph> {
        let world = RealWorld::new(&self.invocation.environment);
        Ok(plan::plan(&self.builds, &self.invocation.layout, &world, &self.program()?))
    }

    /// The hipgen that ninja runs.
    pub(super) fn program(&self) -> Result<String> {
        let program = paths::text(&python::program_copy(&self.invocation).map_or_else(this_program, Ok)?)?;
        paths::check(&program)?;
        Ok(program)
    }
}

fn this_program() -> Result<PathBuf> {
    env::current_exe().cannot("find", Path::new("hipgen"))
}
