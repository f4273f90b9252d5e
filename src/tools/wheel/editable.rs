//! The files by which Python finds a project where it is, as PEP 660 has it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use serde_json::json;

use super::Distribution;
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::configure::layout::Layout;
use crate::configure::project::Target;
use crate::driver::generation::Generation;
use crate::system::python;
use crate::tools::install::{Staged, Staging};

pub fn files(distribution: &Distribution, layout: &Layout, targets: &[&Target]) -> Result<Staging> {
    let folders: BTreeMap<_, _> = targets.iter().filter_map(|target| module_folder(layout, target)).collect();
    // Python reads a string of JSON's as it is meant.
    let literal = json!(json!(folders).to_string()).to_string();
    let finder = include_str!("editable.py").replace(r#""@FOLDERS@""#, &literal);

    // Type checkers follow folders, and no finder.
    let name = format!("_{}_editable", distribution.name);
    let parents = distribution.packages.iter().filter_map(|package| package.parent()).unique();
    let mut lines: Vec<String> = parents.map(paths::text).try_collect()?;
    lines.push(format!("import {name}\n"));

    let mut staging = Staging::default();
    staging.add(format!("{name}.py").into(), Staged::Text(finder))?;
    staging.add(format!("{name}.pth").into(), Staged::Text(lines.join("\n")))?;
    Ok(staging)
}

/// Warns if the selected Python imports a module from another build of this project than the selected ones.
pub fn warn_of_other_build(generation: &Generation) -> Result<()> {
    let layout = &generation.invocation.layout;
    let targets = generation.builds.iter().flat_map(|resolved| &resolved.project.targets);
    let built = targets.filter_map(|target| module_folder(layout, target)).into_group_map();
    if built.is_empty() {
        return Ok(());
    }

    let import_path = python::interpreter(&generation.invocation.environment)?.import_path;
    let entries = import_path.iter().flat_map(fs::read_dir).flatten().flatten();
    let finders = entries.filter(|entry| entry.file_name().as_encoded_bytes().ends_with(b"_editable.py"));
    let mut installed = finders.filter_map(|finder| read_folders(&finder.path())).flatten();

    let out = layout.absolute(&layout.out);
    let other = installed.find(|(name, folder)| {
        let is_own =
            [layout.root.as_path(), out.as_path()].iter().any(|top| Path::new(folder).starts_with(top));
        is_own && built.get(name).is_some_and(|folders| !folders.contains(folder))
    });
    if let Some((name, folder)) = other {
        let folder = paths::relative(&layout.root_dir(), &folder);
        Error::new(format!("the editable install imports `{name}` from `{folder}`, which was not built"))
            .help("to import this build, run `pip install -e .` with its options, as in `-C profile=debug`")
            .help("to update the installed one, give `hipgen build` the options that it was installed with")
            .warn();
    }
    Ok(())
}

/// A module's name, and the folder that it is built in.
fn module_folder(layout: &Layout, target: &Target) -> Option<(String, String)> {
    let name = target.python_module.as_ref()?.name.clone();
    Some((name, layout.absolute(&target.output()?.parent()).to_string()))
}

/// The table in a finder that `files` wrote.
fn read_folders(finder: &Path) -> Option<BTreeMap<String, String>> {
    let text = fs::read_to_string(finder).ok()?;
    let line = text.lines().find(|line| line.starts_with("FOLDERS"))?;
    let literal = line.split_once("json.loads(")?.1.strip_suffix(')')?;
    serde_json::from_str(&serde_json::from_str::<String>(literal).ok()?).ok()
}
