//! A target's sources, and the settings that `files` entries give to some of them.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Compile, Context, Language, Pch, Source, Target, settings};
use crate::base::error::{Error, Place, Result};
use crate::base::paths;
use crate::configure::pattern::Pattern;
use crate::configure::scope::{Scope, is_arch};
use crate::manifest::{List, Table};

const GENERATED: &str = "<generated>/";

/// The language that a file's name implies.
pub fn language(path: &str) -> Option<Language> {
    match paths::extension(path) {
        "hip" => Some(Language::Hip),
        "c" => Some(Language::C),
        "cpp" | "cc" | "cxx" => Some(Language::Cxx),
        _ => None,
    }
}

pub fn is_header(path: &str) -> bool {
    let extensions =
        ["h", "hh", "hpp", "hxx", "h++", "cuh", "hiph", "inc", "inl", "ipp", "tpp", "tcc", "def"];
    extensions.contains(&paths::extension(path))
}

/// The language of a generator's output, where a `.cu` file can only be meant as HIP.
pub fn generated_language(path: &str) -> Option<Language> {
    language(path).or((paths::extension(path) == "cu").then_some(Language::Hip))
}

pub struct SourceList {
    pub sources: Vec<Source>,
    pub settings: Vec<Compile>,
    /// Whether this build leaves out HIP sources that the target has.
    pub hip_left_out: bool,
    /// Generated sources that `exclude` names, which another source may include.
    pub included: Vec<String>,
}

pub fn resolve(
    context: &Context,
    scope: &Scope,
    layers: &[&Table],
    generators: &[&Target],
    generated_headers: &[String],
    base: Compile,
) -> Result<SourceList> {
    let excluded = patterns(context, scope, layers.iter().map(|layer| &layer.exclude))?;
    let is_excluded = |path: &str| excluded.iter().any(|(pattern, _)| pattern.matches(path));
    // A file with no language keeps the pattern that found it, in case `hip-sources` does not claim it.
    let mut found: IndexMap<String, std::result::Result<Language, Place>> = IndexMap::new();
    for as_hip in [false, true] {
        for layer in layers {
            for (pattern, place) in scope.items(if as_hip { &layer.hip_sources } else { &layer.sources })? {
                let files = context.glob(scope.dir, &pattern).map_err(|error| error.at(&place))?;
                found.extend(files.into_iter().filter(|file| !is_header(file)).map(|file| {
                    let language = if as_hip { Some(Language::Hip) } else { language(&file) };
                    (file, language.ok_or_else(|| place.clone()))
                }));
            }
        }
    }
    let mut sources = Vec::with_capacity(found.len());
    let mut left_out = Vec::new();
    for (identity, language) in found {
        if is_excluded(&identity) {
            left_out.push(identity);
            continue;
        }
        let language = language.map_err(|place| unknown_language(&identity).at(&place))?;
        sources.push(Source {
            path: context.layout.for_ninja(&identity),
            identity,
            language,
            settings: 0,
            pch: None,
        });
    }
    let mut included = Vec::new();
    for generator in generators {
        for path in generator.products() {
            let name = path.strip_prefix(&generator.usage.include[0]).unwrap_or(path);
            let identity = format!("{GENERATED}{}{name}", generator.name);
            scope.spend([path, &identity])?;
            let language = generated_language(path).filter(|_| !is_excluded(&match_name(scope, &identity)));
            included.extend((language != generated_language(path)).then(|| path.clone()));
            sources.extend(language.map(|language| Source {
                path: path.clone(),
                identity,
                language,
                settings: 0,
                pch: None,
            }));
        }
    }

    let mut settings = apply_files(context, scope, layers, &mut sources, &left_out, base)?;
    let count = sources.len();
    let has_no_arch =
        |source: &Source| settings[source.settings].archs.is_empty() && !context.build.accel.archs.is_empty();
    sources.retain(|source| source.language != Language::Hip || !(context.is_cpu() || has_no_arch(source)));
    for compile in settings.iter_mut().filter(|_| !sources.is_empty()) {
        find_pch(context, scope, layers, &sources, generated_headers, compile)?;
    }
    Ok(SourceList { hip_left_out: sources.len() < count, sources, settings, included })
}

