//! Asks which GPUs a project is for.

use std::io::{self, BufRead, IsTerminal};

use itertools::Itertools;

use crate::base::error::{Error, Result};
use crate::catalog::gpus;
use crate::driver::invocation;
use crate::manifest::grammar::accel::{self, Accel};
use crate::system::machine;

/// An `accel` as the user spelled it, and its platforms.
pub struct Accelerator {
    pub text: String,
    pub platforms: Vec<Accel>,
}

/// The value of `--accel`, or else the user's answer.
pub fn choose_accel(flag: Option<&str>) -> Result<Accelerator> {
    flag.map_or_else(ask, |text| parse(text).map_err(Error::usage))
}

fn parse(text: &str) -> Result<Accelerator> {
    let text = text.trim();
    let is_native = text.eq_ignore_ascii_case("native");
    let text = if is_native { invocation::native()? } else { text.to_owned() };

    let platforms = accel::parse(&text, &[], None)?;
    if !is_native {
        platforms.iter().try_for_each(check_existence)?;
    }
    Ok(Accelerator { platforms, text })
}

/// There is no compiler to ask yet.
fn check_existence(accel: &Accel) -> Result<()> {
    let known = gpus::known_archs();
    let processors = accel.archs.iter().map(|arch| accel::processor(arch).to_owned());
    let mut archs = processors.chain(accel.ptx.iter().map(|ptx| format!("sm_{ptx}")));

    let Some(unknown) = archs.find(|arch| !known.contains(arch)) else { return Ok(()) };
    let of_vendor = known.iter().filter(|arch| arch.starts_with("gfx") == unknown.starts_with("gfx"));
    Err(Error::new(format!("unknown GPU architecture `{unknown}`")).suggest(&unknown, of_vendor).help(
        "for a GPU that is newer than this hipgen, start with another, and then change `accel` in hip.toml",
    ))
}

/// Asks on a terminal until the answer is valid. Elsewhere it is an error that shows the flag.
fn ask() -> Result<Accelerator> {
    let gpus = machine::gpus();
    let here = gpus.iter().map(|gpu| &gpu.arch).unique().join(", ");
    let unanswered = || {
        let example = if here.is_empty() { "gfx942, sm_90" } else { &here };
        Error::new("no GPU architecture was given")
            .help(format!("add `--accel '{example}'`, or `--accel none` for the CPU alone"))
            .usage()
    };
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(unanswered());
    }

    say!("Name the GPUs to build for, such as `gfx942`, `MI300X, H100` or `none`.");
    for gpu in gpus.iter().unique_by(|gpu| (&gpu.name, &gpu.arch)) {
        say!("This machine has: {} ({})", gpu.name, gpu.arch);
    }
    let mut lines = io::stdin().lock().lines();
    loop {
        crate::base::terminal::write(format_args!(
            "accel{}: ",
            if here.is_empty() { String::new() } else { format!(" [{here}]") }
        ));
        let Some(Ok(line)) = lines.next() else {
            say!();
            return Err(unanswered());
        };
        match [line.trim(), &here].into_iter().find(|answer| !answer.is_empty()).map(parse) {
            Some(Ok(accel)) => return Ok(accel),
            Some(Err(error)) => error.print(),
            None => {}
        }
    }
}
