//! Makes each target from its table and from the targets that it depends on.

use std::rc::Rc;

use itertools::Itertools;

use super::artifact::Maker;
use super::declare::{Body, Declared};
use super::graph::{Arrow, Node, NodeKind, Role};
use super::profile::Profile;
use super::source_list::{self, SourceList};
use super::{
    CUDA, Compile, Context, Dep, HIP, Kind, Target, Work, cmake, external, generator, install, output,
    python, reserved_flags, settings, test,
};
use crate::base::error::{Error, Result};
use crate::base::paths::NinjaPath;
use crate::catalog::languages::Language;
use crate::catalog::libraries;
use crate::configure::scope::Scope;
use crate::manifest::Table;

/// What a target passes on to its users.
#[derive(Default)]
struct Reach {
    /// Itself and its public dependencies, if they affect a compile.
    exposed: Rc<[usize]>,
    rdc: bool,
    device_code: bool,
    /// Where CMake finds an entry of `[dependencies]`, and all that it needs.
    prefixes: Vec<String>,
    /// The generators whose folders it or a dependency names. Any of its settings may lead there.
    named: Vec<usize>,
    /// Why a built-in dependency cannot be used in this build.
    unavailable: Option<Error>,
}

pub struct Builder<'a> {
    context: &'a Context<'a>,
    profile: &'a Profile,
    cmake: cmake::SharedPackages<'a>,
    targets: Vec<Target>,
    reach: Vec<Reach>,
    wants_gpu: bool,
    /// Those with `install-files`, which may name what is generated with the target itself.
    installing: Vec<(usize, Declared<'a>)>,
}

impl<'a> Builder<'a> {
    pub fn new(context: &'a Context<'a>, profile: &'a Profile, cmake: cmake::SharedPackages<'a>) -> Self {
        let (targets, reach, installing) = Default::default();
        Self { context, profile, cmake, targets, reach, wants_gpu: false, installing }
    }

    /// Its dependencies must have been added.
    pub fn add(&mut self, node: Node<'a>) -> Result<()> {
        let own = node.arrows.iter().filter(|arrow| arrow.role == Role::Named).map(|arrow| arrow.target);
        let used = node.arrows.iter().filter(|arrow| matches!(arrow.role, Role::Private | Role::Public));
        let inherited = used.flat_map(|arrow| self.reach[arrow.target].named.iter().copied());
        let mut reach = Reach { named: own.chain(inherited).unique().collect(), ..Reach::default() };

        let mut target = match &node.what {
            NodeKind::Builtin(name) => {
                let usage =
                    external::builtin(self.context, name).map_err(|error| reach.unavailable = Some(error));
                let is_runtime = [libraries::HIP, libraries::CUDA].contains(&name.as_str());
                let needs_runtime =
                    libraries::needs_gpu(name) || usage.as_ref().is_ok_and(|it| it.needs_runtime);
                let deps = Vec::from_iter((needs_runtime && !is_runtime).then(|| self.runtime()));
                Target { name: name.clone(), usage: usage.unwrap_or_default(), deps, ..Target::default() }
            }
            NodeKind::Dependency(package, name) => {
                self.dependency(*package, name, &node.arrows, &mut reach)?
            }
            NodeKind::Declared(declared) => {
                let target = match declared.body {
                    Body::Table(table) => self.compiled(declared, table, &node.arrows, &mut reach),
                    Body::Generator(body) => {
                        let tools = node.arrows.iter().filter(|arrow| arrow.role == Role::Tool);
                        let tools = tools.map(|arrow| &self.targets[arrow.target]).collect_vec();
                        let named = self.generators(std::mem::take(&mut reach.named).into_iter());
                        let deps = node
                            .arrows
                            .iter()
                            .map(|arrow| Dep { target: arrow.target, public: false })
                            .collect();
                        generator::resolve(self.context, declared, body, &tools, &named)
                            .map(|target| Target { deps, ..target })
                    }
                };
                let target = target.map_err(|error| error.at(&declared.place))?;
                let (name, place) = (declared.name.clone(), Some(declared.place.clone()));
                let project =
                    self.context.workspace.packages[declared.package].manifest.about.name.to_string();
                Target { name, project, place, is_own: declared.package == 0, ..target }
            }
        };

        target.label = node.label;
        let own = target.usage.affects_compiles().then_some(self.targets.len());
        reach.exposed = self.exposed(own, target.deps.iter().filter(|dep| dep.public));

        let index = self.targets.len();
        self.targets.push(target);
        self.reach.push(reach);
        self.targets[index].install.export = install::export(self.context, &self.targets);
        Ok(())
    }

