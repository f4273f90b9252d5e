//! `hipgen run`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use itertools::Itertools;

use super::named;
use super::ninja::{self, NinjaOptions};
use crate::base::error::{Error, Result, quoted};
use crate::configure::project::Kind;
use crate::driver::invocation::Common;
use crate::driver::{self, Start};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The program, where the project has several
    bin: Option<String>,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
    #[command(flatten)]
    ninja: NinjaOptions,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let mut generation = driver::generate(common, Start::Recorded)?;
    let programs = generation.builds[0].project.targets.iter().filter(|it| it.kind == Kind::Bin && it.is_own);
    let built = programs.clone().filter(|program| program.skipped().is_none()).collect_vec();
    let name = match (&args.bin, &built[..], programs.clone().next()) {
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
    let file = named::find(programs, name, "program")?
        .output()
        .cloned()
        .expect("a program that is not skipped has a file");
    let program = generation.invocation.layout.on_disk(&file);
    if !ninja::build(&mut generation, &args.ninja, &[file.into()])? {
        return Ok(ExitCode::FAILURE);
    }
    let cause = Command::new(&program).args(args.args).current_dir(common.current_dir()?).exec();
    Err(Error::io("run", &program, cause))
}
