//! What CMake is asked about an entry.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::CmakeEntry;
use crate::base::error::{Error, Result};
use crate::configure::cmake::Query;
use crate::configure::project::profile::Profile;
use crate::configure::project::{Context, DebugInfo, Mode};
use crate::manifest::Value;

/// `sharers` are the other projects' entries with the same sources.
pub fn of(context: &Context, profile: &Profile, entry: &CmakeEntry, sharers: &[CmakeEntry]) -> Result<Query> {
    let scope = context.scope(entry.package, &[]);
    let tables = || entry.tables.iter();

    let name =
        tables().rev().find_map(|table| table.package.as_ref()).map(|name| scope.text(name)).transpose()?;
    let name = name.unwrap_or_else(|| entry.name.to_owned());
    let mut targets: Vec<String> =
        tables().map(|table| scope.words(&table.targets)).flatten_ok().try_collect()?;
    if targets.is_empty() {
        targets.push(format!("{name}::{name}"));
    }

    let mut package = vec![name];
    package.extend(
        tables().rev().find_map(|table| table.version.as_ref()).map(|it| scope.text(it)).transpose()?,
    );
    let components: Vec<String> =
        tables().map(|table| scope.words(&table.components)).flatten_ok().try_collect()?;
    if !components.is_empty() {
        package.extend([words!["COMPONENTS"], components].concat());
    }

    let project = &scope.manifest.about.name;
    let work_dir =
        context.layout.state_dir().join(&format!("cmake/{}/{project}/{}", context.build.name, entry.name));
    Ok(Query {
        name: entry.name.to_owned(),
        source: entry.source.map(|dir| context.layout.root_dir().join(dir)),
        prefix: None,
        package,
        targets,
        options: options(context, &[entry].into_iter().chain(sharers).collect_vec())?,
        build_type: build_type(&profile.mode),
        defines: profile.compile.defines.iter().filter(|define| *define != "NDEBUG").cloned().collect(),
        flags: flags(profile),
        needed: Vec::new(),
        work_dir: context.layout.absolute(&work_dir),
    })
}

/// Those of all the entries, which must agree, and then `-D ENTRY.NAME=VALUE`.
fn options(context: &Context, entries: &[&CmakeEntry]) -> Result<BTreeMap<String, String>> {
    let defines = context.build.dependency_defines.iter().filter_map(|define| define.split_once('.'));
    let defines = defines.filter(|(name, _)| entries.iter().any(|entry| entry.name == *name));
    let decided: BTreeMap<&str, &str> =
        defines.map(|(_, define)| define.split_once('=').unwrap_or((define, "ON"))).collect();

    let mut set: BTreeMap<&str, (&str, String)> = BTreeMap::new();
    for entry in entries {
        let scope = context.scope(entry.package, &[]);
        let user = scope.manifest.about.name.as_str();
        let written = entry.tables.iter().flat_map(|table| &table.options);
        let written: BTreeMap<&str, _> = written.map(|(name, value)| (name.as_str(), value)).collect();

        for (name, written) in written {
            let value = cache_value(&scope.value(written)?);
            if let Some((other, old)) = set.insert(name, (user, value.clone()))
                && old != value
                && !decided.contains_key(name)
            {
                let entry = entry.name;
                return Err(Error::new(format!(
                    "`{other}` and `{user}` set option `{name}` of `{entry}` differently"
                ))
                .at(&scope.place(written))
                .note(format!("`{other}` sets `{old}`, and `{user}` sets `{value}`"))
                .help(format!("make them agree, or decide with `-D {entry}.{name}={old}`")));
            }
        }
    }

    let set = set.iter().map(|(name, (_, value))| (*name, value.as_str()));
    Ok(set.chain(decided).map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

/// What code that is linked together must agree on. Warnings and the like are for the project's own.
fn flags(profile: &Profile) -> Vec<String> {
    let written = profile.compile.flags.iter().chain(&profile.compile.host_flags);
    let processor = written.filter(|flag| flag.starts_with("-march=") || flag.starts_with("-mtune="));
    let sanitizers = profile.mode.sanitizers.iter().unique().map(|name| format!("-fsanitize={name}"));
    processor.cloned().chain(sanitizers).collect()
}

fn cache_value(value: &Value) -> String {
    match value {
        Value::Bool(true) => "ON".to_owned(),
        Value::Bool(false) => "OFF".to_owned(),
        Value::List(items) => items.iter().map(cache_value).join(";"),
        other => other.to_string(),
    }
}

fn build_type(mode: &Mode) -> &'static str {
    match mode.opt.as_str() {
        "0" | "g" => "Debug",
        _ if mode.debug != DebugInfo::None => "RelWithDebInfo",
        "s" | "z" => "MinSizeRel",
        _ => "Release",
    }
}
