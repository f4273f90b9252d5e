//! HIP and CUDA with clang. The edges are the jobs of the driver's own call; `docs/design.md` lists how they differ.

mod call;
mod jobs;
mod pipeline;
mod split;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::rc::Rc;

use super::graph::{Arg, Edge, Headers, Pool, Rule, RuleId, inputs_to_output};
use super::passes::{self, PLAIN_NAMES, RELOCATABLE};
use super::planner::{Planner, Units};
use super::{flags, launcher};
use crate::catalog::hosts::Host;
use crate::configure::project::{Compile, Mode, SourceFile};
use crate::configure::toolchain::HostCompiler;
use call::{Call, Side};
pub use jobs::{DriverJob, Word};
use pipeline::Pipeline;
use split::Split;

/// The pipeline of each shape of call and list of architectures, where it is understood.
pub type Pipelines = HashMap<(Vec<String>, Vec<String>), Option<Rc<Pipeline>>>;

/// How device code joins a host object that was compiled without it.
#[derive(Clone, Copy, PartialEq)]
pub enum Join {
    /// The host object leaves the bundle's symbol undefined, and a second object defines it.
    Beside,
    /// The host object holds a placeholder, which is then replaced.
    Swap,
    /// It cannot: the host pass waits for the device code.
    Wait,
}

/// What differs between clang's platforms.
pub trait Offload {
    /// The flags of the language, the architectures, `compress` and, if `rdc`, relocatable code.
    fn flags(&self, planner: &mut Planner, compile: &Compile, rdc: bool) -> Vec<String>;

    /// Flags that override the manifest's.
    fn last_flags(&self, _: &Units) -> Vec<String> {
        Vec::new()
    }

    fn join(&self, machine: &Host) -> Join;

    /// What stands for `amend` in a call that runs as it is. These come first.
    fn plain_flags(&self, _: &mut Planner) -> Vec<String> {
        Vec::new()
    }

    /// Changes the jobs where the driver has no flag for what is wanted.
    fn amend(&self, _jobs: &mut Vec<DriverJob>, _archs: &[String]) {}
}

/// For each source, the objects to link.
pub fn objects(offload: &dyn Offload, planner: &mut Planner, units: &Units) -> Vec<Vec<String>> {
    let call = whole_call(offload, planner, units, units.compile.rdc);
    let Some(pipeline) = pipeline(offload, planner, &call, units.compile) else {
        let rule = plain_rule(offload, planner, units, call.words);
        let object = |source: &&SourceFile| vec![planner.intermediate(plain_edge(units, rule, source))];
        return units.sources.iter().map(object).collect();
    };
    let join = offload.join(planner.toolchain.machine);
    let split = Split::new(planner, units, &pipeline.stages, &call.slots, &pipeline.warnings);
    units.sources.iter().map(|source| split.objects(planner, source, join)).collect()
}

/// Writes the device code that the source's object would embed to `output`.
pub fn code_object(
    offload: &dyn Offload,
    planner: &mut Planner,
    units: &Units,
    source: &SourceFile,
    output: &str,
) {
    let call = whole_call(offload, planner, units, false);
    let pipeline = pipeline(offload, planner, &call, units.compile);
    let device_stages = pipeline.as_ref().and_then(|it| it.stages.get(..=it.stages.last()?.embeds()?));
    let edge = match device_stages {
        Some(stages) => Split::new(planner, units, stages, &call.slots, &[]).device_code(planner, source),
        None => {
            let rule = plain_rule(offload, planner, units, [call.words, words!["-fno-lto"]].concat());
            let object = planner.intermediate(plain_edge(units, rule, source));
            planner.extraction(object)
        }
    };
    planner.graph.add(Edge { output: output.to_owned(), ..edge });
}

/// The host's side, which is what an editor shows.
pub fn editor_command(host: &HostCompiler, language: &[String], units: &Units, mode: &Mode) -> Vec<String> {
    [
        &host.cxx,
        language,
        &words!["--offload-host-only", RELOCATABLE, PLAIN_NAMES],
        &flags::host(units.compile, mode, units.language),
        &flags::forced_include(units.compile, units.language),
    ]
    .concat()
}

fn whole_call(offload: &dyn Offload, planner: &mut Planner, units: &Units, rdc: bool) -> Call {
    let mut start = planner.toolchain.host.cxx.clone();
    start.extend(offload.flags(planner, units.compile, rdc));
    start.extend(words![RELOCATABLE, PLAIN_NAMES]);
    start.extend(passes::hide_store(planner.toolchain, &planner.project.mode));

    let mut call = Call::new(start, units.compile, units.language, &planner.project.mode);
    call.add(Side::Both, &offload.last_flags(units));
    call
}

fn pipeline(
    offload: &dyn Offload,
    planner: &mut Planner,
    call: &Call,
    compile: &Compile,
) -> Option<Rc<Pipeline>> {
    if call.reads_files {
        return None;
    }
    let Planner { pipelines, world, toolchain, graph, .. } = planner;
    let ask = || {
        let mut list = jobs::parse(&world.list_jobs(toolchain, &jobs::question(&call.shape))?)?;
        offload.amend(&mut list.jobs, &compile.archs);
        Pipeline::new(list, &compile.archs, graph).map(Rc::new)
    };
    pipelines.entry((call.shape.clone(), compile.archs.clone())).or_insert_with(ask).clone()
}

/// The call as it is. Every pass prints its headers, since only the host's would write a depfile.
fn plain_rule(
    offload: &dyn Offload,
    planner: &mut Planner,
    units: &Units,
    mut command: Vec<String>,
) -> RuleId {
    let Units { compile, language, .. } = *units;
    command.splice(1..1, offload.plain_flags(planner));
    command.extend(flags::forced_include(compile, language));
    command.extend(words!["-Xclang", "--show-includes"]);
    if compile.has_mutable_headers {
        command.extend(words!["-Xclang", "-sys-header-deps"]);
    }

    let files = [vec![Arg::Extra], inputs_to_output(&["-c"])];
    let rule = Rule {
        headers: Headers::Printed,
        pool: Pool::Device,
        ..Rule::new(language.name(), &command, files.concat())
    };

    if launcher::is_known_cache(&planner.toolchain.launcher) {
        planner.cacheable(rule)
    } else {
        planner.tool(passes::in_step(planner, rule, Vec::new()))
    }
}

fn plain_edge(units: &Units, rule: RuleId, source: &SourceFile) -> Edge {
    units.edge(rule, source, "o").extra([format!("-cuid={}", units.unit_id(source))])
}
