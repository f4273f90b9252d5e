//! Which keys belong where, in which shape, and in which group of a `Table`.

use std::sync::{Arc, LazyLock};

use toml::Spanned;
use toml::de::{DeArray, DeTable, DeValue};

use super::grammar::substitution;
use super::messages;
use crate::base::error::{Error, Place, Result, SourceText, quoted};
use crate::base::limits;

type Keys = &'static [&'static [&'static str]];

const SOURCES: &[&str] = &["sources", "hip-sources", "cuda-sources", "exclude"];
#[rustfmt::skip]
const COMPILE: &[&str] = &[
    "include", "system-include", "defines", "std", "c-std", "flags", "c-flags", "cxx-flags", "hip-flags",
    "cuda-flags", "host-flags", "device-flags",
];
const LINK: &[&str] = &["link-flags", "libs", "lib-dirs"];
const OUTPUT: &[&str] = &["output-name", "output-dir"];
const INSTALL: &[&str] = &["install", "install-files"];
const EXISTENCE: &[&str] = &["if", "each", "name"];
const LIBRARY: &[&str] =
    &["kind", "soversion", "prefix", "suffix", "whole-archive", "python-module", "python-abi"];
const TEST: &[&str] = &["run", "args", "env", "cwd", "launcher", "timeout", "pass", "fail", "gpu"];
const PROFILE: &[&str] = &["inherits", "opt", "debug", "sanitizers"];

/// Each field of `Table` that is a group, and its keys.
const GROUPS: [(&str, &[&str]); 10] = [
    ("sources", SOURCES),
    ("compile", COMPILE),
    ("link", LINK),
    ("output", OUTPUT),
    ("install", INSTALL),
    ("existence", EXISTENCE),
    ("entry", &["match", "archs"]),
    ("library", LIBRARY),
    ("test", TEST),
    ("profile", PROFILE),
];

const SETTINGS: Keys = &[COMPILE, &["compress", "pch"], LINK, &["when"]];
const TARGET: Keys = &[SOURCES, &["deps", "public", "rdc"], OUTPUT, INSTALL, &["files"]];
const FILES: Keys = &[COMPILE, &["compress", "pch", "match", "if", "archs"]];

/// The sections that hold a `Table`, or one for each name, and the keys that it takes there.
pub static SECTIONS: LazyLock<[(&str, Vec<&str>); 6]> = LazyLock::new(|| {
    let target = |more: Keys| [SETTINGS, TARGET, more].concat().concat();
    [
        ("defaults", target(&[LIBRARY, TEST])),
        ("bin", target(&[EXISTENCE])),
        ("lib", target(&[EXISTENCE, LIBRARY])),
        ("test", target(&[EXISTENCE, TEST])),
        ("code-object", target(&[EXISTENCE])),
        ("profile", [SETTINGS, &[PROFILE]].concat().concat()),
    ]
});

/// Moves each `Table`'s keys into their groups. The document must have passed `check`.
pub fn group(document: &mut DeTable) {
    for (section, value) in document.iter_mut() {
        if section.get_ref() == "defaults" {
            group_table(value);
        } else if SECTIONS.iter().any(|(name, _)| name == section.get_ref()) {
            group_each(value);
        }
    }
}

fn group_each(tables: &mut Spanned<DeValue>) {
    match tables.get_mut() {
        DeValue::Table(named) => named.iter_mut().for_each(|(_, table)| group_table(table)),
        DeValue::Array(listed) => listed.iter_mut().for_each(group_table),
        _ => {}
    }
}

fn group_table(table: &mut Spanned<DeValue>) {
    let span = table.span();
    let DeValue::Table(table) = table.get_mut() else { return };

    let mut references = DeArray::new();
    for (_, value) in table.iter().filter(|(key, _)| key.get_ref() != "when" && key.get_ref() != "files") {
        gather_references(value, &mut references);
    }

    for (key, mut value) in std::mem::take(table) {
        let name: &str = key.get_ref();
        if matches!((name, value.get_ref()), ("when", DeValue::Table(_)) | ("files", DeValue::Array(_))) {
            group_each(&mut value);
        }

        let Some((group, _)) = GROUPS.iter().find(|(_, keys)| keys.contains(&name)) else {
            table.insert(key, value);
            continue;
        };
        let empty = Spanned::new(key.span(), DeValue::Table(DeTable::new()));
        let members = table.entry(Spanned::new(key.span(), (*group).into())).or_insert(empty);
        if let DeValue::Table(members) = members.get_mut() {
            members.insert(key, value);
        }
    }

    if !references.is_empty() {
        let references = Spanned::new(span.clone(), DeValue::Array(references));
        table.insert(Spanned::new(span, "references".into()), references);
    }
}

fn gather_references<'i>(value: &Spanned<DeValue<'i>>, found: &mut DeArray<'i>) {
    match value.get_ref() {
        DeValue::String(text) if substitution::names(text).any(substitution::is_reference) => {
            found.push(value.clone());
        }
        DeValue::Array(items) => items.iter().for_each(|item| gather_references(item, found)),
        DeValue::Table(table) => table.values().for_each(|item| gather_references(item, found)),
        _ => {}
    }
}

