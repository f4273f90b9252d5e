//! Turns groups of sources into the tables of a manifest.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use itertools::{Itertools, izip};
use toml_edit::{Table, value};

use super::Summary;
use super::codebase::{Codebase, extension};
use super::cuda::Gpus;
use super::grouping::{Group, GroupKind};
use super::guard::Guard;
use super::known::{self, HeaderOrigin};
use super::naming;
use super::unit::Unit;
use crate::base::error::quoted;
use crate::catalog::languages::Language;
use crate::catalog::{Vendor, libraries};
use crate::tools::scaffold::tables::{add_list, document};

pub fn tables(
    groups: &[Group],
    project: &str,
    codebase: &Codebase,
    gpus: Gpus,
    summary: &mut Summary,
) -> String {
    let names = naming::names(groups, project);
    let bare_names = names.iter().filter_map(|name| Some(name.split_once('.')?.1)).collect();

    let mut text = String::new();
    for (group, name, is_held_back, needs_nvidia) in
        izip!(groups, &names, held_back(groups), for_nvidia(groups))
    {
        let mut start = Table::default();
        if needs_nvidia && gpus.has_amd() {
            start["if"] = value("nvidia");
        }
        let cuda_vendor = (gpus.has_amd() && !needs_nvidia).then_some(Vendor::Nvidia);
        let mut table = with_sources(start, group, name, cuda_vendor, codebase, summary);
        add_settings(&mut table, group, name, &names, &bare_names, summary);

        let table = document(name, table);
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

/// Which groups cannot do without CUDA. One that has HIP too takes its CUDA where it can.
fn for_nvidia(groups: &[Group]) -> Vec<bool> {
    let mut bound: Vec<bool> = Vec::new();
    for group in groups {
        let is_cuda = |unit: &&Unit| unit.is_cuda && unit.only_for.is_none();
        let has_cuda = group.units.iter().any(is_cuda) && !group.units.iter().any(|unit| unit.names_hip());
        let starts_in_cuda = group.kind == GroupKind::Program && is_cuda(&group.units[0]);
        bound.push(has_cuda || starts_in_cuda || group.needs.iter().any(|&need| bound[need]));
    }
    bound
}

/// The language of a source whose extension does not say it.
pub fn forced_language(unit: &Unit) -> Option<Language> {
    unit.device_language()
        .filter(|language| Language::of_file(&unit.path.to_string_lossy()) != Some(*language))
}

/// `cuda_vendor` is the `when` that CUDA goes under, if the target also exists on AMD.
fn with_sources(
    mut table: Table,
    group: &Group,
    name: &str,
    cuda_vendor: Option<Vendor>,
    codebase: &Codebase,
    summary: &mut Summary,
) -> Table {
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
        let vendor_of = |unit: &Unit| unit.only_for.or(if unit.is_cuda { cuda_vendor } else { None });
        let units = group.units.iter().copied().filter(|unit| vendor_of(unit) == vendor);
        let lists =
            [("sources", None), ("hip-sources", Some(Language::Hip)), ("cuda-sources", Some(Language::Cuda))];
        for (key, forced) in lists {
            let listed = units.clone().filter(|unit| forced_language(unit) == forced).collect_vec();
            add_list(&mut table, &format!("{layer}{key}"), patterns(&listed, codebase));
        }
    }
    table
}

fn add_settings(
    table: &mut Table,
    group: &Group,
    name: &str,
    names: &[String],
    bare_names: &HashSet<&str>,
    summary: &mut Summary,
) {
    let folders: BTreeSet<&PathBuf> = group.units.iter().flat_map(|unit| &unit.include_folders).collect();
    let folders = folders.into_iter().sorted_by_key(|folder| folder.starts_with(".."));
    add_list(
        table,
        "include",
        folders.map(|folder| folder.to_str().filter(|text| !text.is_empty()).unwrap_or(".")),
    );

    if group.rdc {
        table["rdc"] = value(true);
        summary
            .guess(format!("`{name}` needs `rdc`: its device code spans several files, or launches kernels"));
    }

    let is_c = group.units.iter().all(|unit| extension(&unit.path) == "c");
    let libraries = foreign(group).filter_map(|(header, _)| known::c_library(header));
    add_list(table, "libs", libraries.filter(|library| is_c || *library != "m").unique());

    let mut builtins = builtins(group);
    let everywhere = builtins.remove(&Guard::Always).unwrap_or_default();
    let spell =
        |name: &&str| if bare_names.contains(name) { format!("builtin.{name}") } else { name.to_string() };
    add_list(
        table,
        "deps",
        group.needs.iter().map(|&need| names[need].clone()).chain(everywhere.iter().map(spell)),
    );
    for (guard, key) in [(Guard::Amd, "when.amd.deps"), (Guard::Nvidia, "when.nvidia.deps")] {
        add_list(table, key, builtins.remove(&guard).unwrap_or_default().difference(&everywhere).map(spell));
    }

    let doubtful =
        builtins.into_values().flatten().filter(|builtin| !everywhere.contains(builtin)).collect_vec();
    if !doubtful.is_empty() {
        summary.guess(format!("`{name}` does without {}: the includes are under `#if`", quoted(doubtful)));
    }
}

fn foreign<'a>(group: &'a Group) -> impl Iterator<Item = (&'a str, Guard)> {
    group.units.iter().flat_map(|unit| {
        let seen =
            move |guard| if guard == Guard::Hip && unit.has_device_code() { Guard::Always } else { guard };
        unit.foreign.iter().map(move |(name, guard)| (name.as_str(), seen(*guard)))
    })
}

/// The built-in dependencies that a group's includes imply, by when they apply.
fn builtins(group: &Group) -> BTreeMap<Guard, BTreeSet<&'static str>> {
    let has = |language| group.units.iter().any(|unit| unit.device_language() == Some(language));
    let has_hip_source = has(Language::Hip);
    let has_hip = group.units.iter().any(|unit| unit.names_hip());

    let mut builtins: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    if !has(Language::Cuda) && group.units.iter().any(|unit| unit.is_cuda) {
        builtins
            .entry(if has_hip { Guard::Nvidia } else { Guard::Always })
            .or_default()
            .insert(libraries::CUDA);
    }

    for (header, guard) in foreign(group).filter(|(_, guard)| *guard != Guard::Hip) {
        match known::origin(header) {
            Some(HeaderOrigin::Builtin("hip")) if has_hip_source => {}
            // CUDA has its own Thrust.
            Some(HeaderOrigin::DeviceLibrary(_)) if !has_hip_source => {}
            Some(HeaderOrigin::Builtin(name) | HeaderOrigin::DeviceLibrary(name)) => {
                let is_nvidias = guard == Guard::Always && has_hip && known::is_cudas(header);
                let guard = if is_nvidias { Guard::Nvidia } else { guard };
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
