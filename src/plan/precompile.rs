//! The edges that precompile a header for a pass, and check it.

use itertools::Itertools;

use super::flags;
use super::graph::{Arg, Edge, Rule};
use super::passes::Pass;
use super::planner::{Planner, Units, escape};
use crate::base::words::quote;
use crate::configure::project::{Include, Language, Precompiled};

/// clang stores a header's absolute path. With this as its working folder, the file moves with the checkout.
const HERE: &str = "/proc/self/cwd";

/// What a pass needs in order to use a precompiled header.
#[derive(Default)]
pub struct Use {
    pub flags: Vec<String>,
    pub inputs: Vec<String>,
}

/// For each pass, how it starts with the units' header, precompiled or not.
pub fn uses(planner: &mut Planner, units: &Units, passes: &[Pass], language: Language) -> Vec<Use> {
    let forced = flags::forced_include(units.compile, language);
    let Some(pch) = &units.sources[0].pch else {
        return passes.iter().map(|_| Use { flags: forced.clone(), inputs: Vec::new() }).collect();
    };
    let mut edges = Edges::new(planner, units, pch);
    let files = passes.iter().map(|pass| edges.precompile(pass)).collect_vec();
    // The fault that the check finds is in the device's variables, which the host registers.
    let checked = passes.iter().zip(&files).filter(|(pass, _)| pch.is_own && !pass.is_host());
    let pairs = checked.map(|(pass, file)| (&pass.name, edges.compile_alone(pass, file))).collect_vec();
    let each = |(pass, file): (&Pass, String)| {
        let compared = pairs.iter().filter(|(arch, _)| pass.is_host() || **arch == pass.name);
        let compared = compared.flat_map(|(_, pair)| pair.clone()).unique().collect_vec();
        if compared.is_empty() {
            return Use { flags: loading(pass, &file), inputs: vec![file] };
        }
        let verdict = edges.verdict(pass, &file, &forced, compared);
        Use { flags: words![format!("@{verdict}")], inputs: vec![file, verdict] }
    };
    passes.iter().zip(files).map(each).collect()
}

fn loading(pass: &Pass, file: &str) -> Vec<String> {
    let maps = ["debug", "macro"].map(|kind| format!("-f{kind}-prefix-map={HERE}/="));
    [pass.frontend(words!["-include-pch", file]), maps.to_vec()].concat()
}

struct Edges<'e, 'a> {
    planner: &'e mut Planner<'a>,
    units: &'e Units<'e>,
    pch: &'e Precompiled,
    /// An empty source, which `-include` fills.
    source: String,
    includes: Vec<String>,
}

impl<'e, 'a> Edges<'e, 'a> {
    fn new(planner: &'e mut Planner<'a>, units: &'e Units, pch: &'e Precompiled) -> Self {
        let folder = planner.layout.state_dir();
        let mut file = |name: String, text: String| {
            planner.graph.files.insert(format!("{folder}/{name}"), text);
            format!("{folder}/{name}")
        };
        let source = file("empty.cpp".to_owned(), String::new());
        // `-include` looks in the working folder first, so an angled name goes through a file.
        let path = |include: &Include| match include {
            Include::Path(path) => path.strip_prefix("./").unwrap_or(path).to_owned(),
            Include::Angled(name) => {
                let mut escaped = "include-".to_owned();
                escape(name, &mut escaped);
                file(escaped, format!("#include <{name}>\n"))
            }
        };
        let includes = pch.includes.iter().map(path).flat_map(|path| words!["-include", path]).collect();
        Self { planner, units, pch, source, includes }
    }

    fn precompile(&mut self, pass: &Pass) -> String {
        let shared = if self.pch.is_own { pass.clone() } else { pass.clone().without_include_folders() };
        let flags = [self.includes.clone(), pass.frontend(words!["-fno-pch-timestamp"])].concat();
        let mut rule = self.rule("precompile", &shared.front_end("-emit-pch"), flags);
        rule.env.push(("PWD".to_owned(), HERE.to_owned()));
        self.add(rule, pass, "pch", |edge| edge)
    }

    /// The header alone, as assembly, without and with its precompiled form.
    fn compile_alone(&mut self, pass: &Pass, file: &str) -> [String; 2] {
        let (assembly, quiet) = (pass.front_end("-S"), words!["-debug-info-kind=line-directives-only", "-w"]);
        let plain = self.rule("check", &assembly, [self.includes.clone(), quiet.clone()].concat());
        let loaded = self.rule("check", &assembly, [loading(pass, file), quiet].concat());
        [
            self.add(plain, pass, "plain.s", |edge| edge),
            self.add(loaded, pass, "loaded.s", |edge| edge.implicit([file])),
        ]
    }

    /// A file of flags: those that load the header if each pair is equal, and else `otherwise`.
    fn verdict(&mut self, pass: &Pass, file: &str, otherwise: &[String], pairs: Vec<String>) -> String {
        let line = |flags: &[String]| flags.iter().map(|flag| quote(flag)).join(" ");
        let (Include::Path(header) | Include::Angled(header)) =
            self.pch.includes.last().cloned().unwrap_or(Include::Angled("the wrapper".into()));
        let header = if pass.is_host() { "" } else { &header };
        let extra = words![
            format!("--header={header}"),
            format!("--equal={}", line(&loading(pass, file))),
            format!("--otherwise={}", line(otherwise))
        ];
        let rule = Rule {
            restat: true,
            ..self.planner.step("check", "pch-verdict", [Arg::Extra, Arg::Output(""), Arg::Inputs])
        };
        self.add(rule, pass, "flags", |edge| Edge { inputs: pairs, ..edge }.extra(extra))
    }

    fn rule(&self, label: &str, pass: &Pass, mut flags: Vec<String>) -> Rule {
        flags.extend(pass.frontend(words!["-cuid=pch"]));
        Rule { label: format!("{label} {}", pass.name), ..pass.rule(self.units.compile, flags) }
    }

    /// Adds an edge unless another target has, and returns its output.
    fn add(&mut self, rule: Rule, pass: &Pass, extension: &str, finish: impl FnOnce(Edge) -> Edge) -> String {
        let mut name = format!("pch/{}/", self.pch.name);
        escape(&format!("{}.{extension}", pass.name), &mut name);
        if let Some(known) = self.planner.precompiled.get(&name) {
            return known.clone();
        }
        let waits = self.units.target.order_only().iter().filter(|_| self.pch.is_own);
        let edge = finish(
            Edge::new(self.planner.tool(rule), name.clone(), vec![self.source.clone()]).order_only(waits),
        );
        let file = self.planner.intermediate(edge);
        self.planner.precompiled.insert(name, file.clone());
        file
    }
}
