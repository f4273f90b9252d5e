//! Python modules, and the dependencies that come from the selected Python.

mod module;
#[cfg(test)]
mod tests;
mod torch;

pub use module::{PythonModule, finish, prepare};
pub use torch::TorchCheck;

use std::path::Path;

use super::Context;
use crate::base::error::{Error, Result};
use crate::base::paths::{self, AbsolutePath, NinjaPath};
use crate::catalog::libraries::{NANOBIND, NUMPY, PYTHON, TORCH};
use crate::configure::python::{Interpreter, PythonPackage};
use crate::configure::toolchain::Usage;

/// `name` is one of the catalog's `OF_PYTHON`.
pub fn usage(context: &Context, name: &str) -> Result<Usage> {
    let python = context.world.python()?;
    let mut usage = Usage { has_mutable_headers: true, ..Usage::default() };
    if name != PYTHON {
        let package = SitePackage::find(context, &python, name)?;
        package.add_to(&mut usage)?;
        if name == TORCH {
            torch::complete(&package, &mut usage)?;
        }
    }

    // A module takes Python's symbols from the interpreter that loads it, so only headers are needed.
    let folders: Vec<_> = python.include.iter().map(NinjaPath::new).collect();
    if !folders.iter().any(|folder| context.is_file(&folder.join("Python.h"))) {
        return Err(Error::new(format!("`{}` has no `Python.h`", python.program))
            .help("install its headers (`python3-dev` on Debian), or name another Python with `--python`"));
    }
    if let Some(file) = &python.configuration {
        context.watched.add_existing(&NinjaPath::new(file));
    }

    // Debian's `pyconfig.h` includes the real one from the machine's folder.
    let parents = folders.iter().map(NinjaPath::parent);
    usage.after_include.extend(parents.filter(|parent| parent.as_str() == "/usr/include"));
    usage.system_include.extend(folders);
    Ok(usage)
}

/// One of the selected Python's.
struct SitePackage<'a> {
    context: &'a Context<'a>,
    python: &'a Interpreter,
    name: &'a str,
    found: PythonPackage,
}

impl<'a> SitePackage<'a> {
    fn find(context: &'a Context<'a>, python: &'a Interpreter, name: &'a str) -> Result<Self> {
        let found = context.world.python_package(name)?.ok_or_else(|| missing(python, name))?;

        // Installing a package changes the folder that holds it.
        context.watched.add_existing(&NinjaPath::new(paths::parent(&found.folder)));
        Ok(Self { context, python, name, found })
    }

    fn add_to(&self, usage: &mut Usage) -> Result<()> {
        let (places, further): (&[&str], _) = match self.name {
            NUMPY => (&["_core/include", "core/include"], None),
            NANOBIND => (&["include"], Some("ext/robin_map/include")),
            _ => (&["include"], None),
        };
        let Some(place) = places.iter().find(|place| self.has(place)) else {
            return Err(Error::new(format!("`{}` holds no headers", self.found.folder))
                .help(format!("install `{}` from its wheel, with pip", self.name)));
        };
        for place in [*place].into_iter().chain(further) {
            usage.system_include.push(self.folder(place)?);
        }

        let copies = self.copies();
        if !self.python.is_temporary {
            // uv's files keep the date of their download, which ninja may take for older than the build.
            usage.defines.push(format!("HIPGEN_{}_STAMP={}", self.name.to_uppercase(), self.found.stamp));
        } else if !copies.contains('=') {
            // A wheel is the same wherever its sources are.
            usage.flags.push(format!("-fmacro-prefix-map={copies}/="));
        }
        Ok(())
    }

    fn path(&self, below: &str) -> NinjaPath {
        NinjaPath::new(&self.found.folder).join(below)
    }

    fn has(&self, below: &str) -> bool {
        self.context.world.exists(Path::new(self.path(below).as_str()))
    }

    /// A folder that compiles read. A front end's own has another path and new dates in each build, so it is copied.
    fn folder(&self, below: &str) -> Result<NinjaPath> {
        let folder = self.path(below);
        if !self.python.is_temporary {
            return Ok(folder);
        }

        let copy = self.copies().join(self.name).join(below);
        self.context.world.copy_folder(Path::new(folder.as_str()), copy.as_path())?;
        Ok(copy.into())
    }

    fn copies(&self) -> AbsolutePath {
        let layout = self.context.layout;
        layout.absolute(&layout.state_dir().join("python"))
    }
}

fn missing(python: &Interpreter, name: &str) -> Error {
    let error = Error::new(format!("the selected Python has no package `{name}`"))
        .note(format!("it is `{}`", python.program));
    let install = format!("`{} -m pip install {name}`", python.program);
    if python.has_outlived_front_end {
        return error
            .note("what `requires` names is there only while pip or uv builds")
            .help(format!("install it in the environment: run {install}, or `uv pip install {name}`"));
    }

    error
        .help(format!(
            r#"under `[build-system]` in `pyproject.toml`, write `requires = ["hipgen", "{name}"]`"#
        ))
        .help(format!("for `hipgen build` and `--no-build-isolation`, run {install}"))
}
