//! From the old build's targets and tests to the manifest's.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use itertools::Itertools;

use super::flags::{FlagReader, KeyWords, NVCC_FLAGS, ParsedCompile};
use super::old_build::{OldBuild, OldCompile, OldKind, OldTarget};
use super::places::{GENERATED, Locations, Whereabouts};
use super::test_runs::ImportedTest;
use crate::base::error::Result;
use crate::base::paths;
use crate::catalog::languages::{self, Language};
use crate::catalog::{Vendor, libraries};
use crate::tools::scaffold::{CodeSurvey, Summary, claim_name, target_name};

#[derive(Default)]
pub struct ImportedProject {
    pub accel: Option<String>,
    /// The optimisation level of most sources, as in `-O2`.
    pub level: Option<String>,
    /// Whether nvcc compiled CUDA.
    pub needs_nvcc: bool,
    pub defaults: Vec<KeyWords>,
    pub targets: Vec<ImportedTarget>,
    pub tests: Vec<ImportedTest>,
    /// By folder under the prefix.
    pub installed_files: BTreeMap<String, Vec<String>>,
}

pub struct ImportedTarget {
    pub name: String,
    pub kind: OldKind,
    pub sources: Vec<ImportedSource>,
    pub settings: Vec<KeyWords>,
    /// By index.
    pub deps: Vec<usize>,
    /// Whether it needs a file that the old build makes.
    pub is_incomplete: bool,
}

pub struct ImportedSource {
    pub path: String,
    pub language: Language,
    pub settings: Vec<KeyWords>,
}

/// A source of the project's, by its path from the manifest's folder.
type CompiledSource = (String, ParsedCompile);

pub fn translate(
    mut old: OldBuild,
    places: &Locations,
    name: &str,
    summary: &mut Summary,
) -> Result<ImportedProject> {
    let mut reader = FlagReader { places, summary };
    let mut compiled = old.targets.iter().map(|target| reader.compiles(&target.commands)).collect_vec();
    let mut loose = reader.compiles(&old.loose);

    let all = || compiled.iter().flatten().chain(&loose);
    let paths = all().map(|(path, _)| path.as_str()).unique().collect_vec();
    let survey = CodeSurvey::of(Path::new(&places.root), name, &paths)?;

    let mut archs: BTreeSet<String> = all().flat_map(|(_, compile)| compile.archs.clone()).collect();
    if archs.is_empty() && all().any(|(_, compile)| compile.language.is_some_and(Language::has_device_code)) {
        archs.extend(old.archs.clone());
    }
    let levels = all().map(|(_, compile)| compile.level.clone()).counts();
    let commonest = levels.into_iter().max_by_key(|(level, count)| (*count, level.is_none(), level.clone()));
    let level = commonest.and_then(|(level, _)| level);
    if all().any(|(_, compile)| !compile.has_ndebug) {
        let why = "the default profile defines `NDEBUG`; `--profile devel` keeps assertions";
        reader.summary.leave_out(Path::new("assert"), why);
    }

    let mut needs_nvcc = false;
    for (path, compile) in compiled.iter_mut().flatten().chain(&mut loose) {
        settle_cuda(compile, survey.needs_hip(path) || archs.iter().any(|arch| arch.starts_with("gfx")));
        needs_nvcc |= compile.is_nvcc && compile.language == Some(Language::Cuda);
    }

    if !old.knows_links {
        reader
            .summary
            .guess("what each program links, from its code: a compilation database has no links".to_owned());
        group_loose(loose, &survey, &mut old.targets, &mut compiled);
        infer_links(&mut old.targets, &compiled, &survey);
    }

    let mut project = ImportedProject { level, needs_nvcc, ..ImportedProject::default() };
    let vendor = archs.first().map(|arch| if arch.starts_with("gfx") { Vendor::Amd } else { Vendor::Nvidia });
    let is_kept = |(target, sources): &(OldTarget, Vec<CompiledSource>)| {
        !sources.is_empty()
            || (target.commands.is_empty() && !target.deps.is_empty())
            || reader.has_generated(target)
    };
    let (kept, compiled): (Vec<_>, Vec<_>) = old.targets.into_iter().zip(compiled).filter(is_kept).unzip();

    for (target, sources) in kept.iter().zip(compiled) {
        let mut new = reader.target(target, sources, &project, vendor);
        new.deps = kept.iter().positions(|other| target.deps.contains(&other.name)).collect();
        for source in &new.sources {
            // CMake's model does not tell of `CUDA_SEPARABLE_COMPILATION`.
            if source.language == Language::Cuda && survey.needs_rdc(&source.path) {
                new.settings.push(KeyWords::new("rdc", "true"));
            }
            // CUDA has its own Thrust.
            let is_needed = |name: &&str| source.language != Language::Cuda || !libraries::needs_hip(name);
            let builtins = survey.builtins(&source.path, vendor).filter(is_needed);
            new.settings.extend(builtins.map(|name| KeyWords::new("deps", name)));
        }
        project.targets.push(new);
    }

    project.tests = old.tests.iter().filter_map(|test| reader.test(test, &kept)).collect();
    make_names_unique(&mut project);

    for (folder, file) in old.installed_files {
        match places.of(&file) {
            Whereabouts::Project(file) if !folder.starts_with('/') => {
                project.installed_files.entry(folder).or_default().push(file)
            }
            _ => reader.summary.leave_out(
                Path::new(paths::file_name(&file)),
                "installed from or to a place outside the project",
            ),
        }
    }

    project.accel = accel(&archs, &project.targets);
    Ok(project)
}

