//! Which GPU languages a target's sources may be in, as far as that shows before any payload is fetched.

use crate::base::error::Result;
use crate::base::paths;
use crate::catalog::languages::Language;
use crate::configure::each;
use crate::configure::pattern::Pattern;
use crate::configure::scope::{Known, Scope};
use crate::configure::sources::Sources;
use crate::manifest::{At, Generator, Table};

/// What is wrong in a list of sources or in `each` is passed over: it shows when the target is read.
pub fn may_have(
    language: Language,
    scope: &Scope,
    sources: &Sources,
    table: &Table,
    deps: &[&str],
) -> Result<bool> {
    if !scope.may_hold(table.existence.condition.as_ref())? {
        return Ok(false);
    }
    let layers = scope.layers_with_defaults(table)?;
    let lists = || layers.iter().flat_map(|layer| layer.sources.lists()).map(|(_, list)| list);
    let differs_by_row = lists().flat_map(|list| list.iter()).any(|text| text.contains("${each."));
    let each = if differs_by_row { table.existence.each.as_ref() } else { None };

    // The lock covers every option, and so no `exclude` that one of them may turn off.
    let unconditional = [&scope.manifest.defaults, table];
    let excluding = if matches!(scope.known, Known::Platform) { &unconditional[..] } else { &layers };

    for locals in each::rows(sources, scope, each).unwrap_or_default() {
        let census = LanguageCensus {
            scope: &Scope { locals: &locals, ..*scope },
            sources,
            layers: &layers,
            excluding,
        };
        if census.lists(language) || (language == Language::Hip && census.generates_hip(deps)) {
            return Ok(true);
        }
    }
    Ok(false)
}

struct LanguageCensus<'a> {
    scope: &'a Scope<'a>,
    sources: &'a Sources<'a>,
    layers: &'a [&'a Table],
    excluding: &'a [&'a Table],
}

impl LanguageCensus<'_> {
    fn lists(&self, language: Language) -> bool {
        let has = |(forced, list): (Option<Language>, &[At<String>])| match forced {
            Some(forced) => forced == language && !self.texts(list).is_empty(),
            None => self.texts(list).iter().any(|pattern| self.finds(pattern, language)),
        };
        self.layers.iter().flat_map(|layer| layer.sources.lists()).any(|(forced, list)| has((forced, list)))
    }

    /// Most patterns end in an extension, which spares reading their folders.
    fn finds(&self, pattern: &str, language: Language) -> bool {
        if let Some(named) = Language::of_file(pattern) {
            return named == language;
        }
        // The folder of a generator or of a dependency cannot be read yet.
        if pattern.contains("${") {
            return true;
        }
        let files = self.sources.glob(self.scope.dir, pattern, &self.scope.build.budget).unwrap_or_default();
        files.iter().any(|file| Language::of_file(file) == Some(language) && !self.is_excluded(file))
    }

    fn generates_hip(&self, deps: &[&str]) -> bool {
        let generators = deps.iter().map(|dep| dep.strip_prefix("generate.").unwrap_or(dep));
        let mut generators = generators.filter_map(|name| self.scope.manifest.generate.get_key_value(name));
        generators.any(|(name, generator)| {
            self.outputs(generator).iter().any(|output| {
                Language::of_generated_file(output) == Some(Language::Hip)
                    && !self.is_excluded(&paths::join(self.scope.dir, output))
                    && !self.names_as_cuda(name, output)
            })
        })
    }

    fn outputs(&self, generator: &Generator) -> Vec<String> {
        let scope = Scope { locals: &[], ..*self.scope };
        let mut outputs = Vec::new();
        for locals in each::rows(self.sources, &scope, generator.each.as_ref()).unwrap_or_default() {
            let census = LanguageCensus { scope: &Scope { locals: &locals, ..scope }, ..*self };
            for layer in census.scope.layers(generator).unwrap_or_default() {
                outputs
                    .extend([census.texts(layer.output.as_slice()), census.texts(&layer.outputs)].concat());
            }
        }
        outputs
    }

    fn names_as_cuda(&self, generator: &str, output: &str) -> bool {
        let folder = format!("${{gen.{generator}}}/");
        let names = |list: &[At<String>]| {
            let texts = self.texts(list);
            let mut patterns = texts.iter().filter_map(|text| self.pattern(".", text.strip_prefix(&folder)?));
            patterns.any(|pattern| pattern.matches(output))
        };
        let is_cuda = Language::of_file(output) == Some(Language::Cuda);
        self.layers
            .iter()
            .any(|layer| names(&layer.sources.cuda_sources) || (is_cuda && names(&layer.sources.sources)))
    }

    fn is_excluded(&self, file: &str) -> bool {
        let mut texts = self.excluding.iter().flat_map(|layer| self.texts(&layer.sources.exclude));
        texts.any(|text| self.pattern(self.scope.dir, &text).is_some_and(|pattern| pattern.matches(file)))
    }

    fn pattern(&self, base: &str, text: &str) -> Option<Pattern> {
        self.sources.pattern(base, text).ok()
    }

    fn texts(&self, list: &[At<String>]) -> Vec<String> {
        let items = self.scope.path_items(list).into_iter().flatten();
        items.map(|(text, _)| text).filter(|text| !text.is_empty()).collect()
    }
}
