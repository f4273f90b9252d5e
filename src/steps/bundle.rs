//! Writes AMD's bundle of code objects. The bundler would spend ten times as long on loading LLVM.
//!
//! The format is that of clang's "Clang Offload Bundler" page, which each HIP runtime reads.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::cached::malformed;
use crate::base::error::{IoContext, Result};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const ALIGNMENT: usize = 4096;

/// `args` are those that the driver gives the bundler. The first target is the host.
pub fn run(args: &[String]) -> Result<()> {
    let values = |option| args.iter().filter_map(move |arg| arg.strip_prefix(option));
    let (targets, output) = values("-targets=").zip(values("-output=")).next().ok_or_else(malformed)?;
    let codes: Vec<_> =
        values("-input=").map(|input| fs::read(input).cannot("read", Path::new(input))).try_collect()?;

    // A name ends with a processor, and the host has an empty one.
    let names = targets.replacen(',', "-,", 1);
    let entries = names.split(',').zip(codes).collect_vec();
    fs::write(output, bundle(&entries)).cannot("write", Path::new(output))
}

fn bundle(entries: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let number = |value: usize| (value as u64).to_le_bytes();
    let mut header = [MAGIC, &number(entries.len())].concat();
    let table: usize = entries.iter().map(|(name, _)| 3 * size_of::<u64>() + name.len()).sum();

    let mut bytes = vec![0; header.len() + table];
    for (name, code) in entries {
        let offset = bytes.len().next_multiple_of(ALIGNMENT);
        header.extend([offset, code.len(), name.len()].into_iter().flat_map(number));
        header.extend(name.as_bytes());

        bytes.resize(offset, 0);
        bytes.extend(code);
    }
    bytes[..header.len()].copy_from_slice(&header);
    bytes
}
