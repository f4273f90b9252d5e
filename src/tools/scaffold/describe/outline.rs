//! What one file includes, names and defines.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::guard::{Conditionals, Guard};
use crate::base::lexer::{HeaderName, Token, tokens};

#[derive(Debug, Default)]
pub struct Outline {
    pub includes: Vec<Include>,
    /// Every identifier, with the widest guard that it appears under. `<<<` counts as one.
    pub words: HashMap<String, Guard>,
    pub definitions: Vec<Definition>,
    /// The strings with no space in them, which may name a kernel or a file.
    pub strings: HashSet<String>,
    pub uses_openmp: bool,
    /// Whether its device code launches a kernel.
    pub launches_on_device: bool,
}

#[derive(Debug)]
pub struct Include {
    pub header: HeaderName,
    pub guard: Guard,
}

/// A function or variable that other files can link to.
#[derive(Debug)]
pub struct Definition {
    /// The word by which other files reach it: a member's class, or else its own name.
    pub name: String,
    /// Its qualified name and parameters, equal for two that cannot be linked together.
    pub signature: String,
    pub space: Space,
    pub guard: Guard,
}

/// Where a definition runs or lives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Host,
    Kernel,
    Device,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let mut outline = Self::default();
        let mut conditionals = Conditionals::default();
        let mut code = Vec::new();
        let all = tokens(text).collect_vec();
        for (index, token) in all.iter().enumerate() {
            let guard = conditionals.guard();
            if let Token::Directive(line) = token {
                let directive = tokens(line).collect_vec();
                conditionals.read(&directive, all.get(index + 1));
                if guard != Guard::Never {
                    outline.read_directive(line, &directive, guard);
                }
            } else if guard != Guard::Never {
                if !is_harmless(&all, index) {
                    outline.mention(token, guard);
                }
                if !conditionals.is_alternative() {
                    code.push((*token, guard));
                }
            }
        }
        outline.definitions = definitions(&code);
        outline.launches_on_device = launches_on_device(&code);
        outline
    }

    /// The widest guard that `main` is defined under.
    pub fn main(&self) -> Option<Guard> {
        self.definitions.iter().filter(|it| it.name == "main").map(|it| it.guard).min()
    }

    pub fn defines(&self, name: &str) -> bool {
        self.definitions.iter().any(|definition| definition.name == name)
    }

    fn read_directive(&mut self, line: &str, directive: &[Token], guard: Guard) {
        match directive {
            [Token::Word("include"), ..] => {
                self.includes.extend(HeaderName::of(line).map(|(header, _)| Include { header, guard }));
            }
            [Token::Word("pragma"), Token::Word("omp"), ..] => self.uses_openmp = true,
            // These words are not code here, but may lead to some.
            [Token::Word("if" | "ifdef" | "ifndef" | "elif"), rest @ ..]
            | [Token::Word("define"), _, rest @ ..] => {
                rest.iter().for_each(|token| self.mention(token, guard.and(Guard::Unknown)));
            }
            _ => {}
        }
    }

    fn mention(&mut self, token: &Token, guard: Guard) {
        match *token {
            Token::Word(word) | Token::Mark(word @ "<<<") => match self.words.get_mut(word) {
                Some(widest) => *widest = guard.min(*widest),
                None => drop(self.words.insert(word.to_owned(), guard)),
            },
            Token::Text(text) if !text.contains(' ') => self.strings.extend([text.to_owned()]),
            _ => {}
        }
    }
}

/// Whether a token looks like device code and is not: `operator<<<T>`, or the `__host__ __device__`
/// that HIP's headers let plain C++ read.
fn is_harmless(tokens: &[Token], index: usize) -> bool {
    let around = &tokens[index.saturating_sub(1)..tokens.len().min(index + 2)];
    match tokens[index] {
        Token::Mark("<<<") => around.contains(&Token::Word("operator")),
        Token::Word("__device__") => around.contains(&Token::Word("__host__")),
        _ => false,
    }
}

