//! The files that the manifests' paths and globs name. Each folder is walked once, and then watched.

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

/// The files under each folder, down to a depth.
type Walks = HashMap<(String, usize), Rc<[RootPath]>>;

/// Its paths start at the project's root.
pub struct Sources<'a> {
    pub layout: &'a Layout,
    pub world: &'a dyn World,
    pub watched: &'a Watched<'a>,
    matchers: RefCell<HashMap<String, GlobMatcher>>,
    walks: RefCell<Walks>,
}

impl<'a> Sources<'a> {
    pub fn new(layout: &'a Layout, world: &'a dyn World, watched: &'a Watched<'a>) -> Self {
        Self { layout, world, watched, matchers: RefCell::default(), walks: RefCell::default() }
    }

    /// The files that a path or glob names from the folder `base`, sorted bytewise. None is an error.
    pub fn glob(&self, base: &RootPath, text: &str, budget: &Budget) -> Result<Vec<RootPath>> {
        let pattern = self.pattern(base, text)?;

        let mut found = Vec::new();
        if self.is_file(&pattern.literal) {
            found.push(RootPath::new(&pattern.literal));
        } else if let Some((folder, depth)) = pattern.reach() {
            let files = self.walk(folder, depth)?;
            found.extend(files.iter().filter(|path| pattern.matches(path)).cloned());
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

    /// Every file down to `depth` that is neither hidden nor hipgen's.
    pub fn walk(&self, folder: &str, depth: usize) -> Result<Rc<[RootPath]>> {
        let key = (folder.to_owned(), depth);
        if let Some(files) = self.walks.borrow().get(&key) {
            return Ok(Rc::clone(files));
        }

        let start = PathBuf::from(paths::join(&paths::text(&self.layout.root)?, folder));
        let out = self.layout.absolute(&self.layout.out);
        let is_output = |below: &Path| below == out.as_path() || self.world.exists(&below.join(MARKER));

        let mut files = Vec::new();
        for entry in self.world.walk(&start, depth, &is_output)? {
            let path = match (folder, entry.depth) {
                (_, 0) => folder.to_owned(),
                (".", _) => entry.path,
                _ => [folder.trim_end_matches('/'), "/", &entry.path].concat(),
            };
            let path = RootPath::new(path);
            if !entry.is_folder {
                files.push(path);
            } else if entry.depth < depth && ninja_can_name(&path) {
                self.watched.add(&path);
            }
        }
        files.sort_unstable();

        let files: Rc<[RootPath]> = files.into();
        self.walks.borrow_mut().insert(key, Rc::clone(&files));
        Ok(files)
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

        let files = self.walk(folder, 1).unwrap_or_default();
        if files.is_empty() {
            return error.help("add a file, or remove this entry");
        }
        error.suggest(paths::file_name(text), files.iter().map(|file| paths::file_name(file)))
    }
}

fn ninja_can_name(path: &str) -> bool {
    !path.contains(['|', '\n', '\r', '\t', char::REPLACEMENT_CHARACTER])
}
