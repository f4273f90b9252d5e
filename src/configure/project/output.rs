//! What kind of file a target makes, and its path.

use super::declare::Declared;
use super::{Context, Kind, Language, Target};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::configure::scope::Scope;
use crate::manifest::grammar::accel::Platform;
use crate::manifest::{At, Table};

pub fn kind(declared: &Declared, scope: &Scope, layers: &[&Table]) -> Result<Kind> {
    let written = layers.iter().rev().find_map(|layer| layer.kind.as_ref());
    Ok(match (declared.section, written) {
        ("bin", _) => Kind::Bin,
        ("test", _) => Kind::Test,
        ("code-object", _) => Kind::CodeObject,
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

/// Sets the target's `output` and `link_name`.
pub fn name(
    context: &Context,
    declared: &Declared,
    scope: &Scope,
    layers: &[&Table],
    target: &mut Target,
) -> Result<()> {
    let (folder, prefix, suffix) = match target.kind {
        Kind::Static => ("lib", Some("lib"), ".a"),
        Kind::Shared | Kind::Module => ("lib", Some("lib"), ".so"),
        Kind::CodeObject => ("code", None, ".co"),
        Kind::Test => ("test", None, ""),
        _ => ("bin", None, ""),
    };
    if let (Kind::CodeObject, Platform::Custom(name)) = (target.kind, context.build.platform()) {
        return Err(Error::new(format!("platform `{name}` has no code objects"))
            .at(&target.place)
            .help(format!("leave the target out with `if = \"not({name})\"`")));
    }
    if target.kind == Kind::CodeObject
        && (target.sources.len() > 1 || target.sources[0].language != Language::Hip)
    {
        return Err(Error::new("a code object is made from one HIP source")
            .help("`#include` the others from one file, or make a code object of each with `each`"));
    }
    let last = |key: fn(&Table) -> &Option<At<String>>, default: &str| {
        layers
            .iter()
            .rev()
            .find_map(|layer| key(layer).as_ref())
            .map_or(Ok(default.to_owned()), |it| scope.text(it))
    };
    let (prefix, suffix) = match prefix {
        Some(prefix) => (last(|layer| &layer.prefix, prefix)?, last(|layer| &layer.suffix, suffix)?),
        None => (String::new(), suffix.to_owned()),
    };
    let mut name = last(|layer| &layer.output_name, &declared.name)?;
    if suffix.is_empty() || !name.ends_with(&suffix) {
        name = format!("{prefix}{name}{suffix}");
    }
    let version = layers
        .iter()
        .rev()
        .find_map(|layer| layer.soversion.as_ref())
        .filter(|_| target.kind == Kind::Shared);
    let versioned =
        version.map(|it| scope.word(it).map(|version| format!("{name}.{version}"))).transpose()?;
    let folder = last(|layer| &layer.output_dir, folder)?;
    let place = |name: &str| {
        if name.contains('/') || name.trim_matches('.').is_empty() {
            return Err(
                Error::new(format!("`{name}` is not a file's name")).help("put its folder in `output-dir`")
            );
        }
        let path = paths::inside(".", &paths::join(&paths::inside(".", &folder)?, name))?;
        let top = path.split('/').next().unwrap_or_default();
        if ["obj", "gen", "deps", "pch", "facts.json", crate::configure::layout::MARKER].contains(&top) {
            return Err(Error::new(format!("hipgen keeps its own files at `{top}`"))
                .help("choose another `output-dir`"));
        }
        Ok(paths::join(&context.out(declared.package), &path))
    };
    target.output = Some(place(versioned.as_ref().unwrap_or(&name))?);
    target.link_name = versioned.map(|_| place(&name)).transpose()?;
    Ok(())
}
