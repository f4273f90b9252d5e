//! NVIDIA's cubins. `cuobjdump -elf` shows the attributes that are read here, under the same names.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use itertools::Itertools;
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol};
use regex::Regex;

use super::images::{self, Image};
use super::{Resources, output_of, unreadable};
use crate::base::error::{IoContext, Result};
use crate::catalog::occupancy::{self, Demand};
use crate::manifest::grammar::accel;
use crate::tools::cuda_tools::CudaTools;

const STO_CUDA_ENTRY: u8 = 0x10;
const EIFMT_SVAL: u8 = 4;
const EIATTR_MAX_THREADS: u8 = 0x05;
const EIATTR_FRAME_SIZE: u8 = 0x11;
const EIATTR_MIN_STACK_SIZE: u8 = 0x12;
const EIATTR_REGCOUNT: u8 = 0x2f;
const EIATTR_CUDA_API_VERSION: u8 = 0x37;
const EIATTR_ANNOTATIONS: u8 = 0x55;
const SPILL_REFILL: u32 = 1;

/// ptxas marks the instructions that spill since CUDA 12.6.
const MARKS_SPILLS: u32 = 126;

/// From `sm_90` on, a kernel's shared memory starts with the driver's own.
const RESERVED_SHARED: u32 = 1024;

type Cubin<'a> = ElfFile64<'a, LittleEndian>;
type Symbol<'a> = ElfSymbol64<'a, 'a, LittleEndian>;

pub fn images(file: &Path, tools: &CudaTools) -> Result<Vec<Image>> {
    if images::device_code(file, ".nv_fatbin")?.is_empty() {
        return Ok(Vec::new());
    }
    let folder = tempfile::tempdir().cannot("create", Path::new("a temporary folder"))?;
    output_of(Command::new(&tools.cuobjdump).args(["-xelf", "all"]).arg(file).current_dir(&folder))?;

    let mut images = Vec::new();
    let entries = fs::read_dir(&folder).cannot("read", folder.path())?;
    for path in entries.flatten().map(|entry| entry.path()).sorted() {
        // As in `app.1.sm_90.cubin`.
        let arch = path.file_stem().and_then(|stem| stem.to_str()?.rsplit('.').next());
        let arch = arch.ok_or_else(|| unreadable(file))?.to_owned();
        images.push(Image { arch, bytes: fs::read(&path).cannot("read", &path)? });
    }
    Ok(images)
}

/// Each kernel by its symbol. `file` is where the image is from.
pub fn kernels(image: &Image, file: &Path, tools: &CudaTools) -> Result<Vec<(String, Resources)>> {
    let cubin = Cubin::parse(&*image.bytes).map_err(|_| unreadable(file))?;
    // A program of nvcc's keeps the inputs of its device link beside the result.
    if cubin.kind() == ObjectKind::Relocatable {
        return Ok(Vec::new());
    }

    let capability = accel::capability(&image.arch).ok_or_else(|| unreadable(file))?;
    let common = attributes(&cubin, ".nv.info");
    let mut disassembly = None;
    let mut kernels = Vec::new();

    for kernel in cubin.symbols().filter(is_kernel) {
        let name = kernel.name().map_err(|_| unreadable(file))?;
        let own = attributes(&cubin, &format!(".nv.info.{name}"));
        let of_kernel = |code| {
            let mut pairs = values(&common, code);
            pairs.find(|pair| pair.first() == Some(&(kernel.index().0 as u32)))?.get(1).copied()
        };

        let registers = of_kernel(EIATTR_REGCOUNT).ok_or_else(|| unreadable(file))?;
        // With recursion the whole stack has no known size.
        let stack = of_kernel(EIATTR_MIN_STACK_SIZE).filter(|size| *size != u32::MAX);
        let scratch = stack.or(of_kernel(EIATTR_FRAME_SIZE)).unwrap_or(0);
        let shared = cubin.section_by_name(&format!(".nv.shared.{name}")).map_or(0, |it| it.size() as u32);
        let shared = if capability >= 90 { shared.saturating_sub(RESERVED_SHARED) } else { shared };

        let marked = marked_offsets(&cubin, &kernel, &own);
        let spills = if marked.is_empty() {
            let marks = values(&own, EIATTR_CUDA_API_VERSION).flatten().any(|it| *it >= MARKS_SPILLS);
            (marks || scratch == 0).then_some(0)
        } else {
            if disassembly.is_none() {
                disassembly = Some(disassemble(image, tools, &[])?);
            }
            Some(stored_bytes(section_of(disassembly.as_deref().unwrap_or_default(), name), &marked))
        };

        let largest_block =
            values(&own, EIATTR_MAX_THREADS).next().map_or(1024, |sides| sides.iter().product());
        let demand = Demand { registers, scalar_registers: 0, shared, largest_block, wave: 32 };
        let resources = Resources { registers, spills, shared, scratch, ..Resources::default() };
        kernels.push((name.to_owned(), resources.with(occupancy::nvidia(capability, &demand))));
    }
    Ok(kernels)
}

