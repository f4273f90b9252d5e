//! A pass's front end, for other actions and sources than its own.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output};

use rustix::process::Signal;

use crate::base::error::{Error, IoContext, Result};
use crate::steps::{cached, jobs};

/// `clang -cc1` or a driver, with its options, and with no action, source or output.
#[derive(Clone)]
pub struct FrontEnd(Vec<String>);

impl FrontEnd {
    /// Reads a step's words, which start with its output.
    pub fn parse(words: &[String]) -> Result<(String, Self)> {
        match &cached::expand(words)?[..] {
            [output, command @ ..] if !command.is_empty() => Ok((output.clone(), Self(command.to_vec()))),
            _ => Err(cached::malformed()),
        }
    }

    fn is_driver(&self) -> bool {
        self.0.get(1).is_none_or(|word| word != "-cc1")
    }

    pub fn is_device(&self) -> bool {
        self.0.iter().any(|word| word == "-fcuda-is-device")
    }

    /// Options of `-cc1`, as this command takes them.
    pub fn spell(&self, options: &[String]) -> Vec<String> {
        if self.is_driver() {
            options.iter().flat_map(|option| words!["-Xclang", option]).collect()
        } else {
            options.to_vec()
        }
    }

    pub fn add(&mut self, options: &[String]) {
        self.0.extend(self.spell(options));
    }

    /// With no debug information, and with only the warnings that a pragma asks for.
    pub fn for_comparison(&self) -> Self {
        let mut words = self.0.clone();
        words.retain(|word| word != "-w" && !word.starts_with("-debug-info-kind="));
        words.extend(words!["-Wno-everything", "-fno-caret-diagnostics"]);
        if self.is_driver() {
            words.extend(words!["-g0", "-fno-lto"]);
        }
        Self(words)
    }

    pub fn command(&self, action: &str, options: &[String], source: &str, output: &str) -> Command {
        let mut command = jobs::compiler(&self.0[0]);
        command.args(&self.0[1..]).args(self.spell(options));
        if self.is_driver() {
            command.args(["-Wno-unused-command-line-argument", "-S", "-Xclang"]);
        }
        command.args([action, source, "-o", output]);
        command
    }
}

/// `None` if the compiler reports an error. Being killed says nothing about the header.
pub fn run(mut command: Command) -> Result<Option<Output>> {
    let output = command.output().cannot("run", Path::new(command.get_program()))?;
    if output.status.signal() == Some(Signal::KILL.as_raw()) {
        return Err(Error::new("the compiler was killed").help("if memory is short, build with fewer jobs"));
    }
    Ok(if output.status.success() { Some(output) } else { None })
}
