//! The values of `[options]`.

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::ops::Deref;

use super::derived;
use crate::base::error::{Error, Result};
use crate::manifest::grammar::accel::Platform;
use crate::manifest::{Manifest, Shape, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    values: BTreeMap<String, Value>,
    /// Those that were set. The defaults of the others follow them.
    given: BTreeMap<String, Value>,
}

impl Deref for Options {
    type Target = BTreeMap<String, Value>;

    fn deref(&self) -> &Self::Target {
        &self.values
    }
}

pub fn defaults(manifest: &Manifest) -> Result<Options> {
    let mut spellings = BTreeMap::new();
    for name in manifest.options.keys() {
        let builtin = ["gpu", "profile", "compiler", "arch", "min_hip", "host", "true", "false"];
        if builtin.iter().chain(&Platform::BUILT_IN).any(|taken| *taken == name.replace('-', "_"))
            || manifest.platform.contains_key(name)
        {
            return Err(manifest
                .error(name, format!("`{name}` already has a meaning in conditions"))
                .help("give the option another name"));
        }
        if let Some(twin) = spellings.insert(name.replace('-', "_"), name) {
            return Err(manifest
                .error(name, format!("conditions cannot tell `{name}` from `{twin}`"))
                .help("give one of them another name"));
        }
    }

    let given = BTreeMap::new();
    let options = Options { values: derived::values(manifest, &given)?, given };
    check(manifest, &options)?;
    Ok(options)
}

/// Whether each default is among its option's `values`. One that uses another option may leave them.
pub fn check(manifest: &Manifest, options: &Options) -> Result<()> {
    manifest.options.iter().try_for_each(|(name, spec)| {
        check_allowed(manifest, name, &options[name.as_str()])
            .map_err(|error| error.at(&manifest.place(spec)))
    })
}

/// The defaults, changed by each `NAME=VALUE`.
pub fn resolve(manifest: &Manifest, defines: &[String]) -> Result<Options> {
    let mut options = defaults(manifest)?;
    for text in defines.iter().filter(|text| !is_of_dependency(text)) {
        define(manifest, &mut options, text)?;
    }
    Ok(options)
}

/// Whether it is `DEPENDENCY.NAME=VALUE`.
pub fn is_of_dependency(define: &str) -> bool {
    define.split('=').next().is_some_and(|name| name.contains('.'))
}

/// Applies one `NAME=VALUE`, and returns the name.
pub fn define<'a>(manifest: &Manifest, options: &mut Options, define: &'a str) -> Result<&'a str> {
    let (name, text) = define.split_once('=').map_or((define, None), |(name, text)| (name, Some(text)));
    let value = parse(name, text, known(options, name).map_err(Error::usage)?).map_err(Error::usage)?;
    set(manifest, options, name, value).map_err(Error::usage)?;
    Ok(name)
}

pub fn set(manifest: &Manifest, options: &mut Options, name: &str, value: Value) -> Result<()> {
    let old = known(options, name)?;
    let has_same_type = discriminant(old) == discriminant(&value);
    let value = if has_same_type { value } else { parse(name, Some(&value.spelled()), old)? };
    check_allowed(manifest, name, &value)?;
    options.given.insert(name.to_owned(), value);
    options.values = derived::values(manifest, &options.given)?;
    Ok(())
}

fn known<'a>(options: &'a Options, name: &str) -> Result<&'a Value> {
    options.get(name).ok_or_else(|| {
        let error = Error::new(format!("unknown option `{name}`"));
        if options.is_empty() {
            error.help("declare it under `[options]`; a macro goes in a target's `defines`")
        } else {
            error.suggest(name, options.keys())
        }
    })
}

/// Reads `text` as a value of the same type as `like`.
fn parse(name: &str, text: Option<&str>, like: &Value) -> Result<Value> {
    let wrong = |wanted: &str, example: &str| {
        Error::new(format!("option `{name}` takes {wanted}, not `{}`", text.unwrap_or("")))
            .help(format!("write `{name}={example}`"))
    };
    match (like, text) {
        (Value::Bool(_), None) => Ok(Value::Bool(true)),
        (_, None) => {
            Err(Error::new(format!("option `{name}` needs a value")).help(format!("write `{name}={like}`")))
        }
        (Value::Bool(_), Some(text)) => match text.to_ascii_lowercase().as_str() {
            "true" | "on" | "yes" | "1" => Ok(Value::Bool(true)),
            "false" | "off" | "no" | "0" => Ok(Value::Bool(false)),
            _ => Err(wrong("`true` or `false`", "true")),
        },
        (Value::Integer(_), Some(text)) => {
            text.parse().map(Value::Integer).map_err(|_| wrong("an integer", &like.to_string()))
        }
        (Value::Text(_), Some(text)) => Ok(Value::Text(text.to_owned())),
        (Value::List(items), Some(text)) => {
            let blank = Value::Text(String::new());
            let parts = text.split([',', ';']).map(str::trim).filter(|part| !part.is_empty());
            let parts = parts.map(|part| parse(name, Some(part), items.first().unwrap_or(&blank)));
            parts.collect::<Result<_>>().map(Value::List)
        }
    }
}

fn check_allowed(manifest: &Manifest, name: &str, value: &Value) -> Result<()> {
    let Some(Shape::Table(spec)) = manifest.options.get(name).map(|spec| &spec.value) else { return Ok(()) };
    let Some(allowed) = manifest.allowed_values(name) else { return Ok(()) };
    match value.items().iter().map(Value::spelled).find(|item| !allowed.contains(item)) {
        None => Ok(()),
        Some(odd) => {
            let error = Error::new(format!("`{odd}` is not a value of option `{name}`"));
            Err(spec
                .help
                .iter()
                .fold(error, |error, help| error.note(format!("{name}: {help}")))
                .suggest(&odd, allowed))
        }
    }
}
