//! nvcc for NVIDIA GPUs, with a host compiler that it accepts.

use std::collections::BTreeMap;

use regex::Regex;

use super::cuda::{self, Cuda};
use super::{CompilerFacts, Device, Hip, HostCompiler, Nvcc, Parts, Probes};
use crate::base::error::{Error, Result};
use crate::catalog::payloads::CUDA_NVCC;
use crate::configure::selection::Build;

pub fn resolve(
    build: &Build,
    parts: &Parts,
    host: &HostCompiler,
    probes: &Probes,
    cuda: Cuda,
) -> Result<Hip> {
    parts.find(CUDA_NVCC, "bin/nvcc")?;
    let program = format!("{}/nvcc", cuda.bin);
    let release = Regex::new(r"\bV(\d+\.\d+\.\d+)").expect("it is valid");
    let banner = probes.ask(&words![program, "--version"])?;
    let version = release.captures(&banner).map_or(cuda.version.as_str(), |found| found.extract::<1>().1[0]);
    let help = probes.ask(&words![program, "--help"])?;
    cuda::check_archs(build, parts, &[(CUDA_NVCC, &cuda::archs_in(&help))])?;

    let mut command = words![program, "-ccbin", host.cxx[0], "-Wno-deprecated-gpu-targets"];
    command.extend(host.cxx[1..].iter().map(|word| Nvcc::for_host(word)));
    let mut editor = [&words!["clang++"], &host.cxx[1..], &cuda.clang_language()].concat();
    let libgcc = probes.ask(&words![host.cxx[0], "-print-libgcc-file-name"]).unwrap_or_default();
    editor
        .extend(libgcc.trim().strip_suffix("/libgcc.a").map(|folder| format!("--gcc-install-dir={folder}")));

    let nvcc = Nvcc {
        command,
        options: options(&help),
        device_runtime: format!("{}/libcudadevrt.a", cuda.lib),
        editor,
        facts: CompilerFacts { name: "nvcc".to_owned(), version: version.to_owned(), path: program },
    };

    check_pair(&nvcc, &cuda, probes, &build.accel.archs[0])
        .map_err(|error| explain(error, &nvcc, host, &cuda))?;
    Ok(cuda.with_device(Device::Nvcc(nvcc)))
}

/// Reads lines such as `--std {c++17|c++20}   (-std)`.
fn options(help: &str) -> BTreeMap<String, bool> {
    let line = Regex::new(r"(?m)^(--\S+)([^\n]*?)\((-[^\s)]+)\) *$").expect("it is valid");
    let found = line.captures_iter(help).map(|found| found.extract().1);
    found
        .flat_map(|[long, value, short]| {
            [long, short].map(|name| (name.to_owned(), !value.trim().is_empty()))
        })
        .collect()
}

fn check_pair(nvcc: &Nvcc, cuda: &Cuda, probes: &Probes, arch: &str) -> Result<()> {
    let (source, usage) = cuda.probe();
    let mut argv =
        [&nvcc.command[..], &words!["-x", "cu", "-std=c++17", "-c", "-", "-o", "/dev/null"]].concat();
    argv.extend(usage.defines.iter().map(|define| format!("-D{define}")));
    for (option, folders) in [("-isystem", &usage.system_include), ("-idirafter", &usage.after_include)] {
        argv.extend(folders.iter().map(|folder| Nvcc::for_host(&format!("{option}{folder}"))));
    }
    probes.compile(&argv, &words![format!("-arch={arch}")], source).map(drop)
}

fn explain(error: Error, nvcc: &Nvcc, host: &HostCompiler, cuda: &Cuda) -> Error {
    let payload = r#"pin `gcc = "12"` under `[payloads]` and name no `host-compiler`"#;
    if let Some(clash) = cuda.blame_c_library(&error) {
        return clash.help(format!("for a host compiler with an older C library, {payload} or `sysroot`"));
    }
    let (version, CompilerFacts { name, version: host_version, path }) =
        (&nvcc.facts.version, &host.compiler);
    if error.to_string().contains("unsupported") {
        return error
            .restate(format!("nvcc {version} does not accept {name} {host_version} as its host compiler"))
            .note(format!("the host compiler is `{path}`"))
            .help(format!(
                "name an older one with `host-compiler` under `[toolchain.nvidia]`, or {payload}"
            ));
    }
    let Some(hip) = cuda.hip_version() else {
        return error
            .restate(format!("nvcc {version} with {name} {host_version} cannot compile CUDA's headers"))
            .help(r#"CUDA 12.9 and 13 work with `gcc = "14"` under `[payloads]`"#);
    };
    error
        .restate(format!("nvcc {version} with {name} {host_version} cannot compile HIP {hip}"))
        .help(r#"CUDA 12.9 works with `gcc = "14"` and `hip-nvidia = "5.7"` under `[payloads]`"#)
        .help(r#"CUDA 13 needs `hip-nvidia = "7.2"`"#)
        .blame(&[crate::catalog::payloads::HIP_NVIDIA])
}
