//! The checked targets of one build.

use std::time::Duration;

use indexmap::IndexSet;
use regex::bytes::Regex;

use super::{Compile, LinkLine, Mode, PythonModule, SourceFile, TorchCheck};
use crate::base::error::Place;
use crate::base::paths::NinjaPath;
use crate::base::recipe::Recipe;
use crate::configure::toolchain::Usage;

pub struct Project {
    /// Each comes after all that it depends on.
    pub targets: Vec<Target>,
    pub mode: Mode,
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
    /// The name of the project that declares it.
    pub project: String,
    pub kind: Kind,
    /// Whether it is a static library of which a link keeps every member.
    pub is_whole: bool,
    /// Whether the root manifest declares it.
    pub is_own: bool,
    pub place: Option<Place>,
    pub deps: Vec<Dep>,
    /// What it gives to its users, apart from its output and its dependencies.
    pub usage: Usage,
    /// The link settings of its manifest's `[defaults]`, where it passes them on. A link takes them once.
    pub link_defaults: Option<Box<Usage>>,
    pub work: Work,
    pub test: Option<Box<Test>>,
    pub install: Install,
    pub python_module: Option<Box<PythonModule>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dep {
    /// An index into `Project::targets`.
    pub target: usize,
    pub public: bool,
}

/// The built-in `hip` and `cuda`, which are the first of every project's targets.
pub const HIP: Dep = Dep { target: 0, public: true };
pub const CUDA: Dep = Dep { target: 1, public: true };

/// What building a target does.
#[derive(Default)]
pub enum Work {
    /// Headers, a library from elsewhere, or a test that runs another target's program.
    #[default]
    Nothing,
    /// Why this build leaves the target out.
    Skipped(String),
    Generate {
        folder: NinjaPath,
        runs: Vec<GeneratorRun>,
    },
    Compile(Compiled),
}

/// Sources, and the one file that is made of them.
pub struct Compiled {
    pub sources: Vec<SourceFile>,
    /// Generators' objects, which join those of the sources.
    pub objects: Vec<NinjaPath>,
    /// The target's own, then one for each mix of `files` entries that a source has.
    pub settings: Vec<Compile>,
    /// The generated files that the sources may read.
    pub order_only: Vec<NinjaPath>,
    pub output: NinjaPath,
    pub artifact: Artifact,
}

impl Compiled {
    pub fn is_archive(&self) -> bool {
        matches!(self.artifact, Artifact::Archive)
    }
}

pub enum Artifact {
    Archive,
    CodeObject,
    /// A program, a shared library or a module.
    Linked(Box<Link>),
}

/// The targets that these dependencies lead to, by any way and at any depth.
pub fn reached<'t>(
    targets: &'t [Target],
    deps: &[Dep],
) -> impl Iterator<Item = (usize, &'t Target)> + use<'t> {
    let mut found: IndexSet<usize> = deps.iter().map(|dep| dep.target).collect();
    let mut next = 0;
    while let Some(&user) = found.get_index(next) {
        // A generator's tools run at build time, and are no part of what uses its files.
        if targets[user].kind != Kind::Generator {
            found.extend(targets[user].deps.iter().map(|dep| dep.target));
        }
        next += 1;
    }
    found.into_iter().map(|index| (index, &targets[index]))
}

impl Target {
    pub fn is_builtin(&self, name: &str) -> bool {
        self.label.strip_prefix("builtin.") == Some(name)
    }

    pub fn compiled(&self) -> Option<&Compiled> {
        if let Work::Compile(compiled) = &self.work { Some(compiled) } else { None }
    }

    pub fn compiled_mut(&mut self) -> Option<&mut Compiled> {
        if let Work::Compile(compiled) = &mut self.work { Some(compiled) } else { None }
    }

    pub fn sources(&self) -> &[SourceFile] {
        self.compiled().map_or(&[], |compiled| &compiled.sources)
    }

    pub fn settings(&self) -> &[Compile] {
        self.compiled().map_or(&[], |compiled| &compiled.settings)
    }

    pub fn order_only(&self) -> &[NinjaPath] {
        self.compiled().map_or(&[], |compiled| &compiled.order_only)
    }

    pub fn output(&self) -> Option<&NinjaPath> {
        self.compiled().map(|compiled| &compiled.output)
    }

    pub fn link(&self) -> Option<&Link> {
        if let Artifact::Linked(link) = &self.compiled()?.artifact { Some(link) } else { None }
    }

    pub fn link_mut(&mut self) -> Option<&mut Link> {
        if let Artifact::Linked(link) = &mut self.compiled_mut()?.artifact { Some(link) } else { None }
    }

    pub fn torch_check(&self) -> Option<&TorchCheck> {
        self.python_module.as_ref()?.torch_check.as_ref()
    }

    pub fn skipped(&self) -> Option<&str> {
        if let Work::Skipped(why) = &self.work { Some(why) } else { None }
    }

    pub fn generator_runs(&self) -> &[GeneratorRun] {
        if let Work::Generate { runs, .. } = &self.work { runs } else { &[] }
    }

    /// Each file that a generator writes, and its name there.
    pub fn generated_files(&self) -> impl Iterator<Item = (&NinjaPath, &str)> {
        let start = if let Work::Generate { folder, .. } = &self.work { folder.len() + 1 } else { 0 };
        self.generator_runs().iter().flat_map(|run| &run.outputs).map(move |file| (file, &file[start..]))
    }

    /// Every file that asking for the target builds.
    pub fn products(&self) -> impl Iterator<Item = &NinjaPath> {
        let symlink = self.link().and_then(|link| link.symlink.as_ref());
        let check = self.torch_check().map(|check| &check.file);
        self.output()
            .into_iter()
            .chain(symlink)
            .chain(check)
            .chain(self.generated_files().map(|(file, _)| file))
    }
}

/// What a program or a shared library links beside its own objects.
#[derive(Clone, Debug, Default)]
pub struct Link {
    /// The project's libraries, users before what they use.
    pub libraries: Vec<usize>,
    /// Those of them whose every member it takes.
    pub whole: Vec<usize>,
    pub line: LinkLine,
    /// The files behind `line`.
    pub files: Vec<NinjaPath>,
    /// Where the loader finds its shared libraries.
    pub run_dirs: Vec<NinjaPath>,
    /// Where those find theirs.
    pub indirect_dirs: Vec<NinjaPath>,
    /// The architectures of the relocatable device code that is linked here.
    pub rdc_archs: Vec<String>,
    pub compress: bool,
    /// Whether nvcc optimises the device code here.
    pub device_lto: bool,
    /// The symbolic link to a shared library that has a `soversion`.
    pub symlink: Option<NinjaPath>,
}

#[derive(Clone, Debug)]
pub struct GeneratorRun {
    pub inputs: Vec<NinjaPath>,
    pub outputs: Vec<NinjaPath>,
    pub recipe: Recipe,
    /// A digest of the commands whose folders it names, if there are any. It runs again when that changes.
    pub upstream: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub program: NinjaPath,
    pub args: Vec<String>,
    pub launcher: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: NinjaPath,
    pub timeout: Duration,
    pub pass: Option<Regex>,
    pub fail: Option<Regex>,
    pub gpu: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Install {
    pub output: bool,
    /// Where the build folder would have the libraries that an install brings along.
    pub private_folder: Option<NinjaPath>,
    /// Each file, and its path under the prefix. A library's headers are among them.
    pub files: Vec<(NinjaPath, String)>,
    pub export: Option<Box<Export>>,
}

/// What a program of another project needs in order to use an installed library.
#[derive(Clone, Debug)]
pub struct Export {
    pub link: Link,
    /// An archive with the library's relocatable device code linked, for a compiler that cannot do that.
    pub prelinked: Option<NinjaPath>,
}
