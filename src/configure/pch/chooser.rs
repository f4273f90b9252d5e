//! Gathers sources under the precompiled headers that they can share.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;

use super::candidates::{self, Candidates, FEWEST_USERS, Prefix};
use super::search::{Closure, HeaderSearch, Location, SearchPath};
use super::{has_flag, weights};
use crate::base::lexer::HeaderName;
use crate::base::paths::NinjaPath;
use crate::configure::project::{
    Compile, Context, Language, Pch, PchContent, Precompiled, SourceFile, Target,
};

/// The starts of flags that may bring in headers which are not the toolchain's.
const MAY_INCLUDE: [&str; 6] = ["-I", "-i", "--include", "-Wp,", "-Xclang", "-Xpreprocessor"];

/// A source that may use a precompiled header.
#[derive(Clone, Copy)]
pub struct User<'a> {
    /// The indexes of its target and of itself.
    pub position: (usize, usize),
    pub target: &'a Target,
    pub source: &'a SourceFile,
}

impl<'a> User<'a> {
    pub fn compile(self) -> &'a Compile {
        &self.target.settings()[self.source.settings]
    }
}

/// A source's position, its header, and how many of its bytes that stands for.
type Assignment = ((usize, usize), Arc<Precompiled>, usize);

pub struct Chooser<'a> {
    search: HeaderSearch<'a>,
    archs: &'a [String],
    /// All that a precompiled header has in common with its users, as text.
    settings: IndexSet<String>,
    /// By the indexes of a target and of its settings, and the language.
    known_settings: HashMap<(usize, usize, Language), SettingsIds>,
}

/// Indexes into `Chooser::settings`.
#[derive(Clone, Copy)]
struct SettingsIds {
    whole: usize,
    /// Without the `include` folders, so that one header serves many targets. `None` where they would matter.
    for_toolchain: Option<usize>,
}

