//! Python's spellings of versions and names.

use itertools::Itertools;
use regex::Regex;

const VERSION: &str = r"(?x) ^v?
    (?:(?<epoch>\d+)!)? (?<release>\d+(?:\.\d+)*)
    (?:[-_.]? (?<stage>alpha|a|beta|b|preview|pre|c|rc) [-_.]? (?<pre>\d*))?
    (?:-(?<bare_post>\d+) | [-_.]? (?:post|rev|r) [-_.]? (?<post>\d*))?
    (?:[-_.]? dev [-_.]? (?<dev>\d*))?
    (?:\+(?<local>[a-z0-9]+(?:[-_.][a-z0-9]+)*))? $";

/// The normal form of a version of PEP 440, if it is one.
pub fn normalize(text: &str) -> Option<String> {
    let text = text.trim().to_lowercase();
    if !text.is_ascii() {
        return None;
    }

    let found = Regex::new(VERSION).expect("it is valid").captures(&text)?;
    let part = |name: &str| found.name(name).map(|part| part.as_str());
    let dotted = |parts: &str| parts.split(['-', '_', '.']).map(without_zeros).join(".");

    let stage = part("stage").map(|stage| match &stage[..1] {
        letter @ ("a" | "b") => letter,
        _ => "rc",
    });
    let pieces = [
        part("epoch").map(without_zeros).filter(|epoch| *epoch != "0").map(|epoch| format!("{epoch}!")),
        part("release").map(dotted),
        stage.zip(part("pre")).map(|(stage, number)| format!("{stage}{}", without_zeros(number))),
        part("bare_post").or(part("post")).map(|number| format!(".post{}", without_zeros(number))),
        part("dev").map(|number| format!(".dev{}", without_zeros(number))),
        part("local").map(|local| format!("+{}", dotted(local))),
    ];
    Some(pieces.into_iter().flatten().collect())
}

/// A number without its leading zeros, where none at all is 0. A word stays as it is.
fn without_zeros(part: &str) -> &str {
    if !part.bytes().all(|byte| byte.is_ascii_digit()) {
        return part;
    }
    Some(part.trim_start_matches('0')).filter(|rest| !rest.is_empty()).unwrap_or("0")
}

/// The normal form of a distribution's or an extra's name, if it is one.
pub fn normalize_name(name: &str) -> Option<String> {
    let is_word = |c: char| c.is_ascii_alphanumeric();
    let is_valid = name.starts_with(is_word)
        && name.ends_with(is_word)
        && name.chars().all(|c| is_word(c) || matches!(c, '-' | '_' | '.'));
    is_valid.then(|| name.split(|c| !is_word(c)).filter(|word| !word.is_empty()).join("-").to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_one_normal_form() {
        for (text, normal) in [
            ("v01.20.0", "1.20.0"),
            ("0!1.0-RC.2", "1.0rc2"),
            ("2!1.0.alpha-1", "2!1.0a1"),
            ("1.0-preview", "1.0rc0"),
            ("1.0-3", "1.0.post3"),
            ("1.0b2_rev-dev", "1.0b2.post0.dev0"),
            ("1.0+CU130_007-0a", "1.0+cu130.7.0a"),
        ] {
            assert_eq!(normalize(text).as_deref(), Some(normal));
        }
        for text in ["", "1.", "one", "1.0-nightly", "1.0+", "１"] {
            assert_eq!(normalize(text), None, "{text}");
        }
        assert_eq!(normalize_name("Fast._Ops").as_deref(), Some("fast-ops"));
        assert_eq!(normalize_name("_ops"), None);
    }
}
