//! The projects that `hipgen new` can start.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Template {
    /// A program
    #[default]
    App,
    /// A shared library with a C interface
    Library,
    /// A program that loads its kernel from a file, with hipModuleLoad
    Module,
    /// A Python extension module
    Python,
}

/// The text of a file under `templates/`.
macro_rules! text {
    ($path:literal) => {
        include_str!(concat!("templates/", $path))
    };
}
pub(super) use text;

impl Template {
    /// The manifest's tables after `[build]`.
    pub(super) fn targets(self) -> &'static str {
        match self {
            Self::App => text!("app/targets.toml"),
            Self::Library => text!("library/targets.toml"),
            Self::Module => text!("module/targets.toml"),
            Self::Python => text!("python/targets.toml"),
        }
    }

    pub(super) fn readme(self) -> &'static str {
        match self {
            Self::App => text!("app/README.md"),
            Self::Library => text!("library/README.md"),
            Self::Module => text!("module/README.md"),
            Self::Python => text!("python/README.md"),
        }
    }

    /// Each source's path in the project, and its text.
    pub(super) fn sources(self) -> Vec<(&'static str, &'static str)> {
        let kernel = ("src/gpu/saxpy.hip", text!("common/saxpy.hip"));
        let program = ("src/main.cpp", text!("common/main.cpp"));
        let test = ("tests/saxpy.cpp", text!("common/test_saxpy.cpp"));
        let mut sources = match self {
            Self::App => vec![kernel, program, test],
            Self::Library => vec![
                kernel,
                ("include/@name@/@name@.h", text!("library/api.h")),
                ("src/api.cpp", text!("library/api.cpp")),
                ("tests/api.c", text!("library/test_api.c")),
            ],
            Self::Module => vec![
                ("kernels/saxpy.hip", text!("module/kernel.hip")),
                ("src/gpu/saxpy.cpp", text!("module/saxpy.cpp")),
                program,
                test,
            ],
            Self::Python => vec![
                kernel,
                ("src/module.cpp", text!("python/module.cpp")),
                ("tests/test_saxpy.py", text!("python/test_saxpy.py")),
            ],
        };
        sources.extend([
            ("src/saxpy.h", text!("common/saxpy.h")),
            ("src/cpu/saxpy.cpp", text!("common/saxpy.cpp")),
            ("src/gpu/hip_support.h", text!("common/hip_support.h")),
        ]);
        sources
    }
}
