//! A pipeline's edges for each source.

use super::Join;
use super::jobs::Word;
use super::pipeline::{EMBED, Piece, Stage, temporary};
use crate::base::paths;
use crate::configure::project::{Language, SourceFile};
use crate::plan::graph::{Arg, Edge, Pool, Rule, RuleId, texts};
use crate::plan::launcher;
use crate::plan::passes::{self, Pass};
use crate::plan::planner::{Planner, Units};
use crate::plan::precompile::{self, Use};

/// The stages of some units, ready to give each source's edges.
pub struct Split<'a> {
    units: &'a Units<'a>,
    stages: &'a [Stage],
    /// For each stage, its rule and how it starts from a precompiled header.
    rules: Vec<(RuleId, Use)>,
}

impl<'a> Split<'a> {
    /// The host pass repeats the driver's `warnings`.
    pub fn new(
        planner: &mut Planner,
        units: &'a Units,
        stages: &'a [Stage],
        slots: &[Vec<String>],
        warnings: &[String],
    ) -> Self {
        let passes: Vec<Pass> = stages.iter().filter_map(|stage| pass(stage, slots)).collect();
        let starts = precompile::uses(planner, units, &passes);
        let mut passes = passes.iter().zip(starts);

        let mut rules = Vec::new();
        for stage in stages {
            let front_end = if stage.action.is_some() { passes.next() } else { None };
            let (rule, start) = match front_end {
                Some((pass, start)) => (pass.rule(units, start.flags.clone()), start),
                None => (tool_rule(planner, stage, slots, units.language), Use::default()),
            };

            let mut options = if stage.compiles { launcher::step_options(planner) } else { Vec::new() };
            if stage.action.is_some() {
                options.extend(launcher::cache_option(planner));
            }
            if stage.is_host() {
                options.extend(warnings.iter().map(|warning| format!("--warning={warning}")));
            }
            let is_one_tool = stage.action.is_none() && stage.then.is_empty() && options.is_empty();
            let rule = if is_one_tool { rule } else { passes::in_step(planner, rule, options) };
            rules.push((planner.tool(rule), start));
        }
        Self { units, stages, rules }
    }

    /// Adds a source's edges, and returns the objects to link.
    pub fn objects(&self, planner: &mut Planner, source: &SourceFile, join: Join) -> Vec<String> {
        let files = self.all_but_last(planner, source);
        let index = files.len();
        let last = &self.stages[index];
        let stands_alone =
            last.is_host() && (join == Join::Beside || (join == Join::Swap && last.is_patchable));
        let device_code = match last.embeds() {
            Some(stage) if stands_alone => files[stage].clone(),
            _ => return vec![planner.intermediate(self.edge(index, source, &files))],
        };

        let host = self.front_end(index, source);
        if join == Join::Beside {
            let host = planner.intermediate(host);
            let machine = Arg::Text(format!("--machine={}", planner.toolchain.machine.arch));
            let rule =
                planner.step("embed", "wrap-bundle", [machine, Arg::Extra, Arg::Inputs, Arg::Output("")]);
            let output = self.units.object(source, "device.o");
            let wrap = Edge::new(planner.graph.rule(rule), output, vec![host.clone(), device_code]);
            return vec![host, planner.intermediate(wrap.extra([self.units.unit_id(source)]))];
        }

        let placeholder = format!("{}/placeholder.fatbin", planner.layout.state_dir());
        let host = Edge { output: self.units.object(source, "host.o"), ..host };
        let host = planner.intermediate(host.extra([EMBED, &placeholder]));
        planner.graph.files.insert(placeholder, "replaced".to_owned());
        let rule = planner.step("embed", "swap-fatbin", [Arg::Inputs, Arg::Output("")]);
        let swap =
            Edge::new(planner.graph.rule(rule), self.units.object(source, "o"), vec![host, device_code]);
        vec![planner.intermediate(swap)]
    }

    /// Adds a source's edges but the last, and returns that one.
    pub fn device_code(&self, planner: &mut Planner, source: &SourceFile) -> Edge {
        let files = self.all_but_last(planner, source);
        self.edge(files.len(), source, &files)
    }

    fn all_but_last(&self, planner: &mut Planner, source: &SourceFile) -> Vec<String> {
        let mut files = Vec::with_capacity(self.stages.len());
        for index in 0..self.stages.len() - 1 {
            files.push(planner.intermediate(self.edge(index, source, &files)));
        }
        files
    }

    /// `files` are the outputs of the stages before.
    fn edge(&self, index: usize, source: &SourceFile, files: &[String]) -> Edge {
        let stage = &self.stages[index];
        let inputs = stage.inputs().map(|input| files[input].clone());
        let reads = stage.reads.iter().map(|word| match word {
            Word::File(before, input, after) => format!("{before}{}{after}", files[*input]),
            Word::Text(text) => text.clone(),
            Word::Slot(_) => unreachable!("a pipeline has no slot among its inputs"),
        });

        if stage.action.is_some() {
            return self.front_end(index, source).implicit(inputs).extra(reads);
        }
        let output = self.units.object(source, &stage.suffix);
        Edge::new(self.rules[index].0, output, inputs.collect()).extra(reads)
    }

    fn front_end(&self, index: usize, source: &SourceFile) -> Edge {
        let (rule, start) = &self.rules[index];
        let name = paths::file_name(source.path.as_str());
        let unit = format!("-cuid={}", self.units.unit_id(source));
        let edge = self.units.edge(*rule, source, &self.stages[index].suffix);
        edge.implicit(&start.inputs)
            .extra(["-main-file-name", name, &unit])
            .extra(precompile::skip_preamble(source))
    }
}

fn pass(stage: &Stage, slots: &[Vec<String>]) -> Option<Pass> {
    let then = fill(&stage.then, slots);
    Some(Pass {
        name: stage.side.clone()?,
        program: words![stage.program, "-cc1"],
        action: stage.action.clone()?,
        options: fill(&stage.args, slots),
        output: if then.is_empty() {
            Arg::Output("")
        } else {
            Arg::AroundOutput(String::new(), temporary(0))
        },
        then,
    })
}

fn tool_rule(planner: &Planner, stage: &Stage, slots: &[Vec<String>], language: Language) -> Rule {
    let label = stage.side.as_ref().map_or("bundle".to_owned(), |side| format!("{} {side}", language.name()));
    let args = [fill(&stage.args, slots), fill(&stage.then, slots)].concat();
    if stage.is_plain_bundle {
        return planner.step(&label, "bundle", [texts(["--"]), args].concat());
    }

    let pool = if stage.compiles { Pool::Device } else { Pool::Any };
    Rule { pool, ..Rule::new(label, std::slice::from_ref(&stage.program), args) }
}

fn fill(pieces: &[Piece], slots: &[Vec<String>]) -> Vec<Arg> {
    let mut args = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Arg(arg) => args.push(arg.clone()),
            Piece::Slot(index) => args.extend(texts(slots.get(*index).into_iter().flatten())),
        }
    }
    args
}
