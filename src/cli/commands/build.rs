//! `hipgen build`.

use std::path::Path;
use std::process::ExitCode;

use itertools::Itertools;

use super::ninja::NinjaOptions;
use super::{cells, named};
use crate::base::error::{Error, IoContext, Result};
use crate::catalog::languages::{self, Language};
use crate::configure::project::{Kind, Target};
use crate::driver::generation::{Generation, Resolved};
use crate::driver::invocation::Common;
use crate::driver::{self, Start};
use crate::manifest::grammar::accel::Platform;
use crate::plan::aliases;
use crate::plan::graph::Edge;
use crate::plan::index::Index;
use crate::tools::wheel;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Targets or builds by name, or sources to compile. The default is all but the tests
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    ninja: NinjaOptions,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let mut generation = driver::generate(common, Start::Recorded)?;
    let (mut names, mut objects) = (Vec::new(), vec![Vec::new(); generation.builds.len()]);
    let (current_dir, mut index) = (common.current_dir()?, None);
    for word in &args.targets {
        let goal = if word.contains('/') { Ok(word.clone()) } else { named::goal(&generation, word) };
        // A path that is not there from this folder is one as ninja names it.
        let mut file = current_dir.join(word);
        if !file.exists() && word.contains('/') {
            file = generation.invocation.layout.ninja_dir.join(word);
        }
        let is_name = !word.contains('/') && (goal.is_ok() || file.is_dir());
        let is_source = Language::of_file(word).is_some();
        if is_name || !(file.exists() || is_source) {
            names.push(goal?);
            continue;
        }

        if index.is_none() {
            index = Some(Index::new(generation.graph()?));
        }
        let index = index.as_ref().expect("it was just made");
        if !file.exists() {
            // A generator may have yet to write it.
            index.maker(word).ok_or_else(|| no_such_source(&generation, word))?;
            names.push(word.clone());
            continue;
        }
        let made = files_for(&generation, index, word, &file)?;
        objects.iter_mut().zip(made).for_each(|(all, more)| all.extend(more));
    }

    if args.targets.is_empty() {
        names.push(aliases::DEFAULT.to_owned());
    }
    let succeeded = cells::build(&mut generation, &args.ninja, &[names.clone(), objects.concat()].concat())?;
    if generation.builds.len() > 1 {
        let shares = generation.builds.iter().zip(objects).map(|(it, own)| [share(it, &names), own].concat());
        let shares = shares.collect_vec();
        let built = cells::judge(&mut generation, succeeded, &shares)?;
        cells::print(&generation, &built, None);
    }
    wheel::warn_of_other_build(&generation)?;
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn no_such_source(generation: &Generation, word: &str) -> Error {
    let targets = generation.builds.iter().flat_map(|resolved| &resolved.project.targets);
    let sources = targets.flat_map(Target::sources).map(|source| &source.identity);
    Error::new(format!("there is no file `{word}`")).suggest(word, sources).usage()
}

/// For each build, the objects of a source, or else the file itself if that build makes it.
fn files_for(generation: &Generation, index: &Index, word: &str, file: &Path) -> Result<Vec<Vec<String>>> {
    let layout = &generation.invocation.layout;
    let real = file.canonicalize().cannot("open", file)?;
    let is_it = |path: &str| {
        let path = layout.ninja_dir.join(path);
        path.file_name() == file.file_name() && path.canonicalize().is_ok_and(|path| path == real)
    };
    let mut outputs = index.graph.edges.iter().flat_map(Edge::every_output);
    let output = outputs.find(|output| is_it(output));

    let of_build = |Resolved { build, project, .. }: &Resolved| {
        let objects = project.targets.iter().filter_map(Target::output).flat_map(|it| index.objects(it));
        let objects = objects.filter(|(_, source)| is_it(source)).map(|(object, _)| object.to_owned());
        let own = output.filter(|output| output.starts_with(&format!("{}/", layout.build_dir(&build.name))));
        objects.chain(own.cloned()).collect_vec()
    };
    let files = generation.builds.iter().map(of_build).collect_vec();

    if files.iter().all(Vec::is_empty) {
        let help = if languages::is_header(word) {
            "name a source that includes it"
        } else if Language::of_file(word).is_some_and(Language::has_device_code)
            && generation.builds.iter().all(|resolved| *resolved.build.platform() == Platform::Cpu)
        {
            "a `cpu` build leaves out GPU sources: give `--accel`, or run `hipgen` for the manifest's builds"
        } else {
            "name a target, or a file of a target's `sources`"
        };
        return Err(Error::new(format!("no selected build compiles `{word}`")).help(help).usage());
    }
    Ok(files)
}

/// One build's part of `goals`.
fn share(Resolved { build, project, .. }: &Resolved, goals: &[String]) -> Vec<String> {
    let asked = |name: &str| goals.iter().any(|goal| goal == name);
    let is_asked =
        |it: &&Target| asked(&it.label) || (it.kind == Kind::Test && it.is_own && asked(aliases::TESTS));
    let files =
        project.targets.iter().filter(is_asked).flat_map(|it| aliases::files_of(&project.targets, it));
    let paths =
        goals.iter().filter(|goal| goal.contains('/') && goal.split('/').take(2).contains(&&*build.name));
    let whole = asked(aliases::DEFAULT) || asked(&build.name);
    files.chain(paths.cloned()).chain(whole.then(|| build.name.clone())).collect()
}
