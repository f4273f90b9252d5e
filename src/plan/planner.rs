//! What the parts of the plan share while they add one build's edges.

use std::collections::HashMap;
use std::fmt::Write;

use super::clang::Pipelines;
use super::graph::{Arg, Edge, Graph, Headers, Rule, RuleId};
use super::launcher;
use crate::base::paths::{self, AbsolutePath, NinjaPath};
use crate::configure::layout::Layout;
use crate::configure::project::{Compile, Language, Project, SourceFile, Target};
use crate::configure::toolchain::Toolchain;
use crate::configure::world::World;

pub struct Planner<'a> {
    pub graph: &'a mut Graph,
    pub toolchain: &'a Toolchain,
    pub project: &'a Project,
    pub layout: &'a Layout,
    /// The build's folder.
    pub folder: NinjaPath,
    /// The same, with no link in its path.
    pub real_folder: AbsolutePath,
    /// The path of this program, which does the steps that no compiler does.
    pub hipgen: &'a str,
    pub world: &'a dyn World,
    pub pipelines: Pipelines,
    /// The files of precompiled headers, which targets share, by their names in the build's folder.
    pub precompiled: HashMap<String, String>,
    /// The objects of each whole archive, by its file.
    pub members: HashMap<String, Vec<String>>,
}

/// Sources of one target that have the same language, settings and precompiled header.
pub struct Units<'a> {
    pub target: &'a Target,
    pub language: Language,
    pub compile: &'a Compile,
    pub sources: Vec<&'a SourceFile>,
    /// Each source's files then have a folder of their own.
    pub keeps_temporaries: bool,
}

impl Planner<'_> {
    /// A rule that runs one of the toolchain's tools.
    pub fn tool(&mut self, mut rule: Rule) -> RuleId {
        // A toolchain that is replaced in place gives a different command line.
        rule.env.extend(self.toolchain.identity.iter().map(|it| ("HIPGEN_TOOLCHAIN".to_owned(), it.clone())));
        if rule.headers == Headers::Depfile && !rule.is_pass {
            rule.wrapper = words![self.hipgen, "step", "paint", "--"];
        }
        // Ninja prints the command of an edge that fails, and clang's own jobs would fill the screen.
        let runs_jobs = rule.args.iter().any(|arg| matches!(arg, Arg::Common(_)));
        rule.response_file |= rule.is_pass && runs_jobs;
        self.graph.rule(rule)
    }

    /// A rule that compiles, under the launcher. A cache must be able to see all that the command reads.
    pub fn cacheable(&mut self, rule: Rule) -> RuleId {
        self.tool(launcher::launch(self, rule))
    }

    /// A rule that reads more than a cache can see. It runs only under a launcher that hipgen can give a key to.
    pub fn keyed(&mut self, rule: Rule) -> RuleId {
        if launcher::is_known_cache(&self.toolchain.launcher) {
            self.cacheable(rule)
        } else {
            self.tool(rule)
        }
    }

    /// A rule that runs `hipgen step NAME`.
    pub fn step(&self, label: &str, name: &str, args: impl IntoIterator<Item = Arg>) -> Rule {
        Rule::new(label, &words![self.hipgen, "step", name], args)
    }

    /// An edge, with no output yet, that copies the device code out of an object.
    pub fn extraction(&mut self, object: String) -> Edge {
        let rule = self.step("bundle", "extract-device-code", [Arg::Inputs, Arg::Output("")]);
        Edge::new(self.graph.rule(rule), String::new(), vec![object])
    }

    /// Puts files in the `bin` of a folder that is named for them, so that a change reruns their users.
    pub fn tool_folder<const N: usize>(&mut self, files: [(&str, String); N]) -> String {
        let hash = blake3::hash(format!("{files:?}").as_bytes());
        let folder = format!("{}/tools-{:.8}", self.layout.state_dir(), hash.to_hex());
        self.graph.files.extend(files.map(|(name, text)| (format!("{folder}/bin/{name}"), text)));
        folder
    }

    /// Adds an edge whose output is named from the build's folder, and returns the file to use.
    pub fn intermediate(&mut self, edge: Edge) -> String {
        self.graph.share(&self.folder, edge)
    }
}

impl Units<'_> {
    /// An edge that compiles a source to its object's name plus `suffix`.
    pub fn edge(&self, rule: RuleId, source: &SourceFile, suffix: &str) -> Edge {
        Edge::new(rule, self.object(source, suffix), vec![source.path.to_string()])
            .order_only(generated_headers(self.target))
    }

    /// A name that keeps the source's folder and extension, and holds nothing that a tool splits at.
    pub fn object(&self, source: &SourceFile, suffix: &str) -> String {
        let mut name =
            String::with_capacity(self.target.label.len() + source.identity.len() + suffix.len() + 8);
        name.extend(["obj/", &self.target.label]);
        for part in source.identity.split('/') {
            name.push('/');
            match part {
                ".." => name.push_str("@up"),
                "" => name.push_str("@root"),
                "<generated>" => name.push_str("@gen"),
                _ => escape(part, &mut name),
            }
        }
        if self.keeps_temporaries {
            name = format!("{name}.temps/{}", paths::file_name(&name));
        }
        name.push('.');
        escape(suffix, &mut name);
        name
    }

    /// Names the source's symbols apart from all others' in a program, whichever project they are from,
    /// and alike in every checkout.
    pub fn unit_id(&self, source: &SourceFile) -> String {
        let Target { project, label, .. } = self.target;
        blake3::hash(format!("{project}\n{label}\n{}", source.identity).as_bytes()).to_hex()[..16].to_owned()
    }
}

/// One name for all that the target's sources may include, so that each edge need not list them.
pub fn generated_headers(target: &Target) -> Option<String> {
    if target.order_only().is_empty() {
        return None;
    }
    Some(format!("{} (generated headers)", target.output()?))
}

pub fn escape(text: &str, name: &mut String) {
    for c in text.chars() {
        if c.is_ascii_alphanumeric() || !c.is_ascii() || matches!(c, '_' | '.' | '-' | '+') {
            name.push(c);
        } else {
            write!(name, "@{:02X}", c as u8).expect("a string takes any text");
        }
    }
}
