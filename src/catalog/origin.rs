//! Where a dependency's sources are fetched from.

use std::fmt::{self, Display};

use crate::base::secrets::without_credentials;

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

/// Whether git takes it for a path, and not for a URL or for `host:path`.
pub fn is_git_path(repository: &str) -> bool {
    !repository.split('/').next().unwrap_or_default().contains(':')
}
