//! The selected Python's share of a run.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::invocation::Invocation;
use crate::base::error::{Error, IoContext, Result};
use crate::base::{env, files, paths, version};
use crate::catalog::libraries::TORCH;
use crate::catalog::{Needs, Vendor};
use crate::configure::selection::{Build, Request};
use crate::store;
use crate::system::environment::Environment;
use crate::system::python;

/// Makes `--python` an absolute path, and hands it to the environment. Links stay: they make a virtual environment.
pub fn select(request: &mut Request, current_dir: &Path, environment: &mut Environment) -> Result<()> {
    environment.import_path.clone_from(&request.import_path);
    let Some(named) = request.python.take() else { return Ok(()) };

    let path = PathBuf::from(paths::join(&paths::text(current_dir)?, &named));
    let program = if path.is_dir() {
        Some(path.join("bin").join(python::PROGRAM))
    } else if named.contains('/') {
        Some(path)
    } else {
        env::find_program(&named)
    };

    match program {
        Some(program) if program.is_file() => request.python = Some(paths::text(&program)?),
        // uv removes the interpreter that it made an editable install with.
        _ if !request.import_path.is_empty() => {}
        _ => {
            return Err(Error::new(format!("there is no Python at `{named}`"))
                .help("give `--python` an interpreter, or the folder of a virtual environment"));
        }
    }
    environment.python.clone_from(&request.python);
    Ok(())
}

/// Takes PyTorch's CUDA where nothing names one and the default would not fit. What fails here is reported later.
pub fn follow_torch(needs: &mut Needs, build: &Build, environment: &Environment) {
    let is_named = needs.cuda_line.is_some()
        || build.toolkit.is_some()
        || build.pins.keys().any(|name| name.starts_with("cuda-"));
    if is_named || build.vendor() != Some(Vendor::Nvidia) || !needs.libraries.contains(TORCH) {
        return;
    }

    let line = python::package(environment, TORCH).ok().flatten().and_then(|package| package.torch?.cuda);
    if let Some(line) = line
        && version::leading(&line, 1) != version::leading(&store::cuda_line(needs), 1)
    {
        needs.cuda_line = Some((version::leading(&line, 2).to_owned(), None));
    }
}

/// Where the build folder keeps its own hipgen. A front end installs one at a new path for each build, which would
/// change every command.
pub fn program_copy(invocation: &Invocation) -> Option<PathBuf> {
    if invocation.request.import_path.is_empty() {
        return None;
    }
    let layout = &invocation.layout;
    Some(layout.absolute(&layout.state_dir().join("hipgen")).as_path().to_owned())
}

pub fn copy_program(program: &Path, copy: &Path) -> Result<()> {
    files::write_if_changed(copy, fs::read(program).cannot("read", program)?)?;
    fs::set_permissions(copy, Permissions::from_mode(0o755)).cannot("write", copy)
}
