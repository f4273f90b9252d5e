//! Addresses of files. They may hold credentials, so only their redacted form can be printed.

use std::fmt::{self, Debug, Display};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use url::Url;

use crate::base::error::{Error, Result};

#[derive(Clone)]
pub struct Address(Url);

impl Address {
    /// Reads a URL or an absolute path. `what` names the setting, since the text may be secret.
    pub fn parse(text: &str, what: &str) -> Result<Self> {
        let url = Url::from_file_path(text).ok().or_else(|| Url::parse(text).ok());
        match url {
            Some(url) if matches!(url.scheme(), "http" | "https") || is_folder_url(&url) => Ok(Self(url)),
            _ => Err(Error::new(format!("{what} is not an address that hipgen can read"))
                .help("write an `https://`, `http://` or `file:///` URL, or an absolute path")),
        }
    }

    pub fn join(&self, relative: &str) -> Self {
        let mut url = self.0.clone();
        url.path_segments_mut()
            .expect("`parse` admits only URLs with paths")
            .pop_if_empty()
            .extend(relative.split('/'));
        Self(url)
    }

    /// The path, if the address is on this machine.
    pub fn local(&self) -> Option<PathBuf> {
        if self.0.scheme() == "file" { self.0.to_file_path().ok() } else { None }
    }

    pub fn file_name(&self) -> &str {
        Path::new(self.0.path()).file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn with_credentials(&self) -> Url {
        self.0.clone()
    }
}

fn is_folder_url(url: &Url) -> bool {
    url.scheme() == "file" && url.to_file_path().is_ok()
}

/// Leaves out the user, the password, the query and conda's `/t/TOKEN`.
impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(path) = self.local() {
            return write!(f, "{}", path.display());
        }
        let segments = self.0.path().split('/').tuple_windows();
        let path = segments.map(|(before, segment)| if before == "t" { "***" } else { segment }).join("/");
        write!(f, "{}/{path}", self.0.origin().ascii_serialization())
    }
}

impl Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_never_shown() {
        let mirror =
            Address::parse("https://me:secret@m.example:8/t/secret/forge/?key=secret", "it").unwrap();
        assert_eq!(
            mirror.join("noarch/a.conda").to_string(),
            "https://m.example:8/t/***/forge/noarch/a.conda"
        );
        let refusal = Address::parse("ftp://me:secret@m.example", "the mirror").unwrap_err();
        assert!(!refusal.to_string().contains("secret"));
    }

    #[test]
    fn a_path_and_its_url_are_the_same_folder() {
        for text in ["/srv/my mirror", "file:///srv/my%20mirror/"] {
            let file = Address::parse(text, "it").unwrap().join("pool/a+b.deb");
            assert_eq!(file.local().unwrap(), Path::new("/srv/my mirror/pool/a+b.deb"));
        }
    }
}
