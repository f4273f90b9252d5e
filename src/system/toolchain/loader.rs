//! Making sure that the loader finds the libraries that a payload's libraries need.
//!
//! A program's run path serves those too, unless the library that asks has a `DT_RUNPATH` of its own, as AMD's do.
//! What such a library would miss, the program names itself: the loader has then loaded it before anyone asks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Parts;
use crate::base::linker::NamedLibrary;
use crate::base::paths::{self, NinjaPath};
use crate::catalog::payloads::{self, ROCM_SYSTEM_LIBS};
use crate::catalog::row::Follows;
use crate::catalog::{Vendor, libraries};
use crate::configure::toolchain::Usage;
use crate::system::elf::Elf;

/// Every program has these from the `libstdcxx` payload, or from the machine.
const CXX_RUNTIME: [&str; 2] = ["libstdc++.so", "libgcc_s.so"];

/// Adds to `usage` the folders and libraries that its own libraries lead to.
pub fn complete(usage: &mut Usage, parts: &Parts, vendor: Vendor) {
    let folders = gpu_library_folders(parts, vendor);
    let mut pending = linked_files(usage, &folders);
    let mut seen: BTreeSet<String> = BTreeSet::new();
    let mut unreachable = Vec::new();

    while let Some(library) = pending.pop() {
        let (Ok(elf), Some(home)) = (Elf::read(&library), library.parent()) else { continue };
        for name in elf.needed.iter().filter(|name| !CXX_RUNTIME.iter().any(|own| name.starts_with(own))) {
            let mut places = [home].into_iter().chain(folders.iter().map(Path::new));
            let Some(folder) = places.find(|folder| folder.join(name).exists()) else { continue };
            let folder_text = folder.to_string_lossy();
            if paths::is_system_lib_dir(&folder_text) {
                continue;
            }

            let origin = home.to_string_lossy();
            let finds = |entry: &String| Path::new(&entry.replace("$ORIGIN", &origin)).join(name).exists();
            if !elf.search_path.is_empty() && !elf.search_path.iter().any(finds) {
                unreachable.push(format!("-l:{name}"));
            }
            if !usage.lib_dirs.iter().any(|known| known.as_str() == folder_text) {
                usage.lib_dirs.push(NinjaPath::new(folder_text.into_owned()));
            }
            if seen.insert(name.clone()) {
                pending.push(folder.join(name));
            }
        }
    }

    if !unreachable.is_empty() {
        // No symbol of theirs is the program's, so `--as-needed` would drop them.
        let names = unreachable.iter().sorted().dedup().join(",");
        usage.libs.push(format!("-Wl,--push-state,--no-as-needed,{names},--pop-state"));
        usage.has_foreign_libs = true;
    }
}

/// The sonames that start with `prefix`, that the libraries of `usage` need, and that are not in `folder`.
pub fn missing_from<'a>(
    usage: &Usage,
    folder: &'a str,
    prefix: &'a str,
) -> impl Iterator<Item = String> + 'a {
    linked_files(usage, &[]).into_iter().filter_map(move |library| {
        let is_missing = |name: &String| name.starts_with(prefix) && !Path::new(folder).join(name).exists();
        Elf::read(&library).ok()?.needed.into_iter().find(is_missing)
    })
}

fn gpu_library_folders(parts: &Parts, vendor: Vendor) -> Vec<String> {
    let is_for_gpu = |name: &&String| {
        let is_runtime = payloads::find(name, Some(vendor)).is_some_and(|row| row.follows == Follows::Rocm);
        is_runtime || *name == ROCM_SYSTEM_LIBS || libraries::LIBRARIES.iter().any(|row| row.name == *name)
    };
    parts.installed.keys().filter(is_for_gpu).flat_map(|name| parts.lib_dir(name)).unique().collect()
}

fn linked_files(usage: &Usage, further: &[String]) -> Vec<PathBuf> {
    let folders = usage.lib_dirs.iter().map(NinjaPath::as_str).chain(further.iter().map(String::as_str));
    let find = |word: &String| {
        let library = NamedLibrary { name: word.strip_prefix("-l")?, is_static: false };
        library.find(folders.clone(), |file| Path::new(file).exists()).map(PathBuf::from)
    };
    usage.libs.iter().filter_map(find).collect()
}
