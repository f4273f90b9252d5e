//! Whether a build's parts are of one major version of ROCm.

use std::path::Path;

use itertools::Itertools;

use super::{Parts, loader};
use crate::base::error::Error;
use crate::base::version::{leading, numbers};
use crate::catalog::payloads::{self, HIP_AMD, HIP_NVIDIA, HIP_RUNTIME_AMD, ROCM};
use crate::catalog::releases::{NEWEST_ROCM, ROCM_6};
use crate::catalog::row::Follows;
use crate::catalog::{Needs, Vendor};
use crate::configure::toolchain::Usage;
use crate::system::toolkit;

/// The release of ROCm that a part belongs to, where that can be known.
pub fn release_of(parts: &Parts, name: &str) -> Option<String> {
    let part = parts.installed.get(name)?;
    let stated = match parts.toolkit_of(name) {
        Some(toolkit) if toolkit.release.is_some() => toolkit.release.clone(),
        None if numbers(&part.version).is_some() => Some(part.version.clone()),
        _ if name == HIP_RUNTIME_AMD => toolkit::runtime_release(Path::new(&parts.lib_dir(name).ok()?)),
        _ if name == HIP_AMD || name == HIP_NVIDIA => {
            Some(leading(&parts.hip_version(name).ok()?, 2).to_owned())
        }
        _ => None,
    };
    // conda-forge gives some libraries their own numbers.
    stated.filter(|release| numbers(release) >= numbers("5"))
}

/// A warning that names each part of another major version than HIP's headers.
pub fn mixed_versions(parts: &Parts, needs: &Needs) -> Option<Error> {
    let headers = if needs.vendor? == Vendor::Amd { HIP_AMD } else { HIP_NVIDIA };
    let release = release_of(parts, headers)?;
    let is_bound = |name: &&String| {
        payloads::find(name, needs.vendor).is_some_and(|row| match row.follows {
            // A row with a wider default, such as a header of constants, serves several versions.
            Follows::Rocm => headers == HIP_AMD && row.default == ROCM_6,
            follows => follows == Follows::HipNvidia,
        })
    };
    let others =
        parts.installed.keys().filter(is_bound).filter_map(|name| Some((name, release_of(parts, name)?)));
    let others = others.filter(|(_, other)| leading(other, 1) != leading(&release, 1)).collect_vec();
    let (first, _) = others.first()?;

    let describe = |name: &str, release: &str| {
        format!(
            "`{name}` is {release}{}",
            if parts.toolkit_of(name).is_some() { ", from the toolkit" } else { "" }
        )
    };
    let mut names = others.iter().map(|(name, _)| name.as_str()).chain([headers]);
    let pinned = names.find_map(|name| needs.pins.get(name)?.1.as_ref());
    let mut warning = Error::new("this build mixes major versions of ROCm").at(pinned);
    warning = warning.note(describe(headers, &release));
    warning = others.iter().fold(warning, |warning, (name, other)| warning.note(describe(name, other)));

    let series = leading(&release, 2);
    let has_toolkit = [headers, first].iter().any(|name| parts.toolkit_of(name).is_some());
    Some(warning.help(match needs.vendor? {
        Vendor::Nvidia => format!("write `{first} = \"{series}\"` in [payloads]"),
        Vendor::Amd if has_toolkit => {
            format!("install `{first}` into the toolkit, or name no toolkit and write `{ROCM} = \"{NEWEST_ROCM}\"` in [payloads]")
        }
        Vendor::Amd if pinned.is_some() => {
            format!("write `{ROCM} = \"{NEWEST_ROCM}\"` or `{ROCM} = \"6.4\"` in [payloads], in place of the pins of single parts")
        }
        Vendor::Amd => format!("run `hipgen update {}`", others.iter().map(|(name, _)| name).join(" ")),
    }))
}

/// A warning for each library that was linked to another major version of AMD's runtime.
pub fn stale_libraries(parts: &Parts, name: &str, usage: &Usage) -> Vec<Error> {
    let Ok(runtime) = parts.lib_dir(HIP_RUNTIME_AMD) else { return Vec::new() };
    let warn = |needed: String| {
        Error::new(format!("this `{name}` needs `{needed}`, which the build's HIP runtime is not"))
            .note("a program that uses it links, and does not start")
            .help(format!("write `{ROCM} = \"{NEWEST_ROCM}\"` in [payloads], for parts of one release"))
            .help(format!("or use a `toolkit` that has it, or `{name} = {{ path = \"…\" }}` there"))
    };
    loader::missing_from(usage, &runtime, "libamdhip64.").map(warn).collect()
}
