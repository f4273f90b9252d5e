//! Globs that match exactly a set of files.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;
use walkdir::WalkDir;

use crate::base::paths;

/// Fewer files read better by name.
const FEWEST: usize = 3;

/// The files are from `root`. Those of a folder, or of a tree, that are all of their kind there become one pattern.
pub fn covering<'a>(root: &Path, files: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut left: BTreeSet<&str> = files.into_iter().collect();
    let all = left.clone();

    // From the top down. The manifest's own folder will hold more than sources, so it gets no `**`.
    let above = |file: &'a str| {
        Path::new(file)
            .ancestors()
            .skip(1)
            .filter_map(move |folder| Some((folder.to_str()?, paths::extension(file))))
    };
    let shapes: BTreeSet<(&str, &str)> = all.iter().flat_map(|file| above(file)).collect();

    let mut patterns = Vec::new();
    for (folder, extension) in shapes {
        let is_plain = !folder.is_empty() && !folder.ends_with("..");
        for depth in [usize::MAX, 1].into_iter().filter(|depth| is_plain || *depth == 1) {
            let found = matches(root, folder, extension, depth);
            let is_deep = found.iter().map(|file| paths::parent(file)).unique().count() > 1;
            if found.len() < FEWEST
                || (depth > 1 && !is_deep)
                || !found.iter().all(|file| left.contains(file.as_str()))
            {
                continue;
            }

            left.retain(|file| !found.contains(*file));
            let stars = if depth > 1 { "**/*" } else { "*" };
            let pattern = Path::new(&globset::escape(folder)).join(format!("{stars}.{extension}"));
            patterns.push(pattern.to_string_lossy().into_owned());
        }
    }

    patterns.into_iter().chain(left.into_iter().map(globset::escape)).sorted().collect()
}

fn matches(root: &Path, folder: &str, extension: &str, depth: usize) -> BTreeSet<String> {
    let entries =
        WalkDir::new(root.join(folder)).min_depth(1).max_depth(depth).follow_links(true).into_iter();
    let visible = entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));

    let found = visible
        .flatten()
        .map(|entry| Path::new(folder).join(entry.relative_path()).to_string_lossy().into_owned());
    found.filter(|file| !extension.is_empty() && paths::extension(file) == extension).collect()
}
