//! What goes into a link, and in which order.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Context, Kind, Language, Link, Target, link_flags};
use crate::base::error::Error;
use crate::base::paths;
use crate::configure::selection::Compiler;
use crate::configure::toolchain::Usage;

/// The libraries and externals that a user of `target`'s own dependencies links, users before what they use.
/// `targets` holds those dependencies.
pub fn closure(targets: &[Target], target: &Target) -> Vec<usize> {
    let linked = |user: &Target, is_start: bool| {
        let whole = is_start || user.kind != Kind::Shared;
        let deps = user.deps.iter().filter(|dep| whole || dep.public).map(|dep| dep.target);
        let is_linked = |index: &usize| {
            matches!(targets[*index].kind, Kind::Static | Kind::Shared | Kind::Headers | Kind::External)
        };
        deps.filter(is_linked).collect_vec()
    };
    // A reversed post-order, walked from the last dependency, keeps the manifest's order where it is free.
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    let mut stack = vec![(None, linked(target, true))];
    while let Some((node, pending)) = stack.last_mut() {
        match pending.pop() {
            Some(next) if seen.insert(next) => stack.push((Some(next), linked(&targets[next], false))),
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
pub fn resolve(context: &Context, targets: &[Target], target: &Target, before: &Usage, own: &Usage) -> Link {
    let closure = closure(targets, target);
    let used = || closure.iter().map(|index| &targets[*index]);
    let usages = || [own].into_iter().chain(used().map(|used| &used.usage)).chain([before]);
    let flags = [before].into_iter().chain(used().map(|used| &used.usage)).chain([own]);
    let beside_shared = [target].into_iter().chain(used()).any(|it| it.kind == Kind::Shared);
    let libs = usages().flat_map(|usage| usage.libs_for(beside_shared)).rev().unique().cloned().collect_vec();
    let statics = || [target].into_iter().chain(used().filter(|used| used.kind == Kind::Static));
    let hip = statics().flat_map(|it| {
        it.sources
            .iter()
            .filter(|it| it.language == Language::Hip)
            .map(|source| &it.settings[source.settings])
    });
    let rdc: HashSet<&String> =
        hip.filter(|compile| compile.rdc).flat_map(|compile| &compile.archs).collect();
    let mut link = Link {
        libraries: closure.iter().copied().filter(|index| targets[*index].output.is_some()).collect(),
        flags: flags.flat_map(|usage| &usage.link_flags).cloned().collect(),
        libs: libs.into_iter().rev().collect(),
        lib_dirs: usages().flat_map(|usage| &usage.lib_dirs).unique().cloned().collect(),
        files: Vec::new(),
        foreign: usages().any(|usage| usage.foreign),
        rdc_archs: context.build.accel.archs.iter().filter(|arch| rdc.contains(arch)).cloned().collect(),
        compress: statics().any(|it| it.settings[0].compress),
    };
    let named = link_flags::files(context, targets, target, &link.flags);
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

fn file_of(context: &Context, lib: &str, folders: &[String]) -> Option<String> {
    let Some(name) = lib.strip_prefix("-l") else { return Some(lib.to_owned()) };
    let names = paths::library_files(name);
    let mut files = folders.iter().cartesian_product(&names).map(|(folder, name)| paths::join(folder, name));
    files.find(|file| context.sources.is_file(&context.layout.absolute(file)))
}
