//! The edge by which ninja has `build.ninja` written again.

use std::collections::BTreeSet;

use crate::base::paths::RootPath;
use crate::configure::layout::Layout;
use crate::plan::aliases;
use crate::plan::graph::Graph;

pub struct Regeneration {
    /// The path of hipgen.
    pub program: String,
    /// What makes it necessary, as ninja names it.
    pub inputs: Vec<String>,
}

impl Regeneration {
    pub fn new(program: &str, watched: &BTreeSet<RootPath>, layout: &Layout, graph: &Graph) -> Self {
        let mut inputs: BTreeSet<String> = watched.iter().map(|path| layout.for_ninja(path).into()).collect();
        inputs.extend(graph.files.keys().cloned());
        inputs.extend([program.to_owned(), layout.settled_mark().into()]);

        // A folder `test` and the target `test` would be one node. This spelling also follows a moved checkout.
        let set_apart = |path: String| {
            let is_target = path == aliases::RUN_TESTS || graph.aliases.contains_key(&path);
            if is_target { format!("/proc/self/cwd/{path}") } else { path }
        };
        Self { program: program.to_owned(), inputs: inputs.into_iter().map(set_apart).collect() }
    }
}
