//! The TOML reader's errors, in the manifest's own terms and with a next step.

use std::sync::Arc;

use crate::base::error::{Error, Place, SourceText};
use crate::base::limits;

pub fn syntax_error(cause: &toml::de::Error, file: &Arc<SourceText>) -> Error {
    let place = cause.span().map(|span| Place::new(file, span));
    let message = cause.message();
    if message.contains("recursion") {
        return too_deep().at(place.as_ref());
    }
    let before = file.text.get(..cause.span().map_or(0, |span| span.start)).unwrap_or("");
    let line = file.text[before.rfind('\n').map_or(0, |end| end + 1)..].lines().next().unwrap_or("");
    let help = match line {
        _ if line.starts_with("<<<<<<<") => "finish the merge: this is a conflict marker",
        _ if line.contains(['“', '”', '‘', '’']) => "replace the curly quotes with straight ones",
        _ if line.contains(['\u{a0}', '\u{200b}']) => "retype this line's spaces: one is not a plain space",
        _ if message.contains("duplicate") => "merge this with the first one",
        _ if line.contains('\\') => "separate folders with `/`; a string in '…' keeps backslashes",
        _ if line.contains("when.") && line.contains('(') => "quote a condition in a key: `when.'not(amd)'`",
        _ if message.contains("quoted") || message.contains("float") => "put text and versions in quotes",
        _ => "a line is `[table]` or `key = value`, and a list is `[\"a\", \"b\"]`",
    };
    Error::new(format!("invalid TOML: {message}")).at(place.as_ref()).help(help)
}

pub fn type_error(cause: &toml::de::Error, file: &Arc<SourceText>) -> Error {
    let message = cause.message();
    let mut names = message.split('`').skip(1).step_by(2);
    let error = match (names.next(), message.rsplit_once(", expected ")) {
        (Some("accel"), _) if message.starts_with("unknown field") => misplaced_accel(),
        (Some(key), _) if message.starts_with("unknown field") => {
            Error::new(format!("unknown key `{key}`")).suggest(key, names)
        }
        (Some(key), _) if message.starts_with("missing field") => {
            Error::new(format!("this table has no `{key}`")).help(format!("add `{key} = …`"))
        }
        (_, Some((found, wanted))) => wrong_type(found, wanted),
        _ => Error::new(message).help("`hipgen schema` gives each key's type"),
    };
    error.at(cause.span().map(|span| Place::new(file, span)).as_ref())
}

fn wrong_type(found: &str, wanted: &str) -> Error {
    let (wanted, help) = match wanted {
        _ if found.ends_with("128") => ("a smaller number", "put it in quotes"),
        "a boolean" => ("a boolean", "write `true` or `false`, with no quotes"),
        "a string" if found.ends_with("sequence") => ("one string", "remove the brackets"),
        "a string" => ("a string", "write it in quotes"),
        "f64" | "a nonzero usize" => ("a number above 0", "write it with no quotes"),
        "a sequence" if found.ends_with("map") => {
            ("a list of tables", "double the brackets, as in `[[require]]`")
        }
        "a sequence" => ("a list", "put it in brackets"),
        _ if wanted == "a map" || wanted.starts_with("struct") => return not_a_table(),
        _ => (wanted, "`hipgen schema` gives each key's type"),
    };
    Error::new(format!("this must be {wanted}")).help(help)
}

pub fn not_a_table() -> Error {
    Error::new("this must be a table").help("write `{ key = value }`, or give it a header in single brackets")
}

pub fn misplaced_accel() -> Error {
    Error::new("`accel` does not belong here").help("it is a key of `[build]`")
}

pub fn too_deep() -> Error {
    Error::new(format!("the manifest nests deeper than {}", limits::NESTING))
        .help("join nested `when` conditions with `all(…)`")
}
