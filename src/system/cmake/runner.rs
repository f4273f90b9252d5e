//! Runs CMake for one dependency, with a build's toolchain and with nothing of the machine's that would change it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use indicatif::ProgressBar;
use itertools::Itertools;

use crate::base::error::{Error, IoContext, Result};
use crate::configure::toolchain::UNSET;
use crate::system::sdk::Variables;

/// What CMake reads beside the compilers' own variables.
#[rustfmt::skip]
const ALSO_UNSET: &[&str] = &[
    "CFLAGS", "CXXFLAGS", "HIPFLAGS", "CUDAFLAGS", "LDFLAGS", "CUDAHOSTCXX", "HIPHOSTCXX", "DESTDIR", "MAKEFLAGS",
    "CMAKE_INSTALL_MODE", "HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND",
];
const MOST_LINES: usize = 20;

pub struct Runner {
    pub cmake: PathBuf,
    pub ninja: PathBuf,
    pub variables: Variables,
    pub work_dir: PathBuf,
}

impl Runner {
    pub fn log(&self) -> PathBuf {
        self.work_dir.join("cmake.log")
    }

    /// Makes a folder of CMake's empty, unless it was made for `key`. CMake never forgets a cache variable.
    pub fn folder_for(&self, name: &str, key: &str) -> Result<PathBuf> {
        let folder = self.work_dir.join(format!("{name}-{key}"));
        for old in fs::read_dir(&self.work_dir).into_iter().flatten().flatten() {
            if old.file_name().to_string_lossy().starts_with(&format!("{name}-")) && old.path() != folder {
                fs::remove_dir_all(old.path()).cannot("remove", &old.path())?;
            }
        }
        Ok(folder)
    }

    pub fn configure(&self, source: &Path, build: &Path, options: &[String], failure: &str) -> Result<()> {
        let mut arguments =
            words!["-S", source.display(), "-B", build.display(), "-GNinja", "--no-warn-unused-cli"];
        arguments.push(format!("-DCMAKE_MAKE_PROGRAM={}", self.ninja.display()));
        arguments.extend(options.iter().map(|option| format!("-D{option}")));
        self.run(&arguments, failure, &ProgressBar::hidden())
    }

    /// Adds the output to the log, and shows ninja's count in `bar`.
    pub fn run(&self, arguments: &[String], failure: &str, bar: &ProgressBar) -> Result<()> {
        let path = self.log();
        let mut log = File::options().append(true).create(true).open(&path).cannot("write", &path)?;
        writeln!(log, "$ cmake {}", arguments.join(" ")).cannot("write", &path)?;

        let (output, input) = std::io::pipe().cannot("run", &self.cmake)?;
        let mut command = Command::new(&self.cmake);
        for name in UNSET.iter().chain(ALSO_UNSET) {
            command.env_remove(name);
        }
        command.args(arguments).envs(self.variables.iter().cloned()).env("NINJA_STATUS", "[%f/%t] ");
        command.stdin(Stdio::null()).stdout(input.try_clone().cannot("run", &self.cmake)?).stderr(input);
        let mut child = command.spawn().cannot("run", &self.cmake)?;
        // The pipe ends when its last writer does.
        drop(command);

        let mut lines = Vec::new();
        for line in BufReader::new(output).split(b'\n').map_while(std::io::Result::ok) {
            let line = String::from_utf8_lossy(&line).into_owned();
            writeln!(log, "{line}").cannot("write", &path)?;
            if let Some((done, all)) = count(&line) {
                bar.set_length(all);
                bar.set_position(done);
            }
            lines.push(line);
        }

        if child.wait().cannot("run", &self.cmake)?.success() {
            return Ok(());
        }
        Err(Error::new(failure).note(excerpt(&lines)).note(format!("the whole log is `{}`", path.display())))
    }
}

fn count(line: &str) -> Option<(u64, u64)> {
    let (done, all) = line.strip_prefix('[')?.split_once(']')?.0.split_once('/')?;
    done.parse().ok().zip(all.parse().ok())
}

/// From the first error on, or else the end.
fn excerpt(lines: &[String]) -> String {
    let first_error =
        lines.iter().position(|line| line.starts_with("CMake Error") || line.contains("error: "));
    let start = first_error.unwrap_or(lines.len().saturating_sub(MOST_LINES));
    let telling = lines[start..].iter().filter(|line| !line.trim().is_empty() && !line.starts_with("-- "));
    telling.take(MOST_LINES).join("\n")
}
