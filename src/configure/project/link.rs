//! What goes into a link, and in which order.

use std::collections::HashSet;

use itertools::Itertools;

use super::source_list::SourceList;
use super::{Context, Dep, Kind, Link, Target, link_flags};
use crate::base::error::Error;
use crate::base::paths::{self, NinjaPath};
use crate::configure::selection::Compiler;
use crate::configure::toolchain::Usage;

/// The libraries and externals that a target with these dependencies links, users before what they use.
/// `targets` holds those dependencies.
pub fn closure(targets: &[Target], deps: &[Dep]) -> Vec<usize> {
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

/// `before` is the profile's and `[defaults]`'s, and `own` the target's.
pub fn resolve(
    context: &Context,
    targets: &[Target],
    target: &Target,
    list: &SourceList,
    before: &Usage,
    own: &Usage,
) -> Link {
    let closure = closure(targets, &target.deps);
    let used = || closure.iter().map(|index| &targets[*index]);
    let usages = || [own].into_iter().chain(used().map(|used| &used.usage)).chain([before]);
    let flags = [before].into_iter().chain(used().map(|used| &used.usage)).chain([own]);
    let beside_shared = [target].into_iter().chain(used()).any(|it| it.kind == Kind::Shared);
    let libs = usages().flat_map(|usage| usage.libs_for(beside_shared)).rev().unique().cloned().collect_vec();
    let archives = used().filter(|used| used.kind == Kind::Static).map(|it| (it.sources(), it.settings()));
    let statics = [(&list.sources[..], &list.settings[..])].into_iter().chain(archives).collect_vec();
    let hip = statics.iter().flat_map(|(sources, settings)| {
        sources.iter().filter(|it| it.language.has_device_code()).map(|source| &settings[source.settings])
    });
    let rdc: HashSet<&String> =
        hip.filter(|compile| compile.rdc).flat_map(|compile| &compile.archs).collect();
    let mut link = Link {
        libraries: closure.iter().copied().filter(|index| targets[*index].output().is_some()).collect(),
        flags: flags.flat_map(|usage| &usage.link_flags).cloned().collect(),
        libs: libs.into_iter().rev().collect(),
        lib_dirs: usages().flat_map(|usage| &usage.lib_dirs).unique().cloned().collect(),
        files: Vec::new(),
        foreign: usages().any(|usage| usage.foreign),
        rdc_archs: context.build.accel.archs.iter().filter(|arch| rdc.contains(arch)).cloned().collect(),
        compress: statics.iter().any(|(_, settings)| settings[0].compress),
        symlink: None,
    };
    let named = link_flags::files(context, targets, target, &list.order_only, &link.flags);
    link.files =
        link.libs.iter().filter_map(|lib| file_of(context, lib, &link.lib_dirs)).chain(named).collect();
    for stub in usages().flat_map(|usage| &usage.stubs) {
        link.flags.extend(words!["-Wl,--push-state,--as-needed", stub, "-Wl,--pop-state"]);
    }
    // nvcc keeps each source's PTX, which the driver links at load.
    if !link.rdc_archs.is_empty()
        && context.build.accel.ptx.is_some()
        && context.build.compiler == Compiler::Clang
    {
        let warning =
            Error::new("clang's relocatable device code holds no PTX").at(context.build.accel_place.as_ref());
        context
            .warnings
            .push(warning.help("name each GPU that it must run on in `accel`, or pass `--compiler nvcc`"));
    }
    link
}

fn file_of(context: &Context, lib: &str, folders: &[NinjaPath]) -> Option<NinjaPath> {
    let Some(name) = lib.strip_prefix("-l") else { return Some(NinjaPath::new(lib)) };
    let names = paths::library_files(name);
    let mut files = folders.iter().cartesian_product(&names).map(|(folder, name)| folder.join(name));
    files.find(|file| context.is_file(file))
}
