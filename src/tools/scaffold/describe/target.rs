//! Turns groups of sources into the tables of a manifest.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use toml_edit::{DocumentMut, Table, value};

use super::Summary;
use super::codebase::{Codebase, extension};
use super::grouping::{Group, GroupKind};
use super::guard::Guard;
use super::known::{self, HeaderOrigin};
use super::naming;
use super::unit::Unit;
use crate::base::error::quoted;
use crate::catalog::Vendor;
use crate::tools::scaffold::tables::{add_list, insert};

pub fn tables(groups: &[Group], project: &str, codebase: &Codebase, summary: &mut Summary) -> String {
    let names = naming::names(groups, project);
    let bare_names = names.iter().filter_map(|name| Some(name.split_once('.')?.1)).collect();

    let mut text = String::new();
    for ((group, name), is_held_back) in groups.iter().zip(&names).zip(held_back(groups)) {
        let mut document = DocumentMut::new();
        insert(&mut document, name, table(group, name, &names, &bare_names, codebase, summary).into());
        let table = document.to_string();

        if is_held_back {
            text += "\n# Needs a header that was not found.\n";
            text.extend(table.lines().flat_map(|line| ["# ", line, "\n"]));
            summary.leave_out(Path::new(name), "a header is missing, so the table is a comment");
        } else {
            text += &format!("\n{table}");
            summary.targets.push((name.clone(), group.units.iter().map(|unit| unit.path.clone()).collect()));
        }
    }
    text
}

/// Which groups cannot compile and would stop the others from building. None, if no other is left.
fn held_back(groups: &[Group]) -> Vec<bool> {
    let mut broken: Vec<bool> = Vec::new();
    for group in groups {
        let mut missing = group.units.iter().flat_map(|unit| unit.missing_headers());
        broken.push(
            missing.any(|(_, guard)| *guard == Guard::Always) || group.needs.iter().any(|&need| broken[need]),
        );
    }
    if broken.contains(&false) { broken } else { vec![false; groups.len()] }
}

fn table(
    group: &Group,
    name: &str,
    names: &[String],
    bare_names: &HashSet<&str>,
    codebase: &Codebase,
    summary: &mut Summary,
) -> Table {
    let mut table = Table::default();
    let defined = group.units.iter().flat_map(|unit| &unit.outline.definitions);
    let python_module = defined.filter_map(|definition| definition.name.strip_prefix("PyInit_")).next();
    match (group.kind, python_module) {
        (GroupKind::Library, Some(module)) => {
            table["kind"] = value("module");
            table["prefix"] = value("");
            table["output-name"] = value(module);
        }
        (GroupKind::CodeObject, _) => {
            table["output-dir"] = value("bin");
            summary.guess(format!("`{name}` is loaded at run time: a program asks for its kernel by name"));
        }
        _ => {}
    }

    for vendor in [None, Some(Vendor::Amd), Some(Vendor::Nvidia)] {
        let layer = vendor.map_or(String::new(), |vendor| format!("when.{}.", vendor.platform_name()));
        let units = group.units.iter().filter(|unit| unit.only_for == vendor);
        let (hip, rest): (Vec<&Unit>, Vec<&Unit>) =
            units.partition(|unit| unit.is_hip() && extension(&unit.path) != "hip");
        add_list(&mut table, &format!("{layer}sources"), patterns(&rest, codebase));
        add_list(&mut table, &format!("{layer}hip-sources"), patterns(&hip, codebase));
    }
    let folders: BTreeSet<&PathBuf> = group.units.iter().flat_map(|unit| &unit.include_folders).collect();
    let folders = folders.into_iter().sorted_by_key(|folder| folder.starts_with(".."));
    add_list(
        &mut table,
        "include",
        folders.map(|folder| folder.to_str().filter(|text| !text.is_empty()).unwrap_or(".")),
    );
    if group.rdc {
        table["rdc"] = value(true);
        summary.guess(format!("`{name}` needs `rdc`: its device code spans several files"));
    }
    let is_c = group.units.iter().all(|unit| extension(&unit.path) == "c");
    let libraries = foreign(group).filter_map(|(header, _)| known::c_library(header));
    add_list(&mut table, "libs", libraries.filter(|library| is_c || *library != "m").unique());

    let mut builtins = builtins(group);
    let everywhere = builtins.remove(&Guard::Always).unwrap_or_default();
    let spell =
        |name: &&str| if bare_names.contains(name) { format!("builtin.{name}") } else { name.to_string() };
    add_list(
        &mut table,
        "deps",
        group.needs.iter().map(|&need| names[need].clone()).chain(everywhere.iter().map(spell)),
    );
    for (guard, key) in [(Guard::Amd, "when.amd.deps"), (Guard::Nvidia, "when.nvidia.deps")] {
        add_list(
            &mut table,
            key,
            builtins.remove(&guard).unwrap_or_default().difference(&everywhere).map(spell),
        );
    }
    let doubtful =
        builtins.into_values().flatten().filter(|builtin| !everywhere.contains(builtin)).collect_vec();
    if !doubtful.is_empty() {
        summary.guess(format!("`{name}` does without {}: the includes are under `#if`", quoted(doubtful)));
    }
    table
}

fn foreign<'a>(group: &'a Group) -> impl Iterator<Item = (&'a str, Guard)> {
    group.units.iter().flat_map(|unit| {
        let seen = move |guard| if guard == Guard::Hip && unit.is_hip() { Guard::Always } else { guard };
        unit.foreign.iter().map(move |(name, guard)| (name.as_str(), seen(*guard)))
    })
}

/// The built-in dependencies that a group's includes imply, by when they apply.
fn builtins(group: &Group) -> BTreeMap<Guard, BTreeSet<&'static str>> {
    let has_hip_source = group.units.iter().any(|unit| unit.is_hip());
    let mut builtins: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (header, guard) in foreign(group).filter(|(_, guard)| *guard != Guard::Hip) {
        match known::origin(header) {
            Some(HeaderOrigin::Builtin("hip")) if has_hip_source => {}
            Some(HeaderOrigin::Builtin(name) | HeaderOrigin::DeviceLibrary(name)) => {
                builtins.entry(guard).or_default().insert(name);
            }
            _ => {}
        }
    }
    if group.units.iter().any(|unit| unit.outline.uses_openmp) {
        builtins.entry(Guard::Always).or_default().insert("openmp");
    }
    builtins
}

/// The units' paths, or `folder/*.ext` for several that are all the files of their kind in a folder.
fn patterns(units: &[&Unit], codebase: &Codebase) -> Vec<String> {
    let glob = |path: &Path| path.with_file_name(format!("*.{}", extension(path)));
    let literal = |path: &Path| globset::escape(&path.to_string_lossy());
    let mut patterns = Vec::new();
    for (shape, members) in units.iter().into_group_map_by(|unit| glob(&unit.path)) {
        let alike = || {
            codebase
                .sources
                .iter()
                .filter(|path| path.parent() == shape.parent() && extension(path) == extension(&shape))
        };
        if members.len() > 2 && alike().count() == members.len() {
            let folder = PathBuf::from(literal(shape.parent().unwrap_or(Path::new(""))));
            patterns.push(folder.join(shape.file_name().unwrap_or_default()).to_string_lossy().into_owned());
        } else {
            patterns.extend(members.iter().map(|unit| literal(&unit.path)));
        }
    }
    patterns.sort();
    patterns
}
