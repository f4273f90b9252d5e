//! What this machine has: GPUs, their drivers, cores, memory and ninja.

mod amd;
mod jobs;
mod ninja;
mod nvidia;
mod pci;

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use serde::Serialize;

use crate::base::env;
use crate::manifest::grammar::accel::Vendor;
pub use jobs::device_jobs;
pub use ninja::Ninja;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gpu {
    pub vendor: Vendor,
    /// As `accel` spells it: `gfx90a`, `sm_90`.
    pub arch: String,
    /// What it really is, where `HSA_OVERRIDE_GFX_VERSION` makes the runtime take it for `arch`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub real_arch: Option<String>,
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
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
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
    /// Whether GPUs are reached through Windows, whose driver publishes no list of them.
    pub wsl: bool,
}

impl Survey {
    /// The newest CUDA line that the NVIDIA driver knows.
    pub fn cuda(&self) -> Option<(u32, u32)> {
        self.drivers.iter().find_map(|driver| driver.cuda)
    }
}

/// The GPUs that a driver reports, usable or not.
pub fn gpus() -> Vec<Gpu> {
    survey().gpus
}

/// Asks both vendors' drivers. `HIPGEN_MACHINE_ROOT` names a copy of `/sys`, `/proc` and `/dev`
/// to read in their place.
pub fn survey() -> Survey {
    let root = env::MACHINE_ROOT.path().unwrap_or_else(|| PathBuf::from("/"));
    let mut survey = Survey { wsl: root.join("dev/dxg").exists(), ..Survey::default() };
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
    rustix::fs::access(path, Access::READ_OK | Access::WRITE_OK).is_ok()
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
