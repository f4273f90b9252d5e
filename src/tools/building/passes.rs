//! The passes over each source, and how to name those that a message came from.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use crate::driver::generation::Generation;
use crate::plan::graph::{Edge, Pool};
use crate::plan::index::Index;

const HOST: &str = "host";

/// The host or one GPU, in one build.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BuildSide {
    pub build: String,
    pub name: String,
}

/// An edge that compiles.
pub struct CompileEdge {
    pub output: String,
    /// One call of a compiler's driver has several.
    pub sides: Vec<BuildSide>,
}

/// By source, the passes that `goals` need.
pub fn of_goals(
    generation: &Generation,
    index: &Index,
    goals: &[String],
) -> HashMap<String, Vec<CompileEdge>> {
    let pass = |edge: &Edge| {
        let source = index.compiled_by(edge)?.to_owned();
        Some((source, CompileEdge { output: edge.output.clone(), sides: sides(generation, index, edge) }))
    };
    index.needed_by(goals).into_iter().filter_map(pass).into_group_map()
}

fn sides(generation: &Generation, index: &Index, edge: &Edge) -> Vec<BuildSide> {
    let layout = &generation.invocation.layout;
    let mut builds = generation.builds.iter().map(|resolved| &resolved.build);
    let Some(build) = builds.find(|it| edge.output.starts_with(&format!("{}/", layout.build_dir(&it.name))))
    else {
        return Vec::new();
    };

    let rule = index.rule(edge);
    let names = match rule.label.split_once(' ') {
        Some((_, side)) => words![side],
        None if rule.pool == Pool::Device => [build.accel.archs.clone(), words![HOST]].concat(),
        None => words![HOST],
    };
    names.into_iter().map(|name| BuildSide { build: build.name.clone(), name }).collect()
}

/// The fewest words that tell `some` from the rest of `all`. Every GPU counts as all.
pub fn describe(some: &BTreeSet<BuildSide>, all: &BTreeSet<BuildSide>) -> Option<String> {
    let has_gpu = |sides: &BTreeSet<BuildSide>| sides.iter().any(|side| side.name != HOST);
    let is_of_gpus = has_gpu(some);
    let (with, without): (Vec<&BuildSide>, Vec<&BuildSide>) =
        all.iter().filter(|side| (side.name != HOST) == is_of_gpus).partition(|side| some.contains(side));

    if without.is_empty() {
        return (!is_of_gpus && has_gpu(all)).then(|| "the host".to_owned());
    }
    let name = |side: &&BuildSide| {
        if is_of_gpus && without.iter().all(|other| other.name != side.name) {
            side.name.clone()
        } else if without.iter().all(|other| other.build != side.build) {
            side.build.clone()
        } else {
            format!("{} in {}", side.name, side.build)
        }
    };
    Some(with.iter().map(name).unique().join(", ")).filter(|names| !names.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sides(text: &str) -> BTreeSet<BuildSide> {
        let sides = text.split(' ').filter_map(|side| side.split_once('/'));
        sides.map(|(build, name)| BuildSide { build: build.into(), name: name.into() }).collect()
    }

    #[test]
    fn a_message_names_gpus_before_builds() {
        let all = sides("a/host a/gfx90a a/gfx942 b/host b/gfx90a b/gfx942 n/host n/sm_90");
        for (some, words) in [
            ("a/gfx90a a/gfx942 b/gfx90a b/gfx942 n/sm_90", None),
            ("a/host b/host n/host", Some("the host")),
            ("a/gfx90a b/gfx90a n/host n/sm_90", Some("gfx90a, sm_90")),
            ("a/host a/gfx90a a/gfx942", Some("a")),
            ("a/gfx942", Some("gfx942 in a")),
            ("n/host", Some("n")),
        ] {
            assert_eq!(describe(&sides(some), &all).as_deref(), words, "{some}");
        }
        assert_eq!(describe(&sides("a/host"), &sides("a/host")), None);
    }
}
