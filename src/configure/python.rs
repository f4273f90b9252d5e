//! The selected Python and its packages, as plain data. `system` asks the interpreter.

use serde::Deserialize;

use crate::catalog::Vendor;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Interpreter {
    #[serde(skip)]
    pub program: String,
    /// Whether its packages are a build front end's, which installs them afresh for each build.
    #[serde(skip)]
    pub is_temporary: bool,
    /// Whether that front end has since removed them, so that the environment's own packages serve.
    #[serde(skip)]
    pub has_outlived_front_end: bool,
    pub version: (u32, u32),
    pub include: Vec<String>,
    /// How its modules' files end, as in `.cpython-312-x86_64-linux-gnu.so`.
    pub suffix: String,
    /// The first two parts of a wheel's tag, as in `cp312-cp312`.
    pub tag: String,
    /// PyPy and the free-threaded CPython have none.
    pub has_stable_abi: bool,
    /// The folders that it imports from.
    pub import_path: Vec<String>,
    /// The file that a virtual environment gets anew when it is made again.
    pub configuration: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct PythonPackage {
    pub folder: String,
    /// Changes when the package is installed again.
    pub stamp: String,
    pub torch: Option<Torch>,
}

/// How PyTorch was built.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Torch {
    /// As in `2.11.0+cu130`.
    pub version: String,
    pub cuda: Option<String>,
    pub hip: Option<String>,
    pub has_cxx11_abi: bool,
    /// The C++ standard of its headers, as in `17`.
    pub std: Option<u32>,
}

impl Torch {
    /// The GPUs that it is for, and the version of their runtime.
    pub fn runtime(&self) -> Option<(Vendor, &str)> {
        let hip = self.hip.as_deref().map(|version| (Vendor::Amd, version));
        hip.or(self.cuda.as_deref().map(|version| (Vendor::Nvidia, version)))
    }
}
