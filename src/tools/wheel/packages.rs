//! `packages`, under `[tool.hipgen]`: the folders and files of Python that a distribution holds.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use toml::Spanned;

use super::pyproject::{FILE, Pyproject};
use super::{Distribution, is_litter};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::configure::project::PythonModule;
use crate::tools::install::{Staged, Staging};

/// Where projects keep their packages.
const USUAL_FOLDERS: [&str; 3] = [".", "src", "python"];

const NAME_TOP_FOLDERS: &str =
    r#"name each top package's folder, as in `"python/fastops"`; its subpackages go along"#;

pub fn read(folder: &Path, pyproject: &Pyproject) -> Result<Vec<PathBuf>> {
    let written = &pyproject.packages;
    let packages: Vec<_> = written.iter().map(|entry| find(folder, pyproject, entry)).try_collect()?;

    for (entry, package) in written.iter().zip(&packages) {
        if let Some(outer) = packages.iter().position(|other| other != package && package.starts_with(other))
        {
            let message = format!("`{entry}` is inside `{}`, which is in `packages` too", written[outer]);
            return Err(pyproject.error(entry, message).help(NAME_TOP_FOLDERS));
        }
    }
    Ok(packages)
}

fn find(folder: &Path, pyproject: &Pyproject, entry: &Spanned<String>) -> Result<PathBuf> {
    let refuse = |message: String| pyproject.error(entry, message);
    if entry.get_ref().contains('*') {
        return Err(refuse("`packages` takes no patterns".to_owned()).help(NAME_TOP_FOLDERS));
    }

    let inside = paths::inside(".", entry.get_ref()).map_err(|it| it.at(&pyproject.place(entry.span())))?;
    if inside == "." {
        return Err(refuse(format!("the folder of `{FILE}` is not a package")).help(NAME_TOP_FOLDERS));
    }

    let path = folder.join(&inside);
    if path.exists() {
        return Ok(path);
    }
    let help = match locate(folder, USUAL_FOLDERS.map(String::from), &inside) {
        Some(found) => format!("write its path, `{found}`"),
        None => NAME_TOP_FOLDERS.to_owned(),
    };
    Err(refuse(format!("there is no `{entry}`")).help(help))
}

/// The path from `top` of the package of that name, in the first of `folders` that has one.
fn locate(top: &Path, folders: impl IntoIterator<Item = String>, name: &str) -> Option<String> {
    let mut candidates = folders.into_iter().map(|folder| paths::join(&folder, name));
    candidates.find(|path| top.join(path).join("__init__.py").is_file())
}

/// Warns of each package that a module is in, and whose Python `packages` leaves out.
pub fn warn_of_unlisted(distribution: &Distribution, modules: &[&PythonModule]) {
    let Distribution { folder, packages, .. } = distribution;
    let listed = packages.iter().filter_map(|package| package.strip_prefix(folder).ok()?.to_str());
    let folders = listed.chain(USUAL_FOLDERS).map(String::from);

    let names = modules.iter().filter_map(|module| Some(module.name.split_once('.')?.0)).unique();
    let unlisted = names.filter(|name| !packages.iter().any(|package| package.ends_with(name)));
    for path in unlisted.filter_map(|name| locate(folder, folders.clone(), name)) {
        Error::new(format!("`{path}/__init__.py` is not installed with its package's module"))
            .help(format!(r#"under `[tool.hipgen]` in `{FILE}`, write `packages = ["{path}"]`"#))
            .warn();
    }
}

/// Adds their files. `suffix` is how the files of the wheel's Python's modules end.
pub fn stage(
    distribution: &Distribution,
    modules: &[&PythonModule],
    suffix: &str,
    staging: &mut Staging,
) -> Result<()> {
    for package in &distribution.packages {
        let name = Path::new(package.file_name().expect("a package has a name"));
        if package.is_file() {
            staging.add(name.to_owned(), Staged::Copy(package.clone()))?;
            continue;
        }

        staging.add_folder(name, package, |file| {
            if file.iter().any(is_litter) {
                return false;
            }
            let Some(reason) = why_left_over(&name.join(file).to_string_lossy(), modules, suffix) else {
                return true;
            };
            Error::new(format!("the wheel leaves out `{}`, since {reason}", package.join(file).display()))
                .help("delete it, if an earlier build left it there")
                .warn();
            false
        })?;
    }
    Ok(())
}

/// For a compiled module that would stand in for one of the build's, or that the wheel's Python cannot import.
fn why_left_over(member: &str, modules: &[&PythonModule], suffix: &str) -> Option<String> {
    let (stem, ending) =
        member.split_at(member.len() - paths::file_name(member).split_once('.')?.1.len() - 1);
    let is_tagged = ending.starts_with(".cpython-") && ending.ends_with(".so");
    if !is_tagged && ![".so", ".abi3.so", suffix].contains(&ending) {
        return None;
    }

    match modules.iter().find(|module| module.name.replace('.', "/") == stem) {
        Some(module) => Some(format!("hipgen builds `{}`", module.name)),
        None => (is_tagged && ending != suffix).then(|| "it is for another Python".to_owned()),
    }
}
