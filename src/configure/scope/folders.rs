//! `${project.dir}` and its like. A folder is an absolute path, which is right anywhere. Where only the build
//! reads it, the project's own folders go by relative paths, so that two checkouts give the same programs.

use itertools::Itertools;

use super::{Known, Scope};
use crate::base::error::{Place, Result};
use crate::base::linker::{self, LinkerInput};
use crate::base::paths::{self, NinjaPath};
use crate::configure::layout::Layout;
use crate::manifest::grammar::substitution;
use crate::manifest::{At, Manifest, PROJECT_DIR, Value};

/// The options whose value says where headers are.
#[rustfmt::skip]
const HEADER_OPTIONS: [&str; 9] = [
    "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "--include-path", "--system-include",
    "--pre-include",
];

/// Knows where a build's parts are.
pub trait Locator {
    fn layout(&self) -> &Layout;

    /// For `${project.dir}`, `${gen.NAME}`, `${dep.NAME}` and `${hip.include}`.
    fn folders(&self, manifest: &Manifest, name: &str) -> Result<Vec<NinjaPath>>;

    /// For `${compiler.cxx}`.
    fn compiler(&self) -> Vec<String>;
}

/// Where the paths in a string start.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Anywhere,
    Manifest,
    Ninja,
}

pub(super) fn is_folder_name(name: &str) -> bool {
    name == PROJECT_DIR || substitution::is_reference(name)
}

impl Scope<'_> {
    pub(super) fn folder(&self, name: &str, anchor: Anchor) -> Result<Value> {
        let Known::All(.., locator) = self.known else {
            return Ok(Value::Text(match anchor {
                _ if name != PROJECT_DIR => format!("${{{name}}}"),
                Anchor::Manifest => ".".to_owned(),
                Anchor::Anywhere | Anchor::Ninja => self.manifest.folder.clone(),
            }));
        };

        let layout = locator.layout();
        let spelled = |folder: NinjaPath| {
            Value::Text(match anchor {
                _ if folder.starts_with('/') => folder.into(),
                Anchor::Anywhere => layout.absolute(&folder).into(),
                Anchor::Manifest => {
                    paths::relative(&layout.root_dir().join(self.dir), &layout.absolute(&folder))
                }
                Anchor::Ninja => folder.into(),
            })
        };
        let mut folders = locator.folders(self.manifest, name)?.into_iter().map(spelled).collect_vec();
        Ok(if name == "hip.include" { Value::List(folders) } else { folders.remove(0) })
    }

    /// `items`, for paths and globs from the manifest's folder.
    pub fn path_items(&self, list: &[At<String>]) -> Result<Vec<(String, Place)>> {
        self.items_from(list, Anchor::Manifest)
    }

    /// `value`, for the same.
    pub fn path_value(&self, at: &At<Value>) -> Result<Value> {
        self.expand_value(at, &self.place(at), Anchor::Manifest)
    }

    /// `text`, for the same.
    pub fn path_text(&self, at: &At<String>) -> Result<String> {
        Ok(self.expand(at, &self.place(at), Anchor::Manifest)?.to_string())
    }

    pub fn compile_flags(&self, list: &[At<String>]) -> Result<Vec<String>> {
        self.flags(list, |words| {
            let is_value = |at: usize| at > 0 && HEADER_OPTIONS.contains(&words[at - 1].as_str());
            let is_joined = |at: usize| HEADER_OPTIONS.iter().any(|option| words[at].starts_with(option));
            (0..words.len()).filter(|at| is_value(*at) || is_joined(*at)).collect()
        })
    }

    pub fn link_flags(&self, list: &[At<String>]) -> Result<Vec<String>> {
        self.flags(list, |words| {
            let read =
                linker::inputs(words).into_iter().filter(|(_, it)| !matches!(it, LinkerInput::Library(_)));
            // The value of an option may be a word of its own, after `-Xlinker` too.
            let with_value = |at: usize| {
                let next = (at + 1..words.len()).find(|next| words[*next] != "-Xlinker");
                let is_bare = words[at].starts_with('-') && !words[at].contains(['/', '.']);
                [at].into_iter().chain(if is_bare { next } else { None })
            };
            let is_for_loader = |at: &usize| words[*at].contains("-rpath");
            read.flat_map(|(at, _)| with_value(at)).filter(|at| !is_for_loader(at)).collect()
        })
    }

    /// `read` gives the positions of the words whose paths only this command reads.
    fn flags(&self, list: &[At<String>], read: impl Fn(&[String]) -> Vec<usize>) -> Result<Vec<String>> {
        let mut words = self.words(list)?;
        if !list.iter().any(|flag| substitution::names(flag).any(is_folder_name)) {
            return Ok(words);
        }

        let relative = self.items_from(list, Anchor::Ninja)?.into_iter().map(|(item, _)| item);
        let relative = relative.filter(|item| !item.is_empty()).collect_vec();
        for position in read(&relative) {
            words[position] = relative[position].clone();
        }
        Ok(words)
    }
}
