//! Writes a graph in ninja's syntax.

use std::io::{Error, Result, Write};

use itertools::Itertools;

use super::regeneration::Regeneration;
use crate::base::words::quote;
use crate::plan::graph::{Arg, Edge, Graph, Headers, Pool, Rule};
use crate::plan::{self, aliases};

pub struct NinjaFile<'a> {
    /// Comment lines.
    pub header: String,
    pub graph: &'a Graph,
    pub state_dir: String,
    pub device_jobs: usize,
    pub remote: Option<RemotePools>,
    pub regeneration: &'a Regeneration,
}

/// With a remote server, ninja runs far more jobs than this machine could, so every rule has a pool.
#[derive(Clone, Copy)]
pub struct RemotePools {
    pub remote_jobs: usize,
    pub local_jobs: usize,
}

impl NinjaFile<'_> {
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        self.check()?;
        writeln!(out, "{}\nninja_required_version = {}", self.header, required_version(self.graph))?;
        writeln!(out, "builddir = {}", value(&self.state_dir))?;
        let script = format!("./{}", plan::isolation_script(&self.state_dir));
        writeln!(out, "isolate = . {};\n", value(&quote(&script)))?;
        writeln!(out, "pool device\n  depth = {}\n", self.device_jobs)?;
        if let Some(RemotePools { remote_jobs, local_jobs }) = self.remote {
            writeln!(out, "pool remote\n  depth = {remote_jobs}\n\npool local\n  depth = {local_jobs}\n")?;
        }

        // If hipgen has been moved, the one on `PATH` takes over.
        let hipgen =
            format!("\"$$(command -v {} || echo hipgen)\"", value(&quote(&self.regeneration.program)));
        writeln!(out, "rule regenerate\n  command = exec {hipgen} step regenerate")?;
        writeln!(out, "  description = hipgen\n  generator = 1\n  restat = 1\n  pool = console")?;
        out.write_all(b"build build.ninja: regenerate")?;
        paths(out, " |", &self.regeneration.inputs)?;
        // With an edge of its own, a deleted input regenerates and does not fail.
        out.write_all(b"\nbuild")?;
        paths(out, "", &self.regeneration.inputs)?;
        out.write_all(b": phony\n\n")?;

        for (index, words) in self.graph.common.iter().enumerate() {
            writeln!(out, "words{index} = {}\n", command(words))?;
        }
        for (index, rule) in self.graph.rules.iter().enumerate() {
            write_rule(out, index, rule, self.remote.is_some())?;
        }
        let names = (0..self.graph.rules.len()).map(|index| format!(": r{index}")).collect_vec();
        self.graph.edges.iter().try_for_each(|edge| write_edge(out, edge, &names[edge.rule.0]))?;

        for (name, files) in &self.graph.aliases {
            out.write_all(b"build")?;
            path(out, name)?;
            out.write_all(b": phony")?;
            paths(out, "", files)?;
            out.write_all(b"\n")?;
        }
        writeln!(out, "default {}", aliases::DEFAULT)
    }

    /// Earlier stages refuse line breaks with a place. This catches those of pkg-config and the command line.
    fn check(&self) -> Result<()> {
        let ruled = self.graph.rules.iter().flat_map(|rule| {
            let args =
                rule.args.iter().filter_map(|arg| if let Arg::Text(text) = arg { Some(text) } else { None });
            rule.program.iter().chain(args).chain(rule.env.iter().map(|(_, text)| text))
        });
        let extra = self.graph.edges.iter().flat_map(|edge| &edge.more).flat_map(|more| &more.extra);
        ruled
            .chain(extra)
            .chain(self.graph.common.iter().flatten())
            .find(|word| word.contains(['\n', '\r']))
            .map_or(Ok(()), |word| Err(refusal(word)))
    }
}

/// Before 1.13, ninja cuts a depfile's paths at these characters.
fn required_version(graph: &Graph) -> &'static str {
    let is_cut = |text: &String| text.bytes().any(|byte| matches!(byte, b'\'' | b'"' | b'&' | b'?'));

    let inputs = graph.edges.iter().flat_map(|edge| &edge.inputs);
    let folders = graph.rules.iter().flat_map(|rule| &rule.args).filter_map(|arg| match arg {
        Arg::Text(text) if text.starts_with("-I") => Some(text),
        _ => None,
    });
    if inputs.chain(folders).any(is_cut) { "1.13" } else { "1.10" }
}

