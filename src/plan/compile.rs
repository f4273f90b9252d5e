//! The edges that turn a target's sources into objects.

use std::collections::BTreeMap;

use super::graph::{Arg, Headers, Rule, inputs_to_output, texts};
use super::passes::{PLAIN_NAMES, Pass, RELOCATABLE, hide_store};
use super::planner::{Planner, Units};
use super::{backend, flags, gcc_precompile, precompile};
use crate::catalog::languages::Family;
use crate::configure::project::{Compile, Language, Mode, Pch, Target};
use crate::configure::toolchain::HostCompiler;

/// The target's sources by language and settings, each with its position in the target.
pub fn groups(target: &Target) -> impl Iterator<Item = (Units<'_>, Vec<usize>)> {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (position, source) in target.sources().iter().enumerate() {
        groups
            .entry((source.language, source.settings, source.pch.as_ref().map(|pch| &pch.name)))
            .or_default()
            .push(position);
    }
    groups.into_iter().map(|((language, settings, _), positions)| {
        let sources = positions.iter().map(|position| &target.sources()[*position]).collect();
        let compile = &target.settings()[settings];
        let keeps_temporaries = flags::keeps_temporaries(compile);
        (Units { target, language, compile, sources, keeps_temporaries }, positions)
    })
}

/// The objects to link, in the order of their sources, and then the generators'.
pub fn objects(planner: &mut Planner, target: &Target) -> Vec<String> {
    let mut objects = Vec::with_capacity(target.sources().len());
    for (units, positions) in groups(target) {
        let language = units.language;
        if let Some(hip) = &planner.toolchain.hip
            && language.has_device_code()
        {
            let made = positions.into_iter().zip(backend::of(&hip.device).objects(planner, &units));
            objects.extend(
                made.flat_map(|(position, files)| files.into_iter().map(move |file| (position, file))),
            );
            continue;
        }

        let mut command =
            host_command(&planner.toolchain.host, units.compile, &planner.project.mode, language);
        if language.family() == Family::Assembly {
            let rule = planner.tool(assembly_rule(planner, &units, command));
            let made = units.sources.iter().map(|source| planner.intermediate(units.edge(rule, source, "o")));
            objects.extend(positions.into_iter().zip(made));
            continue;
        }

        command.extend(hide_store(planner.toolchain, &planner.project.mode));
        let pass = Pass::of_driver(&command);
        let start = gcc_precompile::uses(planner, &units, &command)
            .unwrap_or_else(|| precompile::uses(planner, &units, std::slice::from_ref(&pass)).remove(0));
        let label = language.name();
        let rule = planner.cacheable(host_rule(label, &[command, start.flags].concat(), units.compile));
        let edge = |source| units.edge(rule, source, "o").implicit(&start.inputs);
        let made = units.sources.iter().map(|source| planner.intermediate(edge(source)));
        objects.extend(positions.into_iter().zip(made));
    }

    objects.sort_by_key(|(position, _)| *position);
    let generated = target.compiled().into_iter().flat_map(|compiled| &compiled.objects).map(String::from);
    objects.into_iter().map(|(_, file)| file).chain(generated).collect()
}

/// No cache sees the files that an assembler reads, so it runs under none.
fn assembly_rule(planner: &Planner, units: &Units, mut command: Vec<String>) -> Rule {
    // GNU ld makes the stack executable for an object that does not say otherwise, and lld never does.
    command.extend(words!["-Wa,--noexecstack", "-x", units.language.name()]);
    if planner.toolchain.host.is_clang {
        command.push("-Wno-unused-command-line-argument".to_owned());
    }

    let mut program = words![planner.hipgen, "step", "assemble"];
    if units.language == Language::PreprocessedAssembly {
        program.push(format!("--preprocess={}", flags::depfile_option(units.compile)));
    }
    program.push("--".to_owned());
    let args = [vec![Arg::Output(""), Arg::Inputs], texts(command)].concat();
    Rule { label: "assemble".to_owned(), program, args, headers: Headers::Depfile, ..Rule::default() }
}

/// The compiler and its flags for C, C++ or assembly, apart from the `pch` header.
pub fn host_command(host: &HostCompiler, compile: &Compile, mode: &Mode, language: Language) -> Vec<String> {
    let compiler = match language.family() {
        Family::C | Family::Assembly => &host.c,
        Family::Cxx => &host.cxx,
    };
    let names = matches!(compile.pch, Pch::Header(_)).then(|| PLAIN_NAMES.to_owned());
    let relocatable =
        if host.is_clang { words![RELOCATABLE].into_iter().chain(names).collect() } else { Vec::new() };
    [compiler.clone(), relocatable, flags::host(compile, mode, language)].concat()
}

/// A rule for one call of a GCC-style compiler that writes a depfile.
pub fn host_rule(label: &str, command: &[String], compile: &Compile) -> Rule {
    let depfile = [texts([flags::depfile_option(compile), "-MF"]), vec![Arg::Depfile]].concat();
    let files = inputs_to_output(&["-c"]);
    Rule { headers: Headers::Depfile, ..Rule::new(label, command, [depfile, files].concat()) }
}
