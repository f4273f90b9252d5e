//! GCC-style flags as nvcc takes them: its own stay, and the rest go to its host compiler.

use super::flags;
use crate::configure::project::{Compile, DEVICE_LTO, DebugInfo, Language, Mode};
use crate::configure::toolchain::Nvcc;

/// The values of nvcc's own `-Werror`.
#[rustfmt::skip]
const WARNING_KINDS: &[&str] = &[
    "all-warnings", "cross-execution-space-call", "default-stream-launch", "deprecated-declarations",
    "ext-lambda-captures-this", "missing-launch-bounds", "reorder",
];

/// Options that nvcc also has, but mangles or refuses to see twice.
const HOSTS: &[&str] = &["-I", "-isystem", "-O", "-g", "-pg", "-Wreorder", "-Xassembler", "-Xpreprocessor"];

/// One option, by whom it is for.
enum NvccFlag<'a> {
    Define(&'a str),
    Std(&'a str),
    /// An option for nvcc's preprocessing, spelled as clang spells it.
    Shared(&'a [String]),
    Own(&'a [String]),
    Host(&'a [String]),
}

/// All of a source's flags.
pub fn for_compile(nvcc: &Nvcc, compile: &Compile, language: Language, mode: &Mode) -> Vec<String> {
    let both = [
        words!["-fPIC"],
        flags::host_mode(mode),
        flags::preprocessor(compile, language),
        flags::written(compile, language),
        compile.host_flags.clone(),
        flags::forced_include(compile, language),
    ]
    .concat();
    let both = classify(nvcc, &both);

    // nvcc warns of a second standard, and knows no GNU dialect.
    let std =
        both.iter().rev().find_map(|flag| if let NvccFlag::Std(std) = flag { Some(*std) } else { None });
    let mut words = device_mode(mode);
    words.extend(std.map(|std| format!("-std={}", std.replace("gnu++", "c++"))));
    words.extend(std.filter(|std| std.starts_with("gnu")).map(|std| Nvcc::for_host(&format!("-std={std}"))));
    words.extend(both.iter().flat_map(spell));

    for flag in classify(nvcc, &compile.device_flags) {
        words.extend(match flag {
            NvccFlag::Host([fast]) if fast == "-ffast-math" => words!["--use_fast_math"],
            NvccFlag::Host([level]) if matches!(&**level, "-O0" | "-O1" | "-O2" | "-O3") => {
                words!["-Xptxas", level]
            }
            // The host compiler would take it and leave the device code as it is, so nvcc gets to refuse it.
            NvccFlag::Host(option) if !HOSTS.iter().any(|start| option[0].starts_with(start)) => {
                option.to_vec()
            }
            flag => spell(&flag),
        });
    }
    words
}

/// nvcc optimises device code fully unless it is to be debugged.
pub fn device_mode(mode: &Mode) -> Vec<String> {
    match (mode.debug, mode.device_opt()) {
        (DebugInfo::Full, "0") => words!["-G"],
        (DebugInfo::Full, _) => words!["-lineinfo"],
        _ => Vec::new(),
    }
}

/// The flags without those that only nvcc knows.
pub fn for_editor(nvcc: &Nvcc, flags: &[String]) -> Vec<String> {
    let keep = |flag| match flag {
        NvccFlag::Define(define) => words![format!("-D{define}")],
        NvccFlag::Std(std) => words![format!("-std={std}")],
        NvccFlag::Shared(option) | NvccFlag::Host(option) => option.to_vec(),
        NvccFlag::Own(_) => Vec::new(),
    };
    classify(nvcc, flags).into_iter().flat_map(keep).collect()
}

fn spell(flag: &NvccFlag) -> Vec<String> {
    match flag {
        // nvcc puts a definition between a shell's double quotes, and escapes only those.
        NvccFlag::Define(define) => {
            let quoted = define.replace('\\', r"\\").replace('$', r"\$").replace('`', r"\`");
            words![format!("-D{}", Nvcc::list_item(&quoted))]
        }
        NvccFlag::Std(_) => Vec::new(),
        NvccFlag::Own([name, value]) if name == "-Xcuda-ptxas" => words!["-Xptxas", value],
        NvccFlag::Own([name, ..]) if name == flags::SAVE_TEMPS => words!["--keep"],
        // It conflicts with `-gencode`, which asks for the same.
        NvccFlag::Own([name]) if DEVICE_LTO.contains(&name.as_str()) => Vec::new(),
        // GCC would merge the assembly in which each object holds its device code, whose labels then clash.
        NvccFlag::Host([name]) if name.starts_with("-flto") => Vec::new(),
        NvccFlag::Shared(option) | NvccFlag::Own(option) => option.to_vec(),
        NvccFlag::Host([all]) if all == "-Werror" => words![Nvcc::for_host(all), "-Werror=all-warnings"],
        NvccFlag::Host(option) => option.iter().map(|word| Nvcc::for_host(word)).collect(),
    }
}

fn classify<'a>(nvcc: &Nvcc, mut rest: &'a [String]) -> Vec<NvccFlag<'a>> {
    let mut classified = Vec::new();
    while let Some(first) = rest.first() {
        let (name, joined) =
            first.split_once('=').map_or((&**first, None), |(name, value)| (name, Some(value)));
        let value = joined.or(rest.get(1).map(String::as_str)).unwrap_or_default();
        let takes_value = match name {
            _ if HOSTS.contains(&name) => None,
            "-Werror" if !value.split(',').all(|kind| WARNING_KINDS.contains(&kind)) => None,
            // Those that reach one of its tools are not all in its help.
            _ if name.starts_with("-X") => Some(true),
            _ => nvcc.options.get(name).copied(),
        };
        let length = match takes_value {
            Some(takes_value) => 1 + usize::from(takes_value && joined.is_none()),
            None => flags::options(rest).next().map_or(1, <[_]>::len),
        };

        let (option, after) = rest.split_at(length.min(rest.len()));
        classified.push(match name {
            "-D" => NvccFlag::Define(value),
            "-std" | "--std" => NvccFlag::Std(value),
            _ if name.starts_with("-D") => NvccFlag::Define(&first[2..]),
            _ if name.starts_with("-U") || name == "-include" => NvccFlag::Shared(option),
            _ if takes_value.is_some() => NvccFlag::Own(option),
            _ => NvccFlag::Host(option),
        });
        rest = after;
    }
    classified
}
