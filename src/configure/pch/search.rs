//! Foresees where clang will find a header, and watches all that the answer rests on.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use super::preamble::{IncludeLine, preamble};
use super::weights;
use crate::base::lexer::{HeaderName, Token, tokens};
use crate::base::paths::NinjaPath;
use crate::configure::project::{Compile, Context};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// In the includer's own folder.
    Beside(NinjaPath),
    /// In one of the `include` folders.
    Project(NinjaPath),
    /// In one of the system folders that are not the toolchain's.
    Library,
    /// With its weight.
    Toolchain(usize),
    Unknown,
}

/// Where one target's headers are.
#[derive(Clone, Copy)]
pub struct SearchPath<'a> {
    /// Equal for two that search alike.
    pub id: usize,
    pub compile: &'a Compile,
    /// Files that the build makes, which may not exist yet.
    pub generated: &'a [NinjaPath],
}

impl<'a> SearchPath<'a> {
    pub fn own_folders(self) -> impl Iterator<Item = &'a NinjaPath> {
        self.compile.include.iter().chain(&self.compile.inherited_include)
    }
}

#[derive(Default)]
struct HeaderFile {
    weight: usize,
    /// Under any condition.
    includes: Vec<HeaderName>,
}

/// What some includes bring in.
#[derive(Default)]
pub struct Closure {
    pub weight: usize,
    /// Of the project's files. It changes when a new header hides another.
    pub paths: blake3::Hasher,
    files: HashSet<NinjaPath>,
    other_names: HashSet<String>,
}

/// It looks at each path once, however many sources ask.
pub struct HeaderSearch<'a> {
    context: &'a Context<'a>,
    toolchain_folders: Vec<String>,
    toolchain_names: HashSet<String>,
    /// By a folder and a name.
    existing: HashMap<(NinjaPath, String), Option<NinjaPath>>,
    watched_folders: HashSet<NinjaPath>,
    shadowing: HashMap<NinjaPath, bool>,
    locations: HashMap<(usize, String), Location>,
    headers: HashMap<NinjaPath, Rc<HeaderFile>>,
}

impl<'a> HeaderSearch<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let toolchain_folders = context.toolchain.header_folders();
        let names = toolchain_folders.iter().flat_map(|folder| context.world.list(Path::new(folder)));
        Self {
            context,
            toolchain_names: names.collect(),
            toolchain_folders,
            existing: HashMap::new(),
            watched_folders: HashSet::new(),
            shadowing: HashMap::new(),
            locations: HashMap::new(),
            headers: HashMap::new(),
        }
    }

    pub fn preamble(&self, source: &NinjaPath) -> Vec<IncludeLine> {
        self.read(source).map(|bytes| preamble(&bytes)).unwrap_or_default()
    }

    /// Whether an `include` folder holds a name that the toolchain's folders hold too.
    pub fn shadows_toolchain(&mut self, path: SearchPath) -> bool {
        path.own_folders().any(|folder| {
            let inside = path.generated.iter().filter_map(|file| file.strip_prefix(folder.as_str()));
            let mut generated = inside.filter_map(|rest| rest.split('/').nth(1));
            generated.any(|name| self.toolchain_names.contains(name)) || self.holds_toolchain_name(folder)
        })
    }

    fn holds_toolchain_name(&mut self, folder: &NinjaPath) -> bool {
        let Context { layout, world, .. } = self.context;
        if !self.shadowing.contains_key(folder) {
            self.watch(folder.clone());
            let names =
                if layout.is_generated(folder) { Vec::new() } else { world.list(&layout.on_disk(folder)) };
            let shadows = names.iter().any(|name| self.toolchain_names.contains(name));
            self.shadowing.insert(folder.clone(), shadows);
        }
        self.shadowing[folder]
    }

    pub fn find(&mut self, header: &HeaderName, includer: &NinjaPath, path: SearchPath) -> Location {
        if header.is_quoted
            && let Some(file) = self.file_in(&includer.parent(), &header.name, path)
        {
            return Location::Beside(file);
        }

        let key = (path.id, header.name.clone());
        if let Some(known) = self.locations.get(&key) {
            return known.clone();
        }
        let location = self.search(&header.name, path);
        self.locations.insert(key, location.clone());
        location
    }

    fn search(&mut self, name: &str, path: SearchPath) -> Location {
        if let Some(file) = path.own_folders().find_map(|folder| self.file_in(folder, name, path)) {
            return Location::Project(file);
        }

        let weight = weights::of_toolchain(name);
        for folder in &path.compile.system_include {
            let is_known = weight.is_some() && self.toolchain_folders.iter().any(|it| it == folder.as_str());
            if !is_known && self.file_in(folder, name, path).is_some() {
                return Location::Library;
            }
        }
        weight.map_or(Location::Unknown, Location::Toolchain)
    }

    /// Adds a header, and all that it may include in turn.
    pub fn include(&mut self, closure: &mut Closure, name: &str, location: Location, path: SearchPath) {
        let mut pending = vec![(name.to_owned(), location)];
        while let Some((name, location)) = pending.pop() {
            let weight = match location {
                Location::Beside(file) | Location::Project(file) => {
                    if closure.files.insert(file.clone()) {
                        let header = self.header(&file);
                        closure.weight += header.weight;
                        closure.paths.update(file.as_bytes()).update(b"\n");
                        pending.extend(
                            header.includes.iter().map(|it| (it.name.clone(), self.find(it, &file, path))),
                        );
                    }
                    continue;
                }
                Location::Library => weights::LIBRARY,
                Location::Toolchain(weight) => weight,
                Location::Unknown => 1,
            };
            if closure.other_names.insert(name) {
                closure.weight += weight;
            }
        }
    }

    fn header(&mut self, file: &NinjaPath) -> Rc<HeaderFile> {
        if !self.headers.contains_key(file) {
            let bytes = self.read(file).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let includes = tokens(&text).filter_map(|token| match token {
                Token::Directive(directive) => HeaderName::of(directive).map(|(header, _)| header),
                _ => None,
            });
            let header = HeaderFile { weight: weights::of_text(bytes.len()), includes: includes.collect() };
            self.headers.insert(file.clone(), Rc::new(header));
        }
        Rc::clone(&self.headers[file])
    }

    /// The build regenerates when this file appears or goes.
    fn file_in(&mut self, folder: &NinjaPath, name: &str, path: SearchPath) -> Option<NinjaPath> {
        let Context { layout, world, .. } = self.context;
        let key = (folder.clone(), name.to_owned());
        if let Some(known) = self.existing.get(&key) {
            return known.clone();
        }

        let file = folder.join(name);
        if layout.is_generated(&file) {
            return path.generated.contains(&file).then_some(file);
        }
        self.watch(file.parent());
        let found = world.is_file(&layout.on_disk(&file)).then_some(file);
        self.existing.insert(key, found.clone());
        found
    }

    fn watch(&mut self, folder: NinjaPath) {
        if self.watched_folders.insert(folder.clone()) {
            self.context.watched.add_nearest(&folder);
        }
    }

    /// The build regenerates when this file changes. One that cannot be watched is not read.
    fn read(&self, file: &NinjaPath) -> Option<Vec<u8>> {
        let Context { layout, world, watched, .. } = self.context;
        if layout.is_generated(file) || !watched.add_existing(file) {
            return None;
        }
        world.read(&layout.on_disk(file)).ok()
    }
}
