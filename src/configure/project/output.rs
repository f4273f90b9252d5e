//! What kind of file a target makes, and its path.

use std::collections::HashMap;

use super::declare::Declared;
use super::{Context, Kind, SourceFile, Target};
use crate::base::error::{Error, Result};
use crate::base::paths::{self, NinjaPath};
use crate::configure::layout::MARKER;
use crate::configure::scope::Scope;
use crate::manifest::grammar::accel::Platform;
use crate::manifest::{At, Table};

/// What hipgen itself puts in a build's folder.
const RESERVED: [&str; 6] = ["obj", "gen", "deps", "pch", "facts.json", MARKER];

pub struct Output {
    pub file: NinjaPath,
    /// The name without its `soversion`.
    pub symlink: Option<NinjaPath>,
}

pub fn kind(declared: &Declared, scope: &Scope, layers: &[&Table]) -> Result<Kind> {
    let written = layers.iter().rev().find_map(|layer| layer.library.kind.as_ref());
    Ok(match (declared.section, written) {
        ("bin", _) => Kind::Bin,
        ("test", _) => Kind::Test,
        ("code-object", _) => Kind::CodeObject,
        (_, None) if layers.iter().any(|layer| layer.library.python_module.is_some()) => Kind::Module,
        (_, None) => Kind::Static,
        (_, Some(written)) => match scope.text(written)?.as_str() {
            "static" => Kind::Static,
            "shared" => Kind::Shared,
            "module" => Kind::Module,
            other => {
                let error =
                    Error::new(format!("unknown kind of library `{other}`")).at(&scope.place(written));
                return Err(error.suggest(other, ["static", "shared", "module"]));
            }
        },
    })
}

/// `[defaults]`, or a `kind` that an option chooses, may ask it of a library that has no members.
pub fn is_whole_archive(scope: &Scope, layers: &[&Table], kind: Kind) -> Result<bool> {
    let mut written =
        layers.iter().rev().filter_map(|layer| Some((layer, layer.library.whole_archive.as_ref()?)));
    let Some((layer, is_whole)) = written.next() else { return Ok(false) };

    if **is_whole
        && matches!(kind, Kind::Shared | Kind::Module)
        && let Some(named) = &layer.library.kind
        && matches!(named.as_str(), "shared" | "module")
    {
        return Err(Error::new(format!(
            "`whole-archive` is for a static library, and this one's `kind` is `{named}`"
        ))
        .at(&scope.place(is_whole))
        .help("move `whole-archive = true` to each static library that it must hold all of"));
    }
    Ok(**is_whole && kind == Kind::Static)
}

pub fn check_code_object(context: &Context, sources: &[SourceFile]) -> Result<()> {
    if let Platform::Custom(name) = context.build.platform() {
        return Err(Error::new(format!("platform `{name}` has no code objects"))
            .help(format!("leave the target out with `if = \"not({name})\"`")));
    }
    if !matches!(sources, [only] if only.language.has_device_code()) {
        return Err(Error::new("a code object is made from one HIP or CUDA source")
            .help("`#include` the others from one file, or make a code object of each with `each`"));
    }
    Ok(())
}

pub fn name(
    context: &Context,
    declared: &Declared,
    scope: &Scope,
    layers: &[&Table],
    target: &Target,
) -> Result<Output> {
    let kind = target.kind;
    let last = |key: fn(&Table) -> &Option<At<String>>, default: &str| {
        let written = layers.iter().rev().find_map(|layer| key(layer).as_ref());
        written.map_or(Ok(default.to_owned()), |written| scope.text(written))
    };
    if let Some(module) = &target.python_module {
        let folder =
            paths::join(&last(|layer| &layer.output.output_dir, "lib")?, paths::parent(&module.path));
        let path = path_in_build(&folder, paths::file_name(&module.path))?;
        return Ok(Output { file: context.out(declared.package).join(&path), symlink: None });
    }

    let library = |suffix: &str| -> Result<_> {
        let prefix = last(|layer| &layer.library.prefix, "lib")?;
        Ok(("lib", prefix, last(|layer| &layer.library.suffix, suffix)?))
    };
    let (folder, prefix, suffix) = match kind {
        Kind::Static => library(".a")?,
        Kind::Shared | Kind::Module => library(".so")?,
        Kind::CodeObject => ("code", String::new(), ".co".to_owned()),
        Kind::Test => ("test", String::new(), String::new()),
        _ => ("bin", String::new(), String::new()),
    };

    let mut name = last(|layer| &layer.output.output_name, &declared.name)?;
    if suffix.is_empty() || !name.ends_with(&suffix) {
        name = format!("{prefix}{name}{suffix}");
    }
    let version = match layers.iter().rev().find_map(|layer| layer.library.soversion.as_ref()) {
        Some(written) if kind == Kind::Shared => Some(scope.word(written)?),
        _ => None,
    };

    let folder = last(|layer| &layer.output.output_dir, folder)?;
    let place =
        |name: &str| path_in_build(&folder, name).map(|path| context.out(declared.package).join(&path));
    Ok(match version {
        Some(version) => Output { file: place(&format!("{name}.{version}"))?, symlink: Some(place(&name)?) },
        None => Output { file: place(&name)?, symlink: None },
    })
}

fn path_in_build(folder: &str, name: &str) -> Result<String> {
    if name.contains('/') || name.trim_matches('.').is_empty() {
        let error = Error::new(format!("`{name}` is not a file's name"));
        return Err(error.help("put its folder in `output-dir`"));
    }

    let path = paths::inside(".", &paths::join(&paths::inside(".", folder)?, name))?;
    let top = path.split('/').next().unwrap_or_default();
    if RESERVED.contains(&top) {
        let error = Error::new(format!("hipgen keeps its own files at `{top}`"));
        return Err(error.help("choose another `output-dir`"));
    }
    Ok(path)
}

/// No two targets may write one file, nor one a file where another needs a folder.
pub fn check_clashes(targets: &[Target]) -> Result<()> {
    let products = || targets.iter().flat_map(|target| target.products().map(move |file| (target, file)));

    let mut makers = HashMap::new();
    for (Target { label, place, .. }, file) in products() {
        if let Some(other) = makers.insert(file.as_str(), label) {
            return Err(Error::new(format!("`{file}` would be written by both `{other}` and `{label}`"))
                .at(place.as_ref())
                .help("give each output its own name"));
        }
    }

    for (target, file) in products() {
        let mut folders = file.match_indices('/').map(|(end, _)| &file[..end]);
        if let Some(other) = folders.find_map(|folder| makers.get(folder)) {
            return Err(Error::new(format!("`{other}` writes a file where `{file}` needs a folder"))
                .at(target.place.as_ref())
                .help("give one of them another name or `output-dir`"));
        }
    }
    Ok(())
}
