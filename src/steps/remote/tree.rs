//! The folder that a worker starts in, as a Merkle tree.

use std::collections::BTreeMap;

use super::api::{Digest, Directory, DirectoryNode, FileNode};
use super::blobs::Blob;

/// The API wants the entries of a folder in the order of their names.
#[derive(Default)]
pub struct MerkleTree {
    files: BTreeMap<String, (Blob, bool)>,
    folders: BTreeMap<String, MerkleTree>,
}

impl MerkleTree {
    /// `path` has no `.` or `..` in it.
    pub fn add(&mut self, path: &str, blob: Blob, is_executable: bool) {
        match path.split_once('/') {
            Some((folder, rest)) => {
                self.folders.entry(folder.to_owned()).or_default().add(rest, blob, is_executable);
            }
            None => drop(self.files.insert(path.to_owned(), (blob, is_executable))),
        }
    }

    /// Moves every file and folder to `blobs`, and returns this folder's digest.
    pub fn seal(self, blobs: &mut Vec<Blob>) -> Digest {
        let mut directory = Directory::default();
        for (name, (blob, is_executable)) in self.files {
            let digest = Some(blob.digest.clone());
            directory.files.push(FileNode { name, digest, is_executable, node_properties: None });
            blobs.push(blob);
        }
        for (name, folder) in self.folders {
            directory.directories.push(DirectoryNode { name, digest: Some(folder.seal(blobs)) });
        }

        let blob = Blob::of_message(&directory);
        let digest = blob.digest.clone();
        blobs.push(blob);
        digest
    }
}