fn write_rule(out: &mut dyn Write, index: usize, rule: &Rule, is_remote: bool) -> Result<()> {
    let arg = |arg: &Arg| match arg {
        Arg::Text(text) => value(&quote(text)),
        Arg::Inputs => "$in".to_owned(),
        Arg::Output(before) => format!("{before}$out"),
        Arg::AroundOutput(before, after) => format!("{}${{out}}{}", affix(before), affix(after)),
        Arg::Common(index) => format!("$words{index}"),
        Arg::Depfile => "$out.d".to_owned(),
        Arg::Extra => "$extra".to_owned(),
    };
    let args = rule.args.iter().map(arg).join(" ");

    let env = rule.env.iter().map(|(name, text)| format!("{name}={} ", value(&quote(text)))).join("");
    let isolate = if rule.keeps_environment { "" } else { "$isolate " };
    let remove = if rule.appends { "command -p rm -f $out && " } else { "" };
    let (exec, check) = match rule.check.as_slice() {
        [] => ("exec ", String::new()),
        check => ("", format!(" && exec {} $out", command(check))),
    };
    let program = command(&[&rule.wrapper[..], &rule.program].concat());

    write!(out, "rule r{index}\n  command = {isolate}{remove}{env}{exec}{program} ")?;
    if rule.response_file {
        writeln!(out, "@$out.rsp{check}\n  rspfile = $out.rsp\n  rspfile_content = {args}")?;
    } else {
        writeln!(out, "{args}{check}")?;
    }
    writeln!(out, "  description = {} $out", value(&rule.label))?;

    out.write_all(match rule.headers {
        // With `deps`, ninja records each output's date, and reruns an edge whose output was written after that:
        // by a run that was killed before ninja could log its command. A missing depfile is an empty one.
        Headers::None => b"  depfile = $builddir/none.d\n  deps = gcc\n",
        Headers::Depfile => b"  depfile = $out.d\n  deps = gcc\n",
        Headers::Printed => b"  deps = msvc\n",
    })?;
    out.write_all(match rule.pool {
        _ if is_remote && rule.is_pass => b"  pool = remote\n",
        Pool::Any if is_remote => b"  pool = local\n",
        Pool::Any => b"",
        Pool::Device => b"  pool = device\n",
        Pool::Console => b"  pool = console\n",
    })?;
    out.write_all(if rule.restat { b"  restat = 1\n\n" } else { b"\n" })
}

fn write_edge(out: &mut dyn Write, edge: &Edge, rule: &str) -> Result<()> {
    out.write_all(b"build")?;
    path(out, &edge.output)?;
    if let Some(more) = &edge.more {
        paths(out, " |", &more.outputs)?;
    }
    out.write_all(rule.as_bytes())?;
    paths(out, "", &edge.inputs)?;
    if let Some(more) = &edge.more {
        paths(out, " |", &more.implicit)?;
        paths(out, " ||", &more.order_only)?;
        if !more.extra.is_empty() {
            write!(out, "\n  extra = {}", command(&more.extra))?;
        }
    }
    out.write_all(b"\n")
}

/// Writes `mark` and the paths, if there are any.
fn paths(out: &mut dyn Write, mark: &str, list: &[String]) -> Result<()> {
    if !list.is_empty() {
        out.write_all(mark.as_bytes())?;
    }
    list.iter().try_for_each(|text| path(out, text))
}

fn path(out: &mut dyn Write, text: &str) -> Result<()> {
    out.write_all(b" ")?;
    if !text.bytes().any(|byte| matches!(byte, b'$' | b' ' | b':' | b'|' | b'\n' | b'\r' | b'\t')) {
        return out.write_all(text.as_bytes());
    }
    if text.contains(['|', '\n', '\r', '\t']) {
        return Err(refusal(text));
    }
    out.write_all(value(text).replace(' ', "$ ").replace(':', "$:").as_bytes())
}

fn refusal(text: &str) -> Error {
    Error::other(format!("ninja cannot carry `{}`", text.escape_debug()))
}

fn value(text: &str) -> String {
    text.replace('$', "$$")
}

/// A part of a word, which may be empty.
fn affix(text: &str) -> String {
    if text.is_empty() { String::new() } else { value(&quote(text)) }
}

fn command(words: &[String]) -> String {
    value(&words.iter().map(|word| quote(word)).join(" "))
}
