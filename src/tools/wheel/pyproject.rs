//! `pyproject.toml` as it was typed: PEP 621's `[project]`, and `[tool.hipgen]`.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use crate::base::error::{Error, IoContext, Place, Result, SourceText};

pub const FILE: &str = "pyproject.toml";

pub struct Pyproject {
    file: Arc<SourceText>,
    pub project: Option<Project>,
    pub packages: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
struct Document {
    project: Option<Project>,
    #[serde(default)]
    tool: Tools,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tools {
    hipgen: Settings,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    packages: Vec<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Project {
    pub name: Option<Spanned<String>>,
    pub version: Option<Spanned<String>>,
    pub description: Option<String>,
    pub readme: Option<Spanned<Text>>,
    pub requires_python: Option<String>,
    pub license: Option<Spanned<Text>>,
    pub license_files: Option<Vec<Spanned<String>>>,
    pub authors: Vec<Person>,
    pub maintainers: Vec<Person>,
    pub keywords: Vec<String>,
    pub classifiers: Vec<String>,
    pub urls: IndexMap<String, String>,
    pub scripts: IndexMap<String, String>,
    pub gui_scripts: IndexMap<String, String>,
    pub entry_points: IndexMap<String, IndexMap<String, String>>,
    pub dependencies: Vec<String>,
    pub optional_dependencies: IndexMap<String, Vec<String>>,
    pub import_names: Vec<String>,
    pub import_namespaces: Vec<String>,
    pub dynamic: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, or a table with `file` or `text`")]
pub enum Text {
    /// A readme's path, or a licence's SPDX expression.
    Plain(String),
    #[serde(rename_all = "kebab-case")]
    File { file: String, content_type: Option<String> },
    #[serde(rename_all = "kebab-case")]
    Inline { text: String, content_type: Option<String> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Person {
    pub name: Option<String>,
    pub email: Option<String>,
}

impl Pyproject {
    pub fn read(folder: &Path) -> Result<Self> {
        let file = Arc::new(SourceText { name: FILE.to_owned(), text: read_text(&folder.join(FILE))? });
        let Document { project, tool } = toml::from_str(&file.text).map_err(|cause| {
            Error::new(cause.message()).at(&cause.span().map(|span| Place::new(&file, span)))
        })?;
        Ok(Self { file, project, packages: tool.hipgen.packages })
    }

    pub fn place(&self, span: Range<usize>) -> Place {
        Place::new(&self.file, span)
    }
}

/// The same text however an editor has saved it.
pub fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).cannot("read", path)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
