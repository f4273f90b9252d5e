//! Makes each target from its table and from the targets that it depends on.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use super::declare::{Body, Declared};
use super::graph::{Arrow, Node, Role, What};
use super::profile::Profile;
use super::source_list::{self, generated_language};
use super::{
    Compile, Context, Dep, Kind, Target, external, generator, install, link, output, settings, test,
};
use crate::base::error::{Error, Result};
use crate::catalog::libraries;
use crate::configure::scope::Scope;
use crate::configure::toolchain::Usage;
use crate::manifest::Table;

/// `graph::sorted` puts it first.
const HIP: Dep = Dep { target: 0, public: true };

/// What a target passes on to its users.
#[derive(Default)]
struct Reach {
    /// Itself and its public dependencies, if they affect a compile.
    exposed: Rc<[usize]>,
    rdc: bool,
    device_code: bool,
    /// Why a built-in dependency cannot be used in this build.
    unavailable: Option<Error>,
}

pub struct Builder<'a> {
    context: &'a Context<'a>,
    profile: &'a Profile,
    targets: Vec<Target>,
    reach: Vec<Reach>,
    wants_gpu: bool,
}

impl<'a> Builder<'a> {
    pub fn new(context: &'a Context<'a>, profile: &'a Profile) -> Self {
        Self { context, profile, targets: Vec::new(), reach: Vec::new(), wants_gpu: false }
    }

    /// Its dependencies must have been added.
    pub fn add(&mut self, node: Node) -> Result<()> {
        let mut reach = Reach::default();
        let mut target = match &node.what {
            What::Builtin(name) => {
                let usage =
                    self.context.externals.builtin(name).map_err(|error| reach.unavailable = Some(error));
                let deps = (libraries::needs_gpu(name) && name != "hip").then_some(HIP).into_iter().collect();
                Target { name: name.clone(), usage: usage.unwrap_or_default(), deps, ..Target::default() }
            }
            What::Dependency(package, name) => Target {
                name: name.clone(),
                usage: external::dependency(self.context, *package, name)?,
                ..Target::default()
            },
            What::Declared(declared) => {
                let target = match declared.body {
                    Body::Table(table) => self.compiled(declared, table, &node.arrows, &mut reach),
                    Body::Generator(body) => {
                        let tools = node.arrows.iter().map(|arrow| &self.targets[arrow.target]).collect_vec();
                        let deps = node
                            .arrows
                            .iter()
                            .map(|arrow| Dep { target: arrow.target, public: false })
                            .collect();
                        generator::resolve(self.context, declared, body, &tools)
                            .map(|target| Target { deps, ..target })
                    }
                };
                let target = target.map_err(|error| error.at(&declared.place))?;
                let (name, place) = (declared.name.clone(), Some(declared.place.clone()));
                Target { name, place, is_own: declared.package == 0, ..target }
            }
        };
        target.label = node.label;
        let own = target.usage.affects_compiles().then_some(self.targets.len());
        reach.exposed = self.exposed(own, target.deps.iter().filter(|dep| dep.public));
        self.targets.push(target);
        self.reach.push(reach);
        Ok(())
    }

    /// The targets, and whether any has a HIP source or a GPU dependency.
    pub fn finish(self) -> Result<(Vec<Target>, bool)> {
        let mut makers = HashMap::new();
        for target in &self.targets {
            for file in target.products() {
                if let Some(other) = makers.insert(file.as_str(), &target.label) {
                    return Err(Error::new(format!(
                        "`{file}` would be written by both `{other}` and `{}`",
                        target.label
                    ))
                    .at(target.place.as_ref())
                    .help("give each output its own name"));
                }
            }
        }
        for target in &self.targets {
            for (file, end) in
                target.products().flat_map(|file| file.match_indices('/').map(move |it| (file, it.0)))
            {
                if let Some(other) = makers.get(&file[..end]) {
                    return Err(Error::new(format!("`{other}` writes a file where `{file}` needs a folder"))
                        .at(target.place.as_ref())
                        .help("give one of them another name or `output-dir`"));
                }
            }
        }
        Ok((self.targets, self.wants_gpu))
    }

