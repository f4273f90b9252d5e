//! The files that the manifests' paths and globs name.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use globset::GlobMatcher;

use crate::base::error::{Error, Result};
use crate::base::limits::Budget;
use crate::base::paths::{self, RootPath};
use crate::configure::layout::{Layout, MARKER};
use crate::configure::pattern::Pattern;
use crate::configure::watched::Watched;
use crate::configure::world::World;

/// What is in a folder, down to a depth, and is neither hidden nor hipgen's.
#[derive(Default)]
pub struct Listing {
    /// Sorted bytewise.
    pub files: Vec<RootPath>,
    pub links: Vec<Symlink>,
    /// Those whose entries were read.
    folders: Vec<RootPath>,
    /// Whether a greater depth would find no more.
    is_whole: bool,
}

#[derive(Clone)]
pub struct Symlink {
    pub path: RootPath,
    /// Where it leads, as it was written.
    pub text: String,
    pub is_folder: bool,
}

/// Its paths start at the project's root.
pub struct Sources<'a> {
    pub layout: &'a Layout,
    pub world: &'a dyn World,
    pub watched: &'a Watched<'a>,
    matchers: RefCell<HashMap<String, GlobMatcher>>,
    /// By folder and depth.
    listings: RefCell<HashMap<(String, usize), Rc<Listing>>>,
}

impl<'a> Sources<'a> {
    pub fn new(layout: &'a Layout, world: &'a dyn World, watched: &'a Watched<'a>) -> Self {
        Self { layout, world, watched, matchers: RefCell::default(), listings: RefCell::default() }
    }

    /// The files that a path or glob names from the folder `base`, sorted bytewise. None is an error.
    pub fn glob(&self, base: &RootPath, text: &str, budget: &Budget) -> Result<Vec<RootPath>> {
        let pattern = self.pattern(base, text)?;

        let mut found = Vec::new();
        if self.is_file(&pattern.literal) {
            found.push(RootPath::new(&pattern.literal));
        } else if let Some((folder, depth)) = pattern.reach() {
            let listing = self.list(folder, depth)?;
            self.watch(&listing);
            found.extend(listing.files.iter().filter(|path| pattern.matches(path)).cloned());
        }

        if found.is_empty() {
            return Err(self.nothing_matches(text, &pattern));
        }
        found.iter().try_for_each(|path| paths::check(path))?;

        // A file is kept as a source, an input and an object.
        budget.spend(3 * Budget::cost(&found))?;
        Ok(found)
    }

    pub fn pattern(&self, base: &str, text: &str) -> Result<Pattern> {
        Pattern::new(base, text, &mut self.matchers.borrow_mut())
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.world.is_file(&self.layout.root.join(path))
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.world.is_folder(&self.layout.root.join(path))
    }

    /// Reads each folder once, however many builds and targets ask.
    pub fn list(&self, folder: &str, depth: usize) -> Result<Rc<Listing>> {
        let known = |depth: usize| self.listings.borrow().get(&(folder.to_owned(), depth)).cloned();
        if let Some(listing) = known(depth).or_else(|| known(1).filter(|flat| flat.is_whole)) {
            return Ok(listing);
        }

        let listing = Rc::new(self.read(folder, depth)?);
        self.listings.borrow_mut().insert((folder.to_owned(), depth), Rc::clone(&listing));
        Ok(listing)
    }

    /// Regenerates the build when the listing would change.
    pub fn watch(&self, listing: &Listing) {
        listing.folders.iter().for_each(|folder| self.watch_folder(folder));
    }

    pub fn watch_folder(&self, folder: &RootPath) {
        if !folder.contains(['|', '\n', '\r', '\t', char::REPLACEMENT_CHARACTER]) {
            self.watched.add(folder);
        }
    }

    /// The links on the way from the root to a folder, and the folder if it is one.
    pub fn links_toward(&self, folder: &RootPath) -> Vec<Symlink> {
        let ends = folder.match_indices('/').map(|(at, _)| at).chain([folder.len()]);
        ends.filter_map(|end| self.link(&RootPath::new(&folder[..end]), true)).collect()
    }

    fn link(&self, path: &RootPath, is_folder: bool) -> Option<Symlink> {
        let text = self.world.read_link(&self.layout.root.join(path.as_str()))?;
        Some(Symlink { path: path.clone(), text, is_folder })
    }

    fn read(&self, folder: &str, depth: usize) -> Result<Listing> {
        let start = PathBuf::from(paths::join(&paths::text(&self.layout.root)?, folder));
        let out = self.layout.absolute(&self.layout.out);
        let is_output = |below: &Path| below == out.as_path() || self.world.exists(&below.join(MARKER));

        let mut listing = Listing { is_whole: true, ..Listing::default() };
        for entry in self.world.walk(&start, depth, &is_output)? {
            let path = RootPath::new(match (folder, entry.depth) {
                (_, 0) => folder.to_owned(),
                (".", _) => entry.path,
                _ => [folder.trim_end_matches('/'), "/", &entry.path].concat(),
            });

            if entry.is_link {
                listing.links.extend(self.link(&path, entry.is_folder));
            }
            if !entry.is_folder {
                listing.files.push(path);
            } else if entry.depth < depth {
                listing.folders.push(path);
            } else {
                listing.is_whole = false;
            }
        }

        listing.files.sort_unstable();
        Ok(listing)
    }

    fn nothing_matches(&self, text: &str, pattern: &Pattern) -> Error {
        let error = Error::new(format!("no file matches `{text}`"));
        if text.contains('\\') {
            return error.help("separate folders with `/`");
        }

        let first_word = text.split([' ', ';', ',']).next().unwrap_or(text);
        if first_word != text && first_word.contains('.') && !text.contains('{') {
            return error.help(r#"write several paths as a list: `["a.cpp", "b.cpp"]`"#);
        }
        if self.is_folder(&pattern.literal) {
            return error.help(format!("it is a folder: write `{}`", paths::join(text, "*")));
        }

        let folder = pattern.reach().map_or_else(|| paths::parent(&pattern.literal), |(folder, _)| folder);
        if !self.is_folder(folder) {
            let help = format!("there is no folder `{folder}`; paths start at the manifest's folder");
            return error.help(help);
        }

        let files = &self.list(folder, 1).unwrap_or_default().files;
        if files.is_empty() {
            return error.help("add a file, or remove this entry");
        }
        error.suggest(paths::file_name(text), files.iter().map(|file| paths::file_name(file)))
    }
}
