//! Refuses the flags that would change what a compiler writes behind the plan's back, and names the key to use.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::source_list::SourceList;
use super::{Compile, Context, Language, nvcc_options};
use crate::base::error::{Error, Place, Result};
use crate::base::paths::NinjaPath;
use crate::catalog::Vendor;
use crate::configure::toolchain::Device;

#[rustfmt::skip]
const NO_OBJECT: &[&str] = &[
    "-E", "--preprocess", "-S", "--assemble", "-M", "--dependencies", "-MM", "--user-dependencies", "-fsyntax-only",
    "--analyze", "-emit-ast",
];
const HOST_ALONE: &[&str] = &["--offload-host-only", "--cuda-host-only"];
#[rustfmt::skip]
const DEVICE_ALONE: &[&str] = &[
    "--offload-device-only", "--cuda-device-only", "--genco", "-cubin", "--cubin", "-fatbin", "--fatbin", "-ptx", "--ptx",
    "-ltoir", "--ltoir", "-optix-ir", "--optix-ir",
];
const RELOCATABLE: &[&str] = &["-fgpu-rdc", "-fcuda-rdc", "-dc", "--device-c"];
const WHOLE_PROGRAM: &[&str] = &["-fno-gpu-rdc", "-fno-cuda-rdc", "-dw", "--device-w"];
#[rustfmt::skip]
const ARCHITECTURE: &[&str] = &[
    "--offload-arch", "--cuda-gpu-arch", "--amdgpu-target", "-arch", "--gpu-architecture", "-code", "--gpu-code",
    "-gencode", "--generate-code",
];

/// nvcc's options that optimise device code as it is linked.
pub const DEVICE_LTO: &[&str] = &["-dlto", "--dlink-time-opt", "-lto", "--lto"];

static GPU: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"gfx[\w:+-]+|sm_\w+|native|all").expect("it is valid"));

/// Writes out the response files among a target's flags, and checks them all. `place` is the target's.
pub fn check(context: &Context, list: &mut SourceList, place: &Place) -> Result<()> {
    for compile in &mut list.settings {
        let lists = [&mut compile.flags, &mut compile.host_flags, &mut compile.device_flags];
        lists.into_iter().chain(compile.language_flags.values_mut()).for_each(|flags| expand(context, flags));
    }

    for (settings, language) in list.sources.iter().map(|source| (source.settings, source.language)).unique()
    {
        check_compile(context, &list.settings[settings], language, place)?;
    }
    Ok(())
}

pub fn check_link(context: &Context, flags: &[String]) -> Result<()> {
    for (at, flag) in flags.iter().enumerate() {
        if is_for_another_tool(flags, at) {
            continue;
        }

        // The compiler would succeed and write nothing, and an earlier program would stay.
        if flag == "-c" || NO_OBJECT.contains(&flag.as_str()) {
            return Err(Error::new(format!("the flag `{flag}` stops the compiler before it links"))
                .help("remove it; an option of the linker's goes behind `-Wl,`"));
        }
        if context.build.vendor() == Some(Vendor::Nvidia)
            && let Some(error) = nvcc_options::refusal_in_link(flag)
        {
            return Err(error);
        }
    }
    Ok(())
}

/// nvcc takes no `@FILE`, `-Xarch_` would reach only its first word, and an edit of it must be noticed.
fn expand(context: &Context, flags: &mut Vec<String>) {
    let read = |flag: &String| {
        let path = NinjaPath::new(flag.strip_prefix('@')?);
        if context.layout.is_generated(&path) || !context.watched.add_existing(&path) {
            return None;
        }
        let bytes = context.world.read(context.layout.absolute(&path).as_path()).ok()?;
        shlex::split(&String::from_utf8(bytes).ok()?.replace('\r', ""))
            .filter(|words| !words.concat().contains('\0'))
    };
    if flags.iter().any(|flag| flag.starts_with('@')) {
        *flags = flags.iter().flat_map(|flag| read(flag).unwrap_or_else(|| words![flag])).collect();
    }
}

