//! Installed ROCm and CUDA toolkits: where their parts are, and which payloads those replace.

mod cuda;
mod gcc;
mod libraries;
mod rocm;
mod search;
mod stamp;
mod wheels;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result, quoted};
use crate::base::paths::NinjaPath;
use crate::manifest::grammar::accel::Vendor;
use crate::store::Installed;
use crate::system::environment::Environment;
use crate::system::python;
pub use gcc::gcc_for;
use search::ToolkitSearch;
pub use search::shared_object;
pub use stamp::{Stamp, identity};

#[derive(Clone, Debug)]
pub struct Toolkit {
    /// With no symbolic link in it.
    pub root: PathBuf,
    /// Keyed by the name of the payload that each replaces. A part's path is the folder above its
    /// `bin` or `include`, except for `rocm-device-libs`, where it holds the bitcode.
    pub parts: BTreeMap<String, Installed>,
    /// The folder of each part's libraries, which may be `lib`, `lib64` or `lib/TRIPLE`.
    pub lib_dirs: BTreeMap<String, PathBuf>,
    /// The ROCm release, as in `7.14.0`. Where the toolkit states none, it is HIP's, as in `6.4`.
    pub release: Option<String>,
    /// The CUDA release, as in `12.9`.
    pub cuda_line: Option<String>,
    /// A C++ compiler that was installed with CUDA.
    pub host_compiler: Option<PathBuf>,
    /// Whether pip installed it.
    pub is_wheels: bool,
    pub stamp: Stamp,
}

/// `spec` is a folder, `system` for the usual places, or `python` for what pip installed.
pub fn find(vendor: Vendor, spec: &str, environment: &Environment) -> Result<Toolkit> {
    match spec {
        "system" => find_system(vendor, Path::new("/")),
        "python" => wheels::find(vendor, &python::interpreter(environment)?),
        folder => find_in(vendor, Path::new(folder)),
    }
}

/// The argument that links a library in one of the folders. A wheel has only the soname, which `-lNAME` misses.
pub fn link_argument(folders: &[NinjaPath], name: &str) -> String {
    let found = folders.iter().find_map(|folder| shared_object(Path::new(&**folder), name));
    match found.as_deref().and_then(Path::file_name) {
        Some(file) if !file.as_encoded_bytes().ends_with(b".so") => format!("-l:{}", file.display()),
        _ => format!("-l{name}"),
    }
}

/// The folder of the device libraries in a payload, which has one of the layouts of a toolkit.
pub fn bitcode_in(root: &Path) -> Option<PathBuf> {
    // conda links the first place to this one, and commands name the folder that released builds do.
    let places = ["lib/amdgcn/bitcode/ockl.bc"].iter().chain(rocm::BITCODE);
    let file = places.flat_map(|place| search::expand(root, place)).next()?;
    Some(file.parent()?.to_owned())
}

/// The series of the HIP runtime in a folder, by its file's name.
pub fn runtime_release(folder: &Path) -> Option<String> {
    let version = search::library_version(&shared_object(folder, "amdhip64")?)?;
    Some(crate::base::version::leading(&version, 2).to_owned())
}

/// The version that `hip/hip_version.h` in the folder states.
pub fn hip_version(include: &Path) -> Option<String> {
    search::header_version(&include.join("hip/hip_version.h"), "HIP_VERSION")
}

fn find_in(vendor: Vendor, folder: &Path) -> Result<Toolkit> {
    let root = fs::canonicalize(folder).map_err(|cause| {
        Error::io("open the toolkit", folder, cause)
            .help("name the folder of a ROCm or CUDA install, or `system` or `python`")
    })?;

    let search = survey(vendor, &root);
    // Since ROCm 7.14, `/opt/rocm` holds each release in a folder, and at most links to one's contents.
    let is_own_root = search.is_toolkit() && !root.join("include").is_symlink();
    if vendor == Vendor::Amd && !is_own_root {
        let mut releases = rocm::RELEASES.iter().flat_map(|place| search::expand(folder, place));
        if let Some(toolkit) = releases.find_map(|release| toolkit_at(vendor, &release)) {
            return Ok(toolkit);
        }
    }

    if search.is_toolkit() {
        Ok(search.into_toolkit(folder))
    } else {
        Err(no_toolkit(vendor, folder, &search))
    }
}

fn toolkit_at(vendor: Vendor, folder: &Path) -> Option<Toolkit> {
    let search = survey(vendor, &fs::canonicalize(folder).ok()?);
    search.is_toolkit().then(|| search.into_toolkit(folder))
}

fn no_toolkit(vendor: Vendor, folder: &Path, search: &ToolkitSearch) -> Error {
    let mut error = Error::new(format!("`{}` is not a {} toolkit", folder.display(), product(vendor)));
    for (what, places) in search.missed() {
        error = error.note(format!("looked for {what} at {}", search::for_host(&quoted(*places))));
    }

    let other = vendor.other();
    if survey(other, &search.root).is_toolkit() {
        let (product, table) = (product(other), other.platform_name());
        return error.help(format!(
            "it is a {product} toolkit: name it under `[toolchain.{table}]`, or pass `--platform {table}`"
        ));
    }
    match search.root.parent().filter(|parent| survey(vendor, parent).is_toolkit()) {
        Some(parent) => error.help(format!("did you mean `{}`?", parent.display())),
        None => error.help("name the folder that holds the toolkit's `bin` and `include`, or `system`"),
    }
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

fn survey(vendor: Vendor, root: &Path) -> ToolkitSearch {
    let mut search = ToolkitSearch::new(root);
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
