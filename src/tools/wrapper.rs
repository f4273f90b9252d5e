//! The command of `--wrap`: a sanitizer, a profiler or a debugger that a program runs under.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;

use super::cuda_tools;
use crate::base::error::{Error, Result};
use crate::base::{env, paths};
use crate::catalog::Vendor;
use crate::catalog::payloads::CUDA_SANITIZER;
use crate::configure::selection::Build;
use crate::driver::generation::Generation;

const SANITIZER: &str = "compute-sanitizer";
const DEBUGGERS: [&str; 3] = ["gdb", "rocgdb", "cuda-gdb"];

pub struct Wrapper {
    words: Vec<String>,
}

impl Wrapper {
    /// Its program must exist, so that a slip costs no build.
    pub fn new(command: &str, current_dir: &Path) -> Result<Self> {
        let Some(mut words) = shlex::split(command).filter(|words| !words.is_empty()) else {
            let error = Error::new(format!("`{command}` is not a command"));
            return Err(error.help("write it as for a shell, as in `--wrap 'perf stat'`").usage());
        };

        if words[0].contains('/') {
            words[0] = paths::text(&current_dir.join(&words[0]))?;
        }
        if words[0] != SANITIZER && env::find_program(&words[0]).is_none() {
            let error = Error::new(format!("there is no program `{}` to run under", words[0]));
            return Err(
                error.help(format!("install it, or give its path; hipgen fetches only `{SANITIZER}`"))
            );
        }

        let mut wrapper = Self { words };
        if wrapper.is_sanitizer() {
            // Left alone, it exits with 0 after a finding.
            if !wrapper.has("--error-exitcode") {
                wrapper.words.splice(1..1, words!["--error-exitcode", "1"]);
            }
        } else if wrapper.is_debugger() {
            wrapper.words.insert(1, "-return-child-result".to_owned());
            if !wrapper.has("-args") {
                wrapper.words.push("--args".to_owned());
            }
        }
        Ok(wrapper)
    }

    /// Whether it waits for the user's commands.
    pub fn is_interactive(&self) -> bool {
        self.is_debugger() && !self.has("-batch") && std::io::stdin().is_terminal()
    }

    /// Tests have no input, so a debugger with no commands of its own would start none of them.
    pub fn check_unattended(&self) -> Result<()> {
        let has_commands = ["-ex", "-ev", "-x", "-command"].iter().any(|option| self.has(option));
        if !self.is_debugger() || self.is_interactive() || has_commands {
            return Ok(());
        }
        let debugger = paths::file_name(&self.words[0]);
        Err(Error::new(format!("`{debugger}` has no commands, and no terminal to take them from"))
            .help(format!("write `--wrap '{debugger} -batch -ex run -ex bt'`"))
            .usage())
    }

    /// The sanitizer fails a program that uses no GPU. Told not to, it would also hide that program's failure.
    pub fn needs_gpu(&self) -> bool {
        self.is_sanitizer()
    }

    pub fn serves(&self, build: &Build) -> bool {
        !self.is_sanitizer() || build.vendor() == Some(Vendor::Nvidia)
    }

    /// Why a build that it does not serve is left out.
    pub fn limit(&self) -> String {
        format!("`{SANITIZER}` checks only builds for NVIDIA")
    }

    pub fn check(&self, generation: &Generation) -> Result<()> {
        if generation.builds.iter().any(|resolved| self.serves(&resolved.build)) {
            return Ok(());
        }
        Err(Error::new(self.limit()).help("select one, as with `--accel sm_90`").usage())
    }

    /// The words before a program of this build.
    pub fn argv(&self, generation: &mut Generation, build: usize) -> Result<Vec<OsString>> {
        let mut argv: Vec<OsString> = self.words.iter().map(Into::into).collect();
        if self.words[0] == SANITIZER {
            argv[0] = cuda_tools::program(generation, build, CUDA_SANITIZER, SANITIZER)?.into();
        }
        Ok(argv)
    }

    fn is_sanitizer(&self) -> bool {
        paths::file_name(&self.words[0]) == SANITIZER
    }

    fn is_debugger(&self) -> bool {
        DEBUGGERS.contains(&paths::file_name(&self.words[0]))
    }

    fn has(&self, option: &str) -> bool {
        self.words[1..].iter().any(|word| word.starts_with('-') && word.contains(option))
    }
}
