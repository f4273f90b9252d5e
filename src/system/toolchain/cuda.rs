//! CUDA's tools, headers and runtime, which clang and nvcc both build on.

use std::path::Path;

use itertools::Itertools;

use super::probe::{CUDA_SOURCE, HIP_SOURCE};
use super::{Device, Hip, Parts, Usage, clang};
use crate::base::error::{Error, Result};
use crate::base::paths::{self, NinjaPath};
use crate::base::version::numbers;
use crate::catalog::Needs;
use crate::catalog::libraries::CUDA_DRIVER;
use crate::catalog::payloads::{self, CUDA_CUDART, CUDA_NVCC, HIP_NVIDIA};
use crate::configure::selection::Build;
use crate::manifest::grammar::accel;
use crate::store::Provider;
use crate::system::toolkit;

pub struct Cuda {
    /// The folder that holds `include` and `nvvm`, as clang wants it.
    pub root: String,
    /// The folder of `nvcc`, `ptxas`, `fatbinary` and `nvlink`.
    pub bin: String,
    /// The folder of the runtime.
    pub lib: String,
    pub version: String,
    /// The `cuda` dependency.
    usage: Usage,
    /// HIP's version and the `hip` dependency, unless the build does without.
    hip: Option<(String, Usage)>,
}

impl Cuda {
    pub fn find(parts: &Parts, needs: &Needs, provider: &mut Provider) -> Result<Self> {
        let (held, loose): (Vec<&str>, Vec<&str>) =
            payloads::CUDA.iter().partition(|name| parts.is_from_toolkit(name));
        let loose: Vec<_> = loose.iter().map(|name| parts.get(name)).try_collect()?;
        // Payloads are merged into one root. A toolkit is used where it is, since it may be all of `/usr`.
        let merged = if loose.is_empty() { None } else { Some(paths::text(&provider.cuda_root(&loose)?)?) };
        let home = |name: &str| match &merged {
            Some(merged) if !held.contains(&name) => Ok(merged.clone()),
            _ => parts.root(name),
        };

        let (tools, runtime) = (home(CUDA_NVCC)?, home(CUDA_CUDART)?);
        let lib =
            if held.contains(&CUDA_CUDART) { parts.lib_dir(CUDA_CUDART)? } else { format!("{runtime}/lib") };
        let shared = |folder: &str, name| toolkit::shared_object(Path::new(folder), name);
        let driver_stub = shared(&format!("{lib}/stubs"), "cuda")
            .or_else(|| shared(&format!("{}/stubs", parts.lib_dir(CUDA_DRIVER).ok()?), "cuda"));
        let mut usage = Usage {
            // Two copies of the runtime would not see each other's kernels, launches or errors.
            shared_libs: shared(&lib, "cudart").as_deref().map(paths::text).into_iter().try_collect()?,
            // HIP's headers call the driver for modules, contexts and some device queries.
            stubs: driver_stub.as_deref().map(paths::text).into_iter().try_collect()?,
            libs: words![format!("{lib}/libcudart_static.a"), "-ldl", "-lrt", "-lpthread"],
            has_mutable_headers: !held.is_empty() || loose.iter().any(|part| !part.in_store),
            ..Usage::default()
        };

        let held: Vec<_> = held.iter().map(|name| parts.root(name)).try_collect()?;
        // CUDA 13 keeps CCCL in a folder of its own.
        let folders = merged.iter().chain(&held).unique().cartesian_product(["include", "include/cccl"]);
        let folders = folders.map(|(prefix, folder)| format!("{prefix}/{folder}"));
        folders
            .filter(|folder| Path::new(folder).is_dir())
            .for_each(|it| usage.add_system_include(NinjaPath::new(it)));

        // conda keeps the headers apart from the tools, and Debian has a folder of links for clang.
        let roots = [runtime, format!("{tools}/lib/cuda")];
        let root = roots.into_iter().find(|root| Path::new(root).join("nvvm/libdevice").is_dir());
        Ok(Self {
            bin: format!("{tools}/bin"),
            root: root.unwrap_or(tools),
            lib,
            version: parts.get(CUDA_NVCC)?.version.clone(),
            hip: if needs.is_cuda_alone { None } else { Some(hip_over(&usage, parts)?) },
            usage,
        })
    }

