//! The `cmake` dependencies of one build.

mod query;
mod usage;

use std::collections::HashMap;

use itertools::Itertools;

use super::Context;
use super::profile::Profile;
use crate::base::error::{Error, Place, Result, quoted};
use crate::base::paths::{NinjaPath, RootPath};
use crate::configure::cmake::Answer;
use crate::configure::scope::is_arch;
use crate::configure::toolchain::Usage;
use crate::manifest::{Cmake, Shape};

#[derive(Clone)]
pub struct CmakeEntry<'a> {
    name: &'a str,
    package: usize,
    place: Place,
    /// The `cmake` tables that apply, in order.
    tables: Vec<&'a Cmake>,
    source: Option<&'a RootPath>,
}

/// A program can hold one copy of a library, so the projects that name the same sources share one build of them.
pub struct SharedPackages<'a> {
    context: &'a Context<'a>,
    profile: &'a Profile,
    entries: Vec<CmakeEntry<'a>>,
    /// By sources: the project that had them built, and their prefix.
    built: HashMap<&'a RootPath, (usize, Option<String>)>,
}

impl<'a> SharedPackages<'a> {
    /// `used` has each entry of `[dependencies]` that the build reaches, with its package.
    pub fn new<'n>(
        context: &'a Context<'a>,
        profile: &'a Profile,
        used: impl Iterator<Item = (usize, &'n str)>,
    ) -> Result<Self> {
        let entries =
            used.filter_map(|(package, name)| entry(context, package, name).transpose()).try_collect()?;
        Ok(Self { context, profile, entries, built: HashMap::new() })
    }

    pub fn has(&self, package: usize, name: &str) -> bool {
        self.find(package, name).is_some()
    }

    fn find(&self, package: usize, name: &str) -> Option<&CmakeEntry<'a>> {
        self.entries.iter().find(|entry| entry.package == package && entry.name == name)
    }

    /// `prefix` is that of a package which is installed already, and `needed` has those of the entry's `deps`.
    pub fn usage(
        &mut self,
        package: usize,
        name: &str,
        prefix: Option<&str>,
        needed: &[String],
    ) -> Result<Usage> {
        let context = self.context;
        let entry = self.find(package, name).expect("it has the entry").clone();
        let shares = |other: &&CmakeEntry| {
            other.package != package && other.source.is_some() && other.source == entry.source
        };
        let sharers = self.entries.iter().filter(shares).cloned().collect_vec();

        let mut query = query::of(context, self.profile, &entry, &sharers)?;
        (query.prefix, query.needed) = (prefix.map(str::to_owned), needed.to_vec());
        if let Some((builder, prefix)) = entry.source.and_then(|source| self.built.get(source))
            && *builder != package
        {
            (query.source, query.prefix) = (None, prefix.clone());
        }

        let answer = context.world.cmake_package(context.build, context.toolchain, &query);
        let mut answer = answer.map_err(|error| error.at(&entry.place))?;
        if let Some(source) = entry.source {
            self.built.entry(source).or_insert((package, answer.prefix.clone()));
        }

        warnings(context, &entry, &answer)
            .for_each(|warning| context.warnings.push(warning.at(&entry.place)));
        let has_mutable_headers = !answer.inputs.is_empty();
        settle_paths(context, &mut answer);

        let prefix = answer.prefix.as_ref().or(answer.machine_prefix.as_ref()).map(NinjaPath::new);
        let usage = Usage { has_mutable_headers, has_foreign_libs: true, ..usage::of(answer) };
        context.add_prefix(package, name, prefix.or_else(|| usage.folder()));
        Ok(usage)
    }
}

fn entry<'a>(context: &'a Context<'a>, package: usize, name: &str) -> Result<Option<CmakeEntry<'a>>> {
    let scope = context.scope(package, &[]);
    let (key, written) = scope.manifest.dependencies.get_key_value(name).expect("the graph found it");
    let Shape::Table(dependency) = &written.value else { return Ok(None) };

    let layers = scope.layers(dependency)?;
    let tables = layers.into_iter().filter_map(|layer| layer.cmake.as_ref()).collect_vec();
    let source = context.workspace.packages[package].source_folder(name);
    Ok((!tables.is_empty()).then(|| CmakeEntry {
        name: key,
        package,
        place: scope.place(key),
        tables,
        source,
    }))
}

/// Watches what the answer rests on. What is in hipgen's own folder is not watched, and goes by a path that every
/// checkout shares.
fn settle_paths(context: &Context, answer: &mut Answer) {
    let state_dir = context.layout.state_dir();
    let absolute = format!("{}/", context.layout.absolute(&state_dir));

    for input in answer.inputs.iter().filter(|input| !input.starts_with(&absolute)) {
        context.watched.add_existing(&NinjaPath::new(input));
    }

    let folders = answer.compiles.values_mut().flat_map(|compile| &mut compile.include);
    for path in folders.chain(&mut answer.link) {
        if let Some(below) = path.strip_prefix(&absolute) {
            *path = state_dir.join(below).into();
        }
    }
}

fn warnings(context: &Context, entry: &CmakeEntry, answer: &Answer) -> impl Iterator<Item = Error> {
    let name = entry.name;
    let unused = (!answer.unused_options.is_empty()).then(|| {
        Error::new(format!("the CMake project of `{name}` does not read {}", quoted(&answer.unused_options)))
            .help("correct that in `cmake.options`, or remove it")
    });

    let own = usage::architectures(answer);
    let lacks = |arch: &&String| !own.iter().any(|it| is_arch(arch, it) || is_arch(it, arch));
    let lacking = context.build.accel.archs.iter().filter(lacks).collect_vec();
    let for_others = (!own.is_empty() && !lacking.is_empty()).then(|| {
        Error::new(format!("`{name}` is built for {}, and not for {}", quoted(&own), quoted(&lacking)))
            .help("where a project has options of its own for the GPU, set them in `cmake.options`")
    });
    unused.into_iter().chain(for_others)
}
