//! Joins device code to a host object that was compiled without it.

use std::fs;
use std::mem::offset_of;
use std::path::{Path, PathBuf};

use md5::{Digest, Md5};
use memchr::memmem;
use object::elf::SectionHeader64;
use object::read::elf::ElfFile64;
use object::write::{Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, LittleEndian, Object, ObjectSection, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope,
};

use crate::base::error::{Error, IoContext, Result};

/// The sections that hold finished device code.
pub const SECTIONS: [&str; 2] = [".hip_fatbin", ".nv_fatbin"];

/// AMD: writes an object that defines the symbol by which the host object refers to its bundle.
#[derive(clap::Args, Debug)]
pub struct WrapBundle {
    /// As `uname -m` prints it.
    #[arg(long, default_value = "x86_64")]
    machine: String,
    unit_id: String,
    host: PathBuf,
    bundle: PathBuf,
    output: PathBuf,
}

impl WrapBundle {
    pub fn run(self) -> Result<()> {
        let Self { machine, unit_id, host, bundle, output } = &self;
        let hash = Md5::digest(unit_id);
        let hash = u64::from_le_bytes(*hash.first_chunk().expect("an MD5 hash has 16 bytes"));
        let symbol = format!("__hip_fatbin_{hash:x}");

        let architecture = if machine == "aarch64" { Architecture::Aarch64 } else { Architecture::X86_64 };
        let mut object = object::write::Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
        object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);

        // A source with no kernel has no use for its bundle. The search is by text, since the object may be bitcode.
        if memmem::find(&fs::read(host).cannot("read", host)?, symbol.as_bytes()).is_some() {
            let code = fs::read(bundle).cannot("read", bundle)?;
            let section = object.add_section(Vec::new(), b".hip_fatbin".to_vec(), SectionKind::ReadOnlyData);
            object.add_symbol(Symbol {
                name: symbol.into_bytes(),
                value: 0,
                size: code.len() as u64,
                kind: SymbolKind::Data,
                scope: SymbolScope::Linkage,
                weak: false,
                section: SymbolSection::Section(section),
                flags: SymbolFlags::None,
            });
            object.set_section_data(section, code, 4096);
        }

        let bytes = object.write().map_err(|cause| Error::io("write", output, cause))?;
        fs::write(output, bytes).cannot("write", output)
    }
}

/// Copies the device code out of an object. What is no object is device code already.
pub fn extract(object: &Path, output: &Path) -> Result<()> {
    let bytes = fs::read(object).cannot("read", object)?;
    let Ok(file) = ElfFile64::<LittleEndian>::parse(&*bytes) else {
        return fs::write(output, &bytes).cannot("write", output);
    };
    let section = SECTIONS.iter().find_map(|name| file.section_by_name(name));
    let section =
        section.ok_or_else(|| Error::new(format!("`{}` holds no device code", object.display())))?;
    let code = section.data().map_err(|cause| Error::io("read", object, cause))?;
    fs::write(output, code).cannot("write", output)
}

/// NVIDIA: copies the host object with the fat binary in the place of its placeholder.
///
/// `llvm-objcopy --update-section` is no way to do this: it can leave the section's symbols with a wrong index.
pub fn swap_fatbin(host: &Path, fatbin: &Path, output: &Path) -> Result<()> {
    let mut bytes = fs::read(host).cannot("read", host)?;
    let object = ElfFile64::<LittleEndian>::parse(&*bytes).map_err(|cause| Error::io("read", host, cause))?;
    // A source with no kernel has no such section.
    if let Some(section) = object.section_by_name(".nv_fatbin") {
        type Header = SectionHeader64<LittleEndian>;
        let header =
            object.elf_header().e_shoff.get(LittleEndian) as usize + section.index().0 * size_of::<Header>();
        let code = fs::read(fatbin).cannot("read", fatbin)?;
        // The code goes at the file's end, so that nothing else moves.
        let start = bytes.len().next_multiple_of(section.align().max(1) as usize);
        for (field, value) in
            [(offset_of!(Header, sh_offset), start), (offset_of!(Header, sh_size), code.len())]
        {
            bytes[header + field..][..8].copy_from_slice(&(value as u64).to_le_bytes());
        }
        bytes.resize(start, 0);
        bytes.extend(code);
    }
    fs::write(output, bytes).cannot("write", output)
}
