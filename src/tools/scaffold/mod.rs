//! Starts projects: from a template, or from the sources that a folder already holds.

pub mod ci;
mod describe;
mod draft;
mod names;
mod prompt;
mod tables;
mod template;

use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use crate::base::error::{Error, Result};
use crate::configure::layout::MANIFEST;
use crate::manifest;
use crate::manifest::grammar::accel::{Accel, Platform};
use ci::Ci;
pub use describe::{CodeSurvey, Proposal, Summary, describe, repository_depth};
use draft::{Draft, exists};
use names::identifier;
pub use names::{claim_name, project_name, target_name, unsubstituted};
use prompt::Accelerator;
pub use prompt::choose_accel;
pub use tables::{add_list, document};
pub use template::Template;
use template::text;

const SCHEMA: &str = "hip.schema.json";

/// Fails if `root` is a project already, before the user is asked anything.
pub fn refuse_project(root: &Path) -> Result<()> {
    if exists(&root.join(MANIFEST)) {
        return Err(Error::new(format!("`{}` already has a `{MANIFEST}`", root.display()))
            .help("edit it, or remove it to start again; `hipgen init --dry-run` prints a fresh one"));
    }
    Ok(())
}

/// What the user has chosen for a project.
pub struct Choices {
    pub name: String,
    pub version: Option<String>,
    pub accel: Accelerator,
    pub ci: Option<Ci>,
}

impl Choices {
    /// The files of a new project.
    pub fn start(&self, template: Template) -> Draft {
        // With a CPU cell, even a runner with no GPU checks an answer.
        let cpu = Accel::new(Platform::Cpu);
        let accels =
            self.accel.platforms.iter().chain([&cpu]).unique_by(|accel| &accel.platform).collect_vec();
        let cells = accels.iter().map(|accel| {
            format!("accel.{} = {}\n", accel.platform.name(), unsubstituted(&accel.to_string()))
        });
        let axes = cells.collect::<String>() + r#"profile = ["release", "strict"]"#;
        let mut readme = [template.readme(), text!("common/README.md")].concat();
        if self.ci.is_some() {
            readme += &template.ci_readme();
        }

        let mut draft = Draft::default();
        draft.add(MANIFEST, self.manifest(&self.fill(template.targets()), &axes));
        draft.add(SCHEMA, manifest::schema());
        let of_python = if template.has_wheels() { "/dist/\n__pycache__/\n" } else { "" };
        draft.add(".gitignore", [text!("common/gitignore"), of_python].concat());
        draft.add("README.md", self.fill(&readme));
        for (path, text) in template.sources() {
            draft.add(self.fill(path), self.fill(text));
        }

        let mut jobs = String::new();
        if let Some(ci) = self.ci
            && template.has_wheels()
        {
            jobs = ci
                .wheel_job(&accels.iter().map(|it| format!("{}-release", it.platform.name())).collect_vec());
        }
        self.add_pipeline(&mut draft, &jobs);
        draft
    }

    /// The manifest of an existing tree, whose targets are `tables`.
    pub fn adopted_manifest(&self, tables: &str) -> String {
        self.manifest(tables, r#"profile = ["release"]"#)
    }

    /// The files that make the tree at `root` a project.
    pub fn adopt(&self, root: &Path, tables: &str) -> Draft {
        let mut draft = Draft::default();
        draft.add(MANIFEST, self.adopted_manifest(tables));
        for (path, text) in [(SCHEMA, &*manifest::schema()), (".gitignore", text!("common/gitignore"))] {
            if !exists(&root.join(path)) {
                draft.add(path, text);
            }
        }
        self.add_pipeline(&mut draft, "");
        draft
    }

    /// Says what the pipeline that has been written under `root` still needs.
    pub fn explain_pipeline(&self, root: &Path, quiet: bool) {
        let Some((path, _)) = self.ci.map(Ci::pipeline) else { return };
        if !quiet {
            say!("CI needs a committed `hip.lock`, and the variable HIPGEN_INSTALL that `{path}` describes");
        }
        if repository_depth(root).is_some_and(|depth| depth > 0) {
            Error::new(format!("`{path}` is not at the top of its repository, so it will not run"))
                .help("make the project a repository of its own, or move the file up and adapt its paths")
                .warn();
        }
    }

    fn add_pipeline(&self, draft: &mut Draft, further_jobs: &str) {
        if let Some((path, text)) = self.ci.map(Ci::pipeline) {
            draft.add(path, [text, further_jobs].concat());
        }
    }

    fn manifest(&self, tables: &str, axes: &str) -> String {
        let mut manifest = self.fill(text!("common/head.toml")) + tables;
        if self.ci.is_some() {
            manifest += &self.fill(&text!("common/matrix.toml").replace("@axes@", axes));
        }
        manifest
    }

    /// Replaces each `@placeholder@` of a template.
    fn fill(&self, text: &str) -> String {
        static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new("@([a-z]+)@").unwrap());
        let value = |found: &Captures| match &found[1] {
            "name" => self.name.clone(),
            "version" => unsubstituted(self.version.as_deref().unwrap_or("0.1.0")).to_string(),
            "identifier" => identifier(&self.name),
            "accel" => unsubstituted(&self.accel.text).to_string(),
            "platform" => self.accel.platforms[0].platform.name().to_owned(),
            "pipeline" => self.ci.map_or("", |ci| ci.pipeline().0).to_owned(),
            other => unreachable!("no template has `@{other}@`"),
        };
        PLACEHOLDER.replace_all(text, value).into_owned()
    }
}
