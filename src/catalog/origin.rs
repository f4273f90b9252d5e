//! Where a dependency's sources are fetched from.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use regex::Regex;

/// The user and password of an HTTP address, or the password of any other.
static CREDENTIALS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(https?://)[^/\s]*@|(://[^/:@\s]*):[^/\s]*(@)").expect("it is valid"));

/// An address may hold credentials. Only `address()` may be shown or stored.
#[derive(Clone)]
pub enum Origin {
    /// A `repository` that is a relative path starts at the root project's folder.
    Git {
        repository: String,
        reference: Reference,
    },
    Archive {
        url: String,
        sha256: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reference {
    Tag(String),
    Branch(String),
    Rev(String),
    /// The repository's default branch.
    Head,
}

impl Origin {
    pub fn address(&self) -> String {
        match self {
            Self::Git { repository, .. } => without_credentials(repository),
            Self::Archive { url, .. } => without_credentials(url.split('?').next().unwrap_or(url)),
        }
    }

    pub fn has_credentials(&self) -> bool {
        let (Self::Git { repository: text, .. } | Self::Archive { url: text, .. }) = self;
        self.address() != *text
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Git { reference, .. } => write!(f, "{reference} of {}", self.address()),
            Self::Archive { .. } => f.write_str(&self.address()),
        }
    }
}

/// As `hip.lock` has it.
impl Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tag(name) => write!(f, "tag {name}"),
            Self::Branch(name) => write!(f, "branch {name}"),
            Self::Rev(name) => write!(f, "rev {name}"),
            Self::Head => f.write_str("HEAD"),
        }
    }
}

/// Any text, with the credentials of each address in it left out.
pub fn without_credentials(text: &str) -> String {
    CREDENTIALS.replace_all(text, "$1$2$3").into_owned()
}

/// Whether git takes it for a path, and not for a URL or for `host:path`.
pub fn is_git_path(repository: &str) -> bool {
    !repository.split('/').next().unwrap_or_default().contains(':')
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
}
