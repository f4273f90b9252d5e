//! The targets and the code in offload bundles, in the format of clang's `ClangOffloadBundler.rst`.

use std::collections::BTreeSet;
use std::io::{self, BufRead, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;

const PLAIN: &[u8; 24] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8; 4] = b"CCOB";
const ZLIB: u64 = 0;
const LONGEST_ID: u64 = 1024;

/// One GPU's code, by its place in the bundle once that is decompressed.
struct BundleEntry {
    /// As in `gfx90a:xnack-`.
    target: String,
    code: Range<u64>,
}

/// The processors of all the bundles in `section`. Their code is never read.
pub fn targets(file: &mut (impl BufRead + Seek), section: Range<u64>) -> io::Result<BTreeSet<String>> {
    let mut targets = BTreeSet::new();
    each_bundle(file, section, |bundle| {
        let (entries, size) = read_list(bundle)?;
        targets.extend(entries.iter().filter_map(|entry| entry.target.split(':').next()).map(str::to_owned));
        Ok(size)
    })?;
    Ok(targets)
}

/// Each target ID with its code.
pub fn code(section: &[u8]) -> io::Result<Vec<(String, Vec<u8>)>> {
    let mut code = Vec::new();
    each_bundle(&mut io::Cursor::new(section), 0..section.len() as u64, |bundle| {
        let mut bytes = Vec::new();
        bundle.read_to_end(&mut bytes)?;

        let (entries, size) = read_list(&mut &bytes[..])?;
        for BundleEntry { target, code: Range { start, end } } in entries {
            code.push((
                target,
                bytes.get(start as usize..end as usize).ok_or(ErrorKind::InvalidData)?.to_vec(),
            ));
        }
        Ok(size)
    })?;
    Ok(code)
}

/// A section has a bundle for each source, with zeros between. `read` gets each decompressed, and returns its size.
fn each_bundle(
    file: &mut (impl BufRead + Seek),
    section: Range<u64>,
    mut read: impl FnMut(&mut dyn Read) -> io::Result<u64>,
) -> io::Result<()> {
    let mut start = section.start;
    while start < section.end {
        file.seek(SeekFrom::Start(start))?;
        let ahead = file.fill_buf()?;
        let padding = ahead.iter().take_while(|byte| **byte == 0).count() as u64;

        let size = if padding > 0 {
            padding
        } else if ahead.starts_with(COMPRESSED) {
            read_compressed(file, &mut read)?
        } else {
            read(file)?
        };
        start = start.saturating_add(size.max(1));
    }
    Ok(())
}

/// The entries for GPUs, and the bundle's size.
fn read_list(mut bundle: &mut dyn Read) -> io::Result<(Vec<BundleEntry>, u64)> {
    let bundle = &mut bundle;
    let mut magic = [0; PLAIN.len()];
    bundle.read_exact(&mut magic)?;
    if magic != *PLAIN {
        return Err(ErrorKind::InvalidData.into());
    }

    let (mut entries, mut end) = (Vec::new(), 0);
    for _ in 0..number(bundle, 8)? {
        let (offset, size, id_length) = (number(bundle, 8)?, number(bundle, 8)?, number(bundle, 8)?);
        let id = io::read_to_string(bundle.take(id_length.min(LONGEST_ID)))?;
        let code = offset..offset.saturating_add(size);
        end = end.max(code.end);

        // As in `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
        if let Some((_, target)) = id.split_once("-amdhsa-") {
            entries.push(BundleEntry { target: target.trim_start_matches('-').to_owned(), code });
        }
    }
    Ok((entries, end))
}

/// Returns the bundle's size. No more is decompressed than `read` takes.
fn read_compressed(
    bundle: &mut impl BufRead,
    read: &mut impl FnMut(&mut dyn Read) -> io::Result<u64>,
) -> io::Result<u64> {
    let (_magic, format, method) = (number(bundle, 4)?, number(bundle, 2)?, number(bundle, 2)?);
    let width = if format >= 3 { 8 } else { 4 };
    // Format 1 does not say where it ends, so it is the last that is read.
    let size = if format >= 2 { number(bundle, width)? } else { u64::MAX };
    let (_full_size, _hash) = (number(bundle, width)?, number(bundle, 8)?);

    if method == ZLIB {
        read(&mut flate2::bufread::ZlibDecoder::new(bundle))?;
    } else {
        let mut decoder = zstd::Decoder::with_buffer(bundle)?.single_frame();
        // The window spans the whole bundle, since one GPU's code resembles the next one's.
        decoder.window_log_max(31)?;
        read(&mut decoder)?;
    }
    Ok(size)
}

/// A little-endian number of `width` bytes.
fn number(from: &mut impl Read, width: usize) -> io::Result<u64> {
    let mut bytes = [0; 8];
    from.read_exact(&mut bytes[..width])?;
    Ok(u64::from_le_bytes(bytes))
}
