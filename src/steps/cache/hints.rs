//! What a text can make a compile depend on, besides the files that the compiler lists.

use std::borrow::Cow;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::base::lexer::{self, Token};

const CLOCK: [&str; 4] = ["__TIME__", "__DATE__", "__TIMESTAMP__", "GCC dependency"];
const ASSEMBLER_READS: [&str; 4] = [".incbin", ".include ", ".include\\", ".include\t"];
const PROBES: [&str; 3] = ["__has_include", "__has_include_next", "__has_embed"];

/// The warnings of the optimiser and the code generator, which a pragma can turn on and off.
#[rustfmt::skip]
const BACK_END_WARNINGS: [&str; 6] = [
    "-Wpass-failed", "-Wframe-larger-than", "-Wbackend-plugin", "-Winline-asm", "-Wsource-mgr",
    "-Wattribute-warning",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hints {
    pub reads_the_clock: bool,
    /// Its assembly reads a file, which no depfile names.
    pub includes_in_assembly: bool,
    pub names_back_end_warning: bool,
    /// The headers that `__has_include` asks about.
    pub probes: Vec<String>,
    /// It asks about a header whose name only the preprocessor can work out.
    pub has_computed_probe: bool,
}

impl Hints {
    pub fn of(text: &[u8]) -> Self {
        let text = &*with_words_joined(text);
        let holds = |needles: &[&str]| needles.iter().any(|it| memmem::find(text, it.as_bytes()).is_some());
        let mut hints = Self {
            reads_the_clock: holds(&CLOCK),
            includes_in_assembly: holds(&ASSEMBLER_READS),
            names_back_end_warning: holds(&BACK_END_WARNINGS),
            ..Self::default()
        };

        if holds(&[PROBES[0], PROBES[2]]) {
            hints.find_probes(&String::from_utf8_lossy(text));
        }
        hints
    }

    /// For a project's own text, in which `##` may complete a name, as in `__has_##kind`. The standard library has
    /// such pieces too, for names of its own.
    pub fn of_own(text: &[u8]) -> Self {
        let mut hints = Self::of(text);
        let is_reserved = |word: &&[u8]| word.len() > 3 && (word.starts_with(b"__") || word.ends_with(b"__"));

        for word in text.split(|byte| !is_in_word(byte)).filter(is_reserved) {
            let is_piece = |name: &&str| {
                let name = name.as_bytes();
                name != word && (name.starts_with(word) || name.ends_with(word))
            };
            hints.reads_the_clock |= CLOCK.iter().any(is_piece);
            hints.has_computed_probe |= [PROBES[0], PROBES[2]].iter().any(is_piece);
        }
        hints
    }

    pub fn merge(&mut self, other: &Self) {
        self.reads_the_clock |= other.reads_the_clock;
        self.includes_in_assembly |= other.includes_in_assembly;
        self.names_back_end_warning |= other.names_back_end_warning;
        self.probes.extend_from_slice(&other.probes);
        self.has_computed_probe |= other.has_computed_probe;
    }

    fn find_probes(&mut self, text: &str) {
        let mut parts = vec![(text, Within::Code)];
        while let Some((text, within)) = parts.pop() {
            let mut tokens = lexer::tokens(text);
            let mut before = "";

            while let Some(token) = tokens.next() {
                match token {
                    Token::Directive(line) => parts.push((line, within.max(Within::of(line)))),
                    Token::Word(word) if PROBES.contains(&word) && !only_names_it(before) => {
                        match operand(&text[tokens.offset()..], within) {
                            Some(name) => self.probes.push(name.to_owned()),
                            None => self.has_computed_probe = true,
                        }
                    }
                    Token::Word(word) => before = word,
                    Token::Mark("(") => {}
                    Token::Mark(_) | Token::Text(_) => before = "",
                }
            }
        }
    }
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// A backslash can continue a line in the middle of a name.
fn with_words_joined(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut joined, mut done) = (Vec::new(), 0);
    for at in memchr::memchr_iter(b'\\', text) {
        let ([b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..]) = &text[at + 1..] else { continue };
        if text[..at].last().is_some_and(is_in_word) && rest.first().is_some_and(is_in_word) {
            joined.extend_from_slice(&text[done..at]);
            done = text.len() - rest.len();
        }
    }
    if done == 0 { Cow::Borrowed(text) } else { Cow::Owned([&joined, &text[done..]].concat()) }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Within {
    Code,
    ObjectMacro,
    FunctionMacro,
}

impl Within {
    fn of(directive: &str) -> Self {
        let mut tokens = lexer::tokens(directive);
        if tokens.next() != Some(Token::Word("define")) {
            return Self::Code;
        }
        tokens.next();
        if directive[tokens.offset()..].starts_with('(') { Self::FunctionMacro } else { Self::ObjectMacro }
    }
}

fn only_names_it(before: &str) -> bool {
    ["defined", "ifdef", "ifndef", "elifdef", "elifndef", "define", "undef"].contains(&before)
}

/// The name in `(<NAME>` or `("NAME"`, unless the preprocessor may replace a part of it.
fn operand(text: &str, within: Within) -> Option<&str> {
    let text = text.trim_start().strip_prefix('(')?.trim_start();
    if let Some(quoted) = text.strip_prefix('"') {
        return Some(quoted.split_once('"')?.0);
    }

    let name = text.strip_prefix('<')?.split_once('>')?.0;
    let is_literal = match within {
        Within::Code => true,
        Within::ObjectMacro => !name.contains(|letter: char| letter.is_uppercase() || letter.is_whitespace()),
        Within::FunctionMacro => false,
    };
    is_literal.then_some(name)
}

#[cfg(test)]
mod tests {
    use super::Hints;

    #[test]
    fn a_probe_is_read_where_it_names_its_header() {
        let text = "#ifdef __has_include\n#if defined(__has_include) && __has_include ( <A/b.h>) \\\n\
                    || __has_include_next(\"c.h\")\n#endif // __has_include\n#define D __has_include(<d.h>)\n";
        let mut hints = Hints::of(text.as_bytes());
        hints.probes.sort();
        assert_eq!(hints, Hints { probes: words!["A/b.h", "c.h", "d.h"], ..Hints::default() });
    }

    #[test]
    fn a_name_counts_though_it_is_spliced_or_pasted() {
        assert_eq!(Hints::of(b"#if __has_\\\r\ninc\\\nlude(<a.h>)").probes, ["a.h"]);
        assert!(Hints::of_own(b"#define HAS(kind, x) __has_##kind(x)").has_computed_probe);
        assert!(Hints::of_own(b"JOIN(__TI, ME__)").reads_the_clock);

        let others = b"__global__ __has_builtin(x) __T TIME NAME__\n#ifdef __has_include\n#include <a>\\";
        assert_eq!(Hints::of_own(others), Hints::default());
    }

    #[test]
    fn a_probe_through_a_macro_is_computed() {
        for text in [
            "#if __has_include(NAME)",
            "#define HAS __has_include",
            "#define HAS(x) __has_include(<x>)",
            "#define HAS __has_include(<VERSION/a.h>)",
            "#if defined(A) && __has_include(B)",
        ] {
            assert!(Hints::of(text.as_bytes()).has_computed_probe, "{text}");
        }
    }
}
