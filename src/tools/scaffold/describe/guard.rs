//! Follows `#if` and its kin far enough to tell when a line is compiled.

use itertools::Itertools;

use crate::base::lexer::{Token, tokens};

/// When a line is compiled. Of two nested guards, the later one here decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Guard {
    Always,
    Amd,
    Nvidia,
    /// Only if the file is compiled as HIP.
    Hip,
    /// It depends on a macro that the project's own build may set.
    Unknown,
    Never,
}

impl Guard {
    pub fn and(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Amd, Self::Nvidia) => Self::Never,
            (_, narrower) => narrower,
        }
    }

    fn opposite(self) -> Self {
        match self {
            Self::Always => Self::Never,
            Self::Never => Self::Always,
            Self::Amd => Self::Nvidia,
            Self::Nvidia => Self::Amd,
            Self::Hip | Self::Unknown => Self::Unknown,
        }
    }

    fn of_macro(name: &str) -> Self {
        match name {
            "1" | "__linux__" | "__unix__" | "__cplusplus" => Self::Always,
            "0" | "_WIN32" | "_WIN64" | "WIN32" | "_MSC_VER" | "__APPLE__" => Self::Never,
            "__HIP_PLATFORM_AMD__" | "__HIP_PLATFORM_HCC__" => Self::Amd,
            "__HIP_PLATFORM_NVIDIA__" | "__HIP_PLATFORM_NVCC__" => Self::Nvidia,
            "__HIP__" | "__HIPCC__" | "__CUDACC__" | "__HIP_DEVICE_COMPILE__" | "__CUDA_ARCH__" => Self::Hip,
            _ => Self::Unknown,
        }
    }

    /// Understands one macro, negated or not, and several that mean the same.
    fn of_condition(condition: &[Token]) -> Self {
        let mut negated = false;
        let mut terms = Vec::new();
        for token in condition {
            match token {
                Token::Mark("!") => negated = !negated,
                Token::Word("defined") | Token::Mark("(" | ")" | "|" | "&") => {}
                Token::Word(name) if std::mem::take(&mut negated) => {
                    terms.push(Self::of_macro(name).opposite())
                }
                Token::Word(name) => terms.push(Self::of_macro(name)),
                _ => return Self::Unknown,
            }
        }
        terms.into_iter().all_equal_value().unwrap_or(Self::Unknown)
    }
}

/// The conditionals that are open at some line.
#[derive(Default)]
pub struct Conditionals(Vec<Conditional>);

struct Conditional {
    branch: Guard,
    /// When no branch so far is taken.
    otherwise: Guard,
    is_first_branch: bool,
}

impl Conditionals {
    pub fn guard(&self) -> Guard {
        self.0.iter().map(|open| open.branch).fold(Guard::Always, Guard::and)
    }

    /// Whether an earlier branch may have been taken instead, and so has opened the same braces.
    pub fn is_alternative(&self) -> bool {
        self.0.iter().any(|open| !open.is_first_branch)
    }

    /// Takes in a directive. `following` is the token after it, which shows an include guard.
    pub fn read(&mut self, directive: &[Token], following: Option<&Token>) {
        let [Token::Word(keyword), condition @ ..] = directive else { return };
        let defines_it = || match following {
            Some(Token::Directive(next)) => match tokens(next).take(2).collect_vec()[..] {
                [Token::Word("define"), name, ..] => condition.contains(&name),
                _ => false,
            },
            _ => false,
        };
        let holds = match (*keyword, Guard::of_condition(condition)) {
            ("ifndef", Guard::Unknown) if defines_it() => Guard::Always,
            ("if", Guard::Unknown) if condition.starts_with(&[Token::Mark("!")]) && defines_it() => {
                Guard::Always
            }
            ("ifndef" | "elifndef", guard) => guard.opposite(),
            ("else", _) => Guard::Always,
            (_, guard) => guard,
        };

        match (*keyword, self.0.last_mut()) {
            ("if" | "ifdef" | "ifndef", _) => {
                self.0.push(Conditional {
                    branch: holds,
                    otherwise: holds.opposite(),
                    is_first_branch: true,
                });
            }
            ("elif" | "elifdef" | "elifndef" | "else", Some(open)) => {
                open.is_first_branch &= open.branch == Guard::Never;
                open.branch = open.otherwise.and(holds);
                open.otherwise = open.otherwise.and(holds.opposite());
            }
            ("endif", _) => drop(self.0.pop()),
            _ => {}
        }
    }
}
