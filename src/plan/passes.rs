//! One run of a compiler's front end over a source, with the tools that carry its output further.

use super::graph::{Arg, Headers, Pool, Rule, texts};
use super::planner::{Planner, Units};
use crate::base::paths;
use crate::configure::project::{DebugInfo, Mode};
use crate::configure::toolchain::Toolchain;

/// Keeps the checkout's path out of debug information.
pub const RELOCATABLE: &str = "-ffile-compilation-dir=.";

/// Makes `__FILE__` the same for a header that `-include` finds, as `./NAME`, and one that a source includes.
pub const PLAIN_NAMES: &str = "-fmacro-prefix-map=./=";

/// Keeps the store's path out of `__FILE__`, so that every machine makes the same object and can share a remote one.
/// Debug information holds that path anyway.
pub fn hide_store(toolchain: &Toolchain, mode: &Mode) -> Option<String> {
    if !toolchain.host.is_clang || mode.debug != DebugInfo::None {
        return None;
    }
    let payloads = paths::parent(&toolchain.facts.payloads.values().next()?.path);
    // The option ends its first value there.
    if payloads.contains('=') { None } else { Some(format!("-fmacro-prefix-map={payloads}/=")) }
}

pub const HOST: &str = "host";

/// Parts the jobs of `hipgen step pass`.
pub const THEN: &str = "&&";

#[derive(Clone)]
pub struct Pass {
    /// `host`, or the architecture.
    pub name: String,
    /// A driver alone, or clang and `-cc1`.
    pub program: Vec<String>,
    /// What it makes of the source, as in `-c` or `-emit-obj`.
    pub action: String,
    /// All other options, but for those that name the source, the output or the depfile.
    pub options: Vec<Arg>,
    pub output: Arg,
    /// The further jobs, each after `THEN`.
    pub then: Vec<Arg>,
}

impl Pass {
    /// A driver's call that makes a host object.
    pub fn of_driver(command: &[String]) -> Self {
        Self {
            name: HOST.to_owned(),
            program: command[..1].to_vec(),
            action: "-c".to_owned(),
            options: texts(&command[1..]),
            output: Arg::Output(""),
            then: Vec::new(),
        }
    }

    pub fn is_host(&self) -> bool {
        self.name == HOST
    }

    pub fn without_include_folders(mut self) -> Self {
        self.options.retain(|arg| !matches!(arg, Arg::Text(text) if text.starts_with("-I")));
        self
    }

    /// For a pass of `-cc1`. The edge's own words come before the options, and `more` after them.
    /// One with further jobs needs `in_step`.
    pub fn rule(&self, units: &Units, more: Vec<String>) -> Rule {
        let compile = units.compile;
        let mut args = vec![Arg::Text(self.action.clone()), Arg::Extra];
        args.extend_from_slice(&self.options);
        args.extend(texts(more));

        args.extend(texts(compile.has_mutable_headers.then_some("-sys-header-deps")));
        args.extend(texts(["-MT", "pass", "-dependency-file"]));
        args.extend([Arg::Depfile, Arg::Inputs, Arg::Text("-o".into()), self.output.clone()]);
        args.extend_from_slice(&self.then);

        Rule {
            headers: Headers::Depfile,
            pool: if self.is_host() { Pool::Any } else { Pool::Device },
            ..Rule::new(format!("{} {}", units.language.name(), self.name), &self.program, args)
        }
    }
}

/// Has `hipgen step pass` run a rule's jobs. `options` are the step's.
pub fn in_step(planner: &Planner, rule: Rule, options: Vec<String>) -> Rule {
    let program = [words![planner.hipgen, "step", "pass"], options, words!["--"]].concat();
    let args = [vec![Arg::Output("")], texts(rule.program), rule.args].concat();
    Rule { program, args, is_pass: true, ..rule }
}
