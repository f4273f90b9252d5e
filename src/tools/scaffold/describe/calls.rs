//! Which programs reach each source, by the names that files mention and define.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use indexmap::IndexSet;
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::codebase::closeness;
use super::outline::{Outline, Space};
use super::unit::Unit;

/// Indexes of programs.
pub type Programs = BTreeSet<usize>;

/// Which of the sources without a `main` define each name.
pub struct Definers<'a> {
    units: Vec<&'a Unit>,
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Definers<'a> {
    pub fn of(units: &[&'a Unit]) -> Self {
        let names = |(index, unit): (usize, &&'a Unit)| {
            unit.outline.definitions.iter().map(move |definition| (definition.name.as_str(), index))
        };
        let by_name = units.iter().enumerate().flat_map(names).unique().into_group_map();
        Self { units: units.to_vec(), by_name }
    }

    /// The nearest sources that define a name which `user` leaves undefined.
    fn of_word(&self, word: &str, user: &Unit) -> Vec<usize> {
        let Some(definers) = self.by_name.get(word) else { return Vec::new() };
        if user.outline.defines(word) && user.is_program() {
            return Vec::new();
        }

        // A far source counts only with a header in common: a local variable may have any name.
        let is_related = |definer: &usize| {
            let definer = self.units[*definer];
            let mut shared = definer.headers.iter().filter(|(path, _)| user.headers.contains_key(*path));
            definer.path.starts_with(user.folder())
                || shared.any(|(_, (header, _))| header.words.contains_key(word))
        };
        let related = definers.iter().copied().filter(is_related);
        related.max_set_by_key(|&definer| closeness(&self.units[definer].path, &user.path))
    }

    /// Sorts a header's names: the sources that they mean to every user, and the names that depend on the user.
    fn of_header(
        &self,
        path: &Path,
        header: &'a Outline,
        taken: &HashSet<&str>,
    ) -> (Vec<usize>, Vec<&'a str>) {
        let (mut certain, mut ambiguous) = (Vec::new(), Vec::new());
        for word in header.words.keys().map(String::as_str) {
            match self.by_name.get(word).map(Vec::as_slice) {
                None => {}
                Some(&[only]) if self.units[only].headers.contains_key(path) && !taken.contains(word) => {
                    certain.push(only);
                }
                Some(_) => ambiguous.push(word),
            }
        }
        (certain, ambiguous)
    }

    /// `user` and the sources whose device functions or variables it names, if there are any.
    pub fn device_links(&self, user: &'a Unit) -> Vec<&'a Path> {
        if !user.has_device_code() {
            return Vec::new();
        }

        let is_undefined = |word: &&String| !user.outlines().any(|outline| outline.defines(word));
        let mut linked = Vec::new();
        for word in user.outline.words.keys().filter(is_undefined) {
            let definers = self.of_word(word, user).into_iter().map(|definer| self.units[definer]);
            let on_device = definers.filter(|definer| {
                definer.outline.definitions.iter().any(|it| it.name == *word && it.space == Space::Device)
            });
            linked.extend(on_device.flat_map(|definer| [definer.path.as_path(), user.path.as_path()]));
        }
        linked
    }
}

pub struct CallGraph<'a> {
    /// The definers, and then the sources with a `main`.
    units: Vec<&'a Unit>,
    /// For each of those, an index into `programs`.
    callers: Vec<usize>,
    /// Each distinct set of callers once.
    pub programs: IndexSet<Programs>,
}

impl<'a> CallGraph<'a> {
    pub fn of(mains: &[&'a Unit], definers: &Definers<'a>) -> Self {
        let units = [&definers.units, mains].concat();
        let graph = mentions(&units, mains, definers);
        let main_nodes = definers.units.len()..units.len();

        // Files that reach each other have the same callers, and those before them here are done.
        let mut programs = IndexSet::<Programs>::new();
        let mut callers = vec![None; graph.node_count()];
        for component in kosaraju_scc(&graph).into_iter().rev() {
            let users = component.iter().flat_map(|node| graph.neighbors_directed(*node, petgraph::Incoming));
            let inherited = users.filter_map(|user| callers[user.index()]).unique().collect_vec();
            let node = component[0].index();

            let set = if main_nodes.contains(&node) {
                programs.insert_full([node - main_nodes.start].into()).0
            } else if let [only] = inherited[..] {
                only
            } else {
                let union: Programs = inherited.iter().flat_map(|set| &programs[*set]).copied().collect();
                programs.insert_full(union).0
            };
            component.iter().for_each(|node| callers[node.index()] = Some(set));
        }

        let callers = callers.into_iter().flatten().take(units.len()).collect();
        Self { units, callers, programs }
    }

    /// An index into `programs`.
    pub fn callers(&self, definer: usize) -> usize {
        self.callers[definer]
    }

    /// The programs that reach such a source, or start in one.
    pub fn programs_with(&self, is_wanted: impl Fn(&Unit) -> bool) -> Programs {
        let wanted = self.units.iter().positions(|unit| is_wanted(unit));
        let sets = wanted.map(|unit| self.callers[unit]).unique();
        sets.flat_map(|set| &self.programs[set]).copied().collect()
    }
}

/// A node for each unit, and one for each header, so that its names are looked up once for all its users.
fn mentions<'a>(units: &[&'a Unit], mains: &[&Unit], definers: &Definers<'a>) -> DiGraph<(), ()> {
    let own = mains.iter().flat_map(|main| &main.outline.definitions);
    let taken: HashSet<&str> = own.map(|definition| definition.name.as_str()).collect();

    let mut graph = DiGraph::new();
    let nodes = units.iter().map(|_| graph.add_node(())).collect_vec();
    let mut headers = HashMap::<&Path, (NodeIndex, Vec<&str>)>::new();
    for (&unit, &node) in units.iter().zip(&nodes) {
        let mut words = unit.outline.words.keys().map(String::as_str).collect_vec();
        for (path, (outline, _)) in &unit.headers {
            let (header, ambiguous) = headers.entry(path).or_insert_with(|| {
                let header = graph.add_node(());
                let (certain, ambiguous) = definers.of_header(path, outline, &taken);
                graph.extend_with_edges(certain.into_iter().map(|definer| (header, nodes[definer])));
                (header, ambiguous)
            });
            graph.add_edge(node, *header, ());
            words.extend(ambiguous.iter());
        }

        let used = words.into_iter().flat_map(|word| definers.of_word(word, unit));
        graph.extend_with_edges(used.unique().map(|definer| (node, nodes[definer])));
    }
    graph
}
