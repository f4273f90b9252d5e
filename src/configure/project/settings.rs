//! Applies one layer's keys to a target's settings. Lists append, and the last scalar wins.

use super::{Compile, Context, Pch};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::configure::scope::Scope;
use crate::configure::toolchain::Usage;
use crate::manifest::{At, Table, Value};

pub fn apply(context: &Context, scope: &Scope, layer: &Table, compile: &mut Compile) -> Result<()> {
    compile.include.extend(folders(context, scope, &layer.include)?);
    let mut system = Usage { mutable: !layer.system_include.is_empty(), ..Usage::default() };
    folders(context, scope, &layer.system_include)?.into_iter().for_each(|it| system.add_system_include(it));
    let at = compile.own_system_includes;
    compile.own_system_includes += system.system_include.len();
    compile.system_include.splice(at..at, system.system_include.drain(..));
    inherit(&system, compile);
    compile.defines.extend(defines(scope, &layer.defines)?);
    for (flags, written) in [
        (&mut compile.flags, &layer.flags),
        (&mut compile.c_flags, &layer.c_flags),
        (&mut compile.cxx_flags, &layer.cxx_flags),
        (&mut compile.hip_flags, &layer.hip_flags),
        (&mut compile.host_flags, &layer.host_flags),
        (&mut compile.device_flags, &layer.device_flags),
    ] {
        let words = scope.words(written)?;
        compile.mutable |= names_system_folder(&words);
        flags.extend(words);
    }
    for (standard, written, family) in
        [(&mut compile.std, &layer.std, "c++"), (&mut compile.c_std, &layer.c_std, "c")]
    {
        if let Some(written) = written {
            let word = scope.word(written)?;
            *standard =
                if word.starts_with(|c: char| c.is_ascii_digit()) { format!("{family}{word}") } else { word };
        }
    }
    compile.rdc = layer.rdc.unwrap_or(compile.rdc);
    compile.compress = layer.compress.unwrap_or(compile.compress);
    if let Some(written) = &layer.pch {
        compile.pch = match scope.value(written)? {
            Value::Bool(true) => Pch::Automatic,
            Value::Bool(false) => Pch::Off,
            header => Pch::Header(header.to_string()),
        };
    }
    Ok(())
}

/// Applies what a dependency gives.
pub fn inherit(usage: &Usage, compile: &mut Compile) {
    compile.inherited_include.extend_from_slice(&usage.include);
    compile.system_include.extend_from_slice(&usage.system_include);
    compile.after_include.extend_from_slice(&usage.after_include);
    compile.defines.extend_from_slice(&usage.defines);
    compile.flags.extend_from_slice(&usage.flags);
    compile.host_flags.extend_from_slice(&usage.host_flags);
    compile.mutable |= usage.mutable;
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
    let (include, defines, flags) = (
        folders(context, scope, &public.include)?,
        defines(scope, &public.defines)?,
        scope.words(&public.flags)?,
    );
    usage.mutable |= names_system_folder(&flags);
    compile.mutable |= usage.mutable;
    for (own, given, added) in [
        (&mut compile.include, &mut usage.include, include),
        (&mut compile.defines, &mut usage.defines, defines),
        (&mut compile.flags, &mut usage.flags, flags),
    ] {
        own.extend_from_slice(&added);
        given.extend(added);
    }
    Ok(())
}

pub fn apply_link(context: &Context, scope: &Scope, layer: &Table, link: &mut Usage) -> Result<()> {
    link.link_flags.extend(scope.words(&layer.link_flags)?);
    add_libs(context, scope, &layer.libs, &layer.lib_dirs, link)
}

pub fn add_libs(
    context: &Context,
    scope: &Scope,
    libs: &[At<String>],
    dirs: &[At<String>],
    link: &mut Usage,
) -> Result<()> {
    link.lib_dirs.extend(folders(context, scope, dirs)?);
    link.foreign |= !dirs.is_empty();
    for (lib, place) in scope.nonempty_items(libs)? {
        paths::check(lib.trim_start_matches("-l")).map_err(|error| error.at(&place))?;
        let name = lib.strip_prefix("-l").unwrap_or(&lib);
        let has_suffix = name.ends_with(".a") || name.ends_with(".so");
        let is_path = name.contains('/') || (has_suffix && !name.starts_with(':'));
        if !is_path {
            link.libs.push(format!("-l{name}"));
            continue;
        }
        let path = paths::join(scope.dir, &lib);
        if !context.sources.is_file(&path) {
            return Err(Error::new(format!("there is no library `{lib}`"))
                .at(&place)
                .help("give its path from the manifest's folder, or its bare name: `m` for `libm.so`"));
        }
        link.libs.push(context.layout.for_ninja(&path));
        link.foreign = true;
    }
    Ok(())
}

pub fn folders(context: &Context, scope: &Scope, list: &[At<String>]) -> Result<Vec<String>> {
    let check = |(folder, place): (String, _)| {
        if !context.sources.is_folder(&folder) {
            let warning = Error::new(format!("there is no folder `{folder}`")).at(&place);
            context.warnings.push(warning.help("paths start at the manifest's folder"));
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
    flags.iter().any(|flag| flag.starts_with("-isystem") || flag.starts_with("-idirafter"))
}
