//! Tables for a terminal.

use itertools::Itertools;

/// A line for each row. The first `numbers` columns align to the right.
pub fn aligned(rows: &[Vec<String>], numbers: usize) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths = (0..rows.first().map_or(0, Vec::len)).map(width).collect_vec();
    let cell = |(column, (text, width)): (usize, (&String, &usize))| {
        if column < numbers { format!("{text:>width$}") } else { format!("{text:width$}") }
    };
    let line = |row: &Vec<String>| row.iter().zip(&widths).enumerate().map(cell).join("  ");
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
}
