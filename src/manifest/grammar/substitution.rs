//! `${NAME}` in strings.

use crate::base::error::{Error, Result};
use crate::manifest::Value;

/// Replaces each `${NAME}`. Text that is one name and nothing else keeps that value's type.
pub fn expand(text: &str, lookup: &dyn Fn(&str) -> Result<Value>) -> Result<Value> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded.extend([before, "${"]);
            rest = after;
            continue;
        }
        let (name, after) = after.split_once('}').ok_or_else(|| {
            Error::new("this `${` is never closed").help("add the `}`, or write `$${` for a literal `${`")
        })?;
        let value = lookup(name)?;
        if text.len() == name.len() + "${}".len() {
            return Ok(value);
        }
        expanded.extend([before, &value.to_string()]);
        rest = after;
    }
    Ok(Value::Text(expanded + rest))
}

/// As `expand`, where a name that `lookup` does not know stays as it is, and so does text with an open `${`.
pub fn expand_known(text: &str, lookup: &dyn Fn(&str) -> Result<Option<Value>>) -> Result<Value> {
    if !is_closed(text) {
        return Ok(Value::Text(text.to_owned()));
    }
    expand(text, &|name| Ok(lookup(name)?.unwrap_or_else(|| Value::Text(format!("${{{name}}}")))))
}

pub fn is_closed(text: &str) -> bool {
    expand(text, &|_| Ok(Value::Bool(true))).is_ok()
}

/// The name in each `${NAME}`.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let starts = text.match_indices("${").map(|(at, _)| at).filter(|at| !text[..*at].ends_with('$'));
    starts.filter_map(|at| Some(text[at + 2..].split_once('}')?.0))
}

/// Whether it stands for something that must be fetched or made first.
pub fn is_reference(name: &str) -> bool {
    name.starts_with("gen.") || name.starts_with("dep.") || name == "hip.include"
}
