//! Asks the selected Python about itself and its packages.

use std::path::Path;
use std::process::Command;

use serde::de::DeserializeOwned;

use crate::base::env;
use crate::base::error::{Error, IoContext, Result};
use crate::configure::python::{Interpreter, PythonPackage};
use crate::system::environment::Environment;

/// The name that stands for the selected Python, in commands too.
pub const PROGRAM: &str = "python3";

pub fn interpreter(environment: &Environment) -> Result<Interpreter> {
    let program = environment.program(PROGRAM, Path::new("/"))?;
    let is_temporary = !environment.import_path.is_empty();
    let has_outlived_front_end = environment.import_path.iter().any(|folder| !Path::new(folder).is_dir());
    Ok(Interpreter { program, is_temporary, has_outlived_front_end, ..ask(environment, "")? })
}

pub fn package(environment: &Environment, name: &str) -> Result<Option<PythonPackage>> {
    ask(environment, name)
}

/// Whether the `python3` on `PATH` is that of a virtual or a conda environment, which someone has chosen.
pub fn has_active_environment() -> bool {
    let program = env::find_program(PROGRAM).unwrap_or_default();
    let prefix = program.ancestors().nth(2);
    prefix.is_some_and(|prefix| ["pyvenv.cfg", "conda-meta"].iter().any(|mark| prefix.join(mark).exists()))
}

fn ask<T: DeserializeOwned>(environment: &Environment, package: &str) -> Result<T> {
    let python = environment.program(PROGRAM, Path::new("/"))?;
    let failure = |message: String| {
        Error::new(message).help("name a Python that runs with `--python`, or put it first on `PATH`")
    };

    let mut answers = environment.python_answers.borrow_mut();
    if !answers.contains_key(package) {
        // `PYTHONPATH` plays no part, since ninja may regenerate under another.
        let mut command = Command::new(&python);
        command.args(["-E", "-X", "utf8", "-c", include_str!("probe.py"), package]);
        let output = command.args(&environment.import_path).output().cannot("run", python.as_ref())?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let error = failure(format!("`{python}` failed ({})", output.status));
            return Err(error.note(said.lines().last().unwrap_or("it printed nothing")));
        }

        // What is imported at start-up may print too.
        let printed = String::from_utf8_lossy(&output.stdout);
        answers.insert(package.to_owned(), printed.lines().last().unwrap_or_default().to_owned());
    }
    serde_json::from_str(&answers[package]).map_err(|_| failure(format!("`{python}` is not a Python 3")))
}
