//! The source tree: the one walk of the globs, and a note of all that a build has looked at.

mod git;
mod pattern;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use globset::GlobMatcher;
use walkdir::{DirEntry, WalkDir};

pub use pattern::Pattern;

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::paths;
use crate::configure::layout::{Layout, MARKER};
use crate::system::environment::Environment;

/// The files under each folder, down to a depth.
type Walks = HashMap<(String, usize), Rc<[String]>>;

/// Its paths start at the project's root.
pub struct Tree<'a> {
    layout: &'a Layout,
    environment: &'a Environment,
    out: PathBuf,
    matchers: RefCell<HashMap<String, GlobMatcher>>,
    walks: RefCell<Walks>,
    version: OnceCell<String>,
    watched: RefCell<BTreeSet<String>>,
    warnings: RefCell<Vec<Error>>,
}

impl<'a> Tree<'a> {
    pub fn new(layout: &'a Layout, environment: &'a Environment) -> Self {
        Self {
            layout,
            environment,
            out: layout.absolute(&layout.out).into(),
            matchers: RefCell::default(),
            walks: RefCell::default(),
            version: OnceCell::new(),
            watched: RefCell::default(),
            warnings: RefCell::default(),
        }
    }

    /// The files that a path or glob names from the folder `base`, sorted bytewise. None is an error.
    pub fn glob(&self, base: &str, text: &str) -> Result<Vec<String>> {
        let pattern = self.pattern(base, text)?;
        let mut found = Vec::new();
        if self.is_file(&pattern.literal) {
            found.push(pattern.literal.clone());
        } else if let Some((folder, depth)) = pattern.reach() {
            found.extend(self.walk(folder, depth)?.iter().filter(|path| pattern.matches(path)).cloned());
        }
        match found.is_empty() {
            true => Err(self.nothing_matches(text, &pattern)),
            false => found.iter().try_for_each(|path| paths::check(path)).map(|()| found),
        }
    }

    pub fn pattern(&self, base: &str, text: &str) -> Result<Pattern> {
        Pattern::new(base, text, &mut self.matchers.borrow_mut())
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.on_disk(path).is_file()
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.on_disk(path).is_dir()
    }

    pub fn on_disk(&self, path: &str) -> PathBuf {
        self.layout.root.join(path)
    }

    /// Regenerates the build when this file changes, or this folder's list of files.
    pub fn watch(&self, path: &str) {
        self.watched.borrow_mut().insert(path.to_owned());
    }

    /// Watches a path of ninja's, if it can. Ninja removes `name/..` without following links, so that must exist.
    pub fn watch_existing(&self, path: &str) -> bool {
        let absolute = self.layout.absolute(path);
        let can = paths::check(&paths::join(".", path)).is_ok() && Path::new(&absolute).exists();
        if can && !self.environment.settings.is_in_payload(Path::new(&absolute)) {
            let root = self.layout.root.to_string_lossy();
            self.watch(&if path.starts_with('/') { absolute } else { paths::relative(&root, &absolute) });
        }
        can
    }

    /// Watches a folder of ninja's, or the nearest one above it that exists.
    pub fn watch_nearest(&self, folder: &str) {
        let mut folder = paths::join(".", folder);
        while !self.layout.is_generated(&folder)
            && !self.watch_existing(&folder)
            && paths::parent(&folder) != folder
        {
            folder = paths::parent(&folder).to_owned();
        }
    }

    pub fn warn(&self, warning: Error) {
        self.warnings.borrow_mut().push(warning);
    }

    /// What was watched, and the warnings.
    pub fn finish(self) -> (BTreeSet<String>, Vec<Error>) {
        (self.watched.into_inner(), self.warnings.into_inner())
    }

    /// Every file down to `depth` that is neither hidden nor hipgen's.
    pub fn walk(&self, folder: &str, depth: usize) -> Result<Rc<[String]>> {
        let key = (folder.to_owned(), depth);
        if let Some(files) = self.walks.borrow().get(&key) {
            return Ok(Rc::clone(files));
        }
        let start = PathBuf::from(paths::join(&paths::text(&self.layout.root)?, folder));
        let wanted = |entry: &DirEntry| {
            let is_output = || entry.path() == self.out || entry.path().join(MARKER).exists();
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0 || !(is_hidden || (entry.file_type().is_dir() && is_output()))
        };
        let (mut files, mut links) = (Vec::new(), 0);
        for entry in WalkDir::new(&start).max_depth(depth).follow_links(true).into_iter().filter_entry(wanted)
        {
            let entry = match entry {
                Ok(entry) => entry,
                // A dangling link, or one that loops, holds no file.
                Err(cause) if cause.io_error().is_none_or(|io| io.kind() == ErrorKind::NotFound) => continue,
                Err(cause) => return Err(Error::io("list", &start, cause)),
            };
            links += usize::from(entry.path_is_symlink() && entry.file_type().is_dir());
            if links > limits::FOLDER_LINKS {
                return Err(Error::new(format!(
                    "this glob follows more than {} links to folders",
                    limits::FOLDER_LINKS
                ))
                .help("start it at a folder below the links, or write `*` for `**`"));
            }
            let below = entry
                .path()
                .as_os_str()
                .as_encoded_bytes()
                .get(start.as_os_str().len()..)
                .unwrap_or_default();
            let below = String::from_utf8_lossy(below);
            let path = match folder {
                "." => paths::join(".", below.trim_start_matches('/')),
                _ => [folder, &below].concat(),
            };
            if !entry.file_type().is_dir() {
                files.push(path);
            } else if entry.depth() < depth
                && !path.contains(['|', '\n', '\r', '\t', char::REPLACEMENT_CHARACTER])
            {
                self.watch(&path);
            }
        }
        files.sort_unstable();
        Ok(Rc::clone(self.walks.borrow_mut().entry(key).or_insert(files.into())))
    }

    fn nothing_matches(&self, text: &str, pattern: &Pattern) -> Error {
        let error = Error::new(format!("no file matches `{text}`"));
        if text.contains('\\') {
            return error.help("separate folders with `/`");
        }
        if text.split([' ', ';', ',']).next().is_some_and(|first| first != text && first.contains('.'))
            && !text.contains('{')
        {
            return error.help(r#"write several paths as a list: `["a.cpp", "b.cpp"]`"#);
        }
        if self.is_folder(&pattern.literal) {
            return error.help(format!("it is a folder: write `{}`", paths::join(text, "*")));
        }
        let folder = pattern.reach().map_or_else(|| paths::parent(&pattern.literal), |(folder, _)| folder);
        if !self.is_folder(folder) {
            return error
                .help(format!("there is no folder `{folder}`; paths start at the manifest's folder"));
        }
        let files = self.walk(folder, 1).unwrap_or_default();
        let names =
            files.iter().map(|file| Path::new(file).file_name().unwrap_or_default().to_string_lossy());
        match files.is_empty() {
            true => error.help("add a file, or remove this entry"),
            false => error.suggest(paths::file_name(text), names),
        }
    }
}
