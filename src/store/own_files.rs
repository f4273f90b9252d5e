//! Which files of a conda dependency's folder are those of the package that was asked for. The folder also holds
//! all that the package needs, and does not say whose a file is.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use indicatif::ProgressBar;
use rattler_conda_types::package::{CondaArchiveType, PackageFile, PathsJson};
use rattler_package_streaming::seek::read_package_file_content;

use super::install::Fetcher;
use super::lockfile::LockEntry;
use crate::base::error::{IoContext, Result};
use crate::base::files;

/// The answer is remembered beside the probes', since `gc` removes the package's file.
pub fn of(fetcher: &Fetcher, entry: &LockEntry) -> Result<Vec<String>> {
    let Some(package) = entry.packages.last() else { return Ok(Vec::new()) };
    let memo = fetcher.store.root.join(format!("probes/files-1-{}", package.sha256));
    if let Ok(text) = fs::read_to_string(&memo) {
        return Ok(text.lines().map(str::to_owned).collect());
    }

    let archive = fetcher.download_package(entry, package, &ProgressBar::hidden())?;
    let kind =
        if package.file.ends_with(".conda") { CondaArchiveType::Conda } else { CondaArchiveType::TarBz2 };
    let names = listed(&archive, kind).cannot("read", &archive)?;

    // Whoever may not write the store reads the package each time.
    files::write_if_changed(&memo, names.join("\n")).ok();
    Ok(names)
}

fn listed(archive: &Path, kind: CondaArchiveType) -> io::Result<Vec<String>> {
    let read = |name: &str| {
        read_package_file_content(BufReader::new(File::open(archive)?), kind, name).map_err(io::Error::other)
    };
    if let Ok(json) = read("info/paths.json") {
        let paths = PathsJson::from_slice(&json)?.paths;
        return Ok(paths.iter().map(|entry| entry.relative_path.display().to_string()).collect());
    }
    // The oldest packages have only this.
    Ok(String::from_utf8_lossy(&read("info/files")?).lines().map(str::to_owned).collect())
}
