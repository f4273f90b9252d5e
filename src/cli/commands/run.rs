//! `hipgen run`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use itertools::Itertools;

use super::named;
use super::ninja::{self, NinjaOptions};
use crate::base::error::{Error, Result, quoted};
use crate::base::paths::NinjaPath;
use crate::configure::project::Kind;
use crate::driver::generation::{Generation, Resolved};
use crate::driver::invocation::Common;
use crate::driver::{self, Start};
use crate::system::machine;
use crate::tools::doctor;
use crate::tools::wrapper::Wrapper;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The program, where the project has several
    bin: Option<String>,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
    /// Run it under this command, such as compute-sanitizer, gdb or a profiler
    #[arg(long, value_name = "COMMAND")]
    wrap: Option<String>,
    #[command(flatten)]
    ninja: NinjaOptions,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let current_dir = common.current_dir()?;
    let wrapper = args.wrap.map(|command| Wrapper::new(&command, &current_dir)).transpose()?;
    let mut generation = driver::generate(common, Start::Recorded)?;
    wrapper.iter().try_for_each(|wrapper| wrapper.check(&generation))?;

    let build = choose(&generation, args.bin.as_deref(), wrapper.as_ref());
    let file = program(&generation.builds[build], args.bin.as_deref())?;
    let mut argv =
        wrapper.map(|wrapper| wrapper.argv(&mut generation, build)).transpose()?.unwrap_or_default();
    argv.push(generation.invocation.layout.on_disk(&file).into());

    if !ninja::build(&mut generation, &args.ninja, &[file.to_string()])? {
        return Ok(ExitCode::FAILURE);
    }
    if generation.builds.len() > 1 && !common.quiet {
        say!("running {file}");
    }
    let cause = Command::new(&argv[0]).args(&argv[1..]).args(args.args).current_dir(current_dir).exec();
    Err(Error::io("run", argv[0].as_ref(), cause))
}

/// The first build that has the program and code for a GPU of this machine, or else the first.
fn choose(generation: &Generation, bin: Option<&str>, wrapper: Option<&Wrapper>) -> usize {
    let builds = generation.builds.iter().enumerate();
    let served =
        builds.filter(|(_, it)| wrapper.is_none_or(|wrapper| wrapper.serves(&it.build))).collect_vec();
    if served.len() == 1 {
        return served[0].0;
    }

    let survey = machine::survey();
    let fits = |resolved: &Resolved| doctor::fits_a_gpu(resolved, &survey) && program(resolved, bin).is_ok();
    served.iter().find(|(_, resolved)| fits(resolved)).unwrap_or(&served[0]).0
}

fn program(resolved: &Resolved, bin: Option<&str>) -> Result<NinjaPath> {
    let programs = resolved.project.targets.iter().filter(|it| it.kind == Kind::Bin && it.is_own);
    let built = programs.clone().filter(|program| program.skipped().is_none()).collect_vec();
    let name = match (bin, &built[..], programs.clone().next()) {
        (Some(name), ..) => name,
        (None, [only], _) => &only.label,
        (None, [], Some(skipped)) => &skipped.label,
        (None, [], None) => {
            return Err(Error::new("the project has no program").help("add a `[bin.NAME]` table"));
        }
        (None, several, _) => {
            let names = quoted(several.iter().map(|program| &program.name).sorted());
            return Err(Error::new("the project has several programs")
                .help(format!("name one of {names}"))
                .usage());
        }
    };
    Ok(named::find(programs, name, "program")?
        .output()
        .cloned()
        .expect("a program that is not skipped has a file"))
}
