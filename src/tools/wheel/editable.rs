//! The files by which Python finds a project where it is, as PEP 660 has it.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::json;

use super::Distribution;
use crate::base::error::Result;
use crate::base::paths;
use crate::configure::layout::Layout;
use crate::configure::project::Target;
use crate::tools::install::{Staged, Staging};

pub fn files(distribution: &Distribution, layout: &Layout, targets: &[&Target]) -> Result<Staging> {
    let folder_of = |target: &&Target| {
        let folder = layout.absolute(&target.output()?.parent());
        Some((target.python_module.as_ref()?.name.clone(), folder.to_string()))
    };
    let folders: BTreeMap<_, _> = targets.iter().filter_map(folder_of).collect();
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
