//! clang's HIP passes, each as an edge with a depfile of its own.
//!
//! One call runs them all and writes the host pass's depfile alone, so it misses device-only headers.

use super::flags;
use super::graph::{Arg, Edge, Headers, Pool, Rule, RuleId, texts};
use super::planner::{Planner, Units};
use super::precompile::{self, Use};
use crate::configure::project::{Compile, Language, Mode, Source};
use crate::configure::toolchain::HostCompiler;

/// Keeps the checkout's path out of debug information.
pub const RELOCATABLE: &str = "-ffile-compilation-dir=.";

/// Makes `__FILE__` the same for a header that `-include` finds, as `./NAME`, and one that a source includes.
pub const PLAIN_NAMES: &str = "-fmacro-prefix-map=./=";

/// One run of clang's front end over a source.
#[derive(Clone)]
pub struct Pass {
    /// `host`, or the architecture.
    pub name: String,
    /// Ends the output's name.
    pub suffix: String,
    /// The compiler and all its flags, apart from the action and the files.
    pub command: Vec<String>,
    /// `-c` or `-S`.
    pub action: &'static str,
    /// The driver does not hand `-MMD` on to this pass.
    pub drops_depfile: bool,
}

impl Pass {
    pub fn host(host: &HostCompiler, language: &[String], compile: &Compile, mode: &Mode) -> Self {
        let side = words!["--offload-host-only", RELOCATABLE, PLAIN_NAMES];
        Self::plain([&host.cxx, language, &side, &flags::host(compile, mode, Language::Hip)].concat())
    }

    /// A pass that makes a host object.
    pub fn plain(command: Vec<String>) -> Self {
        Self { name: "host".to_owned(), suffix: "o".to_owned(), command, action: "-c", drops_depfile: false }
    }

    pub fn device(
        host: &HostCompiler,
        language: &[String],
        compile: &Compile,
        mode: &Mode,
        arch: &str,
        extension: &str,
    ) -> Self {
        let side = words![
            "--offload-device-only",
            "--no-gpu-bundle-output",
            format!("--offload-arch={arch}"),
            RELOCATABLE,
            PLAIN_NAMES
        ];
        let command = [&host.cxx, language, &side, &flags::device(compile, mode)].concat();
        Self {
            name: arch.to_owned(),
            suffix: format!("{arch}.{extension}"),
            command,
            action: "-c",
            drops_depfile: false,
        }
    }

    pub fn is_host(&self) -> bool {
        self.name == "host"
    }

    /// `more` comes after the pass's flags.
    pub fn rule(&self, compile: &Compile, more: Vec<String>) -> Rule {
        let mut args = texts(more);
        args.extend([
            Arg::Extra,
            Arg::Text(flags::depfile_option(compile).into()),
            Arg::Text("-MF".into()),
            Arg::Depfile,
        ]);
        if self.drops_depfile {
            // Both forms stay, or a compiler cache would not restore the depfile.
            args.extend(texts(["-Xclang", "-dependency-file", "-Xclang"]));
            args.push(Arg::Depfile);
            args.extend(texts(["-Xclang", "-MT", "-Xclang", "pass"]));
            args.extend(texts(["-Xclang", "-sys-header-deps"]).into_iter().filter(|_| compile.mutable));
        }
        // A flag for one side is no mistake on the other.
        args.extend(texts(["-Wno-unused-command-line-argument", self.action]));
        args.extend([Arg::Inputs, Arg::Text("-o".into()), Arg::Output("")]);
        let pool = if self.is_host() { Pool::Any } else { Pool::Device };
        Rule {
            headers: Headers::Depfile,
            pool,
            ..Rule::new(format!("hip {}", self.name), &self.command, args)
        }
    }
}

/// The passes of some units, ready to give each source's edges.
pub struct Passes<'a> {
    units: &'a Units<'a>,
    /// Each with its output's suffix, and the files of its precompiled header.
    rules: Vec<(RuleId, String, Vec<String>)>,
}

impl<'a> Passes<'a> {
    /// The host pass is last. `host_reads_bundle` says that it reads more than headers.
    pub fn new(planner: &mut Planner, units: &'a Units, passes: &[Pass], host_reads_bundle: bool) -> Self {
        let starts = precompile::uses(planner, units, passes, Language::Hip);
        let rule = |(pass, start): (&Pass, Use)| {
            let rule = pass.rule(units.compile, start.flags);
            let id = if pass.is_host() && host_reads_bundle {
                planner.keyed(rule)
            } else {
                planner.cacheable(rule)
            };
            (id, pass.suffix.clone(), start.inputs)
        };
        Self { units, rules: passes.iter().zip(starts).map(rule).collect() }
    }

    /// One edge for each pass, in order.
    pub fn edges(&self, source: &Source) -> Vec<Edge> {
        let id = format!("-cuid={}", self.units.unit_id(source));
        let edges = self
            .rules
            .iter()
            .map(|(rule, suffix, inputs)| self.units.edge(*rule, source, suffix).implicit(inputs));
        edges.map(|edge| edge.extra([&id])).collect()
    }

    /// Adds those edges as they are, and returns their files.
    pub fn add(&self, planner: &mut Planner, source: &Source) -> Vec<String> {
        self.edges(source).into_iter().map(|edge| planner.intermediate(edge)).collect()
    }
}

/// The host pass, which is what an editor shows.
pub fn editor_command(
    host: &HostCompiler,
    language: &[String],
    compile: &Compile,
    mode: &Mode,
) -> Vec<String> {
    [Pass::host(host, language, compile, mode).command, flags::forced_include(compile, Language::Hip)]
        .concat()
}
