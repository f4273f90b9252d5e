//! Checking a signed release file with the programs that apt itself uses: `gpgv`, or `sqv` since Debian 13.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::base::env::DEBIAN_KEYRING;
use crate::base::error::{Error, IoContext, Result};

/// The signed text alone if a key of the keyring signed it, and else why it cannot be trusted.
pub fn signed_text(message: &Path, keyring: &Path) -> Result<Result<String, &'static str>> {
    if !fs::read(message).cannot("read", message)?.starts_with(b"-----BEGIN PGP SIGNED MESSAGE") {
        return Ok(Err("it is not a signed message"));
    }

    let keys = fs::read(keyring).and_then(dearmored).map_err(|cause| {
        Error::io("read Debian's archive keyring", keyring, cause).help(format!(
            "install the package `debian-archive-keyring`, or name its file in `{DEBIAN_KEYRING}`"
        ))
    })?;
    let scratch = tempfile::tempdir().cannot("create a folder for", message)?;
    let (keyring, text) = (scratch.path().join("keyring.gpg"), scratch.path().join("text"));
    fs::write(&keyring, keys).cannot("write", &keyring)?;

    let run = |program: &str, options: &[&str]| {
        let mut command = Command::new(program);
        command.args(options).arg("--keyring").arg(&keyring).arg("--output").arg(&text).arg(message);
        command.env("GNUPGHOME", scratch.path()).stdin(Stdio::null()).output()
    };
    let is_signed = if let Ok(gpgv) = run("gpgv", &["--status-fd", "1"]) {
        // It fails for any signature by an unknown key, and Debian signs with several.
        let status = String::from_utf8_lossy(&gpgv.stdout);
        let count = |word: &str| status.lines().filter(|line| line.split(' ').nth(1) == Some(word)).count();
        count("GOODSIG") > 0 && count("BADSIG") == 0 && count("PLAINTEXT") <= 1
    } else if let Ok(sqv) = run("sqv", &["--cleartext"]) {
        sqv.status.success()
    } else {
        return Err(Error::new("there is no `gpgv` or `sqv` to check the signature of Debian's index")
            .help("install one of them"));
    };

    if !is_signed {
        return Ok(Err("its signature matches no key of Debian's archive keyring"));
    }
    fs::read_to_string(&text).cannot("read", &text).map(Ok)
}

/// `gpgv` reads no keys in the text form.
fn dearmored(keyring: Vec<u8>) -> io::Result<Vec<u8>> {
    if !keyring.trim_ascii_start().starts_with(b"-----BEGIN PGP") {
        return Ok(keyring);
    }
    let mut keys = Vec::new();
    for block in String::from_utf8_lossy(&keyring).split("-----BEGIN PGP").skip(1) {
        let body = block.lines().map(str::trim).skip_while(|line| !line.is_empty());
        let body: String = body.take_while(|line| !line.starts_with(['=', '-'])).collect();
        keys.extend(BASE64_STANDARD.decode(body).map_err(io::Error::other)?);
    }
    Ok(keys)
}
