//! Kernels' resources for the terminal.

use itertools::Itertools;

use super::Kernel;
use crate::base::columns;

const HEADINGS: [&str; 7] = ["gpu", "registers", "spills", "shared", "scratch", "occupancy", "kernel"];

/// A part for each source of each build. Names come last, since a template's may be longer than a line.
pub fn table(kernels: &[Kernel]) -> String {
    let rows =
        [HEADINGS.map(str::to_owned).to_vec()].into_iter().chain(kernels.iter().map(row)).collect_vec();
    let mut lines = columns::aligned(&rows, HEADINGS.len() - 1).into_iter();
    let mut text = lines.next().unwrap_or_default() + "\n";

    for ((build, source), part) in &kernels.iter().zip(lines).chunk_by(|(it, _)| (&it.build, &it.source)) {
        let source = if source.is_empty() { "a library from elsewhere" } else { source };
        text += &format!("\n{source} ({build})\n");
        text.extend(part.map(|(_, line)| line + "\n"));
    }
    text
}

fn row(Kernel { name, arch, resources, .. }: &Kernel) -> Vec<String> {
    let spills = resources.spills.map_or("?".to_owned(), |bytes| bytes.to_string());
    let occupancy = resources.waves.zip(resources.most_waves);
    let occupancy = occupancy.map_or("?".to_owned(), |(waves, most)| format!("{waves}/{most}"));
    words![arch, resources.registers, spills, resources.shared, resources.scratch, occupancy, name]
}
