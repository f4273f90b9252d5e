//! Commands as lists of words.

use crate::base::error::{Error, Result};

/// A `Vec<String>` from literals and formatted text alike.
macro_rules! words {
    ($($word:expr),* $(,)?) => { Vec::<String>::from([$(ToString::to_string(&$word)),*]) };
}

/// One word, quoted for a POSIX shell.
pub fn quote(word: &str) -> std::borrow::Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-+=/.,:@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into();
    }
    shlex::try_quote(word).expect("the manifest's reader refuses NUL, and argv and paths cannot hold it")
}

pub fn one_line(word: String) -> Result<String> {
    if word.contains(['\n', '\r']) {
        let error = Error::new("ninja cannot carry a line break in a command");
        return Err(error.help("remove it, or write `\\\\n`"));
    }
    Ok(word)
}

/// One short word that stands for a list.
/// It names the store's folders, so it must not change.
pub fn fingerprint<S: AsRef<[u8]>>(words: impl IntoIterator<Item = S>) -> String {
    let mut hasher = blake3::Hasher::new();
    for word in words {
        hasher.update(word.as_ref()).update(b"\0");
    }
    hasher.finalize().to_hex()[..16].to_owned()
}
