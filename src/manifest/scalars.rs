//! What no key may hold, wherever it is.

use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::messages;
use crate::base::error::{Error, Place, Result, SourceText};
use crate::base::limits;

pub fn check(document: &DeTable, file: &Arc<SourceText>) -> Result<()> {
    check_table(document, file, 0)
}

fn check_table(table: &DeTable, file: &Arc<SourceText>, depth: usize) -> Result<()> {
    for (key, value) in table {
        if key.get_ref().contains('\0') {
            return Err(nul().at(&Place::new(file, key.span())));
        }
        check_value(key.get_ref(), value, file, depth)?;
    }
    Ok(())
}

fn check_value(key: &str, value: &Spanned<DeValue>, file: &Arc<SourceText>, depth: usize) -> Result<()> {
    let refuse = |error: Error| Err(error.at(&Place::new(file, value.span())));
    match value.get_ref() {
        _ if depth > limits::NESTING => refuse(messages::too_deep()),
        DeValue::Float(_) | DeValue::Datetime(_) if key != "timeout" => {
            let typed = &file.text[value.span()];
            let why = match value.get_ref() {
                DeValue::Float(_) => "without them it is a number, and 12.9 and 12.90 are the same number",
                _ => "without them it is a date",
            };
            refuse(
                Error::new(format!("`{typed}` needs quotes")).note(why).help(format!("write `\"{typed}\"`")),
            )
        }
        DeValue::String(text) if text.contains('\0') => refuse(nul()),
        DeValue::Array(items) => items.iter().try_for_each(|item| check_value(key, item, file, depth + 1)),
        DeValue::Table(table) => check_table(table, file, depth + 1),
        _ => Ok(()),
    }
}

fn nul() -> Error {
    Error::new("no command or path can hold a NUL character").help("remove it")
}
