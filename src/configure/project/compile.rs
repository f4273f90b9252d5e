//! What a source is compiled with.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::lexer::HeaderName;
use crate::base::paths::NinjaPath;
use crate::catalog::languages::{Family, Language};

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

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub path: NinjaPath,
    /// Its path from the root or from its generator, which is the same in every checkout and build folder.
    pub identity: String,
    pub language: Language,
    /// An index into `Compiled::settings`.
    pub settings: usize,
    pub pch: Option<Arc<Precompiled>>,
    /// How many of its first bytes `pch` stands for.
    pub preamble_bytes: usize,
}

/// Headers that are compiled once for each pass of several sources.
#[derive(Debug)]
pub struct Precompiled {
    /// Follows from the settings, the includes and where they are found.
    pub name: String,
    /// The lines that its users start with. They come after any header that the flags include.
    pub includes: Vec<HeaderName>,
    /// Its users' folder, if some of those headers are in it.
    pub folder: Option<NinjaPath>,
    pub content: PchContent,
}

#[derive(Debug)]
pub enum PchContent {
    /// The toolchain's headers alone. It is compiled without its users' `include` folders, which are these.
    Toolchain { users_folders: Vec<NinjaPath> },
    /// It is checked before use. `header` names it in a warning.
    Any { header: String },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Compile {
    pub include: Vec<NinjaPath>,
    /// The dependencies' folders, which come after the target's own.
    pub inherited_include: Vec<NinjaPath>,
    pub system_include: Vec<NinjaPath>,
    /// How many of those are the target's own, which come first.
    pub own_system_includes: usize,
    pub after_include: Vec<NinjaPath>,
    pub defines: Vec<String>,
    pub std: String,
    pub c_std: String,
    pub flags: Vec<String>,
    pub language_flags: BTreeMap<Language, Vec<String>>,
    pub host_flags: Vec<String>,
    pub device_flags: Vec<String>,
    pub archs: Vec<String>,
    pub ptx: Option<String>,
    pub rdc: bool,
    /// A dependency has C++ sources compiled for the GPU.
    pub cxx_is_for_gpu: bool,
    pub compress: bool,
    pub pch: Pch,
    /// Some system headers can change in place, so depfiles must list them.
    pub has_mutable_headers: bool,
}

impl Compile {
    pub fn standard(&self, language: Language) -> Option<&str> {
        match language.family() {
            Family::C => Some(&self.c_std),
            Family::Cxx => Some(&self.std),
            Family::Assembly => None,
        }
    }

    /// The flags for this language alone, which come after `flags`.
    pub fn flags_for(&self, language: Language) -> &[String] {
        self.language_flags.get(&language).map_or(&[], Vec::as_slice)
    }

    /// Whether a flag asks nvcc to optimise device code as it is linked.
    pub fn has_device_lto(&self) -> bool {
        self.words().any(|word| super::DEVICE_LTO.contains(&word))
    }

    /// Every folder, macro and flag.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let folders = [&self.include, &self.inherited_include, &self.system_include, &self.after_include];
        let flags = [&self.defines, &self.flags, &self.host_flags, &self.device_flags];
        let flags = flags.into_iter().chain(self.language_flags.values());

        folders.into_iter().flatten().map(NinjaPath::as_str).chain(flags.flatten().map(String::as_str))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Pch {
    #[default]
    Automatic,
    Off,
    Header(String),
}
