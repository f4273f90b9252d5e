//! clang, with the payloads' C and C++ libraries or, for a toolkit's, the machine's.

use std::fs;

use super::{CompilerFacts, HostCompiler, Parts, Probes, Usage};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::catalog::payloads::{LIBSTDCXX, LLVM, SYSROOT};
use crate::configure::selection::Build;
use crate::manifest::grammar::accel;
use crate::system::{this_host, toolkit};

pub fn host(parts: &Parts, probes: &Probes) -> Result<HostCompiler> {
    let program = parts.find(LLVM, "bin/clang++")?;
    let mut common = Vec::new();
    let configless = "--no-default-config";
    if !parts.is_from_toolkit(LLVM) || accepts(probes, &program, configless) {
        common.push(configless.to_owned());
    }
    if parts.installed.contains_key(LIBSTDCXX) {
        common.extend(payload_libraries(parts, probes, &program)?);
    } else {
        common.extend(machine_libraries(probes, &program));
    }

    let command = |program: &str| [&words![program], &common[..]].concat();
    let cxx = command(&program);
    let version = probes.ask(&words![program, "-dumpversion"])?.trim().to_owned();
    let linker = format!("--ld-path={}", parts.find(LLVM, "bin/ld.lld")?);
    Ok(HostCompiler {
        c: command(&parts.find(LLVM, "bin/clang")?),
        link: [cxx.clone(), words!["-fuse-ld=lld", linker]].concat(),
        archive: parts.find(LLVM, "bin/llvm-ar")?,
        static_runtime: super::gcc::static_runtime(&cxx, probes),
        is_clang: true,
        search_path: search_path(&cxx, probes)?,
        resource_dir: Some(probes.ask(&words![program, "-print-resource-dir"])?.trim().to_owned()),
        runtime_dirs: parts.lib_dir(LIBSTDCXX).into_iter().collect(),
        compiler: CompilerFacts { name: "clang".to_owned(), version, path: program },
        cxx,
    })
}

pub fn sysroot(parts: &Parts) -> Result<String> {
    let sysroot = parts.find(SYSROOT, &format!("{}/sysroot", this_host().conda_triple()));
    sysroot.or_else(|error| parts.find(SYSROOT, "usr").and(parts.root(SYSROOT)).map_err(|_| error))
}

fn payload_libraries(parts: &Parts, probes: &Probes, program: &str) -> Result<Vec<String>> {
    let triple = this_host().conda_triple();
    let versions = parts.find(LIBSTDCXX, &format!("lib/gcc/{triple}"))?;
    let gcc = fs::read_dir(&versions).into_iter().flatten().flatten().map(|entry| entry.path()).max();
    let gcc = format!("--gcc-install-dir={}", paths::text(&gcc.unwrap_or(versions.into()))?);
    let sysroot = format!("--sysroot={}", sysroot(parts)?);

    if !parts.is_from_toolkit(LLVM) || accepts(probes, program, &gcc) {
        return Ok(words![sysroot, gcc]);
    }
    Ok(words![sysroot, format!("--gcc-toolchain={}", parts.root(LIBSTDCXX)?), format!("--target={triple}")])
}

/// The GCC is named, since the build reads none of clang's configuration files.
fn machine_libraries(probes: &Probes, program: &str) -> Vec<String> {
    let gcc =
        toolkit::gcc_for(program.as_ref()).map(|folder| format!("--gcc-install-dir={}", folder.display()));
    gcc.filter(|flag| accepts(probes, program, flag)).into_iter().collect()
}

fn accepts(probes: &Probes, program: &str, flag: &str) -> bool {
    let answer = probes.ask(&words![program, flag, "-###", "-x", "c", "-c", "/dev/null"]);
    // Before clang 17, `-###` succeeds whatever it prints.
    answer.is_ok_and(|answer| !answer.contains("error: "))
}

fn search_path(cxx: &[String], probes: &Probes) -> Result<Vec<String>> {
    let said = probes.ask(&[cxx, &words!["-x", "c++", "-E", "-v", "/dev/null"]].concat())?;
    let listed = said.lines().skip_while(|line| !line.starts_with("#include <...>")).skip(1);
    Ok(listed.map_while(|line| line.strip_prefix(' ')).map(|folder| paths::join("/", folder)).collect())
}

/// The processors that clang knows for a target.
pub fn processors(host: &HostCompiler, probes: &Probes, triple: &str, prefix: &str) -> Result<Vec<String>> {
    let target = format!("--target={triple}");
    let list = probes.ask(&words![host.cxx[0], target, "-nogpulib", "--print-supported-cpus"])?;
    Ok(list.lines().map(str::trim).filter(|name| name.starts_with(prefix)).map(str::to_owned).collect())
}

/// Checks an architecture against each payload's list of those that it knows.
pub fn check_arch(build: &Build, parts: &Parts, arch: &str, lists: &[(&str, &[String])]) -> Result<()> {
    let name = accel::processor(arch);
    let knows = |list: &[String], name: &str| list.iter().any(|known| known == name);
    let Some((payload, _)) = lists.iter().find(|(_, list)| !knows(list, name)) else { return Ok(()) };
    let place = build.accel_place.as_ref().map(|place| place.narrow(name));
    let version = &parts.get(payload)?.version;
    let is_from_toolkit = parts.is_from_toolkit(payload);

    let is_known = lists.iter().any(|(_, list)| knows(list, name));
    if is_known && is_from_toolkit {
        return Err(Error::new(format!("the toolkit's {payload} {version} does not support `{name}`"))
            .at(place.as_ref())
            .help("use a toolkit that does, or name none and build with payloads"));
    }
    if is_known {
        return Err(Error::new(format!("{payload} {version} does not support `{name}`"))
            .at(place.as_ref())
            .help(format!("pin a version of `{payload}` that does, under `[payloads]`")));
    }

    let usable = lists[0].1.iter().filter(|known| lists.iter().all(|(_, list)| knows(list, known)));
    let error = Error::new(format!("unknown GPU architecture `{name}`")).at(place.as_ref());
    if is_from_toolkit {
        let note =
            format!("the toolkit's {payload} {version} is what was asked; a newer GPU needs a newer one");
        return Err(error.note(note).suggest(name, usable));
    }
    Err(error
        .suggest(name, usable)
        .or_help(format!("if it is newer than {payload} {version}, pin a later one")))
}

/// Compiles a small program for the device and the host, to turn pages of errors into one.
pub fn check_headers(
    host: &HostCompiler,
    probes: &Probes,
    language: &[String],
    (source, usage): (&str, &Usage),
    arch: &str,
) -> Result<()> {
    let mut argv = [&host.cxx, language, &words!["-std=c++17", "-c", "-", "-o", "/dev/null"]].concat();
    argv.extend(preprocessor_flags(usage));
    probes.compile(&argv, &words![format!("--offload-arch={arch}")], source).map(drop)
}

pub fn preprocessor_flags(usage: &Usage) -> impl Iterator<Item = String> + Clone {
    let defines = usage.defines.iter().map(|define| format!("-D{define}"));
    let system = usage.system_include.iter().map(|folder| format!("-isystem{folder}"));
    let after = usage.after_include.iter().map(|folder| format!("-idirafter{folder}"));
    defines.chain(system).chain(after)
}
