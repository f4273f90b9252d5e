//! What names mean in one package's conditions and `${…}`, for one build.

mod conditions;
mod folders;
#[cfg(test)]
mod tests;

pub use conditions::is_arch;
pub use folders::Locator;

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Budget;
use crate::base::paths::{self, RootPath};
use crate::base::words::one_line;
use crate::configure::git::GitDescribe;
use crate::configure::selection::{Build, Options};
use crate::configure::toolchain::Facts;
use crate::configure::workspace::{Package, Workspace};
use crate::manifest::grammar::substitution;
use crate::manifest::{At, Branches, Manifest, Value};
use folders::Anchor;

/// The names that have no value until the toolchain is there.
const LATE: [&str; 4] = ["hip.version", "compiler.version", "compiler.cxx", "git.describe"];

/// How much is decided. A condition on the rest may go either way.
#[derive(Clone, Copy)]
pub enum Known<'a> {
    /// For the lock, which covers every option and profile.
    Platform,
    /// For choosing the payloads, before they can be asked their versions.
    Selection,
    All(&'a Facts, &'a GitDescribe<'a>, &'a dyn Locator),
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub root: &'a Manifest,
    pub manifest: &'a Manifest,
    /// The package's folder, from the root's.
    pub dir: &'a RootPath,
    pub build: &'a Build,
    pub options: &'a Options,
    pub known: Known<'a>,
    /// Further names, such as `each.path`.
    pub locals: &'a [(String, Value)],
}

impl<'a> Scope<'a> {
    pub fn of_root(workspace: &'a Workspace, build: &'a Build, known: Known<'a>) -> Self {
        let Package { manifest, dir, .. } = &workspace.packages[0];
        Self { root: manifest, manifest, dir, build, options: &build.options, known, locals: &[] }
    }

    pub fn place<T>(&self, at: &At<T>) -> Place {
        self.manifest.place(at)
    }

    /// Counts these towards the limit on what a build expands to.
    pub fn spend<S: AsRef<str>>(&self, texts: impl IntoIterator<Item = S>) -> Result<()> {
        self.build.budget.spend(Budget::cost(texts))
    }

    pub fn value(&self, at: &At<Value>) -> Result<Value> {
        self.expand_value(at, &self.place(at), Anchor::Anywhere)
    }

    /// One argument of a command.
    pub fn word(&self, at: &At<Value>) -> Result<String> {
        one_line(self.value(at)?.to_string()).map_err(|error| error.at(&self.place(at)))
    }

    pub fn text(&self, at: &At<String>) -> Result<String> {
        Ok(self.expand(at, &self.place(at), Anchor::Anywhere)?.to_string())
    }

    /// The items with their places. A list that is a whole item is spliced in.
    pub fn items(&self, list: &[At<String>]) -> Result<Vec<(String, Place)>> {
        self.items_from(list, Anchor::Anywhere)
    }

    fn items_from(&self, list: &[At<String>], anchor: Anchor) -> Result<Vec<(String, Place)>> {
        let mut items = Vec::new();
        for at in list {
            let place = self.place(at);
            items.extend(
                self.expand(at, &place, anchor)?.items().iter().map(|item| (item.to_string(), place.clone())),
            );
        }
        Ok(items)
    }

    /// `items`, where an option that expands to nothing gives none.
    pub fn nonempty_items(&self, list: &[At<String>]) -> Result<impl Iterator<Item = (String, Place)>> {
        Ok(self.items(list)?.into_iter().filter(|(item, _)| !item.is_empty()))
    }

    /// Arguments of a command that ninja runs.
    pub fn words(&self, list: &[At<String>]) -> Result<Vec<String>> {
        let items = self.nonempty_items(list)?;
        items.map(|(item, place)| one_line(item).map_err(|error| error.at(&place))).collect()
    }

    /// Paths, from the root's folder.
    pub fn paths(&self, list: &[At<String>]) -> Result<Vec<(RootPath, Place)>> {
        let from_root = |(item, place): (String, Place)| {
            let path = self.dir.join(&item);
            paths::check(&path).map_err(|error| error.at(&place)).map(|()| (path, place))
        };
        self.path_items(list)?.into_iter().filter(|(item, _)| !item.is_empty()).map(from_root).collect()
    }

