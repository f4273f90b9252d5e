//! Reading one file from a mirror, with bounded retries and time-outs.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use reqwest::StatusCode;
use reqwest::header::RETRY_AFTER;
use sha2::{Digest, Sha256};
use tokio::runtime::Runtime;

use super::mirror::Address;
use crate::base::env::Variable;
use crate::base::error::{Error, Result};

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Below this many bytes a second, a transfer counts as stalled.
const LEAST_SPEED: u64 = 1024;

pub const OFFLINE_HELP: &str =
    "run `hipgen fetch` with the network, or use a mirror made by `hipgen fetch --into DIR`";

pub struct Downloader {
    pub offline: bool,
    timeout: Duration,
    http: OnceLock<Result<(Runtime, reqwest::Client), String>>,
}

/// What a file must be.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub most_bytes: u64,
    pub sha256: Option<&'a str>,
}

pub enum DownloadFailure {
    /// The mirror has no such file.
    Missing,
    /// It would take the network, and that is forbidden.
    Offline,
    /// The bytes cannot be stored.
    Disk(io::Error),
    /// Another attempt may succeed, after the pause that the server asked for.
    Passing(String, Option<Duration>),
    Lasting(String),
    /// The server's certificate was refused.
    Untrusted(String),
}

impl DownloadFailure {
    /// `setting` is the variable that names the mirror.
    pub fn explain(self, address: &Address, folder: &Path, setting: Option<Variable>) -> Error {
        let cannot = |cause: &str| {
            let error = Error::new(format!("cannot fetch `{address}`: {cause}"));
            match setting {
                Some(setting) => error.help(format!("try again, or name another mirror in `{setting}`")),
                None => error.help("check its `url` and `sha256`"),
            }
        };
        match self {
            Self::Missing => cannot("there is no such file"),
            Self::Offline => {
                Error::new(format!("cannot fetch `{address}` under `--offline`")).help(OFFLINE_HELP)
            }
            Self::Disk(cause) => super::disk::unwritable(folder, cause),
            Self::Passing(cause, _) => cannot(&format!("{cause} ({ATTEMPTS} attempts)")),
            Self::Lasting(cause) => cannot(&cause),
            Self::Untrusted(cause) => Error::new(format!("cannot fetch `{address}`: {cause}"))
                .help("if your site has its own certificate authority, name its file in `SSL_CERT_FILE`"),
        }
    }
}

impl Downloader {
    pub fn new(offline: bool, timeout: Duration) -> Self {
        Self { offline, timeout, http: OnceLock::new() }
    }

    /// Fills `file`, and leaves it rewound.
    pub fn fetch(
        &self,
        address: &Address,
        expected: Expected,
        file: &mut File,
        bar: &ProgressBar,
    ) -> Result<(), DownloadFailure> {
        let mut attempt = 1;
        loop {
            file.set_len(0).and_then(|()| file.rewind()).map_err(DownloadFailure::Disk)?;
            let mut sink = Sink { file, hasher: Sha256::new(), length: 0, expected, bar };
            let transfer = match address.local() {
                Some(path) => copy(&path, &mut sink),
                None => self.request(address, &mut sink),
            };
            let length = sink.length;
            match transfer.and_then(|()| sink.finish()) {
                Err(DownloadFailure::Passing(cause, _)) if address.local().is_some() => {
                    return Err(DownloadFailure::Lasting(cause));
                }
                Err(DownloadFailure::Passing(_, asked)) if attempt < ATTEMPTS => {
                    bar.dec(length);
                    let pause = FIRST_PAUSE * 2u32.pow(attempt - 1);
                    std::thread::sleep(asked.map_or(pause, |asked| asked.min(self.timeout).max(pause)));
                    attempt += 1;
                }
                outcome => return outcome,
            }
        }
    }

    /// Asks once whether the file is there, and does not read it.
    pub fn find(&self, address: &Address) -> Result<(), DownloadFailure> {
        if let Some(path) = address.local() {
            return if path.is_file() { Ok(()) } else { Err(DownloadFailure::Missing) };
        }
        let (runtime, client) = self.client()?;
        let response = runtime.block_on(async { client.get(address.with_credentials()).send().await });
        response.map_err(broken).and_then(|response| check_status(&response)).map_err(|failure| match failure
        {
            DownloadFailure::Passing(cause, _) => DownloadFailure::Lasting(cause),
            failure => failure,
        })
    }

