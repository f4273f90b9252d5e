//! Reads what ninja prints into a pipe: a status line as each edge ends, and then that edge's output.

use anstream::adapter::strip_str;

/// Stands on both sides of the progress in a status line. No compiler prints it.
const MARK: char = '\u{1f}';

/// The value of `NINJA_STATUS` that keeps the user's `format`.
pub fn status_format(format: &str) -> String {
    format!("{MARK}{format}{MARK}")
}

#[derive(Debug, PartialEq)]
pub enum Event {
    /// A status line: the progress, as in `[1/3] `, and the edge's description.
    Status(String, String),
    Ended(Ended),
    /// A line of ninja's own, or of no edge's.
    Line(String),
}

#[derive(Debug, Default, PartialEq)]
pub struct Ended {
    pub description: String,
    pub has_failed: bool,
    pub output: String,
}

#[derive(Default)]
pub struct Transcript {
    /// The edge of the last status line.
    description: Option<String>,
    /// Its end, which is told when no more of its output can be expected.
    pending: Option<Ended>,
    is_command_next: bool,
}

impl Transcript {
    /// `line` has no line break.
    pub fn read(&mut self, line: &str) -> Vec<Event> {
        let plain = |text| strip_str(text).to_string();

        // Output that ends in the middle of a line has the next status right after it.
        let (text, status) = match line.splitn(3, MARK).collect::<Vec<_>>()[..] {
            [text, progress, description] => (text, Some((progress, plain(description)))),
            _ => (line, None),
        };
        let mut events = Vec::new();
        if status.is_none() || !text.is_empty() {
            events.extend(self.text(plain(text)));
        }

        if let Some((progress, description)) = status {
            events.extend(self.pause());
            self.description = Some(description.clone());
            self.pending = Some(Ended { description: description.clone(), ..Ended::default() });
            events.push(Event::Status(progress.to_owned(), description));
        }
        events
    }

    /// Call it when ninja has been silent for a while, and at its end.
    pub fn pause(&mut self) -> Option<Event> {
        self.pending.take().map(Event::Ended)
    }

    fn text(&mut self, line: String) -> Vec<Event> {
        if std::mem::take(&mut self.is_command_next) {
            return Vec::new();
        }
        let description = match &self.description {
            Some(description) if !line.starts_with("ninja: ") => description.clone(),
            _ => return self.pause().into_iter().chain([Event::Line(line)]).collect(),
        };

        let ended = self.pending.get_or_insert_with(|| Ended { description, ..Ended::default() });
        if line.starts_with("FAILED: ") && ended.output.is_empty() && !ended.has_failed {
            (ended.has_failed, self.is_command_next) = (true, true);
        } else {
            ended.output.extend([&line, "\n"]);
        }
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_told_without_its_command() {
        let text = "\u{1f}[1/3] \u{1f}generate a.h\nno line break\u{1f}[2/3] \u{1f}c b.o\nFAILED: [code=1] b.o \n\
                    cc b.c\n\x1b[1mb.c:1:1: error: no\x1b[0m\nninja: build stopped: subcommand failed.";
        let mut transcript = Transcript::default();
        let events: Vec<_> = text.lines().flat_map(|line| transcript.read(line)).collect();

        let ended = |description: &str, has_failed, output: &str| {
            Event::Ended(Ended { description: description.into(), has_failed, output: output.into() })
        };
        assert_eq!(
            events,
            [
                Event::Status("[1/3] ".into(), "generate a.h".into()),
                ended("generate a.h", false, "no line break\n"),
                Event::Status("[2/3] ".into(), "c b.o".into()),
                ended("c b.o", true, "b.c:1:1: error: no\n"),
                Event::Line("ninja: build stopped: subcommand failed.".into()),
            ]
        );
    }
}
