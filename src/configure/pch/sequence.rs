//! The headers that a source provably starts with.
//!
//! Including any first part of the sequence ahead of the source gives the same program: each header is
//! the next thing that the preprocessor would have met, and its second inclusion does nothing.

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use super::outline::{Directive, Protection};
use super::search::{Folders, Found, Header, Search};
use super::system;
use crate::configure::project::Include;

const LONGEST: usize = 48;

pub struct Step {
    pub include: Include,
    /// Roughly the time that it adds to a pass.
    pub weight: usize,
    /// It is not one of `system`'s.
    pub is_foreign: bool,
}

pub fn of(search: &mut Search, source: &str, folders: Folders) -> Vec<Step> {
    let Some(file) = search.read(source) else { return Vec::new() };
    let mut walk = Walk {
        search,
        folders,
        steps: Vec::new(),
        open: Vec::new(),
        fragile: Vec::new(),
        seen: Seen::default(),
    };
    walk.enter(source, &file);
    walk.steps
}

/// What the steps so far bring in.
#[derive(Clone, Default)]
struct Seen {
    files: HashSet<PathBuf>,
    names: HashSet<String>,
}

struct Walk<'w, 'a> {
    search: &'w mut Search<'a>,
    folders: Folders<'w>,
    steps: Vec<Step>,
    /// The source, and the headers that the walk is inside.
    open: Vec<PathBuf>,
    /// The macros on which it rests that a second inclusion does nothing.
    fragile: Vec<String>,
    seen: Seen,
}

impl Walk<'_, '_> {
    /// Takes the file's leading includes. Says whether that was all of the file.
    fn enter(&mut self, path: &str, file: &Header) -> bool {
        if self.open.contains(&file.real) || self.open.len() > LONGEST {
            return false;
        }
        self.open.push(file.real.clone());
        let whole = file.outline.leading.iter().all(|directive| self.take(directive, path));
        self.open.pop();
        whole && file.outline.is_only_includes
    }

    /// Says whether what follows the directive can be taken too.
    fn take(&mut self, directive: &Directive, includer: &str) -> bool {
        let name = &directive.name;
        let (include, weight, is_foreign) = match self.search.find(directive, includer, self.folders) {
            _ if self.steps.len() >= LONGEST => return false,
            Found::Unknown => return false,
            Found::System(weight) => {
                // `<cassert>` is read afresh each time, under that moment's `NDEBUG`.
                if name.contains("assert") {
                    self.fragile.extend(words!["NDEBUG", "assert"]);
                }
                (
                    Include::Angled(name.clone()),
                    weight * usize::from(self.seen.names.insert(name.clone())),
                    false,
                )
            }
            Found::Library(header) if header.outline.protection == Protection::None => return false,
            Found::Library(_) => (
                Include::Angled(name.clone()),
                system::LIBRARY * usize::from(self.seen.names.insert(name.clone())),
                true,
            ),
            Found::Project(path, header) => {
                if self.steps.iter().any(|step| step.include == Include::Path(path.clone())) {
                    return true;
                }
                match &header.outline.protection {
                    Protection::None => return self.enter(&path, &header),
                    Protection::PragmaOnce => drop(self.enter(&path, &header)),
                    // Its macro is defined before its includes, so they cannot go ahead of it.
                    Protection::Guard(name) => self.fragile.push(name.clone()),
                }
                let Some(weight) = self.swallow(&path, header) else { return false };
                (Include::Path(path), weight, true)
            }
        };
        if name.contains("assert") || self.steps.iter().all(|step| step.include != include) {
            self.steps.push(Step { include, weight, is_foreign });
        }
        true
    }

    /// The weight of a header and of all that it may include, if that can go ahead of the source.
    fn swallow(&mut self, path: &str, header: Rc<Header>) -> Option<usize> {
        let (mut seen, mut visited, mut weight) = (self.seen.clone(), HashSet::new(), 0);
        let mut pending = vec![(path.to_owned(), header)];
        while let Some((path, header)) = pending.pop() {
            let outline = &header.outline;
            // In the source, an open file would be skipped here. Ahead of it, that file would be read early.
            if self.open.contains(&header.real)
                || !outline.stands_alone
                || outline.disturbs.iter().any(|name| self.fragile.contains(name))
            {
                return None;
            }
            if !visited.insert(header.real.clone()) {
                continue;
            }
            weight += if seen.files.insert(header.real.clone()) { 1 + outline.bytes / 4000 } else { 0 };
            for directive in &outline.includes {
                // A macro or a generated file could name an open header, or define `NDEBUG`.
                let is_alone = self.open.len() == 1 && !self.fragile.iter().any(|name| name == "NDEBUG");
                let Some(directive) = directive else {
                    is_alone.then_some(())?;
                    continue;
                };
                let added = match self.search.find(directive, &path, self.folders) {
                    Found::System(weight) => weight,
                    Found::Library(_) => system::LIBRARY,
                    Found::Project(path, header) => {
                        pending.push((path, header));
                        0
                    }
                    Found::Unknown if is_alone || !self.folders.may_generate(&directive.name) => 0,
                    Found::Unknown => return None,
                };
                weight += if seen.names.insert(directive.name.clone()) { added } else { 0 };
            }
        }
        self.seen = seen;
        Some(weight)
    }
}

impl Folders<'_> {
    fn may_generate(&self, name: &str) -> bool {
        self.generated.iter().any(|file| file.ends_with(crate::base::paths::file_name(name)))
    }
}
