//! Reads the jobs that clang's driver lists under `-###`.
//!
//! The driver is asked about a source, an object and a unit that have marked names. A job list in which a mark
//! stands anywhere unforeseen, as in the name of a further output, is not understood.

use crate::base::paths;
use crate::configure::world::SCRATCH;

const MARK: &str = "_hipgen_";
const SOURCE: &str = "_hipgen_source";
const OBJECT: &str = "_hipgen_object.o";
const UNIT: &str = "-cuid=_hipgen_unit";
const SLOT: &str = "_hipgen_slot";

/// The options that say what a front end makes.
const ACTIONS: [&str; 3] = ["-emit-obj", "-emit-llvm-bc", "-S"];

/// The placeholder for a run of macros or folders.
pub fn slot(index: usize) -> String {
    format!("{SLOT}{index}")
}

/// Completes a call's shape. The source is the last word.
pub fn question(shape: &[String]) -> Vec<String> {
    [shape, &words![UNIT, "-###", "-o", OBJECT, "-c", SOURCE]].concat()
}

#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Text(String),
    Slot(usize),
    /// A file that one job makes, by that job's number, between two texts.
    File(String, usize, String),
}

#[derive(Debug)]
pub struct DriverJob {
    /// Its place in the driver's list, which also numbers its one output.
    pub number: usize,
    pub program: String,
    /// A front end's are without `-cc1`, its action, its output and all that names the source.
    pub words: Vec<Word>,
    /// What it makes of the source, if it is a front end.
    pub action: Option<String>,
}

impl DriverJob {
    pub fn tool(&self) -> &str {
        paths::file_name(&self.program)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.words.iter().filter_map(|word| match word {
            Word::Text(text) => Some(text.as_str()),
            _ => None,
        })
    }

    pub fn has(&self, word: &str) -> bool {
        self.texts().any(|text| text == word)
    }

    pub fn value_of(&self, option: &str) -> Option<&str> {
        self.texts().skip_while(|text| *text != option).nth(1)
    }

    /// The other job whose output this word names.
    pub fn input_in(&self, word: &Word) -> Option<usize> {
        match word {
            Word::File(_, maker, _) if *maker != self.number => Some(*maker),
            _ => None,
        }
    }

    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.words.iter().filter_map(|word| self.input_in(word))
    }
}

pub struct JobList {
    /// Each comes after those whose outputs it reads. The last makes the object.
    pub jobs: Vec<DriverJob>,
    /// What the driver itself says about the flags.
    pub warnings: Vec<String>,
}

pub fn parse(listing: &str) -> Option<JobList> {
    let mut list = JobList { jobs: Vec::new(), warnings: Vec::new() };
    let mut outputs = Vec::new();
    for line in listing.lines() {
        if line.starts_with(" \"") {
            list.jobs.push(parse_job(shlex::split(line)?, &mut outputs)?);
        } else if line.contains("error: ") {
            // Before clang 17, `-###` succeeds whatever it prints.
            return None;
        } else if line.contains("warning: ") {
            list.warnings.push(line.to_owned());
        }
    }
    (outputs.last()? == OBJECT).then_some(list)
}

/// `outputs` holds the output of each earlier job, and gains this one's.
fn parse_job(mut texts: Vec<String>, outputs: &mut Vec<String>) -> Option<DriverJob> {
    let number = outputs.len();
    let program = texts.remove(0);
    let is_front_end = texts.first()? == "-cc1";
    let action = if is_front_end { Some(strip_front_end(&mut texts)?) } else { None };

    let mut words = Vec::new();
    for text in texts {
        if let Some((option, index)) = text.split_once(SLOT) {
            if option.is_empty() {
                words.pop();
            }
            words.push(Word::Slot(index.parse().ok()?));
        } else if let Some((before, file, after)) = split_at_file(&text) {
            let maker = outputs.iter().position(|output| output == file).unwrap_or_else(|| {
                outputs.push(file.to_owned());
                number
            });
            words.push(Word::File(before.to_owned(), maker, after.to_owned()));
        } else if text.contains(MARK) {
            return None;
        } else {
            words.push(Word::Text(text));
        }
    }

    if is_front_end {
        let at = words.iter().position(|word| *word == Word::File(String::new(), number, String::new()))?;
        words.drain(at.checked_sub(1)?..=at);
    }
    let job = DriverJob { number, program, words, action };
    let is_own = |word: &Word| matches!(word, Word::File(..)) && job.input_in(word).is_none();
    let names_itself_again = is_front_end && job.words.iter().any(is_own);
    (outputs.len() == number + 1 && !names_itself_again).then_some(job)
}

/// Takes out `-cc1` and all that differs by source, and returns the action.
fn strip_front_end(texts: &mut Vec<String>) -> Option<String> {
    texts.pop_if(|last| last == SOURCE)?;
    let name = texts.iter().position(|text| text == "-main-file-name")?;
    texts.drain(name..texts.len().min(name + 2));
    // An action further on is the user's own, from `-Xclang`.
    let action = texts[..name].iter().position(|text| ACTIONS.contains(&text.as_str()))?;
    let action = texts.remove(action);
    texts.retain(|text| text != UNIT);
    texts.remove(0);
    Some(action)
}

/// Finds the object or a temporary file in a word such as `--image=file=FILE,arch=sm_90`.
fn split_at_file(text: &str) -> Option<(&str, &str, &str)> {
    let start = text.find(MARK)?;
    let (before, rest) = text.split_at(start);
    let (file, after) = rest.split_at(rest.find(',').unwrap_or(rest.len()));
    let is_temporary = file.strip_prefix(SCRATCH).is_some_and(|name| name.starts_with(&format!("/{SOURCE}")));
    ((is_temporary || file == OBJECT) && !after.contains(MARK)).then_some((before, file, after))
}
