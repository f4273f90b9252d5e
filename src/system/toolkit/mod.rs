//! Installed ROCm and CUDA toolkits: where their parts are, and which payloads those replace.

mod cuda;
mod rocm;
mod search;
mod stamp;

use std::collections::BTreeMap;
use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result, quoted};
use crate::manifest::grammar::accel::Vendor;
use crate::store::Installed;
use search::Search;
pub use stamp::Stamp;

#[derive(Clone, Debug)]
pub struct Toolkit {
    /// With no symbolic link in it.
    pub root: PathBuf,
    /// Keyed by the name of the payload that each replaces. A part's path is the folder above its
    /// `bin` or `include`, except for `rocm-device-libs`, where it holds the bitcode.
    pub parts: BTreeMap<String, Installed>,
    /// The folder of each part's libraries, which may be `lib`, `lib64` or `lib/TRIPLE`.
    pub lib_dirs: BTreeMap<String, PathBuf>,
    /// The CUDA release, as in `12.9`.
    pub cuda_line: Option<String>,
    /// A C++ compiler that was installed with CUDA.
    pub host_compiler: Option<PathBuf>,
    pub stamp: Stamp,
}

/// The vendor's toolkit in the folder `spec`, or in the usual places if `spec` is `system`.
pub fn find(vendor: Vendor, spec: &str) -> Result<Toolkit> {
    if spec == "system" { find_system(vendor, Path::new("/")) } else { find_in(vendor, Path::new(spec)) }
}

/// The version that `hip/hip_version.h` in the folder states.
pub fn hip_version(include: &Path) -> Option<String> {
    search::header_version(&include.join("hip/hip_version.h"), "HIP_VERSION")
}

/// The folder of the machine's newest GCC that has its C++ headers installed.
pub fn machine_gcc() -> Option<PathBuf> {
    let usr = Path::new("/usr");
    let has_headers = |folder: &PathBuf| {
        let version = folder.file_name().unwrap_or_default();
        usr.join("include/c++").join(version).join("cmath").exists()
            || !search::expand(folder, "include/g++-v*/cmath").is_empty()
    };
    search::expand(usr, "lib*/gcc/ARCH-*/*").into_iter().find(has_headers)
}

fn find_in(vendor: Vendor, folder: &Path) -> Result<Toolkit> {
    let root = fs::canonicalize(folder).map_err(|cause| {
        Error::io("open the toolkit", folder, cause)
            .help("name the folder of a ROCm or CUDA install, or `system`")
    })?;
    let search = survey(vendor, &root);
    if search.is_toolkit() {
        return Ok(search.into_toolkit(folder));
    }
    let mut error = Error::new(format!("`{}` is not a {} toolkit", folder.display(), product(vendor)));
    for (what, places) in search.missed() {
        error = error.note(format!("looked for {what} at {}", quoted(*places).replace("ARCH", ARCH)));
    }
    let (other, table) = (vendor.other(), vendor.other().platform_name());
    let above = root.parent().filter(|above| survey(vendor, above).is_toolkit());
    Err(match above {
        _ if survey(other, &root).is_toolkit() => error.help(format!(
            "it is a {} toolkit: name it under `[toolchain.{table}]`, or pass `--platform {table}`",
            product(other)
        )),
        Some(above) => error.help(format!("did you mean `{}`?", above.display())),
        None => error.help("name the folder that holds the toolkit's `bin` and `include`, or `system`"),
    })
}

/// The places are fixed, so that neither `PATH` nor any other variable changes a build.
fn find_system(vendor: Vendor, machine: &Path) -> Result<Toolkit> {
    let (places, variable) = match vendor {
        Vendor::Amd => (rocm::SYSTEM_ROOTS, "ROCM_PATH"),
        Vendor::Nvidia => (cuda::SYSTEM_ROOTS, "CUDA_HOME"),
    };
    let mut folders = places.iter().flat_map(|place| search::expand(machine, place));
    folders.find_map(|folder| find_in(vendor, &folder).ok()).ok_or_else(|| {
        Error::new(format!("this machine has no {} toolkit in the usual places", product(vendor)))
            .note(format!("looked in {}", quoted(places.iter().map(|place| format!("/{place}")))))
            .help(format!(
                "name its folder, as in `--toolkit \"${variable}\"`, or name no toolkit to use payloads"
            ))
            .help("to build for one platform only, pass `--platform`")
    })
}

fn survey(vendor: Vendor, root: &Path) -> Search {
    let mut search = Search::new(root);
    match vendor {
        Vendor::Amd => rocm::survey(&mut search),
        Vendor::Nvidia => cuda::survey(&mut search),
    }
    search
}

fn product(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Amd => "ROCm",
        Vendor::Nvidia => "CUDA",
    }
}

#[cfg(test)]
mod tests;
