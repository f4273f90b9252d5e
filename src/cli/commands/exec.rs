//! `hipgen exec`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use crate::base::error::{Error, IoContext, Result};
use crate::driver::invocation::Common;
use crate::driver::lending;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    libraries: Libraries,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args, Debug)]
pub struct Libraries {
    /// Add a built-in library, such as hipblas, or the tool hipify
    #[arg(long = "with", value_name = "NAME", value_delimiter = ',')]
    pub names: Vec<String>,
}

pub fn run(common: &Common, args: Args) -> Result<ExitCode> {
    let (program, arguments) = args.command.split_first().expect("clap requires a command");
    let current_dir = common.current_dir()?;

    let user = cmake_build_dir(&args.command).map_or(current_dir.clone(), |folder| current_dir.join(folder));
    let variables = lending::lend(common, &args.libraries.names, &user)?;
    // `store gc` forgets a folder that is not there.
    if arguments.iter().any(|word| word.as_encoded_bytes().starts_with(b"-B")) {
        std::fs::create_dir_all(&user).cannot("create", &user)?;
    }

    let cause = Command::new(program).args(arguments).envs(variables).current_dir(current_dir).exec();
    let error = Error::io("run", Path::new(program), &cause);
    if cause.kind() == ErrorKind::NotFound {
        return Err(error.help("it is neither on `PATH` nor a part of the toolchain"));
    }
    Err(error)
}

/// The folder that a `cmake` command names for its build.
fn cmake_build_dir(command: &[OsString]) -> Option<&str> {
    if Path::new(&command[0]).file_name()? != "cmake" {
        return None;
    }

    let mut words = command.iter().filter_map(|word| word.to_str());
    match words.find(|word| word.starts_with("-B") || ["--build", "--install"].contains(word))? {
        "-B" | "--build" | "--install" => words.next().filter(|word| !word.starts_with('-')),
        joined => joined.strip_prefix("-B"),
    }
}
