//! Rebuilds a target when an `#include` line may come to mean another file, of any age.
//!
//! A depfile lists the header that was found, and not the places that were tried before it. And ninja dates a
//! link by the file that it leads to. So a target that can see several headers of one name, or a link, gets a
//! macro that stands for them. That changes its commands, for ninja and for a compiler cache alike.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use super::{Context, Target};
use crate::base::paths::{self, NinjaPath, RootPath};
use crate::base::words;
use crate::catalog::languages::{Language, is_header};
use crate::configure::sources::{Listing, Sources, Symlink};

const MACRO: &str = "HIPGEN_NAMESAKES";

/// A folder of the project's where `#include` lines look, as ninja names it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Searched<'a> {
    folder: &'a str,
    /// Whether the target has include folders. Without one, no header can hide another.
    has_choice: bool,
}

#[derive(Default)]
struct FolderContents {
    headers: Vec<RootPath>,
    /// Each link, and its text.
    links: Vec<String>,
}

pub fn mark(context: &Context, targets: &mut [Target]) {
    let mut folders: HashMap<Searched, FolderContents> = HashMap::new();
    for searched in targets.iter().flat_map(searched) {
        folders.entry(searched).or_insert_with(|| contents(context, searched));
    }

    // Most projects have few names twice, which leaves little to do for each target.
    let generated = targets.iter().flat_map(Target::generated_files).map(|(file, _)| file.as_str());
    let headers = folders.values().flat_map(|contents| &contents.headers).map(RootPath::as_str);
    let twins: HashSet<String> = namesakes(headers.chain(generated)).map(str::to_owned).collect();
    if twins.is_empty() && folders.values().all(|contents| contents.links.is_empty()) {
        return;
    }
    for contents in folders.values_mut() {
        contents.headers.retain(|file| twins.contains(file.as_str()));
    }

    let build = context.layout.build_dir(&context.build.name);
    let mark = |target: &Target| {
        let seen = searched(target).map(|searched| &folders[&searched]).collect_vec();
        let headers = seen.iter().flat_map(|contents| &contents.headers).map(RootPath::as_str);
        let generated = target.order_only().iter().map(NinjaPath::as_str);
        // Builds share an object only if their commands are equal.
        let hiding =
            namesakes(headers.chain(generated)).map(|path| path.strip_prefix(&*build).unwrap_or(path));
        let links = seen.iter().flat_map(|contents| &contents.links).map(String::as_str);

        let all: BTreeSet<&str> = hiding.chain(links).collect();
        (!all.is_empty()).then(|| format!("{MACRO}=0x{}", words::fingerprint(all)))
    };

    let marks = targets.iter().map(mark).collect_vec();
    for (target, mark) in targets.iter_mut().zip(marks) {
        let settings = target.compiled_mut().into_iter().flat_map(|compiled| &mut compiled.settings);
        settings.for_each(|compile| compile.defines.extend(mark.clone()));
    }
}

fn searched(target: &Target) -> impl Iterator<Item = Searched<'_>> {
    let settings = target.settings().iter();
    let lists = settings.flat_map(|it| [&it.include, &it.inherited_include, &it.system_include]);
    let included = lists.flatten().map(NinjaPath::as_str).filter(|folder| !folder.starts_with('/'));
    let has_choice = included.clone().next().is_some();

    let beside = target.sources().iter().map(|source| paths::parent(&source.path)).dedup();
    included.chain(beside).map(move |folder| Searched { folder, has_choice })
}

fn contents(context: &Context, Searched { folder, has_choice }: Searched) -> FolderContents {
    let Context { layout, sources, .. } = context;
    let absolute = layout.absolute(&NinjaPath::new(folder));
    if absolute.starts_with(&format!("{}/", layout.absolute(&layout.build_dir(&context.build.name)))) {
        return FolderContents::default();
    }
    let folder = layout.way_from_root(&absolute);

    let mut headers = Vec::new();
    let mut links = sources.links_toward(&folder);
    for listing in listings(sources, &folder, has_choice) {
        if has_choice {
            sources.watch(&listing);
            headers.extend(listing.files.iter().filter(|file| is_header(file)).cloned());
        }
        links.extend(listing.links.iter().filter(|link| may_lead_to_code(link)).cloned());
    }

    // A link is replaced, never edited, which changes its folder.
    links.iter().for_each(|link| sources.watch_folder(&link.path.parent()));
    let links = links.iter().map(|link| format!("{} -> {}", link.path, link.text)).collect();
    FolderContents { headers, links }
}

/// A header finds the ones beside it first, so all that is below a folder counts.
fn listings(sources: &Sources, folder: &str, has_choice: bool) -> Vec<Rc<Listing>> {
    let flat = |folder: &str| sources.list(folder, 1).unwrap_or_default();
    let deep = |folder: &str| sources.list(folder, usize::MAX).unwrap_or_else(|_| flat(folder));

    // The project's own folder, and those above it, may hold anything.
    let is_top = folder.split('/').all(|part| matches!(part, "." | ".."));
    if !is_top {
        return vec![deep(folder)];
    }

    let mut listings = vec![flat(folder)];
    if has_choice && folder == "." {
        let near = sources.list(folder, 2).unwrap_or_default();
        let with_headers = near.files.iter().filter(|file| is_header(file)).map(|file| paths::parent(file));
        listings.extend(with_headers.filter(|below| *below != ".").unique().map(deep));
    }
    listings
}

fn may_lead_to_code(link: &Symlink) -> bool {
    link.is_folder || is_header(&link.path) || Language::of_file(&link.path).is_some()
}

/// The paths whose last part another has too.
fn namesakes<'a>(files: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let groups = files.unique().into_group_map_by(|file| paths::file_name(file));
    groups.into_values().filter(|group| group.len() > 1).flatten()
}
