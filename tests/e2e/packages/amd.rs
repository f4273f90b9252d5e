//! AMD's apt repositories in a folder.
//!
//! Folders, names and versions follow the addresses in openxla/xla's
//! `third_party/gpus/rocm/rocm_redist_ubuntu_22_04.bzl`, such as
//! `6.4.1/pool/main/r/rocblas/rocblas_4.4.0.60401-83~22.04_amd64.deb` with its files under `opt/rocm-6.4.1`, and
//! `6.2/pool/main/h/hip-dev6.2.0/…`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{sha256, write};

pub struct Repository {
    pub folder: PathBuf,
    /// Each release's package paragraphs, by package name.
    releases: BTreeMap<String, BTreeMap<String, String>>,
}

/// A package's files, by their paths below `opt/rocm-RELEASE`.
#[derive(Default)]
pub struct Files(Vec<(String, Content)>);

enum Content {
    Bytes(Vec<u8>),
    Link(PathBuf),
}

impl Files {
    pub fn file(mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.push((path.to_owned(), Content::Bytes(bytes.into())));
        self
    }

    /// Those files and links under `from` whose paths there start with `start`.
    pub fn copy(mut self, from: &Path, start: &str, to: &str) -> Self {
        let count = self.0.len();
        for entry in WalkDir::new(from).sort_by_file_name().into_iter().map(Result::unwrap) {
            let path = entry.relative_path().to_str().unwrap();
            if entry.file_type().is_dir() || !path.starts_with(start) {
                continue;
            }
            let content = match entry.path().read_link() {
                Ok(target) => Content::Link(target),
                Err(_) => Content::Bytes(std::fs::read(entry.path()).unwrap()),
            };
            self.0.push((format!("{to}/{path}"), content));
        }
        assert!(self.0.len() > count, "{} has no `{start}`", from.display());
        self
    }

    fn tar(self, release: &str) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        for (path, content) in self.0 {
            let (mut header, path) = (tar::Header::new_gnu(), format!("./opt/rocm-{release}/{path}"));
            header.set_mode(0o644);
            header.set_size(0);
            match content {
                Content::Bytes(bytes) => {
                    header.set_size(bytes.len() as u64);
                    tar.append_data(&mut header, path, bytes.as_slice()).unwrap();
                }
                Content::Link(target) => {
                    header.set_entry_type(tar::EntryType::Symlink);
                    tar.append_link(&mut header, path, target).unwrap();
                }
            }
        }
        tar.into_inner().unwrap()
    }
}

impl Repository {
    pub fn new(folder: &Path) -> Self {
        std::fs::create_dir_all(folder).unwrap();
        Self { folder: folder.to_owned(), releases: BTreeMap::new() }
    }

    /// `version` is the library's own, which the release follows in the package's.
    pub fn add(&mut self, release: &str, name: &str, version: &str, depends: &str, files: Files) {
        let mut deb = ar::Builder::new(Vec::new());
        for (member, bytes) in [("debian-binary", b"2.0\n".to_vec()), ("data.tar", files.tar(release))] {
            deb.append(&ar::Header::new(member.into(), bytes.len() as u64), bytes.as_slice()).unwrap();
        }
        let deb = deb.into_inner().unwrap();

        let number = release.split('.').fold(0, |number, part| number * 100 + part.parse::<u32>().unwrap());
        let version = format!("{version}.{number}-93~22.04");
        let file = format!("pool/main/{}/{name}/{name}_{version}_amd64.deb", &name[..1]);
        let folder = self.folder.join(release.strip_suffix(".0").unwrap_or(release));
        write(&folder.join(&file), &deb);

        let (size, hash) = (deb.len(), sha256(&deb));
        let paragraphs = self.releases.entry(release.to_owned()).or_default();
        paragraphs.insert(
            name.to_owned(),
            format!("Package: {name}\nVersion: {version}\nDepends: {depends}\nFilename: {file}\nSize: {size}\nSHA256: {hash}\n\n"),
        );
        let mut list = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        paragraphs.values().for_each(|paragraph| list.write_all(paragraph.as_bytes()).unwrap());
        write(&folder.join("dists/jammy/main/binary-amd64/Packages.gz"), list.finish().unwrap());
    }

    /// Stand-ins for HIP's headers, runtime and device libraries. `suffix` is nothing, or the release.
    pub fn add_hip(&mut self, release: &str, suffix: &str) {
        let headers = ["hip_version.h", "amd_detail/amd_hip_runtime.h", "nvidia_detail/nvidia_hip_runtime.h"];
        let headers = headers
            .iter()
            .fold(Files::default(), |all, name| all.file(&format!("include/hip/{name}"), release));
        let one = |path| Files::default().file(path, release);
        let packages = [
            ("hip-dev", headers),
            ("hip-runtime-amd", one("lib/libamdhip64.so")),
            ("comgr", one("lib/libamd_comgr.so.3")),
            ("hsa-rocr", one("lib/libhsa-runtime64.so.1")),
            ("rocm-device-libs", one("lib/llvm/lib/clang/22/lib/amdgcn/bitcode/ocml.bc")),
        ];
        for (name, files) in packages {
            self.add(release, &format!("{name}{suffix}"), "1.0.0", "rocm-core", files);
        }
    }

    /// Stand-ins for a library's two packages.
    pub fn add_library(&mut self, release: &str, name: &str, depends: &str) {
        let headers = Files::default().file(&format!("include/{name}/{name}.h"), release);
        self.add(release, &format!("{name}-dev"), "1.0.0", name, headers);
        self.add(
            release,
            name,
            "1.0.0",
            depends,
            Files::default().file(&format!("lib/lib{name}.so"), release),
        );
    }
}
