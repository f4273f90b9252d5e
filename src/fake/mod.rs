//! Runs the core on files in memory and made-up toolchains, for unit tests that need no disk and no download.
//!
//! ```text
//! let built = FakeProject::new("bin.app.sources = 'main.c'").file("main.c", "").generate()?;
//! assert!(built.edges("bin/app").contains("main.c.o"));
//! ```

mod toolchain;
mod world;

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;

pub use world::FakeWorld;

use crate::base::error::{Error, Result};
use crate::base::paths::RootPath;
use crate::catalog::hosts::{Host, X86_64};
use crate::catalog::{Needs, conda_payload};
use crate::configure::builds::{self, Configured};
use crate::configure::layout::{Layout, MANIFEST};
use crate::configure::needs;
use crate::configure::scope::Known;
use crate::configure::selection::{Build, Request, Selector};
use crate::configure::sources::Sources;
use crate::configure::toolchain::PayloadFacts;
use crate::configure::watched::Watched;
use crate::configure::workspace::Workspace;
use crate::emit::ninja::NinjaFile;
use crate::emit::regeneration::Regeneration;
use crate::plan;

const ROOT: &str = "/project";
const HIPGEN: &str = "/bin/hipgen";

pub struct FakeProject {
    pub world: FakeWorld,
    /// The command line.
    pub request: Request,
    pub host: &'static Host,
}

pub struct Generated {
    /// All of `build.ninja`.
    pub ninja: String,
    pub warnings: Vec<Error>,
    pub watched: BTreeSet<RootPath>,
}

impl FakeProject {
    /// A `[project]` table is added after the manifest.
    pub fn new(manifest: &str) -> Self {
        let project = Self { world: FakeWorld::default(), request: Request::default(), host: &X86_64 };
        project.file(MANIFEST, &format!("{manifest}\n[project]\nname = 'demo'\n"))
    }

    /// `path` is absolute, or starts at the project's folder.
    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.world.files.insert(Path::new(ROOT).join(path), text.to_owned());
        self
    }

    /// Empty ones.
    pub fn files(self, paths: &[&str]) -> Self {
        paths.iter().fold(self, |project, path| project.file(path, ""))
    }

    pub fn all_cells(mut self) -> Self {
        self.request.all_cells = true;
        self
    }

    pub fn builds(&self) -> Result<Vec<Build>> {
        self.select(&self.workspace()?)
    }

    /// What the first build would fetch.
    pub fn needs(&self) -> Result<Needs> {
        let (workspace, layout) = (self.workspace()?, layout());
        let watched = Watched::new(&layout, &self.world);
        let sources = Sources::new(&layout, &self.world, &watched);
        needs::of(&workspace, &sources, &self.select(&workspace)?[0], Known::Selection)
    }

    pub fn generate(&self) -> Result<Generated> {
        let (workspace, layout) = (self.workspace()?, layout());
        let with_toolchain = |build: Build| {
            let mut toolchain = toolchain::of(&build);
            for (name, _) in workspace.manifest().dependency_tables().filter(|(_, it)| it.conda.is_some()) {
                let facts = PayloadFacts { version: "1".to_owned(), path: format!("/store/{name}") };
                toolchain.facts.payloads.insert(conda_payload(name), facts);
            }
            (build, toolchain)
        };
        let selected = self.select(&workspace)?.into_iter().map(with_toolchain).collect();

        let Configured { builds, warnings, watched } =
            builds::configure(&workspace, &layout, selected, &self.world)?;
        let warnings = [workspace.manifest().warnings.clone(), warnings].concat();
        let graph = plan::plan(&builds, &layout, &self.world, HIPGEN);

        let file = NinjaFile {
            header: "# header\n".to_owned(),
            graph: &graph,
            state_dir: layout.state_dir().into(),
            device_jobs: 4,
            remote: None,
            regeneration: &Regeneration::new(HIPGEN, &watched, &layout, &graph),
        };
        let mut text = Vec::new();
        file.write(&mut text).map_err(|cause| Error::new(cause.to_string()))?;
        Ok(Generated { ninja: String::from_utf8(text).unwrap(), warnings, watched })
    }

    fn workspace(&self) -> Result<Workspace> {
        Workspace::load(Path::new(ROOT), &self.world)
    }

    fn select(&self, workspace: &Workspace) -> Result<Vec<Build>> {
        let (manifest, root) = (workspace.manifest(), Path::new(ROOT));
        Selector { manifest, root, host: self.host, request: &self.request }.select(&mut Vec::new())
    }
}

impl Generated {
    /// The `build` statements of the outputs that end so, each followed by its rule's command. A rule's number
    /// is left out, so that a test does not depend on the order of rules.
    pub fn edges(&self, ending: &str) -> String {
        let mut lines = self.ninja.lines().peekable();
        let mut text = String::new();
        while let Some(line) = lines.next() {
            let Some((output, rest)) = line.strip_prefix("build ").and_then(|it| it.split_once(": ")) else {
                continue;
            };
            if !output.ends_with(ending) {
                continue;
            }

            let (rule, inputs) = rest.split_once(' ').unwrap_or((rest, ""));
            text += format!("{output}: {inputs}").trim_end();
            text += "\n";
            let variables = lines.peeking_take_while(|line| line.starts_with("  "));
            let lines = self.command(rule).into_iter().chain(variables.map(str::to_owned));
            text.extend(lines.map(|line| line + "\n"));
        }
        text
    }

    /// With the words of its response file.
    fn command(&self, rule: &str) -> Option<String> {
        let mut lines = self.ninja.split_once(&format!("rule {rule}\n"))?.1.lines();
        let command = lines.next()?;
        let content = lines.nth(1).and_then(|line| line.strip_prefix("  rspfile_content = "));
        Some(command.replace("@$out.rsp", content.unwrap_or_default()))
    }
}

fn layout() -> Layout {
    Layout::new(Path::new(ROOT), Path::new(ROOT), "build").unwrap()
}