impl<'a> Chooser<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            search: HeaderSearch::new(context),
            archs: &context.build.accel.archs,
            settings: IndexSet::new(),
            known_settings: HashMap::new(),
        }
    }

    /// For sources whose `pch` names a header. The flags include that, so none of their bytes is skipped.
    pub fn named(&mut self, users: &[User]) -> Vec<Assignment> {
        let mut headers = HashMap::new();
        let mut choices = Vec::new();
        for &user in users {
            let Pch::Header(file) = &user.compile().pch else { continue };
            let path = self.search_path(user);
            let pch = headers.entry(path.id).or_insert_with(|| {
                let mut closure = Closure::default();
                self.search.include(
                    &mut closure,
                    file,
                    Location::Project(NinjaPath::new(file.as_str())),
                    path,
                );
                let identity = (&self.settings[path.id], closure.paths.finalize());
                let content = PchContent::Any { header: file.to_string() };
                Arc::new(Precompiled { name: name(identity), includes: Vec::new(), folder: None, content })
            });
            choices.push((user.position, Arc::clone(pch), 0));
        }
        choices
    }

    pub fn automatic(&mut self, users: &[User]) -> Vec<Assignment> {
        let mut candidates = Candidates::new();
        let chains = users.iter().enumerate().map(|(number, user)| self.add(&mut candidates, number, *user));
        for (user, chain) in users.iter().zip(chains.collect_vec()) {
            self.weigh(&mut candidates, &chain, *user);
        }

        let chosen = users.iter().zip(candidates::choose(&candidates, users.len()));
        let chosen = chosen.filter_map(|(user, choice)| choice.map(|(index, bytes)| (index, (*user, bytes))));
        let mut choices = Vec::new();
        for (index, users) in chosen.into_group_map() {
            let pch = Arc::new(self.precompiled(&candidates, index, &users));
            choices.extend(users.iter().map(|(user, bytes)| (user.position, Arc::clone(&pch), *bytes)));
        }
        choices
    }

    /// Adds a source to each of its prefixes, and returns their indexes.
    fn add(&mut self, candidates: &mut Candidates, number: usize, user: User) -> Vec<usize> {
        let mut add_to = |prefix: &Prefix, bytes: usize| {
            let entry = candidates.entry(prefix.clone());
            let index = entry.index();
            entry.or_default().users.push((number, bytes));
            index
        };

        let (ids, path) = (self.settings_ids(user), self.search_path(user));
        let mut prefix = Prefix {
            parent: None,
            header: None,
            folder: None,
            settings: ids.for_toolchain.unwrap_or(ids.whole),
            is_toolchain_only: ids.for_toolchain.is_some(),
        };
        let mut chain = vec![add_to(&prefix, 0)];
        for line in self.search.preamble(&user.source.path) {
            let location = self.search.find(&line.header, &user.source.path, path);
            if !matches!(location, Location::Toolchain(_)) {
                (prefix.settings, prefix.is_toolchain_only) = (ids.whole, false);
            }
            // Through a link, `..` leads elsewhere than the search foresees.
            if matches!(location, Location::Beside(_)) || line.header.name.contains("..") {
                prefix.folder = Some(user.source.path.parent());
            }
            (prefix.parent, prefix.header) = (chain.last().copied(), Some(line.header));
            chain.push(add_to(&prefix, line.end));
        }
        chain
    }

    /// Reads headers only for prefixes that enough sources share, and not again for each of them.
    fn weigh(&mut self, candidates: &mut Candidates, chain: &[usize], user: User) {
        let shared = &chain[..chain.partition_point(|index| candidates[*index].users.len() >= FEWEST_USERS)];
        if shared.last().is_none_or(|last| candidates[*last].weight > 0) {
            return;
        }

        let path = self.search_path(user);
        let mut closure = Closure::default();
        for &index in shared {
            let (prefix, candidate) = candidates.get_index_mut(index).expect("it is in a chain");
            if let Some(header) = &prefix.header {
                let location = self.search.find(header, &user.source.path, path);
                self.search.include(&mut closure, &header.name, location, path);
            }
            candidate.weight = weights::WRAPPER + closure.weight;
            candidate.paths = Some(closure.paths.finalize());
        }
    }

    fn precompiled(&mut self, candidates: &Candidates, index: usize, users: &[(User, usize)]) -> Precompiled {
        let prefix_at = |index: usize| candidates.get_index(index).expect("it is in a chain").0;
        let prefix = prefix_at(index);
        let backwards = std::iter::successors(Some(prefix), |longer| longer.parent.map(prefix_at));
        let mut includes: Vec<HeaderName> = backwards.filter_map(|it| it.header.clone()).collect();
        includes.reverse();

        let content = if prefix.is_toolchain_only {
            let distinct = users.iter().map(|(user, _)| self.search_path(*user)).unique_by(|path| path.id);
            let folders = distinct.flat_map(SearchPath::own_folders).unique();
            PchContent::Toolchain { users_folders: folders.cloned().collect() }
        } else {
            PchContent::Any { header: self.last_header(&includes, users[0].0) }
        };
        let identity = (&self.settings[prefix.settings], &includes, &prefix.folder, candidates[index].paths);
        Precompiled { name: name(identity), includes, folder: prefix.folder.clone(), content }
    }

    fn last_header(&mut self, includes: &[HeaderName], user: User) -> String {
        let Some(last) = includes.last() else { return "clang's wrapper header".to_owned() };
        let path = self.search_path(user);
        match self.search.find(last, &user.source.path, path) {
            Location::Beside(file) | Location::Project(file) => file.into(),
            _ => last.name.clone(),
        }
    }

    fn search_path<'u>(&mut self, user: User<'u>) -> SearchPath<'u> {
        SearchPath {
            id: self.settings_ids(user).whole,
            compile: user.compile(),
            generated: user.target.order_only(),
        }
    }

    fn settings_ids(&mut self, user: User) -> SettingsIds {
        let language = user.source.language;
        let key = (user.position.0, user.source.settings, language);
        if let Some(known) = self.known_settings.get(&key) {
            return *known;
        }

        // The build's architectures are left out, so that a further one changes nothing for the others.
        let (compile, generated) = (user.compile(), user.target.order_only());
        let mut common = Compile { compress: false, ..compile.clone() };
        if common.archs == self.archs {
            (common.archs, common.ptx) = (Vec::new(), None);
        }
        let whole = self.settings.insert_full(format!("{language:?} {common:?} {generated:?}")).0;

        let mut ids = SettingsIds { whole, for_toolchain: None };
        if !has_flag(compile, &MAY_INCLUDE)
            && !self.search.shadows_toolchain(SearchPath { id: whole, compile, generated })
        {
            (common.include, common.inherited_include) = (Vec::new(), Vec::new());
            ids.for_toolchain = Some(self.settings.insert_full(format!("{language:?} {common:?}")).0);
        }
        self.known_settings.insert(key, ids);
        ids
    }
}

fn name(identity: impl std::fmt::Debug) -> String {
    blake3::hash(format!("{identity:?}").as_bytes()).to_hex()[..12].to_owned()
}
