//! Where the last build's time went: ninja's log, joined to the plan.

mod html;
mod log;
mod table;
mod trace;

use std::collections::HashMap;
use std::slice;

use itertools::Itertools;

pub use html::html;
pub use table::table;
pub use trace::trace;

use crate::plan::graph::{Edge, Graph, Headers, Pool};

/// One command that ran. Times are milliseconds from the build's start.
pub struct TimedStep {
    /// What it did, as in `hip gfx90a` or `link`.
    pub pass: String,
    /// The file that it compiled, if it is a compile.
    pub source: Option<String>,
    pub output: String,
    pub start: u32,
    pub end: u32,
    /// Steps of one lane do not overlap.
    pub lane: usize,
    /// Whether it is on the longest chain of steps that each need the one before.
    pub is_critical: bool,
}

impl TimedStep {
    pub fn duration(&self) -> u64 {
        u64::from(self.end - self.start)
    }

    pub fn file(&self) -> &str {
        self.source.as_ref().unwrap_or(&self.output)
    }
}

/// The steps of the log's last run, in the order in which they ended. `None` if the text is not a ninja log.
pub fn last_build(log: &str, graph: &Graph) -> Option<Vec<TimedStep>> {
    let makers: HashMap<&str, &Edge> = graph
        .edges
        .iter()
        .flat_map(|edge| edge.every_output().map(move |output| (output.as_str(), edge)))
        .collect();
    let rule = |edge: &Edge| &graph.rules[edge.rule.0];

    // Running the tests and regenerating are not building, and an edge counts once however much it writes.
    let is_step = |line: &&str| match line.split('\t').nth(3).map(|output| (output, makers.get(output))) {
        Some((output, Some(edge))) => edge.output == output && rule(edge).pool != Pool::Console,
        Some((output, None)) => output != "build.ninja",
        None => true,
    };
    let log = log.lines().filter(is_step).join("\n");
    let entries = log::last_run(&log, |output| makers.get(output).is_some_and(|edge| rule(edge).restat))?;

    let origin = entries.iter().map(|entry| entry.start).min().unwrap_or_default();
    let step = |entry: &log::LogEntry| {
        // The manifest may have lost this edge since the build.
        let edge = makers.get(entry.output).copied();
        let compile = edge.filter(|edge| rule(edge).headers != Headers::None);
        TimedStep {
            pass: edge.map_or("other", |edge| &rule(edge).label).to_owned(),
            source: compile.and_then(|edge| edge.inputs.first().cloned()),
            output: entry.output.to_owned(),
            start: entry.start - origin,
            end: entry.end - origin,
            lane: 0,
            is_critical: false,
        }
    };

    let mut steps = entries.iter().map(step).collect_vec();
    assign_lanes(&mut steps);
    mark_critical_path(&mut steps, graph, &makers);
    Some(steps)
}

fn assign_lanes(steps: &mut [TimedStep]) {
    let mut busy_until: Vec<u32> = Vec::new();
    for step in steps.iter_mut().sorted_by_key(|step| (step.start, step.end)) {
        step.lane = busy_until.iter().position(|end| *end <= step.start).unwrap_or(busy_until.len());
        busy_until.resize(busy_until.len().max(step.lane + 1), 0);
        busy_until[step.lane] = step.end;
    }
}

/// A step ends after all that it needs, so one pass in that order finds the longest chain.
fn mark_critical_path(steps: &mut [TimedStep], graph: &Graph, makers: &HashMap<&str, &Edge>) {
    let mut positions = HashMap::<&str, usize>::new();
    let mut chains: Vec<(u64, Option<usize>)> = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        let needs = makers.get(step.output.as_str()).into_iter().flat_map(|edge| {
            let more = edge.more.iter().flat_map(|more| more.implicit.iter().chain(&more.order_only));
            edge.inputs.iter().chain(more)
        });
        let needs =
            needs.flat_map(|name| graph.aliases.get(name).map_or(slice::from_ref(name), Vec::as_slice));

        let earlier = needs.filter_map(|file| positions.get(makers.get(file.as_str())?.output.as_str()));
        let longest = earlier.copied().max_by_key(|earlier| chains[*earlier].0);
        chains.push((step.duration() + longest.map_or(0, |earlier| chains[earlier].0), longest));
        positions.insert(&step.output, position);
    }

    let last = chains.iter().position_max_by_key(|(length, _)| *length);
    std::iter::successors(last, |step| chains[*step].1).for_each(|step| steps[step].is_critical = true);
}

fn total<'a>(steps: impl IntoIterator<Item = &'a TimedStep>) -> u64 {
    steps.into_iter().map(TimedStep::duration).sum()
}

fn span(steps: &[TimedStep]) -> u64 {
    steps.iter().map(|step| u64::from(step.end)).max().unwrap_or_default().max(1)
}

fn seconds(milliseconds: u64) -> String {
    format!("{:.2} s", milliseconds as f64 / 1000.0)
}

fn summary(steps: &[TimedStep]) -> String {
    let (count, work, span) = (steps.len(), total(steps), span(steps));
    format!(
        "{count} step{} in {}: {} of work, {:.1} at once on average",
        if count == 1 { "" } else { "s" },
        seconds(span),
        seconds(work),
        work as f64 / span as f64
    )
}

/// The steps that share a key, with the group that took longest first.
fn slowest<'a>(
    steps: impl IntoIterator<Item = &'a TimedStep>,
    key: impl Fn(&'a TimedStep) -> &'a str,
) -> Vec<(&'a str, u64, Vec<&'a TimedStep>)> {
    let groups = steps.into_iter().into_group_map_by(|step| key(step));
    let groups = groups.into_iter().map(|(name, steps)| (name, total(steps.iter().copied()), steps));
    groups.sorted_by_key(|(name, time, _)| (std::cmp::Reverse(*time), *name)).collect()
}
