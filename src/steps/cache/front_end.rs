//! What the options of a `clang -cc1` job mean to the cache.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use crate::steps::jobs::{Job, Runner};

/// Options with a folder of the project's, and of the system's.
const OWN_FOLDERS: &[&str] = &["-I", "-iquote", "--embed-dir="];
#[rustfmt::skip]
const SYSTEM_FOLDERS: &[&str] = &[
    "-isystem", "-idirafter", "-internal-isystem", "-internal-externc-isystem", "-c-isystem", "-cxx-isystem",
];

/// The other options that concern only the reading of the source.
#[rustfmt::skip]
const PREPROCESSOR: &[&str] = &[
    "-D", "-U", "-include", "-include-pch", "-imacros", "-isysroot", "-preamble-bytes=", "-dependency-file", "-MT",
    "-MP", "-sys-header-deps", "-fmodules-embed-file=", "-main-file-name",
];

/// The options by which a pass starts from a precompiled header. Without them it means the same.
const PRECOMPILED: &[&str] = &["-include-pch", "-preamble-bytes=", "-fmodules-embed-file="];

/// The other options whose value is the next word, which may start with `-`, or must be dropped with them.
#[rustfmt::skip]
const PAIRS: &[&str] = &[
    "-o", "-x", "-triple", "-mllvm", "-target-feature", "-aux-target-feature", "-mlink-builtin-bitcode",
    "-mlink-bitcode-file", "-fcuda-include-gpubinary",
];

/// The starts of options with which clang reads or writes more than its command and its depfile show.
#[rustfmt::skip]
const BEYOND_THE_CACHE: &[&str] = &[
    // Modules, plugins, and other ways to find a file.
    "-fmodule", "-fimplicit-module", "-fprebuilt-module", "-fapinotes", "-load", "-plugin", "-add-plugin",
    "-fpass-plugin", "-vfsoverlay", "-remap-file", "-working-directory", "-F", "-fthinlto-index", "-chain-include",
    // Further outputs.
    "-coverage-", "-split-dwarf-", "-stack-usage-file", "-opt-record-", "-stats-file", "-save-temps", "-fixit",
    "-serialize-diagnostic-file", "-diagnostic-log-file", "-header-include-", "-dependency-dot", "-analyze",
    "-module-dependency-dir", "-fthin-link-bitcode", "-fverify-debuginfo", "-fembed-bitcode",
    // Reports about this very run.
    "-ftime-", "-print-stats", "-H", "--show-includes",
];

/// Parts of the options of LLVM and of the later jobs that may do likewise.
const SUSPECT_PARTS: &[&str] = &["dump", "dot-", "-dir", "save-", "time-", "-file=", "keep", "load", "stats"];

/// An option with its value, if that is the next word.
#[derive(Clone, Copy)]
pub struct Flag<'a>(pub &'a [String]);

impl<'a> Flag<'a> {
    pub fn name(self) -> &'a str {
        &self.0[0]
    }

    /// The value of one of these options. Only those of one letter, or with `=`, are joined to theirs.
    fn value(self, options: &[&str]) -> Option<&'a str> {
        options.iter().find_map(|option| match self.name().strip_prefix(option)? {
            "" => Some(self.0.get(1).map_or("", String::as_str)),
            joined if option.len() == 2 || option.ends_with('=') => Some(joined),
            _ => None,
        })
    }

    pub fn is_preprocessors(self) -> bool {
        [OWN_FOLDERS, SYSTEM_FOLDERS, PREPROCESSOR].iter().any(|options| self.value(options).is_some())
    }

    fn is_beyond_the_cache(self) -> bool {
        let name = self.name();
        if self.is_preprocessors() {
            let folder = self.value(OWN_FOLDERS).or(self.value(SYSTEM_FOLDERS));
            return folder.is_some_and(|folder| folder.starts_with('='));
        }

        // Any other option with `-i` is another way to search.
        name.starts_with("-i")
            || name == "-v"
            || BEYOND_THE_CACHE.iter().any(|start| name.starts_with(start))
            || self.value(&["-mllvm"]).is_some_and(is_suspect)
    }
}

pub fn is_suspect(option: &str) -> bool {
    option.starts_with('-') && SUSPECT_PARTS.iter().any(|part| option.contains(part))
}

/// A job of clang's front end, with one source, one output and a depfile.
pub struct FrontEndJob {
    pub program: String,
    /// Without `-cc1`, the source and the output.
    pub options: Vec<String>,
    pub source: String,
    pub output: String,
    pub drivers_warnings: String,
}

