//! The folders and libraries of each built-in dependency.

use std::path::Path;

use super::{Parts, coherence};
use crate::base::error::{Error, Result};
use crate::base::paths::NinjaPath;
use crate::base::version::numbers;
use crate::catalog::Vendor;
use crate::catalog::languages::Language;
use crate::catalog::libraries::{self, Builtin, CUDA, CUDA_DRIVER};
use crate::catalog::payloads::{self, HIP_RUNTIME_AMD, LLVM};
use crate::configure::toolchain::{Hip, HostCompiler, Usage};
use crate::manifest::grammar::accel::Platform;
use crate::system::toolkit;

pub fn usage(
    name: &str,
    platform: &Platform,
    parts: &Parts,
    host: &HostCompiler,
    hip: Option<&Hip>,
) -> Result<Usage> {
    if *platform == Platform::Cpu && libraries::needs_gpu(name) {
        let home = match [Vendor::Amd, Vendor::Nvidia].map(|it| libraries::find(name, Some(it)).map(|_| it)) {
            [Some(only), None] | [None, Some(only)] => only.platform_name(),
            _ => "gpu",
        };
        return Err(Error::new(format!("`{name}` needs a GPU platform, and this build is for `cpu`")).help(
            format!("name a GPU in `accel`, or move this dependency under the target's `when.{home}`"),
        ));
    }
    let builtin = libraries::find(name, platform.vendor()).ok_or_else(|| {
        let home = libraries::home(name).map_or("gpu", |vendor| vendor.platform_name());
        Error::new(format!("`{name}` does not exist on platform `{}`", platform.name()))
            .help(format!("move this dependency under the target's `when.{home}`"))
    })?;

    let both = |flag: &str| Usage { host_flags: words![flag], link_flags: words![flag], ..Usage::default() };
    match (name, hip) {
        (CUDA, Some(Hip { cuda: Some(cuda), .. })) => Ok(cuda.clone()),
        (_, Some(Hip { cuda: Some(_), version: None, .. })) if libraries::needs_hip(name) => {
            Err(Error::new("this build has CUDA alone, and no HIP")
                .help(r#"write `deps = ["hip"]` in a target"#))
        }
        ("hip", Some(hip)) => Ok(hip.usage.clone()),
        ("threads", _) => Ok(both("-pthread")),
        ("openmp", _) if host.is_clang => Ok(Usage {
            lib_dirs: parts.lib_dir(LLVM).into_iter().map(NinjaPath::new).collect(),
            ..both("-fopenmp")
        }),
        ("openmp", _) => Ok(both("-fopenmp")),
        _ => of_payloads(&builtin, parts),
    }
}

/// The headers of a dependency's payloads and of all that they bring, and its libraries.
pub fn of_payloads(builtin: &Builtin, parts: &Parts) -> Result<Usage> {
    let mut usage = Usage::default();
    // What every build of the platform has is in the `cuda` dependency.
    let is_own = |name: &&str| builtin.payloads.contains(name) || !payloads::CUDA.contains(name);
    for name in builtin.all_payloads().into_iter().filter(is_own) {
        let root = parts.root(name)?;
        let row = payloads::find(name, builtin.vendor);
        if let Some((header, since)) = row.and_then(|row| row.assumes)
            && coherence::release_of(parts, name).is_some_and(|release| numbers(&release) >= numbers(since))
        {
            usage.language_flags.entry(Language::Hip).or_default().extend(words!["-include", header]);
        }

        let further = row.map_or(&[][..], |row| row.include);
        if parts.add_headers(name, &mut usage).is_ok() {
            let folders = further.iter().map(|folder| format!("{root}/{folder}"));
            folders
                .filter(|it| Path::new(it).is_dir())
                .for_each(|it| usage.add_system_include(NinjaPath::new(it)));
        }

        if !builtin.links.is_empty() {
            let folder = NinjaPath::new(parts.lib_dir(name)?);
            usage.lib_dirs.push(if name == CUDA_DRIVER { folder.join("stubs") } else { folder });
            usage.has_foreign_libs = true;
        }
    }

    let runtime = parts.lib_dir(HIP_RUNTIME_AMD).map(NinjaPath::new);
    let searched: Vec<_> = usage.lib_dirs.iter().cloned().chain(runtime).collect();
    usage.libs.extend(builtin.links.iter().map(|name| toolkit::link_argument(&searched, name)));
    Ok(usage)
}
