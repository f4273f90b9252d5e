//! Version requirements, and versions as dotted text.

use rattler_conda_types::{ParseStrictness, Version, VersionSpec};

/// Reads a requirement. A bare version is a prefix: "21.1" admits 21.1.8 and not 21.10.
pub fn spec(text: &str) -> Option<VersionSpec> {
    let text = if is_prefix(text) { format!("{text}.*") } else { text.to_owned() };
    // To conda, a word such as "latest" is a version.
    let plausible = text.starts_with(|first: char| first.is_ascii_digit() || "*<>=!~".contains(first));
    VersionSpec::from_str(&text, ParseStrictness::Lenient).ok().filter(|_| plausible)
}

pub fn admits(spec: &VersionSpec, version: &str) -> bool {
    version.parse::<Version>().is_ok_and(|version| spec.matches(&version))
}

/// Whether it is only numbers with dots between.
pub fn is_prefix(text: &str) -> bool {
    text.split('.').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The first `parts` numbers.
pub fn leading(version: &str, parts: usize) -> &str {
    version.match_indices('.').nth(parts - 1).map_or(version, |(end, _)| &version[..end])
}

pub fn starts_with(version: &str, prefix: &str) -> bool {
    version.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
