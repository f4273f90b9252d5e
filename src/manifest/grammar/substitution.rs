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

/// Replaces only the names that `lookup` knows. The rest stays byte for byte, `$${` too.
pub fn expand_known(text: &str, lookup: &dyn Fn(&str) -> Result<Option<Value>>) -> Result<Value> {
    let (mut expanded, mut done) = (String::new(), 0);
    for (start, name) in placed_names(text) {
        if start < done {
            continue;
        }
        let Some(value) = lookup(name)? else { continue };

        let end = start + name.len() + "${}".len();
        if end - start == text.len() {
            return Ok(value);
        }
        expanded.extend([&text[done..start], &value.to_string()]);
        done = end;
    }
    Ok(Value::Text(expanded + &text[done..]))
}

/// The name in each `${NAME}`.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    placed_names(text).map(|(_, name)| name)
}

/// Each with the position of its `$`.
fn placed_names(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let starts = text.match_indices("${").map(|(at, _)| at).filter(|at| !text[..*at].ends_with('$'));
    starts.map_while(|at| Some((at, text[at + 2..].split_once('}')?.0)))
}

/// Whether it stands for something that must be fetched or made first.
pub fn is_reference(name: &str) -> bool {
    name.starts_with("gen.") || name.starts_with("dep.") || name == "hip.include"
}
