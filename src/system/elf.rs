//! What the dynamic loader reads from a program or shared library, and a way to change its search path.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME, FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{Endianness, ReadCache};

use crate::base::error::{Error, IoContext, Result};
use crate::base::version;

type Data<'a> = &'a ReadCache<File>;
type Sections<'a> = SectionTable<'a, FileHeader64<Endianness>, Data<'a>>;

#[derive(Default)]
pub struct Elf {
    pub soname: Option<String>,
    pub needed: Vec<String>,
    /// The entries of `DT_RPATH` or `DT_RUNPATH`, with `$ORIGIN` unexpanded.
    pub search_path: Vec<String>,
    /// The newest version of glibc's symbols that it needs or, being glibc, defines. Empty if none.
    pub glibc: Vec<u32>,
    /// The versions of other libraries' symbols that it needs, as in `GLIBCXX_3.4.30`.
    pub needed_versions: Vec<String>,
    pub defined_versions: Vec<String>,
    /// Where each section's bytes are in the file.
    pub sections: HashMap<String, Range<u64>>,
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

    fn parse(data: Data) -> object::Result<Self> {
        let header = FileHeader64::<Endianness>::parse(data)?;
        let endian = header.endian()?;
        let sections = header.sections(endian, data)?;

        let mut elf = Self::default();
        elf.read_versions(&sections, endian, data)?;
        for section in sections.iter() {
            let name = String::from_utf8_lossy(sections.section_name(endian, section)?);
            let (start, size) = section.file_range(endian).unwrap_or_default();
            elf.sections.insert(name.into_owned(), start..start.saturating_add(size));
        }

        elf.read_dynamic(&sections, endian, data)?;
        Ok(elf)
    }

    fn read_versions<'a>(
        &mut self,
        sections: &Sections<'a>,
        endian: Endianness,
        data: Data<'a>,
    ) -> object::Result<()> {
        let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
        if let Some((mut files, strings)) = sections.gnu_verneed(endian, data)? {
            let strings = sections.strings(endian, data, strings)?;
            while let Some((_, mut versions)) = files.next()? {
                while let Some(version) = versions.next()? {
                    self.needed_versions.push(text(version.name(endian, strings)?));
                }
            }
        }
        if let Some((mut versions, strings)) = sections.gnu_verdef(endian, data)? {
            let strings = sections.strings(endian, data, strings)?;
            while let Some((_, mut own_name)) = versions.next()? {
                let name = own_name.next()?.map(|name| name.name(endian, strings)).transpose()?;
                self.defined_versions.extend(name.map(text));
            }
        }

        let all = self.needed_versions.iter().chain(&self.defined_versions);
        let of_glibc = all.filter_map(|name| version::numbers(name.strip_prefix("GLIBC_")?));
        self.glibc = of_glibc.max().unwrap_or_default();
        Ok(())
    }

    fn read_dynamic<'a>(
        &mut self,
        sections: &Sections<'a>,
        endian: Endianness,
        data: Data<'a>,
    ) -> object::Result<()> {
        let Some((_, strings)) = sections.dynamic(endian, data)? else { return Ok(()) };
        let strings = sections.section(strings)?;
        let text = object::StringTable::<&[u8]>::new(strings.data(endian, data)?);
        let symbols = sections.symbols(endian, data, SHT_DYNSYM)?;

        for entry in sections.dynamic_table(endian, data)?.iter().filter(|entry| entry.is_string()) {
            let bytes = entry.string(&text)?;
            let value = String::from_utf8_lossy(bytes).into_owned();
            match entry.tag {
                DT_SONAME => self.soname = Some(value),
                DT_NEEDED => self.needed.push(value),
                DT_RPATH | DT_RUNPATH => {
                    // GNU ld stores a symbol named `lib` as the tail of a path that ends so.
                    let names = symbols.iter().map(|symbol| u64::from(symbol.st_name(endian)));
                    let tails = names.filter(|name| *name > entry.val).map(|name| name - entry.val);
                    self.room = tails.fold(bytes.len() as u64 + 1, u64::min) as usize;

                    let folders = value.split(':').filter(|folder| !folder.is_empty());
                    self.search_path = folders.map(String::from).collect();
                    self.search_path_offset = strings.sh_offset(endian) + entry.val;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Replaces the search path, if the new one fits. That spares a second link, which compiles
    /// all relocatable device code again.
    pub fn with_search_path(&self, entries: &[String]) -> Option<Patch> {
        let mut bytes = entries.join(":").into_bytes();
        if !bytes.is_empty() && bytes.len() >= self.room {
            return None;
        }
        bytes.resize(self.room, 0);
        Some(Patch { offset: self.search_path_offset, bytes })
    }
}

/// The bytes of a section, if the file has it and can be read.
pub fn read_section(path: &Path, name: &str) -> Option<Vec<u8>> {
    let section = Elf::read(path).ok()?.sections.remove(name)?;
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(section.start)).ok()?;

    let mut bytes = Vec::new();
    file.take(section.end - section.start).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
