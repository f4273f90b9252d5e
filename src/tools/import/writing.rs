//! Writes a project as the tables of a manifest.

use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use toml_edit::{ArrayOfTables, InlineTable, Table, value};

use super::flags::{KeyWords, NVCC_FLAGS};
use super::old_build::OldKind;
use super::patterns;
use super::targets::{ImportedProject, ImportedSource, ImportedTarget};
use crate::catalog::languages::Language;
use crate::tools::scaffold::{Summary, add_list, document, unsubstituted};

/// In the order in which a table has them.
#[rustfmt::skip]
const KEYS: &[&str] = &[
    "std", "c-std", "public.include", "include", "system-include", "defines", "flags", "c-flags", "cxx-flags",
    "hip-flags", "cuda-flags", "host-flags", "device-flags", NVCC_FLAGS, "rdc", "compress", "pch", "deps", "lib-dirs", "libs",
    "link-flags", "prefix", "output-name", "output-dir", "soversion", "install", "launcher", "args", "env", "cwd",
    "timeout", "pass", "fail",
];

pub fn tables(project: &ImportedProject, root: &Path, summary: &mut Summary) -> String {
    let mut text = String::new();
    let settings = project.targets.iter().flat_map(|target| {
        target.settings.iter().chain(target.sources.iter().flat_map(|source| &source.settings))
    });
    if project.needs_nvcc || settings.clone().any(|setting| setting.key == NVCC_FLAGS) {
        text += "\n[toolchain.nvidia]\ncompiler = \"nvcc\"\n";
    }

    match project.level.as_deref().and_then(|level| level.strip_prefix("-O")) {
        Some(level @ ("1" | "2")) => text += &format!("\n[profile.release]\nopt = {level}\n"),
        Some(level @ ("s" | "z")) => text += &format!("\n[profile.release]\nopt = \"{level}\"\n"),
        Some("fast") => {
            summary.leave_out(Path::new("-Ofast"), "the profile decides; add `-ffast-math` to `flags`")
        }
        _ => {}
    }
    if !project.defaults.is_empty() {
        text += &format!("\n{}", document("defaults", with_settings(Table::new(), &project.defaults)));
    }

    let writer = Writer { project, root };
    let indexes = 0..project.targets.len();
    let installer = indexes
        .clone()
        .filter(|index| !writer.is_held_back(*index))
        .min_by_key(|index| !writer.is_installed(*index));

    for index in indexes.sorted_by_key(|index| {
        (project.targets[*index].kind == OldKind::Program, writer.own_test(*index).is_some())
    }) {
        let (name, mut table) = (writer.full_name(index), writer.target(index));
        if installer == Some(index) {
            writer.add_installed_files(&mut table);
        }

        let table = document(&name, table);
        if writer.is_held_back(index) {
            text += "\n# Needs a file that the old build makes.\n";
            text.extend(table.lines().flat_map(|line| ["# ", line, "\n"]));
            summary.leave_out(Path::new(&name), "a file is missing, so the table is a comment");
        } else {
            text += &format!("\n{table}");
            summary.targets.push((
                name,
                project.targets[index].sources.iter().map(|it| it.path.clone().into()).collect(),
            ));
        }
    }

    for test in &project.tests {
        if writer.own_test(test.program).is_none() && !writer.is_held_back(test.program) {
            let mut table = Table::new();
            table["run"] = value(writer.full_name(test.program));
            text += &format!(
                "\n{}",
                document(&format!("test.{}", test.name), with_settings(table, &test.settings))
            );
        }
    }
    text
}

struct Writer<'a> {
    project: &'a ImportedProject,
    root: &'a Path,
}

