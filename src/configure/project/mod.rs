//! Turns the manifests into one build's targets: conditions decided, each source and dependency found.

mod artifact;
mod cmake;
mod compile;
mod conda;
mod cxx_runtime;
mod declare;
mod external;
mod generated_code;
mod generator;
mod graph;
mod install;
mod link;
mod link_files;
mod link_line;
mod model;
mod namesakes;
mod nvcc_options;
mod output;
mod pkg_config;
mod places;
mod profile;
mod python;
mod reserved_flags;
mod settings;
mod source_list;
mod target;
mod test;

pub use compile::*;
pub use conda::payload as conda_payload;
pub use link_line::{LinkLayers, LinkLine};
pub use model::*;
pub use python::{PythonModule, TorchCheck};
pub use reserved_flags::DEVICE_LTO;

pub use crate::catalog::languages::Language;

use crate::base::error::{Error, Result};
use crate::base::paths::NinjaPath;
use crate::configure::git::GitDescribe;
use crate::configure::layout::Layout;
use crate::configure::scope::{Known, Scope};
use crate::configure::selection::{self, Build, Options};
use crate::configure::sources::Sources;
use crate::configure::toolchain::Toolchain;
use crate::configure::warnings::Warnings;
use crate::configure::watched::Watched;
use crate::configure::workspace::Workspace;
use crate::configure::world::World;
use crate::manifest::Value;
use crate::manifest::grammar::accel::{self, Platform};

/// All that a build's targets are made from.
pub struct Context<'a> {
    pub workspace: &'a Workspace,
    pub build: &'a Build,
    pub layout: &'a Layout,
    pub world: &'a dyn World,
    pub sources: &'a Sources<'a>,
    pub watched: &'a Watched<'a>,
    pub warnings: &'a Warnings,
    pub toolchain: &'a Toolchain,
    /// Of each package.
    options: Vec<Options>,
    git_describe: GitDescribe<'a>,
    places: places::Places,
}

impl<'a> Context<'a> {
    pub fn new(
        workspace: &'a Workspace,
        build: &'a Build,
        sources: &'a Sources<'a>,
        warnings: &'a Warnings,
        toolchain: &'a Toolchain,
    ) -> Result<Self> {
        let options = workspace.options(build)?;
        let Sources { layout, world, watched, .. } = *sources;
        let git_describe = GitDescribe::new(sources, warnings);
        Ok(Self {
            workspace,
            build,
            layout,
            world,
            sources,
            watched,
            warnings,
            toolchain,
            options,
            git_describe,
            places: Default::default(),
        })
    }

    fn scope<'s>(&'s self, package: usize, locals: &'s [(String, Value)]) -> Scope<'s> {
        let known = Known::All(&self.toolchain.facts, &self.git_describe, self);
        let (root, options) = (self.workspace.manifest(), &self.options[package]);
        let package = &self.workspace.packages[package];
        Scope {
            root,
            manifest: &package.manifest,
            dir: &package.dir,
            build: self.build,
            options,
            known,
            locals,
        }
    }

    fn never_changes(&self, path: &NinjaPath) -> bool {
        self.world.never_changes(self.layout.absolute(path).as_path())
    }

    fn is_file(&self, path: &NinjaPath) -> bool {
        self.world.is_file(self.layout.absolute(path).as_path())
    }

    /// The folder of a package's outputs.
    fn out(&self, package: usize) -> NinjaPath {
        let build = self.layout.build_dir(&self.build.name);
        if package == 0 {
            return build;
        }
        build.join(&format!("deps/{}", self.workspace.packages[package].manifest.about.name))
    }

    fn is_cpu(&self) -> bool {
        *self.build.platform() == Platform::Cpu
    }
}

impl Project {
    pub fn resolve(context: &Context) -> Result<Self> {
        let profile = profile::resolve(context)?;
        let nodes = graph::sorted(context)?;
        let cmake =
            cmake::SharedPackages::new(context, &profile, nodes.iter().filter_map(graph::Node::entry))?;
        let mut builder = target::Builder::new(context, &profile, cmake);
        for node in nodes {
            builder.add(node)?;
        }

        let (mut targets, wants_gpu) = builder.finish()?;
        output::check_clashes(&targets)?;
        cxx_runtime::make_private(context, &profile.mode, &mut targets);
        namesakes::mark(context, &mut targets);

        let (build, manifest) = (context.build, context.workspace.manifest());
        if wants_gpu && context.is_cpu() && build.accel_place.is_none() && !build.accel_is_named {
            let warning = Error::new(format!(
                "`{}` names no `accel`, so HIP and CUDA sources are left out",
                manifest.file.name
            ));
            context.warnings.push(warning.help(format!("under `[build]`, {}", accel::EXAMPLE)));
        } else if !wants_gpu && !context.is_cpu() {
            let warning = Error::new(
                "an accelerator is named, and no target has a HIP source, a CUDA source or a GPU dependency",
            );
            let help = "list `.cpp` files that hold kernels under `hip-sources` or `cuda-sources`, or remove `accel`";
            context.warnings.push(warning.at(build.accel_place.as_ref()).help(help));
        }
        if let Some(warning) = &context.toolchain.compress_warning
            && targets.iter().flat_map(Target::settings).any(|compile| compile.compress)
        {
            context.warnings.push(warning.clone());
        }
        Ok(Self { targets, mode: profile.mode })
    }
}

/// Checks the options' values, and each `[[require]]` that the scope can decide.
pub fn check_requirements(scope: &Scope) -> Result<()> {
    selection::check_options(scope.manifest, scope.options)?;
    for requirement in &scope.manifest.require {
        if !scope.may_hold(Some(&requirement.that))? {
            let message = match &requirement.message {
                Some(message) => scope.text(message)?,
                None => "this requirement is not met".to_owned(),
            };
            return Err(Error::new(message)
                .at(&scope.place(&requirement.that))
                .note(format!("the build is `{}`", scope.build.name))
                .help("choose other options with `-D`, or another platform with `--platform`"));
        }
    }
    Ok(())
}
