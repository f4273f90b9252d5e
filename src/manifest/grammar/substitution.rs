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
