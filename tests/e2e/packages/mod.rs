//! Tiny packages, and mirrors of them, for tests that fetch and do not compile.

mod amd;
mod conda;
mod debian;
mod openpgp;
mod server;

use std::fs;
use std::path::{Path, PathBuf};

pub use amd::{Files, Repository};
pub use conda::{Channel, Package};
pub use debian::Archive;
pub use server::{Fault, Server};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use crate::support::Project;

/// A project with a store and mirrors of its own, which hold stand-ins for a host toolchain.
pub struct Site {
    pub project: Project,
    pub channel: Channel,
    pub debian: Archive,
    /// It is turned off until a test names it.
    pub amd: Repository,
}

impl Site {
    pub fn new(manifest: &str) -> Self {
        let project = Project::new(manifest, &[]);
        let beside = |name: &str| project.root.with_file_name(name);
        let (mut channel, debian) = (Channel::new(&beside("conda")), Archive::new(&beside("debian"), 1));
        let amd = Repository::new(&beside("amd"));
        channel.add_host_toolchain();
        debian.write_keyring(&beside("keyring"));
        let settings = [
            ("HIPGEN_HOME", beside("store")),
            ("XDG_CONFIG_HOME", beside("config")),
            ("HIPGEN_CONDA_MIRROR", format!("file://{}", channel.folder.display()).into()),
            ("HIPGEN_DEBIAN_MIRROR", debian.folder.clone()),
            ("HIPGEN_DEBIAN_KEYRING", beside("keyring")),
            ("NO_PROXY", "127.0.0.1".into()),
        ];
        let project = settings.into_iter().fold(project, |project, (name, value)| project.env(name, value));
        Self { project, channel, debian, amd }
    }

    pub fn env(self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        Self { project: self.project.env(name, value), ..self }
    }

    /// Reaches the channel over HTTP.
    pub fn served(self) -> (Self, Server) {
        let server = Server::start(&self.channel.folder);
        (self.env("HIPGEN_CONDA_MIRROR", server.url()), server)
    }

    /// Pins the real compiler of the user's store by `path`, for tests that generate.
    pub fn borrow_host_toolchain(&self) {
        let lender = Project::new("", &[]);
        lender.hipgen("").ok();
        let pin = |name| format!("{name} = {{ path = {:?} }}\n", lender.payload("cpu-release", name));
        self.append(
            "hip.toml",
            &format!("[payloads]\n{}", ["llvm", "libstdcxx", "sysroot"].map(pin).concat()),
        );
    }

    /// The store's entries that start with `prefix`, complete or not.
    pub fn entries(&self, prefix: &str) -> Vec<PathBuf> {
        let entries =
            fs::read_dir(self.root.with_file_name("store").join("payloads")).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(|entry| entry.path())
            .collect()
    }

    #[track_caller]
    pub fn entry(&self, prefix: &str) -> PathBuf {
        let [entry] = self.entries(prefix).try_into().expect("there is one such entry");
        entry
    }

    pub fn empty_store(&self) {
        fs::remove_dir_all(self.path("../store")).unwrap();
    }

    /// The versions that the lock holds of a payload.
    pub fn locked(&self, payload: &str) -> Vec<String> {
        let lock: toml::Table = self.read("hip.lock").parse().unwrap();
        let entries = lock["host"]["x86_64"].as_array().unwrap().iter();
        let entries = entries.filter(|entry| entry["payload"].as_str() == Some(payload));
        entries.map(|entry| entry["version"].as_str().unwrap().to_owned()).collect()
    }
}

impl std::ops::Deref for Site {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// A manifest whose one program uses the conda package `name`.
pub fn depending_on(name: &str) -> String {
    format!(
        "[dependencies]\n{name} = {{ conda = \"{name}\" }}\n[bin.app]\nsources = [\"main.cpp\"]\ndeps = [\"{name}\"]\n"
    )
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// Bytes that do not compress.
pub fn noise(seed: &str, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(seed.as_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

/// A tar archive whose names are written as given, which `tar::Builder` would check.
#[derive(Default)]
pub struct Tar(Vec<u8>);

impl Tar {
    pub fn file(self, name: &str, text: &str) -> Self {
        self.member(EntryType::Regular, name, "", text.len() as u64, text)
    }

    pub fn symlink(self, name: &str, target: &str) -> Self {
        self.member(EntryType::Symlink, name, target, 0, "")
    }

    pub fn hard_link(self, name: &str, target: &str) -> Self {
        self.member(EntryType::Link, name, target, 0, "")
    }

    pub fn member(mut self, kind: EntryType, name: &str, link: &str, size: u64, text: &str) -> Self {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_size(size);
        header.set_cksum();
        self.0.extend(header.as_bytes().iter().chain(text.as_bytes()));
        self.0.resize(self.0.len().next_multiple_of(512), 0);
        self
    }

    pub fn bytes(self) -> Vec<u8> {
        [self.0, vec![0; 1024]].concat()
    }
}
