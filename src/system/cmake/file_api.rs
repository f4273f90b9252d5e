//! CMake's File API: the targets of a build folder, as its `codemodel` states them.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::base::error::{Error, IoContext, Result};
use crate::base::files;

const QUERY: &str = ".cmake/api/v1/query/client-hipgen";
const REPLY: &str = ".cmake/api/v1/reply";
const CODEMODEL: &str = "codemodel-v2";

pub struct Codemodel {
    pub source_dir: String,
    pub build_dir: String,
    pub targets: Vec<ApiTarget>,
    pub installers: Vec<Installer>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiTarget {
    pub name: String,
    pub id: String,
    /// As in `STATIC_LIBRARY`.
    #[serde(rename = "type")]
    pub kind: String,
    pub name_on_disk: String,
    pub paths: ApiFolders,
    /// From the build folder.
    pub artifacts: Vec<PathOf>,
    pub dependencies: Vec<ApiReference>,
    pub sources: Vec<ApiSource>,
    pub compile_groups: Vec<CompileGroup>,
    pub link: ApiLink,
    pub install: Option<serde_json::Value>,
}

#[derive(Default, Deserialize)]
pub struct ApiFolders {
    /// From the top of the build.
    pub build: String,
}

#[derive(Deserialize)]
pub struct PathOf {
    pub path: String,
}

#[derive(Deserialize)]
pub struct ApiReference {
    pub id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiSource {
    /// From the source folder.
    pub path: String,
    pub compile_group_index: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompileGroup {
    pub language: String,
    pub compile_command_fragments: Vec<Fragment>,
    pub includes: Vec<ApiInclude>,
    pub defines: Vec<Define>,
    pub precompile_headers: Vec<PrecompiledHeader>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiLink {
    pub command_fragments: Vec<Fragment>,
}

/// A piece of a shell command.
#[derive(Deserialize)]
pub struct Fragment {
    pub fragment: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiInclude {
    pub path: String,
    pub is_system: bool,
}

#[derive(Deserialize)]
pub struct Define {
    pub define: String,
}

#[derive(Deserialize)]
pub struct PrecompiledHeader {
    pub header: String,
}

/// One `install` rule.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Installer {
    #[serde(rename = "type")]
    pub kind: String,
    pub destination: String,
    pub paths: Vec<InstalledPath>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum InstalledPath {
    /// It keeps its last part as its name.
    Plain(String),
    Moved {
        from: String,
        to: String,
    },
}

/// Makes CMake write the codemodel when it next configures this folder.
pub fn ask(build_dir: &Path) -> Result<()> {
    files::write_if_changed(&build_dir.join(QUERY).join(CODEMODEL), "").map(drop)
}

pub fn stop_asking(build_dir: &Path) -> Result<()> {
    fs::remove_dir_all(build_dir.join(QUERY)).cannot("remove", &build_dir.join(QUERY))
}

/// The last answer, for the release configuration where there are several.
pub fn read(build_dir: &Path) -> Result<Codemodel> {
    let folder = build_dir.join(REPLY);
    let files = fs::read_dir(&folder).cannot("read", &folder)?.flatten().map(|entry| entry.path());
    let is_index =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"index-"));
    let index: serde_json::Value = parse(&files.filter(is_index).max().unwrap_or(folder.join("index.json")))?;

    let named_in =
        |reference: &serde_json::Value| folder.join(reference["jsonFile"].as_str().unwrap_or(CODEMODEL));
    let model: serde_json::Value = parse(&named_in(&index["reply"]["client-hipgen"][CODEMODEL]))?;
    let configurations = list(&model["configurations"]);
    let release = configurations.iter().find(|configuration| configuration["name"] == "Release");
    let configuration = release.unwrap_or(&model["configurations"][0]);

    #[derive(Deserialize)]
    struct Directory {
        #[serde(default)]
        installers: Vec<Installer>,
    }
    let mut installers = Vec::new();
    for directory in list(&configuration["directories"]).iter().filter(|it| it["jsonFile"].is_string()) {
        installers.extend(parse::<Directory>(&named_in(directory))?.installers);
    }

    let path = |name: &str| model["paths"][name].as_str().unwrap_or_default().to_owned();
    Ok(Codemodel {
        source_dir: path("source"),
        build_dir: path("build"),
        targets: list(&configuration["targets"])
            .iter()
            .map(|target| parse(&named_in(target)))
            .collect::<Result<_>>()?,
        installers,
    })
}

/// The words of a shell command's pieces.
pub fn words(fragments: &[Fragment]) -> Vec<String> {
    let split =
        |piece: &Fragment| shlex::split(&piece.fragment).unwrap_or_else(|| vec![piece.fragment.clone()]);
    fragments.iter().flat_map(split).collect()
}

fn list(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn parse<T: DeserializeOwned>(file: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(file).cannot("read", file)?)
        .map_err(|cause| Error::io("read", file, cause))
}
