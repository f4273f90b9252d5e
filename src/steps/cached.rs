//! A compile under ccache or sccache, keyed on every file that it reads.
//!
//! Left alone, a cache preprocesses one pass of several, misses a new header that hides an old one, and does
//! not look at a bundle that the host pass embeds.

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use indexmap::IndexSet;
use itertools::Itertools;

pub use super::response_file::expand;
use crate::base::error::{Error, IoContext, Result};
use crate::base::{env, paths};

/// Runs the preprocessor of every pass, and nothing else. Each prints a depfile.
#[rustfmt::skip]
const CLANG_SCAN: [&str; 14] = [
    "-w", "-fsyntax-only", "-Xclang", "-Eonly", "-Xclang", "-sys-header-deps",
    "-Xclang", "-dependency-file", "-Xclang", "-", "-Xclang", "-MT", "-Xclang", "pass",
];

#[derive(clap::Args, Debug)]
pub struct Cached {
    /// How many words of the command are the launcher's.
    #[arg(long)]
    compiler_at: usize,
    #[arg(long)]
    clang: bool,
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

impl Cached {
    /// Returns only if it fails: the compile takes this process's place.
    pub fn run(self) -> Result<()> {
        let (launcher, compile) = self.command.split_at_checked(self.compiler_at).ok_or_else(malformed)?;
        let (cache, (compiler, args)) = launcher.first().zip(compile.split_first()).ok_or_else(malformed)?;
        let mut flags = expand(args)?;
        // nvcc takes no `@FILE`, and sccache no `--options-file`. Without a shell, the words fit.
        let is_nvcc = paths::file_name(compiler) == "nvcc";
        let compile = &[&compile[..1], if is_nvcc { &flags } else { args }].concat()[..];
        let at = flags.iter().rposition(|word| word == "-o").filter(|at| at + 1 < flags.len());
        let at = at.ok_or_else(malformed)?;
        let output = flags.drain(at..at + 2).next_back().expect("it has two words");

        let mut scan = Command::new(compiler);
        scan.args(flags.iter().filter_map(|word| match word.as_str() {
            "-c" | "-S" => None,
            "-dc" => Some("-rdc=true"),
            word => Some(word),
        }));
        scan.args(if self.clang { &CLANG_SCAN[..] } else { &["-M"] });
        let scan = scan.output().cannot("run", Path::new(compiler))?;
        if !scan.status.success() {
            std::io::stderr().write_all(&scan.stderr).ok();
            return Err(Error::new(format!("`{}` failed ({})", paths::file_name(compiler), scan.status)));
        }
        let depfile = format!("{output}.d");
        fs::write(&depfile, &scan.stdout).cannot("write", Path::new(&depfile))?;
        let key = key(compiler, &flags, &String::from_utf8_lossy(&scan.stdout))?;

        let is_sccache = paths::file_name(cache) == "sccache";
        let words = match is_sccache {
            _ if flags.iter().any(|word| hides_an_output(word)) => compile.to_vec(),
            true if sccache_would_reorder(&flags) => compile.to_vec(),
            _ => [launcher, compile].concat(),
        };
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        if is_sccache {
            let users = env::SCCACHE_BUSTER.text().unwrap_or_default();
            command.env("SCCACHE_C_CUSTOM_CACHE_BUSTER", users + &key);
        } else {
            command.env("CCACHE_COMPILERCHECK", format!("string:{key}"));
            // clang is told to leave the checkout's path out of debug information.
            command.envs(self.clang.then_some(("CCACHE_NOHASHDIR", "1")));
        }
        Err(Error::io("run", Path::new(&words[0]), command.exec()))
    }
}

pub fn malformed() -> Error {
    Error::new("this is not a compile command").help("run `hipgen`")
}

/// A digest of the toolchain, the flags, each header, and each file that a flag names.
pub fn key(compiler: &str, flags: &[String], depfile: &str) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    let toolchain = env::TOOLCHAIN.text().unwrap_or_default();
    hasher.update(format!("{compiler:?} {toolchain:?} {flags:?}").as_bytes());
    let named = flags.iter().flat_map(|word| word.rsplit('=').take(1).chain(word.split(['=', ','])));
    let named = named.filter(|it| Path::new(it).is_file());
    let mut files = prerequisites(depfile);
    files.extend(named.map(str::to_owned));
    for file in files {
        let bytes = fs::read(&file).cannot("read", Path::new(&file))?;
        hasher.update(format!("\0{file}\0{}\0", bytes.len()).as_bytes()).update(&bytes);
    }
    Ok(hasher.finalize().to_hex().to_string())
}

/// A path, as a depfile spells it.
pub fn in_depfile(path: &str) -> String {
    path.replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$")
}

/// The files that a depfile's rules depend on.
pub fn prerequisites(depfile: &str) -> IndexSet<String> {
    let text = depfile.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let lists = text.lines().filter_map(|rule| Some(rule.split_once(": ")?.1));
    lists.flat_map(str::split_ascii_whitespace).map(|file| file.replace('\0', " ")).collect()
}

/// A cache does not read what nvcc passes on, so it would not restore the further file that these write.
fn hides_an_output(word: &str) -> bool {
    word.starts_with("-Xcompiler=") && ["coverage", "-gsplit-dwarf"].iter().any(|it| word.contains(it))
}

/// sccache sorts options by kind, which would part `-Xarch_host` from one that it knows.
fn sccache_would_reorder(flags: &[String]) -> bool {
    let stays = |option: &str| ["-O", "-g", "-f", "-m"].iter().any(|start| option.starts_with(start));
    flags.iter().tuple_windows().any(|(side, option)| side.starts_with("-Xarch_") && !stays(option))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_rule_of_a_depfile_counts() {
        let depfile = "pass: a\\ b.hip \\\n  c\\#$$.h\npass: a\\ b.hip d:e.h\nx.o : \\\n f.h\n";
        assert_eq!(Vec::from_iter(super::prerequisites(depfile)), ["a b.hip", "c#$.h", "d:e.h", "f.h"]);
    }
}
