//! The package formats, each unpacked to the same layout: `bin`, `include` and `lib` at the top.
//!
//! Only files are taken. No package's scripts run.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rattler_conda_types::package::PathsJson;
use rattler_package_streaming::{read, seek};

use super::destination::Destination;
use crate::catalog::hosts::X86_64;

/// Where conda keeps CUDA's headers and libraries.
pub const CUDA_TARGET: &str = X86_64.packages.unwrap().cuda_target;

/// Where a conda package's `info` folder goes while it is read.
const INFO: &str = ".hipgen-package";

pub fn conda(destination: &mut Destination, file: &Path, name: &str) -> io::Result<()> {
    let (prefix, lift_cuda) = (destination.prefix.clone(), destination.lifts_cuda);
    let place = |path: &Path, link: Option<&Path>| {
        if let Ok(licence) = path.strip_prefix("info/licenses") {
            Some(Path::new("share/licenses").join(name).join(licence))
        } else if path.starts_with("info") {
            (path.components().count() == 2 && link.is_none()).then(|| Path::new(INFO).join(path))
        } else if lift_cuda {
            lifted(path, link)
        } else {
            Some(path.to_owned())
        }
    };

    let open = || File::open(file).map(BufReader::new);
    if open()?.fill_buf()?.starts_with(b"BZh") {
        destination.unpack(read::stream_tar_bz2(open()?), place)?;
    } else {
        destination.unpack(seek::stream_conda_info(open()?).map_err(io::Error::other)?, place)?;
        destination.unpack(seek::stream_conda_content(open()?).map_err(io::Error::other)?, place)?;
    }

    destination
        .existing(&Path::new(INFO).join("info"))
        .map_err(|_| io::Error::other("it has no `info` folder"))?;
    let info = destination.existing(Path::new(INFO))?;
    let paths = PathsJson::from_package_directory_with_deprecated_fallback(&info)?;
    fs::remove_dir_all(info)?;

    let prefix = prefix.to_str().ok_or_else(|| io::Error::other("the store's path is not UTF-8"))?;
    for entry in paths.paths {
        let (Some(mark), Some(path)) = (entry.prefix_placeholder, place(&entry.relative_path, None)) else {
            continue;
        };
        let real = destination.existing(&path)?;
        let (bytes, facts) = (fs::read(&real)?, real.metadata()?);
        destination.write(&path, facts.permissions().mode(), facts.modified()?, |out| {
            super::prefix::replace(&bytes, mark.file_mode, &mark.placeholder, prefix, out)
        })?;
    }
    Ok(())
}

/// Moves CUDA's target folder to the top, without the links that joined the two.
fn lifted(path: &Path, link: Option<&Path>) -> Option<PathBuf> {
    let crosses = |link: &Path| link.starts_with("../..") || link.to_string_lossy().contains(CUDA_TARGET);
    (!link.is_some_and(crosses)).then(|| path.strip_prefix(CUDA_TARGET).unwrap_or(path).to_owned())
}

/// Debian's files are under `usr`, and those of AMD's packages under `opt/rocm-RELEASE`.
pub fn debian(destination: &mut Destination, file: &Path) -> io::Result<()> {
    let libraries = Path::new("lib").join(X86_64.multiarch());
    let place = |path: &Path, _: Option<&Path>| {
        if path.to_string_lossy().starts_with("opt/rocm") {
            return Some(path.iter().skip(2).collect());
        }
        let path = path.strip_prefix("usr").unwrap_or(path);
        let path = path.strip_prefix(&libraries).map_or(path.to_owned(), |rest| Path::new("lib").join(rest));
        (path != Path::new("opt")).then_some(path)
    };

    let mut members = ar::Archive::new(File::open(file)?);
    while let Some(member) = members.next_entry() {
        let member = member?;
        if member.header().identifier().starts_with(b"data.tar") {
            return destination.unpack(tar::Archive::new(decompressed(BufReader::new(member))?), place);
        }
    }
    Err(io::Error::other("it has no `data.tar`"))
}

/// Unpacks the file of a `url` pin: a tar or zip archive, a Debian package or a conda package.
pub fn any(destination: &mut Destination, file: &Path, file_name: &str, name: &str) -> io::Result<()> {
    destination.lifts_cuda = true;
    let open = || File::open(file).map(BufReader::new);
    match open()?.fill_buf()? {
        [b'!', b'<', b'a', b'r', b'c', b'h', ..] => debian(destination, file),
        [b'P', b'K', ..] if file_name.ends_with(".conda") => conda(destination, file, name),
        [b'P', b'K', ..] => {
            destination.unpack_zip(zip::ZipArchive::new(open()?)?)?;
            lift_only_folder(&destination.existing(Path::new(""))?)
        }
        _ => {
            destination.unpack(tar::Archive::new(decompressed(open()?)?), |path, _| Some(path.to_owned()))?;
            lift_only_folder(&destination.existing(Path::new(""))?)
        }
    }
}

/// Release archives wrap their files in one folder, as in `hip-6.4/include`.
fn lift_only_folder(root: &Path) -> io::Result<()> {
    let top: Vec<_> = fs::read_dir(root)?.collect::<Result<_, _>>()?;
    let [only] = top.as_slice() else { return Ok(()) };
    let is_content = ["bin", "include", "lib", "lib64", "share", "x86_64-conda-linux-gnu"]
        .map(Into::into)
        .contains(&only.file_name());
    if is_content || !only.file_type()?.is_dir() {
        return Ok(());
    }

    let wrapper = root.join(".hipgen-wrapper");
    fs::rename(only.path(), &wrapper)?;
    for child in fs::read_dir(&wrapper)?.collect::<Result<Vec<_>, _>>()? {
        fs::rename(child.path(), root.join(child.file_name()))?;
    }
    fs::remove_dir(wrapper)
}

pub fn decompressed<'a>(mut input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match input.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(input)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(input)?),
        [b'B', b'Z', b'h', ..] => Box::new(read::stream_tar_bz2(input).into_inner()),
        _ => Box::new(input),
    })
}
