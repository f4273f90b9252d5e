//! What a library's file is, and which others it needs.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use object::elf::ELFMAG;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};

use crate::base::error::{IoContext, Result};

/// `ET_DYN`, as a little-endian file has it after its first 16 bytes.
const SHARED_OBJECT: [u8; 2] = [3, 0];

#[derive(Default)]
struct Symbols {
    defined: HashSet<Vec<u8>>,
    undefined: HashSet<Vec<u8>>,
}

/// Whether the file is a shared library. Its name need not say so, and a linker script's may.
pub fn is_loadable(file: &Path) -> bool {
    let mut header = [0; 18];
    let is_read = File::open(file).and_then(|mut file| file.read_exact(&mut header)).is_ok();
    is_read && header.starts_with(&ELFMAG) && header.ends_with(&SHARED_OBJECT)
}

/// Whether an archive among `files` uses a symbol of `library`.
pub fn calls_into(files: &[PathBuf], library: &Path) -> Result<bool> {
    let offered = Symbols::of(library)?.defined;
    for file in files.iter().filter(|file| !is_loadable(file)) {
        if !Symbols::of(file)?.undefined.is_disjoint(&offered) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The names of a file's global symbols, in no order.
pub fn defined_symbols(file: &Path) -> Result<Vec<String>> {
    Ok(Symbols::of(file)?.defined.into_iter().filter_map(|name| String::from_utf8(name).ok()).collect())
}

impl Symbols {
    fn of(file: &Path) -> Result<Self> {
        let bytes = fs::read(file).cannot("read", file)?;
        let mut symbols = Self::default();
        symbols.add(&bytes);

        let mut archive = ar::Archive::new(&bytes[..]);
        while let Some(Ok(mut entry)) = archive.next_entry() {
            let mut member = Vec::new();
            entry.read_to_end(&mut member).cannot("read", file)?;
            symbols.add(&member);
        }
        Ok(symbols)
    }

    fn add(&mut self, bytes: &[u8]) {
        let Ok(object) = ElfFile64::<Endianness>::parse(bytes) else { return };
        for symbol in object.symbols().chain(object.dynamic_symbols()).filter(|symbol| symbol.is_global()) {
            let names = if symbol.is_undefined() { &mut self.undefined } else { &mut self.defined };
            names.extend(symbol.name_bytes().ok().map(Vec::from));
        }
    }
}