/// A `.cu` file may hold HIP. Where it is CUDA, the manifest keeps nvcc, and so needs no condition for its flags.
fn settle_cuda(compile: &mut ParsedCompile, is_hip: bool) {
    match compile.language {
        Some(Language::Cuda) if is_hip => compile.language = Some(Language::Hip),
        Some(Language::Cuda) => {
            compile
                .settings
                .iter_mut()
                .filter(|it| it.key == NVCC_FLAGS)
                .for_each(|it| it.key = "cuda-flags");
        }
        _ => {}
    }
}

fn accel(archs: &BTreeSet<String>, targets: &[ImportedTarget]) -> Option<String> {
    let (ptx, code): (Vec<&String>, Vec<&String>) = archs.iter().partition(|arch| arch.starts_with("ptx"));
    if !code.is_empty()
        && let Some(ptx) = ptx.iter().max_by_key(|ptx| (ptx.len(), *ptx))
    {
        return Some(format!("hip, cuda+{{{}}} {ptx}", code.iter().join(",")));
    }
    if !code.is_empty() {
        return Some(code.iter().join(", "));
    }

    let is_for_gpu = |it: &KeyWords| it.key == "deps" && libraries::needs_gpu(&it.words[0]);
    let needs_gpu = |target: &ImportedTarget| {
        let in_source = |source: &ImportedSource| {
            source.language.has_device_code() || source.settings.iter().any(is_for_gpu)
        };
        target.settings.iter().any(is_for_gpu) || target.sources.iter().any(in_source)
    };
    (!targets.iter().any(needs_gpu)).then(|| "none".to_owned())
}

/// Makes targets of the sources that have none, as `hipgen init` would.
fn group_loose(
    loose: Vec<CompiledSource>,
    survey: &CodeSurvey,
    targets: &mut Vec<OldTarget>,
    compiled: &mut Vec<Vec<CompiledSource>>,
) {
    let group_of = |(path, compile): &CompiledSource| {
        let stem = paths::file_name(path).split('.').next().unwrap_or_default();
        let program = compile.output.as_deref().map(paths::file_name).filter(|name| !name.contains('.'));
        if compile.is_device_only {
            stem.to_owned()
        } else {
            program.or_else(|| survey.group_name(path)).unwrap_or(stem).to_owned()
        }
    };

    for (name, sources) in
        loose.into_iter().into_group_map_by(group_of).into_iter().sorted_by(|a, b| a.0.cmp(&b.0))
    {
        targets.push(OldTarget { name, ..OldTarget::default() });
        compiled.push(sources.into_iter().unique_by(|(path, _)| path.clone()).collect());
    }
}

/// A target with a `main` is a program, and it links each library that has a source that it may call.
fn infer_links(targets: &mut [OldTarget], compiled: &[Vec<CompiledSource>], survey: &CodeSurvey) {
    let has_main = |sources: &Vec<CompiledSource>| sources.iter().any(|(path, _)| survey.is_program(path));
    let libraries = targets.iter().zip(compiled).filter(|(_, sources)| !has_main(sources));
    let libraries = libraries.map(|(target, sources)| (target.name.clone(), sources)).collect_vec();

    for (target, sources) in targets.iter_mut().zip(compiled) {
        target.kind = Some(if has_main(sources) { OldKind::Program } else { OldKind::Static });
        if has_main(sources) {
            let mut needed: HashSet<&str> =
                sources.iter().flat_map(|(path, _)| survey.linked_with(path)).collect();
            needed.retain(|path| sources.iter().all(|(own, _)| own != path));

            let serves =
                |sources: &[CompiledSource]| sources.iter().any(|(path, _)| needed.contains(path.as_str()));
            target.deps = libraries
                .iter()
                .filter(|(_, sources)| serves(sources))
                .map(|(name, _)| name.clone())
                .collect();
        }
        target.links = sources
            .iter()
            .flat_map(|(path, _)| survey.c_libraries(path))
            .map(|name| format!("-l{name}"))
            .collect();
    }
}

