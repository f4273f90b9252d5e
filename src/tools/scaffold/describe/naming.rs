//! Names targets after their files and folders.

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;

use super::grouping::{Group, GroupKind};
use crate::tools::scaffold::names::{claim_name, target_name};

/// Each group's full name. Where the plain names of two are equal, both take in their folders.
pub fn names(groups: &[Group], project: &str) -> Vec<String> {
    let paths = groups.iter().map(|group| name_parts(group, project)).collect_vec();
    let name = |index: usize, length: usize| {
        let parts = &paths[index];
        (groups[index].kind, target_name(&parts[parts.len().saturating_sub(length)..].join("-")))
    };

    let longest = paths.iter().map(Vec::len).max().unwrap_or(0);
    let counts =
        (1..=longest).map(|length| (0..groups.len()).map(|index| name(index, length)).counts()).collect_vec();

    let mut taken = HashSet::new();
    let choose = |index: usize| {
        let length = (1..=longest).find(|&length| counts[length - 1][&name(index, length)] == 1).unwrap_or(1);
        let plain = format!("{}.{}", table_name(&groups[index]), name(index, length).1);
        claim_name(&plain, &mut taken)
    };
    (0..groups.len()).map(choose).collect()
}

/// The project's name and the folders and stem that tell a group from others.
fn name_parts(group: &Group, project: &str) -> Vec<String> {
    let first = &group.units[0].path;
    let path = match group.kind {
        GroupKind::Library => {
            let holds_all = |folder: &&Path| group.units.iter().all(|unit| unit.path.starts_with(folder));
            first.ancestors().skip(1).find(holds_all).unwrap_or(Path::new("")).to_owned()
        }
        _ => first.with_extension(""),
    };

    let parts = path.iter().map(|part| part.to_string_lossy().into_owned());
    let telling = parts.filter(|part| !matches!(part.as_str(), "main" | "src" | "source" | "lib"));
    std::iter::once(project.to_owned()).chain(telling).collect()
}

fn table_name(group: &Group) -> &'static str {
    let says_test = |part: &std::ffi::OsStr| {
        part.to_string_lossy()
            .split(['_', '-', '.'])
            .any(|word| matches!(word, "test" | "tests" | "unittest"))
    };
    match group.kind {
        GroupKind::Library => "lib",
        GroupKind::CodeObject => "code-object",
        GroupKind::Program if group.units[0].path.iter().any(says_test) => "test",
        GroupKind::Program => "bin",
    }
}
