//! Which of a target's files are installed, and where.

use super::source_list::generated_language;
use super::{Context, Install, Target};
use crate::base::error::Result;
use crate::base::paths;
use crate::configure::scope::Scope;
use crate::manifest::Table;

/// `generators` are those that a library's users get.
pub fn resolve(
    context: &Context,
    scope: &Scope,
    layers: &[&Table],
    is_library: bool,
    generators: &[&Target],
) -> Result<Install> {
    let output = layers.iter().rev().find_map(|layer| layer.install).unwrap_or(false);
    let mut files = Vec::new();
    for (folder, patterns) in layers.iter().flat_map(|layer| &layer.install_files) {
        let folder =
            paths::inside(".", &scope.text(folder)?).map_err(|error| error.at(&scope.place(folder)))?;
        for (pattern, place) in scope.items(patterns)? {
            // What is below a glob's fixed part keeps its folders.
            let fixed = paths::join(
                scope.dir,
                paths::parent(pattern.split(['*', '?', '[', '{']).next().unwrap_or("")),
            );
            for file in context.glob(scope.dir, &pattern).map_err(|error| error.at(&place))? {
                files.push((
                    context.layout.for_ninja(&file),
                    paths::join(&folder, &paths::relative(&fixed, &file)),
                ));
            }
        }
    }
    if output && is_library {
        files.extend(headers(context, scope, layers)?);
        for generator in generators {
            let placed = |file: &String| {
                (file.clone(), format!("include/{}", paths::relative(&generator.usage.include[0], file)))
            };
            files.extend(generator.products().filter(|file| generated_language(file).is_none()).map(placed));
        }
    }
    let private_folder = output.then(|| format!("{}/lib/{}", context.out(0), scope.root.about.name));
    Ok(Install { output, private_folder, files })
}

fn headers(context: &Context, scope: &Scope, layers: &[&Table]) -> Result<Vec<(String, String)>> {
    let (mut folders, mut found) = (Vec::new(), Vec::new());
    for layer in layers {
        folders.extend(scope.paths(&layer.public.include)?.into_iter().map(|(folder, _)| folder));
        for (pattern, place) in scope.items(&layer.public.headers)? {
            found.extend(context.glob(scope.dir, &pattern).map_err(|error| error.at(&place))?);
        }
    }
    if found.is_empty() {
        // The standard library's style of header has no extension, and neither has a `Makefile`.
        let is_bare = |file: &str| paths::file_name(file).chars().all(|c| c.is_ascii_lowercase() || c == '_');
        let all = folders.iter().flat_map(|folder| context.glob(folder, "**").unwrap_or_default());
        found.extend(all.filter(|file| super::source_list::is_header(file) || is_bare(file)));
    }
    let placed = |file: String| {
        let mut below = folders.iter().map(|folder| paths::relative(folder, &file));
        let name = below.find(|name| !name.starts_with("../") && !name.starts_with('/'));
        let name = name.unwrap_or_else(|| paths::file_name(&file).to_owned());
        (context.layout.for_ninja(&file), format!("include/{name}"))
    };
    Ok(found.into_iter().map(placed).collect())
}
