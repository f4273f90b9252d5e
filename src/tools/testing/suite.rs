//! The tests of the selected builds, from targets to a verdict on them all.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::thread;

use itertools::Itertools;

use super::report::{Tally, print_outcome};
use super::{Case, GpuNeed, Outcome, TestStatus};
use crate::base::env;
use crate::base::error::{Error, Result};
use crate::catalog::payloads::OPENMPI;
use crate::configure::project::{Kind, Target, Test};
use crate::driver::build_lock::BuildLock;
use crate::driver::generation::{Generation, Resolved};
use crate::driver::invocation::Invocation;
use crate::manifest::grammar::accel::Platform;
use crate::system::machine::{self, Survey};
use crate::system::python;
use crate::tools::wrapper::Wrapper;

#[derive(Default)]
pub struct Suite {
    /// The full names of the tests to run. With none, all are run.
    pub labels: Vec<String>,
    /// The name of the project whose tests they are, if it is not the root.
    pub project: Option<String>,
    pub jobs: Option<usize>,
    pub require_gpu: bool,
    /// The builds that failed. Their tests fail without being run.
    pub unbuilt: Vec<String>,
    /// They come after each test's own.
    pub args: Vec<OsString>,
    /// By build, what its tests run under, or why they are skipped.
    pub wrappers: HashMap<String, Result<Vec<OsString>, String>>,
    pub wraps_gpu_tests_only: bool,
}

impl Suite {
    pub fn targets<'a>(&self, build: &'a Resolved) -> impl Iterator<Item = &'a Target> {
        let is_chosen = |target: &&Target| self.labels.is_empty() || self.labels.contains(&target.label);
        let is_of_project =
            |it: &&Target| self.project.as_ref().map_or(it.is_own, |name| it.project == *name);
        build
            .project
            .targets
            .iter()
            .filter(|it| it.kind == Kind::Test)
            .filter(is_of_project)
            .filter(is_chosen)
    }

    pub fn wrap(&mut self, wrapper: &Wrapper, generation: &mut Generation) -> Result<()> {
        wrapper.check(generation)?;
        self.wraps_gpu_tests_only = wrapper.needs_gpu();
        for index in 0..generation.builds.len() {
            let build = &generation.builds[index].build;
            let (name, is_served) = (build.name.clone(), wrapper.serves(build));
            let argv = if is_served { Ok(wrapper.argv(generation, index)?) } else { Err(wrapper.limit()) };
            self.wrappers.insert(name, argv);
        }
        Ok(())
    }

    /// Returns only if it fails: the one test that can run takes this process's place, for a debugger's sake.
    pub fn hand_over_terminal(&self, generation: &Generation) -> Error {
        let (mut cases, _) = self.cases(generation);
        cases.retain(|case| !matches!(case.gpu, GpuNeed::Missing(_)));

        let [Case { argv, env, cwd, .. }] = &cases[..] else {
            let error = Error::new(format!("a debugger takes one test, and {} can run here", cases.len()));
            let error =
                cases.iter().map(|case| format!("{}/{}", case.build, case.name)).fold(error, Error::note);
            return error.help("name the test, and its build with `--platform` or `--cell`").usage();
        };
        let cause = Command::new(&argv[0]).args(&argv[1..]).envs(env.iter().cloned()).current_dir(cwd).exec();
        Error::io("run", argv[0].as_ref(), cause)
    }

    /// Runs the tests, which must have been built, and reports each as it ends. Outcomes are sorted.
    pub fn run(&self, generation: &Generation) -> Vec<Outcome> {
        let Invocation { quiet, verbose, .. } = generation.invocation;
        let report = |outcome: &Outcome| {
            if !quiet || matches!(outcome.status, TestStatus::Failed(_)) {
                // What a profiler prints is the point of running it.
                print_outcome(outcome, verbose || !self.wrappers.is_empty());
            }
        };

        let (cases, mut outcomes) = self.cases(generation);
        outcomes.iter().for_each(report);
        outcomes.extend(super::run(&cases, self.jobs(), self.require_gpu, report));
        outcomes.sort_by(|a, b| (&a.build, &a.name).cmp(&(&b.build, &b.name)));

        if !quiet {
            say!("{}", Tally::of(&outcomes));
        }
        outcomes
    }

    /// The tests that can be run, in order, and the outcomes of the others.
    fn cases(&self, generation: &Generation) -> (Vec<Case>, Vec<Outcome>) {
        let survey = LazyCell::new(machine::survey);
        let (mut cases, mut unrun) = (Vec::new(), Vec::new());
        for resolved in &generation.builds {
            for target in self.targets(resolved) {
                let (build, name) = (resolved.build.name.clone(), target.name.clone());
                let Some(test) = &target.test else {
                    let why = target.skipped().unwrap_or_default().to_owned();
                    unrun.push(Outcome::unrun(build, name, TestStatus::Skipped(why)));
                    continue;
                };
                if self.unbuilt.contains(&build) {
                    unrun.push(Outcome::unrun(
                        build,
                        name,
                        TestStatus::Failed("the build failed".to_owned()),
                    ));
                    continue;
                }

                let is_wrapped = test.gpu || !self.wraps_gpu_tests_only;
                let wrapper = if is_wrapped { self.wrappers.get(&build) } else { None };
                let (wrapper, gpu) = match wrapper.cloned().unwrap_or(Ok(Vec::new())) {
                    Ok(argv) if test.gpu => (argv, gpu(resolved.build.platform(), &survey)),
                    Ok(argv) => (argv, GpuNeed::Unneeded),
                    Err(why) => (Vec::new(), GpuNeed::Missing(why)),
                };

                let mut case = case(build, name, test, gpu, &generation.invocation.layout.ninja_dir);
                if let Some(selected) = &generation.invocation.environment.selected_python()
                    && case.argv[0] == python::PROGRAM
                {
                    case.argv[0] = selected.into();
                }
                case.argv = [wrapper, case.argv, self.args.clone()].concat();
                let defaults =
                    [sanitizer_options(resolved), mpi_path(resolved), library_path(resolved, test)];
                case.env.splice(0..0, defaults.into_iter().flatten());
                case.env.push(BuildLock::variable(&generation.invocation.layout));
                cases.push(case);
            }
        }
        cases.sort_by(|a, b| (&a.build, &a.name).cmp(&(&b.build, &b.name)));
        (cases, unrun)
    }

    fn jobs(&self) -> usize {
        match self.jobs {
            // As for ninja.
            Some(0) => usize::MAX,
            Some(jobs) => jobs,
            None => thread::available_parallelism().map_or(1, NonZeroUsize::get),
        }
    }
}

