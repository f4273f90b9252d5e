//! `hipgen install`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::ninja::{self, NinjaOptions};
use crate::base::error::{Error, Result};
use crate::base::{env, paths};
use crate::driver::invocation::Common;
use crate::driver::{self, Start};
use crate::tools::install::Packager;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The folder that gets bin, lib and include. DESTDIR, if set, is put before it
    #[arg(long, value_name = "DIR")]
    prefix: PathBuf,
    /// Leave the GPU runtime and its libraries to the ROCm or CUDA of the machine that runs the programs
    #[arg(long)]
    system_runtime: bool,
    #[command(flatten)]
    ninja: NinjaOptions,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let root = destination(&common.current_dir()?, &args.prefix)?;
    let mut generation = driver::generate(common, Start::Recorded)?;
    let goals = Packager::new(&generation).goals();
    if Packager::new(&generation).targets().is_empty() {
        return Err(Error::new("the project installs nothing").help("give a target `install = true`"));
    }
    if !goals.is_empty() && !ninja::build(&mut generation, &args.ninja, &goals)? {
        return Ok(ExitCode::FAILURE);
    }

    // A library may leave device functions for its user to define.
    let mut prelinked = Vec::new();
    for (label, archive) in Packager::new(&generation).prelinks() {
        if ninja::build(&mut generation, &args.ninja, &[archive.to_string()])? {
            prelinked.push(archive);
        } else {
            Error::new(format!(
                "the device code of `{label}` does not link by itself, so it is installed unlinked"
            ))
            .note("its users must link with a HIP compiler and relocatable device code")
            .warn();
        }
    }

    let staging = Packager::new(&generation).package(args.system_runtime, &prelinked)?.stage()?;
    staging.write(&root)?;

    if common.verbose {
        staging.paths().for_each(|path| say!("{}", root.join(path).display()));
    }
    let (count, build) = (staging.paths().len(), &generation.builds[0].build.name);
    if !common.quiet {
        let files = if count == 1 { "file" } else { "files" };
        say!("installed {count} {files} of {build} in {}", root.display());
    }
    if let Some(other) = generation.builds.get(1) {
        Error::new(format!("a prefix holds one build, so `{}` is not installed", other.build.name))
            .help("choose the build with `--platform` or `--cell`")
            .warn();
    }
    Ok(ExitCode::SUCCESS)
}

fn destination(current_dir: &Path, prefix: &Path) -> Result<PathBuf> {
    let prefix = current_dir.join(prefix);
    Ok(match env::DESTDIR.path() {
        // Without its `..`, the prefix cannot lead out of the staging folder.
        Some(stage) => current_dir.join(stage).join(&paths::join("/", &paths::text(&prefix)?)[1..]),
        None => prefix,
    })
}
