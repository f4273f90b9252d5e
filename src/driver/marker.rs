//! The file that marks one build's folder as hipgen's. It names the folder, so that a copy is the user's.

use std::fs;
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::files::write_if_changed;
use crate::configure::layout::{Layout, MARKER};

const NAME_LINE: &str = "A copy is left alone, under any name but: ";

/// Marks a build's folder as hipgen's, which it must not do to a folder of the user's.
pub fn claim(layout: &Layout, build: &str) -> Result<()> {
    let folder = layout.on_disk(&layout.build_dir(build));
    let marker = folder.join(MARKER);
    let first_line = format!(
        "`hipgen clean` removes this folder. Its build.ninja knows the one above as `{}`.\n",
        layout.out
    );

    let old = fs::read_to_string(&marker).ok();
    let is_foreign = match &old {
        Some(text) => named_folder(text).is_some_and(|name| name != build),
        None => holds_files(&folder),
    };
    if is_foreign {
        return Err(Error::new(format!("`{}` holds files that hipgen did not write", folder.display()))
            .help("move it away, or build elsewhere with `-B DIR`"));
    }

    // With and without `-B build`, two ninja files would each trust outputs that the other wrote.
    if old.is_some_and(|text| !text.starts_with(&first_line)) {
        return Err(Error::new(format!("`{}` belongs to another `build.ninja`", folder.display()))
            .note("it was built both with `-B` and without")
            .help("run `hipgen clean` first, or give `-B` another folder"));
    }

    let written = write_if_changed(&marker, format!("{first_line}{NAME_LINE}{build}\n"));
    written.map(drop).map_err(|error| error.help("build elsewhere with `-B DIR`"))
}

/// Whether hipgen made this build's folder, under this name.
pub fn is_claimed(layout: &Layout, build: &str) -> bool {
    let folder = layout.build_dir(build);
    let Ok(text) = fs::read_to_string(layout.on_disk(&folder).join(MARKER)) else { return false };
    if let Some(name) = named_folder(&text) {
        return name == build;
    }

    // An earlier release's marker has no name. A folder of its own is one that ninja knows.
    let log = layout.ninja_log();
    let mentions = |file: &Path, before: &str| {
        let text = fs::read_to_string(file).unwrap_or_default();
        text.contains(&format!("{before}{folder}/"))
    };
    mentions(&log, "\t") || mentions(&layout.ninja_file(), " ")
}

fn named_folder(marker: &str) -> Option<&str> {
    marker.lines().find_map(|line| line.strip_prefix(NAME_LINE))
}

/// A run that was killed may have left a temporary file.
fn holds_files(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".hipgen-"))
}
