//! Removes what ninja once built and no edge makes now.
//!
//! Left in place, a generated header would still be found, a removed program would still run, and an old object
//! would pass for that of a source that takes the old one's name.

use std::collections::HashSet;
use std::fs;

use super::Generation;
use crate::plan::graph::Graph;

impl Generation {
    pub(super) fn prune(&self, graph: &Graph) {
        let layout = &self.invocation.layout;
        let Ok(log) = fs::read_to_string(layout.on_disk(&layout.state_dir()).join(".ninja_log")) else {
            return;
        };
        // Every version of the log has the output in its fourth column.
        let mut dead: HashSet<&str> = log.lines().filter_map(|line| line.split('\t').nth(3)).collect();
        for edge in &graph.edges {
            for output in edge.more.iter().flat_map(|more| &more.outputs).chain([&edge.output]) {
                dead.remove(output.as_str());
            }
        }
        // The builds that are not selected keep theirs.
        let folders: Vec<String> =
            self.builds.iter().map(|it| format!("{}/", layout.build_dir(&it.build.name))).collect();
        let is_selected = |path: &&str| folders.iter().any(|folder| path.starts_with(folder));
        for path in dead.into_iter().filter(is_selected).filter(|path| !path.contains("/../")) {
            let file = layout.ninja_dir.join(path);
            if fs::remove_file(&file).is_ok() {
                // An empty folder would be in the way of a new output of its name.
                file.ancestors().skip(1).try_for_each(fs::remove_dir).ok();
            }
        }
    }
}
