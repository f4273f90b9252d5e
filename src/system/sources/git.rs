//! `${git.describe}`, and the files that change when it does.

use std::process::Command;

use walkdir::WalkDir;

use super::Tree;
use crate::base::error::{Error, Place};
use crate::base::paths;

impl Tree<'_> {
    /// A source archive has no history and must still build, so that is a warning.
    pub fn git_describe(&self, place: &Place) -> &str {
        self.version.get_or_init(|| {
            self.watch_history();
            self.git(&["describe", "--tags", "--always"]).unwrap_or_else(|| {
                let warning = Error::new("`${git.describe}` is `unknown`, since git finds no commit here");
                self.warn(warning.at(place).help("commit the project, then run `hipgen`"));
                "unknown".to_owned()
            })
        })
    }

    /// Git updates a reference by renaming a file, which changes its folder.
    fn watch_history(&self) -> Option<()> {
        let names = ["HEAD", "packed-refs", "reftable", "refs/heads", "refs/tags"];
        let query: Vec<&str> = names.iter().flat_map(|name| ["--git-path", name]).collect();
        for path in self.git(&[&["rev-parse"], &query[..]].concat())?.lines() {
            let entries = WalkDir::new(self.on_disk(path)).into_iter().flatten();
            for entry in entries.filter(|entry| entry.depth() == 0 || entry.file_type().is_dir()) {
                let from_root = entry.path().strip_prefix(&self.layout.root).unwrap_or(entry.path());
                let text = paths::join(".", from_root.to_str()?);
                if !text.contains('|') {
                    self.watch(&text);
                }
            }
        }
        Some(())
    }

    fn git(&self, args: &[&str]) -> Option<String> {
        let mut git = Command::new(self.environment.program("git", &self.layout.root).ok()?);
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").current_dir(&self.layout.root);
        let output = git.args(args).output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}
