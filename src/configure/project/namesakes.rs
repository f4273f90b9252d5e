//! Rebuilds a target when a new header may hide an older one of the same name.
//!
//! A depfile lists the header that was found, and not the places that were tried before it. So a target that
//! can see several headers of one name gets a macro that stands for their paths. That changes its commands, for
//! ninja and for a compiler cache alike.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::{Context, Target};
use crate::base::paths::{self, NinjaPath};
use crate::catalog::languages::is_header;

const MACRO: &str = "HIPGEN_NAMESAKES";

/// A folder as ninja names it, and whether it is on the include path.
type Searched<'a> = (&'a str, bool);

pub fn mark(context: &Context, targets: &mut [Target]) {
    let mut headers: HashMap<Searched, Vec<String>> = HashMap::new();
    for folder in targets.iter().flat_map(searched) {
        headers.entry(folder).or_insert_with(|| list(context, folder));
    }
    // Most projects have few names twice, which leaves little to do for each target.
    let generated = targets.iter().flat_map(Target::generated_files).map(|(file, _)| file.as_str());
    let all = headers.values().flatten().map(String::as_str).chain(generated);
    let twins: BTreeSet<String> = namesakes(all).map(str::to_owned).collect();
    if twins.is_empty() {
        return;
    }
    headers.values_mut().for_each(|files| files.retain(|file| twins.contains(file)));

    let build = context.layout.build_dir(&context.build.name);
    let mark = |target: &Target| {
        let seen = searched(target).flat_map(|folder| &headers[&folder]).map(String::as_str);
        let seen = seen.chain(target.order_only().iter().map(NinjaPath::as_str));
        // Builds share an object only if their commands are equal.
        let paths =
            namesakes(seen).map(|path| path.strip_prefix(&*build).unwrap_or(path)).sorted().join("\n");
        (!paths.is_empty()).then(|| format!("{MACRO}=0x{}", &blake3::hash(paths.as_bytes()).to_hex()[..16]))
    };
    let marks = targets.iter().map(mark).collect_vec();
    for (target, mark) in targets.iter_mut().zip(marks) {
        let settings = target.compiled_mut().into_iter().flat_map(|compiled| &mut compiled.settings);
        settings.for_each(|compile| compile.defines.extend(mark.clone()));
    }
}

/// Where a target's `#include` lines look, within the project.
fn searched(target: &Target) -> impl Iterator<Item = Searched<'_>> {
    let lists =
        target.settings().iter().flat_map(|it| [&it.include, &it.inherited_include, &it.system_include]);
    let included = lists.flatten().filter(|folder| !folder.starts_with('/')).map(|folder| (&**folder, true));

    let has_choice = included.clone().next().is_some();
    let sources = if has_choice { target.sources() } else { &[] };
    included.chain(sources.iter().map(|source| (paths::parent(&source.path), false)).dedup())
}

fn list(context: &Context, (folder, is_included): Searched) -> Vec<String> {
    let layout = context.layout;
    let absolute = layout.absolute(&NinjaPath::new(folder));
    if absolute.starts_with(&format!("{}/", layout.absolute(&layout.build_dir(&context.build.name)))) {
        return Vec::new();
    }

    let folder = layout.way_from_root(&absolute);
    // The project's own folder, and those above it, may hold anything.
    let is_top = folder.split('/').all(|part| matches!(part, "." | ".."));
    let files = context.sources.walk(&folder, if is_included && !is_top { usize::MAX } else { 1 });
    files.unwrap_or_default().iter().filter(|file| is_header(file)).map(String::from).collect()
}

/// The paths whose last part another has too.
fn namesakes<'a>(files: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let groups = files.unique().into_group_map_by(|file| paths::file_name(file));
    groups.into_values().filter(|group| group.len() > 1).flatten()
}
