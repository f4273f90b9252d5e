//! Which payloads a build needs, decided before any of them is fetched.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use itertools::Itertools;

use crate::base::error::Result;
use crate::catalog::languages::Language;
use crate::catalog::{Needs, Pin, Vendor, libraries, payloads};
use crate::configure::deps::{self, DepEntry};
use crate::configure::project::conda_payload;
use crate::configure::scope::{Known, Scope};
use crate::configure::selection::{Build, Compiler};
use crate::configure::sources::Sources;
use crate::configure::workspace::Workspace;
use crate::configure::{each, languages};
use crate::manifest::grammar::accel::{Platform, processor};
use crate::manifest::{Branches, Manifest, Shape, Table};

pub fn of(workspace: &Workspace, sources: &Sources, build: &Build, known: Known) -> Result<Needs> {
    let mut needs = Needs {
        vendor: build.vendor(),
        names: base_payloads(build).into_iter().map(str::to_owned).collect(),
        gpus: build.accel.archs.iter().map(|arch| processor(arch).to_owned()).collect(),
        pins: build.pins.clone(),
        cuda_line: build.accel.cuda.clone().map(|line| (line, build.accel_place.clone())),
        ..Needs::default()
    };

    let (options, _) = workspace.disputed_options(build)?;
    let mut targets = Vec::new();
    for (index, (package, options)) in workspace.packages.iter().zip(&options).enumerate() {
        let manifest = &package.manifest;
        let root = workspace.manifest();
        let scope = Scope { root, manifest, dir: &package.dir, build, options, known, locals: &[] };

        // Another project's tests are built only when asked for, and otherwise its programs only as its generators' tools.
        let is_whole = index == 0 || workspace.tested(build) == Some(index);
        let is_built =
            |kind: &str| is_whole || kind == "lib" || (kind != "test" && !manifest.generate.is_empty());
        let sections = manifest.target_sections().into_iter().filter(|(kind, _)| is_built(kind));

        let mut names = BTreeSet::new();
        for table in sections.flat_map(|(_, section)| section.values()) {
            names.extend(possible_deps(&scope, sources, table)?);
            if scope.may_hold(table.existence.condition.as_ref())? {
                names.extend(referred_to(&scope, &scope.layers(table)?));
            }
            targets.push((scope, table));
        }
        for name in with_other_references(&scope, index == 0, names) {
            add(&mut needs, workspace, index, build, &name);
        }
    }

    let has_hip_library = needs.libraries.iter().any(|name| libraries::needs_hip(name));
    if build.vendor() == Some(Vendor::Nvidia) && !has_hip_library && is_cuda_alone(sources, &targets)? {
        needs.is_cuda_alone = true;
        needs.names.remove(payloads::HIP_NVIDIA);
    }
    Ok(needs)
}

/// A manifest that says nothing of CUDA has HIP on NVIDIA whatever its sources, as `hipgen config` needs it.
fn is_cuda_alone(sources: &Sources, targets: &[(Scope, &Table)]) -> Result<bool> {
    // Under any options, so that the lock has HIP if one of them leads to it.
    let uses_cuda = |(scope, table): &(Scope, &Table)| -> Result<bool> {
        let scope = Scope { known: Known::Platform, ..*scope };
        let is_cuda = |name: &String| {
            matches!(builtin_name(scope.manifest, name), Some(libraries::CUDA | libraries::TORCH))
        };
        Ok(languages::may_have(Language::Cuda, &scope, sources, table, &[])?
            || possible_deps(&scope, sources, table)?.iter().any(is_cuda))
    };
    let uses_hip = |(scope, table): &(Scope, &Table)| {
        let deps = possible_deps(scope, sources, table)?;
        languages::may_have(
            Language::Hip,
            scope,
            sources,
            table,
            &deps.iter().map(String::as_str).collect_vec(),
        )
    };
    Ok(targets.iter().map(uses_cuda).process_results(|mut uses| uses.contains(&true))?
        && !targets.iter().map(uses_hip).process_results(|mut uses| uses.contains(&true))?)
}

/// The dependencies whose folders these layers name.
fn referred_to<T: Branches>(scope: &Scope, layers: &[&T]) -> Vec<String> {
    let dependency = |(reference, _): (String, _)| match reference.strip_prefix("dep.")? {
        name if scope.manifest.dependencies.contains_key(name) => Some(name.to_owned()),
        name => Some(format!("builtin.{}", name.trim_start_matches("builtin."))),
    };
    scope.references(layers).into_iter().filter_map(dependency).collect()
}

