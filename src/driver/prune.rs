//! Removes what ninja once built and no edge makes now.
//!
//! Left in place, a generated header would still be found, a removed program would still run, and an old object
//! would pass for that of a source that takes the old one's name.

use std::collections::HashSet;
use std::fs;

use crate::configure::layout::Layout;
use crate::plan::Resolved;
use crate::plan::graph::{Edge, Graph};

pub fn dead_outputs(layout: &Layout, builds: &[Resolved], graph: &Graph) {
    let log = layout.ninja_log();
    let Ok(log) = fs::read_to_string(log) else { return };

    // Every version of the log has the output in its fourth column.
    let mut dead: HashSet<&str> = log.lines().filter_map(|line| line.split('\t').nth(3)).collect();
    for output in graph.edges.iter().flat_map(Edge::every_output) {
        dead.remove(output.as_str());
    }

    // The builds that are not selected keep theirs.
    let folders: Vec<String> =
        builds.iter().map(|it| format!("{}/", layout.build_dir(&it.build.name))).collect();
    dead.retain(|path| folders.iter().any(|folder| path.starts_with(folder)) && !path.contains("/../"));

    for path in dead {
        let file = layout.ninja_dir.join(path);
        if fs::remove_file(&file).is_ok() {
            // An empty folder would be in the way of a new output of its name.
            file.ancestors().skip(1).try_for_each(fs::remove_dir).ok();
        }
    }
}
