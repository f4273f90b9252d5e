//! clang for AMD GPUs.

use std::path::Path;

use super::probe::HIP_SOURCE;
use super::{Amd, Device, Hip, HostCompiler, Parts, Probes, Usage, clang};
use crate::base::error::Result;
use crate::base::paths::{self, NinjaPath};
use crate::base::version::numbers;
use crate::catalog::payloads::{HIP_AMD, HIP_RUNTIME_AMD, LLVM, ROCM_DEVICE_LIBS};
use crate::configure::selection::Build;
use crate::system::toolkit;

pub fn resolve(build: &Build, parts: &Parts, host: &HostCompiler, probes: &Probes) -> Result<Hip> {
    let hip_version = parts.hip_version(HIP_AMD)?;
    let bitcode = parts.bitcode()?;
    let mut rocm = words![
        format!("--rocm-path={}", parts.root(HIP_AMD)?),
        format!("--rocm-device-lib-path={bitcode}"),
        // Without a version file, clang would assume HIP 3.5 and leave out its wrapper.
        format!("--hip-version={hip_version}"),
    ];
    let runtime = numbers(&parts.get(HIP_RUNTIME_AMD)?.version).or_else(|| numbers(&hip_version));
    if runtime < numbers("6.3") && numbers(&host.compiler.version) >= numbers("19") {
        rocm.push("-mcode-object-version=5".to_owned());
    }
    let language = [words!["-x", "hip"], rocm.clone()].concat();

    let lib_dirs = vec![NinjaPath::new(parts.lib_dir(HIP_RUNTIME_AMD)?)];
    let mut usage = Usage {
        defines: words!["__HIP_PLATFORM_AMD__"],
        libs: vec![toolkit::link_argument(&lib_dirs, "amdhip64")],
        lib_dirs,
        ..Usage::default()
    };
    parts.add_headers(HIP_AMD, &mut usage)?;
    usage.has_foreign_libs = parts.is_from_toolkit(HIP_RUNTIME_AMD);
    if paths::is_system_lib_dir(&usage.lib_dirs[0]) {
        // Searching that folder would find the machine's C library ahead of a sysroot's.
        usage.libs = words![format!("{}/libamdhip64.so", usage.lib_dirs.remove(0))];
    }

    check_archs(build, parts, host, probes, &bitcode, &language)?;
    clang::check_headers(host, probes, &language, (HIP_SOURCE, &usage), &build.accel.archs[0]).map_err(
        |error| {
            error
                .restate(format!(
                    "clang {} cannot compile the headers of HIP {hip_version}",
                    host.compiler.version
                ))
                .help(r#"under `[payloads]`, `rocm = "7.2"` alone takes parts that fit, with LLVM 22"#)
                .help(r#"`llvm = "21"` works with `hip-amd = "6.4"` and `rocm-device-libs = "6.4"`"#)
                .blame(&[HIP_AMD, ROCM_DEVICE_LIBS])
        },
    )?;

    let has_linker_wrapper = has_linker_wrapper(host, probes, &language, &build.accel.archs[0]);
    let amd = Amd {
        has_linker_wrapper,
        names_bundles_apart: names_bundles_apart(host, probes, &language),
        reads_archives: has_linker_wrapper
            || !parts.is_from_toolkit(LLVM)
            || reads_archives(host, probes, &build.accel.archs[0]),
        language,
        device_link: [words!["--hip-link", "-fgpu-rdc", "-no-hip-rt"], rocm].concat(),
    };
    Ok(Hip { version: Some(hip_version), usage, cuda: None, device: Device::Amd(amd) })
}

/// A host pass can run alone only if it refers to its bundle by a name of the unit's own.
fn names_bundles_apart(host: &HostCompiler, probes: &Probes, language: &[String]) -> bool {
    let pass = words!["--offload-host-only", "-nogpuinc", "-cuid=probe", "-S", "-", "-o", "-"];
    let source = "__attribute__((device)) int probe;\n";
    let assembly = probes.compile(&[&host.cxx, language, &pass].concat(), &[], source).unwrap_or_default();
    assembly.split("__hip_fatbin_").skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_hexdigit()))
}

fn has_linker_wrapper(host: &HostCompiler, probes: &Probes, language: &[String], arch: &str) -> bool {
    let call = [&host.cxx, language, &words!["-fgpu-rdc", "-###", "-c", "/dev/null"]].concat();
    let jobs = probes.compile(&call, &words![format!("--offload-arch={arch}")], "");
    jobs.is_ok_and(|jobs| jobs.contains("--offload-new-driver"))
}

fn reads_archives(host: &HostCompiler, probes: &Probes, arch: &str) -> bool {
    let ask = |words: Vec<String>| probes.ask(&[host.cxx.clone(), words].concat()).unwrap_or_default();
    // Any object and any archive will do.
    let files = ["crtbegin.o", "libgcc.a"].map(|name| ask(words![format!("-print-file-name={name}")]));
    let link = words!["--hip-link", "-fgpu-rdc", "-nogpulib", "-no-hip-rt", format!("--offload-arch={arch}")];
    ask([link, words!["-###", files[0].trim(), files[1].trim()]].concat()).contains("-type=a")
}

fn check_archs(
    build: &Build,
    parts: &Parts,
    host: &HostCompiler,
    probes: &Probes,
    bitcode: &str,
    language: &[String],
) -> Result<()> {
    let compiled = clang::processors(host, probes, "amdgcn-amd-amdhsa", "gfx")?;
    let has_library =
        |name: &&String| Path::new(&format!("{bitcode}/oclc_isa_version_{}.bc", &name[3..])).exists();
    let libraries: Vec<String> =
        compiled.iter().chain(&build.accel.archs).filter(has_library).cloned().collect();
    for arch in &build.accel.archs {
        clang::check_arch(build, parts, arch, &[(LLVM, &compiled), (ROCM_DEVICE_LIBS, &libraries)])?;
        if arch.contains(':') || arch.ends_with("generic") {
            let call = words![format!("--offload-arch={arch}"), "-###", "-c", "/dev/null"];
            probes.ask(&[&host.cxx, language, &call].concat()).map_err(|error| {
                error
                    .restate(format!("clang refuses the target ID `{arch}`"))
                    .at(build.accel_place.as_ref().map(|place| place.narrow(arch)).as_ref())
                    .help("remove the feature that this GPU lacks; a generic target needs a ROCm 6.3 runtime")
            })?;
        }
    }
    Ok(())
}
