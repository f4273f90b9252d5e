//! The files and folders that the builds were made from. Ninja regenerates when one of them changes.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use crate::base::paths::{self, NinjaPath, RootPath};
use crate::configure::layout::Layout;
use crate::configure::world::World;

pub struct Watched<'a> {
    layout: &'a Layout,
    world: &'a dyn World,
    paths: RefCell<BTreeSet<RootPath>>,
    /// What is fetched never changes.
    checkouts: RootPath,
}

impl<'a> Watched<'a> {
    pub fn new(layout: &'a Layout, world: &'a dyn World) -> Self {
        let checkouts = layout.way_from_root(&layout.absolute(&layout.checkouts_dir()));
        Self { layout, world, paths: RefCell::default(), checkouts }
    }

    /// Watches a file, or a folder's list of files.
    pub fn add(&self, path: &RootPath) {
        if !self.is_fetched(path) {
            self.paths.borrow_mut().insert(path.clone());
        }
    }

    pub fn is_fetched(&self, path: &RootPath) -> bool {
        Path::new(path.as_str()).starts_with(self.checkouts.as_str())
    }

    /// Watches a path of ninja's, if it can. Ninja removes `name/..` without following links, so that must exist.
    pub fn add_existing(&self, path: &NinjaPath) -> bool {
        let absolute = self.layout.absolute(path);
        if paths::check(&paths::join(".", path)).is_err() || !self.world.exists(absolute.as_path()) {
            return false;
        }

        if self.world.never_changes(absolute.as_path()) {
            return true;
        }
        if path.starts_with('/') {
            self.add(&absolute.into());
        } else {
            self.add(&self.layout.way_from_root(&absolute));
        }
        true
    }

    /// Watches a folder of ninja's, or the nearest one above it that exists.
    pub fn add_nearest(&self, folder: &NinjaPath) {
        let mut folder = folder.join(".");
        while !self.layout.is_generated(&folder) && !self.add_existing(&folder) && folder.parent() != folder {
            folder = folder.parent();
        }
    }

    /// Hands over what is watched.
    pub fn take(&self) -> BTreeSet<RootPath> {
        self.paths.take()
    }
}
