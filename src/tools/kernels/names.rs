//! Kernels' readable names.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use super::{Kernel, output_of};
use crate::base::error::{IoContext, Result};
use crate::configure::toolchain::HostCompiler;

/// Sets each kernel's `name` and `signature`.
pub fn fill(kernels: &mut [Kernel], host: &HostCompiler) -> Result<()> {
    if kernels.is_empty() {
        return Ok(());
    }

    let write = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(
            kernels.iter().map(|it| format!("{}\n", as_declared(&it.symbol))).join("").as_bytes(),
        )?;
        file.rewind().map(|()| file)
    };
    let symbols = write().cannot("create", Path::new("a temporary file"))?;
    let demangled = output_of(Command::new(demangler(&host.archive)).stdin(symbols))?;

    for (kernel, line) in kernels.iter_mut().zip(demangled.lines()) {
        kernel.signature = line.trim_start_matches("void ").to_owned();
    }

    let namesakes = kernels.iter().map(|it| &it.signature).unique().counts_by(|it| bare(it).to_owned());
    for kernel in kernels {
        let name = bare(&kernel.signature);
        kernel.name = if namesakes[name] > 1 { &kernel.signature } else { name }.to_owned();
    }
    Ok(())
}

/// It comes with the archiver: LLVM's, or that of binutils.
fn demangler(archiver: &str) -> String {
    let tools = [("llvm-ar", "llvm-cxxfilt"), ("gcc-ar", "c++filt"), ("ar", "c++filt")];
    let beside = tools.iter().find_map(|(ar, tool)| Some(format!("{}{tool}", archiver.strip_suffix(ar)?)));
    beside.filter(|path| Path::new(path).is_file()).unwrap_or("c++filt".to_owned())
}

/// Without what a compiler adds to keep a `static` kernel apart in relocatable code.
pub fn as_declared(symbol: &str) -> &str {
    let start = symbol.starts_with("__nv_static_").then(|| symbol.find("__Z")).flatten();
    let symbol = &symbol[start.map_or(0, |at| at + 1)..];
    let end = [".", "__intern__", "__static__"].iter().filter_map(|mark| symbol.find(mark)).min();
    &symbol[..end.unwrap_or(symbol.len())]
}

/// Without the parameters.
fn bare(signature: &str) -> &str {
    let mut depth = 0;
    for (at, c) in signature.char_indices().rev() {
        depth += i32::from(c == ')') - i32::from(c == '(');
        if depth == 0 {
            return if c == '(' { &signature[..at] } else { signature };
        }
    }
    signature
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_ends_where_its_own_parameters_start() {
        assert_eq!(
            bare("(anonymous namespace)::k<(Op)1>(void (*)(int), int)"),
            "(anonymous namespace)::k<(Op)1>"
        );
        assert_eq!(bare("plain_c"), "plain_c");
    }
}
