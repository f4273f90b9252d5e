//! From toolchains and targets to a graph of edges. Nothing here touches a file.

pub mod aliases;
mod amd;
mod backend;
mod clang;
mod compile;
mod custom;
pub mod flags;
mod gcc_precompile;
pub mod graph;
pub mod index;
mod launcher;
mod link;
mod nvcc;
mod nvcc_flags;
mod nvidia;
pub mod passes;
mod planner;
mod precompile;
mod prelink;
mod shadow_gap;
mod torch_check;

use std::collections::HashMap;

use graph::{Arg, Edge, Graph, Rule};
use planner::Planner;

use crate::base::paths::AbsolutePath;
use crate::base::words;
pub use crate::configure::builds::Resolved;
use crate::configure::layout::Layout;
use crate::configure::project::{Artifact, Compiled, GeneratorRun, SourceFile, Target};
use crate::configure::toolchain::UNSET;
use crate::configure::world::World;

pub fn plan(builds: &[Resolved], layout: &Layout, world: &dyn World, hipgen: &str) -> Graph {
    let mut graph = Graph::new(builds.len() > 1);
    for Resolved { build, toolchain, project } in builds {
        let folder = layout.build_dir(&build.name);
        let absolute = layout.absolute(&folder);
        let real = world.real_path(absolute.as_path());
        let mut planner = Planner {
            graph: &mut graph,
            toolchain,
            project,
            layout,
            folder,
            real_folder: real.map_or(absolute, |real| AbsolutePath::new(real.to_string_lossy())),
            hipgen,
            world,
            pipelines: HashMap::new(),
            precompiled: HashMap::new(),
            members: HashMap::new(),
        };
        for target in &project.targets {
            add_target(&mut planner, target);
            prelink::add(&mut planner, target);
        }
    }
    aliases::add(&mut graph, builds, hipgen);
    graph.files.insert(isolation_script(&layout.state_dir()), format!("unset {}\n", UNSET.join(" ")));
    graph
}

/// What a tool's shell reads first. In the command itself, the names would take five lines of each failure.
pub fn isolation_script(state_dir: &str) -> String {
    format!("{state_dir}/isolate")
}

fn add_generator_run(planner: &mut Planner, step: &GeneratorRun) {
    let rule = planner.step("generate", "generate", [Arg::Extra]);
    let rule = planner.graph.rule(Rule { restat: true, keeps_environment: true, ..rule });
    let edge = Edge::new(rule, step.outputs[0].to_string(), step.inputs.iter().map(String::from).collect())
        .outputs(&step.outputs[1..]);
    // Ninja notices an input that changes or is new, and not one that has gone.
    let inputs = step.inputs.iter().map(|input| input.as_str()).chain(step.upstream.as_deref());
    let inputs = format!("--inputs={}", words::fingerprint(inputs));
    planner.graph.add(edge.extra([inputs, serde_json::json!(step.recipe).to_string()]).extra(&step.outputs));
}

fn add_target(planner: &mut Planner, target: &Target) {
    target.generator_runs().iter().for_each(|step| add_generator_run(planner, step));
    if let Some(check) = target.torch_check() {
        torch_check::add(planner, check);
    }

    let Some(Compiled { output, artifact, .. }) = target.compiled() else { return };
    if let Some(name) = planner::generated_headers(target) {
        planner.graph.aliases.insert(name, target.order_only().iter().map(String::from).collect());
    }

    match artifact {
        Artifact::CodeObject => {
            let hip = planner.toolchain.hip.as_ref().expect("a build with no GPU skips the target");
            for (units, _) in compile::groups(target) {
                backend::of(&hip.device).code_object(planner, &units, units.sources[0], output);
            }
        }
        Artifact::Archive => {
            let objects = compile::objects(planner, target);
            if target.is_whole {
                planner.members.insert(output.into(), objects.clone());
            }
            link::archive(planner, target, objects, output);
        }
        Artifact::Linked(link) => {
            let objects = compile::objects(planner, target);
            link::link(planner, target, link, objects, output);
        }
    }
}

/// For each group of a build's sources, the command by which an editor reads them, up to `-c`.
pub fn editor_commands<'a>(
    resolved: &'a Resolved,
    layout: &Layout,
) -> impl Iterator<Item = (Vec<String>, Vec<&'a SourceFile>)> {
    let Resolved { toolchain, project, .. } = resolved;
    project.targets.iter().flat_map(compile::groups).map(|(units, _)| {
        let (host, mode, language) = (&toolchain.host, &project.mode, units.language);
        let mut command = match &toolchain.hip {
            Some(hip) if language.has_device_code() => {
                let backend = backend::of(&hip.device);
                [backend.editor_command(host, &units, mode), backend.prelude(layout)].concat()
            }
            _ => [
                compile::host_command(host, units.compile, mode, language),
                flags::forced_include(units.compile, language),
            ]
            .concat(),
        };
        // A clangd from another install would bring its own built-in headers.
        command.extend(host.resource_dir.iter().map(|folder| format!("-resource-dir={folder}")));
        (command, units.sources)
    })
}
