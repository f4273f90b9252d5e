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
    /// An operator for PyTorch
    Torch,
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
            Self::Torch => text!("torch/targets.toml"),
        }
    }

    pub(super) fn readme(self) -> &'static str {
        match self {
            Self::App => text!("app/README.md"),
            Self::Library => text!("library/README.md"),
            Self::Module => text!("module/README.md"),
            Self::Python => text!("python/README.md"),
            Self::Torch => text!("torch/README.md"),
        }
    }

    pub(super) fn has_wheels(self) -> bool {
        matches!(self, Self::Python | Self::Torch)
    }

    /// What the README says of the pipeline.
    pub(super) fn ci_readme(self) -> String {
        let further = match self {
            Self::Python => &[text!("common/wheels.md")][..],
            Self::Torch => &[text!("common/wheels.md"), text!("torch/ci.md")],
            _ => &[],
        };
        [&[text!("common/ci.md")], further].concat().concat()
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
                ("pyproject.toml", text!("python/pyproject.toml")),
            ],
            Self::Torch => {
                return vec![
                    ("src/ops.cpp", text!("torch/ops.cpp")),
                    ("src/saxpy.h", text!("torch/saxpy.h")),
                    ("src/saxpy.cu", text!("torch/saxpy.cu")),
                    ("python/@identifier@/__init__.py", text!("torch/init.py")),
                    ("tests/test_saxpy.py", text!("torch/test_saxpy.py")),
                    ("pyproject.toml", text!("torch/pyproject.toml")),
                ];
            }
        };
        sources.extend([
            ("src/saxpy.h", text!("common/saxpy.h")),
            ("src/cpu/saxpy.cpp", text!("common/saxpy.cpp")),
            ("src/gpu/hip_support.h", text!("common/hip_support.h")),
        ]);
        sources
    }
}