/// Reading a target's table takes far more memory than parsing it.
pub fn check_target_count(document: &DeTable, file: &Arc<SourceText>) -> Result<()> {
    let sections = ["bin", "lib", "test", "code-object", "generate"].into_iter();
    let mut targets = sections.filter_map(|section| document.get(section)?.get_ref().as_table()).flatten();

    let Some((name, _)) = targets.nth(limits::TARGETS) else { return Ok(()) };
    let error = limits::too_many_targets().at(&Place::new(file, name.span()));
    Err(error.help("give each target more sources, or split the project"))
}

pub fn check(document: &DeTable, file: &Arc<SourceText>) -> Result<()> {
    for (key, value) in document {
        let Some((section, keys)) = SECTIONS.iter().find(|(section, _)| section == key.get_ref()) else {
            check_plain(key.get_ref(), value, file)?;
            continue;
        };
        let Some(table) = value.get_ref().as_table() else {
            return Err(Error::new(format!("`{section}` is not a table"))
                .at(&Place::new(file, key.span()))
                .help(format!("write `[{section}{}]`", if *section == "defaults" { "" } else { ".NAME" })));
        };
        if *section == "defaults" {
            check_table(table, keys, file)?;
            continue;
        }
        for (name, value) in table {
            let table = value.get_ref().as_table().ok_or_else(|| {
                Error::new(format!("`[{section}]` holds names, and each name holds keys"))
                    .at(&Place::new(file, name.span()))
                    .help(format!("put this under `[{section}.NAME]`"))
            })?;
            check_table(table, keys, file)?;
        }
    }
    Ok(())
}

fn check_table(table: &DeTable, allowed: &[&str], file: &Arc<SourceText>) -> Result<()> {
    for (key, value) in table {
        let name: &str = key.get_ref();
        if !allowed.contains(&name) {
            return Err(misplaced(name, allowed).at(&Place::new(file, key.span())));
        }
        match (name, value.get_ref()) {
            ("when", DeValue::Table(branches)) => {
                let fixed = |key: &&str| EXISTENCE.contains(key) || *key == "inherits";
                let allowed: Vec<&str> = allowed.iter().copied().filter(|key| !fixed(key)).collect();
                for branch in branches.values() {
                    check_table(as_table(branch, file)?, &allowed, file)?;
                }
            }
            ("files", DeValue::Array(entries)) => {
                for entry in entries.iter() {
                    check_table(as_table(entry, file)?, &FILES.concat(), file)?;
                }
            }
            ("public", _) => check_all_words(as_table(value, file)?, file)?,
            _ => check_words(name, value, file)?,
        }
    }
    Ok(())
}

