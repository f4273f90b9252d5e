//! What a build's targets put in a package.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use itertools::Itertools;

use super::library::{Describer, Library};
use super::runtime::real_path;
use super::{Installation, Placed};
use crate::base::error::{Error, Result};
use crate::base::paths::{self, NinjaPath};
use crate::catalog::libraries::{CUDA_DRIVER, TORCH};
use crate::catalog::payloads::{GCC, LIBSTDCXX, LLVM};
use crate::catalog::{Vendor, conda_payload};
use crate::configure::layout::Layout;
use crate::configure::project::{Export, Kind, Project, Target};
use crate::configure::selection::Build;
use crate::configure::toolchain::Toolchain;
use crate::driver::generation::{Generation, Resolved};
use crate::driver::invocation::Invocation;

/// The payloads whose libraries are no part of a ROCm or CUDA install.
const HOST_PAYLOADS: [&str; 3] = [LLVM, LIBSTDCXX, GCC];

/// One build, on its way to an `Installation`.
pub struct Packager<'a> {
    invocation: &'a Invocation,
    layout: &'a Layout,
    build: &'a Build,
    project: &'a Project,
    toolchain: &'a Toolchain,
}

impl<'a> Packager<'a> {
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
        let with_needed = |index: usize| {
            let linked = targets[index].install.export.iter().flat_map(|export| &export.link.libraries);
            self.exposed(index).into_iter().chain(linked.copied())
        };
        let outputs = installed.flat_map(with_needed).unique().flat_map(|index| targets[index].products());

