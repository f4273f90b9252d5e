//! The targets in a library's offload bundles, in the format of clang's `ClangOffloadBundler.rst`.

use std::collections::BTreeSet;
use std::io::{self, BufRead, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;

const PLAIN: &[u8; 24] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8; 4] = b"CCOB";
const ZLIB: u64 = 0;
const LONGEST_ID: u64 = 1024;

/// The processors of all the bundles in `section`, which has one for each source, with zeros between.
pub fn targets(file: &mut (impl BufRead + Seek), section: Range<u64>) -> io::Result<BTreeSet<String>> {
    let mut targets = BTreeSet::new();
    let mut start = section.start;
    while start < section.end {
        file.seek(SeekFrom::Start(start))?;
        let ahead = file.fill_buf()?;
        let padding = ahead.iter().take_while(|byte| **byte == 0).count() as u64;

        let size = if padding > 0 {
            padding
        } else if ahead.starts_with(COMPRESSED) {
            read_compressed(file, &mut targets)?
        } else {
            read_plain(file, &mut targets)?
        };
        start = start.saturating_add(size.max(1));
    }
    Ok(targets)
}

/// Returns the bundle's size. Its list of entries comes first, so the code is never read.
fn read_plain(bundle: &mut impl Read, targets: &mut BTreeSet<String>) -> io::Result<u64> {
    let mut magic = [0; PLAIN.len()];
    bundle.read_exact(&mut magic)?;
    if magic != *PLAIN {
        return Err(ErrorKind::InvalidData.into());
    }

    let mut end = 0;
    for _ in 0..number(bundle, 8)? {
        let (offset, size, id_length) = (number(bundle, 8)?, number(bundle, 8)?, number(bundle, 8)?);
        let id = io::read_to_string(bundle.take(id_length.min(LONGEST_ID)))?;
        end = end.max(offset.saturating_add(size));

        // As in `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
        if let Some((_, target)) = id.split_once("-amdhsa-") {
            let processor = target.trim_start_matches('-').split(':').next();
            targets.extend(processor.map(str::to_owned));
        }
    }
    Ok(end)
}

/// Returns the bundle's size. Only its start is decompressed.
fn read_compressed(bundle: &mut impl BufRead, targets: &mut BTreeSet<String>) -> io::Result<u64> {
    let (_magic, format, method) = (number(bundle, 4)?, number(bundle, 2)?, number(bundle, 2)?);
    let width = if format >= 3 { 8 } else { 4 };
    // Format 1 does not say where it ends, so it is the last that is read.
    let size = if format >= 2 { number(bundle, width)? } else { u64::MAX };
    let (_full_size, _hash) = (number(bundle, width)?, number(bundle, 8)?);

    if method == ZLIB {
        read_plain(&mut flate2::bufread::ZlibDecoder::new(bundle), targets)?;
    } else {
        let mut decoder = zstd::Decoder::with_buffer(bundle)?;
        // The window spans the whole bundle, since one GPU's code resembles the next one's.
        decoder.window_log_max(31)?;
        read_plain(&mut decoder, targets)?;
    }
    Ok(size)
}

/// A little-endian number of `width` bytes.
fn number(from: &mut impl Read, width: usize) -> io::Result<u64> {
    let mut bytes = [0; 8];
    from.read_exact(&mut bytes[..width])?;
    Ok(u64::from_le_bytes(bytes))
}