fn misplaced(name: &str, allowed: &[&str]) -> Error {
    let sections = SECTIONS[1..].iter().filter(|(_, keys)| keys.contains(&name));
    let mut homes: Vec<String> = sections.map(|(section, _)| format!("[{section}.NAME]")).collect();
    if homes.is_empty() && FILES.concat().contains(&name) {
        homes.push("[[lib.NAME.files]]".to_owned());
    }
    match name {
        "accel" => messages::misplaced_accel(),
        "nvcc-flags" if allowed.contains(&"cuda-flags") => {
            Error::new("unknown key `nvcc-flags`").help("did you mean `cuda-flags`?")
        }
        _ if homes.is_empty() => Error::new(format!("unknown key `{name}`")).suggest(name, allowed),
        _ => Error::new(format!("`{name}` does not belong here"))
            .help(format!("it is a key of {}", quoted(homes))),
    }
}

/// Serde would fill a struct's fields from a list, in order.
fn as_table<'a, 'i>(value: &'a Spanned<DeValue<'i>>, file: &Arc<SourceText>) -> Result<&'a DeTable<'i>> {
    value.get_ref().as_table().ok_or_else(|| messages::not_a_table().at(&Place::new(file, value.span())))
}

/// A section whose keys serde checks.
fn check_plain(section: &str, value: &Spanned<DeValue>, file: &Arc<SourceText>) -> Result<()> {
    match section {
        "project" | "build" | "matrix" => as_table(value, file).map(drop),
        "toolchain" => check_toolchain(as_table(value, file)?, file),
        "generate" | "platform" | "dependencies" => {
            // A dependency in another shape gets the message that lists its forms.
            let entries = as_table(value, file)?.values();
            let mut entries = entries.filter(|it| section != "dependencies" || it.get_ref().is_table());
            entries.try_for_each(|entry| check_entry(entry, file))
        }
        _ => Ok(()),
    }
}

fn check_entry(entry: &Spanned<DeValue>, file: &Arc<SourceText>) -> Result<()> {
    let table = as_table(entry, file)?;
    if let Some(branches) = table.get("when") {
        as_table(branches, file)?.values().try_for_each(|branch| check_entry(branch, file))?;
    }
    check_all_words(table, file)
}

fn check_toolchain(common: &DeTable, file: &Arc<SourceText>) -> Result<()> {
    let is_platform = |key: &str| ["amd", "nvidia", "cpu"].contains(&key);
    for (platform, own) in common.iter().filter(|(key, _)| is_platform(key.get_ref())) {
        let own = as_table(own, file)?;
        let is_misplaced =
            |key: &str| is_platform(key) || (key == "compiler" && platform.get_ref() != "nvidia");
        if let Some(key) = own.keys().find(|key| is_misplaced(key.get_ref())) {
            let home = if key.get_ref() == "compiler" { "[toolchain.nvidia]" } else { "[toolchain]" };
            return Err(Error::new(format!("`{}` does not belong here", key.get_ref()))
                .at(&Place::new(file, key.span()))
                .help(format!("it is a key of `{home}`")));
        }
        check_all_words(own, file)?;
    }
    check_all_words(common, file)
}

fn check_all_words(table: &DeTable, file: &Arc<SourceText>) -> Result<()> {
    table.iter().try_for_each(|(key, value)| check_words(key.get_ref(), value, file))
}

/// One string stands for a list of one, and is never split. Where it reads as several words, that is a guess.
fn check_words(key: &str, value: &Spanned<DeValue>, file: &Arc<SourceText>) -> Result<()> {
    let holds_words =
        key.ends_with("flags") || ["defines", "libs", "deps", "args", "launcher", "command"].contains(&key);
    if !holds_words {
        return Ok(());
    }
    let Some(text) = value.get_ref().as_str() else { return Ok(()) };

    match shlex::split(text) {
        Some(words) if words.len() > 1 => {
            Err(Error::new(format!("`{key}` is a list, and hipgen splits no string"))
                .at(&Place::new(file, value.span()))
                .help(format!("write `{words:?}`, or `[{text:?}]` if it is one word")))
        }
        _ => Ok(()),
    }
}
