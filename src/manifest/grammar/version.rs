//! Versions as numbers with dots between.

/// A version's numbers, which compare in order.
pub fn numbers(text: &str) -> Option<Vec<u32>> {
    text.split('.').map(|part| part.parse().ok()).collect()
}

/// A CUDA line, as major and minor: `12.9`, or `12` for 12.0.
pub fn line(text: &str) -> Option<(u32, u32)> {
    match numbers(text)?[..] {
        [major] => Some((major, 0)),
        [major, minor] => Some((major, minor)),
        _ => None,
    }
}
