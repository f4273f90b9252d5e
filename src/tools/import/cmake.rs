//! Reads a configured CMake build folder.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use itertools::Itertools;
use regex::Regex;
use walkdir::WalkDir;

use super::ctest;
use super::old_build::{OldBuild, OldCompile, OldKind, OldTarget};
use crate::base::error::{Error, IoContext, Result};
use crate::base::paths;
use crate::system::cmake::file_api::{self, ApiTarget, Codemodel, CompileGroup, InstalledPath};
use crate::tools::scaffold::Summary;

pub const CACHE: &str = "CMakeCache.txt";

pub fn read(folder: &Path, summary: &mut Summary) -> Result<OldBuild> {
    let cache = fs::read(folder.join(CACHE)).cannot("read", &folder.join(CACHE))?;
    let cache = String::from_utf8_lossy(&cache);
    let model = codemodel(folder, &cache)?;

    let mut targets = Vec::new();
    for target in &model.targets {
        let has_commands = target.sources.iter().any(|source| source.path.ends_with(".rule"));
        if has_commands || target.kind == "UTILITY" {
            summary.leave_out(Path::new(&target.name), "custom commands; a `[generate.NAME]` table runs one");
        }
        targets.extend(kind(target).map(|kind| old_target(&model, target, kind)));
    }

    Ok(OldBuild {
        targets,
        loose: Vec::new(),
        knows_links: true,
        tests: ctest::read(folder),
        installed_files: installed_files(&model, summary),
        build_dir: Some(model.build_dir),
        version: cached(&cache, "CMAKE_PROJECT_VERSION").map(str::to_owned),
        archs: architectures(&cache),
    })
}

fn cached<'c>(cache: &'c str, name: &str) -> Option<&'c str> {
    let value = cache.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.split_once('='))?.1;
    Some(value).filter(|value| !value.is_empty())
}

/// CMake spells NVIDIA's as `90` or `90-real`.
fn architectures(cache: &str) -> Vec<String> {
    let names = ["CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS", "CMAKE_CUDA_ARCHITECTURES"];
    let listed = names.iter().find_map(|name| cached(cache, name)).unwrap_or_default();

    let arch = |name: &str| {
        if name.starts_with("gfx") {
            Some(name.to_owned())
        } else if !name.starts_with(|first: char| first.is_ascii_digit()) {
            None
        } else if let Some(number) = name.strip_suffix("-virtual") {
            Some(format!("ptx>={number}"))
        } else {
            Some(format!("sm_{}", name.trim_end_matches("-real")))
        }
    };
    listed.split(';').filter_map(arch).collect()
}

/// CMake writes it only when asked, so the folder is configured again, by the CMake that made it.
fn codemodel(folder: &Path, cache: &str) -> Result<Codemodel> {
    let program =
        cached(cache, "CMAKE_COMMAND").filter(|program| Path::new(program).is_file()).unwrap_or("cmake");

    file_api::ask(folder)?;
    let output = std::process::Command::new(program).arg(folder).stdin(Stdio::null()).output();
    file_api::stop_asking(folder)?;

    let output = output.cannot("run", Path::new(program))?;
    if !output.status.success() {
        return Err(Error::new(format!("CMake cannot configure `{}` again", folder.display()))
            .note(String::from_utf8_lossy(&output.stderr).trim())
            .help("mend that, or give the `compile_commands.json` of an earlier run"));
    }
    file_api::read(folder)
}

fn kind(target: &ApiTarget) -> Option<OldKind> {
    match target.kind.as_str() {
        "EXECUTABLE" => Some(OldKind::Program),
        "STATIC_LIBRARY" | "OBJECT_LIBRARY" => Some(OldKind::Static),
        "SHARED_LIBRARY" => Some(OldKind::Shared),
        "MODULE_LIBRARY" => Some(OldKind::Module),
        _ => None,
    }
}

