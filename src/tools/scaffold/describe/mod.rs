//! Reads an existing source tree and describes it as targets.

mod calls;
mod codebase;
mod cuda;
mod grouping;
mod guard;
mod known;
mod naming;
mod outline;
mod summary;
mod survey;
mod target;
mod twins;
mod unit;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::base::error::{Error, Result, quoted};
use crate::catalog::languages::Language;
use crate::manifest::grammar::accel::Accel;
use codebase::Codebase;
pub use codebase::repository_depth;
use cuda::Gpus;
use guard::Guard;
use known::HeaderOrigin;
pub use summary::Summary;
use summary::first_few;
pub use survey::CodeSurvey;
use unit::{Unit, UnitReader};

pub struct Proposal {
    /// The manifest's tables after `[build]`.
    pub tables: String,
    /// `None` where there is GPU code, and nothing says for which GPUs.
    pub accel: Option<String>,
    /// The project's, where the old build states one.
    pub version: Option<String>,
    pub summary: Summary,
}

/// `accel` is the manifest's, if the user has named it.
pub fn describe(root: &Path, project: &str, accel: Option<&[Accel]>) -> Result<Proposal> {
    let gpus = Gpus(accel);
    let mut summary = Summary::default();
    let codebase = Codebase::walk(root, &mut summary)?;
    let units = units(root, &codebase, gpus, &mut summary)?;
    if units.is_empty() {
        let error =
            Error::new(format!("found no C, C++, HIP or CUDA source to build in `{}`", root.display()));
        let error = summary.left_out().fold(error, |error, line| error.note(format!("left out {line}")));
        return Err(error.help("`hipgen new DIR` starts a project from a template"));
    }

    note_guesses(&units, &mut summary);

    let mut tables = String::new();
    if let Some(need) = cuda::need_for_nvcc(&units, gpus) {
        tables += "\n[toolchain.nvidia]\ncompiler = \"nvcc\"\n";
        summary.guess(format!("nvcc as the compiler, for {need}"));
    }
    if let Some(standard) = newer_standard(&units, &codebase) {
        tables += &format!("\n[defaults]\nstd = \"c++{standard}\"\n");
        summary.guess(format!("C++{standard}, from the includes or the present build files"));
    }
    note_macros(&units, &codebase, &mut summary);

    let groups = grouping::group(&units, &mut summary);
    tables += &target::tables(&groups, project, &codebase, gpus, &mut summary);
    let built = groups.iter().flat_map(|group| group.units.iter().copied());
    summary.warnings = missing_headers(built, &codebase);
    if !units.iter().any(Unit::is_program) {
        summary.warnings.extend(sources_elsewhere(&codebase));
    }
    summary.old_build = codebase.old_build(root);

    let accel = (!units.iter().any(needs_gpu)).then(|| "none".to_owned());
    Ok(Proposal { tables, accel, version: None, summary })
}

fn note_guesses(units: &[Unit], summary: &mut Summary) {
    for language in [Language::Hip, Language::Cuda] {
        let by_content = units.iter().filter(|unit| target::forced_language(unit) == Some(language));
        let by_content = by_content.map(|unit| &unit.path).collect_vec();
        if !by_content.is_empty() {
            summary.guess(format!("{} code in {}", language.name().to_uppercase(), first_few(&by_content)));
        }
    }

    let folders: BTreeSet<_> = units.iter().flat_map(|unit| &unit.include_folders).collect();
    let outer = folders.into_iter().filter(|folder| folder.starts_with("..")).collect_vec();
    if !outer.is_empty() {
        summary.guess(format!("headers outside this folder, in {}", first_few(&outer)));
    }
}

fn note_macros(units: &[Unit], codebase: &Codebase, summary: &mut Summary) {
    let is_read = |name: &&String| !name.starts_with('_') && units.iter().any(|unit| unit.mentions(name));
    let macros = codebase.macros.iter().filter(is_read).collect_vec();
    if !macros.is_empty() {
        summary.guess(format!("no `defines`, though the present build files can set {}", quoted(macros)));
    }
}

/// The C++ standard that the code asks for, if that is later than the default.
fn newer_standard(units: &[Unit], codebase: &Codebase) -> Option<u32> {
    let foreign = units.iter().flat_map(|unit| &unit.foreign);
    let certain = foreign.filter(|(_, guard)| *guard < Guard::Unknown);
    let by_header = certain.filter_map(|(name, _)| known::standard(name));
    by_header.chain(codebase.standard).max().filter(|&standard| standard > 17)
}

fn needs_gpu(unit: &Unit) -> bool {
    let is_gpu_header = |header: &str| match known::origin(header) {
        Some(HeaderOrigin::Builtin(name)) => !["threads", "openmp", "mpi", "python", "hsa"].contains(&name),
        _ => false,
    };
    unit.has_device_code()
        || unit.is_cuda
        || unit.foreign.iter().any(|(header, guard)| *guard < Guard::Hip && is_gpu_header(header))
}

/// The sources that are compiled on their own.
fn units(root: &Path, codebase: &Codebase, gpus: Gpus, summary: &mut Summary) -> Result<Vec<Unit>> {
    let mut reader = UnitReader::new(root, codebase);
    let mut units: Vec<Unit> = codebase.sources.iter().map(|path| reader.unit(path)).try_collect()?;
    let included: BTreeSet<PathBuf> = units.iter().flat_map(|unit| unit.headers.keys().cloned()).collect();
    for unit in units.extract_if(.., |unit| included.contains(&unit.path) && unit.outline.main().is_none()) {
        summary.leave_out(&unit.path, "included by another source");
    }

    cuda::mark(&mut units, gpus, summary);
    twins::separate(&mut units, summary);
    Ok(units)
}

/// For a folder with no `main`, which may be one part of a program.
fn sources_elsewhere(codebase: &Codebase) -> Option<Error> {
    if codebase.outer_sources.is_empty() {
        return None;
    }

    let named = first_few(&codebase.outer_sources.iter().collect_vec());
    let warning = Error::new("found no `main`, so the manifest builds no program")
        .note(format!("the present build names sources outside this folder: {named}"));
    Some(warning.help("add them to a `[bin.NAME]` table, or use `hipgen init --from`"))
}

/// One warning for each library or header that is needed and is nowhere to be found.
fn missing_headers<'a>(units: impl Iterator<Item = &'a Unit>, codebase: &Codebase) -> Vec<Error> {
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
            .note(format!("needed by {}", first_few(&users)));
        let name = Path::new(header).file_name();
        let is_template =
            |path: &&PathBuf| matches!(codebase::extension(path), "in" | "cmake") && path.file_stem() == name;
        match codebase.files.iter().find(is_template) {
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
