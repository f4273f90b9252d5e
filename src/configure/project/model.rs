//! The checked targets of one build. Paths are as ninja names them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::base::error::Place;
use crate::configure::toolchain::Usage;

pub struct Project {
    /// Each comes after all that it depends on.
    pub targets: Vec<Target>,
    pub mode: Mode,
}

/// What the profile asks of the compiler, apart from plain flags.
#[derive(Clone, Debug, Default)]
pub struct Mode {
    pub opt: String,
    pub debug: DebugInfo,
    pub sanitizers: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DebugInfo {
    #[default]
    None,
    Host,
    Full,
}

impl Mode {
    pub fn has_debug_info(&self) -> bool {
        self.debug != DebugInfo::None
    }

    /// Device code that is not being debugged stays optimised when host code is not.
    pub fn device_opt(&self) -> &str {
        if self.debug == DebugInfo::Host && self.opt == "0" { "3" } else { &self.opt }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    Bin,
    Test,
    Static,
    Shared,
    Module,
    /// A library with no sources in this build.
    Headers,
    CodeObject,
    Generator,
    /// A built-in dependency or an entry of `[dependencies]`.
    #[default]
    External,
}

#[derive(Default)]
pub struct Target {
    /// The full name, as in `lib.core`. Another project's starts with that project's name and `/`.
    pub label: String,
    pub name: String,
    pub kind: Kind,
    /// Whether the root manifest declares it.
    pub is_own: bool,
    pub place: Option<Place>,
    pub deps: Vec<Dep>,
    /// What it gives to its users, apart from its output and its dependencies.
    pub usage: Usage,
    /// Why nothing is built, if so.
    pub skipped: Option<String>,
    pub sources: Vec<Source>,
    /// The target's own, then one for each mix of `files` entries that a source has.
    pub settings: Vec<Compile>,
    /// The generated files that its sources may read.
    pub waits: Vec<String>,
    pub output: Option<String>,
    /// The symbolic link to a shared library that has a `soversion`.
    pub link_name: Option<String>,
    pub link: Option<Link>,
    pub generated: Vec<Generated>,
    pub test: Option<Test>,
    pub install: Install,
}

impl Target {
    /// Every file that asking for the target builds.
    pub fn products(&self) -> impl Iterator<Item = &String> {
        self.output.iter().chain(&self.link_name).chain(self.generated.iter().flat_map(|step| &step.outputs))
    }

    pub fn has_hip(&self) -> bool {
        self.sources.iter().any(|source| source.language == Language::Hip)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dep {
    /// An index into `Project::targets`.
    pub target: usize,
    pub public: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Language {
    C,
    Cxx,
    Hip,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub path: String,
    /// Its path from the root or from its generator, which is the same in every checkout and build folder.
    pub identity: String,
    pub language: Language,
    /// An index into `Target::settings`.
    pub settings: usize,
    pub pch: Option<Arc<Precompiled>>,
}

/// Headers that are compiled once for each pass of several sources.
#[derive(Debug)]
pub struct Precompiled {
    /// Follows from the includes and the settings.
    pub name: String,
    pub includes: Vec<Include>,
    /// It may hold more than the toolchain's headers, so it keeps its `-I` folders and is checked before use.
    pub is_own: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Include {
    /// As in `#include <name>`.
    Angled(String),
    Path(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Compile {
    pub include: Vec<String>,
    /// The dependencies' folders, which come after the target's own.
    pub inherited_include: Vec<String>,
    pub system_include: Vec<String>,
    /// How many of those are the target's own, which come first.
    pub own_system_includes: usize,
    pub after_include: Vec<String>,
    pub defines: Vec<String>,
    pub std: String,
    pub c_std: String,
    pub flags: Vec<String>,
    pub c_flags: Vec<String>,
    pub cxx_flags: Vec<String>,
    pub hip_flags: Vec<String>,
    pub host_flags: Vec<String>,
    pub device_flags: Vec<String>,
    pub archs: Vec<String>,
    pub ptx: Option<String>,
    pub rdc: bool,
    pub compress: bool,
    pub pch: Pch,
    /// Some system headers can change in place, so depfiles must list them.
    pub mutable: bool,
}

impl Compile {
    /// Every folder, macro and flag.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        let folders = [&self.include, &self.inherited_include, &self.system_include, &self.after_include];
        let flags = [&self.flags, &self.c_flags, &self.cxx_flags, &self.hip_flags];
        folders
            .into_iter()
            .chain(flags)
            .chain([&self.defines, &self.host_flags, &self.device_flags])
            .flatten()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Pch {
    #[default]
    Automatic,
    Off,
    Header(String),
}

/// What a program or a shared library links beside its own objects.
#[derive(Clone, Debug, Default)]
pub struct Link {
    /// The project's libraries, users before what they use.
    pub libraries: Vec<usize>,
    pub flags: Vec<String>,
    /// `-lNAME`, or a file's path.
    pub libs: Vec<String>,
    pub lib_dirs: Vec<String>,
    /// The files behind `libs` and `flags`.
    pub files: Vec<String>,
    pub foreign: bool,
    /// The architectures of the relocatable device code that is linked here.
    pub rdc_archs: Vec<String>,
    pub compress: bool,
}

/// One run of a generator.
#[derive(Clone, Debug)]
pub struct Generated {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub recipe: Recipe,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recipe {
    Template { path: String, vars: BTreeMap<String, String> },
    Command { cwd: String, argv: Vec<String> },
}

#[derive(Clone, Debug)]
pub struct Test {
    pub program: String,
    pub args: Vec<String>,
    pub launcher: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: String,
    pub timeout: Duration,
    pub pass: Option<Regex>,
    pub fail: Option<Regex>,
    pub gpu: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Install {
    pub output: bool,
    /// Where the build folder would have the libraries that an install brings along.
    pub private_folder: Option<String>,
    /// Each file, and its path under the prefix. A library's headers are among them.
    pub files: Vec<(String, String)>,
}
