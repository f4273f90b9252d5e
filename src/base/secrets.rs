//! Keeps the credentials in addresses out of messages and files.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The user and password of an HTTP address, or the password of any other.
static CREDENTIALS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(https?://)[^/\s"]*@|(://[^/:@\s"]*):[^/\s"]*(@)"#).expect("it is valid"));

/// A signed address has its token there.
static QUERY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(https?://[^?\s"']*\?)[^\s"']*"#).expect("it is valid"));

/// Any text, with the credentials of each address in it left out.
pub fn without_credentials(text: &str) -> String {
    CREDENTIALS.replace_all(text, "$1$2$3").into_owned()
}

/// The text with a star for each byte of those and of queries, so that places in it hold.
pub fn masked(text: &str) -> Cow<'_, str> {
    if !text.contains("://") {
        return text.into();
    }

    let stars = |found: &Captures| {
        let start = found.get(1).or(found.get(2)).map_or("", |start| start.as_str());
        let end = if found[0].ends_with('@') { "@" } else { "" };
        format!("{start}{}{end}", "*".repeat(found[0].len() - start.len() - end.len()))
    };
    QUERY.replace_all(&CREDENTIALS.replace_all(text, stars), stars).into_owned().into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_secrets_leave_an_address() {
        for (text, shown) in [
            ("fatal: 'https://me:p@ss@h.example/k.git'", "fatal: 'https://h.example/k.git'"),
            ("https://token@h.example/a@b", "https://h.example/a@b"),
            ("ssh://git:secret@h.example/k", "ssh://git@h.example/k"),
            ("ssh://git@h.example:22/k", "ssh://git@h.example:22/k"),
            ("git@h.example:k.git", "git@h.example:k.git"),
        ] {
            assert_eq!(super::without_credentials(text), shown);
        }
    }

    #[test]
    fn a_mask_keeps_the_length() {
        let text = r#"a = { url = "https://me:pä@h.example/t?k=1", git = "ssh://git:pw@h.example/k" }"#;
        let shown = r#"a = { url = "https://******@h.example/t?***", git = "ssh://git***@h.example/k" }"#;
        assert_eq!(super::masked(text), shown);
    }
}
