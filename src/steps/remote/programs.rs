//! Sends a compiler or another tool, with the libraries that it loads.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use memchr::{memchr, memmem, memrchr};

use super::blobs::{self, Blob};
use super::memo::{self, Memo};
use super::tree::MerkleTree;
use crate::base::error::{IoContext, Result};
use crate::base::paths;
use crate::base::words::quote;

/// These must match the worker's own loader.
const GLIBC: [&str; 8] =
    ["ld-linux", "libc.", "libm.", "libdl.", "librt.", "libpthread.", "libutil.", "libresolv."];

/// A larger library is sent as it is, since searching it for the store's path would take long.
const LARGEST_SEARCHED: u64 = 4 << 20;

/// A script calls programs that cannot be known.
pub fn can_be_sent(program: &str) -> bool {
    let mut magic = [0; 4];
    File::open(program).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"\x7fELF"
}

/// Puts the program in `folder` of the tree, and returns the shell's words that start it there.
pub fn add(
    tree: &mut MerkleTree,
    folder: &str,
    program: &str,
    memo: &mut Memo,
    payloads: &str,
) -> Result<String> {
    // clang and lld act by the name that they are called by.
    let place = format!("{folder}/bin/{}", paths::file_name(program));
    tree.add(&place, Blob::in_file(memo.digest(program)?, program), true);

    let libraries = memo.recall("libraries", (program, &memo::about(program)?), || libraries(program))?;
    for (soname, path) in libraries.split('\t').tuples() {
        tree.add(&format!("{folder}/lib/{soname}"), library(path, memo, payloads)?, true);
    }
    Ok(format!("LD_LIBRARY_PATH={folder}/lib {}", quote(&place)))
}

/// The soname and the path of each, all parted by tabs.
fn libraries(program: &str) -> Result<String> {
    // It fails for a static program, which needs none.
    let listing = Command::new("ldd").arg(program).output().cannot("run", Path::new("ldd"))?;
    let listing = String::from_utf8_lossy(&listing.stdout);

    let found = listing.lines().filter_map(|line| line.trim().rsplit_once(" (")?.0.split_once(" => "));
    let sent =
        found.filter(|(soname, _)| !GLIBC.iter().any(|name| paths::file_name(soname).starts_with(name)));
    Ok(sent.flat_map(<[&str; 2]>::from).join("\t"))
}

/// Installing wrote the payload's path into some libraries, padded with NULs. A worker has nothing at that path,
/// and without it every machine sends the same file.
fn library(path: &str, memo: &mut Memo, payloads: &str) -> Result<Blob> {
    let about = memo::about(path)?;
    let payload = path.strip_prefix(payloads).and_then(|rest| rest.split('/').next());
    let payload = match payload {
        Some(payload) if about.len() <= LARGEST_SEARCHED => payload,
        _ => return Ok(Blob::in_file(memo.digest(path)?, path)),
    };

    // A store that was copied still has its first path in there, so only the payload's name is sure.
    let (file, part) = (path.to_owned(), format!("/{payload}"));
    let read = move || fs::read(&file).map(|bytes| without_strings_that_hold(bytes, &part));
    let learn = || Ok(blobs::spell(&blobs::digest(&read().cannot("read", Path::new(path))?)));
    let digest = blobs::parse(&memo.recall("blanked", (path, &about), learn)?).expect("it was spelled here");
    Ok(Blob::made_by(digest, read))
}

/// Empties each C string that is a path or a `file:` URL with this part.
fn without_strings_that_hold(mut bytes: Vec<u8>, part: &str) -> Vec<u8> {
    for at in memmem::find_iter(&bytes, part).collect_vec() {
        let start = memrchr(0, &bytes[..at]).map_or(0, |nul| nul + 1);
        let end = memchr(0, &bytes[at..]).map_or(bytes.len(), |length| at + length);

        let text = str::from_utf8(&bytes[start..end]).unwrap_or_default();
        if text.starts_with('/') || text.starts_with("file:") {
            bytes[start..end].fill(0);
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_library_is_the_same_from_any_store() {
        let sent = |bytes: &[u8]| super::without_strings_that_hold(bytes.to_vec(), "/llvm-1");
        let expected = [&b"/x"[..], &[0; 24], b"y"].concat();
        assert_eq!(sent(b"/x\0file:///a/llvm-1/e\0\0\0\0\0y"), expected);
        assert_eq!(sent(b"/x\0file:///a/b/c/llvm-1/e\0y"), expected);
        assert_eq!(sent(b"\0\x01data/llvm-1\0"), b"\0\x01data/llvm-1\0");
    }
}
