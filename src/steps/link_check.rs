//! Refuses a program or shared library whose kernels have no device code. It would start, and every launch fail.

use std::fs::{self, File};
use std::path::Path;

use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache};

use super::device_code::SECTIONS;
use crate::base::error::{Error, IoContext, Result};

/// Where a host object registers its device code, or lists the kernels that a device link must register.
#[rustfmt::skip]
const REGISTRATIONS: [&str; 5] = [
    ".hipFatBinSegment", ".nvFatBinSegment", "llvm_offload_entries", "cuda_offloading_entries", "hip_offloading_entries",
];

/// OpenMP's entries are listed alike, and its device code is here.
const OPENMP_CODE: &str = ".llvm.offloading";

pub fn run(output: &Path) -> Result<()> {
    let file = ReadCache::new(File::open(output).cannot("read", output)?);
    // The link's flags may have asked for another format.
    let Ok(linked) = object::File::parse(&file) else { return Ok(()) };
    let holds = |name: &&str| linked.section_by_name(name).is_some_and(|section| section.size() > 0);
    if linked.kind() == ObjectKind::Relocatable || SECTIONS.iter().chain([&OPENMP_CODE]).any(holds) {
        return Ok(());
    }

    let is_kernel = |symbol: object::Symbol<'_, '_, _>| {
        symbol.is_definition() && symbol.name().is_ok_and(|name| name.contains("__device_stub__"))
    };
    if !REGISTRATIONS.iter().any(holds) && !linked.symbols().chain(linked.dynamic_symbols()).any(is_kernel) {
        return Ok(());
    }

    fs::remove_file(output).cannot("remove", output)?;
    Err(Error::new(format!("`{}` defines kernels, and the link gave it no device code", output.display()))
        .note("an object or a library holds relocatable device code that this link left out, or none at all")
        .help("set `rdc = true` in the target, and build each library with the same compiler and `accel`"))
}
