//! The machine's settings. Each is a variable, or else a key of `config.toml`.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::{fs, io};

use toml::{Spanned, Value};

use crate::base::env::{self, Variable};
use crate::base::error::{Error, Result, quoted};

pub const CONDA_MIRROR: Setting = Setting::text("conda-mirror", env::CONDA_MIRROR);
pub const DEBIAN_MIRROR: Setting = Setting::text("debian-mirror", env::DEBIAN_MIRROR);
pub const AMD_MIRROR: Setting = Setting::text("amd-mirror", env::AMD_MIRROR);
pub const DEBIAN_KEYRING: Setting = Setting::text("debian-keyring", env::DEBIAN_KEYRING);
pub const TIMEOUT: Setting = Setting { key: "timeout", variable: env::TIMEOUT, fits: Value::is_integer };
pub const CACHE_DIR: Setting = Setting::text("cache-dir", env::CACHE_DIR);
pub const CACHE_SIZE: Setting = Setting {
    key: "cache-size",
    variable: env::CACHE_SIZE,
    fits: |value| value.is_str() || value.is_integer(),
};
pub const REMOTE: Setting = Setting::text("remote", env::REMOTE);
pub const REMOTE_JOBS: Setting =
    Setting { key: "remote-jobs", variable: env::REMOTE_JOBS, fits: Value::is_integer };
pub const REMOTE_INSTANCE: Setting = Setting::text("remote-instance", env::REMOTE_INSTANCE);
pub const REMOTE_PROPERTIES: Setting =
    Setting { key: "remote-properties", variable: env::REMOTE_PROPERTIES, fits: holds_pairs };
pub const REMOTE_HEADERS: Setting =
    Setting { key: "remote-headers", variable: env::REMOTE_HEADERS, fits: holds_pairs };
pub const REMOTE_IDENTITY: Setting = Setting::text("remote-identity", env::REMOTE_IDENTITY);
pub const REMOTE_TIMEOUT: Setting =
    Setting { key: "remote-timeout", variable: env::REMOTE_TIMEOUT, fits: Value::is_integer };
pub const REMOTE_FALLBACK: Setting =
    Setting { key: "remote-fallback", variable: env::REMOTE_FALLBACK, fits: Value::is_bool };

const ALL: &[Setting] = &[
    CONDA_MIRROR,
    DEBIAN_MIRROR,
    AMD_MIRROR,
    DEBIAN_KEYRING,
    TIMEOUT,
    CACHE_DIR,
    CACHE_SIZE,
    REMOTE,
    REMOTE_JOBS,
    REMOTE_INSTANCE,
    REMOTE_PROPERTIES,
    REMOTE_HEADERS,
    REMOTE_IDENTITY,
    REMOTE_TIMEOUT,
    REMOTE_FALLBACK,
];

/// It displays as both of its names.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub key: &'static str,
    pub variable: Variable,
    /// Whether a value of the file's has the key's type.
    fits: fn(&Value) -> bool,
}

impl Setting {
    const fn text(key: &'static str, variable: Variable) -> Self {
        Self { key, variable, fits: Value::is_str }
    }
}

fn holds_pairs(value: &Value) -> bool {
    value.is_table() || value.is_array() || value.is_str()
}

impl Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`, or `{}` in config.toml,", self.variable, self.key)
    }
}

#[derive(Default)]
pub struct Config {
    values: BTreeMap<String, Value>,
    folder: PathBuf,
}

impl Config {
    pub fn read() -> Result<Self> {
        let Some(folder) = env::config_dir().map(|folder| folder.join("hipgen")) else {
            return Ok(Self::default());
        };
        Ok(Self { values: read_file(&folder.join("config.toml"))?, folder })
    }

    /// The file's value, whatever the variable says.
    pub fn value(&self, setting: Setting) -> Option<&Value> {
        self.values.get(setting.key)
    }

    pub fn text(&self, setting: Setting) -> Option<String> {
        setting.variable.text().or_else(|| match self.value(setting)? {
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        })
    }

    /// In the file, a relative path starts at the file's folder, and `~` is the home folder.
    pub fn path(&self, setting: Setting) -> Option<PathBuf> {
        setting.variable.path().or_else(|| {
            let path = Path::new(self.value(setting)?.as_str()?);
            match (path.strip_prefix("~"), std::env::home_dir()) {
                (Ok(rest), Some(home)) => Some(home.join(rest)),
                _ => Some(self.folder.join(path)),
            }
        })
    }
}

/// Errors give the line's number and not its text, which may hold credentials.
fn read_file(path: &Path) -> Result<BTreeMap<String, Value>> {
    let text = match fs::read_to_string(path) {
        Ok(text) => text,
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
        Err(cause) => return Err(Error::io("read", path, cause)),
    };

    let refuse = |offset: usize, cause: &str| {
        let line = text.as_bytes()[..offset].iter().filter(|byte| **byte == b'\n').count() + 1;
        Error::io("read", path, format!("line {line} {cause}"))
            .help(format!("the keys are {}", quoted(ALL.iter().map(|setting| setting.key))))
    };
    let malformed = "is not `key = value` with a value of the key's type";

    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(&text)
        .map_err(|cause| refuse(cause.span().map_or(0, |span| span.start), malformed))?;
    for (key, value) in &table {
        match ALL.iter().find(|setting| setting.key == key.get_ref()) {
            Some(setting) if (setting.fits)(value) => {}
            Some(_) => return Err(refuse(key.span().start, malformed)),
            None => return Err(refuse(key.span().start, "has an unknown key")),
        }
    }
    Ok(table.into_iter().map(|(key, value)| (key.into_inner(), value)).collect())
}
