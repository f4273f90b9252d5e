//! The files and folders that the builds were made from. Ninja regenerates when one of them changes.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use crate::base::paths;
use crate::configure::layout::Layout;
use crate::configure::world::World;

pub struct Watched<'a> {
    layout: &'a Layout,
    world: &'a dyn World,
    /// From the root.
    paths: RefCell<BTreeSet<String>>,
}

impl<'a> Watched<'a> {
    pub fn new(layout: &'a Layout, world: &'a dyn World) -> Self {
        Self { layout, world, paths: RefCell::default() }
    }

    /// Watches a file, or a folder's list of files, by its path from the root.
    pub fn add(&self, path: &str) {
        self.paths.borrow_mut().insert(path.to_owned());
    }

    /// Watches a path of ninja's, if it can. Ninja removes `name/..` without following links, so that must exist.
    pub fn add_existing(&self, path: &str) -> bool {
        let absolute = self.layout.absolute(path);
        if paths::check(&paths::join(".", path)).is_err() || !self.world.exists(Path::new(&absolute)) {
            return false;
        }

        if self.world.never_changes(Path::new(&absolute)) {
            return true;
        }
        if path.starts_with('/') {
            self.add(&absolute);
        } else {
            self.add(&paths::relative(&self.layout.root.to_string_lossy(), &absolute));
        }
        true
    }

    /// Watches a folder of ninja's, or the nearest one above it that exists.
    pub fn add_nearest(&self, folder: &str) {
        let mut folder = paths::join(".", folder);
        while !self.layout.is_generated(&folder)
            && !self.add_existing(&folder)
            && paths::parent(&folder) != folder
        {
            folder = paths::parent(&folder).to_owned();
        }
    }

    /// Hands over what is watched, by its path from the root.
    pub fn take(&self) -> BTreeSet<String> {
        self.paths.take()
    }
}
