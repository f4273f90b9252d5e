//! Modules in Python's process, and hipgen as pip's and uv's back end.

mod backend;
mod loading;
mod packages;
mod slips;
mod torch;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::support::*;

/// What the environments install, beside hipgen's wheel.
const PACKAGES: &str = "numpy pybind11 nanobind";

/// The folder of hipgen's wheel, which holds the program under test, and of those packages' wheels.
static WHEELS: LazyLock<PathBuf> = LazyLock::new(|| {
    let (project, folder) = (Project::empty(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("wheels"));
    project.run(Path::new(REPOSITORY).join(".ci/wheel"), &format!("{folder:?} {HIPGEN:?}")).ok();
    project.run("python3", &format!("-m pip download --quiet --dest {folder:?} {PACKAGES}")).ok();
    folder
});

/// A project beside a fresh virtual environment, which is active. Nothing is installed but from `WHEELS`.
fn in_environment(project: Project) -> Project {
    project.run("python3", "-m venv --without-pip ../venv").ok();
    let venv = project.path("../venv").canonicalize().unwrap();
    let path = format!("{}/bin:{}", venv.display(), std::env::var("PATH").unwrap());
    let settings =
        [("PIP_NO_INDEX", "1"), ("PIP_NO_CACHE_DIR", "1"), ("UV_NO_CACHE", "1"), ("UV_OFFLINE", "1")];

    let project = settings.into_iter().fold(project, |project, (name, value)| project.env(name, value));
    let project = project.env("PIP_FIND_LINKS", &*WHEELS).env("UV_FIND_LINKS", &*WHEELS);
    project.env("VIRTUAL_ENV", venv).env("PATH", path).without_gpu()
}

/// The machine's pip, for that environment. Its own would take seconds to install.
fn pip(project: &Project, args: &str) -> Run {
    static PYTHON: LazyLock<String> = LazyLock::new(|| {
        Project::empty().run("python3", "-c 'import sys; print(sys.executable, end=\"\")'").ok().stdout
    });
    project.run(&*PYTHON, &format!("-m pip --python ../venv/bin/python3 {args}"))
}

/// Runs code in the environment's Python, which does not import from the project's folder.
fn python(project: &Project, code: &str) -> Run {
    Run::of(project.command("python3", "-I -c").arg(code))
}

fn site_packages(project: &Project, venv: &str) -> String {
    let ask = "-c 'import sysconfig; print(sysconfig.get_path(\"platlib\"), end=\"\")'";
    project.run(project.path(&format!("{venv}/bin/python3")), ask).ok().stdout
}

/// The one file in a folder.
fn only_file(project: &Project, folder: &str) -> String {
    let listed = project.run("ls", folder).ok().stdout;
    assert_eq!(listed.lines().count(), 1, "{listed}");
    format!("{folder}/{}", listed.trim())
}
