//! The keys of targets, `[defaults]` and profiles, in groups. The doc comments are the schema's descriptions.
//!
//! A file has no such groups: `keys` sorts its keys into them, since serde's `flatten` loses places.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Branches;
use super::value::{At, List, Map, Shape, Value};
use crate::catalog::languages::Language;

/// A table of lists, which makes their product, or a list of tables.
pub type Each = Shape<Vec<Map<At<Value>>>, Map<At<Value>>>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Table {
    #[schemars(flatten)]
    pub sources: SourceKeys,
    #[schemars(flatten)]
    pub compile: CompileKeys,
    #[schemars(flatten)]
    pub link: LinkKeys,
    /// Libraries, generators and code objects of this project, built-in names, and entries of `[dependencies]`.
    pub deps: List,
    /// Settings for a library and for all that use it.
    pub public: Public,
    /// Relocatable device code, here and in all that use this library.
    pub rdc: Option<bool>,
    /// Compress the device code.
    pub compress: Option<bool>,
    /// `true` (the default) precompiles what cannot change the program, and `false` nothing. A header's path
    /// is included first in every C++, HIP and CUDA source, and precompiled.
    pub pch: Option<At<Value>>,
    #[schemars(flatten)]
    pub output: OutputKeys,
    #[schemars(flatten)]
    pub install: InstallKeys,
    /// Compile settings for some of the sources.
    pub files: Vec<At<Table>>,
    /// Settings that apply when the condition in their key holds.
    pub when: Map<Table>,
    #[schemars(flatten)]
    pub existence: ExistenceKeys,
    #[schemars(flatten)]
    pub entry: FileKeys,
    #[schemars(flatten)]
    pub library: LibraryKeys,
    #[schemars(flatten)]
    pub test: TestKeys,
    #[schemars(flatten)]
    pub profile: ProfileKeys,
    /// Copies of those of its strings that refer to a generator or a dependency, which `keys` gathers.
    #[schemars(skip)]
    references: List,
}

impl Branches for Table {
    fn when(&self) -> &Map<Self> {
        &self.when
    }

