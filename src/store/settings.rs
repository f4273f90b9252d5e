//! The machine's settings: where the store is, and where packages come from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::disk::Store;
use super::mirror::Address;
use super::sources::{self, SourceInfo};
use crate::base::config::{self, Config};
use crate::base::env;
use crate::base::error::{Error, IoContext, Result};
use crate::catalog::hosts::{Host, PackageNames};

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

impl Settings {
    /// What is there never changes.
    pub fn is_in_payload(&self, path: &Path) -> bool {
        path.starts_with(Store { root: self.store.clone() }.payloads())
    }

    /// The top of the entry that holds such a path.
    pub fn entry_of(&self, path: &Path) -> PathBuf {
        let depth = Store { root: self.store.clone() }.payloads().components().count() + 1;
        path.components().take(depth).collect()
    }

    pub fn from_environment(host: &'static Host) -> Result<Self> {
        let config = Config::read()?;
        let mut mirrors = BTreeMap::new();
        for source in sources::all() {
            let by_default = || source.default_mirror().map_or(MirrorSetting::Unknown, MirrorSetting::At);
            mirrors.insert(source.about().name, mirror(source.about(), &config)?.unwrap_or_else(by_default));
        }
        let keyring = config.path(config::DEBIAN_KEYRING);
        Ok(Self {
            store: store()?,
            keyring: keyring.unwrap_or_else(|| "/usr/share/keyrings/debian-archive-keyring.gpg".into()),
            timeout: timeout(&config)?,
            host,
            mirrors,
        })
    }

    pub(super) fn mirror(&self, source: &SourceInfo) -> Result<&Address> {
        let (title, variable) = (source.title, source.mirror.variable);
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

fn mirror(source: &SourceInfo, config: &Config) -> Result<Option<MirrorSetting>> {
    let Some(text) = config.text(source.mirror) else { return Ok(None) };
    let setting = match source.mirror.variable.text() {
        Some(_) => format!("`{}`", source.mirror.variable),
        None => format!("`{}` in config.toml", source.mirror.key),
    };
    if text.trim().eq_ignore_ascii_case("none") {
        return Ok(Some(MirrorSetting::Off));
    }
    Ok(Some(MirrorSetting::At(Address::parse(&text, &setting)?)))
}

fn timeout(config: &Config) -> Result<Duration> {
    match config.text(config::TIMEOUT).map_or(Some(30), |text| text.parse::<u32>().ok()) {
        Some(seconds @ 1..) => Ok(Duration::from_secs(seconds.into())),
        _ => Err(Error::new(format!("{} is not a number of seconds", config::TIMEOUT))
            .help("write a whole number, 1 or more")),
    }
}
