//! The manifest's sections, as typed. The doc comments here are the schema's descriptions.

use schemars::JsonSchema;
use serde::Deserialize;

use super::table::Table;
use super::value::{At, List, Map, Shape, Value};
use super::{Dependency, Generator};

/// A plain value, or a table that says more.
pub type ValueOr<T> = At<Shape<Vec<Value>, T>>;

/// The manifest of a hipgen project.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "hip.toml", extend("required" = ["project"]))]
pub struct Document {
    /// What the project is.
    pub project: Option<About>,
    /// What to build for.
    pub build: BuildSection,
    /// Pins of the toolchain's parts: a version or its prefix, a `path`, or a `url` with `sha256`.
    pub payloads: Map<ValueOr<PayloadSource>>,
    /// How the compiler is found and run.
    pub toolchain: ToolchainSection,
    /// Options, set with `-D NAME=VALUE`. The default's type is the option's.
    pub options: Map<ValueOr<OptionSpec>>,
    /// Conditions that every build must meet.
    pub require: Vec<Requirement>,
    /// Profiles of your own, and changes to the built-in ones.
    pub profile: Map<Table>,
    /// Libraries from outside the project.
    pub dependencies: Map<ValueOr<Dependency>>,
    /// Settings for every target.
    pub defaults: Table,
    /// Programs.
    pub bin: Map<Table>,
    /// Libraries. One with no sources is headers only.
    pub lib: Map<Table>,
    /// Tests.
    pub test: Map<Table>,
    /// Device code alone, for `hipModuleLoad`.
    pub code_object: Map<Table>,
    /// Generated files.
    pub generate: Map<Generator>,
    /// Further platforms, each with a compiler that takes GCC's options.
    pub platform: Map<CustomPlatform>,
    /// The builds that `--cell` and `--all-cells` choose from.
    pub matrix: Option<Matrix>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct About {
    /// The project's name.
    pub name: At<String>,
    /// The project's version.
    pub version: Option<At<Value>>,
    /// One line about the project.
    pub description: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BuildSection {
    /// The platforms and GPU architectures, as in `hip+{gfx942}, cuda12.9+{sm_90} ptx>=90`.
    pub accel: Option<At<List>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PayloadSource {
    /// A version, or its prefix.
    pub version: Option<Value>,
    /// A folder that holds the payload.
    pub path: Option<String>,
    /// The address of an archive that holds the payload.
    pub url: Option<String>,
    /// The archive's hash.
    pub sha256: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ToolchainSection {
    /// An installed ROCm or CUDA root, `system`, or `python` for pip's. Nothing that it holds is fetched.
    pub toolkit: Option<At<String>>,
    /// A command that compilers run under, such as `ccache`.
    pub launcher: Option<At<List>>,
    /// Whether compiles go through the built-in cache. The default is `true`. A `launcher` turns it off.
    pub cache: Option<bool>,
    /// How many device passes run at once. The default follows from memory and cores.
    pub device_jobs: Option<std::num::NonZeroUsize>,
    /// `clang` (the default) or, for NVIDIA, `nvcc`.
    pub compiler: Option<At<String>>,
    /// A C++ compiler of this machine's, for nvcc's host code and for builds with no AMD or NVIDIA GPU.
    pub host_compiler: Option<At<String>>,
    /// The same keys for AMD alone.
    pub amd: Option<Box<ToolchainSection>>,
    /// The same keys for NVIDIA alone.
    pub nvidia: Option<Box<ToolchainSection>>,
    /// The same keys for the `cpu` platform alone.
    pub cpu: Option<Box<ToolchainSection>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OptionSpec {
    /// The value without `-D`. It may use `${options.OTHER}`.
    pub default: Value,
    /// The only values allowed.
    pub values: Option<Vec<Value>>,
    /// What the option is for.
    pub help: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    /// The condition.
    pub that: At<String>,
    /// The error when it does not hold.
    pub message: Option<At<String>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CustomPlatform {
    /// The macro that names the platform.
    #[serde(rename = "macro")]
    pub platform_macro: Option<At<String>>,
    /// The compiler's command.
    pub compiler: At<List>,
    /// Flags for HIP sources.
    #[serde(default)]
    pub flags: List,
    /// The flag that names one architecture, with `${arch}` in it.
    pub arch_flag: Option<At<String>>,
    /// Folders of the platform's HIP headers.
    #[serde(default)]
    pub include: List,
    /// Flags that link the platform's runtime.
    #[serde(default)]
    pub link_flags: List,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Matrix {
    /// Accelerators, each under a name. The default is that of `[build]`.
    pub accel: Map<At<List>>,
    /// Profiles.
    pub profile: List,
    /// Compilers, for NVIDIA cells.
    pub compiler: List,
    /// The values of each option.
    pub options: Map<At<Value>>,
    /// The versions of each payload.
    pub payloads: Map<At<Value>>,
    /// Cells to leave out: those with all of one entry's values.
    pub exclude: Vec<Exclusion>,
    /// The CI runner's label for an accelerator's or a cell's name. GPU tests are required there.
    pub runners: Map<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Exclusion {
    /// An accelerator's name.
    pub accel: Option<At<Value>>,
    /// A profile.
    pub profile: Option<At<Value>>,
    /// A compiler.
    pub compiler: Option<At<Value>>,
    /// Values of options.
    pub options: Map<At<Value>>,
    /// Versions of payloads.
    pub payloads: Map<At<Value>>,
}
