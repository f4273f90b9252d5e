//! What a build's targets put in a package.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use itertools::Itertools;

use super::runtime::real_path;
use super::{Library, Package, Placed};
use crate::base::error::{Error, Result};
use crate::base::paths::{self, NinjaPath};
use crate::catalog::conda_payload;
use crate::catalog::languages::Family;
use crate::configure::layout::Layout;
use crate::configure::project::{Dep, Kind, Project, Target, link_closure};
use crate::configure::selection::Build;
use crate::configure::toolchain::Toolchain;
use crate::driver::generation::{Generation, Resolved};
use crate::driver::invocation::Invocation;

/// The payloads whose libraries are no part of a ROCm or CUDA install.
const HOST_PAYLOADS: [&str; 3] = ["llvm", "libstdcxx", "gcc"];
/// The payload that holds only a stand-in for the driver's library.
const DRIVER_STUB: &str = "cuda-driver";

/// One build, on its way to a `Package`.
pub struct Contents<'a> {
    invocation: &'a Invocation,
    layout: &'a Layout,
    build: &'a Build,
    project: &'a Project,
    toolchain: &'a Toolchain,
}

impl<'a> Contents<'a> {
    /// Of the first build.
    pub fn new(generation: &'a Generation) -> Self {
        let (invocation, Resolved { build, project, toolchain }) =
            (&generation.invocation, &generation.builds[0]);
        Self { invocation, layout: &invocation.layout, build, project, toolchain }
    }

    /// What ninja must build first.
    pub fn goals(&self) -> Vec<String> {
        let targets = &self.project.targets;
        let installed = self.targets().into_iter().filter(|index| targets[*index].install.output);
        // An archive does not wait for the libraries that its users link, nor a header for its generator.
        let needed = installed
            .flat_map(|index| [self.used_with(index), self.exposed(index).into_iter().collect()].concat());
        needed.unique().flat_map(|index| targets[index].products()).map(String::from).collect()
    }

    /// The targets that are installed, users before what they use.
    pub fn targets(&self) -> Vec<usize> {
        let targets = &self.project.targets;
        let installs =
            |index: &usize| targets[*index].install.output || !targets[*index].install.files.is_empty();
        let own = (0..targets.len()).filter(|index| targets[*index].is_own).filter(installs);
        // Another project's library comes along where an installed header can include its headers.
        let with_public =
            |index: usize| if self.is_exported(index) { self.exposed(index) } else { [index].into() };
        own.flat_map(with_public).filter(installs).sorted().dedup().collect_vec().into_iter().rev().collect()
    }

    /// The `goals` must have been built.
    pub fn package(&self, system_runtime: bool) -> Result<Package> {
        let about = &self.invocation.workspace.manifest().about;
        let mut package = Package {
            name: about.name.to_string(),
            version: about.version.as_ref().map(|version| version.value.to_string()),
            description: about.description.clone(),
            platform: self.build.platform().name().to_owned(),
            archs: self.build.accel.archs.clone(),
            ..Package::default()
        };
        for index in self.targets() {
            let target = &self.project.targets[index];
            let files =
                target.install.files.iter().map(|(from, to)| Placed { from: self.path(from), to: to.into() });
            package.files.extend(files);
            if let Some(output) = target.output().filter(|_| target.install.output) {
                let list = if target.link().is_some() { &mut package.binaries } else { &mut package.files };
                list.push(Placed { from: self.path(output), to: self.place(target, output) });
                let link = |name: &NinjaPath| (self.place(target, name), paths::file_name(output).into());
                package.links.extend(target.link().and_then(|it| it.symlink.as_ref()).map(link));
            }
            if self.is_exported(index) {
                package.libraries.push(self.library(index));
            }
        }
        let build_dir = self.path(&self.layout.build_dir(&self.build.name));
        package.build_dir = real_path(&build_dir)?;
        let folders = [self.invocation.environment.settings.store.clone(), build_dir]
            .into_iter()
            .chain(self.own_lib_dirs());
        package.transient = folders.filter_map(|folder| folder.canonicalize().ok()).collect();
        for (name, part) in &self.toolchain.facts.payloads {
            let is_for_host = HOST_PAYLOADS.contains(&name.as_str()) || name.starts_with(&conda_payload(""));
            if name == DRIVER_STUB || system_runtime && !is_for_host {
                package.left_to_machine.push(real_path(Path::new(&part.path))?);
            }
        }
        for runtime in
            self.toolchain.hip.iter().flat_map(|hip| &hip.usage.shared_libs).filter(|_| system_runtime)
        {
            package.left_to_machine.push(real_path(Path::new(runtime))?);
        }
        Ok(package)
    }

