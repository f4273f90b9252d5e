//! Which payloads a build needs, decided before any of them is fetched.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::catalog::{Needs, Pin, libraries, payloads};
use crate::configure::deps::{self, DepEntry};
use crate::configure::each;
use crate::configure::project::conda_payload;
use crate::configure::scope::{Known, Scope};
use crate::configure::selection::{Build, Compiler};
use crate::configure::sources::Sources;
use crate::configure::workspace::Workspace;
use crate::manifest::grammar::accel::{Platform, processor};
use crate::manifest::{Shape, Table};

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
    for (index, (package, options)) in workspace.packages.iter().zip(options).enumerate() {
        let manifest = &package.manifest;
        let root = workspace.manifest();
        let scope = Scope { root, manifest, dir: &package.dir, build, options: &options, known, locals: &[] };
        // Another project's tests are built only when asked for, and otherwise its programs only as its generators' tools.
        let is_whole = index == 0 || workspace.tested(build) == Some(index);
        let is_built =
            |kind: &str| is_whole || kind == "lib" || (kind != "test" && !manifest.generate.is_empty());
        let sections = manifest.target_sections().into_iter().filter(|(kind, _)| is_built(kind));
        for table in sections.flat_map(|(_, section)| section.values()) {
            for name in possible_deps(&scope, sources, table)? {
                add(&mut needs, workspace, index, build, &name);
            }
        }
    }
    Ok(needs)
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
        for entry in &entries {
            match entry.names(&Scope { locals: &locals, ..*scope }) {
                Ok(found) => names.extend(found.map(|(name, _)| name)),
                Err(error) if scope.build.budget.is_overspent() => return Err(error),
                Err(_) => {}
            }
        }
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
    } else if [&manifest.lib, &manifest.code_object].iter().all(|own| !own.contains_key(name))
        && !manifest.generate.contains_key(name)
    {
        add_builtin(needs, build, name.strip_prefix("builtin.").unwrap_or(name));
    }
}

pub fn add_builtin(needs: &mut Needs, build: &Build, name: &str) {
    let recipe = libraries::find(name, build.vendor());
    needs.libraries.extend(recipe.is_some().then(|| name.to_owned()));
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
            payloads::NVIDIA.iter().copied().chain([payloads::GCC]).chain(sysroot).collect()
        }
        Platform::Nvidia => [payloads::CLANG, payloads::NVIDIA].concat(),
        Platform::Custom(_) => Vec::new(),
    }
}
