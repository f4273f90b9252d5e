//! Precompiles a header for one pass, and finds out whether that would change the program.
//!
//! Whatever goes wrong here is a refusal and no error. The sources then compile plainly, and report what is theirs.

pub mod flags;
mod front_end;
mod preprocessed;
mod witness;

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use crate::base::error::{IoContext, Result};
use crate::base::files::write_if_changed;
use crate::base::terminal;
use front_end::FrontEnd;
use preprocessed::Preprocessed;

/// clang stores a header's absolute path. With this as its working folder, the file moves with the checkout.
const HERE: &str = "/proc/self/cwd";

/// clang keeps each file of `loading_options` open, and a process may commonly have 1,024.
const MOST_NAMED_FILES: usize = 900;

#[derive(clap::Args, Debug)]
pub struct Precompile {
    /// A file that holds the preamble's lines.
    #[arg(long)]
    preamble: String,
    /// The sources' folder, if some of those headers are in it.
    #[arg(long)]
    folder: Option<String>,
    /// A folder of the toolchain's headers.
    #[arg(long)]
    toolchain: Vec<String>,
    /// Check the header. Without this, it must read the toolchain's headers alone.
    #[arg(long)]
    check: bool,
    #[arg(long)]
    system_deps: bool,
    /// Use the built-in cache.
    #[arg(long)]
    cache: bool,
    /// The output, and then the pass's front end.
    #[arg(last = true, required = true)]
    words: Vec<String>,
}

/// What is known of a precompiled header. It is kept beside it.
#[derive(Serialize, Deserialize)]
enum Assessment {
    Usable {
        /// Of the preprocessed text.
        digest: String,
        /// The front end's options that load it.
        options: Vec<String>,
    },
    /// With what to tell the user, if anything.
    Refused(Option<String>),
}

fn assessment_file(pch: &str) -> String {
    format!("{pch}.json")
}

fn depfile(pch: &str) -> String {
    format!("{pch}.d")
}

impl Precompile {
    pub fn run(self) -> Result<()> {
        let (output, mut front_end) = FrontEnd::parse(&self.words)?;
        // The preamble's file is not where the sources are. `flags` checks that this stands in for their folder.
        if let Some(folder) = &self.folder {
            front_end.add(&words!["-iquote", folder]);
        }

        let Some(cache) = Cache::open(self.cache)? else {
            return self.write(&front_end, &output, self.system_deps).map(drop);
        };
        let emit = self.emit(&front_end, &output, &depfile(&output), self.system_deps);
        let job = [emit.get_program()].into_iter().chain(emit.get_args()).map(OsStr::to_string_lossy);

        // The assessment names the file.
        let more = [words![self.check, blake3::hash(output.as_bytes())], self.toolchain.clone()].concat();
        cache.precompiled(
            &job.map(String::from).collect_vec(),
            [&output, &assessment_file(&output)],
            &more,
            |all| self.write(&front_end, &output, self.system_deps || all),
        )
    }

    fn emit(&self, front_end: &FrontEnd, pch: &str, depfile: &str, system_deps: bool) -> Command {
        let mut options = words!["-fno-pch-timestamp", "-MT", "pch", "-dependency-file", depfile];
        if system_deps {
            options.push("-sys-header-deps".to_owned());
        }
        // A project's template might then miss an overload that its source declares later, and no check would see it.
        if !self.check {
            options.push("-fpch-instantiate-templates".to_owned());
        }

        let mut command = front_end.command("-emit-pch", &options, &self.preamble, pch);
        command.env("PWD", HERE);
        command
    }

