//! Templates in the form of CMake's `configure_file`, with `@ONLY`.

use std::collections::BTreeMap;
use std::sync::Arc;

use regex::{Captures, Regex};

use crate::base::error::{Error, Place, Result, SourceText};

pub fn fill(name: &str, text: String, vars: &BTreeMap<String, String>) -> Result<String> {
    let file = Arc::new(SourceText { name: name.to_owned(), text });
    let define = Regex::new(r"^([ \t]*#[ \t]*)cmakedefine(01)?[ \t]+(\w+)([^\r\n]*)").expect("it is valid");
    let variable = Regex::new(r"@([A-Za-z_][A-Za-z0-9_]*)@").expect("it is valid");
    let mut filled = String::new();
    let mut offset = 0;
    for line in file.text.split_inclusive('\n') {
        let place = Place::new(&file, offset..offset + line.len());
        offset += line.len();
        let line = define.replace(line.trim_start_matches('\u{feff}'), |found: &Captures| {
            let (hash, name, rest) = (&found[1], &found[3], &found[4]);
            match (found.get(2).is_some(), vars.get(name).is_some_and(|value| is_true(value))) {
                (true, on) => format!("{hash}define {name} {}{rest}", u8::from(on)),
                (false, true) => format!("{hash}define {name}{rest}"),
                (false, false) => format!("/* #undef {name} */"),
            }
        });
        if let Some(unknown) = variable.captures_iter(&line).find(|found| !vars.contains_key(&found[1])) {
            let name = &unknown[1];
            return Err(Error::new(format!("the template's `{name}` has no value"))
                .at(&place.narrow(&unknown[0]))
                .suggest(name, vars.keys())
                .or_help(format!("add `{name}` to the generator's `vars`")));
        }
        filled += &variable.replace_all(&line, |found: &Captures| vars[&found[1]].clone());
    }
    Ok(filled)
}

/// CMake's false constants.
fn is_true(value: &str) -> bool {
    let value = value.to_ascii_uppercase();
    !["", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"].contains(&value.as_str())
        && !value.ends_with("-NOTFOUND")
}
