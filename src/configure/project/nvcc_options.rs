//! nvcc's usual options, and what to write for clang in their place.

use super::Language;
use crate::base::error::Error;

enum Instead {
    /// These flags, with the option's value for `{}`.
    Flags(&'static str),
    DeviceFlags(&'static str),
    /// The first flags for `true`, and the second for `false`. None are clang's default.
    Switch(&'static str, &'static str),
    /// Each item of its value after this option, under this key.
    Each(&'static str, &'static str),
    /// Why nothing takes its place.
    Nothing(&'static str),
}

use Instead::{DeviceFlags, Each, Flags, Nothing, Switch};

const ALWAYS_ON: Instead = Nothing("clang always allows that");
const FROM_ACCEL: Instead = Nothing("`accel` names the GPUs");
const FROM_RDC: Instead = Nothing("`rdc` in the target decides that");
const NVCCS_MESSAGES: Instead = Nothing("it is about nvcc's own messages");

/// Each with its long name and its short one.
#[rustfmt::skip]
const OPTIONS: &[(&str, &str, Instead)] = &[
    // nvcc's keeps infinities, which masks and reductions start from.
    ("use_fast_math", "use_fast_math", DeviceFlags("-ffast-math -fno-finite-math-only -fgpu-flush-denormals-to-zero")),
    ("ftz", "ftz", Switch("-fgpu-flush-denormals-to-zero", "")),
    ("fmad", "fmad", Switch("", "-ffp-contract=off")),
    ("prec-div", "prec-div", Switch("", "-mllvm -nvptx-prec-divf32=1")),
    ("prec-sqrt", "prec-sqrt", Switch("-mllvm -nvvm-reflect-add=__CUDA_PREC_SQRT=1", "")),
    ("maxrregcount", "maxrregcount", Flags("-Xcuda-ptxas --maxrregcount={}")),
    ("resource-usage", "res-usage", Flags("-Xcuda-ptxas -v")),
    ("generate-line-info", "lineinfo", DeviceFlags("-gline-tables-only")),
    ("device-debug", "G", Nothing("`--profile debug` gives device code debug information")),
    ("default-stream", "default-stream", Flags("-fgpu-default-stream={}")),
    ("keep", "keep", Flags("-save-temps")),
    ("Werror", "Werror", Flags("-Werror")),
    ("pre-include", "pre-include", Flags("-include {}")),
    ("compiler-options", "Xcompiler", Each("", "host-flags")),
    ("ptxas-options", "Xptxas", Each("-Xcuda-ptxas", "")),
    ("fatbin-options", "Xfatbin", Each("-Xcuda-fatbinary", "")),
    ("compress-mode", "compress-mode", Nothing("`compress = true` in the target compresses device code")),
    ("expt-relaxed-constexpr", "expt-relaxed-constexpr", ALWAYS_ON),
    ("expt-extended-lambda", "expt-extended-lambda", ALWAYS_ON),
    ("extended-lambda", "extended-lambda", ALWAYS_ON),
    ("forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler", ALWAYS_ON),
    ("allow-unsupported-compiler", "allow-unsupported-compiler", Nothing("clang is its own host compiler")),
    ("compiler-bindir", "ccbin", Nothing("clang is its own host compiler")),
    ("generate-code", "gencode", FROM_ACCEL),
    ("gpu-architecture", "arch", FROM_ACCEL),
    ("gpu-code", "code", FROM_ACCEL),
    ("relocatable-device-code", "rdc", FROM_RDC),
    ("device-c", "dc", FROM_RDC),
    ("dlink-time-opt", "dlto", Nothing("clang always optimises relocatable device code as it is linked")),
    ("threads", "t", Nothing("each GPU's pass runs beside the others already")),
    ("split-compile", "split-compile", Nothing("each GPU's pass runs beside the others already")),
    ("cudart", "cudart", Nothing("hipgen links CUDA's runtime")),
    ("diag-suppress", "diag-suppress", NVCCS_MESSAGES),
    ("display-error-number", "err-no", NVCCS_MESSAGES),
    ("cudafe-options", "Xcudafe", NVCCS_MESSAGES),
    ("Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets", NVCCS_MESSAGES),
];

/// The values of nvcc's `-Werror` that name no warning of clang's.
#[rustfmt::skip]
const WARNING_KINDS: &[&str] = &[
    "all-warnings", "cross-execution-space-call", "default-stream-launch", "ext-lambda-captures-this",
    "missing-launch-bounds",
];

/// The error for one of nvcc's options among clang's flags. `value` follows its `=`, or is the next word.
pub fn refusal(language: Language, flag: &str, value: &str) -> Option<Error> {
    // An option and its value may have been written as one string.
    let (name, value) = flag.split_once(['=', ' ']).unwrap_or((flag, value));
    let name = match name.strip_prefix('-')? {
        "Werror" if !value.split(',').any(|kind| WARNING_KINDS.contains(&kind)) => return None,
        name if name.strip_prefix('t').is_some_and(|count| count.parse::<u32>().is_ok()) => "t",
        name => name,
    };
    let long_name = name.strip_prefix('-');
    let (.., instead) = OPTIONS.iter().find(|(long, short, _)| long_name == Some(long) || name == *short)?;

    // clang takes some of the short names for options of its own, and builds of HIP rest on its passing over those.
    let key = match language {
        Language::Cuda => "cuda-flags",
        Language::Hip if long_name.is_some() => "hip-flags",
        _ => return None,
    };
    let write = |key: &str, words: Vec<&str>| format!("for clang, write `{key} = {words:?}`");
    let flags = |flags: &str| write(key, flags.replace("{}", value).split(' ').collect());

    let help = match *instead {
        Flags(text) => flags(text),
        DeviceFlags(text) => write("device-flags", text.split(' ').collect()),
        Switch(on, off) => match if value == "false" { off } else { on } {
            "" => "remove it: that is clang's default".to_owned(),
            text => flags(text),
        },
        Each(option, other_key) => {
            // As a flag alone, it would leave the link without OpenMP's runtime.
            let (openmp, items): (Vec<_>, Vec<_>) =
                value.split([',', ' ']).partition(|item| *item == "-fopenmp");
            let words = items.iter().flat_map(|item| [option, *item]).filter(|word| !word.is_empty());
            let others = write(if other_key.is_empty() { key } else { other_key }, words.collect());
            match (&openmp[..], &items[..]) {
                ([], _) => others,
                (_, []) => r#"write `deps = ["openmp"]`"#.to_owned(),
                _ => format!(r#"{others} and `deps = ["openmp"]`"#),
            }
        }
        Nothing(why) => format!("remove it: {why}"),
    };
    Some(
        Error::new(format!("the flag `{flag}` is nvcc's, and this build compiles with clang"))
            .help(help)
            .help("or keep it for nvcc under `when.'compiler = \"nvcc\"'`, or pass `--compiler nvcc`"),
    )
}

/// The same among `link-flags`, which go to the host's compiler whichever compiles the kernels.
pub fn refusal_in_link(flag: &str) -> Option<Error> {
    let help = match flag.split(['=', ' ']).next()? {
        "-arch" | "--gpu-architecture" | "-code" | "--gpu-code" | "-gencode" | "--generate-code" => {
            "remove it: `accel` names the GPUs"
        }
        "-cudart" | "--cudart" => "remove it and its value: hipgen links CUDA's runtime",
        "-rdc" | "--relocatable-device-code" => "remove it: `rdc` in the target decides that",
        // clang passes over a bare `-Xcompiler`, and then takes its value.
        "-Xcompiler" | "--compiler-options" if flag != "-Xcompiler" => "write its value alone",
        _ => return None,
    };
    Some(Error::new(format!("the flag `{flag}` is nvcc's, and the host's compiler links")).help(help))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gets_clangs_own() {
        for (flag, value, expected) in [
            ("--fmad=false", "false", r#"`cuda-flags = ["-ffp-contract=off"]`"#),
            ("-ftz", "false", "that is clang's default"),
            ("-maxrregcount", "32", r#"["-Xcuda-ptxas", "--maxrregcount=32"]"#),
            ("-Xcompiler", "-Wall,-fopenmp", r#"`host-flags = ["-Wall"]` and `deps = ["openmp"]`"#),
            ("-Xcompiler", "-fopenmp", r#"help: write `deps = ["openmp"]`"#),
            ("-Werror", "all-warnings", r#"`cuda-flags = ["-Werror"]`"#),
            ("-keep", "", "-save-temps"),
            ("-t0", "", "beside the others"),
            ("-gencode arch=compute_80,code=sm_80", "", "`accel` names"),
            ("-Xptxas -v", "-O2", r#"["-Xcuda-ptxas", "-v"]"#),
            ("--extended-lambda", "", "clang always allows that"),
        ] {
            let said = refusal(Language::Cuda, flag, value).unwrap().to_string();
            assert!(said.contains(expected), "{said}");
        }
        for (flag, value) in
            [("-g", ""), ("-Werror", "-Wall"), ("-Werror=reorder", "reorder"), ("-trigraphs", "")]
        {
            assert!(refusal(Language::Cuda, flag, value).is_none(), "{flag}");
        }
        assert!(refusal(Language::Hip, "-lineinfo", "").is_none());
    }
}
