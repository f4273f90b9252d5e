//! The machine's settings: where the store is, and where packages come from.

#![expect(clippy::disallowed_methods)]

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use rattler_conda_types::ChannelConfig;
use serde::Deserialize;

use super::apt;
use super::disk::Store;
use super::mirror::Address;
use crate::base::error::{Error, IoContext, Result};

pub const CONDA_MIRROR: &str = "HIPGEN_CONDA_MIRROR";
pub const DEBIAN_MIRROR: &str = "HIPGEN_DEBIAN_MIRROR";
pub const DEBIAN_KEYRING: &str = "HIPGEN_DEBIAN_KEYRING";
const TIMEOUT: &str = "HIPGEN_TIMEOUT";

#[derive(Clone, Debug)]
pub struct Settings {
    pub store: PathBuf,
    /// The channel: the folder that holds `linux-64` and `noarch`.
    pub(super) conda: Address,
    /// The archive: the folder that holds `dists` and `pool`.
    pub(super) debian: Option<Address>,
    pub(super) keyring: PathBuf,
    /// How long a server may stall.
    pub(super) timeout: Duration,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct ConfigFile {
    conda_mirror: Option<String>,
    debian_mirror: Option<String>,
    debian_keyring: Option<PathBuf>,
    timeout: Option<u32>,
}

impl Settings {
    /// What is there never changes.
    pub fn is_in_payload(&self, path: &Path) -> bool {
        path.starts_with(Store { root: self.store.clone() }.payloads())
    }

    pub fn from_environment() -> Result<Self> {
        let config = match dirs::config_dir() {
            Some(folder) => read_config(&folder.join("hipgen/config.toml"))?,
            None => ConfigFile::default(),
        };
        let conda = mirror(CONDA_MIRROR, "conda-mirror", config.conda_mirror)?;
        let debian = mirror(DEBIAN_MIRROR, "debian-mirror", config.debian_mirror)?;
        let keyring = path_variable(DEBIAN_KEYRING).or(config.debian_keyring);
        Ok(Self {
            store: store()?,
            conda: conda.map_or_else(default_channel, Ok)?,
            debian: debian.or_else(|| apt::debian_mirror(Path::new("/etc/apt"))),
            keyring: keyring.unwrap_or_else(|| "/usr/share/keyrings/debian-archive-keyring.gpg".into()),
            timeout: timeout(config.timeout)?,
        })
    }

    pub(super) fn debian_mirror(&self) -> Result<&Address> {
        self.debian.as_ref().ok_or_else(|| {
            Error::new("this machine names no mirror of Debian's archive").help(format!(
                "set `{DEBIAN_MIRROR}` to one, or run `hipgen update` to look in conda-forge again"
            ))
        })
    }
}

fn text_variable(name: &str) -> Option<String> {
    path_variable(name).map(|value| value.to_string_lossy().into_owned())
}

fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn store() -> Result<PathBuf> {
    let store = path_variable("HIPGEN_HOME").or_else(|| Some(dirs::cache_dir()?.join("hipgen")));
    let store = store.ok_or_else(|| {
        Error::new("there is no home folder to keep payloads in").help("set `HIPGEN_HOME` to a folder")
    })?;
    Ok(std::path::absolute(&store).cannot("find", &store)?.components().collect())
}

fn mirror(variable: &str, key: &str, configured: Option<String>) -> Result<Option<Address>> {
    match text_variable(variable) {
        Some(text) => Address::parse(&text, &format!("`{variable}`")).map(Some),
        None => configured.map(|text| Address::parse(&text, &format!("`{key}` in config.toml"))).transpose(),
    }
}

fn default_channel() -> Result<Address> {
    let alias = ChannelConfig::default_with_root_dir(PathBuf::new()).channel_alias;
    Ok(Address::parse(alias.as_str(), "the default channel")?.join("conda-forge"))
}

fn timeout(configured: Option<u32>) -> Result<Duration> {
    let seconds = text_variable(TIMEOUT).map_or(configured.or(Some(30)), |text| text.parse().ok());
    match seconds {
        Some(seconds @ 1..) => Ok(Duration::from_secs(seconds.into())),
        _ => Err(Error::new(format!("`{TIMEOUT}`, or `timeout` in config.toml, is not a number of seconds"))
            .help("write a whole number, 1 or more")),
    }
}

/// Errors give the line's number and not its text, which may hold credentials.
fn read_config(path: &Path) -> Result<ConfigFile> {
    let text = match fs::read_to_string(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(ConfigFile::default()),
        text => text.cannot("read", path)?,
    };
    toml::from_str(&text).map_err(|cause| {
        let before = &text.as_bytes()[..cause.span().map_or(0, |span| span.start)];
        let line = before.iter().filter(|byte| **byte == b'\n').count() + 1;
        let unknown_key = cause.message().starts_with("unknown field");
        let cause = if unknown_key { "has an unknown key" } else { "is not `key = value` with a value of the key's type" };
        Error::io("read", path, format!("line {line} {cause}"))
            .help("the keys are `conda-mirror`, `debian-mirror` and `debian-keyring` (strings), and `timeout` (seconds)")
    })
}