    pub fn client(&self) -> Result<&(Runtime, reqwest::Client), DownloadFailure> {
        if self.offline {
            return Err(DownloadFailure::Offline);
        }
        let client = self.http.get_or_init(|| connect(self.timeout)).as_ref();
        client.map_err(|cause| DownloadFailure::Lasting(format!("cannot set up the HTTP client: {cause}")))
    }

    fn request(&self, address: &Address, sink: &mut Sink) -> Result<(), DownloadFailure> {
        let (runtime, client) = self.client()?;
        runtime.block_on(async {
            let mut response = client.get(address.with_credentials()).send().await.map_err(broken)?;
            check_status(&response)?;
            let mut window = (Instant::now(), 0);
            while let Some(chunk) = response.chunk().await.map_err(broken)? {
                sink.take(&chunk)?;
                if window.0.elapsed() > self.timeout {
                    if sink.length - window.1 < LEAST_SPEED * self.timeout.as_secs() {
                        return Err(DownloadFailure::Passing("the transfer is too slow".to_owned(), None));
                    }
                    window = (Instant::now(), sink.length);
                }
            }
            Ok(())
        })
    }
}

/// The client reads the usual proxy and certificate variables by itself.
fn connect(timeout: Duration) -> Result<(Runtime, reqwest::Client), String> {
    // This fails only where a provider is installed already.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, which hash-checked public files do not need"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let client = reqwest::Client::builder()
        .user_agent(concat!("hipgen/", env!("CARGO_PKG_VERSION")))
        .referer(false)
        .no_gzip()
        .no_zstd()
        .connect_timeout(timeout)
        .read_timeout(timeout)
        .build();
    Ok((runtime.map_err(|cause| cause.to_string())?, client.map_err(root_cause)?))
}

fn check_status(response: &reqwest::Response) -> Result<(), DownloadFailure> {
    let status = response.status();
    let cause = format!("the server answered {status}");
    match status {
        _ if status.is_success() => Ok(()),
        StatusCode::NOT_FOUND | StatusCode::GONE => Err(DownloadFailure::Missing),
        _ if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
            let seconds =
                response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            Err(DownloadFailure::Passing(cause, seconds.map(Duration::from_secs)))
        }
        _ => Err(DownloadFailure::Lasting(cause)),
    }
}

fn broken(error: reqwest::Error) -> DownloadFailure {
    let cause =
        if error.is_timeout() { "the server stopped answering".to_owned() } else { root_cause(error) };
    if cause.contains("certificate") {
        DownloadFailure::Untrusted(cause)
    } else {
        DownloadFailure::Passing(cause, None)
    }
}

fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

fn copy(path: &Path, sink: &mut Sink) -> Result<(), DownloadFailure> {
    let unreadable = |cause: io::Error| match cause.kind() {
        io::ErrorKind::NotFound => DownloadFailure::Missing,
        _ => DownloadFailure::Lasting(cause.to_string()),
    };
    let mut file = File::open(path).map_err(unreadable)?;
    let mut buffer = vec![0; 256 * 1024];
    loop {
        match file.read(&mut buffer).map_err(unreadable)? {
            0 => return Ok(()),
            length => sink.take(&buffer[..length])?,
        }
    }
}

/// Writes, counts and hashes one attempt's bytes.
struct Sink<'a> {
    file: &'a mut File,
    hasher: Sha256,
    length: u64,
    expected: Expected<'a>,
    bar: &'a ProgressBar,
}

impl Sink<'_> {
    fn take(&mut self, bytes: &[u8]) -> Result<(), DownloadFailure> {
        self.length += bytes.len() as u64;
        self.bar.inc(bytes.len() as u64);
        if self.length > self.expected.most_bytes {
            let cause = format!("it is longer than the {} bytes expected", self.expected.most_bytes);
            return Err(DownloadFailure::Passing(cause, None));
        }
        self.hasher.update(bytes);
        self.file.write_all(bytes).map_err(DownloadFailure::Disk)
    }

    fn finish(self) -> Result<(), DownloadFailure> {
        let found = hex::encode(self.hasher.finalize());
        match self.expected.sha256 {
            Some(wanted) if wanted != found => {
                Err(DownloadFailure::Passing(format!("its sha256 is {found}, and should be {wanted}"), None))
            }
            _ => self.file.rewind().map_err(DownloadFailure::Disk),
        }
    }
}

/// Whether the file exists and has this hash.
pub fn has_sha256(path: &Path, sha256: &str) -> bool {
    rattler_digest::compute_file_digest::<rattler_digest::Sha256>(path)
        .is_ok_and(|found| hex::encode(found) == sha256)
}
