//! Finds the values of `[project]` that pip or an index would refuse. In doubt, a value passes.

use regex::Regex;
use toml::Spanned;

use super::pyproject::{ProjectTable, Pyproject, Text};
use super::version::normalize;
use crate::base::error::{Error, Result, quoted};

const README_TYPES: [&str; 3] = ["text/markdown", "text/x-rst", "text/plain"];

/// Groups of entry points that have a table of their own.
const RESERVED_GROUPS: [(&str, &str); 2] = [("console_scripts", "scripts"), ("gui_scripts", "gui-scripts")];

/// A requirement's name and extras.
const REQUIRED_NAME: &str = r"^\s*[A-Za-z0-9][A-Za-z0-9._-]*\s*(\[[^\]]*\])?\s*";

pub fn check(pyproject: &Pyproject, project: &ProjectTable) -> Result<()> {
    let is_not =
        |value: &Spanned<String>, what: &str| pyproject.error(value, format!("`{value}` is not {what}"));

    let name = Regex::new(REQUIRED_NAME).expect("it is valid");
    let is_requirement = |text: &str| name.find(text).is_some_and(|name| is_constraint(&text[name.end()..]));
    let mut requirements =
        project.dependencies.iter().chain(project.optional_dependencies.values().flatten());
    if let Some(wrong) = requirements.find(|it| !is_requirement(it.get_ref())) {
        return Err(is_not(wrong, "a requirement")
            .help("write one such as `numpy`, `numpy==1.26.*`, `numpy>=1.26,<3` or `numpy @ URL`"));
    }

    if let Some(range) = &project.requires_python
        && !is_range(range.get_ref())
    {
        return Err(is_not(range, "a range of versions").help("write one such as `>=3.11` or `>=3.11,<3.14`"));
    }

    let mut scripts = project.scripts.values().chain(project.gui_scripts.values());
    if let Some(wrong) = scripts.find(|it| !names_function(it.get_ref())) {
        return Err(is_not(wrong, "a function of a module")
            .help("write a colon between the two, as in `fastops.cli:main`"));
    }

    for group in project.entry_points.keys() {
        if let Some((_, table)) = RESERVED_GROUPS.iter().find(|(name, _)| name == group.get_ref()) {
            let error = pyproject.error(group, format!("`{group}` cannot be a group of `entry-points`"));
            return Err(error.help(format!("write these under `[project.{table}]`")));
        }
    }

    project.license.iter().try_for_each(|license| check_license(pyproject, license))?;
    project.readme.iter().try_for_each(|readme| check_readme(pyproject, readme))
}

fn check_license(pyproject: &Pyproject, license: &Spanned<Text>) -> Result<()> {
    match license.get_ref() {
        Text::Plain(text) if !is_license_expression(text) => Err(pyproject
            .error(license, format!("`{text}` is not an SPDX expression"))
            .help("write one such as `MIT`, `BSD-3-Clause` or `MIT OR Apache-2.0`")
            .help("for a licence that SPDX does not list, write `LicenseRef-NAME`")),
        _ => Ok(()),
    }
}

fn check_readme(pyproject: &Pyproject, readme: &Spanned<Text>) -> Result<()> {
    let (Text::File { content_type: Some(written), .. } | Text::Inline { content_type: Some(written), .. }) =
        readme.get_ref()
    else {
        return Ok(());
    };

    let media_type = written.split(';').next().unwrap_or_default().trim();
    if README_TYPES.iter().any(|known| known.eq_ignore_ascii_case(media_type)) {
        return Ok(());
    }
    Err(Error::new(format!("`{written}` is not a readme's `content-type`"))
        .at(&pyproject.place(readme.span()))
        .help(format!("write one of {}", quoted(README_TYPES))))
}

/// What follows a requirement's name, by PEP 508. A URL and a marker are not looked into.
fn is_constraint(text: &str) -> bool {
    if let Some(url) = text.strip_prefix('@') {
        return !url.trim().is_empty();
    }
    let range = text.split(';').next().unwrap_or_default().trim();
    is_range(range.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(range))
}

/// PEP 440's specifiers, with commas between.
fn is_range(text: &str) -> bool {
    text.split(',').map(str::trim).filter(|clause| !clause.is_empty()).all(|clause| {
        let version = clause.trim_start_matches(['<', '>', '=', '!', '~']);
        match &clause[..clause.len() - version.len()] {
            "===" => true,
            "==" | "!=" => normalize(version.strip_suffix(".*").unwrap_or(version)).is_some(),
            "<" | "<=" | ">" | ">=" => normalize(version).is_some(),
            "~=" => normalize(version).is_some() && version.contains('.'),
            _ => false,
        }
    })
}

fn names_function(object: &str) -> bool {
    object.split_once(':').is_some_and(|(module, name)| !module.trim().is_empty() && !name.trim().is_empty())
}

/// Names with operators between. SPDX's list of names grows, so any name passes.
fn is_license_expression(text: &str) -> bool {
    let is_operator = |word: &str| ["AND", "OR", "WITH"].iter().any(|it| it.eq_ignore_ascii_case(word));
    let is_name = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-.+:".contains(c));

    let bare = text.replace(['(', ')'], " ");
    let words: Vec<_> = bare.split_whitespace().collect();
    text.matches('(').count() == text.matches(')').count()
        && words.len() % 2 == 1
        && words
            .iter()
            .enumerate()
            .all(|(index, word)| is_name(word) && is_operator(word) == (index % 2 == 1))
}
