//! What goes into a link, and in which order.

use std::collections::HashSet;

use itertools::Itertools;

use super::link_line::{LinkLayers, LinkLine};
use super::{CUDA, Compile, Context, Dep, HIP, Kind, Link, SourceFile, Target, generated_code, link_files};
use crate::base::error::Error;
use crate::base::paths::{self, NinjaPath};
use crate::configure::selection::Compiler;
use crate::configure::toolchain::Usage;

/// The starts of the flags that bring in a library.
const LIBRARY_FLAGS: [&str; 4] = ["-l", "-L", "-pthread", "-fopenmp"];

/// The target that is linked.
#[derive(Default)]
pub struct Subject<'a> {
    pub is_shared: bool,
    pub deps: &'a [Dep],
    pub sources: &'a [SourceFile],
    pub settings: &'a [Compile],
    /// The generated files that it sees.
    pub order_only: &'a [NinjaPath],
    /// The profile's settings, and those of its manifest's `[defaults]`.
    pub common: Vec<&'a Usage>,
    pub own: Option<&'a Usage>,
}

/// The libraries and externals that a target with these dependencies links, users before what they use.
/// `targets` holds those dependencies.
fn closure(targets: &[Target], deps: &[Dep]) -> Vec<usize> {
    let linked = |deps: &[Dep], whole: bool| {
        let deps = deps.iter().filter(|dep| whole || dep.public).map(|dep| dep.target);
        let is_linked = |index: &usize| {
            matches!(targets[*index].kind, Kind::Static | Kind::Shared | Kind::Headers | Kind::External)
        };
        deps.filter(is_linked).collect_vec()
    };

    // A reversed post-order, walked from the last dependency, keeps the manifest's order where it is free.
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    let mut stack = vec![(None, linked(deps, true))];
    while let Some((node, pending)) = stack.last_mut() {
        match pending.pop() {
            Some(next) if seen.insert(next) => {
                stack.push((Some(next), linked(&targets[next].deps, targets[next].kind != Kind::Shared)))
            }
            Some(_) => {}
            None => {
                order.extend(*node);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The whole archives of a link, but for those that it reaches only through a shared library. That holds them
/// already, and a second copy would register everything again.
fn whole_archives(targets: &[Target], deps: &[Dep], closure: &[usize]) -> Vec<usize> {
    let mut whole = closure.iter().copied().filter(|index| targets[*index].is_whole).collect_vec();
    if whole.is_empty() {
        return whole;
    }

    let (mut pending, mut reached) = (deps.to_vec(), HashSet::new());
    while let Some(Dep { target, .. }) = pending.pop() {
        if matches!(targets[target].kind, Kind::Static | Kind::Headers) && reached.insert(target) {
            pending.extend(&targets[target].deps);
        }
    }
    whole.retain(|index| reached.contains(index) && targets[*index].output().is_some());
    whole
}

pub fn resolve(context: &Context, targets: &[Target], subject: &Subject) -> Link {
    let closure = closure(targets, subject.deps);

    let mut common = subject.common.clone();
    for defaults in closure.iter().filter_map(|index| targets[*index].link_defaults.as_deref()) {
        if !common.contains(&defaults) {
            common.push(defaults);
        }
    }
    assemble(context, targets, subject, &closure, common)
}

/// The link of another project's program that uses an installed library.
pub fn for_users(context: &Context, targets: &[Target], library: usize) -> Link {
    let deps = [Dep { target: library, public: false }];
    let closure = closure(targets, &deps);

    // The rest of `[defaults]` is for this project's own programs and compiler.
    let libraries_of = |defaults: &Usage| {
        let mut needed = defaults.clone();
        needed.link_flags.retain(|flag| LIBRARY_FLAGS.iter().any(|start| flag.starts_with(start)));
        needed
    };
    let defaults = closure.iter().filter_map(|index| targets[*index].link_defaults.as_deref());
    let defaults = defaults.dedup().map(libraries_of).collect_vec();

    let subject = Subject { deps: &deps, settings: targets[library].settings(), ..Subject::default() };
    assemble(context, targets, &subject, &closure, defaults.iter().collect())
}

fn assemble(
    context: &Context,
    targets: &[Target],
    subject: &Subject,
    closure: &[usize],
    common: Vec<&Usage>,
) -> Link {
    let used = || closure.iter().map(|index| &targets[*index]);
    let shared = used().filter(|used| used.kind == Kind::Shared).collect_vec();

    // On NVIDIA, `hip` holds all of `cuda`.
    let runtimes = [HIP.target, CUDA.target];
    let others = closure.iter().filter(|index| !runtimes.contains(index));
    let runtime =
        runtimes.into_iter().find(|index| closure.contains(index)).map(|index| &targets[index].usage);
    let layers = LinkLayers {
        common,
        used: others.map(|index| &targets[*index].usage).collect(),
        runtime,
        own: subject.own,
    };
    let mut line = LinkLine::new(&layers, subject.is_shared || !shared.is_empty());
    link_files::find_in_toolchain(context, runtime, &mut line);
    generated_code::link_archives_once(context, &mut line);

    // GNU ld opens all that a shared library needs, whether or not the program names it.
    let mut indirect_dirs = Vec::new();
    for link in shared.iter().filter_map(|library| library.link()) {
        indirect_dirs.extend(link.run_dirs.iter().chain(&link.indirect_dirs));
        line.stubs = line.stubs.iter().chain(&link.line.stubs).unique().cloned().collect();
        line.has_foreign_libs |= link.line.has_foreign_libs;
    }

    let own_dirs = shared.iter().filter_map(|library| library.output()).map(NinjaPath::parent);
    let compiler_dirs = context.toolchain.host.runtime_dirs.iter().map(NinjaPath::new);
    let mut link = Link {
        libraries: closure.iter().copied().filter(|index| targets[*index].output().is_some()).collect(),
        whole: whole_archives(targets, subject.deps, closure),
        files: link_files::followed(context, targets, subject, &line),
        run_dirs: own_dirs.chain(line.run_dirs()).chain(compiler_dirs).unique().collect(),
        indirect_dirs: indirect_dirs.into_iter().unique().cloned().collect(),
        line,
        ..Link::default()
    };

    let archives = used().filter(|used| used.kind == Kind::Static).map(|it| (it.sources(), it.settings()));
    let parts = [(subject.sources, subject.settings)].into_iter().chain(archives).collect_vec();
    link.compress = parts.iter().any(|(_, settings)| settings.first().is_some_and(|own| own.compress));
    link.device_lto = parts.iter().flat_map(|(_, settings)| *settings).any(Compile::has_device_lto);
    link.rdc_archs = rdc_archs(context, &parts, runtime, &link);
    warn_of_missing_ptx(context, &link);
    link
}

fn rdc_archs(
    context: &Context,
    parts: &[(&[SourceFile], &[Compile])],
    runtime: Option<&Usage>,
    link: &Link,
) -> Vec<String> {
    let all = &context.build.accel.archs;

    // `rdc` also speaks for the archives and objects from elsewhere that a target links.
    let asks_for_rdc = parts.iter().any(|(_, settings)| settings.first().is_some_and(|own| own.rdc));
    if let Some(runtime) = runtime
        && asks_for_rdc
        && link.files_with_objects().any(|file| !runtime.libs.contains(&file.into()))
    {
        return all.clone();
    }

    let device_settings = parts.iter().flat_map(|(sources, settings)| {
        sources.iter().filter(|it| it.language.has_device_code()).map(|source| &settings[source.settings])
    });
    let wanted: HashSet<&String> = device_settings.filter(|it| it.rdc).flat_map(|it| &it.archs).collect();
    all.iter().filter(|arch| wanted.contains(arch)).cloned().collect()
}

/// nvcc keeps each source's PTX, which the driver links at load.
fn warn_of_missing_ptx(context: &Context, link: &Link) {
    let build = context.build;
    if !link.rdc_archs.is_empty() && build.accel.ptx.is_some() && build.compiler == Compiler::Clang {
        let warning = Error::new("clang's relocatable device code holds no PTX")
            .at(build.accel_place.as_ref())
            .help("name each GPU that it must run on in `accel`, or pass `--compiler nvcc`");
        context.warnings.push(warning);
    }
}

impl Link {
    /// The archives and objects from elsewhere, which may hold relocatable device code.
    pub fn files_with_objects(&self) -> impl Iterator<Item = &NinjaPath> {
        self.files.iter().filter(|file| matches!(paths::extension(file), "a" | "o"))
    }
}
