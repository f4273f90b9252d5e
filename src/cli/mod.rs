//! The command line.

mod commands;
mod hints;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::base::env;
use crate::base::error::Result;
use crate::driver::invocation::Common;
use crate::driver::{self, Start};
use crate::manifest;

/// The build tool for HIP. With no command, it reads hip.toml, fetches the toolchain, and writes build.ninja
#[derive(Debug, Parser)]
#[command(name = "hipgen", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Generate, then build
    Build(commands::build::Args),
    /// Build a program, then run it
    Run(commands::run::Args),
    /// Build the tests, then run them
    Test(commands::test::Args),
    /// Build, then copy programs, libraries and headers to a prefix
    Install(commands::install::Args),
    /// Build, then list each kernel's registers, spills, memory and occupancy
    Kernels(commands::kernels::Args),
    /// Build, then print one kernel's machine code
    Asm(commands::asm::Args),
    /// Remove what hipgen's builds wrote
    Clean,
    /// Install the payloads of the selected builds
    Fetch(commands::fetch::Args),
    /// Move hip.lock to the newest packages that the pins allow
    Update(commands::update::Args),
    /// Look after the payload store
    #[command(subcommand)]
    Store(commands::store::Action),
    /// Look after the cache of compiles
    #[command(subcommand)]
    Cache(commands::cache::Action),
    /// Start a project from a template
    New(commands::new::Args),
    /// Write a hip.toml for the sources in this folder
    Init(commands::init::Args),
    /// List the cells of the manifest's matrix
    Matrix(commands::matrix::Args),
    /// Print the platform, HIP version, paths and flags of the first selected build
    Config(commands::config::Args),
    /// Run a command, such as cmake or make, with the selected toolchain as its ROCm or CUDA
    Exec(commands::exec::Args),
    /// Print the environment of `hipgen exec`, for a shell's `eval`
    Env(commands::exec::Libraries),
    /// Check whether the selected builds can run on this machine
    Doctor(commands::doctor::Args),
    /// Draw the targets and what they depend on
    Graph(commands::graph::Args),
    /// Show where the last build's time went
    Timings(commands::timings::Args),
    /// Print the JSON Schema of hip.toml
    Schema,
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page, for `man -l -`
    Man,
    #[command(hide = true)]
    Backend(commands::backend::Args),
    #[command(subcommand, hide = true)]
    Step(commands::step::Action),
}

/// Runs the `hipgen` program with this process's arguments, and returns its exit status.
pub fn main() -> ExitCode {
    let run = || {
        let arguments = arguments();
        let mut cli = Cli::try_parse_from(&arguments)
            .or_else(|_| Cli::try_parse_from(commands::config::rename_bare_platform(arguments)))
            .map_err(|error| hints::for_unknown_option(&error).unwrap_or_else(|| error.exit()))?;
        cli.common.request.hip_platform = env::HIP_PLATFORM.text();
        cli.run()
    };
    run().unwrap_or_else(|error| {
        error.print();
        ExitCode::from(error.exit_status())
    })
}

/// A step whose command is too long for the shell gets all of it in a file, as `hipgen @FILE`.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    if let [_, only] = &arguments[..]
        && let Some(file) = only.to_str().and_then(|word| word.strip_prefix('@'))
        && let Some(words) = std::fs::read_to_string(file).ok().and_then(|text| shlex::split(&text))
    {
        arguments.splice(1.., words.into_iter().map(OsString::from));
    }
    arguments
}

impl Cli {
    fn run(self) -> Result<ExitCode> {
        let common = &self.common;
        let done = |()| ExitCode::SUCCESS;
        match self.command {
            // Freeing a large project's targets one by one takes longer than leaving.
            None => driver::generate(common, Start::Fresh).map(std::mem::forget).map(done),
            Some(Command::Build(args)) => commands::build::run(common, args),
            Some(Command::Run(args)) => commands::run::run(common, args),
            Some(Command::Test(args)) => commands::test::run(common, args),
            Some(Command::Install(args)) => commands::install::run(common, args),
            Some(Command::Kernels(args)) => commands::kernels::run(common, args),
            Some(Command::Asm(args)) => commands::asm::run(common, args),
            Some(Command::Clean) => commands::clean::run(common),
            Some(Command::New(args)) => commands::new::run(common, args),
            Some(Command::Init(args)) => commands::init::run(common, args),
            Some(Command::Matrix(args)) => commands::matrix::run(common, args),
            Some(Command::Fetch(args)) => commands::fetch::run(common, args),
            Some(Command::Update(args)) => commands::update::run(common, args),
            Some(Command::Store(action)) => commands::store::run(common, action),
            Some(Command::Cache(action)) => commands::cache::run(common, action),
            Some(Command::Config(args)) => commands::config::run(common, args),
            Some(Command::Exec(args)) => commands::exec::run(common, args),
            Some(Command::Env(libraries)) => commands::env::run(common, libraries),
            Some(Command::Doctor(args)) => commands::doctor::run(common, args),
            Some(Command::Graph(args)) => commands::graph::run(common, args),
            Some(Command::Timings(args)) => commands::timings::run(common, args),
            Some(Command::Schema) => commands::print(manifest::schema()).map(done),
            Some(Command::Completions { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "hipgen", &mut script);
                commands::print(script).map(done)
            }
            Some(Command::Man) => commands::man::run(Self::command()).map(done),
            Some(Command::Backend(args)) => commands::backend::run(common, args),
            Some(Command::Step(action)) => commands::step::run(action).map(done),
        }
    }
}
