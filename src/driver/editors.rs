//! What `compile_commands.json` holds.

use crate::configure::layout::Layout;
use crate::plan::{self, Resolved};
use crate::system::headers::HeaderFinder;

/// It declares what kernels use, and a header may count on its includer for that.
const RUNTIME: &str = "hip/hip_runtime.h";

/// Commands up to `-c`, each with its files: the sources, and then the headers of those with device code. An editor
/// would take such a header for plain C++.
pub fn commands(resolved: &Resolved, layout: &Layout) -> Vec<(Vec<String>, Vec<String>)> {
    let mut finder = HeaderFinder::new(layout);
    let (mut of_sources, mut of_headers) = (Vec::new(), Vec::new());

    for (command, sources) in plan::editor_commands(resolved, layout) {
        let folders: Vec<&str> = command.iter().filter_map(|word| word.strip_prefix("-I")).collect();
        for source in sources.iter().filter(|source| source.language.has_device_code()) {
            let headers = finder.new_headers(&source.path, &folders);
            if headers.is_empty() {
                continue;
            }

            let mut more = words!["-Wno-pragma-once-outside-header"];
            if finder.includes(&source.path).iter().any(|header| header.name == RUNTIME) {
                more.extend(words!["-include", RUNTIME]);
            }
            of_headers.push(([command.clone(), more].concat(), headers));
        }
        of_sources.push((command, sources.iter().map(|source| source.path.to_string()).collect()));
    }

    of_sources.append(&mut of_headers);
    of_sources
}
