//! What names mean in one package's conditions and `${…}`, for one build.

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Budget;
use crate::base::paths::{self, RootPath};
use crate::base::version;
use crate::base::words::one_line;
use crate::catalog::hosts::Host;
use crate::configure::git::GitDescribe;
use crate::configure::selection::{BUILT_IN_PROFILES, Build, Compiler, Options};
use crate::configure::toolchain::Facts;
use crate::configure::workspace::{Package, Workspace};
use crate::manifest::grammar::accel::{self, Platform};
use crate::manifest::grammar::{condition, substitution};
use crate::manifest::{At, Dependency, Manifest, Table, Value};

/// How much is decided. A condition on the rest may go either way.
#[derive(Clone, Copy)]
pub enum Known<'a> {
    /// For the lock, which covers every option and profile.
    Platform,
    /// For choosing the payloads, before they can be asked their versions.
    Selection,
    All(&'a Facts, &'a GitDescribe<'a>),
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

    /// False only if the condition is known not to hold.
    pub fn may_hold(&self, condition: Option<&At<String>>) -> Result<bool> {
        let Some(text) = condition else { return Ok(true) };
        let place = self.place(text);
        self.spend([text]).map_err(|error| error.at(&place))?;
        let oracle = |name: &str, value: Option<&str>| {
            self.answer(name, value).map_err(|error| error.at(&place.narrow(name)))
        };
        Ok(condition::evaluate(text, &oracle).map_err(|error| error.at(&place))? != Some(false))
    }

    /// `table`, then its `when` tables that may hold, in the file's order.
    pub fn layers<'t>(&self, table: &'t Table) -> Result<Vec<&'t Table>> {
        let mut layers = vec![table];
        for (condition, branch) in &table.when {
            let holds = self.may_hold(Some(condition))?;
            let nested = self.layers(branch)?;
            if holds {
                layers.extend(nested);
            }
        }
        Ok(layers)
    }

    /// As `layers`, for an entry of `[dependencies]`.
    pub fn dependency_layers<'d>(&self, dependency: &'d Dependency) -> Result<Vec<&'d Dependency>> {
        let mut layers = vec![dependency];
        for (condition, branch) in &dependency.when {
            if self.may_hold(Some(condition))? {
                layers.extend(self.dependency_layers(branch)?);
            }
        }
        Ok(layers)
    }

    pub fn value(&self, at: &At<Value>) -> Result<Value> {
        self.expand_value(at, &self.place(at))
    }

    /// One argument of a command.
    pub fn word(&self, at: &At<Value>) -> Result<String> {
        one_line(self.value(at)?.to_string()).map_err(|error| error.at(&self.place(at)))
    }

    pub fn text(&self, at: &At<String>) -> Result<String> {
        Ok(self.expand(at, &self.place(at))?.to_string())
    }

    /// The items with their places. A list that is a whole item is spliced in.
    pub fn items(&self, list: &[At<String>]) -> Result<Vec<(String, Place)>> {
        let mut items = Vec::new();
        for at in list {
            let place = self.place(at);
            items.extend(
                self.expand(at, &place)?.items().iter().map(|item| (item.to_string(), place.clone())),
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
        self.nonempty_items(list)?.map(from_root).collect()
    }

    fn expand_value(&self, value: &Value, place: &Place) -> Result<Value> {
        match value {
            Value::Text(text) => self.expand(text, place),
            Value::List(items) => {
                let items =
                    items.iter().map(|item| self.expand_value(item, place)).collect::<Result<Vec<_>>>()?;
                Ok(Value::List(items.iter().flat_map(Value::items).cloned().collect()))
            }
            _ => Ok(value.clone()),
        }
    }

    fn expand(&self, text: &str, place: &Place) -> Result<Value> {
        let lookup = |name: &str| {
            let value = self.lookup(name, place).map_err(|error| error.at(&place.narrow(name)))?;
            self.build.budget.spend(value.cost()).map(|()| value)
        };
        self.spend([text]).and_then(|()| substitution::expand(text, &lookup)).map_err(|error| error.at(place))
    }

    fn lookup(&self, name: &str, place: &Place) -> Result<Value> {
        let local = self.locals.iter().find(|(local, _)| local == name).map(|(_, value)| value);
        if let Some(value) = local.or_else(|| self.options.get(name.strip_prefix("options.")?)) {
            return Ok(value.clone());
        }
        let about = &self.manifest.about;
        let text = match (name, self.known) {
            ("project.name", _) => &about.name,
            ("project.version", _) => {
                let missing =
                    || Error::new("the project has no version").help("add `version` to `[project]`");
                return about.version.as_deref().cloned().ok_or_else(missing);
            }
            ("platform", _) => self.build.platform().name(),
            ("archs", _) => {
                return Ok(Value::List(self.build.accel.archs.iter().cloned().map(Value::Text).collect()));
            }
            ("profile", _) => self.build.profile(),
            ("host.arch", _) => self.build.host.arch,
            ("hip.version", Known::All(facts, _)) => facts.hip.as_deref().unwrap_or(""),
            ("compiler.version", Known::All(facts, _)) => &facts.compiler.version,
            ("git.describe", Known::All(_, describe)) => describe.text(place),
            // Until the toolchain is there, these stand for themselves.
            ("hip.version" | "compiler.version" | "git.describe", _) => &format!("${{{name}}}"),
            _ => {
                let fixed = "project.name project.version platform archs profile host.arch hip.version \
                             compiler.version git.describe";
                let names = self.locals.iter().map(|(local, _)| local.clone());
                let names = names.chain(self.options.keys().map(|option| format!("options.{option}")));
                return Err(Error::new(format!("unknown name `{name}` in `${{…}}`"))
                    .suggest(name, names.chain(fixed.split(' ').map(str::to_owned)))
                    .help("write `$${` for a literal `${`"));
            }
        };
        Ok(Value::Text(text.to_owned()))
    }

    fn answer(&self, name: &str, value: Option<&str>) -> Result<Option<bool>> {
        let build = self.build;
        let selected = |holds: bool| Ok((!matches!(self.known, Known::Platform)).then_some(holds));
        let same = |declared: &str| declared.replace('-', "_") == name;
        let custom = self.root.platform.keys().chain(self.manifest.platform.keys()).map(|name| name.as_str());
        let platforms = Platform::BUILT_IN.into_iter().chain(custom);
        if let Some((option, current)) = self.options.iter().find(|(option, _)| same(option)) {
            return selected(self.option_is(option, current, value)?);
        }
        match (name, value) {
            ("gpu", None) => Ok(Some(*build.platform() != Platform::Cpu)),
            (_, None) if platforms.clone().any(same) => Ok(Some(same(build.platform().name()))),
            ("profile", Some(profile)) => {
                let own =
                    self.root.profile.keys().chain(self.manifest.profile.keys()).map(|name| name.as_str());
                one_of("profile", profile, BUILT_IN_PROFILES.iter().map(|(name, _)| *name).chain(own))?;
                selected(build.lineage.iter().any(|inherited| inherited == profile))
            }
            ("compiler", Some(compiler)) => {
                one_of("compiler", compiler, Compiler::NAMES)?;
                selected(build.compiler.name() == compiler)
            }
            ("arch", Some(arch)) => {
                self.check_arch(arch)?;
                selected(build.accel.archs.iter().any(|built| is_arch(built, arch)))
            }
            ("host", Some(host)) => Ok(Some(Host::named(host) == Some(build.host))),
            ("min_hip", Some(least)) => {
                let wrong =
                    || Error::new(format!("`{least}` is not a version")).help(r#"write `min_hip = "6.1"`"#);
                let least = version::numbers(least).ok_or_else(wrong)?;
                let Known::All(facts, _) = self.known else { return Ok(None) };
                Ok(Some(facts.hip.as_deref().and_then(version::numbers).is_some_and(|hip| hip >= least)))
            }
            ("profile" | "compiler" | "arch" | "host" | "min_hip", None) => {
                Err(Error::new(format!("`{name}` needs a value")).help(format!("write `{name} = \"…\"`")))
            }
            _ if name == "gpu" || platforms.clone().any(same) => {
                Err(Error::new(format!("`{name}` takes no value"))
                    .help(format!("write `{name}` or `not({name})`")))
            }
            _ => {
                let fixed = ["gpu", "profile", "compiler", "arch", "min_hip", "host"];
                let names = platforms.chain(fixed).chain(self.options.keys().map(String::as_str));
                Err(Error::new(format!("unknown name `{name}` in a condition")).suggest(name, names))
            }
        }
    }

    /// A platform of the manifest's may call its architectures anything.
    pub fn check_arch(&self, arch: &str) -> Result<()> {
        let has_own_platform = !self.root.platform.is_empty() || !self.manifest.platform.is_empty();
        if has_own_platform { Ok(()) } else { accel::check_spelling(arch) }
    }

    /// A list option is each of its items.
    fn option_is(&self, name: &str, current: &Value, wanted: Option<&str>) -> Result<bool> {
        match (current, wanted) {
            (Value::Bool(on), None) => Ok(*on),
            (_, None) => Err(Error::new(format!("option `{name}` is not a boolean"))
                .help(format!("compare it, as in `{name} = \"{current}\"`"))),
            (_, Some(wanted)) => {
                if let Value::Bool(_) = current {
                    one_of("boolean", wanted, ["true", "false"])?;
                } else if let Some(allowed) = self.manifest.allowed_values(name) {
                    one_of(name, wanted, allowed.iter().map(String::as_str))?;
                }
                Ok(current.items().iter().any(|item| item.spelled() == wanted))
            }
        }
    }
}

/// Whether `wanted` names the architecture `built`, with or without its features.
pub fn is_arch(built: &str, wanted: &str) -> bool {
    built.eq_ignore_ascii_case(wanted) || accel::processor(built).eq_ignore_ascii_case(wanted)
}

fn one_of<'n>(what: &str, value: &str, choices: impl IntoIterator<Item = &'n str>) -> Result<()> {
    let choices: Vec<&str> = choices.into_iter().collect();
    if choices.contains(&value) {
        return Ok(());
    }
    Err(Error::new(format!("unknown {what} `{value}` in a condition")).suggest(value, choices))
}
