//! Splits C and C++ text into tokens, without a preprocessor and without ever failing.

use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    /// What is between the quotes of a string.
    Text(&'a str),
    Mark(&'a str),
    /// A preprocessor line after its `#`, with its continuation lines and comments.
    Directive(&'a str),
}

/// The header that an `#include` names outright.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HeaderName {
    pub name: String,
    pub is_quoted: bool,
}

impl HeaderName {
    /// Reads the text of a `Token::Directive`. Also returns what follows the name.
    pub fn of(directive: &str) -> Option<(Self, &str)> {
        let mut rest = tokens(directive);
        if rest.next()? != Token::Word("include") {
            return None;
        }

        let operand = directive[rest.offset()..].trim_start();
        let is_quoted = operand.starts_with('"');
        let (name, after) = if is_quoted {
            operand[1..].split_once('"')?
        } else {
            operand.strip_prefix('<')?.split_once('>')?
        };
        Some((Self { name: name.to_owned(), is_quoted }, after))
    }
}

impl Display for HeaderName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_quoted { write!(f, "\"{}\"", self.name) } else { write!(f, "<{}>", self.name) }
    }
}

pub fn tokens(text: &str) -> Tokens<'_> {
    let offset = text.len() - text.trim_start_matches('\u{feff}').len();
    Tokens { text, offset, starts_line: true }
}

pub struct Tokens<'a> {
    text: &'a str,
    offset: usize,
    starts_line: bool,
}

impl Tokens<'_> {
    /// Where the last token ended, in bytes.
    pub fn offset(&self) -> usize {
        self.offset
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let rest = &self.text[self.offset..];
            let first = rest.chars().next()?;
            let (length, token) = if first == '#' && self.starts_line {
                let length = directive_length(rest);
                (length, Some(Token::Directive(&rest[1..length])))
            } else {
                next(rest, first)
            };

            self.offset += length;
            self.starts_line = is_newline(first) || (self.starts_line && token.is_none());
            if token.is_some() {
                return token;
            }
        }
    }
}

/// The length of what `text` starts with, and its token unless it is space or a comment.
fn next(text: &str, first: char) -> (usize, Option<Token<'_>>) {
    let through =
        |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
    match first {
        '/' if text.starts_with("//") => (line_length(text), None),
        '/' if text.starts_with("/*") => (through(2, "*/"), None),
        '"' | '\'' => {
            let length = quoted_length(text, first);
            (length, Some(Token::Text(text[1..length].trim_end_matches(first))))
        }
        '<' if text.starts_with("<<<") => (3, Some(Token::Mark("<<<"))),
        ':' if text.starts_with("::") => (2, Some(Token::Mark("::"))),
        '\\' if text[1..].starts_with(is_newline) => (1, None),
        _ if first.is_whitespace() => (first.len_utf8(), None),
        _ if is_word(first) => {
            // An apostrophe inside a number separates digits.
            let continues = |next: char| is_word(next) || (next == '\'' && first.is_ascii_digit());
            let (word, after) = text.split_at(text.find(|next| !continues(next)).unwrap_or(text.len()));
            let raw =
                matches!(word, "R" | "LR" | "uR" | "UR" | "u8R").then(|| after.strip_prefix('"')).flatten();
            match raw.and_then(|raw| raw.split_once('(')) {
                Some((fence, _)) => (through(word.len() + 1, &format!("){fence}\"")), Some(Token::Text(""))),
                None => (word.len(), Some(Token::Word(word))),
            }
        }
        _ => (first.len_utf8(), Some(Token::Mark(&text[..first.len_utf8()]))),
    }
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_newline(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

/// Whether no backslash continues the line that this newline would end.
fn ends_line(text: &str, newline: usize) -> bool {
    !text[..newline].trim_end_matches('\r').ends_with('\\')
}

fn line_length(text: &str) -> usize {
    let mut newlines = text.match_indices(is_newline).map(|(at, _)| at);
    newlines.find(|&at| ends_line(text, at)).unwrap_or(text.len())
}

/// A directive ends with its line, unless a comment carries it further.
fn directive_length(text: &str) -> usize {
    let mut length = 1;
    while let Some(first) = text[length..].chars().next() {
        if is_newline(first) && ends_line(text, length) {
            break;
        }
        length += next(&text[length..], first).0;
    }
    length
}

/// An unclosed quote, as in the prose of an `#if 0` block, ends with its line.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '\n' | '\r' if ends_line(text, at) => return at,
            _ if character == quote => return at + 1,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::Token::*;
    use super::*;

    #[test]
    fn comments_and_strings_hold_no_words() {
        let text = "a // b \\\n c\n/* d */ \"e\\\"//\" '\"' R\"x(f )\" g)x\" 1'000 h";
        let expected = [Word("a"), Text("e\\\"//"), Text("\""), Text(""), Word("1'000"), Word("h")];
        assert_eq!(tokens(text).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_directive_takes_its_continuations() {
        let text = "\u{feff} # define A \\\r\n  1 /* x\n y */\nb # c";
        let expected = [Directive(" define A \\\r\n  1 /* x\n y */"), Word("b"), Mark("#"), Word("c")];
        assert_eq!(tokens(text).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_header_name_holds_no_escape_or_comment() {
        let read = |text| HeaderName::of(text).map(|(header, after)| (header.to_string(), after));
        assert_eq!(read(" include<a//b.h> // c"), Some(("<a//b.h>".to_owned(), " // c")));
        assert_eq!(read(r#"include "a\b""#), Some((r#""a\b""#.to_owned(), "")));
        assert_eq!([read("include NAME"), read("include_next <a>"), read("include <a")], [None, None, None]);
    }

    proptest::proptest! {
        #[test]
        fn any_text_ends_without_a_panic(text in r#"([#/*"'\\\n()R<:é1a ]|/\*|R"){0,40}"#) {
            proptest::prop_assert!(tokens(&text).count() <= text.len());
        }
    }
}
