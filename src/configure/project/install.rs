//! Which of a target's files are installed, and where.

use super::{Context, Export, Install, Kind, Target, link};
use crate::base::error::Result;
use crate::base::paths::{self, NinjaPath, RootPath};
use crate::catalog::languages::{self, Language};
use crate::configure::scope::Scope;
use crate::manifest::Table;
use crate::manifest::grammar::accel::Platform;

/// `generators` are those that a library's users get.
pub fn resolve(
    context: &Context,
    scope: &Scope,
    layers: &[&Table],
    is_library: bool,
    generators: &[&Target],
) -> Result<Install> {
    let output = layers.iter().rev().find_map(|layer| layer.install.install).unwrap_or(false);

    let mut files = Vec::new();
    if output && is_library {
        files.extend(headers(context, scope, layers)?);

        let generated = generators.iter().flat_map(|generator| generator.generated_files());
        let headers = generated.filter(|(file, _)| Language::of_generated_file(file).is_none());
        files.extend(headers.map(|(file, name)| (file.clone(), format!("include/{name}"))));
    }

    let private_folder = output.then(|| context.out(0).join(&format!("lib/{}", scope.root.about.name)));
    Ok(Install { output, private_folder, files, export: None })
}

/// Those of `install-files`.
pub fn further_files(
    context: &Context,
    scope: &Scope,
    layers: &[&Table],
) -> Result<Vec<(NinjaPath, String)>> {
    let mut files = Vec::new();
    for (written, patterns) in layers.iter().flat_map(|layer| &layer.install.install_files) {
        let folder = paths::inside(".", &scope.text(written)?);
        let folder = folder.map_err(|error| error.at(&scope.place(written)))?;

        for (pattern, place) in scope.path_items(patterns)? {
            // What is below a glob's fixed part keeps its folders.
            let generated = context.split_generated(&scope.dir.join(&pattern));
            let (base, rest) = generated.unwrap_or_else(|| (scope.dir.clone(), pattern.clone()));
            let fixed = base.join(paths::parent(rest.split(['*', '?', '[', '{']).next().unwrap_or("")));

            for file in context.glob(scope.dir, &pattern).map_err(|error| error.at(&place))? {
                let to = paths::join(&folder, &paths::relative(&fixed, &file));
                files.push((context.layout.for_ninja(&file), to));
            }
        }
    }
    Ok(files)
}

/// For the last of `targets`, if it is an installed library.
pub fn export(context: &Context, targets: &[Target]) -> Option<Box<Export>> {
    let Target { kind, install, label, name, .. } = targets.last()?;
    if !install.output || !matches!(kind, Kind::Static | Kind::Shared | Kind::Headers) {
        return None;
    }

    let link = link::for_users(context, targets, targets.len() - 1);
    let can_prelink = !link.rdc_archs.is_empty() && !matches!(context.build.platform(), Platform::Custom(_));
    let prelinked = can_prelink.then(|| context.out(0).join(&format!("obj/{label}/lib{name}-prelinked.a")));
    Some(Box::new(Export { link, prelinked }))
}

fn headers(context: &Context, scope: &Scope, layers: &[&Table]) -> Result<Vec<(NinjaPath, String)>> {
    let mut folders = Vec::new();
    let mut found = Vec::new();
    for layer in layers {
        folders.extend(scope.paths(&layer.public.include)?.into_iter().map(|(folder, _)| folder));
        // A folder of the machine's stays where it is.
        let system = scope.paths(&layer.public.system_include)?.into_iter().map(|(folder, _)| folder);
        folders.extend(system.filter(|folder| !folder.starts_with('/')));

        for (pattern, place) in scope.path_items(&layer.public.headers)? {
            found.extend(context.glob(scope.dir, &pattern).map_err(|error| error.at(&place))?);
        }
    }

    if found.is_empty() {
        // The standard library's style of header has no extension, and neither has a `Makefile`.
        let is_bare = |file: &str| paths::file_name(file).chars().all(|c| c.is_ascii_lowercase() || c == '_');
        let all = folders.iter().flat_map(|folder| context.glob(folder, "**").unwrap_or_default());
        found.extend(all.filter(|file| languages::is_header(file) || is_bare(file)));
    }

    let placed = |file: RootPath| {
        let mut below = folders.iter().map(|folder| paths::relative(folder, &file));
        let name = below.find(|name| !name.starts_with("../") && !name.starts_with('/'));
        let name = name.unwrap_or_else(|| paths::file_name(&file).to_owned());
        (context.layout.for_ninja(&file), format!("include/{name}"))
    };
    Ok(found.into_iter().map(placed).collect())
}
