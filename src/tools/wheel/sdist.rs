//! A source distribution: the project's folder, without what is hidden, built, or ignored by git.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::archive::mode_of;
use super::{Distribution, is_litter};
use crate::base::error::{Error, IoContext, Result};
use crate::base::{env, files};
use crate::configure::layout::{MANIFEST, MARKER};
use crate::driver::invocation::Invocation;
use crate::system::git;
use crate::system::world::dangles_or_loops;

/// At the top, where hipgen and Python's tools write. An unpacked sdist has the last already.
const OUTPUTS: [&str; 5] = ["build", "dist", "build.ninja", "compile_commands.json", "PKG-INFO"];

/// What shows a folder to be a build's, or an environment.
const MARKS: [&str; 4] = [MARKER, "build.ninja", "pyvenv.cfg", "conda-meta"];

/// The date of every member: 1 January 2000.
const DATE: u64 = 946_684_800;

/// Writes it into `out`, and returns its file's name.
pub fn write(distribution: &Distribution, invocation: &Invocation, out: &Path) -> Result<String> {
    let (stem, top) = (distribution.stem(), &distribution.folder);
    for package in &invocation.workspace.packages {
        let manifest = invocation.layout.root_dir().join(&package.dir).join(MANIFEST);
        if !manifest.as_path().starts_with(top) {
            return Err(Error::new(format!("a source distribution would lack `{manifest}`"))
                .help("move `pyproject.toml` to a folder that holds it, or build the wheel alone"));
        }
    }

    let name = format!("{stem}.tar.gz");
    let path = out.join(&name);
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    let mut add = |member: &Path, mode: u32, bytes: &[u8]| -> io::Result<()> {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(mode);
        header.set_mtime(DATE);
        header.set_uid(0);
        header.set_gid(0);
        tar.append_data(&mut header, Path::new(&stem).join(member), bytes)
    };

    add(Path::new("PKG-INFO"), 0o644, distribution.metadata.as_bytes()).cannot("write", &path)?;
    let named = distribution.named_files.iter().map(PathBuf::from);
    for member in sources(top, out)?.into_iter().chain(named).unique() {
        let file = top.join(&member);
        add(&member, mode_of(&file), &fs::read(&file).cannot("read", &file)?).cannot("write", &path)?;
    }
    files::write_if_changed(&path, tar.into_inner().and_then(GzEncoder::finish).cannot("write", &path)?)?;
    Ok(name)
}

fn sources(top: &Path, out: &Path) -> Result<Vec<PathBuf>> {
    let git = env::find_program("git");
    let ignored = git.map(|git| git::ignored(&git.to_string_lossy(), top)).unwrap_or_default();
    // A checkout that ignores the whole project says nothing of its files.
    let ignored =
        if ignored.iter().any(|path| top.join(MANIFEST).starts_with(path)) { Vec::new() } else { ignored };

    let is_left_out = |entry: &DirEntry| {
        let (path, name) = (entry.path(), entry.file_name());
        is_litter(name)
            || path == out
            || (entry.depth() == 1 && OUTPUTS.iter().any(|output| name == *output))
            || (entry.file_type().is_dir() && MARKS.iter().any(|mark| path.join(mark).exists()))
            || (name != "hip.lock" && ignored.iter().any(|ignored| ignored == path))
    };

    let mut files = Vec::new();
    let walk = WalkDir::new(top).min_depth(1).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| !is_left_out(entry)) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.relative_path().to_owned()),
            Err(cause) if !dangles_or_loops(&cause) => return Err(Error::io("list", top, cause)),
            _ => {}
        }
    }
    Ok(files)
}