fn case(build: String, name: String, test: &Test, gpu: GpuNeed, ninja_dir: &Path) -> Case {
    let cwd = ninja_dir.join(&*test.cwd);
    let mut argv: Vec<_> = test.launcher.iter().map(Into::into).collect();
    argv.push(ninja_dir.join(&*test.program).into_os_string());
    argv.extend(test.args.iter().map(Into::into));
    if let Some(launcher) = test.launcher.first().filter(|launcher| launcher.contains('/')) {
        argv[0] = cwd.join(launcher).into_os_string();
    }
    let Test { env, timeout, pass, fail, .. } = test.clone();
    Case { build, name, argv, env, cwd, timeout, pass, fail, gpu }
}

/// A `PATH` that finds the `mpirun` of the library that was linked: no other can start its ranks.
fn mpi_path(resolved: &Resolved) -> Option<(String, String)> {
    let programs = format!("{}/bin", resolved.toolchain.payload_dir(OPENMPI)?);
    Some((
        "PATH".to_owned(),
        format!("{programs}:{}", env::PATH.text().unwrap_or("/usr/bin:/bin".to_owned())),
    ))
}

/// Lets a launcher of the machine's, such as Python, load a module that uses the GPU's runtime.
fn library_path(resolved: &Resolved, test: &Test) -> Option<(String, String)> {
    if test.launcher.is_empty() {
        return None;
    }
    let folders = [resolved.toolchain.cxx_library_dir()?.to_owned()].into_iter();
    Some((env::LD_LIBRARY_PATH.to_string(), folders.chain(env::LD_LIBRARY_PATH.text()).join(":")))
}

/// Left alone, the sanitizer of undefined behaviour reports a finding and lets the test pass. A later option wins.
fn sanitizer_options(resolved: &Resolved) -> Option<(String, String)> {
    if resolved.project.mode.sanitizers.is_empty() {
        return None;
    }
    let options = ["halt_on_error=1".to_owned()].into_iter().chain(env::UBSAN_OPTIONS.text()).join(":");
    Some((env::UBSAN_OPTIONS.to_string(), options))
}

fn gpu(platform: &Platform, survey: &Survey) -> GpuNeed {
    if *platform == Platform::Cpu {
        return GpuNeed::Missing("a `cpu` build uses no GPU".to_owned());
    }
    // Only the test itself can look for a further platform's device.
    let Some(vendor) = platform.vendor() else { return GpuNeed::Present };
    let name = vendor.name();
    if survey.gpus.iter().any(|gpu| gpu.vendor == vendor && gpu.usable) {
        return GpuNeed::Present;
    }
    GpuNeed::Missing(match survey.obstacles.iter().find(|obstacle| obstacle.vendor == vendor) {
        Some(obstacle) => format!("no usable {name} GPU: {}", obstacle.problem),
        None => format!("no usable {name} GPU"),
    })
}
