//! Runs the stages in order, from a manifest to `build.ninja`.

mod dates;
mod prune;
mod report;
mod write;

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::paths::RootPath;
use crate::configure::pch;
use crate::configure::project::{self, Context, Project};
use crate::configure::scope::{Known, Scope};
use crate::configure::sources::Sources;
use crate::configure::warnings::Warnings;
use crate::configure::watched::Watched;
use crate::configure::workspace::Workspace;
use crate::driver::invocation::Invocation;
use crate::driver::record::Record;
pub use crate::plan::Resolved;
use crate::store::Provider;
use crate::system::toolchain::{self, Externals};
use crate::system::world::RealWorld;

pub struct Generation {
    pub invocation: Invocation,
    /// Sorted by name. There is at least one.
    pub builds: Vec<Resolved>,
    pub provider: Provider,
    /// Files and folders that the builds were made from.
    watched: BTreeSet<RootPath>,
}

impl Generation {
    /// Resolves the builds, writes their files, and says what they are.
    pub fn run(mut invocation: Invocation) -> Result<Self> {
        Record::check_owner(&invocation.layout.ninja_file())?;
        let mut generation = loop {
            let generation = Self::resolve(invocation)?;
            if !generation.invocation.workspace.is_stale() {
                break generation;
            }
            invocation = generation.invocation;
            invocation.workspace = Workspace::load(&invocation.layout.root)?;
        };
        generation.write()?;
        generation.report();
        Ok(generation)
    }

    /// Fetches what is missing and finds every target. In the project, it writes the lock alone.
    pub fn resolve(invocation: Invocation) -> Result<Self> {
        let Invocation { layout, workspace, environment, .. } = &invocation;
        let builds = invocation.builds()?;
        for build in &builds {
            // Before any download.
            let (manifest, options, known) = (workspace.manifest(), &build.options, Known::Selection);
            project::check_requirements(&Scope {
                root: manifest,
                manifest,
                dir: &workspace.packages[0].dir,
                build,
                options,
                known,
                locals: &[],
            })?;
        }
        let needs = invocation.needs_of_each(&builds)?;
        let mut provider = invocation.provider();
        invocation.lock(&mut provider, &needs)?;

        let world = RealWorld::new(environment);
        let (watched, warnings) = (Watched::new(layout, &world), Warnings::default());
        let sources = Sources::new(layout, &world, &watched);
        let mut resolved = Vec::new();
        for (build, needs) in builds.into_iter().zip(&needs) {
            let toolchain =
                toolchain::resolve(&build, needs, &mut provider, environment, workspace.manifest(), layout)?;
            toolchain.warnings.iter().cloned().for_each(|warning| warnings.push(warning));
            let externals = Externals { toolchain: &toolchain, environment };
            let context = Context::new(workspace, &build, &sources, &warnings, externals)?;
            let mut project = Project::resolve(&context)?;
            pch::choose(&mut project, &context);
            resolved.push(Resolved { build, toolchain, project });
        }
        warnings.take().iter().for_each(Error::warn);
        let watched = watched.take();
        Ok(Self { invocation, builds: resolved, provider, watched })
    }
}