fn unknown_language(file: &str) -> Error {
    Error::new(format!("hipgen cannot tell the language of `{file}`")).help(match paths::extension(file) {
        "cu" => "list it under `hip-sources` to compile it as HIP",
        _ => "`sources` takes `.hip`, `.c`, `.cpp`, `.cc` and `.cxx`: use `hip-sources` for HIP, or `exclude` it",
    })
}

/// What patterns see of a source. A generated one goes by its output's name.
fn match_name<'s>(scope: &Scope, identity: &'s str) -> std::borrow::Cow<'s, str> {
    match identity.strip_prefix(GENERATED).and_then(|rest| rest.split_once('/')) {
        Some((_, name)) => paths::join(scope.dir, name).into(),
        None => identity.into(),
    }
}

fn patterns<'l>(
    context: &Context,
    scope: &Scope,
    lists: impl Iterator<Item = &'l List>,
) -> Result<Vec<(Pattern, Place)>> {
    let mut patterns = Vec::new();
    for list in lists {
        // An option that expands to nothing must not name every file.
        for (text, place) in scope.nonempty_items(list)? {
            patterns
                .push((context.sources.pattern(scope.dir, &text).map_err(|error| error.at(&place))?, place));
        }
    }
    Ok(patterns)
}

fn apply_files(
    context: &Context,
    scope: &Scope,
    layers: &[&Table],
    sources: &mut [Source],
    excluded: &[String],
    base: Compile,
) -> Result<Vec<Compile>> {
    let mut entries = Vec::new();
    for entry in layers.iter().flat_map(|layer| &layer.files) {
        if entry.patterns.is_empty() {
            let error = Error::new("this `files` entry has no `match`").at(&scope.place(entry));
            return Err(error.help(r#"name its sources, as in `match = ["src/fft.hip"]`"#));
        }
        if scope.may_hold(entry.condition.as_ref())? {
            entries.push((entry, patterns(context, scope, [&entry.patterns].into_iter())?));
        }
    }
    for (pattern, place) in entries.iter().flat_map(|(_, patterns)| patterns) {
        let mut names = sources.iter().map(|source| &source.identity).chain(excluded);
        if !names.any(|name| pattern.matches(&match_name(scope, name))) {
            return Err(Error::new(format!("`{}` matches none of the target's sources", pattern.literal))
                .at(place)
                .help("write the path from the manifest's folder, and list the file under `sources` too"));
        }
    }
    let mut all = vec![base];
    let mut mixes = HashMap::from([(Vec::new(), 0)]);
    for source in sources.iter_mut().filter(|_| !entries.is_empty()) {
        let name = match_name(scope, &source.identity);
        let applies = |index: &usize| entries[*index].1.iter().any(|(pattern, _)| pattern.matches(&name));
        let mix: Vec<usize> = (0..entries.len()).filter(applies).collect();
        if !mixes.contains_key(&mix) {
            scope.spend(all[0].words())?;
            let mut compile = all[0].clone();
            for (entry, _) in mix.iter().map(|index| &entries[*index]) {
                settings::apply(context, scope, entry, &mut compile)?;
                limit_archs(scope, &entry.archs, &mut compile)?;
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
    sources: &[Source],
    generated: &[String],
    compile: &mut Compile,
) -> Result<()> {
    let Pch::Header(name) = &compile.pch else { return Ok(()) };
    let package = context.layout.for_ninja(scope.dir);
    let beside = sources.iter().map(|source| paths::parent(&source.path));
    let searched = compile.include.iter().chain(&compile.inherited_include).chain(&compile.system_include);
    let searched =
        searched.chain(context.externals.toolchain.hip.iter().flat_map(|hip| &hip.usage.system_include));
    let folders = [package.as_str()].into_iter().chain(beside).chain(searched.map(String::as_str));
    let path = folders
        .map(|folder| paths::join(folder, name))
        .find(|it| generated.contains(it) || context.sources.is_file(&context.layout.absolute(it)));
    let place = layers.iter().rev().find_map(|layer| layer.pch.as_ref()).map(|pch| scope.place(pch));
    let path = path.ok_or_else(|| {
        Error::new(format!("there is no header `{name}` to precompile"))
            .help("give its path from the manifest's folder")
    });
    compile.pch = Pch::Header(
        path.and_then(|path| paths::check(&path).map(|()| path)).map_err(|it| it.at(place.as_ref()))?,
    );
    Ok(())
}
