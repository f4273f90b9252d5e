//! A kernel's PTX. A build keeps none, so its source's own compile runs again, and stops there.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use super::{Kernel, names, output_of};
use crate::base::error::{Error, IoContext, Result};
use crate::base::paths;
use crate::configure::toolchain::Device;
use crate::driver::generation::Resolved;
use crate::plan::index::Index;
use crate::plan::passes::THEN;

pub fn of(kernel: &Kernel, index: &Index, resolved: &Resolved, ninja_dir: &Path) -> Result<String> {
    let absent = || Error::new(format!("`{}` has no source here to make PTX from", kernel.name));
    let object = kernel.origin.object.as_deref().ok_or_else(absent)?;

    // The pass for this GPU, or else the one call that has them all.
    let source = index.source_of(object);
    let compiles = index.needed_by(&[object]).into_iter().filter(|edge| index.compiled_by(edge) == source);
    let compiles = compiles.collect_vec();
    let own = compiles.iter().find(|edge| index.rule(edge).label.ends_with(&kernel.arch));
    let edge = own.or(compiles.first()).ok_or_else(absent)?;

    let folder = tempfile::tempdir().cannot("create", Path::new("a temporary folder"))?;
    let words = index.graph.words(edge, &folder.path().join("kernel").to_string_lossy());
    let job = stopping_at_ptx(&words, resolved, &kernel.arch).ok_or_else(absent)?;
    output_of(Command::new(&job[0]).args(&job[1..]).current_dir(ninja_dir))?;

    let file = job.iter().rposition(|word| word == "-o").and_then(|at| job.get(at + 1)).ok_or_else(absent)?;
    let text = fs::read_to_string(file).cannot("read", Path::new(file))?;
    entry(&text, &kernel.symbol).ok_or_else(absent)
}

/// The compiler's own part of a command, changed to write one GPU's PTX.
fn stopping_at_ptx(words: &[String], resolved: &Resolved, arch: &str) -> Option<Vec<String>> {
    let nvcc = match &resolved.toolchain.hip.as_ref()?.device {
        Device::Nvcc(nvcc) => Some(&nvcc.command[0]),
        _ => None,
    };
    let front_end = words.iter().position(|word| word == "-cc1");
    let compiler = nvcc.unwrap_or(&resolved.toolchain.host.cxx[0]);
    let start = front_end.map(|at| at - 1).or_else(|| words.iter().position(|word| word == compiler))?;

    let dropped = ["-flto", "-foffload-lto", "-emit-llvm-uselists", "-gencode", "-dlto", "--offload-arch="];
    let respell = |word: &String| match word.as_str() {
        "-emit-llvm-bc" => words!["-S"],
        "-dc" => words!["-rdc=true", "--ptx", format!("-arch={arch}")],
        "-c" | "--fatbin" if nvcc.is_some() => words!["--ptx", format!("-arch={arch}")],
        "-c" => words!["-S", "--offload-device-only", format!("--offload-arch={arch}")],
        _ if dropped.iter().any(|start| word.starts_with(start)) => Vec::new(),
        _ => words![word],
    };
    Some(words[start..].iter().take_while(|word| *word != THEN).flat_map(respell).collect())
}

/// One kernel of a module, with each place spelled as nvdisasm does.
fn entry(module: &str, symbol: &str) -> Option<String> {
    // `.file 1 "a.hip"`, which may have a folder before the name, and a time after it.
    let file = |line: &str| {
        let (number, rest) = line.trim_start().strip_prefix(".file")?.trim_start().split_once(' ')?;
        let parts = rest.split('"').skip(1).step_by(2);
        Some((number.to_owned(), parts.fold(".".to_owned(), |folder, name| paths::join(&folder, name))))
    };
    let files: HashMap<String, String> = module.lines().filter_map(file).collect();

    let is_its_head = |line: &&str| {
        let name = line.split_once(".entry ").and_then(|(_, rest)| rest.split('(').next());
        name.is_some_and(|name| names::as_declared(name) == names::as_declared(symbol))
    };
    // A declaration has the same head, and comes before the definition.
    let lines = module.lines().collect_vec();
    let start = lines.iter().rposition(is_its_head)?;

    let (mut text, mut depth) = (String::new(), 0);
    for line in &lines[start..] {
        match line.split_whitespace().collect_vec()[..] {
            [".loc", file, number, ..] => {
                text += &format!("//## File \"{}\", line {number}\n", files.get(file)?)
            }
            _ => text.extend([line, "\n"]),
        }
        depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
        if depth == 0 && line.starts_with('}') {
            break;
        }
    }
    Some(text)
}
