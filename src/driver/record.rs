//! The selection that a `build.ninja` was made from, kept in its header so that the two never part.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, IoContext, Result};
use crate::configure::selection::Request;
use crate::system::environment::RecordedEnvironment;

const FORMAT: u64 = 1;
const SIGNATURE: &str = "# Written by hipgen. Change hip.toml, not this file.";
const PREFIX: &str = "# selection: ";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    format: u64,
    /// The project's folder and the outputs', from that of `build.ninja`.
    pub source: String,
    pub out: String,
    pub request: Request,
    pub machine: RecordedEnvironment,
}

impl Record {
    pub fn new(source: &str, out: &str, request: Request, machine: RecordedEnvironment) -> Self {
        Self { format: FORMAT, source: source.to_owned(), out: out.to_owned(), request, machine }
    }

    pub fn header(&self) -> String {
        format!("{SIGNATURE}\n{PREFIX}{}\n", serde_json::json!(self))
    }

    /// The record of the `build.ninja` at `path`, if there is one.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(line) = record_line(path)? else { return Ok(None) };
        let unreadable = |why: &str| {
            Error::new(format!("the selection in `{}` {why}", path.display()))
                .help("run `hipgen` to select afresh")
        };
        let json: serde_json::Value = serde_json::from_str(&line).map_err(|_| unreadable("is damaged"))?;
        if json["format"].as_u64().is_some_and(|format| format > FORMAT) {
            return Err(unreadable("is from a newer hipgen"));
        }
        serde_json::from_value(json).map_err(|_| unreadable("is damaged"))
    }

    /// Fails if `path` is another tool's file.
    pub fn check_owner(path: &Path) -> Result<()> {
        record_line(path).map(drop)
    }
}

fn record_line(path: &Path) -> Result<Option<String>> {
    let file = match File::open(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.cannot("read", path)?,
    };
    let mut lines = BufReader::new(file).lines().map_while(std::result::Result::ok);
    if lines.next().as_deref() != Some(SIGNATURE) {
        return Err(Error::new(format!("hipgen did not write `{}`, so it leaves it alone", path.display()))
            .help("pass `-B DIR` to build in another folder, or remove that file"));
    }
    Ok(Some(lines.next().unwrap_or_default().trim_start_matches(PREFIX).to_owned()))
}
