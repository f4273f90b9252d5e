//! One run's project, selection and environment: all that the stages start from.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::base::env;
use crate::base::error::{Error, IoContext, Result};
use crate::configure::layout::{Layout, MANIFEST};
use crate::configure::needs;
use crate::configure::scope::Known;
use crate::configure::selection::{Build, Request, Selector};
use crate::configure::sources::Sources;
use crate::configure::watched::Watched;
use crate::configure::workspace::Workspace;
use crate::driver::record::Record;
use crate::store::{Checkouts, Needs, Policy, Provider};
use crate::system::environment::Environment;
use crate::system::toolchain::{self, OnMachine};
use crate::system::world::RealWorld;
use crate::system::{machine, python, this_host};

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
    /// Compile without the built-in cache, in this run
    #[arg(long, global = true)]
    pub no_cache: bool,
    /// Compile on this Remote Execution API server, in this run: grpc://HOST:PORT, grpcs://HOST:PORT or none
    #[arg(long, global = true, value_name = "URL")]
    pub remote: Option<String>,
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
        find_layout(&start, self.build_dir.as_deref())
    }
}

pub struct Invocation {
    pub layout: Layout,
    pub workspace: Workspace,
    pub request: Request,
    pub environment: Environment,
    /// The value of `--remote`.
    pub remote: Option<String>,
    /// Built-in dependencies that the builds have although no target names them.
    pub libraries: Vec<String>,
    /// Set by `fetch_dependencies`.
    pub checkouts: Option<Checkouts>,
    pub quiet: bool,
    pub verbose: bool,
    pub no_cache: bool,
}

/// Where a run's selection comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// The manifest and the command line alone.
    Fresh,
    /// The recorded selection, unless the command line gives one.
    Recorded,
    /// For a step that ninja runs: everything is as recorded, whatever the environment.
    UnderNinja,
}

impl Start {
    pub fn layout(self, common: &Common) -> Result<Layout> {
        if self != Self::UnderNinja {
            return common.layout();
        }
        let folder = common.current_dir()?;
        recorded_layout(&folder, &required_record(&folder)?)
    }

    fn record(self, common: &Common, layout: &Layout) -> Result<Record> {
        let file = layout.ninja_file();
        match self {
            Self::UnderNinja => required_record(&layout.ninja_dir),
            Self::Recorded if !common.request.selects() && Record::check_owner(&file).is_ok() => {
                let mut record = Record::read(&file)?.unwrap_or_default();
                record.machine.store = None;
                if env::PKG_CONFIG_PATH.raw().is_some() {
                    record.machine.pkg_config_path = None;
                }
                if python::has_active_environment() {
                    record.machine.programs.remove(python::PROGRAM);
                }
                if env::CMAKE_PREFIX_PATH.raw().is_some() {
                    record.machine.cmake_prefix_path = None;
                }
                Ok(record)
            }
            _ => Ok(Record::default()),
        }
    }
}

impl Invocation {
    pub fn fresh(common: &Common) -> Result<Self> {
        Self::new(common, common.layout()?, Start::Fresh)
    }

    pub fn recorded(common: &Common) -> Result<Self> {
        Self::new(common, common.layout()?, Start::Recorded)
    }

    /// Loads the packages, and settles the selection.
    pub fn new(common: &Common, layout: Layout, start: Start) -> Result<Self> {
        let record = start.record(common, &layout)?;
        let mut environment = Environment::new(record.machine)?;
        let workspace = Workspace::load(&layout.root, &RealWorld::new(&environment))?;

        // At once, since they may explain an error that follows.
        workspace.manifest().warnings.iter().for_each(Error::warn);

        let recorded = record.request;
        let narrows = recorded.hip_platform.is_some() && common.request.hip_platform.is_none();
        if start == Start::Recorded && (recorded.selects() || narrows) && !common.quiet {
            say!("note: using the recorded selection `{}`", recorded.options().join(" "));
        }

        let mut request = common.request.clone().or(recorded);
        if request.asks_for_native() {
            request.accel = Some(native()?);
        }
        super::python::select(&mut request, &common.current_dir()?, &mut environment)?;
        let request = request.canonical(workspace.manifest(), &common.current_dir()?)?;

        Ok(Self {
            layout,
            workspace,
            request,
            environment,
            remote: common.remote.clone(),
            libraries: Vec::new(),
            checkouts: None,
            quiet: common.quiet,
            verbose: common.verbose,
            no_cache: common.no_cache,
        })
    }

