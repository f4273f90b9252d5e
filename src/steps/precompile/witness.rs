//! Compiles a made-up source after the header, plainly and from its precompiled form.
//!
//! clang does not save all of its state in a precompiled header, and what it drops differs by release. So nothing
//! here names a cause. The witness declares one of each kind of thing, takes up what the header may have left open,
//! and must come out the same.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use regex::Regex;

use super::front_end::{self, FrontEnd};
use super::preprocessed::{FileSet, Preprocessed};
use crate::base::error::{IoContext, Result};

pub struct Witness {
    front_end: FrontEnd,
    /// Holds the source and the assembly.
    folder: tempfile::TempDir,
    preamble_bytes: usize,
    plain: Option<Observation>,
}

#[derive(PartialEq)]
struct Observation {
    assembly: String,
    /// How many of the macros had no saved value.
    unsaved_macros: usize,
}

impl Witness {
    /// Compiles it plainly, in a folder beside `pch`. `None` if that fails.
    pub fn compile(
        front_end: &FrontEnd,
        preamble: &str,
        text: &Preprocessed,
        files: &FileSet,
        pch: &str,
    ) -> Result<Option<Self>> {
        let preamble = fs::read_to_string(preamble).cannot("read", Path::new(preamble))?;
        let parent = Path::new(pch).with_file_name("");
        let folder = tempfile::tempdir_in(&parent).cannot("create a folder in", &parent)?;
        let mut witness = Self {
            front_end: front_end.for_comparison(),
            folder,
            preamble_bytes: preamble.len(),
            plain: None,
        };

        let source = witness.file("witness.cpp");
        fs::write(&source, preamble + &body(text, files)).cannot("write", Path::new(&source))?;
        witness.plain = witness.observe(&[])?;
        Ok(if witness.plain.is_some() { Some(witness) } else { None })
    }

    /// `loading` are the options that load the precompiled header.
    pub fn is_the_same_with(&self, loading: &[String]) -> Result<bool> {
        let skip = words![format!("-preamble-bytes={},1", self.preamble_bytes)];
        Ok(self.observe(&[loading, &skip].concat())? == self.plain)
    }

    fn observe(&self, options: &[String]) -> Result<Option<Observation>> {
        let output = self.file("witness.s");
        let command = self.front_end.command("-S", options, &self.file("witness.cpp"), &output);
        let Some(ran) = front_end::run(command)? else { return Ok(None) };
        let assembly = fs::read(&output).cannot("read", Path::new(&output))?;
        Ok(Some(Observation {
            assembly: without_traps(&String::from_utf8_lossy(&assembly)),
            unsaved_macros: memchr::memmem::find_iter(&ran.stderr, "pop_macro").count(),
        }))
    }

    fn file(&self, name: &str) -> String {
        self.folder.path().join(name).to_string_lossy().into_owned()
    }
}

/// On AMD, clang's own header defines `__cxa_pure_virtual` and its like, which only trap. Unoptimised or relocatable
/// code keeps them, and any precompiled header moves them among the other functions, whose labels are numbered.
fn without_traps(assembly: &str) -> String {
    const BEGIN_TRAP: &str = "-- Begin function __cxa_";
    if !assembly.contains(BEGIN_TRAP) {
        return assembly.to_owned();
    }

    let mut is_in_trap = false;
    let mut kept = assembly.lines().filter(|line| {
        if line.contains("-- Begin function ") {
            is_in_trap = line.contains(BEGIN_TRAP);
        }
        let opens_next_function = line.starts_with("\t.section\t.text");
        line.trim() != ".text" && (!is_in_trap || opens_next_function)
    });
    let numbered_label = Regex::new(r"(BB|func_end)\d+").expect("it is valid");
    numbered_label.replace_all(&kept.join("\n"), "$1").into_owned()
}

fn body(text: &Preprocessed, files: &FileSet) -> String {
    let mut body = include_str!("witness.cpp").to_owned();
    for name in text.macros(files) {
        writeln!(body, "#pragma pop_macro(\"{name}\")").expect("a string takes any text");
    }
    for name in text.names_in_pragmas(files) {
        writeln!(body, "#undef {name}\nextern \"C\" void {name}() {{}}").expect("a string takes any text");
    }
    body
}
