//! Decides which sources make up each program, and which are shared.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use itertools::Itertools;

use super::Summary;
use super::calls::{CallGraph, Definers, Programs};
use super::codebase::closeness;
use super::guard::Guard;
use super::outline::Space;
use super::unit::Unit;

/// The sources of one target.
pub struct Group<'a> {
    pub kind: GroupKind,
    /// A program's first unit holds its `main`.
    pub units: Vec<&'a Unit>,
    /// The groups that it needs, by index.
    pub needs: Vec<usize>,
    /// Whether device code in one of its files uses that of another file.
    pub rdc: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum GroupKind {
    Program,
    Library,
    CodeObject,
}

/// Each group comes after those that it needs.
pub fn group<'a>(units: &'a [Unit], summary: &mut Summary) -> Vec<Group<'a>> {
    let (mains, others): (Vec<&Unit>, Vec<&Unit>) = units.iter().partition(|unit| unit.is_program());
    let definers = Definers::of(&others);
    let calls = CallGraph::of(&mains, &definers);
    let loaders = calls
        .programs_with(|unit| unit.mentions("hipModuleGetFunction") || unit.mentions("cuModuleGetFunction"));

    let mut programs = mains.iter().map(|main| Group::new(GroupKind::Program, vec![main])).collect_vec();
    let mut groups = Vec::new();
    let mut linked = Vec::new();
    for (index, &unit) in others.iter().enumerate() {
        let mut askers = Programs::new();
        if !loaders.is_empty() && is_device_code(unit) {
            askers = &loaders & &calls.programs_with(|code| asks_for_kernels(code, unit));
        }

        if askers.is_empty() {
            linked.push((index, unit));
        } else {
            askers.iter().for_each(|&program| programs[program].needs.push(groups.len()));
            groups.push(Group::new(GroupKind::CodeObject, vec![unit]));
        }
    }

    let by_users = by_users(linked, &mains, &calls);
    let mut libraries: Vec<(usize, Programs)> = Vec::new();
    for (users, mut units) in by_users.into_iter().sorted_by_key(|(users, _)| Reverse(users.len())) {
        drop_rivals(&mut units, summary);
        if let Ok(&only) = users.iter().exactly_one() {
            programs[only].units.extend(units);
            continue;
        }
        // All that use a library also use what it uses, so it can need only those with more users.
        let mut library = Group::new(GroupKind::Library, units);
        library.needs =
            libraries.iter().filter(|(_, wider)| wider.is_superset(&users)).map(|(at, _)| *at).collect();
        users.iter().for_each(|&program| programs[program].needs.push(groups.len()));
        libraries.push((groups.len(), users));
        groups.push(library);
    }
    groups.extend(programs);

    let relocatable: BTreeSet<&Path> = units.iter().flat_map(|unit| definers.device_links(unit)).collect();
    for group in &mut groups {
        group.rdc = group
            .units
            .iter()
            .any(|unit| relocatable.contains(unit.path.as_path()) || unit.launches_on_device());
    }
    groups
}

/// Macros can hide a call, so a source goes to its callers and also to the nearest programs that could be.
fn by_users<'a>(
    sources: Vec<(usize, &'a Unit)>,
    mains: &[&Unit],
    calls: &CallGraph,
) -> BTreeMap<Programs, Vec<&'a Unit>> {
    let mut nearest_by_folder = HashMap::new();
    let mut by_users = BTreeMap::<_, Vec<_>>::new();
    let alike = sources.into_iter().into_group_map_by(|(index, unit)| (calls.callers(*index), unit.folder()));
    for ((callers, folder), sources) in alike {
        let nearest = nearest_by_folder.entry(folder).or_insert_with(|| {
            (0..mains.len()).max_set_by_key(|&program| closeness(&mains[program].path, folder))
        });
        let callers = &calls.programs[callers];
        let others = nearest.iter().copied().filter(|program| !callers.contains(program)).collect_vec();

        let further = |(_, unit): &(usize, &Unit)| {
            let could_call = |program: &usize| {
                callers.is_empty() || mains[*program].headers.keys().any(|it| unit.headers.contains_key(it))
            };
            others.iter().copied().filter(could_call).collect::<Programs>()
        };
        for (further, sources) in sources.into_iter().into_group_map_by(further) {
            by_users.entry(callers | &further).or_default().extend(sources);
        }
    }

    let in_order = |sources: Vec<(usize, &'a Unit)>| {
        sources.into_iter().sorted_by_key(|(index, _)| *index).map(|(_, unit)| unit).collect()
    };
    by_users.into_iter().map(|(users, sources)| (users, in_order(sources))).collect()
}

impl<'a> Group<'a> {
    fn new(kind: GroupKind, units: Vec<&'a Unit>) -> Self {
        Self { kind, units, needs: Vec::new(), rdc: false }
    }
}

fn is_device_code(unit: &Unit) -> bool {
    unit.outline.definitions.iter().all(|definition| definition.space != Space::Host)
}

/// Whether `code` has the name of one of `module`'s kernels in a string.
fn asks_for_kernels(code: &Unit, module: &Unit) -> bool {
    let mut kernels = module.outline.definitions.iter().filter(|it| it.space == Space::Kernel);
    kernels.any(|kernel| code.outlines().any(|outline| outline.strings.contains(&kernel.name)))
}

/// Of two sources that define the same things, such as a GPU and a CPU version, only one can be linked.
fn drop_rivals(units: &mut Vec<&Unit>, summary: &mut Summary) {
    let mut defined: HashMap<&str, &Path> = HashMap::new();
    let everywhere = units.iter().copied().filter(|unit| unit.only_for.is_none());
    for unit in everywhere.sorted_by_key(|unit| !unit.has_device_code()) {
        let certain = unit.outline.definitions.iter().filter(|definition| definition.guard == Guard::Always);
        let signatures = certain.map(|definition| definition.signature.as_str()).collect_vec();
        match signatures.first().and_then(|first| defined.get(first)) {
            Some(rival) if signatures.iter().all(|signature| defined.contains_key(signature)) => {
                summary.leave_out(&unit.path, format!("`{}` defines the same things", rival.display()));
                units.retain(|kept| kept.path != unit.path);
            }
            _ => defined.extend(signatures.into_iter().map(|signature| (signature, unit.path.as_path()))),
        }
    }
}
