//! A signed Debian archive in a folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::openpgp::Key;
use super::{Tar, sha256, write};

pub struct Archive {
    pub folder: PathBuf,
    key: Key,
    /// Each suite's package paragraphs, by package name.
    suites: HashMap<String, HashMap<String, String>>,
}

impl Archive {
    /// Archives with equal seeds have the same key.
    pub fn new(folder: &Path, seed: u8) -> Self {
        Self { folder: folder.to_owned(), key: Key::new(seed), suites: HashMap::new() }
    }

    pub fn write_keyring(&self, path: &Path) {
        write(path, self.key.keyring());
    }

    /// Publishes a package in place of the suite's last of that name, and returns its file.
    pub fn add(&mut self, suite: &str, name: &str, version: &str, control: Tar, data: Tar) -> PathBuf {
        let mut deb = ar::Builder::new(Vec::new());
        let members = [
            ("debian-binary", b"2.0\n".to_vec()),
            ("control.tar", control.bytes()),
            ("data.tar.xz", xz(&data.bytes())),
        ];
        for (member, bytes) in members {
            deb.append(&ar::Header::new(member.into(), bytes.len() as u64), bytes.as_slice()).unwrap();
        }
        let deb = deb.into_inner().unwrap();
        let file = format!("pool/main/{name}_{version}_amd64.deb");
        write(&self.folder.join(&file), &deb);
        let (size, hash) = (deb.len(), sha256(&deb));
        let paragraph = format!(
            "Package: {name}\nVersion: {version}\nFilename: {file}\nSize: {size}\nSHA256: {hash}\n\n"
        );
        self.suites.entry(suite.into()).or_default().insert(name.into(), paragraph);
        self.publish(suite);
        self.folder.join(file)
    }

    /// Adds a line to a package's paragraph.
    pub fn add_field(&mut self, suite: &str, name: &str, field: &str) {
        let paragraph = self.suites.get_mut(suite).unwrap().get_mut(name).unwrap();
        *paragraph = format!("{}\n{field}\n\n", paragraph.trim_end());
        self.publish(suite);
    }

    /// Stand-ins for HIP's headers, laid out as Debian does. Only its 5.7 has those for NVIDIA.
    pub fn add_hip(&mut self, suite: &str, version: &str) -> PathBuf {
        self.add(suite, "libamdhip64-dev", version, Tar::default(), Self::hip_files(version))
    }

    pub fn hip_files(version: &str) -> Tar {
        let files = Tar::default()
            .file("./usr/include/hip/hip_version.h", version)
            .file("./usr/include/hip/amd_detail/amd_hip_runtime.h", "")
            .file("./usr/lib/x86_64-linux-gnu/cmake/hip.cmake", "")
            .symlink("./usr/lib/x86_64-linux-gnu/libamdhip64.so", "libamdhip64.so.6");
        if version.contains("5.7.") {
            files.file("./usr/include/hip/nvidia_detail/nvidia_hip_runtime.h", "")
        } else {
            files
        }
    }

    fn publish(&self, suite: &str) {
        let folder = self.folder.join("dists").join(suite);
        let list = xz(self.suites[suite].values().cloned().collect::<String>().as_bytes());
        write(&folder.join("main/binary-amd64/Packages.xz"), &list);
        let release = format!(
            "Codename: {suite}\nSHA256:\n {} {} main/binary-amd64/Packages.xz\n",
            sha256(&list),
            list.len()
        );
        write(&folder.join("InRelease"), self.key.sign_in_clear(&release));
    }
}

fn xz(bytes: &[u8]) -> Vec<u8> {
    liblzma::encode_all(bytes, 0).unwrap()
}