    /// The folders of ready-made libraries that the manifest names from its own place.
    fn own_lib_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let links = self.project.targets.iter().filter_map(|target| target.link());
        let used = self.project.targets.iter().map(|target| (&target.usage.libs, &target.usage.lib_dirs));
        let folders =
            links.map(|link| (&link.libs, &link.lib_dirs)).chain(used).flat_map(|(libs, lib_dirs)| {
                let files = libs.iter().filter(|lib| !lib.starts_with('-'));
                files.map(|file| paths::parent(file)).chain(lib_dirs.iter().map(NinjaPath::as_str))
            });
        folders
            .filter(|folder| !folder.starts_with('/'))
            .unique()
            .map(|folder| self.path(&NinjaPath::new(folder)))
    }

    fn is_exported(&self, index: usize) -> bool {
        let target = &self.project.targets[index];
        target.install.output && matches!(target.kind, Kind::Static | Kind::Shared | Kind::Headers)
    }

    /// The target and all that it reaches by public dependencies.
    fn exposed(&self, index: usize) -> IndexSet<usize> {
        let (mut found, mut next) = (IndexSet::from([index]), 0);
        while let Some(&user) = found.get_index(next) {
            found.extend(
                self.project.targets[user].deps.iter().filter(|dep| dep.public).map(|dep| dep.target),
            );
            next += 1;
        }
        found
    }

    fn library(&self, index: usize) -> Library {
        let targets = &self.project.targets;
        let target = &targets[index];
        let exposed = self.exposed(index).into_iter().map(|index| &targets[index]).collect_vec();
        let lacks_headers = |used: &&&Target| {
            used.kind != Kind::Generator && !used.install.output && !used.usage.include.is_empty()
        };
        for used in exposed.iter().filter(lacks_headers) {
            Error::new(format!("`{}` is installed without the headers of `{}`", target.label, used.label))
                .at(used.place.as_ref())
                .note("it is a public dependency, so installed headers may include its headers")
                .help("give it `install = true`, or move it from `public.deps` to `deps`")
                .warn();
        }
        let usages = || exposed.iter().map(|used| &used.usage);
        Library {
            name: target.name.clone(),
            file: target.output().map(|output| self.place(target, output)),
            include: usages()
                .flat_map(|usage| &usage.system_include)
                .unique()
                .map(|it| self.path(it))
                .collect(),
            defines: usages().flat_map(|usage| &usage.defines).unique().cloned().collect(),
            flags: usages().flat_map(|usage| usage.flags.iter().chain(&usage.host_flags)).cloned().collect(),
            link: self.link(index),
        }
    }

    /// A library and all that its users link with it.
    fn used_with(&self, index: usize) -> Vec<usize> {
        link_closure(&self.project.targets, &[Dep { target: index, public: false }])
    }

    /// What a program that uses the library links after it.
    fn link(&self, index: usize) -> Vec<String> {
        let used = self.used_with(index).into_iter().map(|it| &self.project.targets[it]).collect_vec();
        let absolute = |path: &str| {
            if path.starts_with('-') {
                path.to_owned()
            } else {
                self.layout.absolute(&NinjaPath::new(path)).into()
            }
        };
        let folders = used.iter().flat_map(|used| &used.usage.lib_dirs).map(NinjaPath::as_str);
        let folders = folders.chain(self.toolchain.host.runtime_dirs.iter().map(String::as_str));
        let mut link = folders.unique().map(|folder| format!("-L{}", absolute(folder))).collect_vec();
        link.extend(used.iter().flat_map(|used| &used.usage.link_flags).cloned());
        link.extend(used[1..].iter().filter_map(|used| used.output()).map(|it| absolute(it)));
        let beside_shared = used.iter().any(|used| used.kind == Kind::Shared);
        link.extend(used.iter().flat_map(|used| used.usage.libs_for(beside_shared)).map(|it| absolute(it)));
        // A process has one C++ library, and the user's may be older than the one that this code needs.
        if used.iter().flat_map(|used| used.sources()).any(|source| source.language.family() == Family::Cxx) {
            link.extend(words!["-lstdc++", "-lm"]);
        }
        link
    }

    /// An output has the same place under the prefix as in its project's build folder.
    fn place(&self, target: &Target, output: &str) -> PathBuf {
        let below = paths::relative(&self.layout.build_dir(&self.build.name), output);
        Path::new(&below).iter().skip(if target.is_own { 0 } else { 2 }).collect()
    }

    fn path(&self, path: &NinjaPath) -> PathBuf {
        self.layout.absolute(path).as_path().to_owned()
    }
}
