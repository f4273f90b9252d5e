//! `hipgen kernels`.

use std::process::ExitCode;

use itertools::Itertools;

use super::named;
use super::ninja::{self, NinjaOptions};
use crate::base::error::{Error, Result, quoted};
use crate::catalog::Vendor;
use crate::configure::project::{Kind, Target};
use crate::configure::selection::Build;
use crate::driver::generation::{Generation, Resolved};
use crate::driver::invocation::Common;
use crate::driver::{self, Start};
use crate::plan::aliases;
use crate::plan::index::Index;
use crate::tools::cuda_tools::CudaTools;
use crate::tools::kernels::{self, Kernel, KernelReader};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Targets or builds, by name. The default is all but the tests
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// How to print the kernels
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Fail if a kernel has these
    #[arg(long, value_enum, value_name = "WHAT")]
    deny: Option<Denied>,
    #[command(flatten)]
    ninja: NinjaOptions,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, Default)]
enum Format {
    #[default]
    Table,
    Json,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum Denied {
    Spills,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let mut generation = driver::generate(common, Start::Recorded)?;
    let mut names: Vec<String> =
        args.targets.iter().map(|name| named::goal(&generation, name)).try_collect()?;
    if names.is_empty() {
        names.push(aliases::DEFAULT.to_owned());
    }

    let is_asked = |build: &Build, target: &Target| {
        let groups =
            if target.kind == Kind::Test { [aliases::TESTS; 2] } else { [aliases::DEFAULT, &build.name] };
        target.is_own && names.iter().any(|name| *name == target.label || groups.contains(&name.as_str()))
    };
    let Some(BuiltKernels { kernels, unlinked, .. }) = built(&mut generation, &args.ninja, is_asked)? else {
        return Ok(ExitCode::FAILURE);
    };

    match args.format {
        Format::Json => super::print(format!("{:#}\n", serde_json::json!(kernels)))?,
        Format::Table if kernels.is_empty() => {}
        Format::Table => super::print(kernels::table(&kernels))?,
    }
    if let Some(error) = left_out(&unlinked) {
        if args.deny.is_some() {
            return Err(error);
        }
        error.warn();
    }
    if kernels.is_empty() {
        let error = Error::new("the selected targets have no kernel for an AMD or NVIDIA GPU")
            .help("name other targets, such as `tests`, or other GPUs with `--accel`");
        // A check of nothing must not pass.
        if args.deny.is_some() {
            return Err(error);
        }
        error.warn();
    }

    args.deny.map_or(Ok(()), |Denied::Spills| refuse_spills(&kernels)).map(|()| ExitCode::SUCCESS)
}

pub struct BuiltKernels<'a> {
    pub reader: KernelReader<'a>,
    pub kernels: Vec<Kernel>,
    /// The targets whose kernels have no machine code yet.
    pub unlinked: Vec<String>,
}

/// Builds the targets that are asked for and have device code, and reads their kernels. Nothing, if the build fails.
pub fn built<'a>(
    generation: &'a mut Generation,
    options: &NinjaOptions,
    is_asked: impl Fn(&Build, &Target) -> bool,
) -> Result<Option<BuiltKernels<'a>>> {
    let files = |resolved: &Resolved| {
        let targets = kernels::with_device_code(resolved, |target| is_asked(&resolved.build, target));
        targets.into_iter().filter_map(Target::output).map(String::from).collect_vec()
    };
    let goals = generation.builds.iter().map(files).collect_vec();
    if !goals.concat().is_empty() && !ninja::build(generation, options, &goals.concat())? {
        return Ok(None);
    }

    let mut tools = Vec::new();
    for (build, goals) in goals.iter().enumerate() {
        let is_needed = !goals.is_empty() && generation.builds[build].build.vendor() == Some(Vendor::Nvidia);
        tools.push(is_needed.then(|| CudaTools::find(generation, build)).transpose()?);
    }

    let generation = &*generation;
    let reader = KernelReader { generation, index: Index::new(generation.graph()?), tools };
    let (mut kernels, mut unlinked) = (Vec::new(), Vec::new());
    for (build, resolved) in generation.builds.iter().enumerate() {
        let targets = kernels::with_device_code(resolved, |target| is_asked(&resolved.build, target));
        kernels.extend(reader.kernels(build, &targets)?);
        unlinked.extend(kernels::unlinked(&reader.index, resolved, &targets));
    }
    Ok(Some(BuiltKernels { reader, kernels, unlinked }))
}

/// What to say of `BuiltKernels::unlinked`, if there are any.
pub fn left_out(unlinked: &[String]) -> Option<Error> {
    if unlinked.is_empty() {
        return None;
    }
    let targets = quoted(unlinked.iter().unique());
    let error = Error::new(format!("the relocatable kernels of {targets} are left out"))
        .note("they become machine code in a link")
        .help("name a program, a test or a shared library that links them");
    Some(error)
}

fn refuse_spills(kernels: &[Kernel]) -> Result<()> {
    let spill = |it: &Kernel| {
        let bytes = it.resources.spills.filter(|bytes| *bytes > 0)?;
        Some(format!("`{}` in {} spills {bytes} bytes on {}", it.name, it.source, it.arch))
    };
    let spills = kernels.iter().filter_map(spill).unique().collect_vec();
    if !spills.is_empty() {
        let error = spills.into_iter().fold(Error::new("kernels spill registers"), Error::note);
        return Err(
            error.help("keep fewer values alive, or allow more registers with a smaller `__launch_bounds__`")
        );
    }

    let Some(unknown) = kernels.iter().find(|it| it.resources.spills.is_none()) else { return Ok(()) };
    Err(Error::new(format!("cannot tell whether `{}` spills", unknown.name))
        .note("it has a stack, and only CUDA 12.6 and later mark what of that is spills")
        .help("use a newer CUDA, as with `cuda12.9` in `accel`"))
}
