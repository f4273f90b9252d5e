//! A toolchain for any build, with short paths that lead nowhere.

use std::collections::BTreeMap;

use crate::base::error::{Error, Result};
use crate::base::paths::NinjaPath;
use crate::catalog::libraries::{self, CUDA, HIP};
use crate::configure::selection::{Build, Compiler};
use crate::configure::toolchain::*;
use crate::manifest::grammar::accel::Platform;

pub fn of(build: &Build) -> Toolchain {
    let compiler = compiler_facts("clang");
    let cuda = builtin(build, CUDA).ok();
    let hip = device(build).map(|device| Hip {
        version: Some("7.2.0".to_owned()),
        usage: library(HIP),
        cuda,
        device,
    });

    Toolchain {
        host: HostCompiler {
            c: words!["/store/clang"],
            cxx: words!["/store/clang++"],
            link: words!["/store/clang++", "-fuse-ld=lld"],
            archive: "/store/ar".to_owned(),
            runtime_dirs: Vec::new(),
            static_runtime: words!["/store/libstdc++.a"],
            is_clang: true,
            resource_dir: None,
            search_path: Vec::new(),
            compiler: compiler.clone(),
        },
        launcher: build.launcher.clone(),
        uses_cache: build.uses_cache,
        machine: build.host,
        builtins: libraries::names().into_iter().map(|name| (name, builtin(build, name))).collect(),
        identity: None,
        probes: "/store/probes".into(),
        watched: Vec::new(),
        has_mutable_system_headers: false,
        warnings: Vec::new(),
        compress_warning: None,
        old_cxx_library: None,
        facts: Facts {
            platform: build.platform().name().to_owned(),
            archs: build.accel.archs.clone(),
            ptx: build.accel.ptx.clone(),
            profile: build.profile().to_owned(),
            hip: hip.as_ref().and_then(|hip| hip.version.clone()),
            rocm: None,
            compiler,
            host_compiler: None,
            toolkit: None,
            payloads: BTreeMap::new(),
        },
        hip,
    }
}

fn device(build: &Build) -> Option<Device> {
    Some(match (build.platform(), build.compiler) {
        (Platform::Cpu, _) => return None,
        (Platform::Amd, _) => Device::Amd(Amd {
            language: words!["-x", "hip"],
            device_link: words!["--hip-link"],
            names_bundles_apart: true,
            has_linker_wrapper: false,
            reads_archives: true,
        }),
        (Platform::Nvidia, Compiler::Clang) => Device::Nvidia(Nvidia {
            language: words!["-x", "cuda"],
            root: "/store/cuda".to_owned(),
            bin: "/store/cuda/bin".to_owned(),
        }),
        (Platform::Nvidia, Compiler::Nvcc) => Device::Nvcc(Nvcc {
            command: words!["/store/nvcc"],
            options: BTreeMap::new(),
            device_runtime: "/store/cuda/lib/libcudadevrt.a".to_owned(),
            editor: words!["/store/clang++"],
            facts: compiler_facts("nvcc"),
        }),
        (Platform::Custom(_), _) => Device::Custom(Custom {
            command: words!["/store/custom"],
            arch_flag: None,
            facts: compiler_facts("custom"),
        }),
    })
}

fn compiler_facts(name: &str) -> CompilerFacts {
    CompilerFacts { name: name.to_owned(), version: "21.1.0".to_owned(), path: format!("/store/{name}") }
}

fn builtin(build: &Build, name: &str) -> Result<Usage> {
    let lacks_gpu = *build.platform() == Platform::Cpu && libraries::needs_gpu(name);
    if lacks_gpu || libraries::find(name, build.vendor()).is_none() {
        return Err(Error::new(format!("this platform has no `{name}`")));
    }
    Ok(library(name))
}

fn library(name: &str) -> Usage {
    let system_include = vec![NinjaPath::new(format!("/store/{name}/include"))];
    Usage { system_include, libs: words![format!("-l{name}")], ..Usage::default() }
}
