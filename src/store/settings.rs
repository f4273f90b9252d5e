//! The machine's settings: where the store is, and where packages come from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use itertools::Itertools;
use toml::{Spanned, Value};

use super::disk::Store;
use super::mirror::Address;
use super::sources::{self, About};
use crate::base::env;
use crate::base::error::{Error, IoContext, Result, quoted};
use crate::catalog::hosts::{Host, PackageNames};

const KEYRING_KEY: &str = "debian-keyring";
const TIMEOUT_KEY: &str = "timeout";

#[derive(Clone, Debug)]
pub struct Settings {
    pub store: PathBuf,
    pub(super) host: &'static Host,
    /// By the name of the source.
    pub(super) mirrors: BTreeMap<&'static str, MirrorSetting>,
    pub(super) keyring: PathBuf,
    /// How long a server may stall.
    pub(super) timeout: Duration,
}

#[derive(Clone, Debug)]
pub enum MirrorSetting {
    At(Address),
    /// The user wrote `none`.
    Off,
    /// There is no setting, and no default on this machine.
    Unknown,
}

/// The values of `config.toml`, by key.
type Config = BTreeMap<String, Value>;

impl Settings {
    /// What is there never changes.
    pub fn is_in_payload(&self, path: &Path) -> bool {
        path.starts_with(Store { root: self.store.clone() }.payloads())
    }

    pub fn from_environment(host: &'static Host) -> Result<Self> {
        let config = match env::config_dir() {
            Some(folder) => read_config(&folder.join("hipgen/config.toml"))?,
            None => Config::new(),
        };
        let mut mirrors = BTreeMap::new();
        for source in sources::all() {
            let by_default = || source.default_mirror().map_or(MirrorSetting::Unknown, MirrorSetting::At);
            mirrors.insert(source.about().name, mirror(source.about(), &config)?.unwrap_or_else(by_default));
        }
        let keyring = env::DEBIAN_KEYRING.path().or_else(|| Some(config.get(KEYRING_KEY)?.as_str()?.into()));
        Ok(Self {
            store: store()?,
            keyring: keyring.unwrap_or_else(|| "/usr/share/keyrings/debian-archive-keyring.gpg".into()),
            timeout: timeout(&config)?,
            host,
            mirrors,
        })
    }

    pub(super) fn mirror(&self, source: &About) -> Result<&Address> {
        let About { title, variable, .. } = source;
        match &self.mirrors[source.name] {
            MirrorSetting::At(address) => Ok(address),
            MirrorSetting::Off => Err(Error::new(format!("{title} is turned off: its mirror is `none`"))
                .help(format!("set `{variable}` to a mirror of {title}"))),
            MirrorSetting::Unknown => Err(Error::new(format!("this machine names no mirror of {title}"))
                .help(format!("set `{variable}` to a mirror of {title}"))),
        }
    }

    /// The mirrors that are folders of this machine.
    pub(super) fn local_mirrors(&self) -> impl Iterator<Item = (&Address, PathBuf)> {
        self.mirrors.values().filter_map(|mirror| match mirror {
            MirrorSetting::At(address) => Some((address, address.local()?)),
            MirrorSetting::Off | MirrorSetting::Unknown => None,
        })
    }

    pub(super) fn package_names(&self) -> Result<&'static PackageNames> {
        self.host.packages.as_ref().ok_or_else(|| {
            Error::new(format!("there are payloads for x86_64 only, and this machine is {}", self.host.arch))
                .help("name an installed toolkit with `--toolkit`")
        })
    }
}

fn store() -> Result<PathBuf> {
    let store = env::HOME.path().or_else(|| Some(env::cache_dir()?.join("hipgen")));
    let store = store.ok_or_else(|| {
        Error::new("there is no home folder to keep payloads in").help("set `HIPGEN_HOME` to a folder")
    })?;
    Ok(std::path::absolute(&store).cannot("find", &store)?.components().collect())
}

fn mirror(source: &About, config: &Config) -> Result<Option<MirrorSetting>> {
    let configured =
        || Some((config.get(source.key)?.as_str()?.to_owned(), format!("`{}` in config.toml", source.key)));
    let given = source.variable.text().map(|text| (text, format!("`{}`", source.variable)));
    let Some((text, setting)) = given.or_else(configured) else { return Ok(None) };
    if text.trim().eq_ignore_ascii_case("none") {
        return Ok(Some(MirrorSetting::Off));
    }
    Ok(Some(MirrorSetting::At(Address::parse(&text, &setting)?)))
}

fn timeout(config: &Config) -> Result<Duration> {
    let configured = config.get(TIMEOUT_KEY).map_or(Some(30), |value| value.as_integer()?.try_into().ok());
    match env::TIMEOUT.text().map_or(configured, |text| text.parse::<u32>().ok()) {
        Some(seconds @ 1..) => Ok(Duration::from_secs(seconds.into())),
        _ => Err(Error::new(format!(
            "`{}`, or `timeout` in config.toml, is not a number of seconds",
            env::TIMEOUT
        ))
        .help("write a whole number, 1 or more")),
    }
}

/// Errors give the line's number and not its text, which may hold credentials.
fn read_config(path: &Path) -> Result<Config> {
    let text = match fs::read_to_string(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Config::new()),
        text => text.cannot("read", path)?,
    };
    let text_keys = sources::all().iter().map(|source| source.about().key).chain([KEYRING_KEY]).collect_vec();
    let refuse = |offset: usize, cause: &str| {
        let line = text.as_bytes()[..offset].iter().filter(|byte| **byte == b'\n').count() + 1;
        Error::io("read", path, format!("line {line} {cause}"))
            .help(format!("the keys are {} (strings), and `{TIMEOUT_KEY}` (seconds)", quoted(&text_keys)))
    };
    let malformed = "is not `key = value` with a value of the key's type";

    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(&text)
        .map_err(|cause| refuse(cause.span().map_or(0, |span| span.start), malformed))?;
    for (key, value) in &table {
        match key.get_ref().as_str() {
            TIMEOUT_KEY if value.is_integer() => {}
            name if text_keys.contains(&name) && value.is_str() => {}
            name if name == TIMEOUT_KEY || text_keys.contains(&name) => {
                return Err(refuse(key.span().start, malformed));
            }
            _ => return Err(refuse(key.span().start, "has an unknown key")),
        }
    }
    Ok(table.into_iter().map(|(key, value)| (key.into_inner(), value)).collect())
}
