//! `hipgen init`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::new::{ProjectOptions, refuse_build_options};
use crate::base::error::{Error, Result, quoted};
use crate::driver::invocation::Common;
use crate::tools::import;
use crate::tools::scaffold::{self, Choices};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Take it from an old build: a compile_commands.json, or a configured CMake build folder
    #[arg(long, value_name = "PATH")]
    from: Option<PathBuf>,
    /// Print the manifest, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    project: ProjectOptions,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    refuse_build_options(common)?;
    let root = common.current_dir()?;
    if !args.dry_run {
        scaffold::refuse_project(&root)?;
    }

    let name = scaffold::project_name(args.project.name.as_deref(), &root)?;
    let named = common.request.accel.as_deref().map(|text| scaffold::choose_accel(Some(text))).transpose()?;
    let mut found = match &args.from {
        Some(from) => import::describe(&root, &root.join(from), &name)?,
        None => scaffold::describe(&root, &name, named.as_ref().map(|accel| &accel.platforms[..]))?,
    };

    let is_asked = named.is_none() && found.accel.is_none();
    let accel = named.map_or_else(|| scaffold::choose_accel(found.accel.as_deref()), Ok)?;
    if is_asked && args.from.is_none() {
        // The GPUs decide what becomes of CUDA.
        found = scaffold::describe(&root, &name, Some(&accel.platforms))?;
    }

    let choices = Choices { name, version: found.version, accel, ci: args.project.ci };
    if !common.quiet {
        crate::base::terminal::write(&found.summary);
    }
    found.summary.warnings.iter().for_each(Error::warn);
    if args.dry_run {
        return super::print(choices.adopted_manifest(&found.tables)).map(|()| ExitCode::SUCCESS);
    }

    let draft = choices.adopt(&root, &found.tables);
    draft.write(&root).map_err(|error| error.help("`hipgen init --dry-run` prints the manifest instead"))?;
    if !common.quiet {
        say!("wrote {}", quoted(draft.paths()));
    }
    choices.explain_pipeline(&root, common.quiet);
    Ok(ExitCode::SUCCESS)
}
