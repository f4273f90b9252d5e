//! The files in which a command's arguments go when they are too long for a shell.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use crate::base::error::{Error, IoContext, Result};

/// The arguments themselves, where ninja has put them in a response file.
pub fn expand(args: &[String]) -> Result<Vec<String>> {
    let [only] = args else { return Ok(args.to_vec()) };
    let Some(file) = only.strip_prefix('@').map(Path::new) else { return Ok(args.to_vec()) };
    let text = fs::read_to_string(file).cannot("read", file)?;
    shlex::split(&text).ok_or_else(|| Error::io("read", file, "a quote is not closed"))
}

/// A file's text, in the quoting that clang, GCC and nvcc all read.
pub fn text(args: &[String]) -> String {
    let escape = |word: &String| format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\""));
    args.iter().map(escape).join("\n")
}

/// Respells ninja's `@FILE` for nvcc, which knows neither that nor a shell's quotes.
pub fn for_nvcc(response_file: &str) -> Result<Vec<String>> {
    let args = expand(&words![response_file])?;
    let file = response_file.trim_start_matches('@');
    fs::write(file, text(&args)).cannot("write", Path::new(file))?;
    Ok(words!["--options-file", file])
}

/// Returns only if it fails: nvcc takes this process's place.
pub fn run_nvcc(nvcc: &Path, response_file: &str) -> Result<()> {
    Err(Error::io("run", nvcc, Command::new(nvcc).args(for_nvcc(response_file)?).exec()))
}
