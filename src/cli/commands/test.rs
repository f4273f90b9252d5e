//! `hipgen test`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;

use super::cells::{self, Built};
use super::named;
use super::ninja::NinjaOptions;
use crate::base::error::{Error, Result};
use crate::base::glob;
use crate::driver::generation::{Generation, Resolved};
use crate::driver::invocation::Common;
use crate::driver::{self, Start};
use crate::manifest::grammar::accel::Platform;
use crate::plan::aliases;
use crate::tools::testing::{JunitFile, Suite, Tally};
use crate::tools::wrapper::Wrapper;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Tests, by name or by a pattern such as 'fft-*'. The default is all
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Further arguments for each test
    #[arg(last = true)]
    args: Vec<OsString>,
    /// Print the tests' names, and build nothing
    #[arg(long, conflicts_with_all = ["junit", "require_gpu", "wrap"])]
    list: bool,
    /// Run each under this command, such as compute-sanitizer, gdb or a profiler
    #[arg(long, value_name = "COMMAND")]
    wrap: Option<String>,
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
    let current_dir = common.current_dir()?;
    let wrapper = args.wrap.map(|command| Wrapper::new(&command, &current_dir)).transpose()?;
    wrapper.iter().try_for_each(Wrapper::check_unattended)?;

    let mut common = common.clone();
    common.request.tested.clone_from(&args.package);
    let mut generation = driver::generate(&common, Start::Recorded)?;

    let workspace = &generation.invocation.workspace;
    let package = args.package.map(|name| workspace.package_named(&name)).transpose()?;
    let project = package.map(|index| workspace.packages[index].manifest.about.name.to_string());
    let mut suite = Suite {
        project,
        jobs: args.ninja.jobs,
        require_gpu: args.require_gpu,
        args: args.args,
        ..Suite::default()
    };
    suite.labels =
        args.names.iter().map(|name| labels(&generation, &suite, name)).flatten_ok().try_collect()?;
    if args.require_gpu {
        check_for_gpu_test(&generation, &common, &suite)?;
    }

    if args.list {
        let tests = generation.builds.iter().flat_map(|resolved| suite.targets(resolved));
        let names = tests.map(|test| format!("{}\n", test.name)).sorted().dedup();
        return super::print(names.collect::<String>()).map(|()| ExitCode::SUCCESS);
    }
    if let Some(wrapper) = &wrapper {
        suite.wrap(wrapper, &mut generation)?;
    }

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

    if wrapper.is_some_and(|wrapper| wrapper.is_interactive()) {
        return Err(suite.hand_over_terminal(&generation));
    }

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

/// Where the command line itself selects no GPU, as for a matrix's `cpu` cell, the user knows.
fn check_for_gpu_test(generation: &Generation, common: &Common, suite: &Suite) -> Result<()> {
    let for_gpu = generation.builds.iter().filter(|it| *it.build.platform() != Platform::Cpu).collect_vec();
    if !for_gpu.is_empty() {
        let mut tests = for_gpu.iter().flat_map(|it| suite.targets(it)).filter_map(|it| it.test.as_ref());
        if !tests.any(|test| test.gpu) {
            Error::new("`--require-gpu` is given, and no selected test uses a GPU").warn();
        }
        return Ok(());
    }

    let error = Error::new("`--require-gpu` is given, and no selected build is for a GPU");
    let selection = &generation.invocation.request;
    if common.request.selects() || !selection.selects() {
        error.warn();
        return Ok(());
    }
    Err(error
        .note(format!("the recorded selection is `{}`", selection.options().join(" ")))
        .help("run `hipgen` to return to the manifest's builds, or give `--accel`"))
}

/// The full names of the tests that a word of the command line stands for.
fn labels(generation: &Generation, all: &Suite, name: &str) -> Result<Vec<String>> {
    let tests = generation.builds.iter().flat_map(|resolved| all.targets(resolved));
    let mut matching = Vec::new();
    if name.contains(['*', '?', '[', '{'])
        && let Ok(pattern) = glob::for_names(name)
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
