//! One folder that shows a build's toolchain to other build systems as an installed ROCm or CUDA.
//!
//! It holds links and small scripts that name all they need, so what was configured with it needs no variable later.

mod compilers;
mod libraries;
mod packages;
mod variables;

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::base::error::{Error, Result};
use crate::base::{paths, words};
use crate::catalog::Vendor;
use crate::configure::selection::Build;
use crate::configure::toolchain::{Device, Toolchain};
use crate::store::{Assembly, AssemblyItem, Provider};

pub use variables::Variables;

/// The start of the folder's name in the store.
const KIND: &str = "sdk";
const TOOLCHAIN_FILE: &str = "share/hipgen/toolchain.cmake";

pub struct Sdk<'a> {
    pub root: String,
    build: &'a Build,
    toolchain: &'a Toolchain,
}

/// What the folder holds beyond the toolchain.
#[derive(Default)]
pub struct Extras {
    /// LLVM's folder, for a build that compiles without it.
    pub llvm: Option<PathBuf>,
    pub programs: Vec<PathBuf>,
}

impl<'a> Sdk<'a> {
    /// Makes the folder in the store, unless it is there.
    pub fn assemble(
        build: &'a Build,
        toolchain: &'a Toolchain,
        extras: &Extras,
        provider: &mut Provider,
    ) -> Result<Self> {
        let at = |root: &Path| Self { root: root.to_string_lossy().into_owned(), build, toolchain };
        if let Some(Device::Custom(_)) = at(Path::new("")).device() {
            let platform = build.platform().name();
            return Err(Error::new(format!(
                "platform `{platform}` has no ROCm or CUDA to hand to another build"
            ))
            .help("select `amd`, `nvidia` or `cpu` with `--platform`"));
        }

        let root = provider.assemble(KIND, |root| at(root).tree(extras))?;
        Ok(at(&root))
    }

    fn tree(&self, extras: &Extras) -> Assembly {
        let mut tree = Assembly::new();
        self.add_compilers(&mut tree, extras);
        self.add_headers(&mut tree);
        self.add_libraries(&mut tree);
        self.add_packages(&mut tree);

        for (name, target) in [("lib64", "lib"), ("llvm", "."), ("lib/llvm", "..")] {
            tree.insert(name.to_owned(), AssemblyItem::Link(target.into()));
        }
        tree
    }

    pub fn toolchain_file(&self) -> String {
        self.path(TOOLCHAIN_FILE)
    }

    fn path(&self, below: &str) -> String {
        format!("{}/{below}", self.root)
    }

    fn device(&self) -> Option<&'a Device> {
        self.toolchain.hip.as_ref().map(|hip| &hip.device)
    }

    fn hip_version(&self) -> &str {
        self.toolchain.facts.hip.as_deref().unwrap_or_default()
    }

    /// The GPUs as CMake lists them. For NVIDIA that is `80-real;90-real;90-virtual`.
    fn cmake_architectures(&self) -> String {
        let accel = &self.build.accel;
        if self.build.vendor() != Some(Vendor::Nvidia) {
            return accel.archs.join(";");
        }

        let code = accel.archs.iter().map(|arch| format!("{}-real", arch.trim_start_matches("sm_")));
        code.chain(accel.ptx.iter().map(|ptx| format!("{ptx}-virtual"))).join(";")
    }
}

/// Replaces each `@NAME@`.
pub(super) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    values.iter().fold(template.to_owned(), |text, (name, value)| text.replace(&format!("@{name}@"), value))
}

fn shell_words<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    words.into_iter().map(|word| words::quote(word.as_ref()).into_owned()).join(" ")
}

/// The names in a folder, sorted. One that is missing has none.
fn names_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).sorted().collect()
}

/// Links to a file that exists, unless the name is taken.
fn link(tree: &mut Assembly, name: String, target: &str) {
    if Path::new(target).exists() {
        tree.entry(name).or_insert_with(|| AssemblyItem::Link(target.into()));
    }
}

fn link_into(tree: &mut Assembly, folder: &str, target: &str) {
    link(tree, format!("{folder}/{}", paths::file_name(target)), target);
}
