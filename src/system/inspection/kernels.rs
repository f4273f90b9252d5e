//! The AMD GPUs that a library has kernels for.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::bundles;
use crate::catalog::gpus;
use crate::system::elf::{Elf, read_section};

/// Libraries that read files from a folder of their own name beside them.
const WITH_FOLDER: [&str; 3] = ["rocblas", "hipblaslt", "rocfft"];

/// Since ROCm 7.14, a library's bundles are in files such as `.kpack/blas_lib_gfx942.kpack`.
const PACKS: &str = "../.kpack";

/// Code that the runtime compiles for whichever GPU it finds.
const PORTABLE: &str = "amdgcnspirv";

/// The targets of each place where a library keeps kernels. A GPU needs code in all of them.
#[derive(Default, Serialize, Deserialize)]
pub struct Kernels {
    places: Vec<BTreeSet<String>>,
}

impl Kernels {
    /// What cannot be read is not held against the library.
    pub fn read(library: &Path) -> Self {
        let Ok(elf) = Elf::read(library) else { return Self::default() };
        let mut places = Vec::new();

        if registers_kernels(library) {
            if elf.sections.contains_key(".rocm_kpack_ref") {
                places.push(targets_under(&library.with_file_name(PACKS)));
            } else {
                places.extend(bundled(library, &elf).filter(|targets| !targets.is_empty()));
            }
        }

        let of_tensile = kernel_folder(library).map(|folder| targets_under(&folder));
        places.extend(of_tensile.filter(|targets| !targets.is_empty()));
        places.retain(|targets| !targets.contains(PORTABLE));
        Self { places }
    }

    /// The folders whose contents `read` depends on, besides the library itself.
    pub fn folders(library: &Path) -> impl Iterator<Item = PathBuf> {
        let own = kernel_folder(library).into_iter().flat_map(|folder| [folder.join("library"), folder]);
        own.chain([library.with_file_name(PACKS)])
    }

    /// A generic target is served if any of its processors is.
    pub fn serve(&self, target: &str) -> bool {
        self.places.iter().all(|place| place.iter().any(|has| gpus::overlap(has, target)))
    }

    pub fn served(&self) -> BTreeSet<&str> {
        self.places.iter().flatten().map(String::as_str).filter(|target| self.serve(target)).collect()
    }
}

/// The folder from which a library loads kernels while it runs.
pub fn kernel_folder(library: &Path) -> Option<PathBuf> {
    let (name, _) = library.file_name()?.to_str()?.strip_prefix("lib")?.split_once(".so")?;
    let folder = library.with_file_name(name);
    (WITH_FOLDER.contains(&name) && folder.is_dir()).then_some(folder)
}

/// The target in a path such as `library/Kernels.so-000-gfx90a-xnack-.hsaco`. Files for all GPUs have none.
pub fn target_in(path: &Path) -> Option<&str> {
    static TARGET: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"gfx([0-9-]+generic|[0-9]{2,3}[0-9a-f])").expect("it is valid"));
    Some(TARGET.find(path.to_str()?)?.as_str())
}

fn targets_under(folder: &Path) -> BTreeSet<String> {
    let entries = WalkDir::new(folder).follow_links(true).into_iter().flatten();
    entries.filter_map(|entry| target_in(entry.relative_path()).map(str::to_owned)).collect()
}

/// rocFFT does not: it compiles its kernels while it runs, and its bundle holds only default callbacks.
fn registers_kernels(library: &Path) -> bool {
    let symbols = read_section(library, ".dynstr").unwrap_or_default();
    memmem::find(&symbols, b"__hipRegisterFunction").is_some()
}

fn bundled(library: &Path, elf: &Elf) -> Option<BTreeSet<String>> {
    let section = elf.sections.get(".hip_fatbin")?.clone();
    bundles::targets(&mut BufReader::new(File::open(library).ok()?), section).ok()
}
