//! The names of the files that a text may have the preprocessor look for.
//!
//! It heeds no condition and no comment, so it finds more than the preprocessor would.

use itertools::Itertools;
use memchr::{memchr2, memmem, memrchr2};

const DIRECTIVES: [&str; 3] = ["include", "import", "embed"];

/// Each name starts with its `"` or `<`. `None` if a macro gives one.
pub fn names(text: &[u8]) -> Option<Vec<String>> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut names = Vec::new();

    for directive in DIRECTIVES {
        for at in memmem::find_iter(text, directive) {
            let Some(before) = before_hash(&text[..at]) else { continue };
            let after = &text[at + directive.len()..];
            let after = after.strip_prefix(b"_next").unwrap_or(after);

            let operand = skip_gap(after);
            let starts_line = before[memrchr2(b'\n', b'\r', before).unwrap_or(0)..].trim_ascii().is_empty();
            match literal(operand) {
                Some(name) => names.push(name),
                None if starts_line && operand.len() < after.len() => return None,
                None => {}
            }
        }
    }
    Some(names.into_iter().unique().collect())
}

/// What comes before the `#` that the text ends with, but for a gap.
fn before_hash(mut text: &[u8]) -> Option<&[u8]> {
    loop {
        text = text.trim_ascii_end();
        text = match text {
            [before @ .., b'#'] | [before @ .., b'%', b':'] => return Some(before),
            [before @ .., b'\\'] => before,
            [comment @ .., b'*', b'/'] => &comment[..memmem::rfind(comment, b"/*")?],
            _ => return None,
        };
    }
}

/// Skips blanks, comments and spliced line breaks.
fn skip_gap(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b' ' | b'\t', rest @ ..] | [b'\\', b'\r', b'\n', rest @ ..] | [b'\\', b'\n', rest @ ..] => rest,
            [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/").map_or(&[], |end| &rest[end + 2..]),
            _ => return text,
        };
    }
}

fn literal(text: &[u8]) -> Option<String> {
    let close = match text.first()? {
        b'"' => b'"',
        b'<' => b'>',
        _ => return None,
    };
    let end = 1 + memchr2(close, b'\n', &text[1..])?;
    let name = str::from_utf8(&text[..end]).ok()?;
    if text[end] == close && !name.contains('\t') { Some(name.to_owned()) } else { None }
}

#[cfg(test)]
mod tests {
    use super::names;

    #[test]
    fn every_spelling_of_a_directive_counts() {
        let text = "\u{feff}#include<a>\r\n # /* x */ include_next \\\r\n \"b c.h\"\n#if 0\n%:import <d>\n#endif\n\
                    /* */ #embed /**/ \"e\" limit(1)\n// So #include this first.\n#includes\n";
        assert_eq!(names(text.as_bytes()).unwrap(), ["<a", "\"b c.h", "<d", "\"e"]);
    }

    #[test]
    fn a_name_from_a_macro_is_unknown() {
        for text in ["#include NAME", "int a;\r  #  include PASTE(a, b)\r", "#include <a\\\nb>"] {
            assert_eq!(names(text.as_bytes()), None, "{text}");
        }
    }
}
