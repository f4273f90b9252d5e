//! Ninja's log, which holds many runs and marks the start of none.

use std::collections::HashMap;

use itertools::Itertools;

/// File times follow the kernel's tick, so they lag ninja's clock by up to this many milliseconds.
const TICK: i64 = 10;

/// Times are in milliseconds.
#[derive(Debug, PartialEq)]
pub struct LogEntry<'a> {
    pub output: &'a str,
    /// From the start of its run.
    pub start: u32,
    pub end: u32,
    /// A file time: of the command's start since ninja 1.12, and of its output before that or under `restat`.
    stamp: i64,
}

/// The entries of the newest run, in the order in which they ended. `None` if the text is not a ninja log.
///
/// Ninja reorders the log when it compacts it, so runs are told apart by the time at which each began.
pub fn last_run<'a>(text: &'a str, is_restat: impl Fn(&str) -> bool) -> Option<Vec<LogEntry<'a>>> {
    let mut lines = text.lines();
    let version: u32 = lines.next()?.strip_prefix("# ninja log v")?.parse().ok()?;
    let newest: HashMap<&str, LogEntry> =
        lines.filter_map(parse).map(|entry| (entry.output, entry)).collect();

    let began = |entry: &LogEntry| {
        let stamps_start = version >= 6 && !is_restat(entry.output);
        entry.stamp - i64::from(if stamps_start { entry.start } else { entry.end })
    };
    let ended_after = |time: i64| move |entry: &LogEntry| began(entry) + i64::from(entry.end) + TICK >= time;

    // A busy machine delays some stamps, so the median has the last word.
    let latest = newest.values().map(began).max().unwrap_or_default();
    let guesses = newest.values().filter(|it| ended_after(latest)(it)).map(began).sorted().collect_vec();
    let median = guesses.get(guesses.len() / 2).copied().unwrap_or_default();

    let run = newest.into_values().filter(ended_after(median));
    Some(run.sorted_by_key(|entry| (entry.end, entry.start, entry.output)).collect())
}

/// A line that a killed ninja left unfinished gives nothing.
fn parse(line: &str) -> Option<LogEntry<'_>> {
    let (start, end, nanoseconds, output, _command) = line.split('\t').collect_tuple()?;
    let (start, end, stamp) = (start.parse().ok()?, end.parse().ok()?, nanoseconds.parse::<i64>().ok()?);
    (start <= end).then_some(LogEntry { output, start, end, stamp: stamp / 1_000_000 })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outputs(version: u32, entries: &[(u32, u32, i64, &str)]) -> Vec<String> {
        let line =
            |(start, end, ms, name): &(_, _, _, _)| format!("{start}\t{end}\t{ms}000000\t{name}\tab\n");
        let text = format!("# ninja log v{version}\n{}7\t9", entries.iter().map(line).join(""));
        last_run(&text, |name| name == "restat").unwrap().iter().map(|it| it.output.to_owned()).collect()
    }

    #[test]
    fn a_long_run_after_a_short_one_stands_alone() {
        let log = [(0, 100, 5000, "old"), (0, 9000, 5200, "a"), (9000, 9100, 14_200, "b")];
        assert_eq!(outputs(7, &log), ["a", "b"]);
    }

    #[test]
    fn the_order_of_lines_does_not_matter() {
        let log = [(300, 400, 9300, "b"), (0, 800, 5000, "old"), (0, 300, 9300, "restat")];
        assert_eq!(outputs(7, &log), ["restat", "b"]);
    }

    #[test]
    fn a_late_stamp_does_not_cut_off_the_start() {
        let log = [(0, 20, 9000, "a"), (20, 700, 9520, "late"), (700, 800, 9700, "b"), (800, 900, 9800, "c")];
        assert_eq!(outputs(7, &log), ["a", "late", "b", "c"]);
    }

    #[test]
    fn an_old_ninja_stamps_the_end() {
        let log = [(0, 100, 5100, "old"), (0, 50, 5250, "a"), (0, 9000, 14_200, "b")];
        assert_eq!(outputs(5, &log), ["a", "b"]);
    }

    #[test]
    fn other_text_is_no_log() {
        assert_eq!(last_run("0\t1\t2\ta\tb\n", |_| false), None);
    }
}