fn check_compile(context: &Context, compile: &Compile, language: Language, target: &Place) -> Result<()> {
    let device = context.toolchain.hip.as_ref().map(|hip| &hip.device);
    // The flags of a platform of the manifest's mean what its compiler says.
    let device = device.filter(|device| !matches!(device, Device::Custom(_)));
    let device_flags = if language.has_device_code() { &compile.device_flags[..] } else { &[] };

    for flags in [&compile.flags, compile.flags_for(language), &compile.host_flags, device_flags] {
        for (at, flag) in flags.iter().enumerate() {
            // Behind `-Xclang` it is just as relocatable.
            if is_for_another_tool(flags, at) && flag != "-fgpu-rdc" {
                continue;
            }

            let next = flags.get(at + 1).map_or("", String::as_str);
            let (name, value) = flag.split_once('=').unwrap_or((flag, next));
            let refusal = match device {
                _ if NO_OBJECT.contains(&name) => Some((
                    "leaves no object to link",
                    "remove it; `-save-temps` keeps the files of every stage",
                )),
                Some(device) if language.has_device_code() => {
                    of_device_code(context, device, compile, name, value)
                }
                Some(_) => of_host_code(name, value),
                None => None,
            };
            if let Some((why, help)) = refusal {
                return Err(Error::new(format!("the flag `{flag}` {why}"))
                    .at(&place_of(flag, target))
                    .help(help));
            }
            if matches!(device, Some(Device::Nvidia(_)))
                && let Some(error) = nvcc_options::refusal(language, flag, value)
            {
                return Err(error.at(&place_of(flag, target)));
            }
        }
    }
    Ok(())
}

/// Whether the flag at this position is the value of an option that passes it on.
fn is_for_another_tool(flags: &[String], at: usize) -> bool {
    let Some(option) = flags[..at].last() else { return false };
    option == "-mllvm"
        || (option.starts_with("-X") && !option.starts_with("-Xarch_") && !option.contains('='))
}

/// Why a flag is refused, and what to write.
type Refusal = Option<(&'static str, &'static str)>;

fn of_host_code(name: &str, value: &str) -> Refusal {
    let language = if name == "-x" { value } else { name.strip_prefix("-x")? };
    ["hip", "cuda", "cu"].contains(&language).then_some((
        "would compile C or C++ sources for a GPU",
        "remove it, and list those files under `hip-sources` or `cuda-sources`",
    ))
}

fn of_device_code(context: &Context, device: &Device, compile: &Compile, name: &str, value: &str) -> Refusal {
    let sets_rdc = |to: &str| matches!(name, "-rdc" | "--relocatable-device-code") && value == to;
    // nvcc adds such an architecture to its object, where only a device link would miss it.
    let adds_any_gpu = matches!(device, Device::Nvcc(_)) && !compile.rdc;
    let archs = &context.build.accel.archs;
    let names_another_gpu = || GPU.find_iter(value).any(|gpu| !archs.iter().any(|arch| arch == gpu.as_str()));

    Some(match name {
        _ if !compile.rdc && (RELOCATABLE.contains(&name) || sets_rdc("true")) => {
            ("needs a link of device code", "remove it, and set `rdc = true` in the target")
        }
        _ if !compile.rdc && DEVICE_LTO.contains(&name) => {
            ("needs a link of device code", "set `rdc = true` in the target")
        }
        _ if compile.rdc && (WHOLE_PROGRAM.contains(&name) || sets_rdc("false")) => (
            "undoes `rdc`, which this target or one of its libraries sets",
            "remove it, or that `rdc = true`",
        ),
        _ if ARCHITECTURE.contains(&name) && !adds_any_gpu && names_another_gpu() => (
            "names a GPU that this build is not for",
            "remove it, and name the GPU in `accel` or with `--accel`",
        ),
        "--no-offload-arch" | "--no-cuda-gpu-arch" | "--offload" => (
            "changes the build's GPUs",
            "remove it; `accel` names the GPUs, and `archs` under `files` limits a source",
        ),
        _ if DEVICE_ALONE.contains(&name) => (
            "leaves no host code to link",
            "remove it; a `[code-object.NAME]` target makes device code alone",
        ),
        "-emit-llvm" => ("leaves no object to link", "remove it; `-save-temps` keeps the bitcode"),
        _ if HOST_ALONE.contains(&name) => (
            "leaves the kernels without code",
            "remove it; a C++ source with `hip` or `cuda` in `deps` has host code alone",
        ),
        "-keep-dir" | "--keep-dir" | "-odir" | "--output-directory" => (
            "would put several compiles' files in one folder",
            "remove it; `--keep` keeps them beside each object",
        ),
        _ => return None,
    })
}

/// Where the target's manifest has the flag. One from an option or a dependency is laid to the target.
fn place_of(flag: &str, target: &Place) -> Place {
    let text = &target.file.text;
    let find = |from: usize| {
        let starts = ['"', '\''].map(|quote| text[from..].find(&format!("{quote}{flag}{quote}")));
        starts.into_iter().flatten().min().map(|at| from + at)
    };
    match find(target.span.start).or_else(|| find(0)) {
        Some(start) => Place::new(&target.file, start..start + flag.len() + 2),
        None => target.clone(),
    }
}
