//! Lends the selected toolchain to other programs, for `hipgen exec` and `hipgen env`.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::invocation::{Common, Invocation, Start};
use super::toolchains;
use crate::base::error::{Error, IoContext, Result};
use crate::base::{env, files};
use crate::catalog::payloads::{CMAKE, HIPIFY, LLVM, NINJA};
use crate::catalog::{libraries, real_names};
use crate::configure::layout::{Layout, MANIFEST};
use crate::configure::selection::Build;
use crate::configure::toolchain::Toolchain;
use crate::store::Provider;
use crate::system::cmake;
use crate::system::sdk::{Extras, Sdk, Variables};

/// Stands in where there is no project. Builds for NVIDIA expect nvcc, as AMD's own `hipcc` gives it to them.
const NO_PROJECT: &str = "[project]\nname = \"exec\"\n\n[toolchain]\ncompiler = \"nvcc\"\n";

/// The variables that make the first selected build's toolchain a command's own. The store keeps all that they
/// lead to while `user`, a folder, exists.
pub fn lend(common: &Common, with: &[String], user: &Path) -> Result<Variables> {
    let (tools, libraries): (Vec<String>, Vec<String>) =
        with.iter().cloned().partition(|name| name == HIPIFY);
    if let Some(unknown) = libraries.iter().find(|name| !libraries::exists(name)) {
        let error = Error::new(format!("`--with {unknown}` names no built-in library"));
        return Err(real_names::suggest_library(
            error,
            unknown,
            libraries::names().into_iter().chain([HIPIFY]),
        )
        .usage());
    }

    let (mut invocation, scratch) = invocation(common)?;
    invocation.libraries.clone_from(&libraries);
    invocation.fetch_dependencies(None)?;
    let builds = invocation.builds()?;
    let build = &builds[0];
    if builds.len() > 1 && !common.quiet {
        say!("using {}; `--platform` or `--cell` selects another build", build.name);
    }

    let mut provider = invocation.provider();
    if scratch.is_some() {
        provider.write_no_lock();
    }
    let toolchain = toolchains::resolve(&invocation, &builds[..1], &mut provider)?.remove(0);
    toolchain.warnings.iter().for_each(Error::warn);
    for name in &libraries {
        toolchain
            .builtin(name)
            .map_err(|error| Error::new(error.message()).note(format!("`--with {name}` asks for it")))?;
    }

    let mut extras = extras(&invocation, build, &toolchain, &mut provider)?;
    if !tools.is_empty() {
        extras.programs.push(provider.helper(HIPIFY, &build.pins)?.join("bin/hipify-perl"));
    }
    let sdk = Sdk::assemble(build, &toolchain, &extras, &mut provider)?;
    provider.keep_for(user)?;

    let mut variables = sdk.variables();
    if env::find_program("make").is_none() && env::CMAKE_GENERATOR.raw().is_none() {
        variables.push((env::CMAKE_GENERATOR.to_string(), "Ninja".into()));
    }
    Ok(variables)
}

/// The project's, or else that of an empty one in a scratch folder.
fn invocation(common: &Common) -> Result<(Invocation, Option<TempDir>)> {
    let start = common.current_dir()?;
    if start.ancestors().any(|folder| folder.join(MANIFEST).is_file()) {
        return Ok((Invocation::recorded(common)?, None));
    }
    if common.request.accel.is_none() {
        return Err(Error::new(format!("there is no `{MANIFEST}` here to name the GPUs"))
            .help("name them, as in `--accel gfx942`, or pass `--accel native` or `--accel none`")
            .usage());
    }

    let scratch = TempDir::new().cannot("create", Path::new("a scratch folder"))?;
    let root = scratch.path().canonicalize().cannot("open", scratch.path())?;
    files::write_if_changed(&root.join(MANIFEST), NO_PROJECT)?;

    let mut invocation = Invocation::new(common, Layout::new(&root, &root, "build")?, Start::Fresh)?;
    // There is no lock to keep as it is.
    invocation.request.locked = false;
    Ok((invocation, Some(scratch)))
}

/// What a command may want that neither the toolchain nor the machine has.
fn extras(
    invocation: &Invocation,
    build: &Build,
    toolchain: &Toolchain,
    provider: &mut Provider,
) -> Result<Extras> {
    let offline = invocation.request.offline;
    // One that an earlier `hipgen env` lent must be kept for this folder too.
    let is_the_machines = |name: &str| {
        env::find_program(name)
            .is_some_and(|program| !invocation.environment.settings.is_in_payload(&program))
    };

    // Offline, the command may well do without it.
    let mut helper = |name: &str| -> Result<Option<PathBuf>> {
        let folder = provider.helper(name, &build.pins);
        if offline { Ok(folder.ok()) } else { folder.map(Some) }
    };
    let may_fetch = |name: &str| build.pins.contains_key(name) || toolchain.machine.packages.is_some();

    let mut extras = Extras::default();
    if toolchain.payload_dir(LLVM).is_none() && build.toolkit.is_none() && may_fetch(LLVM) {
        extras.llvm = helper(LLVM)?;
    }
    if !(is_the_machines(CMAKE) && cmake::is_on_path(&build.pins))
        && may_fetch(CMAKE)
        && let Some(folder) = helper(CMAKE)?
    {
        extras.programs.extend(["cmake", "ctest", "cpack"].map(|name| folder.join("bin").join(name)));
    }
    if (build.pins.contains_key(NINJA) || !is_the_machines(NINJA)) && may_fetch(NINJA) {
        extras.programs.extend(helper(NINJA)?.map(|folder| folder.join("bin/ninja")));
    }
    Ok(extras)
}
