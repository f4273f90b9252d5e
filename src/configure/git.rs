//! `${git.describe}`.

use std::cell::OnceCell;

use crate::base::error::{Error, Place};
use crate::base::paths::RootPath;
use crate::configure::sources::Sources;
use crate::configure::warnings::Warnings;

pub struct GitDescribe<'a> {
    sources: &'a Sources<'a>,
    warnings: &'a Warnings,
    text: OnceCell<String>,
}

impl<'a> GitDescribe<'a> {
    pub fn new(sources: &'a Sources<'a>, warnings: &'a Warnings) -> Self {
        Self { sources, warnings, text: OnceCell::new() }
    }

    /// `place` is where the manifest asks for it.
    pub fn text(&self, place: &Place) -> &str {
        self.text.get_or_init(|| self.ask(place))
    }

    fn ask(&self, place: &Place) -> String {
        let root = &self.sources.layout.root;
        let version = self.sources.world.git_version(root);

        for path in &version.history {
            let from_root = path.strip_prefix(root).unwrap_or(path);
            if let Some(text) = from_root.to_str().filter(|text| !text.contains('|')) {
                self.sources.watched.add(&RootPath::new(".").join(text));
            }
        }

        // A source archive has no history and must still build.
        version.description.unwrap_or_else(|| {
            let warning = Error::new("`${git.describe}` is `unknown`, since git finds no commit here");
            self.warnings.push(warning.at(place).help("commit the project, then run `hipgen`"));
            "unknown".to_owned()
        })
    }
}
