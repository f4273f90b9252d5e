//! A set of new files that is written whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, IoContext, Result, quoted};

#[derive(Default)]
pub struct Draft(Vec<(String, String)>);

impl Draft {
    pub fn add(&mut self, path: impl Into<String>, text: impl Into<String>) {
        self.0.push((path.into(), text.into()));
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(path, _)| path.as_str())
    }

    /// Writes every file under `root`, unless one of them exists.
    pub fn write(&self, root: &Path) -> Result<()> {
        let taken: Vec<PathBuf> =
            self.paths().map(|path| root.join(path)).filter(|path| exists(path)).collect();
        if !taken.is_empty() {
            let taken = quoted(taken.iter().map(|path| path.display()));
            return Err(Error::new(format!("will not overwrite {taken}")).note("nothing was written"));
        }

        let mut created = Vec::new();
        let result = self.0.iter().try_for_each(|(path, text)| create(&root.join(path), text, &mut created));
        if result.is_err() {
            // The first error is the one to report, so failures to tidy up are dropped.
            for path in created.iter().rev() {
                let _ = if path.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) };
            }
        }
        result
    }
}

/// A link that leads nowhere counts.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn create(path: &Path, text: &str, created: &mut Vec<PathBuf>) -> Result<()> {
    let folders = path.ancestors().skip(1).take_while(|folder| *folder != Path::new("") && !exists(folder));
    for folder in folders.collect::<Vec<_>>().into_iter().rev() {
        fs::create_dir_all(folder).cannot("create", folder)?;
        created.push(folder.to_owned());
    }

    let mut file = File::create_new(path).cannot("create", path)?;
    created.push(path.to_owned());
    file.write_all(text.as_bytes()).cannot("write", path)
}
