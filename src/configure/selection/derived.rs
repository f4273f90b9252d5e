//! The options' defaults, which may use other options.

use std::cell::RefCell;
use std::collections::BTreeMap;

use itertools::Itertools;

use crate::base::error::{Error, Result};
use crate::base::limits::{self, Budget};
use crate::manifest::grammar::substitution;
use crate::manifest::{Manifest, PROJECT_DIR, Shape, Value};

/// Every option's value, where those in `given` are set.
pub fn values(manifest: &Manifest, given: &BTreeMap<String, Value>) -> Result<BTreeMap<String, Value>> {
    let derivation = Derivation { manifest, values: RefCell::new(given.clone()), budget: Budget::default() };
    for name in manifest.options.keys() {
        derivation.value(name, &[])?;
    }
    Ok(derivation.values.into_inner())
}

struct Derivation<'a> {
    manifest: &'a Manifest,
    values: RefCell<BTreeMap<String, Value>>,
    budget: Budget,
}

impl Derivation<'_> {
    /// `users` are the options whose defaults wait for this one.
    fn value(&self, name: &str, users: &[&str]) -> Result<Value> {
        if let Some(known) = self.values.borrow().get(name) {
            return Ok(known.clone());
        }
        let Some(spec) = self.manifest.options.get(name) else {
            let names = self.manifest.options.keys();
            return Err(Error::new(format!("unknown option `{name}`")).suggest(name, names));
        };

        if let Some(start) = users.iter().position(|user| *user == name) {
            return Err(Error::new(format!("the default of `{name}` uses itself"))
                .note(users[start..].iter().chain([&name]).join(" -> "))
                .help("give one of these a plain default"));
        }
        if users.len() > limits::NESTING {
            return Err(Error::new(format!("defaults use one another deeper than {}", limits::NESTING))
                .help("use the first option of the chain directly"));
        }

        let written = match &spec.value {
            Shape::Scalar(value) => value.clone(),
            Shape::Array(items) => Value::List(items.clone()),
            Shape::Table(spec) => spec.default.clone(),
        };
        let value = self.expand(&written, &[users, &[name]].concat());
        let value = value.map_err(|error| error.at(&self.manifest.place(spec)))?;
        self.values.borrow_mut().insert(name.to_owned(), value.clone());
        Ok(value)
    }

    fn expand(&self, written: &Value, users: &[&str]) -> Result<Value> {
        match written {
            Value::Text(text) => substitution::expand_known(text, &|name| self.lookup(name, users)),
            Value::List(items) => {
                let mut all = Vec::new();
                for item in items {
                    match (item, self.expand(item, users)?) {
                        (Value::Text(_), Value::List(spliced)) => all.extend(spliced),
                        (_, value) => all.push(value),
                    }
                }
                Ok(Value::List(all))
            }
            Value::Bool(_) | Value::Integer(_) => Ok(written.clone()),
        }
    }

    fn lookup(&self, name: &str, users: &[&str]) -> Result<Option<Value>> {
        let value = match name.strip_prefix("options.") {
            Some(option) => self.value(option, users)?,
            None if name == PROJECT_DIR => Value::Text(self.manifest.folder.clone()),
            None if name == "project.name" => Value::Text(self.manifest.about.name.to_string()),
            None if name == "project.version" => self.manifest.version()?,
            None => return Ok(None),
        };
        self.budget.spend(value.cost())?;
        Ok(Some(value))
    }
}