/// The SASS of all of an image's functions.
pub fn disassemble(image: &Image, tools: &CudaTools, options: &[&str]) -> Result<String> {
    let file = image.to_file()?;
    output_of(Command::new(&tools.nvdisasm).arg("--print-code").args(options).arg(file.path()))
}

/// One function's part of a disassembly.
pub fn section_of<'a>(disassembly: &'a str, symbol: &str) -> &'a str {
    let (_, rest) = disassembly.split_once(&format!("\n.text.{symbol}:\n")).unwrap_or_default();
    rest.split_once("\n//-----").map_or(rest, |(section, _)| section)
}

fn is_kernel(symbol: &Symbol) -> bool {
    let is_code = symbol.kind() == object::SymbolKind::Text && symbol.section_index().is_some();
    is_code && symbol.elf_symbol().st_other.0 & STO_CUDA_ENTRY != 0
}

/// A section's attributes that have words, each after its code.
fn attributes(cubin: &Cubin, section: &str) -> Vec<(u8, Vec<u32>)> {
    let mut bytes = cubin.section_by_name(section).and_then(|it| it.data().ok()).unwrap_or_default();
    let mut attributes = Vec::new();
    while let [format, code, low, high, rest @ ..] = bytes {
        let size = if *format == EIFMT_SVAL { u16::from_le_bytes([*low, *high]).into() } else { 0 };
        let Some((value, rest)) = rest.split_at_checked(size) else { break };
        attributes.push((*code, value.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()));
        bytes = rest;
    }
    attributes
}

fn values(attributes: &[(u8, Vec<u32>)], code: u8) -> impl Iterator<Item = &Vec<u32>> {
    attributes.iter().filter(move |(its, _)| *its == code).map(|(_, words)| words)
}

/// The kernel's own spills and refills. The functions that it calls may follow it in its section.
fn marked_offsets(cubin: &Cubin, kernel: &Symbol, own: &[(u8, Vec<u32>)]) -> HashSet<u64> {
    let pairs = values(own, EIATTR_ANNOTATIONS).flat_map(|words| words.iter().tuples());
    let offsets = pairs.filter(|(kind, _)| **kind == SPILL_REFILL).map(|(_, offset)| u64::from(*offset));
    let mut offsets: HashSet<u64> = offsets.collect();

    if !offsets.is_empty() {
        let neighbours = cubin.symbols().filter(|it| it.section_index() == kernel.section_index());
        let end = neighbours.map(|symbol| symbol.address()).filter(|start| *start > 0).min();
        offsets.retain(|offset| end.is_none_or(|end| *offset < end));
    }
    offsets
}

/// What ptxas reports as "bytes spill stores".
fn stored_bytes(sass: &str, marked: &HashSet<u64>) -> u32 {
    static STORE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"/\*([0-9a-f]+)\*/[\s{]+(?:@\S+ )?STL(\S*) ").expect("the pattern is valid")
    });
    let width = |modifier: &str| modifier.trim_start_matches(['U', 'S']).parse::<u32>().ok();

    let stores = STORE.captures_iter(sass).map(|found| found.extract().1);
    let spills =
        stores.filter(|[offset, _]| u64::from_str_radix(offset, 16).is_ok_and(|it| marked.contains(&it)));
    spills.map(|[_, modifiers]| modifiers.split('.').find_map(width).unwrap_or(32) / 8).sum()
}
