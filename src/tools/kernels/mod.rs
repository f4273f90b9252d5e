//! The kernels in what was built: what each takes of a GPU, and its code.

mod amd;
mod images;
pub mod listing;
mod names;
mod nvidia;
mod ptx;
mod table;

use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use itertools::Itertools;
use serde::Serialize;

use super::cuda_tools::CudaTools;
use crate::base::error::{Error, IoContext, Result};
use crate::base::paths::{self, NinjaPath};
use crate::catalog::Vendor;
use crate::catalog::occupancy::Occupancy;
use crate::configure::project::Target;
use crate::configure::toolchain::UNSET;
use crate::driver::generation::{Generation, Resolved};
use crate::manifest::grammar::accel;
use crate::plan::index::Index;
pub use images::unlinked;
use images::{Holder, Image};
pub use table::table;

/// One kernel, compiled for one GPU.
#[derive(Serialize)]
pub struct Kernel {
    /// With its parameters only where another kernel has the same name.
    pub name: String,
    pub signature: String,
    pub symbol: String,
    /// From the project's folder. Empty for one that a link took from another project's library.
    pub source: String,
    pub build: String,
    pub target: String,
    pub arch: String,
    #[serde(flatten)]
    pub resources: Resources,
    #[serde(skip)]
    origin: KernelSite,
}

/// Sizes are bytes: of one block for `shared`, and otherwise of one thread.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Resources {
    pub registers: u32,
    /// Unknown where ptxas is too old to mark them, and the kernel has a stack.
    pub spills: Option<u32>,
    pub shared: u32,
    pub scratch: u32,
    /// `waves` over `most_waves`. Unknown for a GPU that the catalog lacks.
    pub occupancy: Option<f64>,
    pub waves: Option<u32>,
    pub most_waves: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scalar_registers: Option<u32>,
    /// AMD's AGPRs, which `registers` includes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accumulators: Option<u32>,
}

impl Resources {
    fn with(self, occupancy: Option<Occupancy>) -> Self {
        Self {
            occupancy: occupancy.map(|it| f64::from(it.waves) / f64::from(it.most)),
            waves: occupancy.map(|it| it.waves),
            most_waves: occupancy.map(|it| it.most),
            ..self
        }
    }
}

/// Where a kernel's code is.
struct KernelSite {
    /// An index into `Generation::builds`.
    build: usize,
    image: Rc<Image>,
    /// The object of its source.
    object: Option<String>,
}

/// The targets of one build that have device code or link some, from among `asked` and all that those depend on.
pub fn with_device_code(resolved: &Resolved, asked: impl Fn(&Target) -> bool) -> Vec<&Target> {
    let targets = &resolved.project.targets;
    let mut is_needed = targets.iter().map(asked).collect_vec();
    for (index, target) in targets.iter().enumerate().rev() {
        if is_needed[index] {
            target.deps.iter().for_each(|dep| is_needed[dep.target] = true);
        }
    }

    let has_some = |target: &Target| {
        target.sources().iter().any(|source| source.language.has_device_code())
            || target.link().is_some_and(|link| !link.rdc_archs.is_empty())
    };
    let needed = targets.iter().zip(is_needed).filter_map(|(target, is_needed)| is_needed.then_some(target));
    needed.filter(|target| resolved.build.vendor().is_some() && has_some(target)).collect()
}

/// Reads the files of builds that are up to date.
pub struct KernelReader<'a> {
    pub generation: &'a Generation,
    pub index: Index,
    /// For each build that is NVIDIA's and is read.
    pub tools: Vec<Option<CudaTools>>,
}

impl KernelReader<'_> {
    /// The kernels of one build's targets, by source, name and GPU.
    pub fn kernels(&self, build: usize, targets: &[&Target]) -> Result<Vec<Kernel>> {
        let resolved = &self.generation.builds[build];
        let mut kernels: Vec<Kernel> = Vec::new();
        for holder in images::holders(&self.index, resolved, targets) {
            let found = self.read(build, &holder)?;
            // A linked file also holds the code of the sources that are not relocatable.
            let is_new =
                |it: &Kernel| !it.source.is_empty() || kernels.iter().all(|old| old.symbol != it.symbol);
            let found = found.into_iter().filter(is_new).collect_vec();
            kernels.extend(found);
        }

        names::fill(&mut kernels, &resolved.toolchain.host)?;
        kernels.sort_by_cached_key(|it| (it.source.clone(), it.name.clone(), accel::bundle_order(&it.arch)));
        // Programs that link one library each have its kernels.
        kernels.dedup_by(|a, b| {
            (&a.source, &a.name, &a.arch, &a.resources) == (&b.source, &b.name, &b.arch, &b.resources)
        });
        Ok(kernels)
    }

    fn read(&self, build: usize, holder: &Holder) -> Result<Vec<Kernel>> {
        let (layout, selected) = (&self.generation.invocation.layout, &self.generation.builds[build].build);
        let file = layout.ninja_dir.join(holder.file);
        let images = match selected.vendor() {
            Some(Vendor::Amd) => amd::images(&file)?,
            _ => nvidia::images(&file, self.cuda(build))?,
        };
        let owners = holder.owners(layout)?;

        let mut kernels = Vec::new();
        for image in images.into_iter().map(Rc::new) {
            let found = match selected.vendor() {
                Some(Vendor::Amd) => amd::kernels(&image).ok_or_else(|| unreadable(&file))?,
                _ => nvidia::kernels(&image, &file, self.cuda(build))?,
            };
            for (symbol, resources) in found {
                let unit = owners.of(&symbol);
                let from_root =
                    |source: &str| layout.way_from_root(&layout.absolute(&NinjaPath::new(source)));
                kernels.push(Kernel {
                    name: String::new(),
                    signature: String::new(),
                    symbol,
                    source: unit.map(|unit| from_root(unit.source).into()).unwrap_or_default(),
                    build: selected.name.clone(),
                    target: unit.map_or(holder.target, |unit| unit.target).to_owned(),
                    arch: image.arch.clone(),
                    resources,
                    origin: KernelSite {
                        build,
                        image: image.clone(),
                        object: unit.map(|it| it.object.to_owned()),
                    },
                });
            }
        }
        Ok(kernels)
    }

    fn cuda(&self, build: usize) -> &CudaTools {
        self.tools[build].as_ref().expect("a build for NVIDIA has its tools")
    }
}

fn unreadable(file: &Path) -> Error {
    Error::io("read", file, "its device code is in no form that hipgen knows")
}

/// What a tool prints.
fn output_of(command: &mut Command) -> Result<String> {
    for name in UNSET {
        command.env_remove(name);
    }
    let output = command.output().cannot("run", command.get_program().as_ref())?;
    if !output.status.success() {
        let program = command.get_program().to_string_lossy();
        let error = Error::new(format!("`{}` failed ({})", paths::file_name(&program), output.status));
        return Err(error.note(String::from_utf8_lossy(&output.stderr).trim_end()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
