//! Runs CMake for one dependency, with a build's toolchain and with nothing of the machine's that would change it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use itertools::Itertools;

use crate::base::error::{Error, IoContext, Result};
use crate::base::words::fingerprint;
use crate::configure::toolchain::UNSET;
use crate::store::Jobs;
use crate::system::sdk::Variables;

/// What CMake reads beside the compilers' own variables.
#[rustfmt::skip]
const ALSO_UNSET: &[&str] = &[
    "CFLAGS", "CXXFLAGS", "HIPFLAGS", "CUDAFLAGS", "LDFLAGS", "CUDAHOSTCXX", "HIPHOSTCXX", "DESTDIR", "MAKEFLAGS",
    "CMAKE_INSTALL_MODE", "GIT_DIR", "HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND",
];
const MOST_LINES: usize = 20;

pub struct CmakeRunner {
    pub cmake: PathBuf,
    pub ninja: PathBuf,
    pub variables: Variables,
    pub work_dir: PathBuf,
}

impl CmakeRunner {
    pub fn log(&self) -> PathBuf {
        self.work_dir.join("cmake.log")
    }

    /// Makes a folder of CMake's empty, unless it was made for `key` and in this place. CMake never forgets a cache
    /// variable, nor where it was.
    pub fn folder_for(&self, name: &str, key: &str) -> Result<PathBuf> {
        let key = fingerprint([key, &self.work_dir.to_string_lossy()]);
        let folder = self.work_dir.join(format!("{name}-{key}"));
        for old in fs::read_dir(&self.work_dir).into_iter().flatten().flatten() {
            if old.file_name().to_string_lossy().starts_with(&format!("{name}-")) && old.path() != folder {
                fs::remove_dir_all(old.path()).cannot("remove", &old.path())?;
            }
        }
        Ok(folder)
    }

    /// Returns the names of the options that the project did not read.
    pub fn configure(
        &self,
        source: &Path,
        build: &Path,
        options: &[String],
        failure: &str,
    ) -> Result<Vec<String>> {
        let mut arguments = words!["-S", source.display(), "-B", build.display(), "-GNinja"];
        arguments.push(format!("-DCMAKE_MAKE_PROGRAM={}", self.ninja.display()));
        arguments.extend(options.iter().map(|option| format!("-D{option}")));
        Ok(unused_options(&self.run(&arguments, failure, None)?))
    }

    /// Each file that the build has read, by the path that it knows.
    pub fn files_read(&self, build: &Path) -> Result<Vec<String>> {
        let mut files = Vec::new();
        for tool in [&["deps"][..], &["query", "build.ninja"]] {
            let output = Command::new(&self.ninja).current_dir(build).arg("-t").args(tool).output();
            let listed = output.cannot("run", &self.ninja)?.stdout;
            let listed = String::from_utf8_lossy(&listed);
            let names = listed.lines().filter_map(|line| line.strip_prefix("    "));
            files.extend(names.map(|name| name.trim_start_matches("| ").to_owned()));
        }
        Ok(files)
    }

    /// Returns the lines of the output, which also go to the log. `jobs` shows ninja's count.
    pub fn run(
        &self,
        arguments: &[String],
        failure: &str,
        mut jobs: Option<&mut Jobs>,
    ) -> Result<Vec<String>> {
        let path = self.log();
        let mut log = File::options().append(true).create(true).open(&path).cannot("write", &path)?;
        writeln!(log, "$ cmake {}", arguments.join(" ")).cannot("write", &path)?;

        let (output, input) = std::io::pipe().cannot("run", &self.cmake)?;
        let mut command = Command::new(&self.cmake);
        for name in UNSET.iter().chain(ALSO_UNSET) {
            command.env_remove(name);
        }
        command.args(arguments).envs(self.variables.iter().cloned()).env("NINJA_STATUS", "[%f/%t] ");
        // A copy of fetched sources must not pass for a part of the repository around it.
        command.env("GIT_CEILING_DIRECTORIES", &self.work_dir);
        command.stdin(Stdio::null()).stdout(input.try_clone().cannot("run", &self.cmake)?).stderr(input);
        let mut child = command.spawn().cannot("run", &self.cmake)?;
        // The pipe ends when its last writer does.
        drop(command);

        let mut lines = Vec::new();
        for line in BufReader::new(output).split(b'\n').map_while(std::io::Result::ok) {
            let line = String::from_utf8_lossy(&line).into_owned();
            writeln!(log, "{line}").cannot("write", &path)?;
            if let (Some(jobs), Some((done @ 1.., all))) = (&mut jobs, count(&line)) {
                jobs.count(done, all);
            }
            lines.push(line);
        }

        if child.wait().cannot("run", &self.cmake)?.success() {
            return Ok(lines);
        }
        Err(Error::new(failure).note(excerpt(&lines)).note(format!("the whole log is `{}`", path.display())))
    }
}

fn count(line: &str) -> Option<(u64, u64)> {
    let (done, all) = line.strip_prefix('[')?.split_once(']')?.0.split_once('/')?;
    done.parse().ok().zip(all.parse().ok())
}

fn unused_options(lines: &[String]) -> Vec<String> {
    let after =
        lines.iter().skip_while(|line| !line.contains("variables were not used by the project")).skip(2);
    after.map_while(|line| line.strip_prefix("    ")).map(str::to_owned).collect()
}

/// From the first error on, or else the end.
fn excerpt(lines: &[String]) -> String {
    let first_error =
        lines.iter().position(|line| line.starts_with("CMake Error") || line.contains("error: "));
    let start = first_error.unwrap_or(lines.len().saturating_sub(MOST_LINES));
    let telling = lines[start..].iter().filter(|line| !line.trim().is_empty() && !line.starts_with("-- "));
    telling.take(MOST_LINES).join("\n")
}
