//! Compiles the globs that users write.

use globset::{GlobBuilder, GlobMatcher, GlobSet};

use super::error::{Error, Result};

/// `*` does not match `/`. `pattern` is the part of `text` that is to be matched.
pub fn for_paths(text: &str, pattern: &str) -> Result<GlobMatcher> {
    compile(text, GlobBuilder::new(pattern).literal_separator(true))
}

pub fn for_names(pattern: &str) -> Result<GlobMatcher> {
    compile(pattern, &GlobBuilder::new(pattern))
}

/// `text` is what the user wrote.
fn compile(text: &str, builder: &GlobBuilder) -> Result<GlobMatcher> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::new(format!("`{text}` is not a valid glob: {cause}"))
            .help("globs take `*`, `**`, `?`, `[abc]` and `{a,b}`; write `[[]` for a literal `[`")
    };
    let glob = builder.build().map_err(|cause| invalid(cause.kind()))?;

    // A set reports braces that nest too deeply, where a matcher panics.
    if glob.glob().contains('{') {
        GlobSet::new([&glob]).map_err(|_| invalid(&"it has too many braces"))?;
    }
    Ok(glob.compile_matcher())
}

#[cfg(test)]
mod tests {
    #[test]
    fn deep_braces_are_an_error() {
        let nested = |depth| super::for_names(&("{a,b".repeat(depth) + &"}".repeat(depth)));
        assert!(nested(3).unwrap().is_match("bba"));
        assert!(nested(90).unwrap_err().message().ends_with("it has too many braces"));
    }
}
