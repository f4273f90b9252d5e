//! Where a project's sources and outputs are.

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::base::paths::{self, AbsolutePath, NinjaPath, RootPath};

pub const MANIFEST: &str = "hip.toml";
/// A file that marks one build's folder as hipgen's, for globs to skip and `clean` to remove.
pub const MARKER: &str = ".hipgen-build";

#[derive(Clone, Debug)]
pub struct Layout {
    /// The folder of the root `hip.toml`.
    pub root: PathBuf,
    /// The folder of `build.ninja`.
    pub ninja_dir: PathBuf,
    /// `root`, as ninja names it.
    pub source: NinjaPath,
    /// The folder that holds a folder for each build.
    pub out: NinjaPath,
    /// The folder of `root` that `ninja_dir` is in, if any.
    toward_ninja: Option<String>,
}

impl Layout {
    pub fn new(root: &Path, ninja_dir: &Path, out: &str) -> Result<Self> {
        let source = paths::relative(&paths::text(ninja_dir)?, &paths::text(root)?);
        let toward_ninja =
            ninja_dir.strip_prefix(root).ok().and_then(|way| Some(way.iter().next()?.to_str()?.to_owned()));
        Ok(Self {
            root: root.to_owned(),
            ninja_dir: ninja_dir.to_owned(),
            source: NinjaPath::new(source),
            out: NinjaPath::new(out),
            toward_ninja,
        })
    }

    pub fn build_dir(&self, build: &str) -> NinjaPath {
        self.out.join(build)
    }

    /// Holds ninja's logs. It is not `build` itself, where CMake's ninja may keep its own, nor the
    /// project's top folder, which a glob may watch.
    pub fn state_dir(&self) -> NinjaPath {
        self.out.join(".hipgen")
    }

    /// Is there only while `build.ninja` is known to follow from its inputs.
    pub fn settled_mark(&self) -> NinjaPath {
        self.state_dir().join("settled")
    }

    /// Holds a link to the sources of each fetched dependency.
    pub fn checkouts_dir(&self) -> NinjaPath {
        self.state_dir().join("deps")
    }

    pub fn ninja_file(&self) -> PathBuf {
        self.ninja_dir.join("build.ninja")
    }

    pub fn ninja_log(&self) -> PathBuf {
        self.on_disk(&self.state_dir()).join(".ninja_log")
    }

    pub fn lock_file(&self) -> PathBuf {
        self.root.join("hip.lock")
    }

    /// Whether the path is among a build's generated files.
    pub fn is_generated(&self, path: &NinjaPath) -> bool {
        let build = paths::relative(&self.out, &paths::join(".", path));
        !build.starts_with("../") && !build.starts_with('/') && build.contains("/gen/")
    }

    pub fn root_dir(&self) -> AbsolutePath {
        AbsolutePath::new(self.root.to_string_lossy())
    }

    pub fn absolute(&self, path: &NinjaPath) -> AbsolutePath {
        AbsolutePath::new(paths::join(&self.ninja_dir.to_string_lossy(), path))
    }

    /// For the rooms that open files. Unlike `absolute`, it leaves `..` to the file system.
    pub fn on_disk(&self, path: &NinjaPath) -> PathBuf {
        self.ninja_dir.join(path.as_str())
    }

    pub fn way_from_root(&self, path: &AbsolutePath) -> RootPath {
        RootPath::new(paths::relative(&self.root.to_string_lossy(), path))
    }

    pub fn for_ninja(&self, path: &RootPath) -> NinjaPath {
        if self.source.as_str() == "." || path.starts_with('/') {
            return NinjaPath::new(path);
        }

        // The way through the root is the shortest, unless the path leaves it or turns back towards ninja.
        let first = path.split('/').next().unwrap_or_default();
        if !first.starts_with('.') && Some(first) != self.toward_ninja.as_deref() {
            return NinjaPath::new([&self.source, "/", path].concat());
        }
        NinjaPath::new(paths::relative(&self.ninja_dir.to_string_lossy(), &self.root_dir().join(path)))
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
                let shortest = paths::relative(ninja_dir, &paths::join("/w/p", path));
                assert_eq!(layout.for_ninja(&RootPath::new(path)).as_str(), shortest);
            }
        }
    }
}
