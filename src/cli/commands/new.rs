//! `hipgen new`.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::base::error::{Error, Result};
use crate::configure::selection::Request;
use crate::driver::invocation::Common;
use crate::tools::scaffold::ci::Ci;
use crate::tools::scaffold::{self, Choices, Template};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The project's folder
    dir: PathBuf,
    /// What kind of project to start
    #[arg(long, value_enum, default_value_t)]
    template: Template,
    #[command(flatten)]
    project: ProjectOptions,
}

/// The options that `new` and `init` share, besides `--accel`.
#[derive(clap::Args, Debug)]
pub struct ProjectOptions {
    /// The project's name. The default is its folder's
    #[arg(long)]
    pub name: Option<String>,
    /// Also write a matrix, and a pipeline that builds and tests each cell
    #[arg(long, value_enum)]
    pub ci: Option<Ci>,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    refuse_build_options(common)?;
    let root = common.current_dir()?.join(&args.dir);
    let name = scaffold::project_name(args.project.name.as_deref(), &root)?;
    scaffold::refuse_project(&root)?;

    let accel = scaffold::choose_accel(common.request.accel.as_deref())?;
    let choices = Choices { name, version: None, accel, ci: args.project.ci };
    choices.start(args.template).write(&root).map_err(|error| {
        error.help("choose another folder; `hipgen init` describes the sources that one already holds")
    })?;

    if !common.quiet {
        let folder = common.directory.clone().unwrap_or_default().join(&args.dir);
        let folder = crate::base::words::quote(&folder.to_string_lossy()).into_owned();
        say!("created the project `{}`; next: cd {folder} && hipgen test", choices.name);
    }
    choices.explain_pipeline(&root, common.quiet);
    Ok(ExitCode::SUCCESS)
}

/// Every command is given the options that choose a build, and here they would be lost without a word.
pub fn refuse_build_options(common: &Common) -> Result<()> {
    if common.build_dir.is_none() && !(Request { accel: None, ..common.request.clone() }).selects() {
        return Ok(());
    }
    Err(Error::new("of the options that choose a build, only `--accel` goes into a new manifest")
        .help("give the others to `hipgen` or `hipgen build` afterwards")
        .usage())
}
