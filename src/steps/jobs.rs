//! Runs a compiler's jobs.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use itertools::Itertools;
use rustix::process::{Pid, Signal, kill_process};

use crate::base::error::{Error, IoContext, Result};
use crate::base::{diagnostics, env, paths};

/// A job with more bytes than this gets its arguments in a file.
const LONGEST_JOB: usize = 100_000;

/// What ptxas and lld say of a device function or variable that the source only declares.
const NEEDS_ANOTHER_SOURCE: [&str; 4] = [
    "Unresolved extern function",
    "undefined symbol",
    "undefined hidden symbol",
    "undefined protected symbol",
];

/// A program and its arguments.
pub type Job = Vec<String>;

/// Its temporary files start with the output's name, and are removed with it.
pub struct Runner {
    start: String,
    temporaries: Vec<String>,
}

/// A job that has ended, and whose messages have not been shown.
pub struct Ran {
    pub messages: Vec<u8>,
    pub failure: Option<Error>,
}

impl Ran {
    pub fn report(self) -> Result<Vec<u8>> {
        relay(&self.messages);
        self.failure.map_or(Ok(self.messages), Err)
    }
}

impl Runner {
    /// Each of the `jobs` but the last leaves a file for the next.
    pub fn new(output: &str, jobs: usize) -> Self {
        let start = format!("{output}.tmp");
        let between_jobs = (1..jobs).map(|next| format!("{start}{}", next - 1));
        Self { temporaries: between_jobs.collect(), start }
    }

    pub fn temporary(&mut self, extension: &str) -> String {
        let file = format!("{}.{extension}", self.start);
        self.temporaries.push(file.clone());
        file
    }

    pub fn write(&mut self, extension: &str, text: &str) -> Result<String> {
        let file = self.temporary(extension);
        fs::write(&file, text).cannot("write", Path::new(&file))?;
        Ok(file)
    }

    /// The job itself, or its program and a response file.
    pub fn shorten(&mut self, job: &[String]) -> Result<Job> {
        if job.iter().map(String::len).sum::<usize>() <= LONGEST_JOB {
            return Ok(job.to_vec());
        }
        let escape = |word: &String| format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\""));
        let extension = format!("{}.rsp", self.temporaries.len());
        let file = self.write(&extension, &job[1..].iter().map(escape).join("\n"))?;
        Ok(words![job[0], format!("@{file}")])
    }

    pub fn attempt(&mut self, job: &[String]) -> Result<Ran> {
        attempt(self.command(job)?, is_cuda(job))
    }

    /// Shows the job's messages, and returns them.
    pub fn run(&mut self, job: &[String]) -> Result<Vec<u8>> {
        self.attempt(job)?.report()
    }

    pub fn run_all(&mut self, jobs: &[Job]) -> Result<()> {
        jobs.iter().try_for_each(|job| self.run(job).map(drop))
    }

    /// Whether the job succeeds without a word. It is stopped at its first.
    pub fn is_silent(&mut self, job: &[String]) -> Result<bool> {
        let mut command = self.command(job)?;
        let mut run = || {
            let (mut messages, writer) = std::io::pipe()?;
            let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
            // The pipe ends only when the command has let go of it too.
            command.stdout(Stdio::null()).stderr(Stdio::null());

            let has_spoken = messages.read_exact(&mut [0]).is_ok();
            if has_spoken {
                // On this signal clang removes its own temporary file.
                kill_process(Pid::from_child(&child), Signal::TERM)?;
            }
            Ok(child.wait()?.success() && !has_spoken)
        };
        run().cannot("run", Path::new(&job[0]))
    }

    pub fn command(&mut self, job: &[String]) -> Result<Command> {
        let words = self.shorten(job)?;
        let mut command = compiler(&words[0]);
        command.args(&words[1..]);
        Ok(command)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        for file in &self.temporaries {
            fs::remove_file(file).ok();
        }
    }
}

/// A compiler spends up to a tenth of its time on faults in fresh memory. From 2.35 on, glibc can ask for huge pages.
pub fn compiler(program: &str) -> Command {
    let mut command = Command::new(program);
    if env::GLIBC_TUNABLES.raw().is_none() {
        command.env(env::GLIBC_TUNABLES.to_string(), "glibc.malloc.hugetlb=1");
    }
    command
}

pub fn is_cuda(job: &[String]) -> bool {
    job.iter().tuple_windows().any(|(option, value)| option == "-x" && value == "cuda")
}

pub fn attempt(mut command: Command, is_cuda: bool) -> Result<Ran> {
    let ran = command.output().cannot("run", Path::new(command.get_program()))?;
    let messages = [without_unreal_headers(&ran.stdout), ran.stderr].concat();
    if ran.status.success() {
        return Ok(Ran { messages, failure: None });
    }

    let program = command.get_program().to_string_lossy();
    let mut error = Error::new(format!("`{}` failed ({})", paths::file_name(&program), ran.status));
    let diagnostics = String::from_utf8_lossy(&messages);
    if NEEDS_ANOTHER_SOURCE.iter().any(|sign| diagnostics.contains(sign)) {
        error = error.help("if another source defines it, set `rdc = true`, which links device code");
    }
    if is_cuda && launches_from_the_device(&diagnostics) {
        let help = "build with `--compiler nvcc`, and set `rdc = true`";
        error = error.note("this clang cannot launch a kernel from device code").help(help);
    }
    Ok(Ran { messages, failure: Some(error) })
}

/// With `-save-temps`, clang lists `<built-in>` among the headers, and ninja would look for that file in every build.
fn without_unreal_headers(printed: &[u8]) -> Vec<u8> {
    let is_unreal = |line: &[u8]| line.starts_with(b"Note: including file:") && line.ends_with(b">\n");
    printed
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| !is_unreal(line))
        .flatten()
        .copied()
        .collect()
}

fn launches_from_the_device(diagnostics: &str) -> bool {
    diagnostics.lines().any(|line| line.contains("reference to __global__ function"))
}

/// Shows a compiler's messages in colour, which ninja takes out unless it writes to a terminal.
pub fn relay(bytes: &[u8]) {
    let painted = match str::from_utf8(bytes) {
        Ok(text) if !text.is_empty() && env::NO_COLOR.text().is_none() => Some(diagnostics::paint(text)),
        _ => None,
    };
    std::io::stderr().write_all(painted.as_ref().map_or(bytes, String::as_bytes)).ok();
}
