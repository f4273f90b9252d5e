//! The catalog's libraries, where a toolkit has them.

use std::path::{Path, PathBuf};

use super::search::{ToolkitSearch, above, header_version, library_version};
use crate::catalog::Vendor;
use crate::catalog::libraries::{CUDA_DRIVER, LIBRARIES};
use crate::catalog::row::Payload;

/// `prefixes` are the folders above `include`, each with its `/`, and `lib_dirs` are those of the libraries.
pub fn survey(search: &mut ToolkitSearch, vendor: Vendor, prefixes: &[&str], lib_dirs: &[String]) {
    for row in LIBRARIES.iter().filter(|row| row.home() == Some(vendor)) {
        add(search, row, prefixes, lib_dirs);
    }
}

/// Headers with no library are not the library.
fn add(search: &mut ToolkitSearch, row: &Payload, prefixes: &[&str], lib_dirs: &[String]) -> Option<()> {
    let is_stub = row.name == CUDA_DRIVER;
    let header = if is_stub { "cuda.h" } else { row.header? };
    let prefix = prefix_of(search, prefixes, header)?;
    if !row.holds.iter().all(|file| prefix.join(file).exists()) {
        return None;
    }

    let suffix = if is_stub { "/stubs" } else { "" };
    let folders: Vec<_> = lib_dirs.iter().map(|folder| format!("{folder}{suffix}")).collect();
    let files = row.links.iter().map(|name| search.library(&folders, name));
    let library = files.collect::<Option<Vec<_>>>()?.into_iter().next();

    let mut version = stated_version(search, row, &prefix.join("include").join(header));
    if let Some(library) = &library {
        version = version.or_else(|| library_version(library));
        search.add_library(row.name, library);
    }
    if row.follows.is_cuda() {
        version = version.or(search.cuda_line.clone());
    }
    search.add(row.name, version, &prefix);
    Some(())
}

/// The folder whose `include` holds the header.
pub fn prefix_of(search: &mut ToolkitSearch, prefixes: &[&str], header: &str) -> Option<PathBuf> {
    let file = search.first(prefixes.iter().map(|prefix| format!("{prefix}include/{header}")))?;
    Some(above(&file, header.split('/').count() + 1).to_owned())
}

/// AMD's libraries define `NAME_VERSION_MAJOR` and so on, in a header beside the main one.
fn stated_version(search: &mut ToolkitSearch, row: &Payload, main_header: &Path) -> Option<String> {
    let folder = above(main_header, 1).strip_prefix(&search.root).ok()?.display().to_string();
    let name = row.name;
    let files =
        [format!("{name}_version.hpp"), format!("{name}-version.h*"), format!("internal/{name}-version.h*")];

    let header = search.first(files.iter().map(|file| format!("{folder}/{file}")))?;
    header_version(&header, &format!("{}_VERSION", name.to_uppercase().replace('-', "_")))
}
