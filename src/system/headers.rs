//! Finds the project's headers that sources include, so that an editor reads each as its includer does.
//!
//! It heeds no condition and no macro. No build rests on what it finds.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;

use crate::base::lexer::HeaderName;
use crate::base::paths::{self, NinjaPath};
use crate::configure::layout::Layout;

/// Includes are near the top, and a file of data may be huge.
const MOST_BYTES: u64 = 256 * 1024;

pub struct HeaderFinder<'a> {
    layout: &'a Layout,
    /// Whether each path that was tried is a file of the project's.
    tried: HashMap<String, bool>,
}

impl<'a> HeaderFinder<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self { layout, tried: HashMap::new() }
    }

    /// Those that no earlier source had. `folders` are searched in order.
    pub fn new_headers(&mut self, source: &str, folders: &[&str]) -> Vec<String> {
        let (mut headers, mut pending) = (Vec::new(), vec![source.to_owned()]);
        while let Some(file) = pending.pop() {
            for HeaderName { name, is_quoted } in self.includes(&file) {
                let beside = is_quoted.then(|| paths::parent(&file));
                let candidates = beside.iter().chain(folders).map(|folder| paths::join(folder, &name));
                if let Some(header) = self.first_if_new(candidates) {
                    headers.push(header.clone());
                    pending.push(header);
                }
            }
        }
        headers
    }

    /// What a file's own `#include` lines name.
    pub fn includes(&self, file: &str) -> Vec<HeaderName> {
        let mut bytes = Vec::new();
        if self.is_the_projects(file) {
            File::open(self.layout.ninja_dir.join(file))
                .and_then(|it| it.take(MOST_BYTES).read_to_end(&mut bytes))
                .ok();
        }

        let text = String::from_utf8_lossy(&bytes);
        let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
        let directives = lines.filter_map(|line| line.trim_start().strip_prefix('#'));
        directives.filter_map(|directive| Some(HeaderName::of(directive)?.0)).collect()
    }

    fn first_if_new(&mut self, candidates: impl Iterator<Item = String>) -> Option<String> {
        for path in candidates {
            match self.tried.get(&path) {
                Some(true) => return None,
                Some(false) => {}
                None => {
                    let is_there = self.is_the_projects(&path);
                    self.tried.insert(path.clone(), is_there);
                    if is_there {
                        return Some(path);
                    }
                }
            }
        }
        None
    }

    /// A generated file is not, since what is written must not depend on what has been built.
    fn is_the_projects(&self, path: &str) -> bool {
        let path = NinjaPath::new(path);
        !path.starts_with('/') && !self.layout.is_generated(&path) && self.layout.on_disk(&path).is_file()
    }
}
