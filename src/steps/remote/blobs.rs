//! Contents, as a server knows them: by their SHA-256 and their size.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest as _, Sha256};

use super::api::Digest;
use crate::base::error::{IoContext, Result};

pub struct Blob {
    pub digest: Digest,
    source: BlobOrigin,
}

/// Most blobs are on the server already, so they are read only when it asks for them.
enum BlobOrigin {
    File(PathBuf),
    Maker(Box<dyn Fn() -> io::Result<Vec<u8>>>),
}

impl Blob {
    pub fn of_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self::made_by(digest(&bytes), move || Ok(bytes.clone()))
    }

    pub fn of_message(message: &impl prost::Message) -> Self {
        Self::of_bytes(message.encode_to_vec())
    }

    pub fn in_file(digest: Digest, path: impl Into<PathBuf>) -> Self {
        Self { digest, source: BlobOrigin::File(path.into()) }
    }

    pub fn made_by(digest: Digest, make: impl Fn() -> io::Result<Vec<u8>> + 'static) -> Self {
        Self { digest, source: BlobOrigin::Maker(Box::new(make)) }
    }

    pub fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        match &self.source {
            BlobOrigin::File(path) => Ok(Box::new(File::open(path)?)),
            BlobOrigin::Maker(make) => Ok(Box::new(Cursor::new(make()?))),
        }
    }
}

pub fn digest(bytes: &[u8]) -> Digest {
    Digest { hash: hex::encode(Sha256::digest(bytes)), size_bytes: bytes.len() as i64 }
}

/// For a file that may be too large to hold.
pub fn digest_of_file(path: &Path) -> Result<Digest> {
    let mut file = File::open(path).cannot("read", path)?;
    let (mut hasher, mut size_bytes) = (Sha256::new(), 0);
    let mut buffer = vec![0; 1 << 18];
    loop {
        let length = file.read(&mut buffer).cannot("read", path)?;
        if length == 0 {
            return Ok(Digest { hash: hex::encode(hasher.finalize()), size_bytes });
        }
        hasher.update(&buffer[..length]);
        size_bytes += length as i64;
    }
}

/// As in the names of resources: `HASH/SIZE`.
pub fn spell(digest: &Digest) -> String {
    format!("{}/{}", digest.hash, digest.size_bytes)
}

pub fn parse(text: &str) -> Option<Digest> {
    let (hash, size) = text.split_once('/')?;
    Some(Digest { hash: hash.to_owned(), size_bytes: size.parse().ok()? })
}
