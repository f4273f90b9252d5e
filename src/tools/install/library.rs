//! What the user of an installed library compiles and links with, as in the build folder.

use std::path::PathBuf;

use itertools::Itertools;

use crate::base::linker::{self, LinkerInput};
use crate::base::paths::NinjaPath;
use crate::catalog::languages::Family;
use crate::configure::layout::Layout;
use crate::configure::project::{Kind, Link, Project, Target};
use crate::configure::toolchain::{Device, Toolchain};

#[derive(Clone)]
pub struct Library {
    pub name: String,
    /// Whether it is another's second form, which leaves the link of device code to its user.
    pub is_variant: bool,
    /// A library of headers has none.
    pub file: Option<PathBuf>,
    pub include: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    /// The project's other libraries, users before what they use.
    pub used: Vec<PathBuf>,
    /// Those of these archives, and of its own, whose every member a link keeps.
    pub whole: Vec<PathBuf>,
    /// Device code that a link takes only if it makes none of its own.
    pub fallback: Option<PathBuf>,
    /// An archive that comes next if the device code calls it.
    pub device_runtime: Option<PathBuf>,
    /// The folders, flags and libraries from elsewhere, with absolute paths.
    pub words: Vec<String>,
    /// The files that stand in for the driver's library.
    pub stubs: Vec<PathBuf>,
}

pub struct Describer<'a> {
    pub layout: &'a Layout,
    pub project: &'a Project,
    pub toolchain: &'a Toolchain,
}

impl Describer<'_> {
    /// `exposed` is the library and its public dependencies.
    pub fn library(&self, exposed: &[&Target], link: &Link) -> Library {
        let target = exposed[0];
        let usages = || exposed.iter().map(|used| &used.usage);
        let used = self.libraries(link).filter(|used| used.label != target.label);
        let whole = link.whole.iter().filter_map(|index| self.project.targets[*index].output());

        Library {
            name: target.name.clone(),
            is_variant: false,
            file: target.output().map(|output| self.path(output)),
            include: exposed
                .iter()
                .flat_map(|used| outside_folders(used))
                .unique()
                .map(|it| self.path(it))
                .collect(),
            defines: usages().flat_map(|usage| &usage.defines).unique().cloned().collect(),
            flags: usages().flat_map(|usage| usage.flags.iter().chain(&usage.host_flags)).cloned().collect(),
            used: used.filter_map(Target::output).map(|output| self.path(output)).collect(),
            whole: whole.map(|output| self.path(output)).collect(),
            fallback: None,
            device_runtime: None,
            words: self.words(link),
            stubs: link.line.stubs.iter().map(PathBuf::from).collect(),
        }
    }

    /// The library with its device code linked in `archive`, and then as it was.
    pub fn both_forms(&self, unlinked: Library, link: &Link, archive: &NinjaPath) -> [Library; 2] {
        let mut library = unlinked.clone();
        let archive = self.path(archive);

        if self.device().is_some_and(Device::has_linker_wrapper) {
            let archives = self.libraries(link).filter(|used| used.kind == Kind::Static);
            let replaced = archives.filter_map(Target::output).map(|output| self.path(output)).collect_vec();

            library.used.retain(|file| !replaced.contains(file));
            if !library.whole.is_empty() {
                library.whole = vec![archive.clone()];
            }
            match &mut library.file {
                Some(file) if replaced.contains(file) => *file = archive,
                _ => library.used.insert(0, archive),
            }
        } else {
            library.fallback = Some(archive);
        }
        if let Some(Device::Nvcc(nvcc)) = self.device() {
            library.device_runtime = Some(PathBuf::from(&nvcc.device_runtime));
        }

        [library, Library { name: format!("{}-rdc", unlinked.name), is_variant: true, ..unlinked }]
    }

    fn words(&self, link: &Link) -> Vec<String> {
        let mut line = link.line.clone();
        let host = &self.toolchain.host;
        line.lib_dirs
            .extend(line.found_dirs.iter().cloned().chain(host.runtime_dirs.iter().map(NinjaPath::new)));
        line.lib_dirs =
            line.lib_dirs.iter().map(|folder| self.layout.absolute(folder).into()).unique().collect();

        // A process has one C++ library, and the user's may be older than the one that this code needs.
        let mut sources = self.libraries(link).flat_map(Target::sources);
        if sources.any(|source| source.language.family() == Family::Cxx) {
            line.libs.extend(words!["-lstdc++", "-lm"]);
        }
        let has_shared = self.libraries(link).any(|used| used.kind == Kind::Shared);
        if line.has_foreign_libs || (has_shared && !line.stubs.is_empty()) {
            line.flags.insert(0, "-Wl,--allow-shlib-undefined".to_owned());
        }

        let mut words = linker::with_libraries_apart(&line.words());
        // Another compiler means another runtime by this flag.
        let openmp = if host.is_clang { "-lomp" } else { "-lgomp" };
        words.iter_mut().filter(|word| *word == "-fopenmp").for_each(|word| openmp.clone_into(word));

        let files = linker::inputs(&words).into_iter().filter_map(|(position, input)| match input {
            LinkerInput::File(file) if file == words[position] => Some(position),
            _ => None,
        });
        let followed = words.iter().positions(|word| link.files.iter().any(|file| file.as_str() == word));
        for position in files.chain(followed).collect_vec() {
            words[position] = self.layout.absolute(&NinjaPath::new(&words[position])).into();
        }
        words
    }

    fn libraries(&self, link: &Link) -> impl Iterator<Item = &Target> {
        link.libraries.iter().map(|index| &self.project.targets[*index])
    }

    fn device(&self) -> Option<&Device> {
        self.toolchain.hip.as_ref().map(|hip| &hip.device)
    }

    fn path(&self, path: &NinjaPath) -> PathBuf {
        self.layout.absolute(path).as_path().to_owned()
    }
}

/// A library's own folders are installed with it.
fn outside_folders(target: &Target) -> impl Iterator<Item = &NinjaPath> {
    target
        .usage
        .system_include
        .iter()
        .filter(|folder| target.kind == Kind::External || folder.starts_with('/'))
}
