//! What can be known of a C++ file without a preprocessor.

use std::sync::LazyLock;

use regex::bytes::Regex;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Directive {
    pub name: String,
    pub is_quoted: bool,
}

#[derive(Debug, PartialEq)]
pub enum Protection {
    None,
    PragmaOnce,
    /// An `#ifndef` of this macro spans the file.
    Guard(String),
}

#[derive(Debug)]
pub struct Outline {
    /// The includes that come before any other directive or code.
    pub leading: Vec<Directive>,
    /// Nothing follows them.
    pub is_only_includes: bool,
    /// Every include, under any condition. `None` names its file with a macro.
    pub includes: Vec<Option<Directive>>,
    pub protection: Protection,
    /// The macros that it undefines, and `NDEBUG` and `assert` if it defines them.
    pub disturbs: Vec<String>,
    /// It closes what it opens, and does not ask which source it is in.
    pub stands_alone: bool,
    pub bytes: usize,
}

impl Outline {
    pub fn of(text: &[u8]) -> Self {
        let code = without_comments(text);
        let lines: Vec<(&str, &str)> =
            code.split(['\n', '\r']).map(str::trim).filter(|it| !it.is_empty()).map(directive).collect();
        let is_leading = |line: &&(&str, &str)| {
            **line == ("pragma", "once") || (line.0 == "include" && include(line.1).is_some())
        };
        let start = &lines[..lines.iter().take_while(is_leading).count()];
        let pragmas =
            |word: &str| lines.iter().filter(|(name, rest)| *name == "pragma" && rest.contains(word)).count();
        let disturbs = lines.iter().filter_map(|(name, rest)| match (*name, identifier(rest)) {
            ("undef", name) | ("define", name @ ("NDEBUG" | "assert")) => Some(name.to_owned()),
            _ => None,
        });
        let includes = lines.iter().filter(|(name, _)| name.starts_with("include") || *name == "import");
        Self {
            leading: start.iter().filter_map(|(_, rest)| include(rest)).collect(),
            is_only_includes: start.len() == lines.len(),
            includes: includes.map(|(name, rest)| include(rest).filter(|_| *name == "include")).collect(),
            protection: match start.contains(&("pragma", "once")) {
                true => Protection::PragmaOnce,
                false => guard(&lines).map_or(Protection::None, |name| Protection::Guard(name.to_owned())),
            },
            disturbs: disturbs.collect(),
            stands_alone: code.matches('{').count() == code.matches('}').count()
                && pragmas("push") == pragmas("pop")
                && !["__BASE_FILE__", "__INCLUDE_LEVEL__"].iter().any(|name| code.contains(name)),
            bytes: code.len(),
        }
    }
}

/// The text with lines spliced, a space for each comment, and raw strings and characters emptied.
fn without_comments(text: &[u8]) -> String {
    static SPLICE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\[ \t]*(?:\r\n?|\n)").expect("it is valid"));
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let raw = r#"\b(?:u8|[uUL])?R"([^ ()\\\n]{0,16})\("#;
        let rest = r#"//[^\r\n]*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'"#;
        Regex::new(&format!("(?-u){raw}|{rest}")).expect("it is valid")
    });
    let text = SPLICE.replace_all(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text), b"");
    let (mut code, mut at) = (Vec::with_capacity(text.len()), 0);
    while let Some(found) = TOKEN.find_at(&text, at) {
        code.extend(&text[at..found.start()]);
        at = found.end();
        match found.as_bytes() {
            [b'/', ..] => code.push(b' '),
            [b'"', ..] => {
                code.extend(found.as_bytes().iter().map(|c| if b"{}".contains(c) { b'\0' } else { *c }))
            }
            [b'\'', ..] => code.push(b'0'),
            opening => {
                let delimiter =
                    opening[..opening.len() - 1].splitn(2, |c| *c == b'"').last().unwrap_or_default();
                let closing = [b")", delimiter, b"\""].concat();
                let length = text[at..].windows(closing.len()).position(|window| window == closing);
                at = length.map_or(text.len(), |length| at + length + closing.len());
                code.push(b'0');
            }
        }
    }
    code.extend(&text[at..]);
    String::from_utf8_lossy(&code).into_owned()
}

/// A directive's name and the rest of its line. Code has no name.
fn directive(line: &str) -> (&str, &str) {
    let Some(line) = line.strip_prefix('#').map(str::trim_start) else { return ("", line) };
    let name = identifier(line);
    (name, line[name.len()..].trim_start())
}

fn identifier(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

fn include(operand: &str) -> Option<Directive> {
    let quoted = operand.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let name = quoted.or_else(|| operand.strip_prefix('<')?.strip_suffix('>'))?;
    let is_plain = !name.is_empty() && !name.contains(['"', '<', '>', '\\', '\0']);
    is_plain.then(|| Directive { name: name.to_owned(), is_quoted: quoted.is_some() })
}

fn guard<'a>(lines: &[(&str, &'a str)]) -> Option<&'a str> {
    let [("ifndef", tested), ("define", defined), body @ .., ("endif", _)] = lines else { return None };
    let mut depth = 0_usize;
    for (name, _) in body {
        match *name {
            "if" | "ifdef" | "ifndef" => depth += 1,
            "endif" => depth = depth.checked_sub(1)?,
            _ if depth == 0 && (*name == "else" || name.starts_with("elif")) => return None,
            _ => {}
        }
    }
    (*tested == identifier(defined)).then_some(*tested)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leading(text: &str) -> Vec<String> {
        Outline::of(text.as_bytes()).leading.into_iter().map(|directive| directive.name).collect()
    }

    #[test]
    fn leading_includes_end_at_anything_else() {
        assert_eq!(
            leading("\u{feff}/* a\n*/ // b\r\n # include <a> // c\r\n#include \"b.h\"\nint x;\n#include <c>"),
            ["a", "b.h"]
        );
        assert_eq!(leading("#include <a>\n#define NDEBUG\n#include <b>"), ["a"]);
        assert_eq!(leading("// a comment \\\n#include <a>\n#include <b>"), ["b"]);
        assert_eq!(leading("#include NAME\n#include <b>"), [""; 0]);
        assert_eq!(leading("/**/ #def\\\nine X\n#include <b>"), [""; 0]);
    }

    #[test]
    fn a_guard_spans_the_whole_file() {
        let protection = |text: &str| Outline::of(text.as_bytes()).protection;
        let guard = Protection::Guard("G".to_owned());
        assert_eq!(protection("#ifndef G\n#define G\n#if A\n#else\n#endif\n#endif // G\n"), guard);
        assert_eq!(protection("#ifndef G\n#define G\nauto s = R\"x(\n#endif\n)\" /* )x\";\n#endif"), guard);
        assert_eq!(protection("#ifndef G\n#define G\n#endif\n#ifdef A\n#endif"), Protection::None);
        assert_eq!(protection("#ifndef G\n#define G\n#else\nint again;\n#endif"), Protection::None);
        assert_eq!(protection("#ifndef G\n#define H\n#endif"), Protection::None);
        assert_eq!(protection("#if A\n#pragma once\n#endif"), Protection::None);
    }
}
