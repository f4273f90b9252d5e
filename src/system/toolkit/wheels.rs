//! The ROCm or CUDA that pip put into a Python's environment.

use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::iproduct;

use super::search::{Places, expand};
use super::{Toolkit, product, toolkit_at};
use crate::base::error::{Error, IoContext, Result, quoted};
use crate::catalog::Vendor;

/// `rocm-sdk init` makes the first, which adds the libraries and their headers to the second.
const ROCM_ROOTS: Places = &["_rocm_sdk_devel*", "_rocm_sdk_core*"];

/// Since CUDA 13, all of NVIDIA's wheels share one root.
const CUDA_ROOTS: Places = &["nvidia/cu*"];

pub fn find(vendor: Vendor, python: &str) -> Result<Toolkit> {
    let folders = import_path(python)?;
    let roots = match vendor {
        Vendor::Amd => ROCM_ROOTS,
        Vendor::Nvidia => CUDA_ROOTS,
    };

    for (folder, place) in iproduct!(&folders, roots) {
        // `nvidia/cuda_runtime` and its like are CUDA 12's, which have no compiler and no static runtime.
        let candidates = expand(folder, place).into_iter().filter(|root| !is_of_cuda_12(root));
        if let Some(mut toolkit) = candidates.filter_map(|root| toolkit_at(vendor, &root)).next() {
            toolkit.is_wheels = true;
            // Another wheel may bring a better root.
            toolkit.stamp.watched.push(folder.clone());
            return Ok(toolkit);
        }
    }

    let install = match vendor {
        Vendor::Amd => {
            r#"install "rocm[libraries,devel]" from AMD's index with pip, and run `rocm-sdk init`"#
        }
        Vendor::Nvidia => {
            r#"run `pip install "cuda-toolkit[nvcc,cudart,cccl]>=13"`; CUDA 12's wheels hold no nvcc"#
        }
    };
    let searched = quoted(folders.iter().map(|folder| folder.display()));
    Err(Error::new(format!("`{python}` has no {} toolkit in its environment", product(vendor)))
        .note(format!("looked for {} in {searched}", quoted(roots)))
        .help(install)
        .help("or activate the environment that has one, and run `hipgen` again"))
}

fn is_of_cuda_12(root: &Path) -> bool {
    root.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"cuda_"))
}

/// The folders that it imports from. `PYTHONPATH` plays no part, since ninja may regenerate under another.
fn import_path(python: &str) -> Result<Vec<PathBuf>> {
    let script = "import sys; print(*sys.path, sep='\\n')";
    let mut command = Command::new(python);
    let output = command.args(["-E", "-X", "utf8", "-c", script]).output().cannot("run", python.as_ref())?;
    if !output.status.success() {
        return Err(Error::new(format!("`{python}` failed ({})", output.status))
            .note(String::from_utf8_lossy(&output.stderr).trim())
            .help("put a `python3` that runs first on `PATH`"));
    }

    let listed = String::from_utf8_lossy(&output.stdout);
    Ok(listed.lines().map(PathBuf::from).filter(|folder| folder.is_absolute() && folder.is_dir()).collect())
}
