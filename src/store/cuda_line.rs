//! Which line of CUDA a build's payloads belong to.

use crate::base::error::{Error, Result};
use crate::base::version::{is_prefix, leading, starts_with};
use crate::catalog::payloads::{CUDA_CUDART, CUDA_NVCC};
use crate::catalog::row::{Follows, Payload};
use crate::catalog::{Needs, Pin, releases};

/// The most exact line that the accelerator and the pins of the compiler and runtime agree on.
pub fn cuda_line(needs: &Needs) -> String {
    let pinned = [CUDA_NVCC, CUDA_CUDART].into_iter().filter_map(|name| match needs.pins.get(name) {
        Some((Pin::Version(version), _)) if is_prefix(version) => Some(leading(version, 2)),
        _ => None,
    });
    let lines = needs.cuda_line.iter().map(|(line, _)| line.as_str()).chain(pinned);
    let line = lines.reduce(|line, other| if starts_with(other, line) { other } else { line });
    line.unwrap_or(releases::DEFAULT_CUDA_LINE).to_owned()
}

/// The line that a payload must belong to, where its own `version` does not settle that.
pub fn line_of(row: &Payload, version: Option<&str>, needs: &Needs) -> Result<Option<String>> {
    let named = needs.cuda_line.as_ref().map(|(line, _)| line.as_str());
    Ok(match (row.follows, version, named) {
        (follows, ..) if !follows.is_cuda() => None,
        (Follows::CudaMajorLibrary, ..) => Some(leading(&cuda_line(needs), 1).to_owned()),
        (_, Some(_), None) => None,
        (_, None, _) => Some(cuda_line(needs)),
        (Follows::CudaLibrary, Some(_), Some(line)) => Some(line.to_owned()),
        (_, Some(version), Some(line)) if !is_prefix(version) || starts_with(line, version) => {
            Some(line.to_owned())
        }
        (follows, Some(version), Some(line)) => {
            let binding = if follows == Follows::CudaMajor { leading(line, 1) } else { line };
            if !starts_with(version, binding) {
                return Err(contradiction(row.name, version, line));
            }
            None
        }
    })
}

fn contradiction(name: &str, version: &str, line: &str) -> Error {
    Error::new(format!("`{name}` is pinned to {version}, but the accelerator asks for CUDA {line}"))
        .help(format!("remove the pin, or write `cuda{}` in the accelerator", leading(version, 2)))
}
