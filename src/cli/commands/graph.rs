//! `hipgen graph`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use itertools::Itertools;

use super::named;
use crate::base::error::Result;
use crate::configure::project::{Kind, Target};
use crate::driver;
use crate::driver::generation::Resolved;
use crate::driver::invocation::{Common, Invocation};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Draw only these targets and what they depend on
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// The language of the drawing
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    /// For Graphviz
    #[default]
    Dot,
    /// For Markdown on GitHub and GitLab
    Mermaid,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let generation = driver::resolve(Invocation::recorded(common)?)?;
    let Resolved { build, project, .. } = &generation.builds[0];
    let targets = &project.targets;
    let named = args.targets.iter().map(|name| Ok(&named::find(targets.iter(), name, "target")?.label));
    let named = named.collect::<Result<Vec<_>>>()?;

    let mut drawn = BTreeSet::new();
    // Each target comes after what it depends on.
    for (index, target) in targets.iter().enumerate().rev() {
        if drawn.contains(&index) || named.contains(&&target.label) || (named.is_empty() && target.is_own) {
            drawn.extend(target.deps.iter().map(|dep| dep.target).chain([index]));
        }
    }

    let nodes = drawn.into_iter().rev().map(|index| (index, &targets[index])).collect_vec();
    super::print(match args.format {
        Format::Dot => dot(&build.name, &nodes),
        Format::Mermaid => mermaid(&nodes),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// What a target is, its shape in DOT, and its brackets in Mermaid.
fn look(target: &Target) -> (&'static str, &'static str, [&'static str; 2]) {
    let (kind, shape, brackets) = match target.kind {
        Kind::Bin => ("program", "box", ["[", "]"]),
        Kind::Test => ("test", "box", ["[", "]"]),
        Kind::Static => ("static library", "ellipse", ["([", "])"]),
        Kind::Shared => ("shared library", "ellipse", ["([", "])"]),
        Kind::Module => ("module", "ellipse", ["([", "])"]),
        Kind::Headers => ("headers", "ellipse", ["([", "])"]),
        Kind::CodeObject => ("code object", "component", ["[[", "]]"]),
        Kind::Generator => ("generator", "parallelogram", ["[/", "/]"]),
        Kind::External => ("external", "hexagon", ["{{", "}}"]),
    };
    (if target.skipped().is_some() { "skipped" } else { kind }, shape, brackets)
}

/// Each user, what it depends on, and whether it passes that on.
fn arrows(nodes: &[(usize, &Target)]) -> Vec<(usize, usize, bool)> {
    let deps = nodes.iter().flat_map(|(user, target)| target.deps.iter().map(|dep| (*user, *dep)));
    let public_first = deps.sorted_by_key(|(_, dep)| !dep.public);
    public_first
        .unique_by(|(user, dep)| (*user, dep.target))
        .map(|(user, dep)| (user, dep.target, dep.public))
        .collect()
}

fn dot(build: &str, nodes: &[(usize, &Target)]) -> String {
    // Graphviz reads entities and backslashes inside quotes.
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    let boxes = nodes.iter().map(|(index, target)| {
        let (kind, shape, _) = look(target);
        format!("  t{index} [label=\"{}\\n{kind}\", shape={shape}];\n", escape(&target.label))
    });
    let lines = arrows(nodes).into_iter().map(|(user, used, public)| {
        format!("  t{user} -> t{used}{};\n", if public { "" } else { " [style=dashed]" })
    });
    format!("digraph \"{}\" {{\n  rankdir=LR;\n{}}}\n", escape(build), boxes.chain(lines).join(""))
}

fn mermaid(nodes: &[(usize, &Target)]) -> String {
    // A label is read as HTML and as Markdown.
    let escape = |c: char| {
        let is_plain = c.is_alphanumeric() || matches!(c, '.' | '-' | '/');
        if is_plain { c.to_string() } else { format!("#{};", u32::from(c)) }
    };
    let boxes = nodes.iter().map(|(index, target)| {
        let (kind, _, [open, close]) = look(target);
        format!("  t{index}{open}\"{}<br>{kind}\"{close}\n", target.label.chars().map(escape).join(""))
    });
    let lines = arrows(nodes)
        .into_iter()
        .map(|(user, used, public)| format!("  t{user} {} t{used}\n", if public { "-->" } else { "-.->" }));
    format!("flowchart LR\n{}", boxes.chain(lines).join(""))
}
