//! One run's project, selection and environment: all that the stages start from.

use std::path::{Path, PathBuf};

use crate::base::env;
use crate::base::error::{Error, IoContext, Result};
use crate::configure::layout::Layout;
use crate::configure::needs;
use crate::configure::scope::Known;
use crate::configure::selection::{self, Build, Request};
use crate::configure::workspace::Workspace;
use crate::driver::record::Record;
use crate::store::{Needs, Policy, Provider};
use crate::system::environment::{Environment, RecordedEnvironment};
use crate::system::toolchain::{self, OnMachine};

/// The options that every command takes.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// Put build.ninja, compile_commands.json and all outputs in this folder
    #[arg(short = 'B', global = true, value_name = "DIR")]
    pub build_dir: Option<PathBuf>,
    /// Print only warnings and errors
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print each payload's folder, and ninja's commands
    #[arg(short, long, global = true)]
    pub verbose: bool,
    #[command(flatten)]
    pub request: Request,
}

impl Common {
    /// The folder that relative paths on the command line start at.
    pub fn current_dir(&self) -> Result<PathBuf> {
        let folder = self.directory.as_deref().unwrap_or(Path::new("."));
        folder.canonicalize().cannot("open", folder)
    }

    pub fn layout(&self) -> Result<Layout> {
        let start = self.current_dir()?;
        // In a folder made with `-B`, the project is the one that it was made for.
        if self.build_dir.is_none()
            && let Ok(Some(record)) = Record::read(&start.join("build.ninja"))
            && record.source != "."
        {
            return recorded_layout(&start, &record);
        }
        Layout::find(&start, self.build_dir.as_deref())
    }
}

pub struct Invocation {
    pub layout: Layout,
    pub workspace: Workspace,
    pub request: Request,
    pub environment: Environment,
    pub quiet: bool,
    pub verbose: bool,
}

impl Invocation {
    /// Starts from the manifest and the command line alone.
    pub fn fresh(common: &Common) -> Result<Self> {
        Self::new(common, common.layout()?, common.request.clone(), RecordedEnvironment::default())
    }

    /// Reuses the recorded selection, unless the command line gives one.
    pub fn recorded(common: &Common) -> Result<Self> {
        let layout = common.layout()?;
        let record = match common.request.selects() {
            false if Record::check_owner(&layout.ninja_file()).is_ok() => Record::read(&layout.ninja_file())?,
            _ => None,
        };
        let Record { request, mut machine, .. } = record.unwrap_or_default();
        machine.store = None;
        machine.pkg_config_path.take_if(|_| env::PKG_CONFIG_PATH.raw().is_some());
        Self::new(common, layout, common.request.clone().or(request), machine)
    }

    /// For a step that ninja runs: everything is as recorded, whatever the environment.
    pub fn under_ninja() -> Result<Self> {
        let common = Common::default();
        let folder = common.current_dir()?;
        let missing = || Error::new("there is no `build.ninja` here").help("run `hipgen`");
        let record = Record::read(&folder.join("build.ninja"))?.ok_or_else(missing)?;
        Self::new(&common, recorded_layout(&folder, &record)?, record.request, record.machine)
    }

    fn new(common: &Common, layout: Layout, request: Request, machine: RecordedEnvironment) -> Result<Self> {
        let workspace = Workspace::load(&layout.root)?;
        let request = request.canonical(workspace.manifest(), &common.current_dir()?)?;
        let (quiet, verbose) = (common.quiet, common.verbose);
        Ok(Self { layout, workspace, request, environment: Environment::new(machine)?, quiet, verbose })
    }

    /// The selected builds. Prints the selection's warnings.
    pub fn builds(&self) -> Result<Vec<Build>> {
        let mut warnings = Vec::new();
        let mut builds =
            selection::select(self.workspace.manifest(), &self.layout.root, &self.request, &mut warnings)?;
        self.request.toolkit.iter().for_each(|spec| toolchain::keep_served(&mut builds, spec, &mut warnings));
        warnings.iter().for_each(Error::warn);
        Ok(builds)
    }

    pub fn provider(&self) -> Provider {
        let policy = Policy { locked: self.request.locked, offline: self.request.offline, quiet: self.quiet };
        Provider::new(&self.environment.settings, self.layout.lock_file(), policy)
    }

    /// What one build fetches.
    pub fn needs(&self, build: &Build) -> Result<Needs> {
        let mut needs = needs::of(&self.workspace, build, Known::Selection)?;
        OnMachine::find(build, &self.environment, &self.layout.root)?.spare(build, &mut needs)?;
        Ok(needs)
    }

    pub fn needs_of_each(&self, builds: &[Build]) -> Result<Vec<Needs>> {
        builds.iter().map(|build| self.needs(build)).collect()
    }

    /// What the lock covers: all that the manifest declares, and `selected`.
    pub fn needs_to_lock(&self, selected: &[Needs]) -> Result<Vec<Needs>> {
        let declared = selection::declared(self.workspace.manifest(), &self.layout.root)?;
        let declared = declared.iter().map(|build| needs::of(&self.workspace, build, Known::Platform));
        declared.chain(selected.iter().cloned().map(Ok)).collect()
    }

    /// Brings the lock up to date, unless the selected builds need no payload.
    pub fn lock(&self, provider: &mut Provider, selected: &[Needs]) -> Result<()> {
        match self.request.offline {
            _ if selected.iter().all(|needs| needs.names.is_empty()) => Ok(()),
            // What is not selected may never have been resolved on this machine. Installing locks the rest.
            true => provider.lock(&self.needs_to_lock(selected)?).or(Ok(())),
            false => provider.lock(&self.needs_to_lock(selected)?),
        }
    }
}

fn recorded_layout(ninja_dir: &Path, record: &Record) -> Result<Layout> {
    let root = ninja_dir.join(&record.source);
    Layout::new(&root.canonicalize().cannot("open the project", &root)?, ninja_dir, &record.out)
}