impl FrontEndJob {
    /// Nothing, unless the cache can see all that the job does. A call of the driver must come to one such job.
    pub fn of(job: &[String], runner: &mut Runner) -> Option<Self> {
        if job.get(1)? == "-cc1" {
            return Self::read(job);
        }

        let asked = runner.attempt(&[job, &words!["-###"]].concat()).ok()?;
        let listing = String::from_utf8(asked.messages).ok().filter(|it| !it.contains("error: "))?;
        let line = listing.lines().filter(|line| line.starts_with(" \"")).exactly_one().ok()?;
        let mut front_end = Self::read(&shlex::split(line)?)?;

        let warnings = listing.lines().filter(|line| !line.starts_with(' ') && line.contains("warning: "));
        front_end.drivers_warnings = warnings.map(|line| format!("{line}\n")).collect();

        // A script that stands for the driver may do more than it says.
        let real = |program: &str| Path::new(program).canonicalize().ok();
        (real(&job[0])? == real(&front_end.program)?).then_some(front_end)
    }

    fn read(job: &[String]) -> Option<Self> {
        let [program, mode, words @ ..] = job else { return None };
        if mode != "-cc1" {
            return None;
        }

        let mut options = Vec::new();
        for word in words {
            match word.strip_prefix('@') {
                Some(file) => options.extend(response_file(file)?),
                None => options.push(word.clone()),
            }
        }

        let at = options.iter().rposition(|word| word == "-o").filter(|at| at + 1 < options.len())?;
        let output = options.drain(at..at + 2).next_back()?;
        let source = options.pop().filter(|source| !source.starts_with('-'))?;

        let front_end =
            Self { program: program.clone(), options, source, output, drivers_warnings: String::new() };
        front_end.value("-dependency-file")?;
        let is_beyond = front_end.flags().any(Flag::is_beyond_the_cache);
        (!is_beyond).then_some(front_end)
    }

    pub fn flags(&self) -> impl Iterator<Item = Flag<'_>> {
        let mut rest = &self.options[..];
        std::iter::from_fn(move || {
            let name = rest.first()?.as_str();
            let is_alone = name.ends_with('=') || ["-MP", "-sys-header-deps"].contains(&name);
            let is_pair =
                [OWN_FOLDERS, SYSTEM_FOLDERS, PREPROCESSOR, PAIRS].iter().any(|it| it.contains(&name));
            let length = if is_pair && !is_alone { 2 } else { 1 };
            rest.split_off(..length.min(rest.len())).map(Flag)
        })
    }

    /// The last value of an option.
    pub fn value(&self, option: &str) -> Option<&str> {
        self.flags().filter_map(|flag| flag.value(&[option])).last()
    }

    pub fn has(&self, option: &str) -> bool {
        self.flags().any(|flag| flag.name() == option)
    }

    pub fn macros(&self) -> impl Iterator<Item = &str> {
        self.flags().filter_map(|flag| flag.value(&["-D"]))
    }

    pub fn own_folders(&self) -> impl Iterator<Item = &str> {
        self.flags().filter_map(|flag| flag.value(OWN_FOLDERS))
    }

    pub fn system_folders(&self) -> impl Iterator<Item = &str> {
        self.flags().filter_map(|flag| flag.value(SYSTEM_FOLDERS))
    }

    /// The job, with the system's headers in its depfile. `more` overrides its options.
    pub fn job(&self, more: &[&str], output: &str) -> Job {
        let more = more.iter().map(|word| word.to_string()).collect();
        let files = words!["-sys-header-deps", self.source, "-o", output];
        [words![self.program, "-cc1"], self.options.clone(), more, files].concat()
    }

    /// The options without those that load a precompiled header. They give the same output.
    pub fn plain_options(&self) -> Vec<String> {
        let plain = self.flags().filter(|flag| flag.value(PRECOMPILED).is_none());
        plain.flat_map(|flag| flag.0).cloned().collect()
    }

    /// A job that prints a depfile, and does nothing else.
    pub fn scan(&self) -> Job {
        // clang takes a second action only after this option.
        let action = words!["-main-file-name", "scan", "-Eonly", "-w"];
        let listing = words!["-sys-header-deps", "-dependency-file", "-", self.source];
        [words![self.program, "-cc1"], self.plain_options(), action, listing].concat()
    }
}

/// Its words, unless clang might split it otherwise than a shell.
fn response_file(file: &str) -> Option<Vec<String>> {
    let text = fs::read_to_string(file).ok().filter(|text| !text.contains(['\\', '#']))?;
    shlex::split(&text).filter(|words| !words.iter().any(|word| word.starts_with('@')))
}