    fn texts(&self) -> Vec<At<String>> {
        let entries = self.files.iter().flat_map(|entry| entry.references.iter());
        self.references.iter().chain(entries).cloned().collect()
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SourceKeys {
    /// Paths and globs. `.hip` is HIP, `.cu` is CUDA, `.c` is C, `.cpp`, `.cc` and `.cxx` are C++, and `.s` and `.S`
    /// are assembly. Headers are passed over.
    pub sources: List,
    /// Paths and globs that are compiled as HIP whatever their extension. Wins over `sources` and `cuda-sources`.
    pub hip_sources: List,
    /// Paths and globs that are compiled as CUDA whatever their extension. Wins over `sources`.
    pub cuda_sources: List,
    /// Globs taken out of the sources.
    pub exclude: List,
}

impl SourceKeys {
    /// The lists of sources, each with the language that it forces. A later one wins.
    pub fn lists(&self) -> [(Option<Language>, &List); 3] {
        [
            (None, &self.sources),
            (Some(Language::Cuda), &self.cuda_sources),
            (Some(Language::Hip), &self.hip_sources),
        ]
    }

    pub fn is_empty(&self) -> bool {
        self.lists().iter().all(|(_, list)| list.is_empty())
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct CompileKeys {
    /// Folders searched for headers.
    pub include: List,
    /// Folders searched for headers, with their warnings silenced.
    pub system_include: List,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: List,
    /// The standard of C++, HIP and CUDA. The default is `c++17`.
    pub std: Option<At<Value>>,
    /// The C standard. The default is `gnu17`.
    pub c_std: Option<At<Value>>,
    /// Compiler flags for every language, one argument each.
    pub flags: List,
    /// Compiler flags for C.
    pub c_flags: List,
    /// Compiler flags for C++.
    pub cxx_flags: List,
    /// Compiler flags for HIP.
    pub hip_flags: List,
    /// Compiler flags for CUDA.
    pub cuda_flags: List,
    /// Compiler flags for C, C++, assembly and the host side of HIP and CUDA.
    pub host_flags: List,
    /// Compiler flags for the device side of HIP and CUDA.
    pub device_flags: List,
}

impl CompileKeys {
    pub fn flags_for(&self, language: Language) -> &[At<String>] {
        match language {
            Language::C => &self.c_flags,
            Language::Cxx => &self.cxx_flags,
            Language::Hip => &self.hip_flags,
            Language::Cuda => &self.cuda_flags,
            Language::Assembly | Language::PreprocessedAssembly => &[],
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct LinkKeys {
    /// Flags for the compiler when it links.
    pub link_flags: List,
    /// Libraries to link, by name (`m`), by file name (`:libz.so.1`) or by path.
    pub libs: List,
    /// Folders searched for `libs`, at link time and at run time.
    pub lib_dirs: List,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct OutputKeys {
    /// The output's name. A library gets its prefix and suffix unless the name already ends in that suffix.
    pub output_name: Option<At<String>>,
    /// The output's folder under `build/BUILD`.
    pub output_dir: Option<At<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct InstallKeys {
    /// Install the output, and a library's headers.
    pub install: Option<bool>,
    /// Further files to install: a folder under the prefix, and the globs that go there.
    pub install_files: Map<List>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ExistenceKeys {
    /// A condition without which the target, or the `files` entry, does not exist. It also filters `each`.
    #[serde(rename = "if")]
    pub condition: Option<At<String>>,
    /// Makes several targets: one per match of the `path` glob, times one per item of each other list.
    pub each: Option<At<Each>>,
    /// The name of each target that `each` makes.
    pub name: Option<At<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct FileKeys {
    /// Globs of the sources that a `files` entry applies to.
    #[serde(rename = "match")]
    pub patterns: List,
    /// The only architectures that these files are built for. A build with none of them leaves the files out.
    pub archs: List,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct LibraryKeys {
    /// `static` (the default), `shared`, or `module` for dlopen and Python.
    pub kind: Option<At<String>>,
    /// A shared library's version: the `1` of `libNAME.so.1`.
    pub soversion: Option<At<Value>>,
    /// What comes before the library's name. The default is `lib`.
    pub prefix: Option<At<String>>,
    /// What comes after the library's name. The default is `.a` or `.so`.
    pub suffix: Option<At<String>>,
    /// Whatever links this static library keeps every member, such as kernels that register themselves.
    pub whole_archive: Option<At<bool>>,
    /// Makes the library a Python module with this name, as in `fastops._C`, and with its place and file suffix.
    pub python_module: Option<At<String>>,
    /// Builds that module for the stable ABI, so that it serves this Python and later ones, as in `"3.11"`.
    pub python_abi: Option<At<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TestKeys {
    /// The program to run, for a test with no sources of its own.
    pub run: Option<At<String>>,
    /// The test's arguments.
    pub args: List,
    /// The test's environment variables.
    pub env: Map<At<Value>>,
    /// The test's working folder. The default is the manifest's.
    pub cwd: Option<At<String>>,
    /// A command that the test runs under, such as `["mpirun", "-n", "2"]`.
    pub launcher: List,
    /// Seconds after which the test fails. The default is 300.
    pub timeout: Option<At<f64>>,
    /// A regular expression that the test's output must match.
    pub pass: Option<At<String>>,
    /// A regular expression that the test's output must not match.
    pub fail: Option<At<String>>,
    /// Whether the test needs a GPU. The default is true if it links device code.
    pub gpu: Option<bool>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProfileKeys {
    /// The profile that this one starts from. The default is `release`.
    pub inherits: Option<At<String>>,
    /// The optimisation level: 0 to 3, `s`, `z` or `g`.
    pub opt: Option<At<Value>>,
    /// Debug information: `false`, `"host"` or `true`.
    pub debug: Option<At<Value>>,
    /// Sanitizers for the host side, as `-fsanitize` names them.
    pub sanitizers: List,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Public {
    /// Folders searched for headers.
    pub include: List,
    /// Folders searched for headers, with their warnings silenced.
    pub system_include: List,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: List,
    /// Dependencies that users of the library get too.
    pub deps: List,
    /// Compiler flags for every language.
    pub flags: List,
    /// Flags for the compiler when it links.
    pub link_flags: List,
    /// Globs of the headers to install. The default is all under the public folders.
    pub headers: List,
}
