//! What this machine has: GPUs, their drivers, cores and memory.

mod amd;
mod jobs;
mod nvidia;
mod pci;

use std::ffi::CString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::env;
use crate::manifest::grammar::accel::Vendor;
pub use jobs::device_jobs;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gpu {
    pub vendor: Vendor,
    /// As `accel` spells it: `gfx90a`, `sm_90`.
    pub arch: String,
    pub name: String,
    /// Whether a program of this user can open it.
    pub usable: bool,
    /// Whether error correction is on in an AMD GPU's SRAM, which a target ID can require.
    pub sramecc: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Driver {
    pub vendor: Vendor,
    /// The `amdgpu` module that comes with the kernel states none.
    pub version: Option<String>,
    /// The newest CUDA line that an NVIDIA driver knows, as major and minor.
    pub cuda: Option<(u32, u32)>,
}

/// Something that stands between a program and a GPU.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Obstacle {
    pub vendor: Vendor,
    pub problem: String,
    pub fix: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Survey {
    pub gpus: Vec<Gpu>,
    pub drivers: Vec<Driver>,
    pub obstacles: Vec<Obstacle>,
}

/// The GPUs that a driver reports, usable or not.
pub fn gpus() -> Vec<Gpu> {
    survey().gpus
}

/// Asks both vendors' drivers. `HIPGEN_MACHINE_ROOT` names a copy of `/sys`, `/proc` and `/dev`
/// to read in their place.
pub fn survey() -> Survey {
    let root = env::MACHINE_ROOT.path().unwrap_or_else(|| PathBuf::from("/"));
    let mut survey = Survey::default();
    amd::survey(&root, &mut survey);
    nvidia::survey(&root, &mut survey);
    pci::survey(&root, &mut survey);
    survey
}

/// A kernel file's text without its newline, unless the file is missing or empty.
fn read(path: impl AsRef<Path>) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn may_read_and_write(path: &Path) -> bool {
    let Ok(path) = CString::new(path.as_os_str().as_bytes()) else { return false };
    // SAFETY: `path` is a C string that outlives the call.
    unsafe { libc::access(path.as_ptr(), libc::R_OK | libc::W_OK) == 0 }
}

/// Why this user cannot read and write `/dev/NAME`, if so.
fn device_obstacle(root: &Path, vendor: Vendor, name: &str) -> Option<Obstacle> {
    let path = root.join("dev").join(name);
    if may_read_and_write(&path) {
        return None;
    }
    let (problem, fix) = if path.exists() {
        let fix = format!("run `sudo usermod -aG $(stat -c %G /dev/{name}) $USER`, then log in again");
        (format!("this user may not read and write `/dev/{name}`"), fix)
    } else {
        let flags = match vendor {
            Vendor::Amd => "--device /dev/kfd --device /dev/dri",
            Vendor::Nvidia => "--gpus all",
        };
        (format!("`/dev/{name}` is missing"), format!("if this is a container, start it with `{flags}`"))
    };
    Some(Obstacle { vendor, problem, fix })
}

#[cfg(test)]
fn fake_root(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        crate::base::files::write_if_changed(&root.path().join(path), text).unwrap();
    }
    root
}
