//! Writes `compile_commands.json`.

use std::collections::HashSet;
use std::io::{Result, Write};

use itertools::Itertools;
use serde_json::json;

/// One entry for each file. Of the targets that share a file, the first gives its command.
pub fn write(out: &mut dyn Write, directory: &str, commands: &[(Vec<String>, Vec<String>)]) -> Result<()> {
    let mut seen = HashSet::with_capacity(commands.iter().map(|(_, sources)| sources.len()).sum());
    let mut file = Vec::new();
    out.write_all(b"[")?;
    for (command, sources) in commands {
        let arguments = command.iter().map(|word| json!(word)).join(",");
        let start = format!("\n{{\"directory\":{},\"arguments\":[{arguments},\"-c\",", json!(directory));
        for source in sources {
            let separator: &[u8] = if seen.is_empty() { b"" } else { b"," };
            if seen.insert(source.as_str()) {
                file.clear();
                serde_json::to_writer(&mut file, source.as_str())?;
                [separator, start.as_bytes(), &file, b"],\"file\":", &file, b"}"]
                    .iter()
                    .try_for_each(|it| out.write_all(it))?;
            }
        }
    }
    out.write_all(b"\n]\n")
}
