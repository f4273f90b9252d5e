//! Applies one layer's keys to a target's settings. Lists append, and the last scalar wins.

use super::{Compile, Context, Pch, reserved_flags};
use crate::base::error::{Error, Result};
use crate::base::paths::{self, NinjaPath, RootPath};
use crate::catalog::languages::LANGUAGES;
use crate::configure::scope::Scope;
use crate::configure::toolchain::Usage;
use crate::manifest::{At, LinkKeys, Table, Value};

pub fn apply(context: &Context, scope: &Scope, layer: &Table, compile: &mut Compile) -> Result<()> {
    let keys = &layer.compile;
    compile.include.extend(folders(context, scope, &keys.include)?);

    add_system_folders(context, scope, &keys.system_include, compile)?;
    compile.defines.extend(defines(scope, &keys.defines)?);

    let mut add_flags = |flags: &mut Vec<String>, written: &[At<String>]| -> Result<()> {
        let words = scope.compile_flags(written)?;
        compile.has_mutable_headers |= names_system_folder(&words);
        flags.extend(words);
        Ok(())
    };
    add_flags(&mut compile.flags, &keys.flags)?;
    for language in LANGUAGES.iter().map(|row| row.language) {
        let written = keys.flags_for(language);
        if !written.is_empty() {
            add_flags(compile.language_flags.entry(language).or_default(), written)?;
        }
    }
    add_flags(&mut compile.host_flags, &keys.host_flags)?;
    add_flags(&mut compile.device_flags, &keys.device_flags)?;

    if let Some(written) = &keys.std {
        compile.std = standard("c++", scope.word(written)?);
    }
    if let Some(written) = &keys.c_std {
        compile.c_std = standard("c", scope.word(written)?);
    }

    compile.rdc = layer.rdc.unwrap_or(compile.rdc);
    compile.compress = layer.compress.unwrap_or(compile.compress);
    if let Some(written) = &layer.pch {
        compile.pch = match scope.path_value(written)? {
            Value::Bool(true) => Pch::Automatic,
            Value::Bool(false) => Pch::Off,
            header => Pch::Header(header.to_string()),
        };
    }
    Ok(())
}

/// Puts them ahead of the dependencies' folders. Returns what a user of the target would get by them.
fn add_system_folders(
    context: &Context,
    scope: &Scope,
    list: &[At<String>],
    compile: &mut Compile,
) -> Result<Usage> {
    let mut system = Usage { has_mutable_headers: !list.is_empty(), ..Usage::default() };
    folders(context, scope, list)?.into_iter().for_each(|folder| system.add_system_include(folder));

    let at = compile.own_system_includes;
    compile.own_system_includes += system.system_include.len();
    compile.system_include.splice(at..at, system.system_include.iter().cloned());
    compile.after_include.extend_from_slice(&system.after_include);
    compile.has_mutable_headers |= system.has_mutable_headers;
    Ok(system)
}

/// A bare year is short for the ISO standard.
fn standard(family: &str, word: String) -> String {
    if word.starts_with(|c: char| c.is_ascii_digit()) { format!("{family}{word}") } else { word }
}

/// Applies what a dependency gives.
pub fn inherit(usage: &Usage, compile: &mut Compile) {
    compile.inherited_include.extend_from_slice(&usage.include);
    compile.system_include.extend_from_slice(&usage.system_include);
    compile.after_include.extend_from_slice(&usage.after_include);
    compile.defines.extend_from_slice(&usage.defines);
    compile.flags.extend_from_slice(&usage.flags);
    compile.host_flags.extend_from_slice(&usage.host_flags);
    compile.has_mutable_headers |= usage.has_mutable_headers;
    compile.cxx_is_for_gpu |= usage.cxx_is_for_gpu;
    for (language, flags) in &usage.language_flags {
        compile.language_flags.entry(*language).or_default().extend_from_slice(flags);
    }

    if let (Some(least), Some((family, year))) = (usage.least_std, compile.std.split_once("++"))
        && year.parse().is_ok_and(|year: u32| year < least || year == 98)
    {
        compile.std = format!("{family}++{least}");
    }
}

/// Takes out what `hip` has given beyond `cuda`.
pub fn disinherit_hip(hip: &Usage, cuda: &Usage, compile: &mut Compile) {
    let is_hips =
        |folder: &NinjaPath| hip.system_include.contains(folder) && !cuda.system_include.contains(folder);
    let inherited = compile.system_include.split_off(compile.own_system_includes);
    compile.system_include.extend(inherited.into_iter().filter(|folder| !is_hips(folder)));
    compile.defines.retain(|define| !hip.defines.contains(define));
}