    /// The selected builds. Prints the selection's warnings.
    pub fn builds(&self) -> Result<Vec<Build>> {
        let others = self.workspace.packages[1..].iter().flat_map(|package| &package.manifest.warnings);
        let mut warnings = others.cloned().collect();
        let mut builds = self.selector().select(&mut warnings)?;
        if let Some(spec) = &self.request.toolkit {
            toolchain::keep_served(&mut builds, spec, &self.environment, &mut warnings);
        }
        warnings.iter().for_each(Error::warn);
        Ok(builds)
    }

    fn selector(&self) -> Selector<'_> {
        let Self { workspace, layout, request, .. } = self;
        Selector { manifest: workspace.manifest(), root: &layout.root, host: this_host(), request }
    }

    pub fn provider(&self) -> Provider {
        let mut provider = Provider::new(&self.environment.settings, self.layout.lock_file(), self.policy());
        provider.keep(self.checkouts.iter().flat_map(Checkouts::entries));
        provider
    }

    pub(super) fn policy(&self) -> Policy {
        Policy { locked: self.request.locked, offline: self.request.offline, quiet: self.quiet }
    }

    /// What one build fetches.
    pub fn needs(&self, build: &Build) -> Result<Needs> {
        let mut needs = self.payloads_of(build, Known::Selection)?;
        self.libraries.iter().for_each(|name| needs::add_builtin(&mut needs, build, name));
        super::python::follow_torch(&mut needs, build, &self.environment);
        OnMachine::find(build, &self.environment, &self.layout.root)?.remove_provided(build, &mut needs)?;
        Ok(needs)
    }

    fn payloads_of(&self, build: &Build, known: Known) -> Result<Needs> {
        let world = RealWorld::new(&self.environment);
        // The selected builds watch the same folders later.
        let unwatched = Watched::new(&self.layout, &world);
        needs::of(&self.workspace, &Sources::new(&self.layout, &world, &unwatched), build, known)
    }

    pub fn needs_of_each(&self, builds: &[Build]) -> Result<Vec<Needs>> {
        builds.iter().map(|build| self.needs(build)).collect()
    }

    /// What the lock covers: all that the manifest declares, and `selected`.
    pub fn needs_to_lock(&self, selected: &[Needs]) -> Result<Vec<Needs>> {
        let declared = self.selector().declared()?;
        let declared = declared.iter().map(|build| self.payloads_of(build, Known::Platform));
        selected.iter().cloned().map(Ok).chain(declared).collect()
    }
}

/// The architectures of this machine's GPUs.
pub fn native() -> Result<String> {
    let archs = machine::gpus().into_iter().map(|gpu| gpu.arch).join(" ");
    if archs.is_empty() {
        return Err(Error::new("`--accel native` found no GPU on this machine")
            .help("run `hipgen doctor` to see why, or name the architecture, as in `--accel gfx90a`"));
    }
    Ok(archs)
}

/// Finds the project that `start` is in. `build_dir` is the value of `-B`.
fn find_layout(start: &Path, build_dir: Option<&Path>) -> Result<Layout> {
    let Some(root) = start.ancestors().find(|folder| folder.join(MANIFEST).is_file()) else {
        let error = Error::new(format!("no `{MANIFEST}` in `{}` or a folder above it", start.display()));
        return Err(error
            .help("run `hipgen init` to describe the sources here, or `hipgen new DIR` to start a project"));
    };
    let Some(build_dir) = build_dir else { return Layout::new(root, root, "build") };

    let folder = start.join(build_dir);
    fs::create_dir_all(&folder).cannot("create", &folder)?;
    Layout::new(root, &folder.canonicalize().cannot("open", &folder)?, ".")
}

fn required_record(ninja_dir: &Path) -> Result<Record> {
    let record = Record::read(&ninja_dir.join("build.ninja"))?;
    record.ok_or_else(|| Error::new("there is no `build.ninja` here").help("run `hipgen`"))
}

fn recorded_layout(ninja_dir: &Path, record: &Record) -> Result<Layout> {
    let root = ninja_dir.join(&record.source);
    Layout::new(&root.canonicalize().cannot("open the project", &root)?, ninja_dir, &record.out)
}
