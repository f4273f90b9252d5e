//! What names mean in a condition.

use itertools::Itertools;

use super::{Known, Scope};
use crate::base::error::{Error, Place, Result};
use crate::base::version;
use crate::catalog::hosts::Host;
use crate::configure::selection::{BUILT_IN_PROFILES, Compiler};
use crate::manifest::grammar::accel::{self, Platform};
use crate::manifest::grammar::comparison::{self, Comparison, Operand};
use crate::manifest::grammar::condition;
use crate::manifest::{At, Branches, Table, Value};

/// The names that take a value in quotes.
const KEYED: [&str; 5] = ["profile", "compiler", "arch", "host", "min_hip"];

impl Scope<'_> {
    /// False only if the condition is known not to hold.
    pub fn may_hold(&self, condition: Option<&At<String>>) -> Result<bool> {
        self.decide(condition, matches!(self.known, Known::All(..)))
    }

    /// The same, before the rows of `each` are known.
    pub fn may_hold_for_some_row(&self, condition: Option<&At<String>>) -> Result<bool> {
        self.decide(condition, false)
    }

    /// `table`, then its `when` tables that may hold, in the file's order.
    pub fn layers<'t, T: Branches>(&self, table: &'t T) -> Result<Vec<&'t T>> {
        self.layers_where(table, matches!(self.known, Known::All(..)))
    }

    /// The layers of `[defaults]`, and then those of a target's table.
    pub fn layers_with_defaults<'t>(&'t self, table: &'t Table) -> Result<Vec<&'t Table>> {
        Ok([self.layers(&self.manifest.defaults)?, self.layers(table)?].concat())
    }

    pub fn layers_for_some_row<'t, T: Branches>(&self, table: &'t T) -> Result<Vec<&'t T>> {
        self.layers_where(table, false)
    }

    /// The manifest's tables for the build's profile, or for any while that is open.
    pub fn profile_layers(&self) -> Result<Vec<&Table>> {
        let applies = |name: &str| {
            matches!(self.known, Known::Platform)
                || self.build.lineage.iter().any(|inherited| inherited == name)
        };
        let tables = self.root.profile.iter().filter(|(name, _)| applies(name));
        tables.map(|(_, table)| self.layers(table)).flatten_ok().collect()
    }

    fn layers_where<'t, T: Branches>(&self, table: &'t T, has_row: bool) -> Result<Vec<&'t T>> {
        let mut layers = vec![table];
        for (condition, branch) in table.when() {
            let holds = self.decide(Some(condition), has_row)?;
            // A branch that does not apply is still checked for slips, and may be for rows with other keys.
            let nested = self.layers_where(branch, has_row && holds)?;
            if holds {
                layers.extend(nested);
            }
        }
        Ok(layers)
    }

    /// `has_row` says that a name of `each` which `locals` lacks is a slip.
    fn decide(&self, condition: Option<&At<String>>, has_row: bool) -> Result<bool> {
        let Some(text) = condition else { return Ok(true) };
        let place = self.place(text);
        self.spend([text]).map_err(|error| error.at(&place))?;

        let oracle = |name: &str, value: Option<&str>| {
            self.answer(name, value).map_err(|error| error.at(&place.narrow(name)))
        };
        let judge = |comparison: Comparison| self.compare(&comparison, has_row, &place);
        Ok(condition::evaluate(text, &oracle, &judge).map_err(|error| error.at(&place))? != Some(false))
    }

    fn compare(&self, comparison: &Comparison, has_row: bool, place: &Place) -> Result<Option<bool>> {
        let Comparison { left, operator, right } = comparison;

        // This also checks the value against those that the name can have.
        if let (Operand::Name(name), "=" | "!=", Operand::Literal(value)) = (left, *operator, right)
            && (KEYED.contains(&&*name.replace('-', "_"))
                || (self.option(name).is_some() && !matches!(value, Value::Bool(_))))
        {
            let name = name.trim_start_matches("options.").replace('-', "_");
            return Ok(self.answer(&name, Some(&value.spelled()))?.map(|holds| holds == (*operator == "=")));
        }

        let value = |operand: &Operand| match operand {
            Operand::Literal(value) => Ok(Some(value.clone())),
            Operand::Name(name) => self.operand(name, has_row).map_err(|error| error.at(&place.narrow(name))),
        };
        // In `profile = debug`, the right side is the slip.
        let (Some(right), Some(left)) = (value(right)?, value(left)?) else { return Ok(None) };
        let holds = comparison::holds(&left, operator, &right)?;
        Ok((!matches!(self.known, Known::Platform)).then_some(holds))
    }

    /// None is "not known yet".
    fn operand(&self, name: &str, has_row: bool) -> Result<Option<Value>> {
        if let Some(value) = self.option(name) {
            return Ok(Some(value.clone()));
        }
        if let Some((_, value)) = self.locals.iter().find(|(local, _)| local == name) {
            let awaits_toolchain = !matches!(self.known, Known::All(..)) && value.to_string().contains("${");
            return Ok((!awaits_toolchain).then(|| value.clone()));
        }

        let error = Error::new(format!("unknown name `{name}` in a comparison"));
        let of_row = self.locals.iter().map(|(local, _)| local);
        match name.strip_prefix("each.") {
            Some(_) if !has_row => Ok(None),
            Some(key) if self.locals.is_empty() => {
                Err(error.help(format!("give this table its values, as in `each.{key} = [1, 2]`")))
            }
            Some(_) => Err(error.suggest(name, of_row)),
            None if KEYED.contains(&name) => {
                Err(Error::new(format!("`{name}` is not a number")).help(format!("write `{name} = \"…\"`")))
            }
            None => Err(error
                .suggest(name, of_row.chain(self.options.keys()))
                .or_help(format!("put text in quotes: `\"{name}\"`"))),
        }
    }

    fn option(&self, name: &str) -> Option<&Value> {
        let name = name.trim_start_matches("options.").replace('-', "_");
        self.options.iter().find(|(option, _)| option.replace('-', "_") == name).map(|(_, value)| value)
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
                let Known::All(facts, ..) = self.known else { return Ok(None) };
                Ok(Some(facts.hip.as_deref().and_then(version::numbers).is_some_and(|hip| hip >= least)))
            }
            (_, None) if KEYED.contains(&name) => {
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
