//! Edges of argv, inputs and outputs.

use std::collections::HashMap;
use std::slice;

use indexmap::{IndexMap, IndexSet};

use super::flags::follows_output_path;

/// Linux refuses an argument of 128 KiB, and ninja gives the shell a whole command as one.
const LONGEST_COMMAND: usize = 100_000;

/// A command's word, or a place for words of the edge's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Text(String),
    Inputs,
    /// The output's path, after this text.
    Output(&'static str),
    /// The output's path, between these texts.
    AroundOutput(String, String),
    Depfile,
    Extra,
    /// An index into `Graph::common`.
    Common(usize),
}

pub fn texts(words: impl IntoIterator<Item = impl Into<String>>) -> Vec<Arg> {
    words.into_iter().map(|word| Arg::Text(word.into())).collect()
}

/// `OPTIONS INPUTS -o OUTPUT`, as a compiler's driver takes them.
pub fn inputs_to_output(options: &[&str]) -> Vec<Arg> {
    let mut args = texts(options.iter().copied());
    args.extend([Arg::Inputs, Arg::Text("-o".to_owned()), Arg::Output("")]);
    args
}

/// How a command reports the headers that it read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Headers {
    #[default]
    None,
    Depfile,
    /// On standard output, as MSVC does.
    Printed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Pool {
    #[default]
    Any,
    Device,
    Console,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rule {
    /// What the progress line says before the output, as in `hip gfx90a`.
    pub label: String,
    /// A step that runs the rest of the command.
    pub wrapper: Vec<String>,
    /// The launcher, if any, and the tool.
    pub program: Vec<String>,
    pub args: Vec<Arg>,
    pub env: Vec<(String, String)>,
    /// Tests and generators are the user's own programs, and keep the variables that compilers must not see.
    pub keeps_environment: bool,
    pub headers: Headers,
    pub pool: Pool,
    /// A remote server may run it.
    pub is_pass: bool,
    /// The command may leave its output as it was.
    pub restat: bool,
    /// The tool adds to an old output, so that is removed first.
    pub appends: bool,
    /// `args` go in a file.
    pub response_file: bool,
    /// What goes before the program then, if that takes no `@FILE`.
    pub response_adapter: Vec<String>,
    /// A command that is then given the output, and may refuse it.
    pub check: Vec<String>,
}

impl Rule {
    /// `command` is a tool and its first arguments.
    pub fn new(label: impl Into<String>, command: &[String], args: impl IntoIterator<Item = Arg>) -> Self {
        let args = texts(&command[1..]).into_iter().chain(args).collect();
        Self { label: label.into(), program: command[..1].to_vec(), args, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RuleId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub rule: RuleId,
    pub output: String,
    pub inputs: Vec<String>,
    /// Boxed, since most edges have none of it and there may be 100,000 of them.
    pub more: Option<Box<More>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct More {
    pub outputs: Vec<String>,
    /// Inputs that are not among `Arg::Inputs`.
    pub implicit: Vec<String>,
    /// Built first, with no rerun when they change.
    pub order_only: Vec<String>,
    pub extra: Vec<String>,
}

impl Edge {
    pub fn new(rule: RuleId, output: String, inputs: Vec<String>) -> Self {
        Self { rule, output, inputs, more: None }
    }

    pub fn implicit(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(paths, |more| &mut more.implicit)
    }

    pub fn order_only(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(paths, |more| &mut more.order_only)
    }

    pub fn extra(self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(words, |more| &mut more.extra)
    }

    pub fn outputs(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(paths, |more| &mut more.outputs)
    }

    pub fn every_output(&self) -> impl Iterator<Item = &String> {
        [&self.output].into_iter().chain(self.more.iter().flat_map(|more| &more.outputs))
    }

    fn with(
        mut self,
        items: impl IntoIterator<Item = impl Into<String>>,
        list: fn(&mut More) -> &mut Vec<String>,
    ) -> Self {
        items.into_iter().for_each(|item| list(self.more.get_or_insert_default()).push(item.into()));
        self
    }
}

/// What each of a rule's edges would otherwise work out again.
struct RuleTraits {
    length: usize,
    is_shareable: bool,
}

#[derive(Default)]
pub struct Graph {
    pub rules: IndexSet<Rule>,
    /// Runs of words that many rules have, kept once.
    pub common: IndexSet<Vec<String>>,
    pub edges: Vec<Edge>,
    /// Names that stand for several files.
    pub aliases: IndexMap<String, Vec<String>>,
    /// Inputs that hipgen writes when it generates, with their text. A script is made executable.
    pub files: IndexMap<String, String>,
    rule_traits: Vec<RuleTraits>,
    /// With several builds: each intermediate edge, without its build's folder, and the file that it makes.
    shared: Option<HashMap<Edge, String>>,
}

impl Graph {
    pub fn new(shares: bool) -> Self {
        Self { shared: shares.then(HashMap::new), ..Self::default() }
    }

    /// Stands for these words, if there are any.
    pub fn common(&mut self, words: Vec<String>) -> Option<Arg> {
        (!words.is_empty()).then(|| Arg::Common(self.common.insert_full(words).0))
    }

    pub fn rule(&mut self, rule: Rule) -> RuleId {
        let (index, is_new) = self.rules.insert_full(rule);
        if is_new {
            let words = || self.fixed_words(&self.rules[index]);
            let length = words().map(|word| word.len() + 3).sum();
            let is_shareable = self.shared.is_some() && !words().any(|word| follows_output_path(word));
            self.rule_traits.push(RuleTraits { length, is_shareable });
        }
        RuleId(index)
    }

    fn fixed_words<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = &'a String> {
        rule.args.iter().flat_map(|arg| match arg {
            Arg::Text(text) | Arg::AroundOutput(text, _) => slice::from_ref(text),
            Arg::Common(index) => &self.common[*index],
            _ => &[],
        })
    }

    /// An edge's program and arguments, were this its output.
    pub fn words(&self, edge: &Edge, output: &str) -> Vec<String> {
        let rule = &self.rules[edge.rule.0];
        let words = rule.args.iter().flat_map(|arg| match arg {
            Arg::Text(text) => words![text],
            Arg::Inputs => edge.inputs.clone(),
            Arg::Output(before) => words![format!("{before}{output}")],
            Arg::AroundOutput(before, after) => words![format!("{before}{output}{after}")],
            Arg::Depfile => words![format!("{output}.d")],
            Arg::Extra => edge.more.iter().flat_map(|more| more.extra.clone()).collect(),
            Arg::Common(index) => self.common[*index].clone(),
        });
        rule.program.iter().cloned().chain(words).collect()
    }

    /// Adds an edge, and returns its output.
    pub fn add(&mut self, mut edge: Edge) -> String {
        let words = edge.inputs.iter().chain(edge.more.iter().flat_map(|more| &more.extra));
        if self.rule_traits[edge.rule.0].length + words.map(|word| word.len() + 3).sum::<usize>()
            > LONGEST_COMMAND
        {
            let rule = self.rules[edge.rule.0].clone();
            let program = [&rule.response_adapter[..], &rule.program].concat();
            edge.rule = self.rule(Rule { response_file: true, program, ..rule });
        }
        let output = edge.output.clone();
        self.edges.push(edge);
        output
    }

    /// Adds an edge whose output goes under `folder`, unless another build has the same edge.
    /// Returns the file to use.
    pub fn share(&mut self, folder: &str, edge: Edge) -> String {
        let output = [folder, "/", &edge.output].concat();
        if let Some(shared) = &mut self.shared
            && self.rule_traits[edge.rule.0].is_shareable
        {
            if let Some(known) = shared.get(&edge) {
                return known.clone();
            }
            shared.insert(edge.clone(), output.clone());
        }
        self.add(Edge { output, ..edge })
    }
}
