//! Makes a folder's name fit for a manifest and for code.

use std::collections::HashSet;
use std::path::{self, Path};

use itertools::Itertools;

use crate::base::error::{IoContext, Result};
use crate::base::paths;
use crate::manifest;

/// The name that was asked for, or else one after the project's folder.
pub fn project_name(asked: Option<&str>, root: &Path) -> Result<String> {
    if let Some(name) = asked {
        manifest::check_name(name).map_err(|error| error.usage())?;
        return Ok(name.to_owned());
    }
    let root = path::absolute(root).cannot("find", root)?;
    Ok(target_name(paths::file_name(&paths::join("/", &root.to_string_lossy()))))
}

/// The nearest valid name of a project or target.
pub fn target_name(text: &str) -> String {
    let pieces = text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let name = pieces.filter(|piece| !piece.is_empty()).join("-");
    if name.is_empty() { "project".to_owned() } else { name }
}

/// Takes `name`, or else the first of `name-2`, `name-3` and so on that is free.
pub fn claim_name(name: &str, taken: &mut HashSet<String>) -> String {
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    let mut candidates = std::iter::once(name.to_owned()).chain(numbered);
    candidates.find(|candidate| taken.insert(candidate.clone())).expect("numbers do not end")
}

/// A target's name as C and Python can spell it.
pub fn identifier(name: &str) -> String {
    let prefix = if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
    format!("{prefix}{}", name.replace('-', "_"))
}

/// A string that a manifest reads back as `text`, with nothing substituted.
pub fn unsubstituted(text: &str) -> toml_edit::Value {
    text.replace("${", "$${").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_name_and_an_identifier() {
        let cases = [
            ("heat_2d", "heat_2d", "heat_2d"),
            ("-my app.v2\"$(x)", "my-app-v2-x", "my_app_v2_x"),
            ("3d-fft", "3d-fft", "_3d_fft"),
            ("流体", "project", "project"),
        ];
        for (folder, name, code) in cases {
            assert_eq!((target_name(folder).as_str(), identifier(name).as_str()), (name, code));
        }
    }
}
