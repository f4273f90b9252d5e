//! The strings that are read before there is a build. They take `${project.dir}`, and any other `${…}` is
//! passed on as it is, with a warning.

use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Value;
use super::grammar::substitution;
use crate::base::error::{Error, Place, SourceText};

pub const PROJECT_DIR: &str = "project.dir";

const FIXED_SECTIONS: [&str; 6] = ["project", "build", "payloads", "toolchain", "platform", "matrix"];
const ORIGIN_KEYS: [&str; 9] = ["conda", "path", "git", "url", "tag", "branch", "rev", "sha256", "subdir"];
/// Their paths start at the manifest's folder.
const PATH_KEYS: [&str; 4] = ["path", "git", "toolkit", "include"];

/// `folder` is the manifest's. Returns the warnings.
pub fn expand(document: &mut DeTable, folder: &str, file: &Arc<SourceText>) -> Vec<Error> {
    let mut walk = FixedWalk { folder, file, keys: Vec::new(), warnings: Vec::new() };
    if file.text.contains("${") {
        walk.table(document);
    }
    walk.warnings
}

struct FixedWalk<'a> {
    folder: &'a str,
    file: &'a Arc<SourceText>,
    /// Those that lead to the value at hand.
    keys: Vec<String>,
    warnings: Vec<Error>,
}

impl FixedWalk<'_> {
    fn table(&mut self, table: &mut DeTable) {
        for (key, value) in table.iter_mut() {
            let place = Place::new(self.file, key.span());
            match self.keys.last().map(String::as_str) {
                Some("install-files") => {}
                Some("when") => self.warn(key.get_ref(), &place, |_| false, IN_CONDITION),
                _ => self.warn(key.get_ref(), &place, |_| false, "a key takes no `${…}`: write its name"),
            }

            self.keys.push(key.get_ref().to_string());
            self.value(value);
            self.keys.pop();
        }
    }

    fn value(&mut self, value: &mut Spanned<DeValue>) {
        let place = Place::new(self.file, value.span());
        match value.get_mut() {
            DeValue::Table(table) => self.table(table),
            DeValue::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            DeValue::String(text) if text.contains("${") => {
                if let Some(expanded) = self.text(text, &place) {
                    *text = expanded.into();
                }
            }
            _ => {}
        }
    }

    /// What the text becomes, if this is the stage that expands it.
    fn text(&mut self, text: &str, place: &Place) -> Option<String> {
        let keys = self.keys.clone();
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        match keys[..] {
            ["options", _, "help"] => return None,
            ["options", _] | ["options", _, "default"] => {
                let help = "a default takes `${options.NAME}` and `${project.…}`: write the value itself";
                self.warn(text, place, is_for_defaults, help);
                return None;
            }
            [.., "if"] | ["require", "that"] => {
                self.warn(text, place, |_| false, IN_CONDITION);
                return None;
            }
            ["options", ..] => {}
            ["dependencies", _, key] if ORIGIN_KEYS.contains(&key) => {}
            [section, ..] if FIXED_SECTIONS.contains(&section) => {}
            _ => return None,
        }

        let is_arch_flag = keys.ends_with(&["arch-flag"]);
        let help = "this key is read before there is a build, so it takes `${project.dir}` alone: write the value itself";
        self.warn(text, place, |name| name == PROJECT_DIR || (is_arch_flag && name == "arch"), help);

        let is_path = keys.last().is_some_and(|key| PATH_KEYS.contains(key)) && text.starts_with("${");
        let folder = Value::Text(if is_path { "." } else { self.folder }.to_owned());
        let expanded =
            substitution::expand_known(text, &|name| Ok((name == PROJECT_DIR).then(|| folder.clone())));
        Some(expanded.ok()?.to_string())
    }

    fn warn(&mut self, text: &str, place: &Place, is_expanded: impl Fn(&str) -> bool, help: &str) {
        let Some(name) = substitution::names(text).find(|name| !is_expanded(name)) else { return };
        let left = format!("${{{name}}}");

        let warning = Error::new(format!("`{left}` is not expanded in `{}`", self.keys.join(".")));
        self.warnings.push(warning.at(&place.narrow(&left)).help(help));
    }
}

const IN_CONDITION: &str = "a condition names a value with no `${…}`, as in `each.size > order`";

fn is_for_defaults(name: &str) -> bool {
    name.starts_with("options.") || [PROJECT_DIR, "project.name", "project.version"].contains(&name)
}
