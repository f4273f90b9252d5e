//! What the dynamic loader reads from a program or shared library, and a way to change its search path.

use std::fs::File;
use std::path::Path;

use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME, FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{Endianness, ReadCache};

use crate::base::error::{Error, IoContext, Result};

#[derive(Default)]
pub struct Elf {
    pub soname: Option<String>,
    pub needed: Vec<String>,
    /// The entries of `DT_RPATH` or `DT_RUNPATH`, with `$ORIGIN` unexpanded.
    pub search_path: Vec<String>,
    search_path_offset: u64,
    /// How many bytes at that offset belong to the search path alone, its NUL included.
    room: usize,
}

/// Bytes to write over a copy of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    pub offset: u64,
    pub bytes: Vec<u8>,
}

impl Elf {
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path).cannot("read", path)?;
        Self::parse(&ReadCache::new(file)).map_err(|cause| Error::io("read", path, cause))
    }

    fn parse(data: &ReadCache<File>) -> object::Result<Self> {
        let mut elf = Self::default();
        let header = FileHeader64::<Endianness>::parse(data)?;
        let endian = header.endian()?;
        let sections = header.sections(endian, data)?;
        let Some((_, strings)) = sections.dynamic(endian, data)? else { return Ok(elf) };
        let strings = sections.section(strings)?;
        let text = strings.data(endian, data)?;
        let text = object::StringTable::<&[u8]>::new(text);
        let entries = sections.dynamic_table(endian, data)?;
        let symbols = sections.symbols(endian, data, SHT_DYNSYM)?;
        for entry in entries.iter().filter(|entry| entry.is_string()) {
            let bytes = entry.string(&text)?;
            let value = String::from_utf8_lossy(bytes).into_owned();
            match entry.tag {
                DT_SONAME => elf.soname = Some(value),
                DT_NEEDED => elf.needed.push(value),
                DT_RPATH | DT_RUNPATH => {
                    // GNU ld stores a symbol named `lib` as the tail of a path that ends so.
                    let names = symbols.iter().map(|symbol| u64::from(symbol.st_name(endian)));
                    let tails =
                        names.filter(|name| *name > entry.val).map(|name| (name - entry.val) as usize);
                    elf.room = tails.fold(bytes.len() + 1, usize::min);
                    elf.search_path_offset = strings.sh_offset(endian) + entry.val;
                    elf.search_path =
                        value.split(':').filter(|entry| !entry.is_empty()).map(String::from).collect();
                }
                _ => {}
            }
        }
        Ok(elf)
    }

    /// Replaces the search path, if the new one fits. That spares a second link, which compiles
    /// all relocatable device code again.
    pub fn with_search_path(&self, entries: &[String]) -> Option<Patch> {
        let mut bytes = entries.join(":").into_bytes();
        (bytes.is_empty() || bytes.len() < self.room).then(|| {
            bytes.resize(self.room, 0);
            Patch { offset: self.search_path_offset, bytes }
        })
    }
}