    /// A chain of libraries that add nothing shares one list, so that it costs no more than its length.
    fn exposed<'d>(&self, own: Option<usize>, deps: impl Iterator<Item = &'d Dep>) -> Rc<[usize]> {
        let lists = deps.map(|dep| &self.reach[dep.target].exposed).filter(|list| !list.is_empty());
        match (own, &lists.unique_by(|list| list.as_ptr()).collect_vec()[..]) {
            (None, [only]) => Rc::clone(only),
            (_, lists) => {
                own.into_iter().chain(lists.iter().flat_map(|list| list.iter().copied())).unique().collect()
            }
        }
    }

    fn compiled(
        &mut self,
        declared: &Declared,
        table: &Table,
        arrows: &[Arrow],
        reach: &mut Reach,
    ) -> Result<Target> {
        let context = self.context;
        let scope = context.scope(declared.package, &declared.locals);
        let (defaults, own) = (scope.layers(&scope.manifest.defaults)?, scope.layers(table)?);
        let layers = [&defaults[..], &own].concat();
        let run = arrows.iter().find(|arrow| arrow.role == Role::Tool).map(|arrow| arrow.target);
        let lists_sources =
            |layers: &[&Table]| layers.iter().any(|it| !it.sources.is_empty() || !it.hip_sources.is_empty());
        if run.is_some() && lists_sources(&own) {
            return Err(
                Error::new("a test has either its own sources or `run`").help("remove one of the two")
            );
        }
        let mut target = Target { kind: output::kind(declared, &scope, &layers)?, ..Target::default() };
        let usable = arrows.iter().filter(|arrow| self.reach[arrow.target].unavailable.is_none());
        target.deps = usable
            .map(|arrow| Dep { target: arrow.target, public: arrow.role == Role::Public })
            .unique()
            .collect();
        if let Some(program) = run {
            match &self.targets[program] {
                Target { output: Some(file), .. } => {
                    let has_device_code = self.reach[program].device_code;
                    target.test =
                        Some(test::resolve(context, &scope, &layers, file.clone(), has_device_code)?);
                }
                other => target.skipped = Some(format!("`{}` makes no program in this build", other.label)),
            }
            return Ok(target);
        }

        let mut list = self.sources(&scope, &defaults, &own, &mut target)?;
        if list.sources.iter().any(|source| source.language == super::Language::Hip)
            && !target.deps.contains(&HIP)
        {
            target.deps.push(HIP);
            list.settings.iter_mut().for_each(|compile| self.imply_hip(&target, compile));
        }
        (target.sources, target.settings) = (list.sources, list.settings);
        self.check_builtins(arrows, list.hip_left_out)?;
        self.wants_gpu |= list.hip_left_out || target.has_hip();
        let is_library = declared.section == "lib";
        if target.sources.is_empty() {
            match (list.hip_left_out, is_library) {
                (true, _) if context.is_cpu() => target.skipped = Some("it has only HIP sources".to_owned()),
                (true, _) => target.skipped = Some("its sources are for other architectures".to_owned()),
                (false, true) if target.kind == Kind::Static || !lists_sources(&layers) => {}
                (false, _) => {
                    return Err(Error::new(format!("`{}.{}` has no sources to compile", declared.section, declared.name))
                        .help(r#"list them, as in `sources = ["src/*.hip"]`, or add an `if` for the builds that have some"#));
                }
            }
            target.kind = if is_library { Kind::Headers } else { target.kind };
        } else {
            output::name(context, declared, &scope, &layers, &mut target)?;
        }
        self.link(&scope, &defaults, &own, &mut target)?;

        // A shared library's own device code is linked in it, but its users link its public archives again.
        reach.rdc = target.settings[0].rdc && matches!(target.kind, Kind::Static | Kind::Headers)
            || target.deps.iter().any(|dep| dep.public && self.reach[dep.target].rdc);
        reach.device_code =
            target.has_hip() || target.deps.iter().any(|dep| self.reach[dep.target].device_code);
        if let (Kind::Test, Some(file)) = (target.kind, &target.output) {
            target.test = Some(test::resolve(context, &scope, &layers, file.clone(), reach.device_code)?);
        }
        if (declared.package == 0 || is_library) && target.kind != Kind::Test {
            let public = self.generators(target.deps.iter().filter(|dep| dep.public).map(|dep| dep.target));
            target.install = install::resolve(context, &scope, &layers, is_library, &public)?;
        }
        Ok(target)
    }

    fn generators(&self, among: impl Iterator<Item = usize>) -> Vec<&Target> {
        among.unique().map(|index| &self.targets[index]).filter(|it| it.kind == Kind::Generator).collect()
    }

    /// Applies the layers in order, and finds the sources.
    fn sources(
        &self,
        scope: &Scope,
        defaults: &[&Table],
        own: &[&Table],
        target: &mut Target,
    ) -> Result<source_list::SourceList> {
        let context = self.context;
        let mut compile = self.profile.compile.clone();
        let mut apply = |layer: &&Table, compile: &mut Compile| {
            settings::apply(context, scope, layer, compile)?;
            settings::apply_public(context, scope, layer, compile, &mut target.usage)
        };
        defaults.iter().try_for_each(|layer| apply(layer, &mut compile))?;
        let exposed = self.exposed(None, target.deps.iter());
        exposed.iter().for_each(|index| settings::inherit(&self.targets[*index].usage, &mut compile));
        own.iter().try_for_each(|layer| apply(layer, &mut compile))?;
        compile.rdc |= target.deps.iter().any(|dep| self.reach[dep.target].rdc);

        let generated = self.generators(exposed.iter().copied()).into_iter().flat_map(Target::products);
        let embedded =
            target.deps.iter().map(|dep| &self.targets[dep.target]).filter(|it| it.kind == Kind::CodeObject);
        let headers = generated.filter(|file| generated_language(file).is_none());
        target.waits = headers.chain(embedded.flat_map(Target::products)).cloned().collect();
        let inherited = exposed.iter().flat_map(|index| self.targets[*index].usage.compile_words());
        scope.spend(self.profile.compile.words().chain(inherited).chain(&target.waits))?;
        let generators = self.generators(target.deps.iter().map(|dep| dep.target));
        let list = source_list::resolve(
            context,
            scope,
            &[defaults, own].concat(),
            &generators,
            &target.waits,
            compile,
        )?;
        target.waits.extend_from_slice(&list.included);
        Ok(list)
    }

    /// A HIP source implies `hip`, unless a dependency has already given it.
    fn imply_hip(&self, target: &Target, compile: &mut Compile) {
        let others = &target.deps[..target.deps.len() - 1];
        if !others.iter().any(|dep| self.reach[dep.target].exposed.contains(&HIP.target)) {
            settings::inherit(&self.targets[HIP.target].usage, compile);
        }
    }

    /// On the `cpu` platform, GPU libraries go with the HIP sources that used them.
    fn check_builtins(&mut self, arrows: &[Arrow], hip_left_out: bool) -> Result<()> {
        for arrow in arrows {
            let used = &self.targets[arrow.target];
            let is_for_gpu = used.label.starts_with("builtin.") && libraries::needs_gpu(&used.name);
            self.wants_gpu |= is_for_gpu;
            match &self.reach[arrow.target].unavailable {
                Some(_) if is_for_gpu && hip_left_out && self.context.is_cpu() => {}
                Some(error) => return Err(error.clone().at(&arrow.place)),
                None => {}
            }
        }
        Ok(())
    }

    /// Links the target, or passes its libraries on to whatever does.
    fn link(&self, scope: &Scope, defaults: &[&Table], own: &[&Table], target: &mut Target) -> Result<()> {
        let (mut before, mut last) = (self.profile.link.clone(), Usage::default());
        for (layers, usage) in [(defaults, &mut before), (own, &mut last)] {
            for layer in layers {
                settings::apply_link(self.context, scope, layer, usage)?;
                usage.link_flags.extend(scope.words(&layer.public.link_flags)?);
            }
        }
        match target.kind {
            Kind::Static | Kind::Headers => {
                // Its user has the flags of the profile and of the root's `[defaults]` already.
                let is_root = std::ptr::eq(scope.manifest, scope.root);
                let known =
                    if is_root { before.link_flags.len() } else { self.profile.link.link_flags.len() };
                target.usage.link_flags = [&before.link_flags[known..], &last.link_flags].concat();
                target.usage.libs = [last.libs, before.libs].concat();
                target.usage.lib_dirs = [last.lib_dirs, before.lib_dirs].concat();
                target.usage.foreign = last.foreign || before.foreign;
            }
            Kind::Bin | Kind::Test | Kind::Shared | Kind::Module if target.output.is_some() => {
                for layer in own {
                    target.usage.link_flags.extend(scope.words(&layer.public.link_flags)?);
                }
                let link = link::resolve(self.context, &self.targets, target, &before, &last);
                let libraries = link.libraries.iter().flat_map(|index| &self.targets[*index].output);
                scope.spend(libraries.chain(&link.flags).chain(&link.libs).chain(&link.lib_dirs))?;
                target.link = Some(link);
            }
            _ => {}
        }
        Ok(())
    }
}
