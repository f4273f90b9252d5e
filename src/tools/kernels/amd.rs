//! AMD's code objects. Their note is the compiler's own account, as LLVM's `AMDGPUUsage.rst` describes it.

use std::path::Path;

use object::LittleEndian;
use object::read::elf::{ElfFile64, SectionHeader};
use serde::Deserialize;

use super::images::{self, Image};
use super::{Resources, unreadable};
use crate::base::error::Result;
use crate::catalog::occupancy::{self, Demand};
use crate::manifest::grammar::accel;
use crate::system::inspection::bundles;

/// Bytes that one thread has in a vector register.
const REGISTER: u32 = 4;

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<KernelMetadata>,
}

#[derive(Deserialize)]
struct KernelMetadata {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".vgpr_count")]
    registers: u32,
    #[serde(rename = ".agpr_count")]
    accumulators: Option<u32>,
    #[serde(rename = ".sgpr_count")]
    scalar_registers: u32,
    #[serde(rename = ".vgpr_spill_count", default)]
    spilled_registers: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    shared: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    largest_block: u32,
    #[serde(rename = ".wavefront_size")]
    wave: u32,
    /// A number or a boolean, by the release of LLVM.
    #[serde(rename = ".workgroup_processor_mode")]
    pairs_units: Option<serde_json::Value>,
}

pub fn images(file: &Path) -> Result<Vec<Image>> {
    let code = bundles::code(&images::device_code(file, ".hip_fatbin")?).map_err(|_| unreadable(file))?;
    // Portable code, which the runtime compiles, is no ELF file.
    let machine_code = code.into_iter().filter(|(_, bytes)| bytes.starts_with(&object::elf::ELFMAG));
    Ok(machine_code.map(|(arch, bytes)| Image { arch, bytes }).collect())
}

/// Each kernel by its symbol. Nothing, if the image cannot be read.
pub fn kernels(image: &Image) -> Option<Vec<(String, Resources)>> {
    let file = ElfFile64::<LittleEndian>::parse(&*image.bytes).ok()?;
    let mut kernels = Vec::new();
    for section in file.elf_section_table().iter() {
        let Some(mut notes) = section.notes(LittleEndian, &*image.bytes).ok()? else { continue };
        while let Some(note) = notes.next().ok()? {
            if note.name() == b"AMDGPU" {
                let metadata: Metadata = rmp_serde::from_slice(note.desc()).ok()?;
                kernels
                    .extend(metadata.kernels.iter().map(|it| (it.name.clone(), it.resources(&image.arch))));
            }
        }
    }
    Some(kernels)
}

impl KernelMetadata {
    fn resources(&self, arch: &str) -> Resources {
        let Self { registers, scalar_registers, shared, largest_block, wave, .. } = *self;
        let demand = Demand { registers, scalar_registers, shared, largest_block, wave };
        let pairs_units = self.pairs_units.as_ref().is_none_or(|mode| *mode == 1 || *mode == true);

        let resources = Resources {
            registers,
            spills: Some(self.spilled_registers * REGISTER),
            shared,
            scratch: self.scratch,
            scalar_registers: Some(scalar_registers),
            accumulators: self.accumulators,
            ..Resources::default()
        };
        resources.with(occupancy::amd(accel::processor(arch), &demand, pairs_units))
    }
}