    /// Writes the header and its assessment. If it is usable, returns the compiler's warnings.
    fn write(&self, front_end: &FrontEnd, output: &str, system_deps: bool) -> Result<Option<Vec<u8>>> {
        let (fresh, depfile) = (format!("{output}.new"), depfile(output));
        let emit = self.emit(front_end, &fresh, &depfile, system_deps);
        let (warnings, assessment) = self.precompile(front_end, emit, output, &fresh)?;

        let is_usable = matches!(assessment, Assessment::Usable { .. });
        if is_usable {
            fs::rename(&fresh, output).cannot("write", Path::new(output))?;
            terminal::write(String::from_utf8_lossy(&warnings));
        } else {
            fs::remove_file(&fresh).ok();
            write_if_changed(Path::new(output), "")?;
        }

        // clang writes none when a header is missing. A file that does not exist has ninja try again.
        if !Path::new(&depfile).exists() {
            write_if_changed(Path::new(&depfile), "pch: a-missing-header\n")?;
        }
        let json = serde_json::json!(assessment).to_string();
        write_if_changed(Path::new(&assessment_file(output)), json)?;
        Ok(is_usable.then_some(warnings))
    }

    /// Writes the header to `fresh`. Returns the compiler's warnings too.
    fn precompile(
        &self,
        front_end: &FrontEnd,
        emit: Command,
        output: &str,
        fresh: &str,
    ) -> Result<(Vec<u8>, Assessment)> {
        // Every user waits for this edge, so the plain half of the check runs meanwhile.
        let (emitted, plain) = thread::scope(|scope| {
            let emitted = scope.spawn(|| front_end::run(emit));
            let plain = self.read_plainly(front_end, output);
            (emitted.join().expect("it does not panic"), plain)
        });
        let (Some(emitted), Some((text, witness))) = (emitted?, plain?) else {
            return Ok((Vec::new(), Assessment::Refused(None)));
        };

        let named = text.files_with_unstable_names();
        let assessment = if named.len() > MOST_NAMED_FILES {
            Assessment::Refused(Some(format!("it reads more than {MOST_NAMED_FILES} of the project's files")))
        } else if let Some(witness) = witness
            && !witness.is_the_same_with(&loading_options(fresh, &named))?
        {
            let side = if front_end.is_device() { "device" } else { "host" };
            Assessment::Refused(Some(format!("that would change the {side} code")))
        } else {
            Assessment::Usable { digest: text.digest(), options: loading_options(output, &named) }
        };
        Ok((emitted.stderr, assessment))
    }

    /// `None` if the header is refused already.
    fn read_plainly(
        &self,
        front_end: &FrontEnd,
        output: &str,
    ) -> Result<Option<(Preprocessed, Option<witness::Witness>)>> {
        let Some(text) = Preprocessed::of(front_end, &[], &self.preamble, output)? else { return Ok(None) };
        let foreign = text.files_outside(&self.toolchain);
        if !self.check {
            return Ok(if foreign.is_empty() { Some((text, None)) } else { None });
        }

        let witness = witness::Witness::compile(front_end, &self.preamble, &text, &foreign, output)?;
        Ok(witness.map(|witness| (text, Some(witness))))
    }
}

/// Takes `HERE` out of the depfile of a pass that may have loaded a header. Ninja resolves `..` without following
/// links, so it would never find `/proc/self/cwd/../src/a.h`, and would run the pass every time.
pub fn mend_depfile(output: &str) -> Result<()> {
    let (file, start) = (format!("{output}.d"), format!(" {HERE}/"));
    let Ok(text) = fs::read_to_string(&file) else { return Ok(()) };
    if !text.contains(&start) {
        return Ok(());
    }
    fs::write(&file, text.replace(&start, " ")).cannot("write", Path::new(&file))
}

/// A file keeps the first name that clang knows it by, and `-fmodules-embed-file` looks it up before the header
/// loads. So diagnostics, `__builtin_FILE`, sanitizers and debug information name it as a plain compile does.
fn loading_options(pch: &str, named: &[String]) -> Vec<String> {
    let names = named.iter().map(|file| format!("-fmodules-embed-file={file}"));
    words!["-include-pch", pch].into_iter().chain(names).collect()
}
