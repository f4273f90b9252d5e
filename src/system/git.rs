//! Asks git about a checkout.

use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use crate::configure::world::GitVersion;

/// All that `git describe` rests on, as `git rev-parse --git-path` takes it.
const REFERENCES: [&str; 5] = ["HEAD", "packed-refs", "reftable", "refs/heads", "refs/tags"];

/// `git` is the program's path.
pub fn version(git: &str, checkout: &Path) -> GitVersion {
    let history = history(git, checkout);
    let description =
        ask(git, checkout, &["describe", "--tags", "--always"]).map(|text| text.trim().to_owned());
    GitVersion { description, history }
}

/// The untracked files and folders below `folder` that git ignores. Outside a checkout there are none.
pub fn ignored(git: &str, folder: &Path) -> Vec<PathBuf> {
    let query = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let answer = ask(git, folder, &query).unwrap_or_default();
    answer.split_terminator('\0').map(|path| folder.join(path)).collect()
}

/// Git updates a reference by renaming a file, which changes its folder.
fn history(git: &str, checkout: &Path) -> Vec<PathBuf> {
    let mut query = vec!["rev-parse"];
    query.extend(REFERENCES.iter().flat_map(|name| ["--git-path", name]));
    let answer = ask(git, checkout, &query).unwrap_or_default();

    let entries = answer.lines().flat_map(|path| WalkDir::new(checkout.join(path))).flatten();
    entries
        .filter(|entry| entry.depth() == 0 || entry.file_type().is_dir())
        .map(|entry| entry.into_path())
        .collect()
}

fn ask(git: &str, checkout: &Path, args: &[&str]) -> Option<String> {
    let mut command = Command::new(git);
    command.args(args).current_dir(checkout);
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");

    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}
