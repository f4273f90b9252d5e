//! Flags from `.pc` files: a conda package's, read here, and the machine's, from its pkg-config.

use std::collections::{HashMap, HashSet};

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use super::Usage;
use crate::base::error::{Error, IoContext, Result};
use crate::base::paths::{self, NinjaPath};
use crate::manifest::Value;
use crate::manifest::grammar::substitution;
use crate::system::environment::Environment;

/// The compile and link flags of a module in a prefix and of those that it requires, if it is there.
/// The machine may have no pkg-config.
pub fn from_prefix(prefix: &str, module: &str) -> Result<Option<Vec<String>>> {
    let (mut flags, mut seen) = (None::<Vec<String>>, HashSet::new());
    let mut queue = vec![(module.to_owned(), true)];
    while let Some((module, links)) = queue.pop() {
        let folders = ["lib", "share"].map(|folder| format!("{prefix}/{folder}/pkgconfig"));
        let read = |folder: &String| {
            Some((fs::read_to_string(format!("{folder}/{module}.pc")).ok()?, folder.clone()))
        };
        // A version or an operator in a `Requires` line names no file.
        let Some((text, folder)) =
            folders.iter().find_map(read).filter(|_| seen.insert((module.clone(), links)))
        else {
            continue;
        };
        let flags = flags.get_or_insert_default();
        let mut variables = HashMap::from([("pcfiledir".to_owned(), folder)]);
        for line in text.replace("\\\n", " ").lines().filter(|line| !line.starts_with('#')) {
            let Some(at) = line.find([':', '=']) else { continue };
            let lookup = |name: &str| Ok(Value::Text(variables.get(name).cloned().unwrap_or_default()));
            let value = substitution::expand(line[at + 1..].trim(), &lookup)?.to_string();
            // The store's path may hold spaces, which the file does not escape.
            let split = || shlex::split(&value.replace(prefix, "\u{1}")).unwrap_or_default().into_iter();
            let required = value.split([' ', ',']).map(str::to_owned);
            match (line[..at].trim(), &line[at..=at]) {
                (name, "=") => drop(variables.insert(name.to_owned(), value)),
                ("Cflags" | "CFlags", _) => flags.extend(split().map(|flag| flag.replace('\u{1}', prefix))),
                ("Libs", _) if links => flags.extend(split().map(|flag| flag.replace('\u{1}', prefix))),
                ("Requires", _) => queue.extend(required.map(|module| (module, links))),
                ("Requires.private", _) => queue.extend(required.map(|module| (module, false))),
                _ => {}
            }
        }
    }
    Ok(flags)
}

/// A module of the machine's, and the files that describe it.
pub fn from_machine(environment: &Environment, query: &str) -> Result<(Usage, Vec<String>)> {
    let program = environment.program("pkg-config", Path::new("/"))?;
    let ask = |options: &[&str]| {
        let mut command = Command::new(&program);
        command.env_clear().env("PKG_CONFIG_PATH", environment.pkg_config_path());
        command.env("PKG_CONFIG_ALLOW_SYSTEM_CFLAGS", "1").env("PKG_CONFIG_ALLOW_SYSTEM_LIBS", "1");
        let output = command.args(options).args(["--print-errors", "--short-errors", "--", query]).output();
        let output = output.cannot("run", Path::new(&program))?;
        match output.status.success() {
            true => Ok(shlex::split(&String::from_utf8_lossy(&output.stdout)).unwrap_or_default()),
            false => Err(Error::new(format!("pkg-config cannot find `{query}`"))
                .note(String::from_utf8_lossy(&output.stderr).trim())
                .help("install its development package, set `PKG_CONFIG_PATH`, or fetch it with `conda = \"…\"`")),
        }
    };
    let mut usage = Usage { mutable: true, ..Usage::default() };
    add_flags(&mut usage, ask(&["--cflags", "--libs"])?);
    reach_past_sysroot(&mut usage);
    let module = query.split([' ', '<', '>', '=', '!']).next().unwrap_or(query);
    let folders = ask(&["--variable=pcfiledir"])?;
    Ok((
        usage,
        folders
            .iter()
            .map(|folder| format!("{folder}/{module}.pc"))
            .filter(|it| Path::new(it).is_file())
            .collect(),
    ))
}

/// The machine's folders are invisible under the sysroot, so headers are searched last and libraries go by path.
pub fn reach_past_sysroot(usage: &mut Usage) {
    let multiarch = crate::system::this_host().multiarch();
    usage.foreign = true;
    usage
        .after_include
        .extend([format!("/usr/include/{multiarch}"), "/usr/include".to_owned()].map(NinjaPath::new));
    let system =
        [format!("/usr/lib/{multiarch}"), "/usr/lib64".to_owned(), "/usr/lib".to_owned()].map(NinjaPath::new);
    let runtime = ["m", "c", "dl", "rt", "pthread", "util", "resolv", "stdc++"].map(paths::library_files);
    let is_runtime = |file: &String| runtime.iter().flatten().any(|own| file.starts_with(own));
    for lib in &mut usage.libs {
        let names = lib.strip_prefix("-l").map(paths::library_files).unwrap_or_default();
        if names.iter().any(is_runtime) {
            continue;
        }
        let folders = usage.lib_dirs.iter().chain(&system);
        let mut files = folders.cartesian_product(&names).map(|(folder, name)| format!("{folder}/{name}"));
        if let Some(file) = files.find(|it| Path::new(it).is_file()) {
            *lib = file;
        }
    }
    usage.lib_dirs.retain(|folder| !system.contains(folder));
}

pub fn add_flags(usage: &mut Usage, flags: Vec<String>) {
    let mut flags = flags.into_iter();
    while let Some(flag) = flags.next() {
        let known = ["-I", "-isystem", "-D", "-L"].into_iter().find(|option| flag.starts_with(option));
        let mut value = |option: &str| match &flag[option.len()..] {
            "" => flags.next().unwrap_or_default(),
            joined => joined.to_owned(),
        };
        match known {
            Some(option @ ("-I" | "-isystem")) => usage.add_system_include(NinjaPath::new(value(option))),
            Some("-D") => usage.defines.push(value("-D")),
            Some(option) => usage.lib_dirs.push(NinjaPath::new(value(option))),
            None if flag.starts_with("-l") || flag.starts_with('/') => usage.libs.push(flag),
            None if flag.starts_with("-Wl,") || flag == "-rdynamic" => usage.link_flags.push(flag),
            None if flag == "-pthread" || flag.starts_with("-fopenmp") => {
                usage.host_flags.push(flag.clone());
                usage.link_flags.push(flag);
            }
            None => usage.flags.push(flag),
        }
    }
}