    /// Each `gen.NAME`, `dep.NAME` and `hip.include` in these layers' strings.
    pub fn references<T: Branches>(&self, layers: &[&T]) -> Vec<(String, Place)> {
        let mut found = Vec::new();
        for text in layers.iter().flat_map(|layer| layer.texts()) {
            let names = substitution::names(&text).filter(|name| substitution::is_reference(name));
            found.extend(names.map(|name| (name.to_owned(), self.place(&text).narrow(name))));
        }
        found
    }

    /// Refuses a value that is needed before the toolchain is there, and that rests on it.
    pub fn check_selected(&self, at: &At<Value>) -> Result<()> {
        let text = at.to_string();
        match substitution::names(&text).find(|name| LATE.contains(name) || substitution::is_reference(name))
        {
            Some(name) => Err(Error::new(format!("`${{{name}}}` is not known when options are set"))
                .at(&self.place(at).narrow(name))
                .help("use it in the dependency's own `hip.toml`, or write the value")),
            None => Ok(()),
        }
    }

    fn expand_value(&self, value: &Value, place: &Place, anchor: Anchor) -> Result<Value> {
        match value {
            Value::Text(text) => self.expand(text, place, anchor),
            Value::List(items) => {
                let items = items
                    .iter()
                    .map(|item| self.expand_value(item, place, anchor))
                    .collect::<Result<Vec<_>>>()?;
                Ok(Value::List(items.iter().flat_map(Value::items).cloned().collect()))
            }
            _ => Ok(value.clone()),
        }
    }

    fn expand(&self, text: &str, place: &Place, anchor: Anchor) -> Result<Value> {
        let lookup = |name: &str| {
            if name == "compiler.cxx" && text != "${compiler.cxx}" {
                return Err(Error::new("`${compiler.cxx}` is several words, and cannot be part of a string")
                    .at(&place.narrow(name))
                    .help(r#"pass it as its own item, as in `["sh", "-c", '"$@" -c a.cpp', "sh", "${compiler.cxx}"]`"#));
            }
            let value = self.lookup(name, place, anchor).map_err(|error| error.at(&place.narrow(name)))?;
            self.build.budget.spend(value.cost()).map(|()| value)
        };
        self.spend([text]).and_then(|()| substitution::expand(text, &lookup)).map_err(|error| error.at(place))
    }

    fn lookup(&self, name: &str, place: &Place, anchor: Anchor) -> Result<Value> {
        let local = self.locals.iter().find(|(local, _)| local == name).map(|(_, value)| value);
        if let Some(value) = local.or_else(|| self.options.get(name.strip_prefix("options.")?)) {
            return Ok(value.clone());
        }
        if folders::is_folder_name(name) {
            return self.folder(name, anchor);
        }

        let text = match (name, self.known) {
            ("project.name", _) => &self.manifest.about.name,
            ("project.version", _) => return self.manifest.version(),
            ("platform", _) => self.build.platform().name(),
            ("archs", _) => {
                return Ok(Value::List(self.build.accel.archs.iter().cloned().map(Value::Text).collect()));
            }
            ("profile", _) => self.build.profile(),
            ("host.arch", _) => self.build.host.arch,
            ("hip.version", Known::All(facts, ..)) => facts.hip.as_deref().unwrap_or(""),
            ("compiler.version", Known::All(facts, ..)) => &facts.compiler.version,
            ("git.describe", Known::All(_, describe, _)) => describe.text(place),
            ("compiler.cxx", Known::All(.., locator)) => {
                return Ok(Value::List(locator.compiler().into_iter().map(Value::Text).collect()));
            }
            // Until the toolchain is there, these stand for themselves.
            _ if LATE.contains(&name) => &format!("${{{name}}}"),
            _ => {
                let fixed = "project.name project.version project.dir platform archs profile host.arch hip.version \
                             hip.include compiler.version compiler.cxx git.describe";
                let names = self.locals.iter().map(|(local, _)| local.clone());
                let names = names.chain(self.options.keys().map(|option| format!("options.{option}")));
                let names = names.chain(self.manifest.generate.keys().map(|it| format!("gen.{it}")));
                let names = names.chain(self.manifest.dependencies.keys().map(|it| format!("dep.{it}")));
                return Err(Error::new(format!("unknown name `{name}` in `${{…}}`"))
                    .suggest(name, names.chain(fixed.split(' ').map(str::to_owned)))
                    .help("write `$${` for a literal `${`"));
            }
        };
        Ok(Value::Text(text.to_owned()))
    }
}
