//! What an old build does, in its own words. Paths are absolute.

#[derive(Default)]
pub struct OldBuild {
    pub targets: Vec<OldTarget>,
    /// The compiles whose targets are not known.
    pub loose: Vec<OldCompile>,
    /// Whether `links` and `deps` are known.
    pub knows_links: bool,
    pub tests: Vec<OldTest>,
    /// Each folder under the prefix, with a file that goes there.
    pub installed_files: Vec<(String, String)>,
    /// What is there was generated.
    pub build_dir: Option<String>,
    pub version: Option<String>,
    /// The GPUs that it was configured for. A `hipcc` may compile for them with no flag.
    pub archs: Vec<String>,
}

#[derive(Default)]
pub struct OldTarget {
    pub name: String,
    /// `None` where only the sources can tell.
    pub kind: Option<OldKind>,
    pub commands: Vec<OldCompile>,
    /// The words of its link, without the project's own libraries.
    pub links: Vec<String>,
    /// The names of other targets.
    pub deps: Vec<String>,
    pub output: Option<String>,
    pub precompiled: Vec<String>,
    pub is_installed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OldKind {
    Program,
    Static,
    Shared,
    Module,
    CodeObject,
}

/// One source's compile.
#[derive(Clone)]
pub struct OldCompile {
    pub source: String,
    /// Where relative paths start.
    pub directory: String,
    /// The compiler, and its arguments.
    pub words: Vec<String>,
}

pub struct OldTest {
    pub name: String,
    pub command: Vec<String>,
    /// As CTest names them.
    pub properties: Vec<(String, String)>,
}
