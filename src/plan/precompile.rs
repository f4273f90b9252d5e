//! The edges that precompile a header for each pass, and decide whether the pass loads it.

use itertools::Itertools;

use super::graph::{Arg, Edge, Headers, Pool, Rule, texts};
use super::passes::Pass;
use super::planner::{Planner, Units, escape};
use super::{flags, launcher};
use crate::configure::project::{PchContent, Precompiled, SourceFile};

/// What a pass needs in order to use a precompiled header.
#[derive(Default)]
pub struct Use {
    /// They come after the source's own.
    pub flags: Vec<String>,
    pub inputs: Vec<String>,
}

/// The front end's option that skips what a source's precompiled header stands for.
pub fn skip_preamble(source: &SourceFile) -> Option<String> {
    if source.preamble_bytes == 0 {
        return None;
    }
    Some(format!("-preamble-bytes={},1", source.preamble_bytes))
}

/// For each pass, how it starts with the units' header, precompiled or not. The host's is last.
pub fn uses(planner: &mut Planner, units: &Units, passes: &[Pass]) -> Vec<Use> {
    let forced = flags::forced_include(units.compile, units.language);
    let Some(pch) = &units.sources[0].pch else {
        return passes.iter().map(|_| Use { flags: forced.clone(), inputs: Vec::new() }).collect();
    };

    let preamble = format!("{}/preambles/{}.cpp", planner.layout.state_dir(), pch.name);
    let lines = pch.includes.iter().map(|header| format!("#include {header}\n"));
    planner.graph.files.insert(preamble.clone(), lines.collect());

    let mut edges = PchEdges { planner, units, pch, preamble, forced: &forced };
    let files = passes.iter().map(|pass| edges.precompile(pass)).collect_vec();
    let mut uses = Vec::new();
    for (index, (pass, file)) in passes.iter().zip(&files).enumerate() {
        let is_last = index + 1 == passes.len();
        let response_file = edges.flags(pass, file, if is_last { Some(&files[..index]) } else { None });
        let flags = [forced.clone(), words![format!("@{response_file}")]].concat();
        uses.push(Use { flags, inputs: vec![file.clone(), response_file] });
    }
    uses
}

struct PchEdges<'e, 'a> {
    planner: &'e mut Planner<'a>,
    units: &'e Units<'e>,
    pch: &'e Precompiled,
    preamble: String,
    forced: &'e [String],
}

impl PchEdges<'_, '_> {
    fn precompile(&mut self, pass: &Pass) -> String {
        let name = self.name(pass, "pch");
        if let Some(known) = self.planner.precompiled.get(&name) {
            return known.clone();
        }

        // hipgen's own headers count as the toolchain's.
        let mut toolchain = self.planner.toolchain.header_folders();
        toolchain.push(self.planner.layout.state_dir().into());
        let mut options = words![format!("--preamble={}", self.preamble)];
        options.extend(toolchain.iter().map(|folder| format!("--toolchain={folder}")));
        options.extend(launcher::cache_option(self.planner));
        if self.units.compile.has_mutable_headers {
            options.push("--system-deps".to_owned());
        }
        if matches!(self.pch.content, PchContent::Any { .. }) {
            options.push("--check".to_owned());
        }

        let rule = Rule {
            label: format!("precompile {}", pass.name),
            headers: Headers::Depfile,
            pool: if pass.is_host() { Pool::Any } else { Pool::Device },
            ..self.rule("precompile", options, pass)
        };
        let edge = Edge::new(self.planner.tool(rule), name.clone(), vec![self.preamble.clone()]);
        let edge = match self.pch.content {
            PchContent::Toolchain { .. } => edge,
            PchContent::Any { .. } => edge.order_only(self.units.target.order_only()),
        };

        // Another build may have the same edge already.
        let index = self.planner.graph.edges.len();
        let file = self.add(name, edge);
        if let Some(edge) = self.planner.graph.edges.get_mut(index) {
            edge.more.get_or_insert_default().outputs.push(assessment(&file));
        }
        file
    }

    /// The last pass also gets the `earlier` passes' files.
    fn flags(&mut self, pass: &Pass, file: &str, earlier: Option<&[String]>) -> String {
        let name = self.name(pass, "flags");
        if let Some(known) = self.planner.precompiled.get(&name) {
            return known.clone();
        }

        let mut options = words![format!("--pch={file}")];
        let mut inputs = vec![assessment(file)];
        let compare = format!("--preamble={}", self.preamble);
        let mut folders = Vec::new();
        match &self.pch.content {
            PchContent::Toolchain { users_folders } if users_folders.is_empty() => {}
            // If no header is found in any of these folders, none is found in some of them.
            PchContent::Toolchain { users_folders } => {
                options.push(compare);
                folders.extend(users_folders.iter().map(|folder| format!("-I{folder}")));
            }
            PchContent::Any { header } => {
                options.push(compare);
                // The host registers the device's variables, and only the device's check shows that one is lost.
                if let Some(earlier) = earlier {
                    options.push(format!("--header={header}"));
                    options.extend(earlier.iter().map(|file| format!("--sibling={file}")));
                    inputs.extend(earlier.iter().map(|file| assessment(file)));
                }
            }
        }

        let mut rule =
            Rule { label: format!("check {}", pass.name), ..self.rule("pch-flags", options, pass) };
        rule.args.extend(texts(folders));
        let edge = Edge::new(self.planner.tool(rule), name.clone(), inputs);
        self.add(name, edge)
    }

    fn rule(&self, step: &str, mut options: Vec<String>, pass: &Pass) -> Rule {
        options.extend(self.pch.folder.iter().map(|folder| format!("--folder={folder}")));
        let program = [words![self.planner.hipgen, "step", step], options, words!["--"]].concat();

        let pass = match self.pch.content {
            PchContent::Toolchain { .. } => pass.clone().without_include_folders(),
            PchContent::Any { .. } => pass.clone(),
        };
        let args = [vec![Arg::Output("")], texts(pass.program), pass.options, texts(self.forced)].concat();
        Rule { program, args, restat: true, ..Rule::default() }
    }

    fn name(&self, pass: &Pass, extension: &str) -> String {
        let mut name = format!("pch/{}/", self.pch.name);
        escape(&format!("{}.{extension}", pass.name), &mut name);
        name
    }

    /// Other targets find the file by its name.
    fn add(&mut self, name: String, edge: Edge) -> String {
        let file = self.planner.intermediate(edge);
        self.planner.precompiled.insert(name, file.clone());
        file
    }
}

/// Where `hipgen step precompile` says whether the header can be used.
fn assessment(pch: &str) -> String {
    format!("{pch}.json")
}
