//! Which profiles a profile inherits.

use crate::base::error::{Error, Place, Result};
use crate::base::limits;
use crate::manifest::Manifest;

/// Each built-in profile and its parent.
pub const BUILT_IN: [(&str, Option<&str>); 6] = [
    ("release", None),
    ("devel", None),
    ("strict", Some("devel")),
    ("hostdebug", None),
    ("debug", None),
    ("sanitize", Some("hostdebug")),
];

/// `name`, then its ancestors. With no `place`, the name is from the command line.
pub fn lineage(manifest: &Manifest, name: &str, place: Option<Place>) -> Result<Vec<String>> {
    let mut lineage: Vec<String> = Vec::new();
    let mut next = Some((name, place));
    while let Some((name, place)) = next {
        if lineage.iter().any(|seen| seen == name) {
            return Err(Error::new(format!("profile `{name}` inherits from itself"))
                .at(place.as_ref())
                .help("inherit from a built-in profile, such as `release`"));
        }
        if lineage.len() > limits::NESTING {
            return Err(Error::new(format!("profiles inherit deeper than {}", limits::NESTING))
                .at(place.as_ref())
                .help("inherit from a built-in profile, such as `release`"));
        }
        let built_in = BUILT_IN.iter().find(|(known, _)| *known == name);
        let written = manifest.profile.get(name).map(|table| table.profile.inherits.as_ref());
        next = match (built_in, written) {
            (Some(_), Some(Some(parent))) => {
                return Err(manifest
                    .error(parent, format!("`{name}` is built in, so it cannot inherit"))
                    .help("remove `inherits`, or give the profile a name of your own"));
            }
            (Some((_, parent)), _) => parent.map(|parent| (parent, None)),
            (None, Some(Some(parent))) => Some((parent.as_str(), Some(manifest.place(parent)))),
            (None, Some(None)) => Some(("release", None)),
            (None, None) => {
                let known =
                    BUILT_IN.iter().map(|(name, _)| *name).chain(manifest.profile.keys().map(AsRef::as_ref));
                let error = Error::new(format!("unknown profile `{name}`")).suggest(name, known);
                return Err(if place.is_some() { error.at(place.as_ref()) } else { error.usage() });
            }
        };
        lineage.push(name.to_owned());
    }
    Ok(lineage)
}