        let generated: HashSet<_> =
            targets.iter().flat_map(Target::generated_files).map(|(file, _)| file).collect();
        let files = self.targets().into_iter().flat_map(|index| &targets[index].install.files);
        let files = files.map(|(from, _)| from).filter(|from| generated.contains(from));
        outputs.chain(files).unique().map(String::from).collect()
    }

    /// Each library that has device code to link ahead of time, and the file for ninja to build.
    pub fn prelinks(&self) -> Vec<(String, NinjaPath)> {
        let prelink = |index: usize| {
            let target = &self.project.targets[index];
            Some((target.label.clone(), target.install.export.as_ref()?.prelinked.clone()?))
        };
        self.targets().into_iter().filter_map(prelink).collect()
    }

    /// The targets that are installed, users before what they use.
    pub fn targets(&self) -> Vec<usize> {
        let targets = &self.project.targets;
        let installs =
            |index: &usize| targets[*index].install.output || !targets[*index].install.files.is_empty();
        let own = (0..targets.len()).filter(|index| targets[*index].is_own).filter(installs);
        // Another project's library comes along where an installed header can include its headers.
        let with_public = |index: usize| {
            if targets[index].install.export.is_some() { self.exposed(index) } else { [index].into() }
        };
        own.flat_map(with_public).filter(installs).sorted().dedup().collect_vec().into_iter().rev().collect()
    }

    /// The `goals` must have been built. `prelinked` holds those of the `prelinks` that could be.
    pub fn package(&self, system_runtime: bool, prelinked: &[NinjaPath]) -> Result<Installation> {
        let about = &self.invocation.workspace.manifest().about;
        let mut package = Installation {
            name: about.name.to_string(),
            version: about.version.as_ref().map(|version| version.value.to_string()),
            description: about.description.clone(),
            platform: self.build.platform().name().to_owned(),
            archs: self.build.accel.archs.clone(),
            ..Installation::default()
        };

        for index in self.targets() {
            let target = &self.project.targets[index];
            let files =
                target.install.files.iter().map(|(from, to)| Placed { from: self.path(from), to: to.into() });
            package.files.extend(files);

            if target.install.output
                && let Some(output) = target.output()
            {
                let list = if target.link().is_some() { &mut package.binaries } else { &mut package.files };
                list.push(Placed { from: self.path(output), to: self.place(target, output) });
                let link = |name: &NinjaPath| (self.place(target, name), paths::file_name(output).into());
                package.links.extend(target.link().and_then(|it| it.symlink.as_ref()).map(link));
            }
            if target.install.output
                && let Some(check) = target.torch_check()
            {
                package
                    .files
                    .push(Placed { from: self.path(&check.file), to: self.place(target, &check.file) });
            }
            if let Some(export) = &target.install.export {
                package.libraries.extend(self.libraries(index, export, prelinked));
            }
        }

        // A library of the project's own may have a variant's name.
        let names =
            package.libraries.iter().filter(|it| !it.is_variant).map(|it| it.name.clone()).collect_vec();
        package.libraries.retain(|library| !library.is_variant || !names.contains(&library.name));

        self.add_folders(&mut package, system_runtime)?;
        Ok(package)
    }

    /// The Python modules among `targets`, which must have been built, with the shared libraries that they need.
    pub fn for_wheel(&self, targets: &[&Target]) -> Result<Installation> {
        let name = self.invocation.workspace.manifest().about.name.to_string();
        let archs = self.build.accel.archs.clone();
        let mut package = Installation { name, archs, is_wheel: true, ..Installation::default() };

        let mut all_use_torch = true;
        for target in targets {
            let Some((module, output)) = target.python_module.as_ref().zip(target.output()) else { continue };
            package.binaries.push(Placed { from: self.path(output), to: module.path.clone().into() });
            let check = module.torch_check.iter();
            package
                .files
                .extend(check.map(|it| Placed { from: self.path(&it.file), to: it.path.clone().into() }));
            all_use_torch &= module.torch_check.is_some();
        }

        // AMD's runtime is far too large, and must fit the machine's driver. PyTorch has either vendor's.
        self.add_folders(&mut package, all_use_torch || self.build.vendor() == Some(Vendor::Amd))?;

        let torch = self.project.targets.iter().filter(|target| target.is_builtin(TORCH));
        for folder in torch.flat_map(|torch| &torch.usage.lib_dirs) {
            let folder = self.path(folder);
            let folder = folder.canonicalize().unwrap_or(folder);
            package.transient.push(folder.clone());
            package.left_to_machine.push(folder);
        }
        Ok(package)
    }

    /// Says where libraries are brought from, and which of them are not.
    fn add_folders(&self, package: &mut Installation, system_runtime: bool) -> Result<()> {
        let build_dir = self.path(&self.layout.build_dir(&self.build.name));
        package.build_dir = real_path(&build_dir)?;
        let folders = [self.invocation.environment.settings.store.clone(), build_dir]
            .into_iter()
            .chain(self.own_lib_dirs());
        package.transient = folders.filter_map(|folder| folder.canonicalize().ok()).collect();

        for (name, part) in &self.toolchain.facts.payloads {
            let is_for_host = HOST_PAYLOADS.contains(&name.as_str()) || name.starts_with(&conda_payload(""));
            // The driver's payload holds only a stand-in for its library.
            if name == CUDA_DRIVER || system_runtime && !is_for_host {
                package.left_to_machine.push(real_path(Path::new(&part.path))?);
            }
        }
        if system_runtime {
            for runtime in self.toolchain.hip.iter().flat_map(|hip| &hip.usage.shared_libs) {
                package.left_to_machine.push(real_path(Path::new(runtime))?);
            }
        }
        Ok(())
    }

    /// The folders of ready-made libraries that the manifest names from its own place.
    fn own_lib_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let targets = || self.project.targets.iter();
        let exported = targets().filter_map(|target| Some(&target.install.export.as_ref()?.link));
        let folders = targets().filter_map(Target::link).chain(exported).flat_map(|link| {
            let files = link.files.iter().filter(|file| link.line.libs.contains(&(*file).into()));
            let archives = link.files_with_objects();
            files
                .chain(archives)
                .map(|file| paths::parent(file))
                .chain(link.line.lib_dirs.iter().map(NinjaPath::as_str))
        });
        folders
            .filter(|folder| !folder.starts_with('/'))
            .unique()
            .map(|folder| self.path(&NinjaPath::new(folder)))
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

    fn libraries(&self, index: usize, export: &Export, prelinked: &[NinjaPath]) -> Vec<Library> {
        let targets = &self.project.targets;
        let target = &targets[index];
        let exposed = self.exposed(index).into_iter().map(|index| &targets[index]).collect_vec();
        let lacks_headers = |used: &&&Target| {
            let has_own = used.kind != Kind::External
                && used.usage.system_include.iter().any(|it| !it.starts_with('/'));
            used.kind != Kind::Generator
                && !used.install.output
                && (has_own || !used.usage.include.is_empty())
        };
        for used in exposed.iter().filter(lacks_headers) {
            Error::new(format!("`{}` is installed without the headers of `{}`", target.label, used.label))
                .at(used.place.as_ref())
                .note("it is a public dependency, so installed headers may include its headers")
                .help("give it `install = true`, or move it from `public.deps` to `deps`")
                .warn();
        }

        let describer = Describer { layout: self.layout, project: self.project, toolchain: self.toolchain };
        let library = describer.library(&exposed, &export.link);
        match &export.prelinked {
            Some(archive) if prelinked.contains(archive) => {
                describer.both_forms(library, &export.link, archive).into()
            }
            _ => vec![library],
        }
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