    /// An entry of `[dependencies]`.
    fn dependency(
        &mut self,
        package: usize,
        name: &str,
        arrows: &[Arrow],
        reach: &mut Reach,
    ) -> Result<Target> {
        self.check_builtins(arrows, false)?;
        let arrows = arrows.iter().filter(|arrow| arrow.role != Role::Named).collect_vec();
        let needed =
            arrows.iter().flat_map(|arrow| self.reach[arrow.target].prefixes.clone()).unique().collect_vec();
        let usage = external::dependency(self.context, &mut self.cmake, package, name, &needed)?;
        self.wants_gpu |= usage.needs_runtime;

        let used = || arrows.iter().map(|arrow| &self.reach[arrow.target]);
        reach.rdc = usage.rdc || used().any(|it| it.rdc);
        reach.device_code = usage.needs_runtime || used().any(|it| it.device_code);
        reach.prefixes = usage.prefix.iter().cloned().chain(needed).collect();

        let deps = arrows.iter().map(|arrow| Dep { target: arrow.target, public: true });
        let deps = deps.chain(usage.needs_runtime.then(|| self.runtime())).unique().collect();
        Ok(Target { name: name.to_owned(), usage, deps, ..Target::default() })
    }

    /// The targets, and whether any has device code or a GPU dependency.
    pub fn finish(mut self) -> Result<(Vec<Target>, bool)> {
        for (index, declared) in &self.installing {
            let Body::Table(table) = declared.body else { continue };
            let scope = self.context.scope(declared.package, &declared.locals);
            let layers = scope.layers_with_defaults(table)?;
            self.targets[*index]
                .install
                .files
                .splice(0..0, install::further_files(self.context, &scope, &layers)?);
        }
        Ok((self.targets, self.wants_gpu))
    }

    /// What a GPU's library builds on.
    fn runtime(&self) -> Dep {
        if self.context.toolchain.has_hip() { HIP } else { CUDA }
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
        declared: &Declared<'a>,
        table: &Table,
        arrows: &[Arrow],
        reach: &mut Reach,
    ) -> Result<Target> {
        let context = self.context;
        let scope = context.scope(declared.package, &declared.locals);
        let (defaults, own) = (scope.layers(&scope.manifest.defaults)?, scope.layers(table)?);
        let layers = [&defaults[..], &own].concat();

        let run = arrows.iter().find(|arrow| arrow.role == Role::Tool).map(|arrow| arrow.target);
        if run.is_some() && lists_sources(&own) {
            let error = Error::new("a test has either its own sources or `run`");
            return Err(error.help("remove one of the two"));
        }

        let kind = output::kind(declared, &scope, &layers)?;
        let usable = arrows.iter().filter(|arrow| arrow.role != Role::Named);
        let usable = usable.filter(|arrow| self.reach[arrow.target].unavailable.is_none());
        let deps = usable.map(|arrow| Dep { target: arrow.target, public: arrow.role == Role::Public });
        let is_whole = output::is_whole_archive(&scope, &layers, kind)?;
        let mut target = Target { kind, is_whole, deps: deps.unique().collect(), ..Target::default() };
        if let Some(program) = run {
            target.deps.extend(reach.named.iter().map(|index| Dep { target: *index, public: false }));
            return self.test_of(program, &scope, &layers, target);
        }

        // A dependency that is missing would otherwise show as a missing `pch` header.
        self.check_builtins(arrows, true)?;
        let mut list = self.sources(&scope, &defaults, &own, &reach.named, &mut target)?;
        let has_device_code = list.sources.iter().any(|source| source.language.has_device_code());
        self.imply_runtimes(&mut target, &mut list)?;
        list.settings.iter_mut().for_each(|compile| settings::shield_sysroot(context, compile));
        reserved_flags::check(context, &mut list, &declared.place)?;
        self.check_builtins(arrows, list.left_out.is_some())?;
        self.wants_gpu |= list.left_out.is_some() || has_device_code;

        let is_library = declared.section == "lib";
        if is_library {
            python::prepare(context, &scope, (&defaults, &own), &self.targets, &mut list, &mut target)?;
        }

        let rdc = list.settings[0].rdc;
        let maker = Maker {
            context,
            profile: self.profile,
            targets: &self.targets,
            scope: &scope,
            defaults: &defaults,
            own: &own,
        };
        if list.sources.is_empty() && (list.objects.is_empty() || list.left_out.is_some()) {
            target.work = self.without_sources(declared, kind, &layers, list.left_out)?;
            if is_library {
                target.kind = Kind::Headers;
                maker.pass_on(&list, &mut target)?;
            }
        } else {
            target.work = Work::Compile(maker.compiled(declared, list, &mut target)?);
            python::finish(context, &self.targets, &mut target)?;
        }

        // A shared library's own device code is linked in it, but its users link its public archives again.
        reach.rdc = rdc && matches!(target.kind, Kind::Static | Kind::Headers)
            || target.deps.iter().any(|dep| dep.public && self.reach[dep.target].rdc);
        reach.device_code =
            has_device_code || target.deps.iter().any(|dep| self.reach[dep.target].device_code);

        if let (Kind::Test, Some(file)) = (kind, target.output()) {
            let test = test::resolve(context, &scope, &layers, file.clone(), reach.device_code)?;
            target.test = Some(Box::new(test));
        }
        if (declared.package == 0 || is_library) && kind != Kind::Test {
            let public = self.generators(target.deps.iter().filter(|dep| dep.public).map(|dep| dep.target));
            target.install = install::resolve(context, &scope, &layers, is_library, &public)?;
            if layers.iter().any(|layer| !layer.install.install_files.is_empty()) {
                self.installing.push((self.targets.len(), declared.clone()));
            }
        }
        Ok(target)
    }