fn launches_on_device(code: &[(Token, Guard)]) -> bool {
    // The braces that are open in a function for the device, once its head has been seen.
    let mut depth = None;
    for (token, _) in code {
        depth = match (token, depth) {
            (Token::Mark("<<<"), Some(1..)) => return true,
            (Token::Word("__global__" | "__device__"), None) => Some(0),
            (Token::Mark(";"), Some(0)) | (Token::Mark("}"), Some(..=1)) => None,
            (Token::Mark("{"), Some(open)) => Some(open + 1),
            (Token::Mark("}"), Some(open)) => Some(open - 1),
            _ => depth,
        };
    }
    false
}

/// Reads the statements outside all functions and classes.
fn definitions(code: &[(Token, Guard)]) -> Vec<Definition> {
    let mut found = Vec::new();
    let mut namespaces: Vec<Option<String>> = Vec::new();
    let mut head = Vec::new();
    let mut depth = 0_usize;
    for &(token, guard) in code {
        // An unnamed namespace hides what is in it.
        let scope = || namespaces.iter().map(Option::as_deref).collect::<Option<String>>();
        match (token, depth, &head[..]) {
            (Token::Mark("{"), 0, [.., Token::Word("namespace")]) => namespaces.push(None),
            (Token::Mark("{"), 0, [.., Token::Word("extern"), Token::Text(_)]) => {
                namespaces.push(Some(String::new()))
            }
            (Token::Mark("{"), 0, _) if head.contains(&Token::Word("namespace")) => {
                namespaces.push(Some(format!("{}::", spell(&head[1..]))));
            }
            (Token::Mark("{"), 0, _) => {
                found.extend(scope().and_then(|scope| definition(&scope, &head, true, guard)));
                depth = 1;
            }
            (Token::Mark(";"), 0, _) => {
                found.extend(scope().and_then(|scope| definition(&scope, &head, false, guard)))
            }
            (Token::Mark("}"), 0, _) => drop(namespaces.pop()),
            (Token::Mark("{"), ..) => depth += 1,
            (Token::Mark("}"), ..) => depth -= 1,
            (_, 0, _) => {
                head.push(token);
                continue;
            }
            _ => {}
        }
        head.clear();
    }
    found
}

/// What the tokens before a `{` or `;` define, if other files can link to it.
fn definition(scope: &str, head: &[Token], has_body: bool, guard: Guard) -> Option<Definition> {
    let (before, after) = head.split_at(name_end(head).unwrap_or(head.len()));
    let has = |words: &[&str]| words.iter().any(|word| before.contains(&Token::Word(word)));
    let is_function = after.starts_with(&[Token::Mark("(")]);
    let is_declaration = if is_function {
        !has_body
    } else {
        before.len() < 2 || has(&["extern", "const", "class", "struct", "union", "enum"])
    };
    if is_declaration || has(&["static", "inline", "__forceinline__", "constexpr", "typedef", "using"]) {
        return None;
    }

    let words = before.iter().rev().skip_while(|token| !matches!(token, Token::Word(_)));
    let (own, class) = match words.collect_vec()[..] {
        [Token::Word(own), Token::Mark("::"), Token::Word(class), ..]
        | [Token::Word(own), Token::Mark("~"), Token::Mark("::"), Token::Word(class), ..] => {
            (*own, Some(*class))
        }
        // A lone word before a body is a macro such as `TEST(…)`.
        [Token::Word(own), _, ..] => (*own, None),
        _ => return None,
    };
    if own == "main" && !(scope.is_empty() && is_function) {
        return None;
    }

    let space = if has(&["__global__"]) {
        Space::Kernel
    } else if has(&["__device__", "__constant__"]) {
        Space::Device
    } else {
        Space::Host
    };
    let qualifier = class.map_or(String::new(), |class| format!("{class}::"));
    let parameters = if is_function { spell(after) } else { String::new() };
    let signature = format!("{scope}{qualifier}{own}{parameters}");
    Some(Definition { name: class.unwrap_or(own).to_owned(), signature, space, guard })
}

