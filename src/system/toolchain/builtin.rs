//! The folders and libraries of each built-in dependency.

use std::path::Path;

use itertools::Itertools;

use super::Parts;
use crate::base::error::{Error, Result};
use crate::base::paths::NinjaPath;
use crate::catalog::libraries;
use crate::configure::toolchain::{Hip, HostCompiler, Usage};
use crate::manifest::grammar::accel::Platform;
use crate::system::elf::Elf;
use crate::system::toolkit;

pub fn usage(
    name: &str,
    platform: &Platform,
    parts: &Parts,
    host: &HostCompiler,
    hip: Option<&Hip>,
) -> Result<Usage> {
    if *platform == Platform::Cpu && libraries::needs_gpu(name) {
        return Err(Error::new(format!("`{name}` needs a GPU platform, and this build is for `cpu`"))
            .help("name a GPU in `accel`, or move this dependency under the target's `when.gpu`"));
    }
    let recipe = libraries::recipe(name, platform.vendor()).ok_or_else(|| {
        let home = if name.starts_with("cu") { "nvidia" } else { "amd" };
        Error::new(format!("`{name}` does not exist on platform `{}`", platform.name()))
            .help(format!("move this dependency under the target's `when.{home}`"))
    })?;
    let mut usage = match (name, hip) {
        ("hip", Some(hip)) => hip.usage.clone(),
        ("threads", _) => {
            Usage { host_flags: words!["-pthread"], link_flags: words!["-pthread"], ..Usage::default() }
        }
        ("openmp", _) => Usage {
            host_flags: words!["-fopenmp"],
            link_flags: words!["-fopenmp"],
            lib_dirs: parts
                .lib_dir("llvm")
                .into_iter()
                .filter(|_| host.is_clang)
                .map(NinjaPath::new)
                .collect(),
            ..Usage::default()
        },
        _ => Usage::default(),
    };
    for payload in recipe.payloads {
        parts.add_headers(payload, &mut usage).or_else(|_| parts.get(payload).map(drop))?;
        if !recipe.libs.is_empty() {
            let folder = NinjaPath::new(parts.lib_dir(payload)?);
            usage.lib_dirs.push(if *payload == "cuda-driver" { folder.join("stubs") } else { folder });
            usage.foreign = true;
        }
    }
    let searched: Vec<_> =
        usage.lib_dirs.iter().cloned().chain(parts.lib_dir("hip-runtime-amd").map(NinjaPath::new)).collect();
    usage.libs.extend(recipe.libs.iter().map(|lib| toolkit::link_argument(&searched, lib)));
    Ok(usage)
}

/// A warning for each of a built-in's libraries that was linked to another major version of AMD's runtime.
pub fn stale_libraries(parts: &Parts, usage: &Usage) -> Vec<Error> {
    let Ok(runtime) = parts.lib_dir("hip-runtime-amd") else { return Vec::new() };
    let is_missing =
        |name: &String| name.starts_with("libamdhip64.") && !Path::new(&runtime).join(name).exists();
    let names = usage.libs.iter().filter_map(|lib| lib.strip_prefix("-l"));
    let stale = |(name, folder): (&str, &NinjaPath)| {
        let needed = Elf::read(Path::new(&format!("{folder}/lib{name}.so")))
            .ok()?
            .needed
            .into_iter()
            .find(is_missing)?;
        let warning =
            Error::new(format!("this `{name}` needs `{needed}`, which the build's HIP runtime is not"))
                .note("a program that uses it links, and does not start");
        Some(warning.help(format!(
            "use a `toolkit` that has it, or `{name} = {{ path = \"…\" }}` under `[payloads]`"
        )))
    };
    names.cartesian_product(&usage.lib_dirs).filter_map(stale).collect()
}
