//! Errors and warnings: a cause, a place where there is one, and a next step.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use itertools::Itertools;

use super::secrets;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file that messages can point into.
#[derive(Debug)]
pub struct SourceText {
    pub name: String,
    pub text: String,
}

/// A stretch of a file.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<SourceText>,
    pub span: Range<usize>,
}

impl Place {
    pub fn new(file: &Arc<SourceText>, span: Range<usize>) -> Self {
        Self { file: Arc::clone(file), span }
    }

    /// Narrows the place to the first `needle` in it, if escapes have not hidden that.
    pub fn narrow(&self, needle: &str) -> Self {
        match self.file.text[self.span.clone()].find(needle) {
            Some(at) if !needle.is_empty() => {
                let start = self.span.start + at;
                Self::new(&self.file, start..start + needle.len())
            }
            _ => self.clone(),
        }
    }
}

/// What went wrong. A warning is the same thing, printed and not returned.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    place: Option<Place>,
    notes: Vec<String>,
    helps: Vec<String>,
    usage: bool,
    blamed: Vec<&'static str>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            message: message.into(),
            place: None,
            notes: Vec::new(),
            helps: Vec::new(),
            usage: false,
            blamed: Vec::new(),
        }))
    }

    /// A failed file operation, as in `Error::io("read", path, cause)`.
    pub fn io(verb: &str, path: &Path, cause: impl Display) -> Self {
        Self::new(format!("cannot {verb} `{}`: {cause}", path.display()))
    }

    /// Sets the place, unless a more exact one is already known.
    pub fn at<'a>(mut self, place: impl Into<Option<&'a Place>>) -> Self {
        if self.0.place.is_none() {
            self.0.place = place.into().cloned();
        }
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.helps.push(help.into());
        self
    }

    /// Helps, unless a name was near enough to suggest.
    pub fn or_help(self, help: impl Into<String>) -> Self {
        let suggested = self.0.helps.iter().any(|help| help.starts_with("did you mean"));
        if suggested { self } else { self.help(help) }
    }

    /// Replaces the message with one that says what the failure means.
    pub fn restate(mut self, message: impl Into<String>) -> Self {
        self.0.message = message.into();
        self
    }

    /// Helps with the names nearest to `typed`, or lists the names when none is near.
    pub fn suggest<S: AsRef<str>>(self, typed: &str, names: impl IntoIterator<Item = S>) -> Self {
        let names: Vec<S> = names.into_iter().collect();
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).unique().collect();
        match nearest(typed, &names).as_slice() {
            [] if names.is_empty() => self,
            [] if names.len() > 60 => self.help(format!("the choices include {}", quoted(&names[..20]))),
            [] => self.help(format!("the choices are {}", quoted(&names))),
            [one] => self.help(format!("did you mean `{one}`?")),
            [most @ .., last] => self.help(format!("did you mean {} or `{last}`?", quoted(most))),
        }
    }

    /// Marks a wrong command line, which exits with status 2.
    pub fn usage(mut self) -> Self {
        self.0.usage = true;
        self
    }

    /// Names the payloads that may be at fault, for which another source is then tried.
    pub fn blame(mut self, payloads: &[&'static str]) -> Self {
        self.0.blamed = payloads.to_vec();
        self
    }

    pub fn blamed(&self) -> &[&'static str] {
        &self.0.blamed
    }

    pub fn exit_status(&self) -> u8 {
        if self.0.usage { 2 } else { 1 }
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    pub fn helps(&self) -> &[String] {
        &self.0.helps
    }

    pub(super) fn render(&self, level: Level<'static>, renderer: Renderer) -> String {
        let details = &self.0;
        let mut group = Group::with_title(level.primary_title(&details.message));
        if let Some(Place { file, span }) = &details.place {
            let mark = AnnotationKind::Primary.span(span.clone());
            group =
                group.element(Snippet::source(secrets::masked(&file.text)).path(&file.name).annotation(mark));
        }
        let notes = details.notes.iter().map(|note| Level::NOTE.message(note));
        let helps = details.helps.iter().map(|help| Level::HELP.message(help));
        renderer.render(&[group.elements(notes.chain(helps))])
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(Level::ERROR, Renderer::plain()))
    }
}

impl std::error::Error for Error {}

/// Names a file operation's path in its error: `fs::read(path).cannot("read", path)?`.
pub trait IoContext<T> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(verb, path, cause))
    }
}

/// The items in backticks, with commas between.
pub fn quoted<S: Display>(items: impl IntoIterator<Item = S>) -> String {
    items.into_iter().map(|item| format!("`{item}`")).join(", ")
}

/// All the names that tie for nearest, if they are near enough to be a slip.
fn nearest<'a>(typed: &str, names: &[&'a str]) -> Vec<&'a str> {
    let typed = typed.to_lowercase();
    let distance = |name: &&str| strsim::osa_distance(&typed, &name.to_lowercase());
    let limit = (typed.len() / 3).clamp(1, 4);
    let alike =
        names.iter().copied().filter(|name| typed.len() < 256 && name.len().abs_diff(typed.len()) <= limit);
    alike.filter(|name| distance(name) <= limit).min_set_by_key(distance)
}
