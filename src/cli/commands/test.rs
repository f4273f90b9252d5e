//! `hipgen test`.

use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;

use super::cells::{self, Built};
use super::named;
use super::ninja::NinjaOptions;
use crate::base::error::{Error, Result};
use crate::driver::generation::{Generation, Resolved};
use crate::driver::invocation::Common;
use crate::driver::{self, Start};
use crate::plan::aliases;
use crate::tools::testing::{JunitFile, Suite, Tally};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Tests, by name or by a pattern such as 'fft-*'. The default is all
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Run the tests of this dependency
    #[arg(short, long, value_name = "NAME")]
    package: Option<String>,
    /// Write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Fail a GPU test that would be skipped
    #[arg(long)]
    require_gpu: bool,
    #[command(flatten)]
    ninja: NinjaOptions,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let junit = args.junit.map(|file| common.current_dir().map(|folder| folder.join(file))).transpose()?;
    let junit = junit.map(JunitFile::prepare).transpose()?;
    let mut common = common.clone();
    common.request.tested.clone_from(&args.package);
    let mut generation = driver::generate(&common, Start::Recorded)?;

    let workspace = &generation.invocation.workspace;
    let package = args.package.map(|name| workspace.package_named(&name)).transpose()?;
    let project = package.map(|index| workspace.packages[index].manifest.about.name.to_string());
    let mut suite =
        Suite { project, jobs: args.ninja.jobs, require_gpu: args.require_gpu, ..Suite::default() };
    suite.labels =
        args.names.iter().map(|name| labels(&generation, &suite, name)).flatten_ok().try_collect()?;

    let files = |it: &Resolved| {
        suite.targets(it).flat_map(|test| aliases::files_of(&it.project.targets, test)).collect()
    };
    let shares: Vec<Vec<String>> = generation.builds.iter().map(files).collect();
    let goals =
        if suite.labels.is_empty() && package.is_none() { words![aliases::TESTS] } else { shares.concat() };
    let succeeded = shares.iter().all(Vec::is_empty) || cells::build(&mut generation, &args.ninja, &goals)?;
    if !succeeded && generation.builds.len() == 1 {
        return Ok(ExitCode::FAILURE);
    }
    let built = cells::judge(&mut generation, succeeded, &shares)?;
    let unbuilt = generation.builds.iter().zip(&built).filter(|(_, built)| **built == Built::Failed);
    suite.unbuilt = unbuilt.map(|(resolved, _)| resolved.build.name.clone()).collect();
    let outcomes = suite.run(&generation);
    if outcomes.is_empty() {
        Error::new("the selected builds have no test").help("add a `[test.NAME]` table").warn();
    }
    cells::print(&generation, &built, Some(&outcomes));
    if let Some(file) = junit {
        file.write(&outcomes)?;
    }
    Ok(if succeeded && Tally::of(&outcomes).failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The full names of the tests that a word of the command line stands for.
fn labels(generation: &Generation, all: &Suite, name: &str) -> Result<Vec<String>> {
    let tests = generation.builds.iter().flat_map(|resolved| all.targets(resolved));
    let mut matching = Vec::new();
    if name.contains(['*', '?', '[', '{'])
        && let Ok(pattern) = globset::Glob::new(name).map(|glob| glob.compile_matcher())
    {
        let matches = generation.builds.iter().flat_map(|resolved| all.targets(resolved));
        matching.extend(matches.filter(|test| pattern.is_match(&test.name) || pattern.is_match(&test.label)));
    }
    if all.project.is_some() {
        let theirs = generation.builds.iter().flat_map(|resolved| all.targets(resolved));
        matching.extend(theirs.filter(|test| test.name == name));
    }
    if matching.is_empty() {
        matching.push(named::find(tests, name, "test")?);
    }
    Ok(matching.into_iter().map(|test| test.label.clone()).collect())
}
