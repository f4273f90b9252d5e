//! The names that `ninja NAME` takes.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::Resolved;
use super::graph::{Arg, Edge, Graph, Pool, Rule};
use crate::base::words;
use crate::configure::project::{Kind, Target};

pub const DEFAULT: &str = "all";
pub const TESTS: &str = "tests";
pub const RUN_TESTS: &str = "test";

pub fn add(graph: &mut Graph, builds: &[Resolved], hipgen: &str) {
    let mut groups: IndexMap<String, Vec<String>> =
        [DEFAULT, TESTS].map(|name| (name.to_owned(), Vec::new())).into();
    let mut targets = IndexMap::<&str, (&Target, Vec<String>, bool)>::new();
    for Resolved { build, project, .. } in builds {
        groups[DEFAULT].push(build.name.clone());
        let mut outputs = Vec::new();
        for target in project.targets.iter().filter(|target| target.is_own) {
            let files = files_of(&project.targets, target);
            let group = if target.kind == Kind::Test { &mut groups[TESTS] } else { &mut outputs };
            group.extend_from_slice(&files);

            let (_, all_files, exists) = targets.entry(&target.label).or_insert((target, Vec::new(), false));
            all_files.extend(files);
            *exists |= target.skipped().is_none();
        }
        groups.entry(build.name.clone()).or_default().extend(outputs);
    }
    groups[DEFAULT].retain(|build| build != DEFAULT);

    // To ninja a name is a path, so a source at the top of the project keeps its own.
    let inputs = graph
        .edges
        .iter()
        .flat_map(|edge| edge.inputs.iter().chain(edge.more.iter().flat_map(|it| &it.implicit)));
    let taken: HashSet<String> = inputs.filter(|input| !input.contains('/')).cloned().collect();

    let mut namesakes = HashMap::<&str, usize>::new();
    targets.values().for_each(|(target, ..)| *namesakes.entry(&target.name).or_default() += 1);
    for (label, (target, files, exists)) in targets {
        let files = match target.skipped() {
            Some(why) if !exists => vec![refusal(graph, hipgen, label, why)],
            _ => files,
        };
        if namesakes[target.name.as_str()] == 1 && target.name != RUN_TESTS {
            groups.entry(target.name.clone()).or_insert_with(|| files.clone());
        }
        groups.entry(label.to_owned()).or_insert(files);
    }

    groups.retain(|name, _| !taken.contains(name));
    if !taken.contains(RUN_TESTS) && !groups.contains_key(RUN_TESTS) {
        let rule = Rule::new("run", &words![hipgen, "step", "test", selection_digest(builds)], []);
        let rule = graph.rule(Rule { pool: Pool::Console, keeps_environment: true, ..rule });
        graph.add(Edge::new(rule, RUN_TESTS.to_owned(), groups.get(TESTS).cloned().unwrap_or_default()));
    }
    graph.aliases.extend(groups);
}

/// Tells `ninja test` whether the recorded selection is still the one that ninja has built.
pub fn selection_digest(builds: &[Resolved]) -> String {
    let choices = |Resolved { build, .. }: &Resolved| {
        format!(
            "{} {} {:?} {:?} {:?}",
            build.name, build.accel, *build.options, build.compiler, build.lineage
        )
    };
    words::fingerprint(builds.iter().map(choices))
}

/// What must be built for a target to be used. A test that runs a program makes no file of its own.
pub fn files_of(targets: &[Target], target: &Target) -> Vec<String> {
    let is_run = target.kind == Kind::Test && target.skipped().is_none();
    let deps = if is_run { &target.deps[..] } else { &[] };
    target
        .products()
        .chain(deps.iter().flat_map(|dep| targets[dep.target].products()))
        .map(String::from)
        .collect()
}

/// An edge that fails with the reason why a target is not built.
fn refusal(graph: &mut Graph, hipgen: &str, label: &str, why: &str) -> String {
    let rule = graph.rule(Rule::new("skip", &words![hipgen, "step", "skipped"], [Arg::Extra]));
    graph.add(Edge::new(rule, format!("{label} (skipped)"), Vec::new()).extra([label, why]))
}
