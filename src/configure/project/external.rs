//! The built-in dependencies, and the entries of `[dependencies]` that are not hipgen projects.

use super::{Context, cmake, conda, pkg_config, python, settings};
use crate::base::error::Result;
use crate::base::linker;
use crate::base::paths::{self, NinjaPath};
use crate::catalog::libraries;
use crate::configure::scope::Scope;
use crate::configure::toolchain::Usage;
use crate::manifest::{Dependency, Shape};

pub fn builtin(context: &Context, name: &str) -> Result<Usage> {
    if libraries::OF_PYTHON.contains(&name) {
        return python::usage(context, name);
    }
    context.toolchain.builtin(name).cloned()
}

/// `needed` has the prefixes of what the entry's `deps` lead to.
pub fn dependency(
    context: &Context,
    cmake: &mut cmake::SharedPackages,
    package: usize,
    name: &str,
    needed: &[String],
) -> Result<Usage> {
    let scope = context.scope(package, &[]);
    let written = scope.manifest.dependencies.get(name).expect("the graph found it");
    let unsourced = || {
        let forms =
            r#"write `{ conda = "…" }`, `{ pkg-config = "…" }`, `{ path = "…" }`, or `include` and `libs`"#;
        scope.manifest.error(written, format!("this does not say where `{name}` comes from")).help(forms)
    };
    let Shape::Table(dependency) = &written.value else { return Err(unsourced()) };

    let layers = scope.layers(dependency)?;
    let source = context.workspace.packages[package].source_folder(name);

    let module = dependency.pkg_config.as_ref();
    let mut usage = match (&dependency.conda, module) {
        _ if cmake.has(package, name) => {
            let payload = dependency.conda.as_ref().map(|_| conda::payload(context.workspace, package, name));
            let prefix = payload.and_then(|payload| context.toolchain.payload_dir(&payload));

            let mut usage = cmake.usage(package, name, prefix, needed)?;
            if usage.prefix.is_none() || usage.libs.iter().any(|word| is_the_machines(word)) {
                reach_past_sysroot(context, &mut usage);
            }
            usage
        }
        (Some(_), _) => {
            let found = conda::usage(context, package, name, &layers);
            found.map_err(|error| error.at(&scope.place(written)))?
        }
        (None, Some(query)) => {
            let found = from_pkg_config(context, &scope.text(query)?);
            found.map_err(|error| error.at(&scope.place(query)))?
        }
        (None, None) if !dependency.has_settings() && !dependency.uses_cmake() => {
            return Err(unsourced());
        }
        (None, None) => Usage::default(),
    };

    let fetched = if dependency.path.is_none() { source } else { None };
    let scope = Scope { dir: fetched.unwrap_or(scope.dir), ..scope };
    layers.iter().try_for_each(|layer| add_written(context, &scope, layer, &mut usage))?;

    if dependency.conda.is_some() {
        // Another dependency's folder may hold a library of the same name.
        let in_store =
            usage.lib_dirs.iter().filter(|it| context.never_changes(it)).cloned().collect::<Vec<_>>();
        name_by_file(context, &mut usage.libs, &in_store);
    }
    if module.is_none() && !usage.after_include.is_empty() {
        reach_past_sysroot(context, &mut usage);
    }
    Ok(usage)
}

fn add_written(context: &Context, scope: &Scope, layer: &Dependency, usage: &mut Usage) -> Result<()> {
    for written in [&layer.include, &layer.system_include] {
        usage.has_mutable_headers |= !written.is_empty();
        settings::folders(context, scope, written)?.into_iter().for_each(|it| usage.add_system_include(it));
    }

    usage.defines.extend(settings::defines(scope, &layer.defines)?);
    usage.flags.extend(scope.compile_flags(&layer.flags)?);
    usage.link_flags.extend(scope.link_flags(&layer.link_flags)?);
    settings::add_libs(context, scope, layer.libs.as_deref().unwrap_or_default(), &layer.lib_dirs, usage)
}

fn from_pkg_config(context: &Context, query: &str) -> Result<Usage> {
    let module = context.world.pkg_config(query)?;
    module.files.iter().for_each(|file| context.watched.add(&file.clone().into()));

    let mut usage = Usage { has_mutable_headers: true, ..pkg_config::usage(module) };
    reach_past_sysroot(context, &mut usage);
    Ok(usage)
}

/// Whether a word of a link is the name of a library that is not the toolchain's, or its path in a system folder.
fn is_the_machines(word: &str) -> bool {
    match word.strip_prefix("-l") {
        Some(name) => !linker::NamedLibrary { name, is_static: false }.is_standard(),
        None => paths::is_system_lib_dir(paths::parent(word)),
    }
}

/// The machine's folders are invisible under the sysroot, so headers are searched last and libraries go by path.
fn reach_past_sysroot(context: &Context, usage: &mut Usage) {
    let multiarch = context.toolchain.machine.multiarch();
    usage.has_foreign_libs = true;
    usage.after_include.extend([&format!("/usr/include/{multiarch}"), "/usr/include"].map(NinjaPath::new));

    let system = [&format!("/usr/lib/{multiarch}"), "/usr/lib64", "/usr/lib"].map(NinjaPath::new);
    let folders = [&usage.lib_dirs[..], &system, &[NinjaPath::new("/usr/local/lib")]].concat();
    name_by_file(context, &mut usage.libs, &folders);
    usage.lib_dirs.retain(|folder| !system.contains(folder));
}

fn name_by_file(context: &Context, libs: &mut [String], folders: &[NinjaPath]) {
    linker::name_by_file(libs, |library| {
        if library.is_standard() {
            return None;
        }
        library.find(folders, |file| context.is_file(&NinjaPath::new(file)))
    });
}
