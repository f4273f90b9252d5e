//! Splits C and C++ text into tokens, without a preprocessor and without ever failing.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    /// What is between the quotes of a string.
    Text(&'a str),
    Mark(&'a str),
    /// A preprocessor line after its `#`, with its continuation lines and comments.
    Directive(&'a str),
}

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start_matches('\u{feff}');
    let mut starts_line = true;
    while let Some(first) = rest.chars().next() {
        let (length, token) = match first {
            '#' if starts_line => {
                let length = directive_length(rest);
                (length, Some(Token::Directive(&rest[1..length])))
            }
            _ => next(rest, first),
        };
        starts_line = first == '\n' || (starts_line && token.is_none());
        tokens.extend(token);
        rest = &rest[length..];
    }
    tokens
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
        '\\' => (1, None),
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

fn ends_line(text: &str, newline: usize) -> bool {
    !text[..newline].trim_end_matches('\r').ends_with('\\')
}

fn line_length(text: &str) -> usize {
    text.match_indices('\n').map(|(at, _)| at).find(|&at| ends_line(text, at)).unwrap_or(text.len())
}

/// A directive ends with its line, unless a comment carries it further.
fn directive_length(text: &str) -> usize {
    let mut length = 1;
    while let Some(first) = text[length..].chars().next() {
        if first == '\n' && ends_line(text, length) {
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
            '\n' if ends_line(text, at) => return at,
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
        assert_eq!(tokens(text), expected);
    }

    #[test]
    fn a_directive_takes_its_continuations() {
        let text = "\u{feff} # define A \\\r\n  1 /* x\n y */\nb # c";
        let expected = [Directive(" define A \\\r\n  1 /* x\n y */"), Word("b"), Mark("#"), Word("c")];
        assert_eq!(tokens(text), expected);
    }

    proptest::proptest! {
        #[test]
        fn any_text_ends_without_a_panic(text in r#"([#/*"'\\\n()R<:é1a ]|/\*|R"){0,40}"#) {
            proptest::prop_assert!(tokens(&text).len() <= text.len());
        }
    }
}