/// Adds what `[defaults]`, the profile and the generators name, and then what the entries among those do. What is
/// wrong in one of them shows when it is read.
fn with_other_references(scope: &Scope, is_root: bool, names: BTreeSet<String>) -> IndexSet<String> {
    let manifest = scope.manifest;
    let mut names = IndexSet::from_iter(names);
    names.extend(referred_to(scope, &scope.layers(&manifest.defaults).unwrap_or_default()));
    if is_root {
        names.extend(referred_to(scope, &scope.profile_layers().unwrap_or_default()));
    }
    for generator in manifest.generate.values() {
        if scope.may_hold(generator.condition.as_ref()).unwrap_or(false) {
            names.extend(referred_to(scope, &scope.layers(generator).unwrap_or_default()));
        }
    }

    let mut next = 0;
    while let Some(name) = names.get_index(next) {
        if let Some(Shape::Table(entry)) = manifest.dependencies.get(name.as_str()).map(|it| &it.value) {
            let needed = deps::of_entry(scope, name).unwrap_or_default().into_iter().map(|(name, _)| name);
            names.extend(needed.chain(referred_to(scope, &scope.layers(entry).unwrap_or_default())));
        }
        next += 1;
    }
    names
}

/// What is wrong in a target shows when it is read, and only in a build that has it.
fn possible_deps(scope: &Scope, sources: &Sources, table: &Table) -> Result<BTreeSet<String>> {
    let entries = deps::entries(scope, table)?;
    if !scope.may_hold(table.existence.condition.as_ref())? {
        return Ok(BTreeSet::new());
    }

    let needs_rows = entries.iter().any(DepEntry::differs_by_row);
    let each = if needs_rows { table.existence.each.as_ref() } else { None };

    let mut names = BTreeSet::new();
    for locals in each::rows(sources, scope, each).unwrap_or_default() {
        let scope = Scope { locals: &locals, ..*scope };
        if !scope.may_hold(table.existence.condition.as_ref()).unwrap_or(true) {
            continue;
        }
        for entry in &entries {
            match entry.names(&scope) {
                Ok(found) => names.extend(found.map(|(name, _)| name)),
                Err(error) if scope.build.budget.is_overspent() => return Err(error),
                Err(_) => {}
            }
        }
    }

    let mut pending: Vec<String> = names.iter().cloned().collect();
    while let Some(name) = pending.pop() {
        let needed = deps::of_entry(scope, &name).unwrap_or_default().into_iter().map(|(name, _)| name);
        pending.extend(needed.filter(|name| names.insert(name.clone())));
    }
    Ok(names)
}

fn add(needs: &mut Needs, workspace: &Workspace, package: usize, build: &Build, name: &str) {
    let manifest = &workspace.packages[package].manifest;
    if let Some(dependency) = manifest.dependencies.get(name) {
        if let Shape::Table(dependency) = &dependency.value
            && let Some(spec) = &dependency.conda
        {
            let payload = conda_payload(workspace, package, name);
            needs
                .pins
                .entry(payload.clone())
                .or_insert((Pin::Conda(spec.to_string()), Some(manifest.place(spec))));
            needs.names.insert(payload);
        }
    } else if let Some(name) = builtin_name(manifest, name) {
        add_builtin(needs, build, name);
    }
}

/// The built-in dependency that a name in `deps` would be, unless the manifest has its own of that name.
fn builtin_name<'n>(manifest: &Manifest, name: &'n str) -> Option<&'n str> {
    let is_own = [&manifest.lib, &manifest.code_object].iter().any(|own| own.contains_key(name))
        || manifest.generate.contains_key(name)
        || manifest.dependencies.contains_key(name);
    (!is_own).then(|| name.strip_prefix("builtin.").unwrap_or(name))
}

pub fn add_builtin(needs: &mut Needs, build: &Build, name: &str) {
    let recipe = libraries::find(name, build.vendor());
    needs.libraries.extend(recipe.is_some().then(|| name.to_owned()));
    if needs.is_cuda_alone && libraries::needs_hip(name) {
        needs.is_cuda_alone = false;
        needs.names.insert(payloads::HIP_NVIDIA.to_owned());
    }
    // One with no source is an error later, and only if a target does use it.
    let available = |payload: &&str| {
        build.pins.contains_key(*payload) || payloads::find(payload, build.vendor()).is_some()
    };
    needs.names.extend(
        recipe.iter().flat_map(|recipe| recipe.payloads).copied().filter(available).map(str::to_owned),
    );
}

/// The payloads that every build of this platform needs.
fn base_payloads(build: &Build) -> Vec<&'static str> {
    match build.platform() {
        Platform::Cpu => payloads::CLANG.to_vec(),
        Platform::Amd => [payloads::CLANG, payloads::AMD].concat(),
        Platform::Nvidia if build.compiler == Compiler::Nvcc => {
            let sysroot = build.pins.contains_key(payloads::SYSROOT).then_some(payloads::SYSROOT);
            payloads::CUDA
                .iter()
                .copied()
                .chain([payloads::HIP_NVIDIA, payloads::GCC])
                .chain(sysroot)
                .collect()
        }
        Platform::Nvidia => [payloads::CLANG, payloads::CUDA, &[payloads::HIP_NVIDIA]].concat(),
        Platform::Custom(_) => Vec::new(),
    }
}
