//! The `#include` lines that a source starts with.

use crate::base::lexer::{HeaderName, Token, tokens};

/// More would rarely be shared, and each costs a search.
const MOST_INCLUDES: usize = 64;

/// Stands for each byte that is not ASCII, so that offsets hold in any encoding.
const NOT_ASCII: char = '$';

pub struct IncludeLine {
    pub header: HeaderName,
    /// The offset of the newline that ends it.
    pub end: usize,
}

/// Up to each `end`, the source holds only those includes, comments and space.
pub fn preamble(source: &[u8]) -> Vec<IncludeLine> {
    let start = if source.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    let source = &source[start..];
    let ascii = |byte: &u8| if byte.is_ascii() { char::from(*byte) } else { NOT_ASCII };
    let text: String = before_first_splice(source).iter().map(ascii).collect();

    let mut lines = Vec::new();
    let mut rest = tokens(&text);
    while lines.len() < MOST_INCLUDES
        && let Some(Token::Directive(directive)) = rest.next()
        && let Some((mut header, after)) = HeaderName::of(directive)
        && rest.offset() < text.len()
        && tokens(after).next().is_none()
        && is_plain(&header.name)
    {
        let name_end = rest.offset() - after.len() - 1;
        let Ok(name) = str::from_utf8(&source[name_end - header.name.len()..name_end]) else { break };
        header.name = name.to_owned();
        lines.push(IncludeLine { header, end: start + rest.offset() });
    }
    lines
}

/// A splice can join the halves of any token, and whether `??/` is one depends on the flags.
fn before_first_splice(source: &[u8]) -> &[u8] {
    let is_splice = |&at: &usize| {
        let next = source[at + 1..].iter().find(|byte| !b" \t\x0b\x0c".contains(byte));
        let is_backslash = source[at] == b'\\' || source[..at].ends_with(b"??");
        is_backslash && matches!(next, Some(b'\n' | b'\r'))
    };
    let first = memchr::memchr2_iter(b'\\', b'/', source).find(is_splice);
    &source[..first.unwrap_or(source.len())]
}

/// The standard leaves the meaning of these open in a header's name.
fn is_plain(name: &str) -> bool {
    let is_odd = |character: char| character.is_control() || "'\"\\?".contains(character);
    !name.is_empty() && !name.contains(is_odd) && !name.contains("//") && !name.contains("/*")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(source: &[u8]) -> Vec<String> {
        preamble(source).iter().map(|line| line.header.to_string()).collect()
    }

    #[test]
    fn offsets_count_the_bytes_as_they_were_saved() {
        let source = b"\xef\xbb\xbf/* \xe9\n\\file */ // b\r\n # include <a> /* \n */\r#include \"\xc3\xa9.h\"\nint x;";
        assert_eq!(names(source), ["<a>", "\"é.h\""]);

        let rests: Vec<_> = preamble(source).iter().map(|line| &source[line.end..]).collect();
        assert_eq!(rests, [&b"\r#include \"\xc3\xa9.h\"\nint x;"[..], b"\nint x;"]);
    }

    #[test]
    fn it_ends_at_all_that_is_not_plainly_an_include() {
        let endings = [
            "#define NDEBUG",
            "#pragma once",
            "#if 1",
            "int x;",
            "\\ ;",
            "#include NAME",
            "#include <b> c",
            "#include <b/*c> */",
            "#include_next <b>",
            "#include <b> // \\ ",
            "// a comment \\",
            "// a comment ??/",
            "/* *\\\n/ int x; /* */",
        ];
        for ending in endings {
            assert_eq!(
                names(format!("#include <a>\n{ending}\n#include <z>\n").as_bytes()),
                ["<a>"],
                "{ending}"
            );
        }
    }
}
