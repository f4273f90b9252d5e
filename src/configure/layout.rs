//! Where a project's sources and outputs are.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, IoContext, Result};
use crate::base::paths;

pub const MANIFEST: &str = "hip.toml";
/// A file that marks one build's folder as hipgen's, for globs to skip and `clean` to remove.
pub const MARKER: &str = ".hipgen-build";

/// Paths that are text start at `ninja_dir`, where ninja runs, unless they are absolute.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The folder of the root `hip.toml`.
    pub root: PathBuf,
    /// The folder of `build.ninja`.
    pub ninja_dir: PathBuf,
    /// `root`, as text.
    pub source: String,
    /// The folder that holds a folder for each build.
    pub out: String,
    /// The folder of `root` that `ninja_dir` is in, if any.
    toward_ninja: Option<String>,
}

impl Layout {
    /// Finds the project that `start` is in. `build_dir` is the value of `-B`.
    pub fn find(start: &Path, build_dir: Option<&Path>) -> Result<Self> {
        let start = start.canonicalize().cannot("open", start)?;
        let root = start.ancestors().find(|folder| folder.join(MANIFEST).is_file()).ok_or_else(|| {
            Error::new(format!("no `{MANIFEST}` in `{}` or a folder above it", start.display())).help(
                "run `hipgen init` to describe the sources here, or `hipgen new DIR` to start a project",
            )
        })?;
        match build_dir.map(|dir| start.join(dir)) {
            None => Self::new(root, root, "build"),
            Some(dir) => {
                fs::create_dir_all(&dir).cannot("create", &dir)?;
                Self::new(root, &dir.canonicalize().cannot("open", &dir)?, ".")
            }
        }
    }

    pub fn new(root: &Path, ninja_dir: &Path, out: &str) -> Result<Self> {
        let source = paths::relative(&paths::text(ninja_dir)?, &paths::text(root)?);
        let toward_ninja =
            ninja_dir.strip_prefix(root).ok().and_then(|way| Some(way.iter().next()?.to_str()?.to_owned()));
        Ok(Self {
            root: root.to_owned(),
            ninja_dir: ninja_dir.to_owned(),
            source,
            out: out.to_owned(),
            toward_ninja,
        })
    }

    pub fn build_dir(&self, build: &str) -> String {
        paths::join(&self.out, build)
    }

    /// Holds ninja's logs. It is not `build` itself, where CMake's ninja may keep its own.
    pub fn state_dir(&self) -> String {
        paths::join(&self.out, ".hipgen")
    }

    pub fn ninja_file(&self) -> PathBuf {
        self.ninja_dir.join("build.ninja")
    }

    pub fn lock_file(&self) -> PathBuf {
        self.root.join("hip.lock")
    }

    /// Whether a path of ninja's is among a build's generated files.
    pub fn is_generated(&self, path: &str) -> bool {
        let build = paths::relative(&self.out, &paths::join(".", path));
        !build.starts_with("../") && !build.starts_with('/') && build.contains("/gen/")
    }

    /// A path of ninja's, made absolute.
    pub fn absolute(&self, path: &str) -> String {
        paths::join(&self.ninja_dir.to_string_lossy(), path)
    }

    /// A path from the root, as ninja names it.
    pub fn for_ninja(&self, path: &str) -> String {
        if self.source == "." || path.starts_with('/') {
            return path.to_owned();
        }
        // The way through the root is the shortest, unless the path leaves it or turns back towards ninja.
        let first = path.split('/').next().unwrap_or_default();
        if !first.starts_with('.') && Some(first) != self.toward_ninja.as_deref() {
            return [&self.source, "/", path].concat();
        }
        paths::relative(&self.ninja_dir.to_string_lossy(), &paths::join(&self.root.to_string_lossy(), path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ninja_names_a_file_by_the_shortest_way() {
        for ninja_dir in ["/w/p/out/a", "/w/out", "/w", "/x/y"] {
            let layout = Layout::new(Path::new("/w/p"), Path::new(ninja_dir), ".").unwrap();
            for path in [".", "src/a.c", "out", "out/b.c", "outer/a", "../out/c", ".hidden/d"] {
                assert_eq!(layout.for_ninja(path), paths::relative(ninja_dir, &paths::join("/w/p", path)));
            }
        }
    }
}
