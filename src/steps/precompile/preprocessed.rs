//! A preamble after preprocessing, with its macros, its pragmas and the names of its files.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexSet;
use itertools::Itertools;
use regex::bytes::{Captures, Regex};

use super::front_end::{self, FrontEnd};
use crate::base::error::{IoContext, Result};

pub struct Preprocessed {
    text: Vec<u8>,
    /// The spelling of each name in a line marker. The first is the main file's.
    files: IndexSet<Vec<u8>>,
}

/// Indexes into `Preprocessed::files`.
pub type FileSet = HashSet<usize>;

impl Preprocessed {
    /// `None` if the preprocessor fails. Its file starts with `output`, so what a flag writes beside it lands there.
    pub fn of(front_end: &FrontEnd, options: &[String], source: &str, output: &str) -> Result<Option<Self>> {
        let file = format!("{output}.ii");
        let command = front_end.command("-E", &[options, &words!["-dD", "-w"]].concat(), source, &file);
        if front_end::run(command)?.is_none() {
            return Ok(None);
        }

        let text = fs::read(&file).cannot("read", Path::new(&file))?;
        fs::remove_file(&file).ok();
        Ok(Some(Self::new(text)))
    }

    fn new(text: Vec<u8>) -> Self {
        let files = lines(&text).filter_map(marked_file).unique().map(<[u8]>::to_vec).collect();
        Self { text, files }
    }

    /// The same for two main files whose includes mean the same.
    pub fn digest(&self) -> String {
        let main_file = self.files.first().map(Vec::as_slice);
        let kept =
            lines(&self.text).filter(|line| marked_file(line).is_none_or(|file| Some(file) != main_file));
        blake3::hash(&kept.collect_vec().concat()).to_string()
    }

    /// Each file on disk but the main one, as clang names it. `<built-in>` and a `#line` name none.
    fn headers(&self) -> impl Iterator<Item = (usize, String)> {
        let names = self.files.iter().map(|spelling| unescape(spelling)).enumerate().skip(1);
        names.filter(|(_, name)| fs::metadata(name).is_ok_and(|file| file.is_file()))
    }

    pub fn files_outside(&self, folders: &[String]) -> FileSet {
        let folders = folders.iter().flat_map(fs::canonicalize).collect_vec();
        let is_inside = |name: &str| {
            fs::canonicalize(name).is_ok_and(|file| folders.iter().any(|folder| file.starts_with(folder)))
        };
        let is_header = |name: &[u8]| !name.starts_with(b"<");
        let names = self.files.iter().enumerate().skip(1).filter(|(_, name)| is_header(name));
        names.filter(|(_, name)| !is_inside(&unescape(name))).map(|(index, _)| index).collect()
    }

    /// A precompiled header holds each name absolute and tidied, so these would come back as others.
    pub fn files_with_unstable_names(&self) -> Vec<String> {
        let is_stable = |name: &str| name.starts_with('/') && !name.contains("/./") && !name.contains("//");
        self.headers().map(|(_, name)| name).filter(|name| !is_stable(name)).collect()
    }

    /// The macros that these files define or undefine.
    pub fn macros(&self, files: &FileSet) -> Vec<String> {
        let operands = self.directives(files, &["#define ", "#undef "]);
        operands.filter_map(|operand| identifiers(operand).next()).unique().map(text).collect()
    }

    /// The names that only these files' pragmas mention. A pragma may wait for their declarations.
    pub fn names_in_pragmas(&self, files: &FileSet) -> Vec<String> {
        let mut names: IndexSet<&[u8]> =
            self.directives(files, &["#pragma "]).flat_map(identifiers).collect();
        for line in lines(&self.text) {
            if !names.is_empty() && !line.trim_ascii_start().starts_with(b"#") {
                for name in identifiers(line) {
                    names.shift_remove(name);
                }
            }
        }
        names.into_iter().map(text).collect()
    }

    /// What follows each of these directives in these files.
    fn directives(&self, files: &FileSet, starts: &[&str]) -> impl Iterator<Item = &[u8]> {
        let mut is_wanted = false;
        lines(&self.text).filter_map(move |line| {
            if let Some(file) = marked_file(line) {
                is_wanted = self.files.get_index_of(file).is_some_and(|index| files.contains(&index));
            }
            if !is_wanted {
                return None;
            }
            starts.iter().find_map(|start| line.trim_ascii_start().strip_prefix(start.as_bytes()))
        })
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

/// The name in a line marker, as in `# 12 "src/a.h" 2`.
fn marked_file(line: &[u8]) -> Option<&[u8]> {
    let marker = line.strip_prefix(b"# ")?;
    marker.get(memchr::memchr(b'"', marker)? + 1..memchr::memrchr(b'"', marker)?)
}

/// A marker spells a byte that is not ASCII in octal.
fn unescape(spelling: &[u8]) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\\([0-3][0-7]{2}|["\\])"#).unwrap());
    let byte = |found: &Captures| [u8::from_str_radix(&text(&found[1]), 8).unwrap_or(found[1][0])];
    text(&ESCAPE.replace_all(spelling, byte))
}

fn identifiers(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = line.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    words.filter(|word| word.first().is_some_and(|first| !first.is_ascii_digit()))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(main_file: &str, value: &str) -> Preprocessed {
        let text = format!(
            "# 1 \"{main_file}\"\n# 1 \"<built-in>\" 1\n#define OTHERS 1\n# 1 \"a.h\" 1\n#define OWN(x) x\n\
             #undef GONE\n#pragma weak later\n #pragma weak now\nint now = {value};\n# 2 \"{main_file}\" 2\n"
        );
        Preprocessed::new(text.into_bytes())
    }

    #[test]
    fn the_main_files_name_counts_only_where_the_code_holds_it() {
        assert_eq!(sample("one", "1").digest(), sample("two", "1").digest());
        assert_ne!(sample("one", "\"one\"").digest(), sample("two", "\"two\"").digest());
    }

    #[test]
    fn macros_and_pragmas_are_those_of_the_files_outside_the_toolchain() {
        let text = sample("one", "1");
        let files = text.files_outside(&[]);
        assert_eq!(text.macros(&files), ["OWN", "GONE"]);
        assert_eq!(text.names_in_pragmas(&files), ["weak", "later"]);
    }

    #[test]
    fn a_marker_spells_any_name() {
        assert_eq!(unescape(br#"\303\251 \"a\\7"#), r#"é "a\7"#);
    }
}
