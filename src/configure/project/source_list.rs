//! A target's sources, and the settings that `files` entries give to some of them.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Compile, Context, Pch, SourceFile, Target, settings};
use crate::base::error::{Error, Place, Result, quoted};
use crate::base::paths::{self, NinjaPath, RootPath};
use crate::catalog::Vendor;
use crate::catalog::languages::{Family, LANGUAGES, Language, is_fortran, is_header};
use crate::configure::pattern::Pattern;
use crate::configure::scope::{Scope, is_arch};
use crate::manifest::{List, Table};

const GENERATED: &str = "<generated>/";

pub struct SourceList {
    pub sources: Vec<SourceFile>,
    pub settings: Vec<Compile>,
    /// The generated files that the sources may read.
    pub order_only: Vec<NinjaPath>,
    /// What its generators have compiled.
    pub objects: Vec<NinjaPath>,
    pub archives: Vec<NinjaPath>,
    /// The language of sources with device code that the target has, and this build leaves out.
    pub left_out: Option<Language>,
}

impl SourceList {
    pub fn has(&self, language: Language) -> bool {
        self.sources.iter().any(|source| source.language == language)
    }

    /// Gives the sources of one language settings of their own.
    pub fn set_apart(&mut self, language: Language, change: impl Fn(&mut Compile)) {
        let mut copies = HashMap::new();
        for source in self.sources.iter_mut().filter(|source| source.language == language) {
            source.settings = *copies.entry(source.settings).or_insert_with(|| {
                let mut compile = self.settings[source.settings].clone();
                change(&mut compile);
                self.settings.push(compile);
                self.settings.len() - 1
            });
        }
    }
}

/// Each file's language, if it has one, and the place of the last pattern that found it.
type Matches = IndexMap<RootPath, (Option<Language>, Place)>;

/// `order_only` holds the generated headers that the target sees.
pub fn resolve(
    context: &Context,
    scope: &Scope,
    layers: &[&Table],
    generators: &[&Target],
    mut order_only: Vec<NinjaPath>,
    base: Compile,
) -> Result<SourceList> {
    let excluded = patterns(context, scope, layers.iter().map(|layer| &layer.sources.exclude))?;
    let is_excluded = |identity: &str| excluded.iter().any(|(pattern, _)| matches(scope, pattern, identity));
    let source = |path, identity, language| SourceFile {
        path,
        identity,
        language,
        settings: 0,
        pch: None,
        preamble_bytes: 0,
    };

    let found = find(context, scope, layers)?;
    let mut sources = Vec::with_capacity(found.len());
    let mut excluded_sources = Vec::new();
    let mut listed = HashSet::new();
    for (file, (language, place)) in &found {
        let identity = match context.split_generated(file) {
            Some((folder, name)) => format!("{GENERATED}{}/{name}", paths::file_name(&folder)),
            None => file.into(),
        };
        if is_excluded(&identity) {
            excluded_sources.push(identity);
            continue;
        }

        if identity.starts_with(GENERATED) {
            listed.insert(identity.clone());
        }
        let language = language.ok_or_else(|| unknown_language(file).at(place))?;
        sources.push(source(context.layout.for_ninja(file), identity, language));
    }

    let has = |is_it: fn(Language) -> bool| sources.iter().any(|source| is_it(source.language));
    let has_assembly = has(is_assembly);
    let is_for_cuda = context.build.vendor() == Some(Vendor::Nvidia)
        && (has(|language| language == Language::Cuda) || !base.flags_for(Language::Cuda).is_empty());

    // Another source may include a generated one that `exclude` names.
    let mut included = Vec::new();
    let (mut objects, mut archives) = (Vec::new(), Vec::new());
    for generator in generators {
        // Beside other outputs, or other assembly, it may well be a listing or a file to include.
        let is_for_assembly = !has_assembly
            && generator.generated_files().all(|(path, _)| Language::of_file(path).is_some_and(is_assembly));

        for (path, name) in generator.generated_files() {
            let identity = format!("{GENERATED}{}/{name}", generator.name);
            scope.spend([path.as_str(), &identity])?;
            if listed.contains(&identity) {
                continue;
            }

            if (is_for_assembly || (is_for_cuda && paths::extension(path) == "cu")) && !is_excluded(&identity)
            {
                context.warnings.push(unlisted_source(&generator.name, name));
            }

            match paths::extension(path) {
                "o" | "a" if is_excluded(&identity) => {}
                "o" => objects.push(path.clone()),
                "a" => archives.push(path.clone()),
                _ => {}
            }
            let Some(language) = Language::of_generated_file(path) else { continue };
            if is_excluded(&identity) {
                included.push(path.clone());
            } else {
                sources.push(source(path.clone(), identity, language));
            }
        }
    }

    for source in sources.iter_mut().filter(|source| base.cxx_is_for_gpu && source.language == Language::Cxx)
    {
        source.language = if context.toolchain.has_hip() { Language::Hip } else { Language::Cuda };
    }
    let mut settings = apply_files(context, scope, layers, &mut sources, &excluded_sources, base)?;

    let has_no_gpu = |source: &SourceFile| {
        let is_for_other_archs = settings[source.settings].archs.is_empty();
        context.is_cpu() || (is_for_other_archs && !context.build.accel.archs.is_empty())
    };
    let without_gpu =
        sources.extract_if(.., |source| source.language.has_device_code() && has_no_gpu(source));
    let left_out = without_gpu.map(|source| source.language).min();

    if let Some(source) = sources.iter().find(|source| source.language == Language::Cuda)
        && context.build.vendor() != Some(Vendor::Nvidia)
    {
        let place = found.get(&context.root_path(&source.path)).map(|(_, place)| place);
        return Err(cuda_without_nvidia(context, &match_name(scope, &source.identity)).at(place));
    }

    if !sources.is_empty() {
        for compile in &mut settings {
            find_pch(context, scope, layers, &sources, &order_only, compile)?;
        }
    }

    order_only.extend(included);
    let mut list = SourceList { sources, settings, order_only, objects, archives, left_out };

    // `.incbin` and `.include` start at the folder that ninja runs in, which `-B` moves.
    let from_manifest = words!["-Xassembler", format!("-I{}", context.layout.for_ninja(scope.dir))];
    for language in [Language::Assembly, Language::PreprocessedAssembly] {
        list.set_apart(language, |compile| {
            drop(compile.language_flags.insert(language, from_manifest.clone()))
        });
    }
    Ok(list)
}

