//! A matrix's cells as CI systems read them, and the pipelines that ask for them.

use std::collections::BTreeMap;

use clap::ValueEnum;
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use super::template::text;
use crate::base::error::{Error, Result};
use crate::configure::selection::Build;
use crate::manifest::Value;
use crate::store::Pin;

/// GitHub refuses a matrix with more jobs.
const GITHUB_JOBS: usize = 256;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Ci {
    Github,
    Gitlab,
}

impl Ci {
    /// The pipeline's path in a project, and its text.
    pub(super) fn pipeline(self) -> (&'static str, &'static str) {
        match self {
            Self::Github => (".github/workflows/hipgen.yml", text!("ci/github.yml")),
            Self::Gitlab => (".gitlab-ci.yml", text!("ci/gitlab.yml")),
        }
    }

    /// What follows that text in a project for Python: a job that builds these cells' wheels.
    pub(super) fn wheel_job(self, cells: &[String]) -> String {
        let job = match self {
            Self::Github => text!("ci/github-wheels.yml"),
            Self::Gitlab => text!("ci/gitlab-wheels.yml"),
        };
        job.replace("@cells@", &cells.join(", "))
    }
}

#[derive(Serialize)]
pub struct Cell<'a> {
    pub name: &'a str,
    pub platform: &'a str,
    pub accel: String,
    pub archs: &'a [String],
    pub profile: &'a str,
    pub compiler: &'a str,
    pub options: &'a BTreeMap<String, Value>,
    /// Equal for cells that download much the same, so that they can share a cache.
    pub toolchain: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<&'a str>,
}

impl<'a> Cell<'a> {
    pub fn new(build: &'a Build) -> Self {
        let cuda = build.accel.cuda.iter().map(|line| format!("cuda{line}"));
        let versions = build.pins.iter().filter_map(|(name, (pin, _))| match pin {
            Pin::Version(version) => Some(format!("{name}{version}")),
            _ => None,
        });
        let choices = cuda.chain(versions).join(" ");
        let (platform, compiler) = (build.platform().name(), build.compiler.name());
        Self {
            name: &build.name,
            platform,
            accel: build.accel.to_string(),
            archs: &build.accel.archs,
            profile: build.profile(),
            compiler,
            options: &build.options,
            toolchain: format!("{platform}-{compiler}-{}", &blake3::hash(choices.as_bytes()).to_hex()[..8]),
            runner: build.runner.as_deref().filter(|label| !label.is_empty()),
        }
    }
}

/// The value of a job's `strategy.matrix`, on one line.
pub fn github_matrix(cells: &[Cell]) -> Result<String> {
    if cells.len() > GITHUB_JOBS {
        return Err(Error::new(format!(
            "GitHub runs at most {GITHUB_JOBS} jobs of a matrix, not {}",
            cells.len()
        ))
        .help("add to `exclude`, or list a part of the cells with `--cell GLOB`"));
    }
    Ok(format!("{}\n", json!({ "include": cells })))
}

/// A child pipeline with a job for each cell.
pub fn gitlab_pipeline(cells: &[Cell]) -> String {
    let mut pipeline = text!("ci/gitlab-child.yml").to_owned();
    for cell in cells {
        // The prefix keeps a cell called `default` or `pages` from being read as a keyword.
        pipeline += &format!("\n{}:\n  extends: .hipgen\n", yaml_string(&format!("cell {}", cell.name)));
        pipeline += &format!("  variables:\n    CELL: {}\n", yaml_string(cell.name));
        pipeline += &format!("    TOOLCHAIN: {}\n", yaml_string(&cell.toolchain));
        let Some(label) = cell.runner else { continue };
        pipeline += "    REQUIRE_GPU: \"1\"\n";
        // GitLab expands variables in a tag once, so a label that looks like one goes in one.
        pipeline += &if label.contains(['$', '%']) {
            format!("    RUNNER: {{ value: {}, expand: false }}\n  tags: [$RUNNER]\n", yaml_string(label))
        } else {
            format!("  tags: [{}]\n", yaml_string(label))
        };
    }
    pipeline
}

/// Quoted, and in ASCII, since YAML 1.1 takes some other characters for line ends.
fn yaml_string(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        ' '..='~' => character.to_string(),
        _ => format!("\\U{:08x}", u32::from(character)),
    };
    format!("\"{}\"", text.chars().map(escape).join(""))
}
