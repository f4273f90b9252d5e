//! Reads an existing source tree and describes it as targets.

mod grouping;
mod guard;
mod known;
mod lexer;
mod naming;
mod outline;
mod report;
mod target;
mod tree;
mod unit;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::base::error::{Error, Result, quoted};
use guard::Guard;
use known::Known;
pub use report::Report;
use report::some;
use tree::Tree;
pub use tree::repository_depth;
use unit::{Reader, Unit};

pub struct Description {
    /// The manifest's tables after `[build]`.
    pub tables: String,
    pub needs_gpu: bool,
    pub report: Report,
}

pub fn describe(root: &Path, project: &str) -> Result<Description> {
    let mut report = Report::default();
    let tree = Tree::walk(root, &mut report)?;
    let units = units(root, &tree, &mut report)?;
    if units.is_empty() {
        let error = Error::new(format!("found no C, C++ or HIP source to build in `{}`", root.display()));
        let error = report.left_out().fold(error, |error, line| error.note(format!("left out {line}")));
        return Err(error.help("`hipgen new DIR` starts a project from a template"));
    }

    let by_content = units.iter().filter(|unit| unit.is_hip() && tree::extension(&unit.path) != "hip");
    let by_content = by_content.map(|unit| &unit.path).collect_vec();
    if !by_content.is_empty() {
        report.guess(format!("HIP code in {}", some(&by_content)));
    }
    let folders: BTreeSet<_> = units.iter().flat_map(|unit| &unit.include_folders).collect();
    let outer = folders.into_iter().filter(|folder| folder.starts_with("..")).collect_vec();
    if !outer.is_empty() {
        report.guess(format!("headers outside this folder, in {}", some(&outer)));
    }

    let mut tables = String::new();
    let foreign = || units.iter().flat_map(|unit| &unit.foreign);
    let by_header =
        foreign().filter(|(_, guard)| *guard < Guard::Unknown).filter_map(|(name, _)| known::standard(name));
    if let Some(standard) = by_header.chain(tree.standard).max().filter(|&standard| standard > 17) {
        tables += &format!("\n[defaults]\nstd = \"c++{standard}\"\n");
        report.guess(format!("C++{standard}, from the includes or the present build files"));
    }
    let is_read = |name: &&String| !name.starts_with('_') && units.iter().any(|unit| unit.mentions(name));
    let macros = tree.macros.iter().filter(is_read).collect_vec();
    if !macros.is_empty() {
        report.guess(format!("no `defines`, though the present build files can set {}", quoted(macros)));
    }
    let groups = grouping::group(&units, &mut report);
    tables += &target::tables(&groups, project, &tree, &mut report);
    report.warnings = missing_headers(groups.iter().flat_map(|group| group.units.iter().copied()), &tree);

    let is_gpu_header = |name: &str| matches!(known::known(name), Some(Known::Builtin(name)) if !["threads", "openmp", "mpi", "python", "hsa"].contains(&name));
    let needs_gpu = units.iter().any(Unit::is_hip)
        || foreign().any(|(name, guard)| *guard < Guard::Hip && is_gpu_header(name));
    Ok(Description { tables, needs_gpu, report })
}

/// The sources that are compiled on their own.
fn units(root: &Path, tree: &Tree, report: &mut Report) -> Result<Vec<Unit>> {
    let mut reader = Reader::new(root, tree);
    let mut units: Vec<Unit> = tree.sources.iter().map(|path| reader.unit(path)).try_collect()?;
    let included: BTreeSet<PathBuf> = units.iter().flat_map(|unit| unit.headers.keys().cloned()).collect();
    units.retain(|unit| {
        let objection = if included.contains(&unit.path) && unit.outline.main().is_none() {
            "included by another source"
        } else if unit.is_cuda() {
            "CUDA, not HIP; `hipify-perl` converts it"
        } else {
            return true;
        };
        report.leave_out(&unit.path, objection);
        false
    });
    Ok(units)
}

/// One warning for each library or header that is needed and is nowhere to be found.
fn missing_headers<'a>(units: impl Iterator<Item = &'a Unit>, tree: &Tree) -> Vec<Error> {
    let mut missing: BTreeMap<&str, (&str, Vec<&Path>)> = BTreeMap::new();
    for unit in units {
        for (header, _) in unit.missing_headers() {
            let library = header.split('/').next().unwrap_or_default();
            missing.entry(library).or_insert((header, Vec::new())).1.push(&unit.path);
        }
    }
    let warning = |(header, mut users): (&str, Vec<&Path>)| {
        users.dedup();
        let warning = Error::new(format!("cannot find the header `{header}`"))
            .note(format!("needed by {}", some(&users)));
        let name = Path::new(header).file_name();
        let is_template =
            |path: &&PathBuf| matches!(tree::extension(path), "in" | "cmake") && path.file_stem() == name;
        match tree.files.iter().find(is_template) {
            Some(template) => warning.help(format!(
                "add a `[generate.NAME]` table with `template = {template:?}`, and name it in `deps`"
            )),
            None => {
                warning.help("add its folder to `include`, or its library to `[dependencies]` and `deps`")
            }
        }
    };
    missing.into_values().map(warning).collect()
}
