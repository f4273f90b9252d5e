//! Asks the `python3` on `PATH`.

use std::path::Path;

use itertools::Itertools;

use crate::base::error::{Error, Result};
use crate::base::paths::AbsolutePath;
use crate::system::environment::Environment;
use crate::system::toolchain::probe;

const PRINT_FOLDERS: &str =
    "import sysconfig; print(sysconfig.get_path('include')); print(sysconfig.get_path('platinclude'))";

pub fn include_dirs(environment: &Environment) -> Result<Vec<AbsolutePath>> {
    let python = environment.program("python3", Path::new("/"))?;
    let answer = probe::run(&words![python, "-I", "-c", PRINT_FOLDERS], "")?;

    let folders = answer.lines().unique().map(AbsolutePath::new).collect_vec();
    if !folders.iter().any(|folder| folder.join("Python.h").as_path().is_file()) {
        let help = "install its headers (`python3-dev` on Debian), or put another `python3` first on `PATH`";
        return Err(Error::new(format!("`{python}` has no `Python.h`")).help(help));
    }
    Ok(folders)
}
