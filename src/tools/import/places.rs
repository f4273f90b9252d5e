//! Tells the project's paths from the old build's, the toolchain's and the machine's.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::paths;
use crate::tools::scaffold::repository_depth;

/// Why a file of the old build's folder is left out.
pub const GENERATED: &str = "the old build makes it; add a `[generate.NAME]` table";

/// Why a word that `Locations::portable` refuses is left out.
pub const NOT_PORTABLE: &str = "a path of this machine or of the old build";

/// How far above the manifest shared sources may be, where no repository marks the project's end.
const MOST_LEVELS: usize = 3;

/// An absolute path inside a flag or a macro's value.
static ABSOLUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:^-?[A-Z]?|[=,"':])(/[^/,"':][^,"':]*)"#).expect("it is valid"));

#[derive(Debug, PartialEq)]
pub enum Whereabouts {
    /// By its path from the manifest's folder.
    Project(String),
    /// By its path from the old build's folder.
    Generated(String),
    Machine,
}

#[derive(Clone)]
pub struct Locations {
    pub root: String,
    /// Where the project's paths start.
    start: String,
    build_dir: Option<String>,
    /// All below it counts as the project's.
    top: String,
}

impl Locations {
    pub fn new(root: &str, build_dir: Option<&str>) -> Self {
        // `/home/NAME` and `/opt/NAME` hold more than a project.
        let below_home = root.matches('/').count().saturating_sub(3);
        let levels = repository_depth(Path::new(root)).unwrap_or(below_home.min(MOST_LEVELS));

        Self {
            root: root.to_owned(),
            start: root.to_owned(),
            build_dir: build_dir.map(real).filter(|folder| !Path::new(root).starts_with(folder)),
            top: paths::join(root, &"../".repeat(levels)),
        }
    }

    /// The same, with paths that start at a folder of the project's.
    pub fn seen_from(&self, folder: &str) -> Self {
        Self { start: paths::join(&self.root, folder), ..self.clone() }
    }

    /// `path` is absolute.
    pub fn of(&self, path: &str) -> Whereabouts {
        let path = self.spelled_from_root(path);
        let is_in = |folder: &str| Path::new(&path).starts_with(folder);

        match &self.build_dir {
            Some(folder) if is_in(folder) => Whereabouts::Generated(paths::relative(folder, &path)),
            _ if is_in(&self.root) || (is_in(&self.top) && !is_installed(&path)) => {
                Whereabouts::Project(paths::relative(&self.start, &path))
            }
            _ => Whereabouts::Machine,
        }
    }

    /// The old build may have reached the project through a link.
    fn spelled_from_root(&self, path: &str) -> String {
        let is_below_top = Path::new(path).starts_with(&self.top);
        if is_below_top { path.to_owned() } else { real(path) }
    }

    /// A flag or a value, with the project's paths made relative. `None` if it holds a path that cannot travel.
    pub fn portable(&self, word: &str) -> Option<String> {
        let mut text = word.to_owned();
        for (_, [path]) in ABSOLUTE.captures_iter(word).map(|found| found.extract()) {
            let is_everywhere =
                ["/dev", "/proc", "/sys", "/etc"].iter().any(|start| Path::new(path).starts_with(start));
            match self.of(path) {
                Whereabouts::Project(relative) => {
                    let slash = if path.ends_with('/') { "/" } else { "" };
                    text = text.replacen(path, &format!("{relative}{slash}"), 1);
                }
                Whereabouts::Machine if is_everywhere || path == "/tmp" || !Path::new(path).exists() => {}
                Whereabouts::Machine | Whereabouts::Generated(_) => return None,
            }
        }
        Some(text)
    }
}

fn real(path: &str) -> String {
    let real = Path::new(path).canonicalize().ok().and_then(|path| paths::text(&path).ok());
    real.unwrap_or_else(|| path.to_owned())
}

/// Whether it is in the `include` or `lib` of a prefix.
fn is_installed(path: &str) -> bool {
    let is_prefix = |folder: &Path| {
        folder.join("include").is_dir()
            && ["lib/cmake", "lib/pkgconfig", "lib64", "conda-meta"]
                .iter()
                .any(|name| folder.join(name).is_dir())
    };
    Path::new(path).ancestors().any(is_prefix)
}
