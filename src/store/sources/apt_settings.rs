//! Finding Debian's archive among apt's sources.

use std::fs;
use std::path::{Path, PathBuf};

use deb822_fast::Deb822;
use itertools::Itertools;

use crate::store::mirror::Address;

/// The codenames of the suites that may hold a ROCm which is new enough.
pub const CODENAMES: &[&str] = &["forky", "trixie", "duke", "sid"];

/// Further suites that only Debian's main archive has. Its security archive adds `-security` to them.
const OTHER_SUITES: &[&str] = &["bullseye", "bookworm", "oldstable", "stable", "testing", "unstable"];

struct AptLine {
    uri: String,
    suite: String,
    keyring: Option<String>,
}

/// The first source under `apt` (`/etc/apt`) that is Debian's archive.
pub fn debian_mirror(apt: &Path) -> Option<Address> {
    let parts = fs::read_dir(apt.join("sources.list.d")).into_iter().flatten().flatten();
    let files = [apt.join("sources.list")].into_iter().chain(parts.map(|part| part.path()).sorted());
    files.flat_map(|file| sources_in(&file)).filter(is_debian).find_map(|source| address(&source.uri))
}

fn sources_in(file: &Path) -> Vec<AptLine> {
    let text = fs::read_to_string(file).unwrap_or_default();
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("list") => text.lines().filter_map(one_line).collect(),
        Some("sources") => paragraphs(&text),
        _ => Vec::new(),
    }
}

/// Reads `deb [OPTION=VALUE …] URI SUITE COMPONENT…`.
fn one_line(line: &str) -> Option<AptLine> {
    let (kind, rest) = line.trim().split_once(char::is_whitespace)?;
    let rest = rest.trim_start();
    let (options, rest) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("", rest));
    let (uri, suite) = rest.split_whitespace().map(str::to_owned).next_tuple()?;
    let keyring = options.split_whitespace().find_map(|option| option.strip_prefix("signed-by="));
    (kind == "deb").then(|| AptLine { uri, suite, keyring: keyring.map(str::to_owned) })
}

fn paragraphs(text: &str) -> Vec<AptLine> {
    let text = text.lines().filter(|line| !line.starts_with('#')).join("\n");
    let mut sources = Vec::new();
    for paragraph in text.parse::<Deb822>().into_iter().flatten() {
        let words = |field| paragraph.get(field).unwrap_or_default().split_whitespace();
        if words("Types").contains(&"deb") && !words("Enabled").contains(&"no") {
            let keyring = paragraph.get("Signed-By").map(str::to_owned);
            sources.extend(words("URIs").cartesian_product(words("Suites")).map(|(uri, suite)| AptLine {
                uri: uri.to_owned(),
                suite: suite.to_owned(),
                keyring: keyring.clone(),
            }));
        }
    }
    sources
}

/// Other publishers reuse Debian's suite names, but sign with keys of their own.
fn is_debian(source: &AptLine) -> bool {
    let keyed_as_debian = match &source.keyring {
        Some(keyring) => keyring.contains("debian-archive"),
        None => source.uri.contains("debian"),
    };
    keyed_as_debian && CODENAMES.iter().chain(OTHER_SUITES).contains(&source.suite.as_str())
}

/// Cloud images name a file that lists the mirrors.
fn address(uri: &str) -> Option<Address> {
    let Some(list) = uri.strip_prefix("mirror+file:").map(PathBuf::from) else {
        return Address::parse(uri, "apt's source").ok();
    };
    let list = fs::read_to_string(list).ok()?;
    list.lines().find_map(|line| Address::parse(line.split_whitespace().next()?, "apt's mirror").ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mirror_of(files: &[(&str, &str)]) -> Option<String> {
        let apt = tempfile::tempdir().unwrap();
        fs::create_dir(apt.path().join("sources.list.d")).unwrap();
        for (name, text) in files {
            fs::write(apt.path().join(name), text).unwrap();
        }
        debian_mirror(apt.path()).map(|mirror| mirror.to_string())
    }

    const OTHERS: &str = "# deb http://old.example/debian bookworm main\n\
        deb [arch=amd64 signed-by=/keys/vendor.gpg] https://vendor.example/linux/debian bookworm stable\n\
        deb https://browser.example/deb stable main\n\
        deb http://m.example/debian-security bookworm-security main\n\
        deb-src http://src.example/debian bookworm main\n";

    #[test]
    fn other_publishers_are_passed_over() {
        assert_eq!(mirror_of(&[("sources.list", OTHERS)]), None);
        let ours = ("sources.list.d/z.list", "deb [ arch=amd64 ] http://m.example/debian trixie main");
        assert_eq!(mirror_of(&[("sources.list", OTHERS), ours]).unwrap(), "http://m.example/debian");
    }

    #[test]
    fn deb822_sources_are_read() {
        let text = "Types: deb\nEnabled: no\nURIs: http://off.example/debian\nSuites: sid\n\n\
            Types: deb deb-src\n# a comment\nURIs: http://m.example/d\nSuites: bookworm-updates bookworm\n\
            Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg\n";
        assert_eq!(mirror_of(&[("sources.list.d/debian.sources", text)]).unwrap(), "http://m.example/d");
    }
}
