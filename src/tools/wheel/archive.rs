//! A wheel's file. Its bytes follow from its members' names and bytes alone.

use std::io::{Cursor, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::Distribution;
use crate::base::error::{Error, Result};
use crate::base::{files, paths};
use crate::tools::install::{Staged, Staging};

/// Writes the files and their description into `folder`, and returns the wheel's name.
pub fn write(distribution: &Distribution, contents: &Staging, tag: &str, folder: &Path) -> Result<String> {
    let name = format!("{}-{tag}.whl", distribution.stem());
    let path = folder.join(&name);
    let failure = |cause: zip::result::ZipError| Error::io("write", &path, cause);

    let (mut dist_info, dist_info_name) = (distribution.dist_info()?, distribution.dist_info_name());
    let generator = concat!("hipgen ", env!("CARGO_PKG_VERSION"));
    let about = format!("Wheel-Version: 1.0\nGenerator: {generator}\nRoot-Is-Purelib: false\nTag: {tag}\n");
    dist_info.add(format!("{dist_info_name}/WHEEL").into(), Staged::Text(about))?;

    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut record = String::new();
    for (member, content) in contents.iter().chain(dist_info.iter()) {
        let (member, bytes) = (paths::text(member)?, content.bytes()?);
        let digest = URL_SAFE_NO_PAD.encode(Sha256::digest(&bytes));
        record += &format!("{},sha256={digest},{}\n", csv_field(&member), bytes.len());
        add(&mut zip, &member, &bytes, content.source().map_or(0o644, mode_of)).map_err(failure)?;
    }

    let member = format!("{dist_info_name}/RECORD");
    add(&mut zip, &member, format!("{record}{member},,\n").as_bytes(), 0o644).map_err(failure)?;
    files::write_if_changed(&path, zip.finish().map_err(failure)?.into_inner())?;
    Ok(name)
}

fn add(
    zip: &mut ZipWriter<Cursor<Vec<u8>>>,
    name: &str,
    bytes: &[u8],
    mode: u32,
) -> zip::result::ZipResult<()> {
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .last_modified_time(DateTime::default())
        .large_file(bytes.len() >= u32::MAX as usize)
        .unix_permissions(mode);
    zip.start_file(name, options)?;
    Ok(zip.write_all(bytes)?)
}

/// A member's permissions, in which the umask plays no part.
pub fn mode_of(file: &Path) -> u32 {
    let is_executable = file.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0);
    if is_executable { 0o755 } else { 0o644 }
}

fn csv_field(text: &str) -> String {
    if text.contains([',', '"', '\n']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.to_owned()
    }
}
