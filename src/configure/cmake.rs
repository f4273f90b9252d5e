//! What the core asks of CMake about a dependency, and what it learns.

use std::collections::BTreeMap;

use crate::base::paths::AbsolutePath;
use crate::catalog::languages::Language;

pub struct Query {
    /// The entry's.
    pub name: String,
    /// What CMake builds and installs first, if anything.
    pub source: Option<AbsolutePath>,
    /// Where it is installed, if that is known.
    pub prefix: Option<String>,
    /// The arguments of `find_package`: its name, and then any version and components.
    pub package: Vec<String>,
    pub targets: Vec<String>,
    /// Cache variables, for the build and for the search.
    pub options: BTreeMap<String, String>,
    pub build_type: &'static str,
    /// The macros that the profile adds to that.
    pub defines: Vec<String>,
    /// The flags that it adds, for C and C++.
    pub flags: Vec<String>,
    /// The prefixes of the dependencies that it needs.
    pub needed: Vec<String>,
    /// For CMake's build folders and logs.
    pub work_dir: AbsolutePath,
}

/// What linking the targets adds to the commands of another target.
#[derive(Clone, Default)]
pub struct Answer {
    /// Where it is installed, unless it is the machine's.
    pub prefix: Option<String>,
    /// Where the machine's is, if its configuration file shows that.
    pub machine_prefix: Option<String>,
    pub compiles: BTreeMap<Language, Additions>,
    pub link: Vec<String>,
    /// Whether an archive in `link` holds HIP or CUDA.
    pub has_device_code: bool,
    /// The files and folders that it rests on, of those that can change.
    pub inputs: Vec<String>,
    /// Those that the project did not read, if it was just configured.
    pub unused_options: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Additions {
    pub include: Vec<String>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
}
