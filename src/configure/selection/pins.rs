//! The pins of `[payloads]`.

use std::collections::BTreeMap;

use crate::base::error::{Place, Result};
use crate::base::paths;
use crate::catalog::{Pin, payloads};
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
        pins.insert(name.to_string(), (pin, Some(manifest.place(written))));
    }
    Ok(pins)
}

pub fn check_name(manifest: &Manifest, name: &At<String>) -> Result<()> {
    match payloads::names().contains(&name.as_str()) {
        true => Ok(()),
        false => {
            Err(manifest.error(name, format!("unknown payload `{name}`")).suggest(name, payloads::names()))
        }
    }
}