    pub fn hip_version(&self) -> Option<&str> {
        self.hip.as_ref().map(|(version, _)| version.as_str())
    }

    /// A program on all the headers that the build has, and what it compiles with.
    pub fn probe(&self) -> (&'static str, &Usage) {
        self.hip.as_ref().map_or((CUDA_SOURCE, &self.usage), |(_, usage)| (HIP_SOURCE, usage))
    }

    pub fn with_device(self, device: Device) -> Hip {
        let (version, usage) = self.hip.unzip();
        Hip { version, usage: usage.unwrap_or_else(|| self.usage.clone()), cuda: Some(self.usage), device }
    }

    /// The flags that make clang read a source as CUDA, which HIP for NVIDIA is too.
    pub fn clang_language(&self) -> Vec<String> {
        words!["-x", "cuda", format!("--cuda-path={}", self.root), "-Wno-unknown-cuda-version"]
    }

    /// Names the cause of a failed probe, if it is the C library's.
    pub fn blame_c_library(&self, error: &Error) -> Option<Error> {
        let said = error.to_string();
        let function = ["cospi", "sinpi", "rsqrt"].into_iter().find(|function| said.contains(function))?;
        let message = format!("the headers of CUDA {} clash with the C library's", self.version);
        Some(
            error
                .clone()
                .restate(message)
                .note(format!("both declare `{function}`, which is new in glibc 2.41 or 2.42")),
        )
    }
}

/// HIP for NVIDIA is headers on top of CUDA's.
fn hip_over(cuda: &Usage, parts: &Parts) -> Result<(String, Usage)> {
    let mut usage = Usage { defines: words!["__HIP_PLATFORM_NVIDIA__"], ..cuda.clone() };
    let folders = [std::mem::take(&mut usage.system_include), std::mem::take(&mut usage.after_include)];
    parts.add_headers(HIP_NVIDIA, &mut usage)?;
    folders.into_iter().flatten().for_each(|folder| usage.add_system_include(folder));
    Ok((parts.hip_version(HIP_NVIDIA)?, usage))
}

/// The architectures in the `--help` of nvcc or ptxas. `--list-gpu-code` leaves out `sm_90a` and its like.
pub fn archs_in(help: &str) -> Vec<String> {
    help.split('\'').filter(|name| name.starts_with("sm_")).map(str::to_owned).collect()
}

/// Each payload must know each of the build's architectures, and that of its PTX.
pub fn check_archs(build: &Build, parts: &Parts, known: &[(&str, &[String])]) -> Result<()> {
    let ptx = build.accel.ptx.as_ref().map(|ptx| format!("sm_{ptx}"));
    build.accel.archs.iter().chain(&ptx).try_for_each(|arch| {
        let checked = clang::check_arch(build, parts, arch, known);
        checked.map_err(|error| dropped(build, parts, arch).unwrap_or(error))
    })
}

/// The error for a GPU of Maxwell, Pascal or Volta, which CUDA 12 has and CUDA 13 lacks.
fn dropped(build: &Build, parts: &Parts, arch: &str) -> Option<Error> {
    let version = &parts.get(CUDA_NVCC).ok()?.version;
    let is_old = matches!(accel::capability(arch)?, 50 | 52 | 53 | 60..=62 | 70 | 72);
    if !is_old || numbers(version) < numbers("13") {
        return None;
    }

    let help = if parts.is_from_toolkit(CUDA_NVCC) {
        "use a toolkit of CUDA 12, or name none and write `cuda12.9` in `accel`".to_owned()
    } else {
        format!("use CUDA 12, as with `cuda12.9+{{{arch}}}` in `accel`")
    };
    let place = build.accel_place.as_ref().map(|place| place.narrow(arch));
    Some(
        Error::new(format!("CUDA 13 dropped `{arch}`, and this build has CUDA {version}"))
            .at(place.as_ref())
            .help(help),
    )
}
