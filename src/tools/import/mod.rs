//! Describes an old build as targets, from what it really does: its compile commands, or CMake's model of it.

mod cmake;
mod compdb;
mod ctest;
mod factoring;
mod flags;
mod links;
mod old_build;
mod patterns;
mod places;
mod targets;
mod test_runs;
mod writing;

use std::path::Path;

use crate::base::error::{Error, IoContext, Result};
use crate::base::paths;
use crate::tools::scaffold::{Proposal, Summary};
use places::Locations;

const DATABASE: &str = "compile_commands.json";

/// `root` is the manifest's folder. `from` is a compilation database, a folder with one, or CMake's build folder.
pub fn describe(root: &Path, from: &Path, project: &str) -> Result<Proposal> {
    let from = from.canonicalize().cannot("open", from).map_err(|error| {
        error.help("give a configured CMake build folder, or a `compile_commands.json` such as `bear -- make` writes")
    })?;
    let mut summary = Summary::default().in_full();

    let old = if from.join(cmake::CACHE).is_file() {
        cmake::read(&from, &mut summary)?
    } else if from.ends_with(cmake::CACHE) {
        cmake::read(from.parent().unwrap_or(&from), &mut summary)?
    } else if from.is_dir() && !from.join(DATABASE).is_file() {
        return Err(Error::new(format!("`{}` has no `{}` or `{DATABASE}`", from.display(), cmake::CACHE))
            .help("configure it first with `cmake -B DIR`, or record the build with `bear -- make`"));
    } else {
        compdb::read(&if from.is_dir() { from.join(DATABASE) } else { from.clone() })?
    };

    let places = Locations::new(&paths::text(root)?, old.build_dir.as_deref());
    let version = old.version.clone();
    let mut project = targets::translate(old, &places, project, &mut summary)?;
    if project.targets.is_empty() {
        let error = Error::new(format!("`{}` builds no source of `{}`", from.display(), root.display()));
        let error = summary.left_out().fold(error, |error, line| error.note(format!("left out {line}")));
        return Err(error.help("run this in the folder of the sources, or name that with `-C`"));
    }

    factoring::factor(&mut project);
    Ok(Proposal {
        tables: writing::tables(&project, root, &mut summary),
        accel: project.accel,
        version,
        summary,
    })
}
