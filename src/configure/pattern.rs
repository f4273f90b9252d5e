//! A path or glob of the manifest's.

use std::collections::HashMap;

use globset::GlobMatcher;

use crate::base::error::{Error, Result};
use crate::base::glob;
use crate::base::limits;
use crate::base::paths;

pub struct Pattern {
    /// The whole pattern taken as a path, which wins where a file has `[` or `{` in its name.
    pub literal: String,
    glob: Option<Glob>,
}

struct Glob {
    /// The fixed part.
    folder: String,
    depth: usize,
    rest: GlobMatcher,
}

impl Pattern {
    /// Many targets share a glob's last part, such as `*.cpp`, so `matchers` keeps each compiled once.
    pub(super) fn new(base: &str, text: &str, matchers: &mut HashMap<String, GlobMatcher>) -> Result<Self> {
        let literal = paths::join(base, text);
        let Some(first) = text.find(['*', '?', '[', '{']) else { return Ok(Self { literal, glob: None }) };
        if text.len() > limits::GLOB_BYTES {
            return Err(Error::new(format!("this glob is longer than {} bytes", limits::GLOB_BYTES))
                .help("write several shorter ones"));
        }

        let (fixed, rest) = text.split_at(text[..first].rfind('/').map_or(0, |slash| slash + 1));
        let rest = paths::join(".", rest);
        let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
        if !matchers.contains_key(&rest) {
            matchers.insert(rest.clone(), glob::for_paths(text, &rest)?);
        }

        let glob = Glob { folder: paths::join(base, fixed), depth, rest: matchers[&rest].clone() };
        Ok(Self { literal, glob: Some(glob) })
    }

    /// The folder that a glob's matches are in, and how deep.
    pub(super) fn reach(&self) -> Option<(&str, usize)> {
        self.glob.as_ref().map(|glob| (glob.folder.as_str(), glob.depth))
    }

    /// Whether the pattern names this file. A plain path also names what is under it.
    pub fn matches(&self, path: &str) -> bool {
        match &self.glob {
            _ if path == self.literal => true,
            Some(glob) => below(&glob.folder, path).is_some_and(|rest| glob.rest.is_match(rest)),
            None => below(&self.literal, path).is_some(),
        }
    }
}

fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match folder {
        "." => Some(path),
        _ => path.strip_prefix(folder.trim_end_matches('/'))?.strip_prefix('/'),
    }
}
