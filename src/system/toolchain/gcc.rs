//! GCC, or another compiler that takes its options, for builds that have no clang of hipgen's.

use std::fs;
use std::path::Path;

use regex::Regex;

use super::{CompilerFacts, HostCompiler, Parts, Probes, clang};
use crate::base::error::Result;
use crate::base::paths;
use crate::catalog::payloads::{GCC, SYSROOT};
use crate::system::environment::Environment;
use crate::system::this_host;

/// The `gcc` payload. It brings a sysroot, which a pinned one replaces.
pub fn payload(parts: &Parts, probes: &Probes, environment: &Environment) -> Result<HostCompiler> {
    let triple = this_host().conda_triple();
    let compiler = parts.find(GCC, &format!("bin/{triple}-g++"));
    let compiler = compiler.or_else(|error| parts.find(GCC, "bin/g++").map_err(|_| error))?;
    let sysroot = if parts.installed.contains_key(SYSROOT) {
        Some(clang::sysroot(parts)?)
    } else {
        parts.find(GCC, &format!("{triple}/sysroot")).ok()
    };

    // GCC knows its own sysroot, and clangd does not.
    let command = [compiler].into_iter().chain(sysroot.map(|folder| format!("--sysroot={folder}")));
    let host = host(command.collect(), probes, environment)?;

    // The C++ runtime there is the newest, which other payloads' libraries may need.
    let newest = parts.find(GCC, "lib/libstdc++.so.6").and(parts.lib_dir(GCC));
    // Plain `ar` cannot list the symbols of an object that was compiled with `-flto`.
    let archive = parts.find(GCC, &format!("bin/{triple}-gcc-ar")).unwrap_or(host.archive);
    Ok(HostCompiler {
        archive,
        runtime_dirs: newest.map_or(host.runtime_dirs, |folder| vec![folder]),
        ..host
    })
}

/// `cxx` is a C++ compiler's absolute path and first arguments.
pub fn host(cxx: Vec<String>, probes: &Probes, environment: &Environment) -> Result<HostCompiler> {
    // A vendor's compiler need not answer any of these.
    let ask = |option: &str| Some(probes.ask(&[&cxx[..], &words![option]].concat()).ok()?.trim().to_owned());
    let archive =
        ask("-print-prog-name=ar").filter(|path| path.starts_with('/') && Path::new(path).is_file());
    let library = ask("-print-file-name=libstdc++.so").filter(|path| path.starts_with('/'));
    let library = library.and_then(|path| paths::text(&fs::canonicalize(path).ok()?).ok());
    let runtime = library.as_deref().map(paths::parent).filter(|folder| !paths::is_system_lib_dir(folder));
    Ok(HostCompiler {
        c: [&cxx[..], &words!["-x", "c"]].concat(),
        link: cxx.clone(),
        archive: archive.map_or_else(|| environment.program("ar", Path::new("/")), Ok)?,
        runtime_dirs: runtime.map(str::to_owned).into_iter().collect(),
        static_runtime: static_runtime(&cxx, probes),
        is_clang: false,
        search_path: Vec::new(),
        resource_dir: None,
        compiler: facts(&cxx, probes),
        cxx,
    })
}

/// See `HostCompiler::static_runtime`. Some distributions have the C++ library's archive in a package of its own.
pub fn static_runtime(cxx: &[String], probes: &Probes) -> Vec<String> {
    let find = |name: &str| {
        let answer = probes.ask(&[cxx, &words![format!("-print-file-name={name}")]].concat()).ok()?;
        Some(answer.trim().to_owned()).filter(|path| path.starts_with('/') && Path::new(path).is_file())
    };
    ["libstdc++.a", "libgcc.a"].into_iter().map(find).collect::<Option<_>>().unwrap_or_default()
}

pub fn facts(command: &[String], probes: &Probes) -> CompilerFacts {
    let banner = probes.ask(&[command, &words!["--version"]].concat()).unwrap_or_default();
    let number = Regex::new(r"\b\d+\.\d+(\.\d+)?").expect("it is valid");
    let name = match paths::file_name(&command[0]) {
        _ if banner.contains("Free Software Foundation") => "gcc",
        name if name.contains("clang") => "clang",
        name => name,
    };
    let version = number.find(&banner).map_or("unknown", |found| found.as_str());
    CompilerFacts { name: name.to_owned(), version: version.to_owned(), path: command[0].clone() }
}
