//! What `hipgen init` tells the user about its reading of a tree.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use crate::base::error::{Error, quoted};

#[derive(Default)]
pub struct Summary {
    /// Each target's full name and sources.
    pub targets: Vec<(String, Vec<PathBuf>)>,
    guesses: Vec<String>,
    /// By reason.
    left_out: BTreeMap<String, Vec<PathBuf>>,
    is_in_full: bool,
    /// What will stop the build until the user sees to it.
    pub warnings: Vec<Error>,
    /// How to have the manifest written from a build that the tree has.
    pub old_build: Option<String>,
}

impl Summary {
    pub fn guess(&mut self, guess: String) {
        self.guesses.push(guess);
    }

    pub fn leave_out(&mut self, path: &Path, why: impl Into<String>) {
        let paths = self.left_out.entry(why.into()).or_default();
        if !paths.iter().any(|known| known == path) {
            paths.push(path.to_owned());
        }
    }

    /// Names every item that was left out, where the user must see to each.
    pub fn in_full(self) -> Self {
        Self { is_in_full: true, ..self }
    }

    pub fn left_out(&self) -> impl Iterator<Item = String> {
        let list = |paths: &[PathBuf]| {
            if self.is_in_full { quoted(paths.iter().map(|path| path.display())) } else { first_few(paths) }
        };
        self.left_out.iter().map(move |(why, paths)| format!("{}: {why}", list(paths)))
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, sources) in &self.targets {
            writeln!(f, "found     {name}: {}", first_few(sources))?;
        }
        self.guesses.iter().try_for_each(|guess| writeln!(f, "guessed   {guess}"))?;
        self.left_out().try_for_each(|line| writeln!(f, "left out  {line}"))?;
        self.old_build.iter().try_for_each(|advice| writeln!(f, "old build {advice}"))
    }
}

/// The first few paths, and how many more there are.
pub fn first_few(paths: &[impl AsRef<Path>]) -> String {
    let shown = quoted(
        paths.iter().take(5).map(|path| path.as_ref().to_string_lossy().replace(char::is_control, "?")),
    );
    match paths.len() {
        ..=5 => shown,
        count => format!("{shown} and {} more", count - 5),
    }
}
