//! The work of the edges that no compiler does. Ninja runs it as `hipgen step NAME`.

mod asan_options;
mod assemble;
mod bundle;
pub mod cache;
mod cached;
mod device_code;
mod generate;
mod jobs;
mod link_check;
mod pass;
mod pch_verdict;
mod precompile;
pub mod remote;
mod response_file;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use clap::Subcommand;

use crate::base::error::{Error, IoContext, Result};

#[derive(Debug, Subcommand)]
pub enum Step {
    Cached(cached::Cached),
    Pass(pass::PassStep),
    Assemble(assemble::Assemble),
    Paint {
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    Generate(generate::Generate),
    Bundle {
        args: Vec<String>,
    },
    WrapBundle(device_code::WrapBundle),
    SwapFatbin {
        host: PathBuf,
        fatbin: PathBuf,
        output: PathBuf,
    },
    ExtractDeviceCode {
        object: PathBuf,
        output: PathBuf,
    },
    Precompile(precompile::Precompile),
    PchFlags(precompile::flags::PchFlags),
    PchVerdict(pch_verdict::Args),
    CheckLink {
        output: PathBuf,
    },
    AsanOptions {
        args: Vec<String>,
    },
    OptionsFile {
        nvcc: PathBuf,
        response_file: String,
    },
    Symlink {
        target: PathBuf,
        link: PathBuf,
    },
    Skipped {
        label: String,
        why: String,
    },
}

impl Step {
    /// `machine` is asked only if there is a remote server.
    pub fn run(self, machine: fn() -> Result<remote::Machine>) -> Result<()> {
        match self {
            Self::Cached(compile) => compile.run(),
            Self::Assemble(assemble) => assemble.run(),
            Self::Paint { command } => {
                let mut compile = Command::new(&command[0]);
                compile.args(&command[1..]);
                jobs::attempt(compile, false)?.report().map(drop)
            }
            Self::Generate(generate) => generate.run(),
            Self::Bundle { args } => bundle::run(&args),
            Self::WrapBundle(wrap) => wrap.run(),
            Self::SwapFatbin { host, fatbin, output } => device_code::swap_fatbin(&host, &fatbin, &output),
            Self::ExtractDeviceCode { object, output } => device_code::extract(&object, &output),
            Self::Pass(pass) => pass.run(machine),
            Self::Precompile(step) => step.run(),
            Self::PchFlags(step) => step.run(),
            Self::PchVerdict(args) => pch_verdict::run(args),
            Self::CheckLink { output } => link_check::run(&output),
            Self::AsanOptions { args } => asan_options::run(&args),
            Self::OptionsFile { nvcc, response_file } => response_file::run_nvcc(&nvcc, &response_file),
            Self::Symlink { target, link } => {
                fs::remove_file(&link).ok();
                std::os::unix::fs::symlink(target.file_name().unwrap_or_default(), &link)
                    .cannot("create", &link)
            }
            Self::Skipped { label, why } => Err(skipped(&label, &why)),
        }
    }
}

/// The error for asking by name for a target that this build leaves out.
pub fn skipped(label: &str, why: &str) -> Error {
    Error::new(format!("`{label}` is not built: {why}")).help("choose a GPU that it is for with `--accel`")
}