impl FlagReader<'_> {
    fn compiles(&mut self, commands: &[OldCompile]) -> Vec<CompiledSource> {
        let mut compiled = Vec::new();
        for command in commands.iter().filter(|command| !command.source.contains("/cmake_pch.")) {
            let (path, why) = match self.places.of(&command.source) {
                Whereabouts::Project(path) if languages::is_header(&path) => continue,
                Whereabouts::Project(path) if !Path::new(&command.source).is_file() => {
                    (path, "it is not there")
                }
                Whereabouts::Project(path) if paths::check(&path).is_err() => {
                    (path, "ninja or a compiler would misread the name")
                }
                Whereabouts::Project(path) => match self.read(command) {
                    ParsedCompile { language: None, .. } => (path, "not C, C++, HIP, CUDA or assembly"),
                    compile => {
                        compiled.push((path, compile));
                        continue;
                    }
                },
                Whereabouts::Generated(path) => (path, GENERATED),
                Whereabouts::Machine => (command.source.clone(), "a source outside the project"),
            };
            self.summary.leave_out(Path::new(&path), why);
        }
        compiled
    }

    fn has_generated(&self, target: &OldTarget) -> bool {
        let sources =
            target.commands.iter().map(|command| &command.source).filter(|it| !it.contains("/cmake_pch."));
        let linked = target.links.iter().filter(|word| word.starts_with('/'));
        sources.chain(linked).any(|file| matches!(self.places.of(file), Whereabouts::Generated(_)))
    }

    fn target(
        &mut self,
        old: &OldTarget,
        compiled: Vec<CompiledSource>,
        project: &ImportedProject,
        vendor: Option<Vendor>,
    ) -> ImportedTarget {
        let is_code_object = compiled.len() == 1 && compiled[0].1.is_device_only;
        let kind = if is_code_object { OldKind::CodeObject } else { old.kind.unwrap_or(OldKind::Static) };
        let name = target_name(&old.name);

        let links =
            [old.links.clone(), compiled.iter().flat_map(|(_, compile)| compile.links.clone()).collect()];
        let mut settings = self.read_link(&links.concat(), vendor);
        settings.extend(
            old.output.iter().flat_map(|output| output_settings(paths::file_name(output), &name, kind)),
        );
        settings.extend(old.is_installed.then(|| KeyWords::new("install", "true")));
        if is_code_object {
            let stem = paths::file_name(&compiled[0].0).split('.').next().unwrap_or_default();
            settings.extend((stem != name).then(|| KeyWords::new("output-name", stem)));
            settings.push(KeyWords::new("output-dir", "bin"));
        }

        match old.precompiled.iter().map(|header| self.places.of(header)).collect_vec().as_slice() {
            [] => {}
            [Whereabouts::Project(header)] => settings.push(KeyWords::new("pch", header)),
            _ => self.summary.leave_out(
                Path::new(&old.name),
                "precompiled headers that are not one file; `pch` takes one",
            ),
        }

        // CMake defines it for Windows.
        let exports = KeyWords::new("defines", format!("{}_EXPORTS", old.name.replace('-', "_")));
        let source = |(path, mut compile): CompiledSource| {
            compile.settings.retain(|setting| *setting != exports);
            if compile.level != project.level {
                compile.settings.extend(compile.level.map(|level| KeyWords::new("flags", level)));
            }
            ImportedSource {
                path,
                language: compile.language.expect("others are left out"),
                settings: compile.settings,
            }
        };

        // A flag that only compiles need says nothing in a link.
        let sources = compiled.into_iter().map(source).collect_vec();
        let is_repeated = |link: &KeyWords| {
            let is_for_both = ["-fsanitize", "-flto", "--coverage", "-fprofile", "-pg"]
                .iter()
                .any(|start| link.words[0].starts_with(start));
            !is_for_both
                && sources.iter().flat_map(|source| &source.settings).any(|flag| flag.words == link.words)
        };
        settings.retain(|setting| setting.key != "link-flags" || !is_repeated(setting));

        ImportedTarget {
            name,
            kind,
            sources,
            settings,
            deps: Vec::new(),
            is_incomplete: self.has_generated(old),
        }
    }
}

/// What makes the output's name `file`.
fn output_settings(file: &str, name: &str, kind: OldKind) -> Vec<KeyWords> {
    let mut settings = Vec::new();
    let mut stem = file.strip_suffix(".a").unwrap_or(file);
    if let (Some((before, version)), OldKind::Shared | OldKind::Module) = (file.split_once(".so"), kind) {
        stem = before;
        settings.extend(version.split('.').nth(1).map(|major| KeyWords::new("soversion", major)));
    }
    if kind != OldKind::Program {
        settings.extend((!stem.starts_with("lib")).then(|| KeyWords::new("prefix", "")));
        stem = stem.strip_prefix("lib").unwrap_or(stem);
    }

    settings.extend((stem != name).then(|| KeyWords::new("output-name", stem)));
    settings
}

/// Names that differed only in what a name cannot hold get a number.
fn make_names_unique(project: &mut ImportedProject) {
    let targets = project.targets.iter_mut().map(|target| &mut target.name).collect_vec();
    let tests = project.tests.iter_mut().map(|test| &mut test.name).collect_vec();

    for names in [targets, tests] {
        let mut taken = HashSet::new();
        for name in names {
            *name = claim_name(name, &mut taken);
        }
    }
}