fn old_target(model: &Codemodel, target: &ApiTarget, kind: OldKind) -> OldTarget {
    let compiled = target.sources.iter().filter(|source| !source.path.contains("/cmake_pch."));
    let commands = compiled.filter_map(|source| {
        let group = target.compile_groups.get(source.compile_group_index?)?;
        Some(OldCompile {
            source: paths::join(&model.source_dir, &source.path),
            directory: paths::join(&model.build_dir, &target.paths.build),
            words: compile_words(model, group),
        })
    });

    let is_needed = |other: &&ApiTarget| target.dependencies.iter().any(|needed| needed.id == other.id);
    let deps = model.targets.iter().filter(is_needed).collect_vec();
    let is_own_library = |word: &String| {
        deps.iter().any(|dep| {
            paths::file_name(word).starts_with(&dep.name_on_disk)
                && !dep.name_on_disk.is_empty()
                && !word.starts_with('-')
        })
    };
    let mut links = file_api::words(&target.link.command_fragments);
    links.retain(|word| !is_own_library(word));

    // Those of the project's object libraries are among `deps`.
    let objects =
        target.sources.iter().filter(|it| paths::extension(&it.path) == "o" && !it.path.contains(".dir/"));
    links.extend(objects.map(|object| paths::join(&model.source_dir, &object.path)));

    let artifact = if target.name_on_disk.is_empty() { None } else { target.artifacts.first() };
    let headers = target.compile_groups.iter().flat_map(|group| &group.precompile_headers);
    OldTarget {
        name: target.name.clone(),
        kind: Some(kind),
        commands: commands.collect(),
        links,
        deps: deps.iter().map(|dep| dep.name.clone()).collect(),
        output: soname(model, target).or(artifact.map(|file| paths::join(&model.build_dir, &file.path))),
        precompiled: headers.map(|header| header.header.clone()).unique().collect(),
        is_installed: target.install.is_some(),
    }
}

/// A shared library's path with its `SOVERSION`, which only the generated build tells.
fn soname(model: &Codemodel, target: &ApiTarget) -> Option<String> {
    if target.kind != "SHARED_LIBRARY" {
        return None;
    }

    let folder = paths::join(&model.build_dir, &target.paths.build);
    let of_make = format!("{folder}/CMakeFiles/{}.dir/link.txt", target.name);
    let text = fs::read_to_string(of_make)
        .or_else(|_| fs::read_to_string(format!("{}/build.ninja", model.build_dir)))
        .ok()?;

    let pattern = format!(r"(?:SONAME = |-soname,)({}\.\d+)\s", regex::escape(&target.name_on_disk));
    Some(paths::join(&folder, &Regex::new(&pattern).ok()?.captures(&text)?[1]))
}

fn compile_words(model: &Codemodel, group: &CompileGroup) -> Vec<String> {
    let mut words = vec![compiler(model, &group.language)];
    match group.language.as_str() {
        "HIP" => words.extend(words!["-x", "hip"]),
        "CUDA" => words.extend(words!["-x", "cuda"]),
        "CXX" if !words[0].contains("hip") => words.extend(words!["-x", "c++"]),
        _ => {}
    }

    words.extend(group.defines.iter().map(|it| format!("-D{}", it.define)));
    for include in &group.includes {
        words.extend(words![if include.is_system { "-isystem" } else { "-I" }, include.path]);
    }
    words.extend(file_api::words(&group.compile_command_fragments));
    words
}

/// The file name of a language's compiler. The cache lacks one that a toolchain file sets.
fn compiler(model: &Codemodel, language: &str) -> String {
    let versions =
        fs::read_dir(Path::new(&model.build_dir).join("CMakeFiles")).into_iter().flatten().flatten();
    let mut texts = versions
        .flat_map(|folder| fs::read_to_string(folder.path().join(format!("CMake{language}Compiler.cmake"))));

    let start = format!("set(CMAKE_{language}_COMPILER \"");
    let path = texts.find_map(|text| Some(text.split_once(&start)?.1.split_once('"')?.0.to_owned()));
    paths::file_name(path.as_deref().unwrap_or("c++")).to_owned()
}

fn installed_files(model: &Codemodel, summary: &mut Summary) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for installer in &model.installers {
        match installer.kind.as_str() {
            "file" | "fileSet" | "directory" => {}
            // `hipgen install` writes a package of its own.
            "target" | "export" | "cxxModuleBmi" => continue,
            kind => {
                summary.leave_out(
                    Path::new(&format!("install({})", kind.to_uppercase())),
                    "an install rule with no key",
                );
                continue;
            }
        }

        for path in &installer.paths {
            let (from, to) = match path {
                InstalledPath::Plain(from) => (from, paths::file_name(from)),
                InstalledPath::Moved { from, to } => (from, to.as_str()),
            };
            let (from, to) = (paths::join(&model.source_dir, from), paths::join(&installer.destination, to));

            if installer.kind == "directory" {
                let found = WalkDir::new(&from).sort_by_file_name().into_iter().flatten();
                for file in found.filter(|entry| entry.path().is_file()) {
                    let below = file.relative_path().to_string_lossy();
                    files.push((
                        paths::parent(&paths::join(&to, &below)).to_owned(),
                        paths::join(&from, &below),
                    ));
                }
            } else if paths::file_name(&to) == paths::file_name(&from) {
                files.push((paths::parent(&to).to_owned(), from));
            } else {
                summary.leave_out(Path::new(&to), "installed under another name");
            }
        }
    }
    files
}
