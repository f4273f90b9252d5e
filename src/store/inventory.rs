//! The list of an entry's files. It is written last, so it also marks the entry as complete.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use itertools::Itertools;
use walkdir::WalkDir;

use crate::base::error::{IoContext, Result};
use crate::base::files;

const FILE: &str = ".hipgen-inventory";

pub fn exists(entry: &Path) -> bool {
    entry.join(FILE).is_file()
}

pub fn write(entry: &Path) -> Result<()> {
    let inventory = take(entry).cannot("read", entry)?;
    let text = serde_json::to_vec_pretty(&inventory).expect("a map of strings is JSON");
    files::write_if_changed(&entry.join(FILE), text).map(drop)
}

/// One hash of all the files.
pub fn digest(entry: &Path) -> Result<String> {
    let inventory = take(entry).cannot("read", entry)?;
    let mut hasher = blake3::Hasher::new();
    for text in inventory.iter().flat_map(|(path, content)| [path, content]) {
        hasher.update(text.as_bytes()).update(b"\0");
    }
    Ok(hasher.finalize().to_string())
}

pub fn discard(entry: &Path) -> Result<()> {
    match fs::remove_file(entry.join(FILE)) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause).cannot("remove", entry),
        _ => Ok(()),
    }
}

pub fn is_own_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == FILE)
}

/// One line for each file that is not as it was installed.
pub fn differences(entry: &Path) -> Result<Vec<String>> {
    let path = entry.join(FILE);
    let Ok(then) =
        serde_json::from_slice::<BTreeMap<String, String>>(&fs::read(&path).cannot("read", &path)?)
    else {
        return Ok(vec![format!("`{FILE}` is damaged")]);
    };
    let now = take(entry).cannot("read", entry)?;
    let difference = |name: &String| match (then.get(name), now.get(name)) {
        (Some(_), None) => Some(format!("`{name}` is missing")),
        // Python writes these beside its modules.
        (None, Some(_)) if !name.contains("__pycache__") => Some(format!("`{name}` was added")),
        (Some(then), Some(now)) if then != now => Some(format!("`{name}` has changed")),
        _ => None,
    };
    Ok(then.keys().merge(now.keys()).dedup().filter_map(difference).collect())
}

/// Each file's hash and each link's target.
fn take(entry: &Path) -> io::Result<BTreeMap<String, String>> {
    let mut inventory = BTreeMap::new();
    for file in WalkDir::new(entry).min_depth(1) {
        let file = file?;
        let content = if file.path_is_symlink() {
            format!("-> {}", fs::read_link(file.path())?.display())
        } else if file.file_type().is_file() && !is_own_file(file.path()) {
            blake3::Hasher::new().update_reader(File::open(file.path())?)?.finalize().to_string()
        } else {
            continue;
        };
        inventory.insert(file.relative_path().to_string_lossy().into_owned(), content);
    }
    Ok(inventory)
}
