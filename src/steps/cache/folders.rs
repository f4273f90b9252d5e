//! Where paths lead, with one system call for each real folder.
//!
//! rocPRIM includes `../NAME`, so a compile lists its few hundred headers under thousands of long paths.

use std::collections::HashMap;
use std::fs;
use std::rc::Rc;

/// A folder's path with no link, and with `..` at its start alone. It ends with `/`, or is empty for the working folder.
pub type RealFolder = Rc<str>;

/// It remembers its answers, so it serves for one look at the files.
#[derive(Default)]
pub struct Folders {
    by_spelling: HashMap<String, Option<RealFolder>>,
    /// By the path of an entry of a real folder.
    entries: HashMap<String, Option<RealFolder>>,
}

impl Folders {
    /// `folder` ends with `/` or is empty. `None` if it leads to no folder.
    pub fn real(&mut self, folder: &str) -> Option<RealFolder> {
        if matches!(folder, "" | "/") {
            return Some(folder.into());
        }
        if let Some(known) = self.by_spelling.get(folder) {
            return known.clone();
        }

        let (parent, name) = split(&folder[..folder.len() - 1]);
        let real = self.real(parent).and_then(|parent| self.enter(&parent, name));
        self.by_spelling.insert(folder.to_owned(), real.clone());
        real
    }

    /// The same file, by way of its real folder.
    pub fn file(&mut self, path: &str) -> Option<String> {
        let (folder, name) = split(path);
        Some([&self.real(folder)?, name].concat())
    }

    pub fn enter(&mut self, folder: &RealFolder, name: &str) -> Option<RealFolder> {
        match name {
            "" | "." => Some(Rc::clone(folder)),
            ".." => Some(parent(folder)),
            _ => self.entries.entry([folder, name].concat()).or_insert_with_key(|path| follow(path)).clone(),
        }
    }

    /// Each folder and link that an answer has gone through.
    pub fn passed(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }
}

/// The folder, with its `/`, and the name.
pub fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn parent(folder: &str) -> RealFolder {
    match split(folder.trim_end_matches('/')) {
        _ if folder == "/" => folder.into(),
        (_, "" | "..") => format!("{folder}../").into(),
        (above, _) => above.into(),
    }
}

fn follow(path: &str) -> Option<RealFolder> {
    if fs::symlink_metadata(path).ok()?.is_dir() {
        return Some(format!("{path}/").into());
    }
    let target = fs::canonicalize(path).ok().filter(|target| target.is_dir())?;
    Some(format!("{}/", target.to_str()?.trim_end_matches('/')).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_leads_where_the_system_would_take_it() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().display().to_string();
        fs::create_dir_all(format!("{root}/far/away")).unwrap();
        std::os::unix::fs::symlink("far/away", format!("{root}/link")).unwrap();

        let mut folders = Folders::default();
        assert_eq!(folders.file(&format!("/..{root}//./link/../a.h")), Some(format!("{root}/far/a.h")));
        assert_eq!(folders.file(&format!("{root}/absent/../a.h")), None);
        assert_eq!(folders.file("./src/../../../a.h").unwrap(), "../../a.h");
        assert!(folders.passed().any(|path| path.ends_with("/link")));
    }
}