fn is_assembly(language: Language) -> bool {
    language.family() == Family::Assembly
}

/// The message names no file, so that a generator of many gives one warning.
fn unlisted_source(generator: &str, file: &str) -> Error {
    let list = format!("[\"${{gen.{generator}}}/{file}\"]");
    if paths::extension(file) == "cu" {
        return Error::new(format!(
            "a `.cu` file of `generate.{generator}` is compiled as HIP, without `cuda-flags`"
        ))
        .help(format!("if it is CUDA, write `sources = {list}`"))
        .help("if it is HIP, list it so under `hip-sources`");
    }
    Error::new(format!("the assembly that `generate.{generator}` writes is passed over"))
        .help(format!("to assemble it, write `sources = {list}`"))
        .help("if it is no source, name it under `exclude`")
}

fn cuda_without_nvidia(context: &Context, file: &str) -> Error {
    let platform = context.build.platform().name();
    Error::new(format!("`{file}` is CUDA, which platform `{platform}` cannot compile"))
        .help("if it holds HIP, list it under `hip-sources`")
        .help("or list it under the target's `when.nvidia`, to build it for NVIDIA alone")
}

fn find(context: &Context, scope: &Scope, layers: &[&Table]) -> Result<Matches> {
    let lists = layers.iter().flat_map(|layer| layer.sources.lists().into_iter().enumerate());

    let mut found = Matches::new();
    for (_, (forced, list)) in lists.sorted_by_key(|(rank, _)| *rank) {
        for (pattern, place) in scope.path_items(list)? {
            let files = context.glob(scope.dir, &pattern).map_err(|error| error.at(&place))?;

            if forced.is_some() && is_header(&pattern) && files == [scope.dir.join(&pattern)] {
                let warning = Error::new(format!("`{pattern}` is a header, so it is not compiled"))
                    .at(&place)
                    .help("list a source that includes it, or remove this entry");
                context.warnings.push(warning);
            }

            for file in files.into_iter().filter(|file| !is_header(file)) {
                let language = forced.or_else(|| Language::of_file(&file));
                found.insert(file, (language, place.clone()));
            }
        }
    }
    Ok(found)
}

fn unknown_language(file: &str) -> Error {
    if is_fortran(file) {
        return Error::new(format!("hipgen compiles no Fortran, which `{file}` is"))
            .help("have a generator compile it to a `.o` file, and name that generator in `deps`")
            .help(r#"its `command` is `["gfortran", "-fPIC", "-c", "${inputs}", "-o", "${outputs}"]`"#)
            .help("`docs/languages.md` has a whole example, under \"Fortran\"");
    }

    if ["o", "a", "so"].contains(&paths::extension(file)) {
        return Error::new(format!("`{file}` is compiled already, so it is no source"))
            .help(r#"give its path under `libs`, as in `libs = ["./vendor.o"]`, or `exclude` it"#);
    }

    let error = Error::new(format!("hipgen cannot tell the language of `{file}`"));
    let device_first = LANGUAGES.iter().sorted_by_key(|row| !row.has_device_code);
    let mut known = device_first.flat_map(|row| row.extensions).map(|it| format!(".{it}")).collect_vec();
    let last = known.pop().unwrap_or_default();
    let known = quoted(known);
    error.help(format!(
        "`sources` takes {known} and `{last}`: use `hip-sources` or `cuda-sources`, or `exclude` it"
    ))
}

/// What patterns see of a source. A generated one goes by its output's name.
fn match_name<'s>(scope: &Scope, identity: &'s str) -> std::borrow::Cow<'s, str> {
    match identity.strip_prefix(GENERATED).and_then(|rest| rest.split_once('/')) {
        Some((_, name)) => paths::join(scope.dir, name).into(),
        None => identity.into(),
    }
}