    /// A test that runs another target's program.
    fn test_of(&self, program: usize, scope: &Scope, layers: &[&Table], target: Target) -> Result<Target> {
        let Some(file) = self.targets[program].output() else {
            let why = format!("`{}` makes no program in this build", self.targets[program].label);
            return Ok(Target { work: Work::Skipped(why), ..target });
        };
        let test = test::resolve(self.context, scope, layers, file.clone(), self.reach[program].device_code)?;
        Ok(Target { test: Some(Box::new(test)), ..target })
    }

    fn without_sources(
        &self,
        declared: &Declared,
        kind: Kind,
        layers: &[&Table],
        left_out: Option<Language>,
    ) -> Result<Work> {
        if let Some(language) = left_out
            && self.context.is_cpu()
        {
            return Ok(Work::Skipped(format!("it has only {} sources", language.name().to_uppercase())));
        }
        if left_out.is_some() {
            return Ok(Work::Skipped("its sources are for other architectures".to_owned()));
        }

        let Declared { section, name, .. } = declared;
        if *section == "lib" && (kind == Kind::Static || !lists_sources(layers)) {
            return Ok(Work::Nothing);
        }
        let help =
            r#"list them, as in `sources = ["src/*.hip"]`, or add an `if` for the builds that have some"#;
        Err(Error::new(format!("`{section}.{name}` has no sources to compile")).help(help))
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
        named: &[usize],
        target: &mut Target,
    ) -> Result<SourceList> {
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
        let headers = generated.filter(|file| Language::of_generated_file(file).is_none());
        let awaited = embedded.chain(named.iter().map(|index| &self.targets[*index]));
        let order_only = headers.chain(awaited.flat_map(Target::products)).unique().cloned().collect_vec();

        let inherited = exposed.iter().flat_map(|index| self.targets[*index].usage.compile_words());
        let words = self.profile.compile.words().chain(inherited);
        scope.spend(words.chain(order_only.iter().map(NinjaPath::as_str)))?;

        let generators = self.generators(target.deps.iter().map(|dep| dep.target));
        source_list::resolve(context, scope, &[defaults, own].concat(), &generators, order_only, compile)
    }

    /// A HIP source implies `hip`, and a CUDA source `cuda`. CUDA sees nothing of HIP's, wherever that comes from.
    fn imply_runtimes(&self, target: &mut Target, list: &mut SourceList) -> Result<()> {
        let is_given = |target: &Target, runtime: Dep| {
            target.deps.iter().any(|dep| self.reach[dep.target].exposed.contains(&runtime.target))
        };
        let usage = |runtime: Dep| &self.targets[runtime.target].usage;

        for (language, runtime) in [(Language::Hip, HIP), (Language::Cuda, CUDA)] {
            if !list.has(language) || target.deps.contains(&runtime) {
                continue;
            }
            if let Some(error) = &self.reach[runtime.target].unavailable {
                return Err(error.clone());
            }
            if !is_given(target, runtime) {
                list.settings.iter_mut().for_each(|compile| settings::inherit(usage(runtime), compile));
            }
            target.deps.push(runtime);
        }

        if is_given(target, HIP) {
            list.set_apart(Language::Cuda, |compile| {
                settings::disinherit_hip(usage(HIP), usage(CUDA), compile)
            });
        }
        Ok(())
    }

    /// On the `cpu` platform, GPU libraries go with the sources that used them.
    fn check_builtins(&mut self, arrows: &[Arrow], device_code_left_out: bool) -> Result<()> {
        for arrow in arrows {
            let used = &self.targets[arrow.target];
            let is_for_gpu = used.label.starts_with("builtin.") && libraries::needs_gpu(&used.name);
            self.wants_gpu |= is_for_gpu;
            match &self.reach[arrow.target].unavailable {
                Some(_) if is_for_gpu && device_code_left_out && self.context.is_cpu() => {}
                Some(error) => return Err(error.clone().at(&arrow.place)),
                None => {}
            }
        }
        Ok(())
    }
}

fn lists_sources(layers: &[&Table]) -> bool {
    layers.iter().any(|layer| !layer.sources.is_empty())
}
