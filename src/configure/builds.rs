//! The core's way in: from manifests, a selection and its toolchains to each build's targets.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::limits::TotalBudget;
use crate::base::paths::RootPath;
use crate::configure::layout::{Layout, MANIFEST};
use crate::configure::pch;
use crate::configure::project::{Context, Project};
use crate::configure::selection::Build;
use crate::configure::sources::Sources;
use crate::configure::toolchain::Toolchain;
use crate::configure::warnings::Warnings;
use crate::configure::watched::Watched;
use crate::configure::workspace::Workspace;
use crate::configure::world::World;

/// One build, with everything found.
pub struct Resolved {
    pub build: Build,
    pub toolchain: Toolchain,
    pub project: Project,
}

pub struct Configured {
    pub builds: Vec<Resolved>,
    pub warnings: Vec<Error>,
    /// The files and folders that the builds were made from.
    pub watched: BTreeSet<RootPath>,
}

pub fn configure(
    workspace: &Workspace,
    layout: &Layout,
    selected: Vec<(Build, Toolchain)>,
    world: &dyn World,
) -> Result<Configured> {
    let warnings = Warnings::default();
    let watched = Watched::new(layout, world);
    let sources = Sources::new(layout, world, &watched);
    for package in &workspace.packages {
        watched.add(&package.dir.join(MANIFEST));
    }

    let mut total = TotalBudget::new(selected.len());
    let mut builds = Vec::new();
    for (build, toolchain) in selected {
        toolchain.warnings.iter().for_each(|warning| warnings.push(warning.clone()));
        toolchain.watched.iter().for_each(|path| watched.add(&RootPath::new(path)));

        let context = Context::new(workspace, &build, &sources, &warnings, &toolchain)?;
        let mut project = Project::resolve(&context)?;
        pch::choose(&mut project, &context);

        total.add(&build.budget)?;
        builds.push(Resolved { build, toolchain, project });
    }
    Ok(Configured { builds, warnings: warnings.take(), watched: watched.take() })
}