/// A pattern that starts with `${gen.NAME}` sees that generator's files alone.
fn matches(scope: &Scope, pattern: &Pattern, identity: &str) -> bool {
    if pattern.literal.starts_with(GENERATED) {
        return pattern.matches(identity);
    }
    pattern.matches(&match_name(scope, identity))
}

fn patterns<'l>(
    context: &Context,
    scope: &Scope,
    lists: impl Iterator<Item = &'l List>,
) -> Result<Vec<(Pattern, Place)>> {
    let mut patterns = Vec::new();
    for list in lists {
        // An option that expands to nothing must not name every file.
        for (text, place) in scope.path_items(list)?.into_iter().filter(|(text, _)| !text.is_empty()) {
            let pattern = match context.split_generated(&scope.dir.join(&text)) {
                Some((folder, rest)) => {
                    context.sources.pattern(&format!("{GENERATED}{}", paths::file_name(&folder)), &rest)
                }
                None => context.sources.pattern(scope.dir, &text),
            };
            patterns.push((pattern.map_err(|error| error.at(&place))?, place));
        }
    }
    Ok(patterns)
}

fn apply_files(
    context: &Context,
    scope: &Scope,
    layers: &[&Table],
    sources: &mut [SourceFile],
    excluded: &[String],
    base: Compile,
) -> Result<Vec<Compile>> {
    let mut entries = Vec::new();
    for table in layers.iter().flat_map(|layer| &layer.files) {
        if table.entry.patterns.is_empty() {
            let error = Error::new("this `files` entry has no `match`").at(&scope.place(table));
            return Err(error.help(r#"name its sources, as in `match = ["src/fft.hip"]`"#));
        }
        if scope.may_hold(table.existence.condition.as_ref())? {
            entries.push((table, patterns(context, scope, [&table.entry.patterns].into_iter())?));
        }
    }
    if entries.is_empty() {
        return Ok(vec![base]);
    }

    for (pattern, place) in entries.iter().flat_map(|(_, patterns)| patterns) {
        let mut names = sources.iter().map(|source| &source.identity).chain(excluded);
        if !names.any(|name| matches(scope, pattern, name)) {
            return Err(Error::new(format!("`{}` matches none of the target's sources", pattern.literal))
                .at(place)
                .help("write the path from the manifest's folder, and list the file under `sources` too"));
        }
    }

    let mut all = vec![base];
    let mut mixes = HashMap::from([(Vec::new(), 0)]);
    for source in sources {
        let applies = |index: &usize| {
            entries[*index].1.iter().any(|(pattern, _)| matches(scope, pattern, &source.identity))
        };
        let mix: Vec<usize> = (0..entries.len()).filter(applies).collect();
        if !mixes.contains_key(&mix) {
            scope.spend(all[0].words())?;
            let mut compile = all[0].clone();
            for (table, _) in mix.iter().map(|index| &entries[*index]) {
                settings::apply(context, scope, table, &mut compile)?;
                limit_archs(scope, &table.entry.archs, &mut compile)?;
            }
            mixes.insert(mix.clone(), all.len());
            all.push(compile);
        }
        source.settings = mixes[&mix];
    }

    Ok(all)
}

fn limit_archs(scope: &Scope, archs: &List, compile: &mut Compile) -> Result<()> {
    if !archs.is_empty() {
        let wanted = scope.words(archs)?;
        wanted
            .iter()
            .try_for_each(|arch| scope.check_arch(arch).map_err(|it| it.at(&scope.place(&archs[0]))))?;
        let is_wanted = |built: &str| wanted.iter().any(|arch| is_arch(built, arch));
        compile.archs.retain(|built| is_wanted(built));
        compile.ptx.take_if(|ptx| !is_wanted(&format!("sm_{ptx}")));
    }
    Ok(())
}

/// A `pch` header is named from the manifest's folder, or as a source would include it.
fn find_pch(
    context: &Context,
    scope: &Scope,
    layers: &[&Table],
    sources: &[SourceFile],
    generated: &[NinjaPath],
    compile: &mut Compile,
) -> Result<()> {
    let Pch::Header(name) = &compile.pch else { return Ok(()) };
    let place = layers.iter().rev().find_map(|layer| layer.pch.as_ref()).map(|pch| scope.place(pch));

    let beside = sources.iter().map(|source| source.path.parent());
    let hip = context.toolchain.hip.iter().flat_map(|hip| &hip.usage.system_include);
    let searched = compile.include.iter().chain(&compile.inherited_include).chain(&compile.system_include);
    let folders = [context.layout.for_ninja(scope.dir)].into_iter().chain(beside);
    let mut candidates = folders.chain(searched.chain(hip).cloned()).map(|folder| folder.join(name));

    let Some(path) = candidates.find(|path| generated.contains(path) || context.is_file(path)) else {
        return Err(Error::new(format!("there is no header `{name}` to precompile"))
            .at(place.as_ref())
            .help("give its path from the manifest's folder"));
    };
    paths::check(&path).map_err(|error| error.at(place.as_ref()))?;

    compile.pch = Pch::Header(path.into());
    Ok(())
}