/// Where the declared name ends: at its parameters, its bounds or its value.
fn name_end(head: &[Token]) -> Option<usize> {
    let is_template = head.starts_with(&[Token::Word("template")]);
    (0..head.len()).find(|&at| {
        let previous = at.checked_sub(1).map(|before| head[before]);
        match (head[at], previous) {
            (Token::Mark("("), Some(Token::Word(word))) => !is_attribute(word),
            (Token::Mark("("), Some(Token::Mark("("))) => false,
            (Token::Mark("["), Some(Token::Word(_))) => head.get(at + 1) != Some(&Token::Mark("[")),
            (Token::Mark("(" | "="), _) => !is_template || head[..at].contains(&Token::Mark(">")),
            _ => false,
        }
    })
}

fn is_attribute(word: &str) -> bool {
    matches!(
        word,
        "__attribute__" | "__launch_bounds__" | "__declspec" | "__align__" | "alignas" | "decltype"
    )
}

fn spell(tokens: &[Token]) -> String {
    let spell = |token: &Token| match *token {
        Token::Word(text) | Token::Text(text) | Token::Mark(text) | Token::Directive(text) => text.to_owned(),
    };
    tokens.iter().map(spell).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn defined(text: &str) -> Vec<(String, Space)> {
        Outline::of(text)
            .definitions
            .into_iter()
            .map(|definition| (definition.name, definition.space))
            .collect()
    }

    #[test]
    fn only_what_others_can_link_to_is_a_definition() {
        let text = r#"
            void declared(int);
            extern int elsewhere;
            static void hidden() {}
            namespace { void unnamed() {} }
            struct Grid { int main() { return 0; } };
            TEST(a, b) {}
            namespace a::b { int main() {} Grid::~Grid() {} }
            extern "C" { __global__ void __launch_bounds__(64) fill(float* x) { if (x) {} } }
            __constant__ float table[4] = {1, 2};
            template <int N = 3> [[nodiscard]] __device__ int twice(int x) { return 2 * x; }
            int main() try {} catch (...) {}
        "#;
        let expected = [
            ("Grid", Space::Host),
            ("fill", Space::Kernel),
            ("table", Space::Device),
            ("twice", Space::Device),
            ("main", Space::Host),
        ];
        assert_eq!(defined(text), expected.map(|(name, kind)| (name.to_owned(), kind)));
    }

    #[test]
    fn branches_that_each_open_a_brace_count_once() {
        let text = "#ifdef A\nvoid f(int) {\n#else\nvoid f() {\n#endif\n}\nint main() {}";
        assert_eq!(Outline::of(text).main(), Some(Guard::Always));
        assert_eq!(Outline::of("#if 0\nint main() {}\n#endif").main(), None);
        assert_eq!(
            Outline::of("#ifdef _WIN32\nint wmain() {\n#else\nint main() {\n#endif\n}").main(),
            Some(Guard::Always)
        );
    }

    #[test]
    fn includes_carry_their_guards() {
        let text = "#ifndef A_H\n#define A_H\n#include <always>\n\
            #if defined(__HIP_PLATFORM_AMD__)\n#include \"amd\"\n#else\n#include <nvidia>\n#endif\n\
            #ifdef _WIN32\n#include <windows.h>\n#elif USE_MPI > 1\n#include <mpi.h>\n#endif\n#endif";
        let outline = Outline::of(text);
        let found = outline
            .includes
            .iter()
            .map(|include| (include.header.name.as_str(), include.guard))
            .collect_vec();
        let expected = [
            ("always", Guard::Always),
            ("amd", Guard::Amd),
            ("nvidia", Guard::Nvidia),
            ("mpi.h", Guard::Unknown),
        ];
        assert_eq!(found, expected);
    }

    proptest::proptest! {
        #[test]
        fn unbalanced_code_is_read_without_a_panic(
            text in r"(\{|\}|\(|;|=|::|namespace |main |a |\n#if A\n|\n#else\n|\n#endif\n|\n#include <){0,24}"
        ) {
            let statements = text.matches(['{', ';']).count();
            proptest::prop_assert!(Outline::of(&text).definitions.len() <= statements);
        }
    }
}
