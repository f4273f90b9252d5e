//! The pins of `[payloads]`.

use std::collections::BTreeMap;

use crate::base::error::{Error, Place, Result};
use crate::base::{paths, version};
use crate::catalog::payloads::ROCM;
use crate::catalog::releases::NEWEST_ROCM;
use crate::catalog::{Pin, payloads, real_names};
use crate::manifest::{At, Manifest, PayloadSource, Shape, Value};

pub fn resolve(manifest: &Manifest, root: &str) -> Result<BTreeMap<String, (Pin, Option<Place>)>> {
    let mut pins = BTreeMap::new();
    for (name, written) in &manifest.payloads {
        check_name(manifest, name)?;
        let pin = match &written.value {
            Shape::Scalar(version @ (Value::Text(_) | Value::Integer(_)))
            | Shape::Table(PayloadSource { version: Some(version), path: None, url: None, sha256: None }) => {
                Pin::Version(version.to_string())
            }
            Shape::Table(PayloadSource { version: None, path: Some(path), url: None, sha256: None }) => {
                Pin::Path(paths::join(root, path).into())
            }
            Shape::Table(PayloadSource {
                version: None,
                path: None,
                url: Some(url),
                sha256: Some(sha256),
            }) => Pin::Url { url: url.clone(), sha256: sha256.to_ascii_lowercase() },
            _ => {
                return Err(manifest
                    .error(written, format!("this is not a pin of `{name}`"))
                    .help(r#"write a version, `{ path = "…" }`, or `{ url = "…", sha256 = "…" }`"#));
            }
        };
        let place = manifest.place(written);
        let pin = checked(name, pin).map_err(|error| error.at(&place))?;
        pins.insert(name.to_string(), (pin, Some(place)));
    }
    Ok(pins)
}

/// `rocm` sets several parts to one release, so it takes no range, folder or address.
pub fn checked(name: &str, pin: Pin) -> Result<Pin> {
    if name != ROCM {
        return Ok(pin);
    }

    let error = Error::new(format!("`{ROCM}` is a release of ROCm, such as \"{NEWEST_ROCM}\" or \"6.4.3\""));
    let Pin::Version(text) = pin else {
        return Err(error.help("for a ROCm in a folder, write `toolkit = \"DIR\"` under [toolchain.amd]"));
    };
    let release = text.trim().trim_end_matches(".*");
    if !version::is_prefix(release) {
        let error = error.note("all parts must be of one release, so it takes no range");
        return Err(error.help(format!("write `{ROCM} = \"{NEWEST_ROCM}\"`")));
    }
    Ok(Pin::Version(release.to_owned()))
}

pub fn check_name(manifest: &Manifest, name: &At<String>) -> Result<()> {
    if payloads::names().contains(&name.as_str()) {
        return Ok(());
    }
    let error = manifest.error(name, format!("unknown payload `{name}`"));
    Err(real_names::suggest_payload(error, name, payloads::names()))
}
