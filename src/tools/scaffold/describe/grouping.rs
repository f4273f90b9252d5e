//! Decides which sources make up each program, and which are shared.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use itertools::Itertools;

use super::Summary;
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
    let (mains, others): (Vec<&Unit>, Vec<&Unit>) = units.iter().partition(|unit| is_program(unit));
    let definers = Definers::of(&others);
    let reached = mains.iter().map(|main| definers.reach(main)).collect_vec();
    let code_of =
        |program: usize| reached[program].iter().map(|&other| others[other]).chain([mains[program]]);
    let loads_modules = |&program: &usize| code_of(program).any(|unit| unit.mentions("hipModuleGetFunction"));
    let loaders = (0..mains.len()).filter(loads_modules).collect_vec();

    let mut programs = mains.iter().map(|main| Group::new(GroupKind::Program, vec![main])).collect_vec();
    let mut groups = Vec::new();
    let mut by_users: BTreeMap<BTreeSet<usize>, Vec<&Unit>> = BTreeMap::new();
    for (index, &unit) in others.iter().enumerate() {
        let asks_for_it = |&program: &usize| code_of(program).any(|code| asks_for_kernels(code, unit));
        let loaders = loaders.iter().copied().filter(asks_for_it).collect_vec();
        if loaders.is_empty() {
            let callers = reached.iter().positions(|reached| reached.contains(&index)).collect();
            by_users.entry(users(unit, callers, &mains)).or_default().push(unit);
        } else {
            loaders.iter().for_each(|&program| programs[program].needs.push(groups.len()));
            groups.push(Group::new(GroupKind::CodeObject, vec![unit]));
        }
    }

    let mut libraries: Vec<(usize, BTreeSet<usize>)> = Vec::new();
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
        group.rdc = group.units.iter().any(|unit| relocatable.contains(unit.path.as_path()));
    }
    groups
}

/// Macros can hide a call, so a source goes to its callers and also to the nearest programs that could be.
fn users(unit: &Unit, mut callers: BTreeSet<usize>, mains: &[&Unit]) -> BTreeSet<usize> {
    let mut nearest = (0..mains.len()).max_set_by_key(|&program| closeness(&mains[program].path, &unit.path));
    if !callers.is_empty() {
        nearest
            .retain(|&program| mains[program].headers.keys().any(|header| unit.headers.contains_key(header)));
    }
    callers.extend(nearest);
    callers
}

impl<'a> Group<'a> {
    fn new(kind: GroupKind, units: Vec<&'a Unit>) -> Self {
        Self { kind, units, needs: Vec::new(), rdc: false }
    }
}

/// A `main` under `#ifdef`, beside other functions, is a library's self-test.
fn is_program(unit: &Unit) -> bool {
    unit.outline.main().is_some_and(|main| {
        main < Guard::Unknown || unit.outline.definitions.iter().all(|definition| definition.guard >= main)
    })
}

/// Whether `module` holds device code alone, and `code` has the name of one of its kernels in a string.
fn asks_for_kernels(code: &Unit, module: &Unit) -> bool {
    let definitions = &module.outline.definitions;
    let is_asked_for = |name: &str| code.strings().any(|string| string == name);
    definitions.iter().all(|definition| definition.space != Space::Host)
        && definitions
            .iter()
            .any(|definition| definition.space == Space::Kernel && is_asked_for(&definition.name))
}

/// Of two sources that define the same things, such as a GPU and a CPU version, only one can be linked.
fn drop_rivals(units: &mut Vec<&Unit>, summary: &mut Summary) {
    let mut defined: HashMap<&str, &Path> = HashMap::new();
    for unit in units.clone().into_iter().sorted_by_key(|unit| !unit.is_hip()) {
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

/// Which of the sources without a `main` define each name.
struct Definers<'a, 'b> {
    units: &'b [&'a Unit],
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a, 'b> Definers<'a, 'b> {
    fn of(units: &'b [&'a Unit]) -> Self {
        let names = |(index, unit): (usize, &&'a Unit)| {
            unit.outline.definitions.iter().map(move |definition| (definition.name.as_str(), index))
        };
        Self { units, by_name: units.iter().enumerate().flat_map(names).unique().into_group_map() }
    }

    /// The nearest sources that define a name which `user` leaves undefined.
    fn of_word(&self, word: &str, user: &Unit) -> Vec<usize> {
        let Some(definers) = self.by_name.get(word) else { return Vec::new() };
        if user.outline.defines(word) && is_program(user) {
            return Vec::new();
        }
        // A far source counts only with a header in common: a local variable may have any name.
        let is_related = |definer: &&usize| {
            let definer = self.units[**definer];
            let mut shared = user.headers.iter().filter(|(path, _)| definer.headers.contains_key(*path));
            user.path.parent().is_some_and(|folder| definer.path.starts_with(folder))
                || shared.any(|(_, (header, _))| header.words.contains_key(word))
        };
        definers
            .iter()
            .filter(is_related)
            .copied()
            .max_set_by_key(|&definer| closeness(&self.units[definer].path, &user.path))
    }

    /// The sources that `main` uses, directly or not.
    fn reach(&self, main: &Unit) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        let mut pending = vec![main];
        while let Some(user) = pending.pop() {
            let definers = user.words().flat_map(|word| self.of_word(word, user));
            pending.extend(
                definers.filter(|&definer| reached.insert(definer)).map(|definer| self.units[definer]),
            );
        }
        reached
    }

    /// `user` and the sources whose device functions or variables it names, if there are any.
    fn device_links(&self, user: &'a Unit) -> Vec<&'a Path> {
        let mut linked = Vec::new();
        for word in
            user.outline.words.keys().filter(|word| !user.outlines().any(|outline| outline.defines(word)))
        {
            let definers = self.of_word(word, user).into_iter().map(|definer| self.units[definer]);
            let on_device = definers.filter(|definer| {
                definer.outline.definitions.iter().any(|it| it.name == *word && it.space == Space::Device)
            });
            linked.extend(on_device.flat_map(|definer| [definer.path.as_path(), user.path.as_path()]));
        }
        if user.is_hip() { linked } else { Vec::new() }
    }
}
