//! Templates in the form of CMake's `configure_file`, with `@ONLY`.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use crate::base::error::{Error, Place, Result, SourceText};

static DEFINE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^([ \t]*#[ \t]*)cmakedefine(01)?[ \t]+(\w+)([^\r\n]*)"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"@([A-Za-z_][A-Za-z0-9_]*)@"));
static BRACED: LazyLock<Regex> = LazyLock::new(|| regex(r"\$\{([A-Za-z_][A-Za-z0-9_.]*)\}"));

fn regex(text: &str) -> Regex {
    Regex::new(text).expect("it is valid")
}

pub fn fill(file: &Arc<SourceText>, vars: &BTreeMap<String, String>) -> Result<String> {
    let mut filled = String::new();
    let mut offset = 0;
    for line in file.text.split_inclusive('\n') {
        let span = offset..offset + line.len();
        offset += line.len();

        let line = line.trim_start_matches('\u{feff}');
        if !line.contains('@') && !line.contains("cmakedefine") {
            filled += line;
            continue;
        }

        let line = DEFINE.replace(line, |found: &Captures| {
            let (hash, name, rest) = (&found[1], &found[3], &found[4]);
            match (found.get(2).is_some(), vars.get(name).is_some_and(|value| is_true(value))) {
                (true, on) => format!("{hash}define {name} {}{rest}", u8::from(on)),
                (false, true) => format!("{hash}define {name}{rest}"),
                (false, false) => format!("/* #undef {name} */"),
            }
        });
        if let Some(unknown) = VARIABLE.captures_iter(&line).find(|found| !vars.contains_key(&found[1])) {
            let name = &unknown[1];
            return Err(Error::new(format!("the template's `{name}` has no value"))
                .at(&Place::new(file, span).narrow(&unknown[0]))
                .suggest(name, vars.keys())
                .or_help(format!("add `vars.{name} = \"…\"` to the generator")));
        }
        filled += &VARIABLE.replace_all(&line, |found: &Captures| vars[&found[1]].clone());
    }
    Ok(filled)
}

/// Warns of the first `${NAME}` that was meant as a variable, as CMake takes it without `@ONLY`. Scripts and
/// `.pc` files have such names of their own, and code has none.
pub fn unexpanded(file: &Arc<SourceText>, vars: &BTreeMap<String, String>, is_code: bool) -> Option<Error> {
    if !file.text.contains("${") {
        return None;
    }

    let is_unused = |name: &str| vars.contains_key(name) && !file.text.contains(&format!("@{name}@"));
    let found = BRACED.captures_iter(&file.text).find(|found| is_code || is_unused(&found[1]))?;
    let name = found[1].rsplit('.').next()?;
    let warning = Error::new(format!("`{}` is not expanded in `{}`", &found[0], file.name))
        .at(&Place::new(file, found.get(0)?.range()));
    Some(warning.help(format!("write `@{name}@`, and give it a value in the generator's `vars`")))
}

/// CMake's false constants.
fn is_true(value: &str) -> bool {
    let value = value.to_ascii_uppercase();
    !["", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"].contains(&value.as_str())
        && !value.ends_with("-NOTFOUND")
}
