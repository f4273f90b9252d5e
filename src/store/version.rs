//! Version requirements.

use rattler_conda_types::{ParseStrictness, Version, VersionSpec};

pub use crate::base::version::{is_prefix, leading, starts_with};

/// Reads a requirement. A bare version is a prefix: "21.1" admits 21.1.8 and not 21.10.
pub fn spec(text: &str) -> Option<VersionSpec> {
    let text = if is_prefix(text) { format!("{text}.*") } else { text.to_owned() };
    // To conda, a word such as "latest" is a version.
    let plausible = text.starts_with(|first: char| first.is_ascii_digit() || "*<>=!~".contains(first));
    if !plausible {
        return None;
    }
    VersionSpec::from_str(&text, ParseStrictness::Lenient).ok()
}

pub fn admits(spec: &VersionSpec, version: &str) -> bool {
    version.parse::<Version>().is_ok_and(|version| spec.matches(&version))
}
