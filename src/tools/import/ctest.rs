//! Reads the tests of a CMake build folder. `ctest` itself lists no command whose program is not built yet.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::old_build::OldTest;

/// CMake writes one call on a line, and each argument in brackets, in quotes or bare.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?ms)^ *(add_test|set_tests_properties|subdirs)\((.*?)\)$").expect("it is valid")
});
static ARGUMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s)\[=+\[(.*?)\]=+\]|"((?:\\.|[^"\\])*)"|(\S+)"#).expect("it is valid"));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\([^;])").expect("it is valid"));

pub fn read(folder: &Path) -> Vec<OldTest> {
    let text = fs::read_to_string(folder.join("CTestTestfile.cmake")).unwrap_or_default();

    let mut tests: Vec<OldTest> = Vec::new();
    for (_, [call, text]) in CALL.captures_iter(&text).map(|found| found.extract()) {
        let arguments = arguments(text);
        let Some((name, rest)) = arguments.split_first() else { continue };
        let known = tests.iter_mut().find(|test| test.name == *name);

        match (call, known) {
            ("subdirs", _) => tests.extend(read(&folder.join(name))),
            // With several configurations, a test is stated once for each.
            ("add_test", None) => {
                tests.push(OldTest { name: name.clone(), command: rest.to_vec(), properties: Vec::new() })
            }
            ("set_tests_properties", Some(test)) => {
                test.properties = rest.iter().skip(1).cloned().tuples().collect()
            }
            _ => {}
        }
    }
    tests
}

fn arguments(text: &str) -> Vec<String> {
    let argument = |found: regex::Captures| match (found.get(1), found.get(2)) {
        (Some(bracketed), _) => bracketed.as_str().to_owned(),
        (_, Some(quoted)) => ESCAPE.replace_all(quoted.as_str(), "$1").into_owned(),
        _ => found[0].to_owned(),
    };
    ARGUMENT.captures_iter(text).map(argument).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn arguments_are_bracketed_quoted_or_bare() {
        let read = super::arguments(r#"[=[a b]=] "/x/y z" "say \"\$hi\\" bare "" "#);
        assert_eq!(read, ["a b", "/x/y z", r#"say "$hi\"#, "bare", ""]);
    }
}
