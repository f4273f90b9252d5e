//! The slowest files, the passes and the critical path, as tables.

use itertools::Itertools;

use super::{TimedStep, seconds, slowest, summary, total};
use crate::base::columns;

pub struct TimingTable {
    pub title: String,
    /// The first row names the columns.
    pub rows: Vec<Vec<String>>,
    /// The columns before this one hold numbers.
    pub numbers: usize,
}

/// For a terminal, with the `top` slowest files.
pub fn table(steps: &[TimedStep], top: usize) -> String {
    format!("{}\n{}", summary(steps), tables(steps, top).iter().map(aligned).join(""))
}

pub fn tables(steps: &[TimedStep], top: usize) -> Vec<TimingTable> {
    let all = [files(steps, top), passes(steps), critical_path(steps)];
    all.into_iter().filter(|table| table.rows.len() > 1).collect()
}

fn files(steps: &[TimedStep], top: usize) -> TimingTable {
    let files = slowest(steps.iter().filter(|step| step.source.is_some()), TimedStep::file);
    let mut rows = vec![words!["time", "file", "passes"]];
    rows.extend(files.iter().take(top).map(|(file, time, steps)| {
        let passes = slowest(steps.iter().copied(), |step| &step.pass);
        let passes = passes.iter().map(|(pass, time, _)| format!("{pass} {}", seconds(*time))).join(", ");
        words![seconds(*time), file, passes]
    }));
    TimingTable { title: format!("Slowest files ({} of {})", rows.len() - 1, files.len()), rows, numbers: 1 }
}

fn passes(steps: &[TimedStep]) -> TimingTable {
    let work = total(steps).max(1) as f64;
    let mut rows = vec![words!["time", "share", "steps", "pass", "slowest"]];
    rows.extend(slowest(steps, |step| &step.pass).iter().map(|(pass, time, steps)| {
        let worst = steps.iter().max_by_key(|step| step.duration()).expect("no group is empty");
        let worst = format!("{} ({})", worst.file(), seconds(worst.duration()));
        words![seconds(*time), format!("{:.0}%", *time as f64 * 100.0 / work), steps.len(), pass, worst]
    }));
    TimingTable { title: "Passes".to_owned(), rows, numbers: 3 }
}

fn critical_path(steps: &[TimedStep]) -> TimingTable {
    let path = || steps.iter().filter(|step| step.is_critical);
    let mut rows = vec![words!["time", "pass", "file"]];
    rows.extend(path().map(|step| words![seconds(step.duration()), step.pass, step.file()]));
    TimingTable {
        title: format!("Critical path ({} on any number of cores)", seconds(total(path()))),
        rows,
        numbers: 1,
    }
}

fn aligned(table: &TimingTable) -> String {
    format!("\n{}\n  {}\n", table.title, columns::aligned(&table.rows, table.numbers).join("\n  "))
}
