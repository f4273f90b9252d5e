//! Entries that hipgen makes itself, of links and small files.

use std::collections::BTreeMap;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::disk;
use super::install::Fetcher;
use crate::base::error::Result;
use crate::base::words::fingerprint;

/// By path from the entry's folder.
pub type Assembly = BTreeMap<String, AssemblyItem>;

#[derive(Debug)]
pub enum AssemblyItem {
    Link(PathBuf),
    Text(String),
    Script(String),
}

/// Returns the entry's name, which follows from its content. `tree_at` gives that for a folder.
pub fn make(fetcher: &Fetcher, kind: &str, tree_at: impl Fn(&Path) -> Assembly) -> Result<String> {
    let content = format!("{:?}", tree_at(&fetcher.store.payloads()));
    let name = format!("{kind}-{}", fingerprint([content]));

    fetcher.store.entry(&name, fetcher.progress, |folder| {
        let written = tree_at(folder).iter().try_for_each(|(path, node)| write(&folder.join(path), node));
        written.map_err(|cause| disk::unwritable(folder, cause))
    })?;
    Ok(name)
}

fn write(path: &Path, node: &AssemblyItem) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;

    let (text, mode) = match node {
        AssemblyItem::Link(target) => return symlink(target, path),
        AssemblyItem::Text(text) => (text, 0o666),
        AssemblyItem::Script(text) => (text, 0o777),
    };
    let mut file = fs::File::options().write(true).create_new(true).mode(mode).open(path)?;
    io::Write::write_all(&mut file, text.as_bytes())
}
