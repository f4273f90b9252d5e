//! Versions as numbers with dots between.

/// A version's numbers, which compare in order.
pub fn numbers(text: &str) -> Option<Vec<u32>> {
    text.split('.').map(|part| part.parse().ok()).collect()
}

/// Every run of digits in a text, such as a file's name or `1.11.1.git.kitware`.
pub fn numbers_in(text: &str) -> Vec<u64> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// A CUDA line, as major and minor: `12.9`, or `12` for 12.0.
pub fn line(text: &str) -> Option<(u32, u32)> {
    match numbers(text)?[..] {
        [major] => Some((major, 0)),
        [major, minor] => Some((major, minor)),
        _ => None,
    }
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
