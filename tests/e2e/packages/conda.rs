//! A conda channel in a folder.

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use rattler_conda_types::compression_level::CompressionLevel;
use rattler_package_streaming::write::write_conda_package;
use serde_json::{Map, Value, json};

use super::{sha256, write};

/// Stands for the install folder in a package's text files.
const PLACEHOLDER: &str = "/opt/anaconda1anaconda2anaconda3";

pub struct Package {
    name: String,
    version: String,
    depends: Vec<String>,
    files: Vec<(String, Vec<u8>)>,
}

impl Package {
    /// Holds `share/NAME`, with the version in it.
    pub fn new(name: &str, version: &str) -> Self {
        let empty =
            Self { name: name.into(), version: version.into(), depends: Vec::new(), files: Vec::new() };
        empty.file(&format!("share/{name}"), version)
    }

    /// What conda-forge/hip-feedstock's `recipe/meta.yaml` lists: it has no `nvidia_detail`.
    pub fn hip_devel(version: &str) -> Self {
        let package = Self::new("hip-devel", version).file("include/hip/hip_version.h", version);
        package.file("include/hip/amd_detail/amd_hip_runtime.h", "")
    }

    pub fn depends(mut self, spec: &str) -> Self {
        self.depends.push(spec.into());
        self
    }

    pub fn file(mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.push((path.into(), bytes.into()));
        self
    }

    /// A text file that names the install folder as `@PREFIX@`.
    pub fn template(self, path: &str, text: &str) -> Self {
        self.file(path, text.replace("@PREFIX@", PLACEHOLDER))
    }

    fn bytes(&self, stem: &str, record: &Value) -> Vec<u8> {
        let describe = |(path, bytes): &(String, Vec<u8>)| {
            let mut entry = json!({"_path": path, "path_type": "hardlink"});
            if str::from_utf8(bytes).is_ok_and(|text| text.contains(PLACEHOLDER)) {
                entry["prefix_placeholder"] = PLACEHOLDER.into();
                entry["file_mode"] = "text".into();
            }
            entry
        };
        let paths = json!({"paths_version": 1, "paths": self.files.iter().map(describe).collect::<Vec<_>>()});
        let info = [("info/index.json", record), ("info/paths.json", &paths)];
        let info = info.map(|(path, value)| (path.to_owned(), value.to_string().into_bytes()));
        let folder = tempfile::tempdir().unwrap();
        let mut files = Vec::new();
        for (path, bytes) in self.files.iter().chain(&info) {
            write(&folder.path().join(path), bytes);
            files.push(folder.path().join(path));
        }
        let mut out = Cursor::new(Vec::new());
        write_conda_package(
            &mut out,
            folder.path(),
            &files,
            CompressionLevel::Lowest,
            Some(1),
            stem,
            None,
            None,
        )
        .unwrap();
        out.into_inner()
    }
}

pub struct Channel {
    pub folder: PathBuf,
    records: Map<String, Value>,
}

impl Channel {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), records: Map::new() }
    }

    /// Returns the package's file.
    pub fn add(&mut self, package: Package) -> PathBuf {
        let Package { name, version, depends, .. } = &package;
        let mut record = json!({
            "name": name, "version": version, "build": "0", "build_number": 0, "depends": depends, "subdir": "linux-64",
        });
        let stem = format!("{name}-{version}-0");
        let bytes = package.bytes(&stem, &record);
        record["sha256"] = sha256(&bytes).into();
        record["size"] = bytes.len().into();
        let file = self.folder.join(format!("linux-64/{stem}.conda"));
        write(&file, bytes);
        self.records.insert(format!("{stem}.conda"), record);
        let index = json!({"info": {"subdir": "linux-64"}, "packages": {}, "packages.conda": self.records});
        let index = zstd::encode_all(index.to_string().as_bytes(), 1).unwrap();
        fs::write(self.folder.join("linux-64/repodata.json.zst"), index).unwrap();
        file
    }

    pub fn add_llvm(&mut self, version: &str) {
        for name in ["lld", "clang-tools", "llvm-tools", "compiler-rt", "llvm-openmp"] {
            self.add(Package::new(name, version));
        }
        self.add(Package::new("clangxx", version).depends("sysroot_linux-64").depends("libzlib"));
    }

    /// Stand-ins for what every build needs.
    pub fn add_host_toolchain(&mut self) {
        self.add_llvm("21.1.0");
        for name in ["libstdcxx-devel_linux-64", "libgcc-devel_linux-64", "libstdcxx", "libgcc"] {
            self.add(Package::new(name, "14.3.0"));
        }
        for (name, version) in [("sysroot_linux-64", "2.28"), ("libzlib", "1.3"), ("ninja", "1.13.2")] {
            self.add(Package::new(name, version));
        }
    }

    /// Stand-ins for what an AMD build needs, but for HIP's headers.
    pub fn add_rocm(&mut self) {
        self.add(Package::new("rocm-device-libs", "6.4.3").file("lib/amdgcn/bitcode/ocml.bc", ""));
        self.add(Package::new("hip-runtime-amd", "6.3.3").file("lib/libamdhip64.so", ""));
    }

    /// Stand-ins for what an NVIDIA build needs of CUDA 12.`minor`, but for HIP's headers.
    pub fn add_cuda(&mut self, minor: u32) {
        self.add_cuda_line(12, minor);
    }

    pub fn add_cuda_line(&mut self, major: u32, minor: u32) {
        let line = format!("cuda-version >={major}.{minor},<{major}.{}.0a0", minor + 1);
        let names = "cuda-nvcc-tools cuda-nvvm-impl cuda-nvvm-tools cuda-crt-tools cuda-crt-dev_linux-64 \
            cuda-nvcc-dev_linux-64 cuda-driver-dev_linux-64 cuda-cudart-dev_linux-64 cuda-cudart-static_linux-64 cuda-cudart_linux-64 \
            cuda-cccl_linux-64 cuda-profiler-api";
        for name in names.split_whitespace() {
            self.add(Package::new(name, &format!("{major}.{minor}.77")).depends(&line));
        }
        let curand =
            Package::new("libcurand-dev", &format!("10.3.{minor}")).depends(&line).depends("libcurand");
        self.add(curand.file("targets/x86_64-linux/include/curand.h", "// cuRAND"));
    }
}
