//! Reads a build's runtime and libraries, to tell whether its programs can start and reach its GPUs.

pub mod bundles;
mod cxx_library;
mod defects;
mod glibc;
mod kernels;
mod runtime;

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::base::files::write_if_changed;
use crate::catalog::payloads::HIP_RUNTIME_AMD;
use crate::catalog::{Needs, Vendor, libraries};
use crate::configure::selection::Build;
use crate::system::elf::Elf;
use crate::system::toolchain::Parts;
use crate::system::toolkit::{self, shared_object};
pub use defects::Defect;
use glibc::GlibcNeed;
use kernels::Kernels;
pub use kernels::{kernel_folder, target_in};
use runtime::Runtime;

/// Part of the name of what is remembered. Raise it when the same files would give another `Inventory`.
const FORMAT: u32 = 3;

pub struct Inspection<'a> {
    build: &'a Build,
    parts: &'a Parts,
    contents: Inventory,
}

/// What the files say, whatever the build's GPUs are.
#[derive(Serialize, Deserialize)]
struct Inventory {
    runtime: Runtime,
    /// By payload.
    kernels: BTreeMap<String, Kernels>,
    glibc_required: Option<GlibcNeed>,
    glibc_provided: Option<Vec<u32>>,
    cxx_lack: Option<cxx_library::Lack>,
}

impl<'a> Inspection<'a> {
    /// Parts that are not on disk are passed over. The result is remembered in the folder `cache`, if any.
    pub fn new(build: &'a Build, needs: &Needs, parts: &'a Parts, cache: Option<&Path>) -> Self {
        let files = LoadedLibraries::of(needs, parts);
        let contents = match cache {
            Some(folder) if !files.loaded.is_empty() => files.recall_or_read(folder),
            _ => files.read(),
        };
        Self { build, parts, contents }
    }
}

/// The shared libraries that a build's programs may load.
#[derive(Default)]
struct LoadedLibraries {
    runtime_folder: Option<PathBuf>,
    /// Those that may hold AMD kernels, by payload.
    with_kernels: BTreeMap<String, PathBuf>,
    loaded: Vec<PathBuf>,
    /// Where they find each other.
    folders: Vec<PathBuf>,
    glibc: Vec<PathBuf>,
    cxx_library: Option<PathBuf>,
}

impl LoadedLibraries {
    fn of(needs: &Needs, parts: &Parts) -> Self {
        let folder_of = |payload: &str| parts.lib_dir(payload).ok().map(PathBuf::from);
        let is_amd = needs.vendor == Some(Vendor::Amd);
        let mut files = Self::default();

        if is_amd && let Some(folder) = folder_of(HIP_RUNTIME_AMD) {
            files.loaded.extend(runtime::LIBRARIES.iter().filter_map(|name| shared_object(&folder, name)));
            files.runtime_folder = Some(folder);
        }

        for builtin in needs.libraries.iter().filter_map(|name| libraries::find(name, needs.vendor)) {
            for payload in builtin.all_payloads() {
                let Some(folder) = folder_of(payload) else { continue };
                files.loaded.extend(builtin.links.iter().filter_map(|name| shared_object(&folder, name)));

                if is_amd && let Some(library) = shared_object(&folder, payload) {
                    files.loaded.push(library.clone());
                    files.with_kernels.insert(payload.to_string(), library);
                }
            }
        }

        if !files.loaded.is_empty() {
            files.folders = parts.installed.keys().filter_map(|name| folder_of(name)).unique().collect();
            files.glibc = glibc::installed_files();
            files.cxx_library = cxx_library::installed_file();
        }
        files
    }

    /// Each library by its name, and all that those load from `folders`.
    fn with_needed(&self) -> Vec<(String, Elf)> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut pending: VecDeque<PathBuf> = self.loaded.iter().cloned().collect();
        while let Some(library) = pending.pop_front() {
            let Ok(elf) = Elf::read(&library) else { continue };
            for name in elf.needed.iter().filter(|name| seen.insert((*name).clone())) {
                pending
                    .extend(self.folders.iter().map(|folder| folder.join(name)).find(|file| file.is_file()));
            }
            found.push((elf.soname.clone().unwrap_or_else(|| library.display().to_string()), elf));
        }
        found
    }

    fn read(&self) -> Inventory {
        let loaded = self.with_needed();
        let kernels = self.with_kernels.iter().map(|(payload, file)| (payload.clone(), Kernels::read(file)));
        Inventory {
            runtime: self.runtime_folder.as_deref().map(Runtime::read).unwrap_or_default(),
            kernels: kernels.collect(),
            glibc_required: glibc::required(&loaded),
            cxx_lack: self.cxx_library.as_ref().and_then(|installed| cxx_library::lack(&loaded, installed)),
            glibc_provided: glibc::provided(&self.glibc),
        }
    }

    fn recall_or_read(&self, cache: &Path) -> Inventory {
        let mut inputs = [&self.loaded[..], &self.folders, &self.glibc, self.cxx_library.as_slice()].concat();
        inputs.extend(self.with_kernels.values().flat_map(|library| Kernels::folders(library)));
        let file = cache.join(format!("inspection-{FORMAT}-{}", toolkit::identity(&inputs)));

        let remembered = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        remembered.unwrap_or_else(|| {
            let contents = self.read();
            // A store that is shared read-only still serves.
            write_if_changed(&file, serde_json::json!(contents).to_string()).ok();
            contents
        })
    }
}