/// For settings that are complete.
pub fn shield_sysroot(context: &Context, compile: &mut Compile) {
    let is_in_reach =
        |header: &str| compile.after_include.iter().any(|folder| context.is_file(&folder.join(header)));
    let macros = context.toolchain.shielding_macros(is_in_reach);
    compile.defines.extend(macros.iter().map(ToString::to_string));
}

/// Applies `public` to the library itself and to what its users get.
pub fn apply_public(
    context: &Context,
    scope: &Scope,
    layer: &Table,
    compile: &mut Compile,
    usage: &mut Usage,
) -> Result<()> {
    let public = &layer.public;
    let include = folders(context, scope, &public.include)?;
    let defines = defines(scope, &public.defines)?;
    let flags = scope.compile_flags(&public.flags)?;

    let system = add_system_folders(context, scope, &public.system_include, compile)?;
    usage.system_include.extend(system.system_include);
    usage.after_include.extend(system.after_include);

    usage.has_mutable_headers |= system.has_mutable_headers || names_system_folder(&flags);
    compile.has_mutable_headers |= usage.has_mutable_headers;

    compile.include.extend_from_slice(&include);
    compile.defines.extend_from_slice(&defines);
    compile.flags.extend_from_slice(&flags);
    usage.include.extend(include);
    usage.defines.extend(defines);
    usage.flags.extend(flags);
    Ok(())
}

pub fn apply_link(context: &Context, scope: &Scope, keys: &LinkKeys, link: &mut Usage) -> Result<()> {
    let flags = scope.link_flags(&keys.link_flags)?;
    reserved_flags::check_link(context, &flags)
        .map_err(|error| error.at(&scope.place(&keys.link_flags[0])))?;
    link.link_flags.extend(flags);
    add_libs(context, scope, &keys.libs, &keys.lib_dirs, link)
}

pub fn add_libs(
    context: &Context,
    scope: &Scope,
    libs: &[At<String>],
    dirs: &[At<String>],
    link: &mut Usage,
) -> Result<()> {
    link.lib_dirs.extend(folders(context, scope, dirs)?);
    link.has_foreign_libs |= !dirs.is_empty();
    for (lib, place) in scope.path_items(libs)?.into_iter().filter(|(lib, _)| !lib.is_empty()) {
        paths::check(lib.trim_start_matches("-l")).map_err(|error| error.at(&place))?;
        let name = lib.strip_prefix("-l").unwrap_or(&lib);
        let has_suffix = name.ends_with(".a") || name.ends_with(".so");
        let is_path = name.contains('/') || (has_suffix && !name.starts_with(':'));
        if !is_path {
            link.libs.push(format!("-l{name}"));
            continue;
        }

        let path = scope.dir.join(&lib);
        if context.split_generated(&path).is_some() {
            context.glob(scope.dir, &lib).map_err(|error| error.at(&place))?;
        } else if !context.sources.is_file(&path) {
            return Err(Error::new(format!("there is no library `{lib}`"))
                .at(&place)
                .help("give its path from the manifest's folder, or its bare name: `m` for `libm.so`"));
        }
        link.libs.push(context.layout.for_ninja(&path).into());
        link.has_foreign_libs = true;
    }
    Ok(())
}

pub fn folders(context: &Context, scope: &Scope, list: &[At<String>]) -> Result<Vec<NinjaPath>> {
    let check = |(folder, place): (RootPath, _)| {
        if context.split_generated(&folder).is_none() && !context.sources.is_folder(&folder) {
            let warning = Error::new(format!("there is no folder `{folder}`")).at(&place);
            let start = if context.watched.is_fetched(scope.dir) { "dependency" } else { "manifest" };
            context.warnings.push(warning.help(format!("paths start at the {start}'s folder")));
        }
        context.layout.for_ninja(&folder)
    };
    Ok(scope.paths(list)?.into_iter().map(check).collect())
}

pub fn defines(scope: &Scope, list: &[At<String>]) -> Result<Vec<String>> {
    if let Some(flag) = list.iter().find(|define| define.starts_with('-')) {
        return Err(Error::new(format!("`{flag}` is a flag, not a macro"))
            .at(&scope.place(flag))
            .help("write `NAME` or `NAME=VALUE` here, and flags under `flags`"));
    }
    scope.words(list)
}

fn names_system_folder(flags: &[String]) -> bool {
    // These are parts of all the spellings, which may also stand behind `-Wp,`.
    let signs =
        ["-isystem", "-idirafter", "-iwith", "--include-directory-after", "--include-with-", "--system-"];
    flags.iter().any(|flag| signs.iter().any(|sign| flag.contains(sign)))
}
