//! Finds included files as clang would, and watches all that the answer rests on.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::outline::{Directive, Outline};
use super::system;
use crate::base::paths::{self, NinjaPath};
use crate::configure::layout::Layout;
use crate::configure::project::{Compile, Context};
use crate::configure::watched::Watched;
use crate::configure::world::World;

pub enum Found {
    /// One of `system`'s, with its weight.
    System(usize),
    /// A header on a system path, which cannot know of the project's.
    Library(Rc<Header>),
    /// With its path as clang spells it, which is what `__FILE__` gives.
    Project(String, Rc<Header>),
    Unknown,
}

pub struct Header {
    /// With no link in it.
    pub real: PathBuf,
    pub outline: Outline,
}

/// Where one target's headers are.
#[derive(Clone, Copy)]
pub struct Folders<'a> {
    pub compile: &'a Compile,
    /// Files that the build makes, which may not exist yet.
    pub generated: &'a [NinjaPath],
}

pub struct Search<'a> {
    layout: &'a Layout,
    world: &'a dyn World,
    watched: &'a Watched<'a>,
    /// The compiler's, HIP's and CUDA's own folders.
    toolchain: &'a [String],
    toolchain_names: HashSet<String>,
    files: HashMap<String, Option<Rc<Header>>>,
    shadows: HashMap<NinjaPath, bool>,
}

impl<'a> Search<'a> {
    pub fn new(context: &Context<'a>, toolchain: &'a [String]) -> Self {
        let Context { layout, world, watched, .. } = *context;
        let entries = toolchain.iter().flat_map(|folder| world.list(Path::new(folder)));
        // libstdc++ asks whether TBB is there.
        let toolchain_names = entries.chain(["tbb".into()]).collect();
        Self {
            layout,
            world,
            watched,
            toolchain,
            toolchain_names,
            files: HashMap::new(),
            shadows: HashMap::new(),
        }
    }

    /// Whether a `-I` folder holds a name that a header of the toolchain's could ask for.
    pub fn may_shadow(&mut self, folders: Folders) -> bool {
        let is_taken = |name: &str| self.toolchain_names.contains(name);
        let mut own = folders.compile.include.iter().chain(&folders.compile.inherited_include);
        let top = |folder: &str, file: &str| Some(file.strip_prefix(folder)?.split('/').nth(1)?.to_owned());
        if own.clone().any(|folder| {
            folders.generated.iter().filter_map(|file| top(folder, file)).any(|it| is_taken(&it))
        }) {
            return true;
        }
        own.any(|folder| {
            if !self.shadows.contains_key(folder) {
                self.watched.add_nearest(folder);
                let names = self.world.list(&self.layout.on_disk(folder));
                let shadows = !self.layout.is_generated(folder)
                    && names.iter().any(|name| self.toolchain_names.contains(name));
                self.shadows.insert(folder.clone(), shadows);
            }
            self.shadows[folder]
        })
    }

    pub fn find(&mut self, directive: &Directive, includer: &str, folders: Folders) -> Found {
        let (name, compile) = (&directive.name, folders.compile);
        if name.starts_with('/') {
            return Found::Unknown;
        }
        let beside = directive.is_quoted.then(|| paths::parent(includer));
        for folder in beside
            .into_iter()
            .chain(compile.include.iter().chain(&compile.inherited_include).map(NinjaPath::as_str))
        {
            let path = format!("{folder}/{name}");
            if folders.generated.contains(&NinjaPath::new(".").join(&path)) {
                return Found::Unknown;
            }
            match self.read(&path) {
                // clang takes a folder that is also a system folder for one.
                Some(_) if compile.system_include.iter().any(|system| system.as_str() == folder) => {
                    return Found::Unknown;
                }
                Some(header) => return Found::Project(path, header),
                None if self.world.is_file(&self.layout.ninja_dir.join(&path)) => return Found::Unknown,
                None => {}
            }
        }
        for folder in &compile.system_include {
            let is_known = self.toolchain.contains(&folder.into()) && system::weight(name).is_some();
            if let Some(header) = (!is_known).then(|| self.read(&format!("{folder}/{name}"))).flatten() {
                return Found::Library(header);
            }
        }
        system::weight(name).map_or(Found::Unknown, Found::System)
    }

    /// The file, if it is there and can be watched. The build regenerates when it changes, or appears.
    pub fn read(&mut self, path: &str) -> Option<Rc<Header>> {
        if let Some(known) = self.files.get(path) {
            return known.clone();
        }
        let read = || {
            let real = self
                .world
                .real_path(&self.layout.ninja_dir.join(path))
                .filter(|_| !self.layout.is_generated(&NinjaPath::new(path)))?;
            let outline = Outline::of(&self.world.read(&real).ok()?);
            self.watched.add_existing(&NinjaPath::new(path)).then(|| Rc::new(Header { real, outline }))
        };
        let header = read();
        if header.is_none() {
            self.watched.add_nearest(&NinjaPath::new(path).parent());
        }
        self.files.insert(path.to_owned(), header.clone());
        header
    }
}