impl Writer<'_> {
    fn is_held_back(&self, index: usize) -> bool {
        let mut reached = vec![index];
        let mut next = 0;
        while let Some(target) = reached.get(next) {
            reached = reached.iter().chain(&self.project.targets[*target].deps).copied().unique().collect();
            next += 1;
        }
        reached.iter().any(|target| self.project.targets[*target].is_incomplete)
    }

    fn is_installed(&self, index: usize) -> bool {
        self.project.targets[index].settings.iter().any(|setting| setting.key == "install")
    }

    /// The settings of the one test that a program exists for.
    fn own_test(&self, index: usize) -> Option<&[KeyWords]> {
        let name = &self.project.targets[index].name;
        let test = self.project.tests.iter().filter(|test| test.program == index).exactly_one().ok()?;
        let is_free = test.name == *name || self.project.tests.iter().all(|other| other.name != *name);
        (name.to_lowercase().contains("test") && is_free && !self.is_installed(index))
            .then_some(&test.settings)
    }

    fn full_name(&self, index: usize) -> String {
        let ImportedTarget { name, kind, .. } = &self.project.targets[index];
        match kind {
            OldKind::Program if self.own_test(index).is_some() => format!("test.{name}"),
            OldKind::Program => format!("bin.{name}"),
            OldKind::CodeObject => format!("code-object.{name}"),
            OldKind::Static | OldKind::Shared | OldKind::Module => format!("lib.{name}"),
        }
    }

    fn target(&self, index: usize) -> Table {
        let target = &self.project.targets[index];
        let mut table = Table::new();
        match target.kind {
            OldKind::Shared => table["kind"] = value("shared"),
            OldKind::Module => table["kind"] = value("module"),
            _ => {}
        }

        let key_of = |source: &ImportedSource| match source.language {
            language if Language::of_file(&source.path) == Some(language) => "sources",
            Language::Hip => "hip-sources",
            Language::Cuda => "cuda-sources",
            _ => "sources",
        };
        for key in ["sources", "hip-sources", "cuda-sources"] {
            let listed = target.sources.iter().filter(|source| key_of(source) == key).collect_vec();
            add_list(&mut table, key, self.patterns(&listed));
        }

        let own = target.deps.iter().map(|dep| KeyWords::new("deps", &self.project.targets[*dep].name));
        let unshadowed = target.settings.iter().map(|setting| {
            let is_shadowed =
                setting.key == "deps" && self.project.targets.iter().any(|it| it.name == setting.words[0]);
            if is_shadowed {
                KeyWords::new("deps", format!("builtin.{}", setting.words[0]))
            } else {
                setting.clone()
            }
        });
        let settings = own.chain(unshadowed).chain(self.own_test(index).unwrap_or_default().iter().cloned());
        let mut table = with_settings(table, &settings.collect_vec());

        let mut by_settings: IndexMap<&[KeyWords], Vec<&ImportedSource>> = IndexMap::new();
        for source in target.sources.iter().filter(|source| !source.settings.is_empty()) {
            by_settings.entry(&source.settings).or_default().push(source);
        }
        let entry = |(settings, sources): (&[KeyWords], Vec<&ImportedSource>)| {
            let mut entry = Table::new();
            add_list(&mut entry, "match", self.patterns(&sources));
            with_settings(entry, settings)
        };
        if !by_settings.is_empty() {
            table["files"] = by_settings.into_iter().map(entry).collect::<ArrayOfTables>().into();
        }
        table
    }

    fn add_installed_files(&self, table: &mut Table) {
        let mut folders = Table::new();
        folders.set_dotted(true);
        for (folder, files) in &self.project.installed_files {
            let patterns = patterns::covering(self.root, files.iter().map(String::as_str));
            // A `**` would bring its folders along.
            let is_flat = patterns.iter().all(|pattern| !pattern.contains("**"));
            let patterns =
                if is_flat { patterns } else { files.iter().map(|file| globset::escape(file)).collect() };
            folders[folder] =
                value(patterns.iter().map(|pattern| unsubstituted(pattern)).collect::<toml_edit::Array>());
        }
        if !folders.is_empty() {
            table["install-files"] = folders.into();
        }
    }

    fn patterns(&self, sources: &[&ImportedSource]) -> Vec<String> {
        patterns::covering(self.root, sources.iter().map(|source| source.path.as_str()))
    }
}

fn with_settings(mut table: Table, settings: &[KeyWords]) -> Table {
    for key in KEYS {
        let words = settings
            .iter()
            .filter(|setting| setting.key == *key)
            .flat_map(|setting| &setting.words)
            .collect_vec();
        let Some(last) = words.last() else { continue };

        match *key {
            "rdc" | "compress" | "install" => table[key] = value(true),
            "timeout" => {
                table[key] = last.parse::<i64>().map_or_else(|_| value(last.parse().unwrap_or(1.0)), value)
            }
            "env" => {
                let pairs = words.iter().filter_map(|pair| pair.split_once('='));
                table[key] =
                    value(pairs.map(|(name, text)| (name, unsubstituted(text))).collect::<InlineTable>());
            }
            "std" | "c-std" | "pch" | "prefix" | "output-name" | "output-dir" | "soversion" | "cwd"
            | "pass" | "fail" => {
                table[key] = value(unsubstituted(last));
            }
            _ => add_list(&mut table, key, words),
        }
    }
    table
}
