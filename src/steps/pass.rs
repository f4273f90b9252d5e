//! Runs the jobs of one of clang's passes, under the launcher if there is one.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use itertools::Itertools;

use super::cached;
use crate::base::error::{Error, IoContext, Result};
use crate::base::paths;
use crate::base::words::quote;

/// Parts the jobs.
const THEN: &str = "&&";

/// A job with more bytes than this gets its arguments in a file.
const LONGEST_JOB: usize = 100_000;

#[derive(clap::Args, Debug)]
pub struct Pass {
    /// A word of the launcher's command.
    #[arg(long)]
    launcher: Vec<String>,
    /// The folder of the compiler and the source that the launcher is shown.
    #[arg(long)]
    stand_in: Option<String>,
    /// What the driver would have said.
    #[arg(long)]
    warning: Vec<String>,
    /// The output, and then the jobs.
    #[arg(last = true, required = true)]
    words: Vec<String>,
}

/// The files of one run, which start with the output's name and are removed at its end.
struct Temporaries {
    start: String,
    files: Vec<String>,
}

impl Temporaries {
    fn write(&mut self, extension: &str, text: &str) -> Result<String> {
        let file = format!("{}.{extension}", self.start);
        self.files.push(file.clone());
        fs::write(&file, text).cannot("write", Path::new(&file)).map(|()| file)
    }
}

impl Drop for Temporaries {
    fn drop(&mut self) {
        for file in &self.files {
            fs::remove_file(file).ok();
        }
    }
}

impl Pass {
    pub fn run(self) -> Result<()> {
        let words = cached::expand(&self.words)?;
        let (output, jobs) = words.split_first().ok_or_else(cached::malformed)?;
        let jobs = jobs.split(|word| word == THEN).collect_vec();
        if jobs.iter().any(|job| job.is_empty()) {
            return Err(cached::malformed());
        }
        self.warning.iter().for_each(|line| relay(format!("{line}\n").as_bytes()));

        let start = format!("{output}.tmp");
        let between_jobs = (1..jobs.len()).map(|next| format!("{start}{}", next - 1));
        let mut temporaries = Temporaries { files: between_jobs.collect(), start };
        let commands: Vec<_> = jobs.iter().map(|job| shorten(job, &mut temporaries)).try_collect()?;
        let is_cuda = jobs[0].iter().tuple_windows().any(|(option, value)| option == "-x" && value == "cuda");

        let Some(stand_in) = &self.stand_in else {
            return commands.iter().try_for_each(|command| run(command, &[], is_cuda));
        };

        let mut depfile = String::new();
        if jobs[0].get(1).is_some_and(|word| word == "-cc1") {
            run(&[&commands[0][..], &words!["-Eonly", "-w", "-sys-header-deps"]].concat(), &[], is_cuda)?;
            let file = format!("{output}.d");
            depfile = fs::read_to_string(&file).cannot("read", Path::new(&file))?;
        }
        // A job's program is in the key by its path and the toolchain's identity. The output's place is not.
        let programs = jobs.iter().map(|job| &job[0]).join(" ");
        let args = jobs.iter().flat_map(|job| &job[1..]).map(|word| word.replace(output, "")).collect_vec();
        let key = cached::key(&programs, &args, &depfile)?;

        let lines = commands.iter().map(|command| command.iter().map(|word| quote(word)).join(" "));
        temporaries.write("sh", &lines.collect_vec().join(" &&\n"))?;
        // As CUDA, the stand-in's source is sent to no other machine.
        let (compiler, source) = (format!("{stand_in}/clang++"), format!("{stand_in}/pass.cu"));
        let compile = words![compiler, "-x", "cuda", format!("-cuid={key}"), "-c", source, "-o", output];
        // By default ccache knows a compiler by its time, which differs between checkouts.
        run(&[self.launcher, compile].concat(), &[("CCACHE_COMPILERCHECK", "content")], is_cuda)
    }
}

/// The job itself, or its program and a response file.
fn shorten(job: &[String], temporaries: &mut Temporaries) -> Result<Vec<String>> {
    if job.iter().map(String::len).sum::<usize>() <= LONGEST_JOB {
        return Ok(job.to_vec());
    }
    let escape = |word: &String| format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\""));
    let extension = format!("{}.rsp", temporaries.files.len());
    let file = temporaries.write(&extension, &job[1..].iter().map(escape).join("\n"))?;
    Ok(words![job[0], format!("@{file}")])
}

fn run(argv: &[String], env: &[(&str, &str)], is_cuda: bool) -> Result<()> {
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]).envs(env.iter().copied()).stdout(Stdio::inherit());
    let ran = command.output().cannot("run", Path::new(&argv[0]))?;
    relay(&ran.stderr);
    if ran.status.success() {
        return Ok(());
    }

    let error = Error::new(format!("`{}` failed ({})", paths::file_name(&argv[0]), ran.status));
    if is_cuda && launches_from_the_device(&String::from_utf8_lossy(&ran.stderr)) {
        let help = "build with `--compiler nvcc`, and set `rdc = true`";
        return Err(error.note("this clang cannot launch a kernel from device code").help(help));
    }
    Err(error)
}

fn launches_from_the_device(diagnostics: &str) -> bool {
    diagnostics.lines().any(|line| line.contains("reference to __global__ function"))
}

fn relay(bytes: &[u8]) {
    std::io::stderr().write_all(bytes).ok();
}
