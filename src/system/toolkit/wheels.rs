//! The ROCm or CUDA that pip put into a Python's environment.

use std::path::{Path, PathBuf};

use itertools::iproduct;

use super::search::{Patterns, ToolkitSearch, expand};
use super::{Toolkit, cuda, product, toolkit_at};
use crate::base::error::{Error, Result, quoted};
use crate::catalog::Vendor;
use crate::configure::python::Interpreter;

fn roots(vendor: Vendor) -> Patterns {
    match vendor {
        // `rocm-sdk init` makes the first, which adds the libraries and their headers to the second.
        Vendor::Amd => &["_rocm_sdk_devel*", "_rocm_sdk_core*"],
        // Since CUDA 13, NVIDIA's wheels share one root.
        Vendor::Nvidia => &["nvidia/cu*"],
    }
}

pub fn find(vendor: Vendor, interpreter: &Interpreter) -> Result<Toolkit> {
    let python = &interpreter.program;
    let folders: Vec<_> = interpreter.import_path.iter().map(PathBuf::from).collect();
    if let Some(toolkit) = find_under(vendor, &folders) {
        return Ok(toolkit);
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
        .note(format!("looked for {} in {searched}", quoted(roots(vendor))))
        .help(install)
        .help("or activate the environment that has one, and run `hipgen` again"))
}

pub fn find_under(vendor: Vendor, import_path: &[PathBuf]) -> Option<Toolkit> {
    iproduct!(import_path, roots(vendor)).find_map(|(folder, place)| {
        let mut candidates = expand(folder, place).into_iter().filter(|root| !is_of_cuda_12(root));
        let mut toolkit = candidates.find_map(|root| toolkit_at(vendor, &root))?;
        toolkit.is_wheels = true;
        if vendor == Vendor::Nvidia {
            add_nccl(&mut toolkit);
        }

        // Another wheel may bring a better root.
        toolkit.stamp.watched.push(folder.clone());
        Some(toolkit)
    })
}

/// Its wheel has a root of its own.
fn add_nccl(toolkit: &mut Toolkit) {
    let root = toolkit.root.with_file_name("nccl");
    let mut search = ToolkitSearch::new(&root);
    cuda::survey_libraries(&mut search);

    let nccl = search.into_toolkit(&root);
    toolkit.parts.extend(nccl.parts);
    toolkit.lib_dirs.extend(nccl.lib_dirs);
    toolkit.stamp.identity += &nccl.stamp.identity;
    toolkit.stamp.watched.extend(nccl.stamp.watched);
}

/// As `nvidia/cuda_runtime`. Those wheels have no compiler and no static runtime.
fn is_of_cuda_12(root: &Path) -> bool {
    root.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"cuda_"))
}
