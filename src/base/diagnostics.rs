//! The text that compilers print: its colours, and the messages that it is made of.
//!
//! Compilers are never asked for colour. So a command, and what a cache keeps of it, is the same on any terminal.

use std::sync::LazyLock;

use clap::builder::styling::{AnsiColor, Style};
use regex::Regex;

/// A place or a tool, and then the level, as clang, GCC, nvcc, ptxas and the linkers write them.
static HEAD: LazyLock<Regex> = LazyLock::new(|| {
    let level = "(?:fatal |catastrophic )?error|fatal|warning|note|[Rr]emark|info";
    pattern(&format!(r"^(|\S.*?: |ptxas |nvlink |nvcc |ptxas \S+, line \d+; )(({level})(?: #\S+)? *:)( .*)$"))
});

/// What says how the next message was reached.
static CONTEXT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^In file included from |^ +from \S.*[:,]$|^\S.*: (In|At) [^:]+.*:$"));

/// The count that ends a front end's run, with the side that clang ran for.
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    let clang = r"(?: and \d+ errors?)? generated(?: when compiling for (\S+))?";
    pattern(&format!(r"^\d+ (?:warning|error)s?(?:{clang}| detected in the compilation of .*)\.$"))
});

static CARET: LazyLock<Regex> = LazyLock::new(|| pattern(r"^( *\|?)( *[~ ]*\^[~^ ]*)$"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Error,
    Warning,
    Note,
    /// A line of a report, or text of no known form.
    Remark,
}

impl Level {
    fn named(word: &str) -> Self {
        match word {
            "warning" => Self::Warning,
            "note" => Self::Note,
            "remark" | "Remark" | "info" => Self::Remark,
            _ => Self::Error,
        }
    }

    fn style(self) -> Style {
        let colour = match self {
            Self::Error => AnsiColor::Red,
            Self::Warning => AnsiColor::Magenta,
            Self::Note => AnsiColor::Cyan,
            Self::Remark => AnsiColor::Blue,
        };
        colour.on_default().bold()
    }
}

/// The text with colours. Text that has some already stays as it is.
pub fn paint(text: &str) -> String {
    if text.contains('\x1b') {
        return text.to_owned();
    }

    let (bold, green) = (Style::new().bold(), AnsiColor::Green.on_default().bold());
    let paint_line = |line: &str| {
        if let Some((_, [place, word, level, rest])) = HEAD.captures(line).map(|found| found.extract()) {
            let style = Level::named(level).style();
            format!("{bold}{place}{bold:#}{style}{word}{style:#}{bold}{rest}{bold:#}")
        } else if let Some((_, [margin, marks])) = CARET.captures(line).map(|found| found.extract()) {
            format!("{margin}{green}{marks}{green:#}")
        } else {
            line.to_owned()
        }
    };
    text.split('\n').map(paint_line).collect::<Vec<_>>().join("\n")
}

/// An error or a warning with its notes, or a whole report.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub level: Level,
    /// The includes and functions that lead to it.
    pub context: String,
    /// Its first line, without the line break.
    pub head: String,
    pub body: String,
    /// `host` or a GPU, where clang says which.
    pub side: Option<String>,
}

impl Message {
    /// As in `src/a.hip:3:5`, or the tool's name.
    pub fn place(&self) -> &str {
        HEAD.captures(&self.head)
            .and_then(|found| found.get(1))
            .map_or("", |it| it.as_str().trim_end_matches([':', ' ']))
    }
}

/// The messages of one command, without the lines that count them.
pub fn split(text: &str) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    let mut context = String::new();
    // The messages before this one are those of an earlier run of the front end.
    let mut run_start = 0;

    for line in text.lines() {
        if let Some(count) = COUNT.captures(line) {
            let side = count.get(1).map(|side| side.as_str().to_owned());
            messages[run_start..].iter_mut().for_each(|message| message.side.clone_from(&side));
            run_start = messages.len();
            continue;
        }

        let level = HEAD.captures(line).map(|found| Level::named(&found[3]));
        if level.is_none() && CONTEXT.is_match(line) {
            context.extend([line, "\n"]);
            continue;
        }

        let context = std::mem::take(&mut context);
        match (messages[run_start..].last_mut(), level) {
            (Some(last), None | Some(Level::Note))
            | (Some(last @ Message { level: Level::Remark, .. }), Some(Level::Remark)) => {
                last.body.extend([&context, line, "\n"]);
            }
            (None, None) if line.is_empty() => {}
            _ => {
                let level = level.unwrap_or(Level::Remark);
                messages.push(Message {
                    level,
                    context,
                    head: line.to_owned(),
                    body: String::new(),
                    side: None,
                });
            }
        }
    }

    if let Some(last) = messages.last_mut() {
        last.body += &context;
    }
    messages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_heads_and_carets_get_colour() {
        let text =
            "a.hip:1:5: error: no `x`: y\n    1 | a = error: x;\n      |   ~ ^\nNote: including file: a.h\n";
        assert_eq!(
            paint(text).replace('\x1b', ""),
            "[1ma.hip:1:5: [0m[1m[31merror:[0m[1m no `x`: y[0m\n    1 | a = error: x;\n      \
             |[1m[32m   ~ ^[0m\nNote: including file: a.h\n"
        );
    }

    #[test]
    fn notes_and_their_includes_stay_with_their_message() {
        let text = "In file included from a.hip:1:\na.h:2:1: warning: one\n    2 | x\nIn file included from a.hip:2:\n\
                    b.h:1:1: note: here\n1 warning generated when compiling for gfx90a.\n\
                    a.hip:9:1: fatal error: two\n1 error generated when compiling for host.\n";
        let [one, two] = &split(text)[..] else { panic!("{:?}", split(text)) };

        assert_eq!(
            (one.level, one.place(), one.side.as_deref()),
            (Level::Warning, "a.h:2:1", Some("gfx90a"))
        );
        assert_eq!(one.context, "In file included from a.hip:1:\n");
        assert_eq!(one.body, "    2 | x\nIn file included from a.hip:2:\nb.h:1:1: note: here\n");
        assert_eq!((two.level, two.side.as_deref()), (Level::Error, Some("host")));
    }

    #[test]
    fn a_report_is_one_message() {
        let text = "a.cu(3): warning #177-D: unused\n  int x;\n      ^\n\nptxas info    : 0 bytes gmem\n\
                    ptxas info    : Used 8 registers\nptxas error   : too much\n";
        let levels: Vec<_> = split(text).iter().map(|message| message.level).collect();
        assert_eq!(levels, [Level::Warning, Level::Remark, Level::Error]);
    }
}
