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
    pub project: Option<ProjectTable>,
    pub packages: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
struct RawPyproject {
    project: Option<ProjectTable>,
    #[serde(default)]
    tool: ToolTable,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a table")]
struct ToolTable {
    hipgen: HipgenTable,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct HipgenTable {
    packages: Vec<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct ProjectTable {
    pub name: Option<Spanned<String>>,
    pub version: Option<Spanned<String>>,
    pub description: Option<String>,
    pub readme: Option<Spanned<Text>>,
    pub requires_python: Option<Spanned<String>>,
    pub license: Option<Spanned<Text>>,
    pub license_files: Option<Vec<Spanned<String>>>,
    pub authors: Vec<Person>,
    pub maintainers: Vec<Person>,
    pub keywords: Vec<String>,
    pub classifiers: Vec<String>,
    pub urls: IndexMap<String, String>,
    pub scripts: IndexMap<String, Spanned<String>>,
    pub gui_scripts: IndexMap<String, Spanned<String>>,
    pub entry_points: IndexMap<Spanned<String>, IndexMap<String, String>>,
    pub dependencies: Vec<Spanned<String>>,
    pub optional_dependencies: IndexMap<String, Vec<Spanned<String>>>,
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
#[serde(deny_unknown_fields, expecting = "a table with `name` or `email`")]
pub struct Person {
    pub name: Option<String>,
    pub email: Option<String>,
}

impl Pyproject {
    pub fn read(folder: &Path) -> Result<Self> {
        let file = Arc::new(SourceText { name: FILE.to_owned(), text: read_text(&folder.join(FILE))? });
        let RawPyproject { project, tool } = toml::from_str(&file.text).map_err(|cause| {
            let written = cause.span().and_then(|span| file.text.get(span)).unwrap_or_default();
            explain(cause.message(), written).at(&cause.span().map(|span| Place::new(&file, span)))
        })?;
        Ok(Self { file, project, packages: tool.hipgen.packages })
    }

    pub fn place(&self, span: Range<usize>) -> Place {
        Place::new(&self.file, span)
    }

    pub fn error<T>(&self, at: &Spanned<T>, message: String) -> Error {
        Error::new(message).at(&self.place(at.span()))
    }
}

/// Adds the next step to serde's message about the text `written`.
fn explain(message: &str, written: &str) -> Error {
    if message.starts_with("unknown field")
        && let [key, known @ ..] = &message.split('`').skip(1).step_by(2).collect::<Vec<_>>()[..]
    {
        let error = Error::new(format!("unknown key `{key}`")).suggest(key, known);
        if known == ["packages"] {
            return error.or_help("the build is set in `hip.toml`, or with pip's `-C NAME=VALUE`");
        }
        return error;
    }

    let error = Error::new(message);
    if message.ends_with("`name` or `email`") {
        error.help(r#"write each person as `{ name = "NAME", email = "ADDRESS" }`"#)
    } else if message.starts_with("invalid type: string") && message.ends_with("expected a sequence") {
        error.help(format!("write a list, as in `[{written}]`"))
    } else {
        error
    }
}

/// The same text however an editor has saved it.
pub fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).cannot("read", path)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
