//! Packs a project for Python: as a wheel, an editable wheel or a source distribution.

mod archive;
mod editable;
mod metadata;
mod packages;
mod pyproject;
mod sdist;
mod syntax;
mod tag;
mod version;

use std::ffi::OsStr;
use std::path::Path;

use itertools::Itertools;

use super::install::{self, Packager, Staging};
use crate::base::error::{Error, Result, quoted};
use crate::catalog::libraries::TORCH;
use crate::configure::project::{PythonModule, Target};
use crate::configure::selection::Build;
use crate::driver::generation::Generation;
use crate::driver::invocation::Invocation;
use crate::system::{machine, python, this_host};
pub use editable::warn_of_other_build;
pub use metadata::Distribution;
pub use sdist::write as write_sdist;

/// The platform of a wheel where several are selected: PyTorch's, or that of this machine's GPU, or the first.
pub fn choose_platform(invocation: &Invocation) -> Result<Option<String>> {
    let builds = invocation.builds()?;
    let [first, _, ..] = &builds[..] else { return Ok(None) };
    if !builds.iter().map(Build::platform).all_unique() {
        return Err(Error::new(format!("a wheel holds one build, and {} are selected", builds.len()))
            .help(format!("name one, as in `-C cell={}`", first.name)));
    }

    let torch = python::package(&invocation.environment, TORCH).ok().flatten().and_then(|it| it.torch);
    let of_torch = torch.and_then(|torch| Some(torch.runtime()?.0));
    let mut vendors = of_torch.into_iter().chain(machine::gpus().into_iter().map(|gpu| gpu.vendor));
    let chosen = vendors.find_map(|vendor| builds.iter().find(|build| build.vendor() == Some(vendor)));

    let platform = chosen.unwrap_or(first).platform().name();
    Error::new(format!("a wheel holds one build, so this one is for platform `{platform}` alone"))
        .help("choose with `-C platform=NAME` or `-C accel=GPU`")
        .warn();
    Ok(Some(platform.to_owned()))
}

/// The one build of a generation, on its way into a wheel.
pub struct Wheel<'a> {
    generation: &'a Generation,
    distribution: &'a Distribution,
    /// Each has a module.
    targets: Vec<&'a Target>,
}

impl<'a> Wheel<'a> {
    pub fn new(generation: &'a Generation, distribution: &'a Distribution) -> Result<Self> {
        let resolved = &generation.builds[0];
        let own = resolved.project.targets.iter().filter(|target| target.is_own);
        let targets = own.filter(|target| target.python_module.is_some()).collect_vec();
        if targets.is_empty() {
            return Err(Error::new(format!("the build `{}` has no Python module", resolved.build.name))
                .help(r#"give a library one, as in `python-module = "fastops._C"`"#)
                .help("one that has only GPU sources needs a GPU in `accel`"));
        }
        Ok(Self { generation, distribution, targets })
    }

    /// What ninja must build first.
    pub fn goals(&self) -> Vec<String> {
        self.targets.iter().flat_map(|target| target.products()).map(String::from).collect()
    }

    /// Writes it into `folder`, and returns its file's name.
    pub fn write(&self, folder: &Path) -> Result<String> {
        self.check()?;
        let mut staging = Packager::new(self.generation).for_wheel(&self.targets)?.stage()?;
        let suffix = python::interpreter(&self.generation.invocation.environment)?.suffix;
        packages::stage(self.distribution, &self.modules().collect_vec(), &suffix, &mut staging)?;
        self.add_stubs(&mut staging)?;

        let platform = tag::platform(&staging, &self.generation.builds[0].project.targets);
        archive::write(self.distribution, &staging, &format!("{}-{platform}", self.python_tag()?), folder)
    }

    /// As `write`, for a wheel that only points at the sources and the build folder.
    pub fn write_editable(&self, folder: &Path) -> Result<String> {
        self.check()?;
        let staging = editable::files(self.distribution, &self.generation.invocation.layout, &self.targets)?;
        let tag = format!("{}-linux_{}", self.python_tag()?, this_host().arch);
        archive::write(self.distribution, &staging, &tag, folder)
    }

    /// Finds what would otherwise show only at import.
    fn check(&self) -> Result<()> {
        packages::warn_of_unlisted(self.distribution, &self.modules().collect_vec());
        self.targets.iter().try_for_each(|target| self.check_init_function(target))
    }

    /// A module with none at all passes: `ctypes` or `torch.ops.load_library` may load it.
    fn check_init_function(&self, target: &Target) -> Result<()> {
        let Some((module, output)) = target.python_module.as_ref().zip(target.output()) else {
            return Ok(());
        };
        let name = module.name.trim_end_matches(".__init__").rsplit('.').next().unwrap_or_default();

        let symbols = install::defined_symbols(&self.generation.invocation.layout.on_disk(output))?;
        let is_init = |symbol: &&String| symbol.starts_with("PyInit_") || symbol.starts_with("PyModExport_");
        let defined = symbols.iter().filter(is_init).sorted().collect_vec();
        if defined.is_empty() || defined.iter().any(|it| it.split_once('_').is_some_and(|it| it.1 == name)) {
            return Ok(());
        }

        let message = format!("Python cannot import `{}`, since it has no `PyInit_{name}`", module.name);
        Err(Error::new(message)
            .at(target.place.as_ref())
            .note(format!("it defines {}", quoted(defined)))
            .help(format!("name it `{name}` in its source, as in `PYBIND11_MODULE({name}, m)`"))
            .help("or end `python-module` with the name that the source has"))
    }

    fn modules(&self) -> impl Iterator<Item = &PythonModule> {
        self.targets.iter().filter_map(|target| target.python_module.as_deref())
    }

    /// A type checker finds a module's check of PyTorch before the module's stub, so that gets a copy.
    fn add_stubs(&self, staging: &mut Staging) -> Result<()> {
        for check in self.modules().filter_map(|module| module.torch_check.as_ref()) {
            let package = Path::new(&check.path).with_file_name("");
            if let Some(stub) = staging.get(&package.with_extension("pyi")).cloned() {
                staging.add(package.join("__init__.pyi"), stub)?;
            }
        }
        Ok(())
    }

    fn python_tag(&self) -> Result<String> {
        let abis: Option<Vec<u32>> = self.modules().map(|module| module.abi).collect();
        Ok(match abis.into_iter().flatten().max() {
            Some(minor) => format!("cp3{minor}-abi3"),
            None => python::interpreter(&self.generation.invocation.environment)?.tag,
        })
    }
}

/// Whether a file or folder is Python's, an editor's or git's, and no source.
fn is_litter(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with('.') || name == "__pycache__" || name.ends_with(".pyc") || name.ends_with(".egg-info")
}
