//! Paths as text: the form in which they reach ninja and the compiler.

use std::borrow::Borrow;
use std::fmt::{self, Display};
use std::ops::Deref;
use std::path::Path;

use crate::base::error::{Error, Result};

/// A type for the paths that start at one place. `Layout` converts between them.
macro_rules! path_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }

            pub fn join(&self, path: &str) -> Self {
                Self(join(&self.0, path))
            }

            pub fn parent(&self) -> Self {
                Self::new(parent(&self.0))
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl From<$name> for String {
            fn from(path: $name) -> Self {
                path.0
            }
        }

        impl From<&$name> for String {
            fn from(path: &$name) -> Self {
                path.0.clone()
            }
        }
    };
}

path_type! {
    /// Absolute, or from the folder of the root manifest: what globs give and messages show.
    RootPath
}

path_type! {
    /// Absolute, or from the folder where ninja runs: what edges and commands name.
    NinjaPath
}

path_type! {
    /// The only kind that can be opened.
    AbsolutePath
}

impl AbsolutePath {
    pub fn as_path(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl From<AbsolutePath> for NinjaPath {
    fn from(path: AbsolutePath) -> Self {
        Self(path.0)
    }
}

impl From<AbsolutePath> for RootPath {
    fn from(path: AbsolutePath) -> Self {
        Self(path.0)
    }
}

/// Joins `path` to `base`, without `./`, doubled slashes or `name/..`. The current folder is `.`.
pub fn join(base: &str, path: &str) -> String {
    let base = if path.starts_with('/') { "" } else { base };
    let absolute = path.starts_with('/') || base.starts_with('/');
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            ".." if absolute => {}
            _ => parts.push(part),
        }
    }
    match (absolute, parts.is_empty()) {
        (true, _) => format!("/{}", parts.join("/")),
        (false, true) => ".".to_owned(),
        (false, false) => parts.join("/"),
    }
}

pub fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) => folder,
        None => ".",
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// Whether the loader searches a folder anyway. Naming one would put its C++ library ahead of the payload's.
pub fn is_system_lib_dir(folder: &str) -> bool {
    let folder = folder.strip_prefix("/usr").unwrap_or(folder);
    matches!(folder, "/lib" | "/lib64") || (folder.starts_with("/lib/") && folder.ends_with("-linux-gnu"))
}

/// The way from `folder` to `path`. Both are absolute, or both start at the same folder.
pub fn relative(folder: &str, path: &str) -> String {
    let way = pathdiff::diff_paths(path, folder);
    way.map_or_else(|| path.to_owned(), |way| join(".", &way.to_string_lossy()))
}

pub fn text(path: &Path) -> Result<String> {
    let error = || Error::new(format!("`{}` is not valid UTF-8", path.display())).help("rename it");
    path.to_str().map(str::to_owned).ok_or_else(error)
}

/// `path` joined to `base`, if it cannot leave `base`.
pub fn inside(base: &str, path: &str) -> Result<String> {
    let clean = join(".", path);
    if clean.starts_with('/') || clean == ".." || clean.starts_with("../") {
        return Err(Error::new(format!("`{path}` leaves the folder that it belongs in"))
            .help("write a relative path with no `..`"));
    }
    check(&clean)?;
    Ok(join(base, &clean))
}

/// Refuses a path that ninja or a depfile cannot carry, or that a compiler would take for an option.
pub fn check(path: &str) -> Result<()> {
    let breaks =
        |c: &char| c.is_ascii_control() || matches!(c, '|' | '*' | ';' | '<' | '>' | '^' | '`' | '\\');
    let shown = path.escape_debug();
    if let Some(c) = path.chars().find(breaks) {
        let help = if c == '\\' { "separate folders with `/`" } else { "rename it" };
        let c = c.escape_debug();
        return Err(Error::new(format!("ninja cannot track `{shown}`, since it holds `{c}`")).help(help));
    }
    if path.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Error::new(format!("`{path}` is not valid UTF-8")).help("rename it"));
    }
    match path.chars().next() {
        Some(c @ ('-' | '@' | '=')) => Err(Error::new(format!(
            "a compiler would take `{shown}` for an option, since it starts with `{c}`"
        ))
        .help("rename it, or move it into a folder")),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joining_cleans() {
        assert_eq!(join(".", "./a//b/../c/"), "a/c");
        assert_eq!(join("../k", "../../x"), "../../x");
        assert_eq!(join("a", ".."), ".");
        assert_eq!(join("a", "/usr/../../b"), "/b");
    }

    #[test]
    fn nothing_escapes() {
        assert_eq!(inside("build", "a/../b").unwrap(), "build/b");
        for path in ["..", "a/../../b", "/tmp/x"] {
            assert!(inside("build", path).is_err(), "{path}");
        }
    }
}
