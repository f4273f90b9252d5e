//! A target's settings as the flags of a GCC-style compiler.

use itertools::Itertools;

use crate::catalog::languages::Family;
use crate::configure::project::{Compile, DebugInfo, Language, Mode, Pch};

/// Options whose value is the next word.
#[rustfmt::skip]
const PAIRS: &[&str] = &[
    "-mllvm", "-Xclang", "-Xarch_host", "-Xarch_device", "-Xcuda-ptxas", "-Xcuda-fatbinary", "-Xlinker",
    "-Xassembler", "-Xpreprocessor", "-Xoffload-linker", "-Xcompiler", "-Xptxas", "-D", "-U", "-I", "-include",
    "-imacros", "-isystem", "-iquote", "-idirafter", "--param",
];

/// The starts of options that put the output's path into it, or that read or write a file beside it. These are
/// the spellings of the drivers, and then those of clang's front end.
#[rustfmt::skip]
const FOLLOW_OUTPUT_PATH: &[&str] = &[
    "--coverage", "-coverage", "-ftest-coverage", "-fprofile-arcs", "-fprofile-generate", "-fprofile-use",
    "-fbranch-probabilities", "-gsplit-dwarf", "-save-temps", "--save-temps", "-fstack-usage", "-ftime-trace",
    "-fsave-optimization-record", "-fdump-", "-frecord-command-line", "-frecord-gcc-switches",
    "-grecord-command-line",
    "-split-dwarf", "-stack-usage-file", "-opt-record-file", "-record-command-line", "-dwarf-debug-flags",
];

/// Whether a word of a command ties the result to one build's folder. nvcc packs several options into one.
pub fn follows_output_path(word: &str) -> bool {
    let mut options = word.split([',', '=', ' ', '\'', '"']).filter(|part| part.starts_with('-'));
    options.any(|option| FOLLOW_OUTPUT_PATH.iter().any(|start| option.starts_with(start)))
}

pub const SAVE_TEMPS: &str = "-save-temps=obj";

/// Each option with its value.
pub fn options(flags: &[String]) -> impl Iterator<Item = &[String]> {
    let mut rest = flags;
    std::iter::from_fn(move || {
        let length = if PAIRS.contains(&rest.first()?.as_str()) { 2 } else { 1 };
        rest.split_off(..length.min(rest.len()))
    })
}

/// The standard, the macros and the folders that are searched.
pub fn preprocessor(compile: &Compile, language: Language) -> Vec<String> {
    let mut flags = Vec::from_iter(compile.standard(language).map(|std| format!("-std={std}")));
    flags.extend(compile.defines.iter().map(|define| format!("-D{define}")));
    let include = compile.include.iter().chain(&compile.inherited_include);
    flags.extend(include.unique().map(|folder| format!("-I{folder}")));
    for (option, folders) in [("-isystem", &compile.system_include), ("-idirafter", &compile.after_include)] {
        flags.extend(folders.iter().unique().flat_map(|folder| words![option, folder]));
    }
    flags
}

/// Includes the target's `pch` header, which is part of the program whether or not it is precompiled.
pub fn forced_include(compile: &Compile, language: Language) -> Vec<String> {
    match &compile.pch {
        Pch::Header(header) if language.family() == Family::Cxx => words!["-include", header],
        _ => Vec::new(),
    }
}

/// The manifest's flags for a language, on every side.
pub fn written(compile: &Compile, language: Language) -> Vec<String> {
    with_own_temporaries([&compile.flags[..], compile.flags_for(language)].concat())
}

/// Whether the compiler keeps its temporary files, which it names after the source alone.
pub fn keeps_temporaries(compile: &Compile) -> bool {
    let keeps = |flag: &str| is_save_temps(flag) || flag == "-keep" || flag == "--keep";
    compile.words().any(keeps)
}

fn is_save_temps(flag: &str) -> bool {
    matches!(flag.trim_start_matches('-'), "save-temps" | "save-temps=cwd" | "save-temps=obj")
        && flag.starts_with('-')
}

/// Sends kept files beside the object. In ninja's folder, compiles side by side would read each other's.
pub fn with_own_temporaries(mut flags: Vec<String>) -> Vec<String> {
    for flag in flags.iter_mut().filter(|flag| is_save_temps(flag)) {
        *flag = SAVE_TEMPS.to_owned();
    }
    flags
}

pub fn sanitizers(mode: &Mode) -> Option<String> {
    (!mode.sanitizers.is_empty()).then(|| format!("-fsanitize={}", mode.sanitizers.iter().unique().join(",")))
}

/// The profile's flags for host code.
pub fn host_mode(mode: &Mode) -> Vec<String> {
    let mut flags = words![format!("-O{}", mode.opt)];
    flags.extend(mode.has_debug_info().then(|| "-g".to_owned()));
    flags.extend(sanitizers(mode).into_iter().flat_map(|flag| words![flag, "-fno-omit-frame-pointer"]));
    flags
}

/// The profile's flags for device code.
pub fn device_mode(mode: &Mode) -> Vec<String> {
    let mut flags = words![format!("-O{}", mode.device_opt())];
    flags.extend((mode.debug == DebugInfo::Full).then(|| "-g".to_owned()));
    flags
}

/// Everything for C, C++, assembly or the host side of HIP and CUDA.
pub fn host(compile: &Compile, mode: &Mode, language: Language) -> Vec<String> {
    let written = [written(compile, language), with_own_temporaries(compile.host_flags.clone())].concat();
    [words!["-fPIC"], host_mode(mode), preprocessor(compile, language), written].concat()
}

/// The store's headers never change in place, so they are listed only beside some that do.
pub fn depfile_option(compile: &Compile) -> &'static str {
    if compile.has_mutable_headers { "-MD" } else { "-MMD" }
}
