//! The built-in dependencies, and the entries of `[dependencies]` that are not hipgen projects.

use std::path::Path;

use super::pkg_config::{self, Prefix};
use super::{Context, cmake, settings};
use crate::base::error::{Error, Result};
use crate::base::linker;
use crate::base::paths::{self, NinjaPath};
use crate::catalog;
use crate::configure::scope::Scope;
use crate::configure::toolchain::Usage;
use crate::configure::workspace::{Found, Workspace};
use crate::manifest::{Dependency, Manifest, Shape};

pub fn builtin(context: &Context, name: &str) -> Result<Usage> {
    if name == "python" { python(context) } else { context.toolchain.builtin(name).cloned() }
}

/// A module takes Python's symbols from the interpreter that loads it, so only headers are needed.
fn python(context: &Context) -> Result<Usage> {
    let folders: Vec<NinjaPath> = context.world.python_include_dirs()?.into_iter().map(Into::into).collect();

    // Debian's `pyconfig.h` includes the real one from the machine's folder.
    let parents = folders.iter().map(NinjaPath::parent);
    let after_include = parents.filter(|parent| parent.as_str() == "/usr/include").collect();
    Ok(Usage { system_include: folders, after_include, has_mutable_headers: true, ..Usage::default() })
}

/// `needed` has the prefixes of what the entry's `deps` lead to.
pub fn dependency(
    context: &Context,
    cmake: &mut cmake::Packages,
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

    let layers = scope.dependency_layers(dependency)?;
    let source = match context.workspace.packages[package].dependencies.get(name) {
        Some(Ok(Found::Folder(dir))) => Some(dir),
        _ => None,
    };

    let module = dependency.pkg_config.as_ref();
    let mut usage = match (&dependency.conda, module) {
        _ if cmake.has(package, name) => {
            let payload = dependency.conda.as_ref().map(|_| conda_payload(context.workspace, package, name));
            let prefix = payload.and_then(|payload| context.toolchain.payload_dir(&payload));

            let mut usage = cmake.usage(package, name, prefix, needed)?;
            if usage.prefix.is_none() || usage.libs.iter().any(|word| is_the_machines(word)) {
                reach_past_sysroot(context, &mut usage);
            }
            usage
        }
        (Some(spec), _) => {
            let found = conda(context, package, name, spec, module.map(|module| module.as_str()));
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

    let fetched = source.filter(|_| dependency.path.is_none());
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
    usage.flags.extend(scope.words(&layer.flags)?);
    usage.link_flags.extend(scope.words(&layer.link_flags)?);
    settings::add_libs(context, scope, &layer.libs, &layer.lib_dirs, usage)
}

/// The payload of a package's conda dependency. It is named for the package too where an earlier one means
/// something else by that name.
pub fn conda_payload(workspace: &Workspace, package: usize, name: &str) -> String {
    fn spec<'m>(manifest: &'m Manifest, name: &str) -> Option<&'m str> {
        let Shape::Table(dependency) = &manifest.dependencies.get(name)?.value else { return None };
        dependency.conda.as_ref().map(|spec| spec.as_str())
    }

    let manifest = &workspace.packages[package].manifest;
    let first = workspace.packages.iter().find_map(|package| spec(&package.manifest, name));
    if first == spec(manifest, name) {
        return catalog::conda_payload(name);
    }
    catalog::conda_payload(&format!("{}.{name}", manifest.about.name))
}

/// A conda package, by its `.pc` file if it has one, and else by its folders.
fn conda(context: &Context, package: usize, name: &str, spec: &str, module: Option<&str>) -> Result<Usage> {
    let payload = conda_payload(context.workspace, package, name);
    let folder = context.toolchain.payload_dir(&payload).expect("a dependency in use was fetched");
    let read =
        |file: &str| Some(String::from_utf8_lossy(&context.world.read(Path::new(file)).ok()?).into_owned());
    let prefix = Prefix { folder, read: &read };

    let conda_name = spec.split([' ', '=', '<', '>', '!', '~', '[']).next().unwrap_or(spec);
    let candidates = module.map_or_else(|| vec![name, conda_name], |module| vec![module]);
    let found = candidates.iter().find_map(|candidate| prefix.module(candidate).transpose()).transpose()?;
    if let (None, Some(module)) = (&found, module) {
        return Err(Error::new(format!("`{conda_name}` has no `{module}.pc`"))
            .help(format!("name one of those in `{folder}/lib/pkgconfig`, or give `libs`")));
    }

    let mut usage = Usage { prefix: Some(folder.to_owned()), ..pkg_config::usage(found.unwrap_or_default()) };
    usage.system_include.push(NinjaPath::new(folder).join("include"));
    usage.lib_dirs.push(NinjaPath::new(folder).join("lib"));
    Ok(usage)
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
        Some(name) => !linker::Library { name, is_static: false }.is_standard(),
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
