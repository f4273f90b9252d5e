//! Which server runs the passes, and how to talk to it. No message here repeats a value, which may be a secret.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;
use toml::Value;
use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue, MetadataMap};
use url::Url;

use super::api::{Platform, platform::Property};
use crate::base::config::{self, Config, Setting};
use crate::base::error::{Error, IoContext, Result};

const JOBS: u32 = 200;
const STALL_SECONDS: u32 = 30;
const TIMEOUT_SECONDS: u32 = 1800;

pub struct RemoteSettings {
    /// How many passes may be there at once.
    pub jobs: usize,
    pub(super) is_secure: bool,
    /// `HOST:PORT`.
    pub(super) authority: String,
    pub(super) instance: String,
    pub(super) platform: Platform,
    pub(super) headers: MetadataMap,
    /// The client's certificate and key, as PEM.
    pub(super) identity: Option<Vec<u8>>,
    /// For a call that gets no answer.
    pub(super) stall: Duration,
    /// For one pass, with its wait in the queue.
    pub(super) timeout: Duration,
    pub(super) fallback: bool,
}

impl RemoteSettings {
    /// `option` is the value of `--remote`. `None` if the passes run on this machine.
    pub fn read(option: Option<&str>) -> Result<Option<Self>> {
        let config = Config::read()?;
        let url = match option {
            Some(text) => Some(Given { text: text.to_owned(), name: "`--remote`".to_owned() }),
            None => given(&config, config::REMOTE),
        };
        let Some(url) = url.filter(|url| !matches!(url.text.to_lowercase().as_str(), "" | "none")) else {
            return Ok(None);
        };

        let (is_secure, authority) = address(&url)?;
        let get = |setting| given(&config, setting);
        let number = |setting, usual| get(setting).map_or(Ok(usual), number);
        let seconds = |setting, usual| number(setting, usual).map(|count| Duration::from_secs(count.into()));
        let read = |path: PathBuf| fs::read(&path).cannot("read", &path);

        Ok(Some(Self {
            jobs: number(config::REMOTE_JOBS, JOBS)? as usize,
            is_secure,
            authority,
            instance: get(config::REMOTE_INSTANCE).map(|given| given.text).unwrap_or_default(),
            platform: get(config::REMOTE_PROPERTIES).map(platform).transpose()?.unwrap_or_default(),
            headers: get(config::REMOTE_HEADERS).map(headers).transpose()?.unwrap_or_default(),
            identity: config.path(config::REMOTE_IDENTITY).map(read).transpose()?,
            stall: seconds(config::TIMEOUT, STALL_SECONDS)?,
            timeout: seconds(config::REMOTE_TIMEOUT, TIMEOUT_SECONDS)?,
            fallback: get(config::REMOTE_FALLBACK).map_or(Ok(true), switch)?,
        }))
    }

    pub(super) fn url(&self) -> String {
        format!("{}://{}", if self.is_secure { "grpcs" } else { "grpc" }, self.authority)
    }

    /// A server may quote the token that it refuses, with or without a scheme such as `Bearer`.
    pub(super) fn redact(&self, text: &str) -> String {
        let values = self.headers.as_ref().values().filter_map(|value| value.to_str().ok());
        let secrets = values.filter_map(|value| value.split_whitespace().last());
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

/// A setting's value, and what messages call it.
struct Given {
    text: String,
    name: String,
}

/// A table or a list of the file's becomes a line for each entry.
fn given(config: &Config, setting: Setting) -> Option<Given> {
    let line = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned) + "\n";
    let text = match (setting.variable.text(), config.value(setting)) {
        (None, Some(Value::Table(table))) => {
            table.iter().map(|(name, it)| format!("{name}={}", line(it))).collect()
        }
        (None, Some(Value::Array(list))) => list.iter().map(line).collect(),
        _ => config.text(setting)?.trim().to_owned(),
    };
    Some(Given { text, name: setting.to_string() })
}

fn number(Given { text, name }: Given) -> Result<u32> {
    match text.parse() {
        Ok(number @ 1..) => Ok(number),
        _ => Err(Error::new(format!("{name} is not a number")).help("write a whole number, 1 or more")),
    }
}

fn switch(Given { text, name }: Given) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(Error::new(format!("{name} is neither on nor off")).help("write `true` or `false`")),
    }
}

