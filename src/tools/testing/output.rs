//! What a test wrote. It stays in a file, since it can be larger than memory.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use regex::bytes::Regex;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};

/// How much of each end is kept for reports.
const KEPT_BYTES: u64 = 256 * 1024;

pub struct Captured(pub File);

impl Captured {
    /// As text, without its middle if it is very long.
    pub fn abridged(&self) -> io::Result<String> {
        let text = |from, length| self.read(from, length).map(|it| String::from_utf8_lossy(&it).into_owned());
        let dropped = self.0.metadata()?.len().saturating_sub(2 * KEPT_BYTES);
        if dropped == 0 {
            return text(0, 2 * KEPT_BYTES);
        }

        let (head, tail) = (text(0, KEPT_BYTES)?, text(KEPT_BYTES + dropped, KEPT_BYTES)?);
        Ok(format!("{head}\n[{dropped} bytes left out]\n{tail}"))
    }

    pub fn matches(&self, pattern: &Regex) -> io::Result<bool> {
        match self.matches_as_stream(pattern)? {
            Some(matches) => Ok(matches),
            None => Ok(pattern.is_match(&self.read(0, u64::MAX)?)),
        }
    }

    /// `None` where an automaton cannot tell, as for `\b` in text that is not ASCII.
    fn matches_as_stream(&self, pattern: &Regex) -> io::Result<Option<bool>> {
        let automaton = DFA::builder()
            .configure(DFA::config().unicode_word_boundary(true).skip_cache_capacity_check(true))
            .syntax(syntax::Config::new().multi_line(true).utf8(false))
            .thompson(thompson::Config::new().utf8(false))
            .build(pattern.as_str());
        let Ok(automaton) = automaton else { return Ok(None) };
        let mut cache = automaton.create_cache();
        let Ok(mut state) = automaton.start_state(&mut cache, &start::Config::new()) else { return Ok(None) };

        (&self.0).rewind()?;
        for byte in BufReader::new(&self.0).bytes() {
            match automaton.next_state(&mut cache, state, byte?) {
                Ok(next) if next.is_match() || next.is_dead() => return Ok(Some(next.is_match())),
                Ok(next) if !next.is_quit() => state = next,
                _ => return Ok(None),
            }
        }
        Ok(automaton.next_eoi_state(&mut cache, state).ok().map(|last| last.is_match()))
    }

    fn read(&self, from: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&self.0).seek(SeekFrom::Start(from))?;
        (&self.0).take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    proptest::proptest! {
        #[test]
        fn a_stream_matches_as_the_whole_text_does(
            pattern in r"(a|b|é|\^|\$|\\b|\\n|\\A|\\z|\.|\(\?s\)\.\*|a\+|\|){0,4}",
            text in "[abé \n]{0,8}",
        ) {
            let pattern = regex::bytes::RegexBuilder::new(&pattern).multi_line(true).build().unwrap();
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(text.as_bytes()).unwrap();
            proptest::prop_assert_eq!(Captured(file).matches(&pattern).unwrap(), pattern.is_match(text.as_bytes()));
        }
    }
}