fn address(Given { text, name }: &Given) -> Result<(bool, String)> {
    let malformed = || {
        Error::new(format!("{name} is not the address of a server"))
            .help("write `grpcs://HOST:PORT`, or `grpc://HOST:PORT` for one without TLS")
    };
    let url = Url::parse(text.trim()).map_err(|_| malformed())?;
    let (is_secure, usual_port) = match url.scheme() {
        "grpc" => (false, 80),
        "grpcs" => (true, 443),
        _ => return Err(malformed()),
    };
    let host = url.host_str().ok_or_else(malformed)?;

    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err(Error::new(format!("{name} holds more than a host and a port"))
            .help("put credentials in `HIPGEN_REMOTE_HEADERS`, as in `authorization=Bearer TOKEN`"));
    }
    if !url.path().trim_matches('/').is_empty() {
        return Err(
            Error::new(format!("{name} has a path")).help("name an instance in `HIPGEN_REMOTE_INSTANCE`")
        );
    }
    Ok((is_secure, format!("{host}:{}", url.port().unwrap_or(usual_port))))
}

/// The API wants the properties sorted.
fn platform(given: Given) -> Result<Platform> {
    let properties =
        pairs(&given, &['='])?.into_iter().sorted().map(|(name, value)| Property { name, value });
    Ok(Platform { properties: properties.collect() })
}

fn headers(given: Given) -> Result<MetadataMap> {
    let mut headers = MetadataMap::new();
    for (index, (name, value)) in pairs(&given, &['=', ':'])?.into_iter().enumerate() {
        let (Ok(name), Ok(mut value), true) =
            (name.parse::<AsciiMetadataKey>(), AsciiMetadataValue::try_from(&value), value.is_ascii())
        else {
            return Err(Error::new(format!(
                "{} has a header that cannot be sent: number {}",
                given.name,
                index + 1
            ))
            .help("use letters, digits and `-` in a name, and printable ASCII in a value"));
        };
        value.set_sensitive(true);
        headers.append(name, value);
    }
    Ok(headers)
}

/// Pairs are parted by line breaks or, where there is none, by commas.
fn pairs(Given { text, name }: &Given, marks: &[char]) -> Result<Vec<(String, String)>> {
    let between = if text.contains('\n') { '\n' } else { ',' };
    let pair = |(index, entry): (usize, &str)| match entry.split_once(marks) {
        Some((key, value)) if !key.is_empty() => Ok((key.trim().to_owned(), value.trim().to_owned())),
        _ => Err(Error::new(format!("{name} has an entry that is not `NAME=VALUE`: number {}", index + 1))
            .help("part the entries with commas, or with line breaks if a value has a comma")),
    };
    text.split(between).map(str::trim).filter(|entry| !entry.is_empty()).enumerate().map(pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn given(text: &str) -> Given {
        Given { text: text.to_owned(), name: "it".to_owned() }
    }

    #[test]
    fn an_address_is_a_host_and_a_port() {
        assert_eq!(
            address(&given(" grpcs://farm.example/ ")).unwrap(),
            (true, "farm.example:443".to_owned())
        );
        assert_eq!(address(&given("grpc://[::1]:8980")).unwrap(), (false, "[::1]:8980".to_owned()));

        for wrong in [
            "secret:1",
            "https://secret",
            "grpc://",
            "grpc://me:secret@a",
            "grpc://a/secret",
            "grpc://a:secret",
        ] {
            assert!(!address(&given(wrong)).unwrap_err().to_string().contains("secret"), "{wrong}");
        }
    }

    #[test]
    fn headers_are_read_as_people_write_them() {
        for text in
            ["Authorization: Bearer YQ==, x-team=a:b", "authorization=Bearer YQ==\r\nx-team = a:b\r\n"]
        {
            let headers = headers(given(text)).unwrap();
            assert_eq!(headers.get("authorization").unwrap(), "Bearer YQ==");
            assert_eq!(headers.get("x-team").unwrap(), "a:b");
        }
        for wrong in ["secret", "Bearer secret==", "a=secret\u{e9}"] {
            assert!(!headers(given(wrong)).unwrap_err().to_string().contains("secret"), "{wrong}");
        }
    }

    #[test]
    fn properties_are_sorted() {
        let platform = platform(given("os=linux,image=docker://a")).unwrap();
        let pairs = platform.properties.iter().map(|it| (it.name.as_str(), it.value.as_str())).collect_vec();
        assert_eq!(pairs, [("image", "docker://a"), ("os", "linux")]);
    }
}
