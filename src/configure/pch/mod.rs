//! Chooses precompiled headers that cannot change the program. `docs/precompiled-headers.md` gives the argument.

mod outline;
mod search;
mod sequence;
mod system;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::configure::project::{
    Compile, Context, Include, Language, Pch, Precompiled, Project, Source, Target,
};
use search::{Folders, Search};

/// A header takes about one and a half passes to precompile, and about as much again to check.
const FEWEST_USERS: usize = 3;

/// A source, as indexes of its target and of itself.
type Position = (usize, usize);

/// A header that could be precompiled, and the sources that start with it.
struct Candidate {
    weight: usize,
    users: Vec<Position>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// An index into the distinct settings.
    settings: usize,
    includes: Vec<Include>,
    is_checked: bool,
}

/// Sets each source's `pch`.
pub fn choose(project: &mut Project, context: &Context) {
    let (toolchain, archs) = (context.externals.toolchain, &context.build.accel.archs);
    // Under a compiler cache, a precompiled header would tie each hit to one machine's file.
    if !toolchain.launcher.is_empty() || !toolchain.host.is_clang {
        return;
    }
    let splits = toolchain.hip.as_ref().is_some_and(|hip| hip.device.has_passes());
    let can = |target: &Target, source: &Source| {
        let compile = &target.settings()[source.settings];
        let forces = [
            "-include",
            "--include",
            "-imacros",
            "-save-temps",
            "--save-temps",
            "-fmodules",
            "-Wp,",
            "-x",
            "@",
        ];
        match source.language {
            Language::Hip => splits && !compile.rdc && !has_flag(compile, &forces),
            Language::Cxx => matches!(compile.pch, Pch::Header(_)) && !has_flag(compile, &forces),
            Language::C => false,
        }
    };
    let mut automatic = Vec::new();
    for (index, target) in project.targets.iter_mut().enumerate() {
        let mut named = HashMap::new();
        for position in 0..target.sources().len() {
            let source = &target.sources()[position];
            let compile = &target.settings()[source.settings];
            match &compile.pch {
                Pch::Automatic if can(target, source) => automatic.push((index, position)),
                Pch::Header(header) if can(target, source) => {
                    let pch = named.entry((source.settings, source.language)).or_insert_with(|| {
                        let includes = vec![Include::Path(header.clone())];
                        precompiled(
                            &settings_key(target, compile, archs, true),
                            includes,
                            source.language,
                            true,
                        )
                    });
                    target.compiled_mut().expect("it has sources").sources[position].pch =
                        Some(Arc::clone(pch));
                }
                _ => {}
            }
        }
    }
    if automatic.len() >= FEWEST_USERS {
        let hip = toolchain.hip.iter().flat_map(|hip| &hip.usage.system_include);
        let folders: Vec<String> =
            toolchain.host.search_path.iter().cloned().chain(hip.map(String::from)).collect();
        choose_automatic(project, &automatic, archs, &mut Search::new(context, &folders));
    }
}

fn choose_automatic(project: &mut Project, sources: &[Position], archs: &[String], search: &mut Search) {
    let (mut settings, mut known_keys) = (IndexSet::new(), HashMap::new());
    let mut candidates = IndexMap::<Key, Candidate>::new();
    for &(index, position) in sources {
        let target = &project.targets[index];
        let source = &target.sources()[position];
        let compile = &target.settings()[source.settings];
        let folders = Folders { compile, generated: target.order_only() };
        let searches_elsewhere = has_flag(compile, &["-I", "-i", "-nostd", "-stdlib", "--sysroot", "-F"]);
        let renames_files = has_flag(compile, &["-fmacro-prefix-map", "-ffile-prefix-map"]);
        let steps = if searches_elsewhere || renames_files {
            Vec::new()
        } else {
            sequence::of(search, &source.path, folders)
        };
        // Without the `-I` folders, one header serves every target that differs in nothing else.
        let (mut weight, mut is_checked) =
            (system::WRAPPER, searches_elsewhere || search.may_shadow(folders));
        let keys = *known_keys.entry((index, source.settings)).or_insert_with(|| {
            [false, true].map(|own| settings.insert_full(settings_key(target, compile, archs, own)).0)
        });
        for length in 0..=steps.len() {
            if let Some(step) = steps[..length].last() {
                weight += step.weight;
                is_checked |= step.is_foreign;
            }
            let includes = steps[..length].iter().map(|step| step.include.clone()).collect();
            let key = Key { settings: keys[usize::from(is_checked)], includes, is_checked };
            candidates
                .entry(key)
                .or_insert(Candidate { weight, users: Vec::new() })
                .users
                .push((index, position));
        }
    }

    // The best gain first. Gains only fall as others are taken, so a stale one is weighed again when it comes up.
    let mut saved = HashMap::<Position, usize>::new();
    let mut queue: BinaryHeap<_> = (0..candidates.len()).map(|index| (usize::MAX, Reverse(index))).collect();
    while let Some((promised, Reverse(index))) = queue.pop() {
        let (key, candidate) = candidates.get_index(index).expect("the queue holds their indexes");
        let more = |user: &Position| candidate.weight.saturating_sub(saved.get(user).copied().unwrap_or(0));
        let users: Vec<Position> = candidate.users.iter().copied().filter(|user| more(user) > 0).collect();
        let cost = candidate.weight * if key.is_checked { 28 } else { 15 } / 10;
        let gain = users.iter().map(more).sum::<usize>().saturating_sub(cost);
        if gain == 0 || users.len() < FEWEST_USERS {
            continue;
        }
        if gain < promised {
            queue.push((gain, Reverse(index)));
            continue;
        }
        let pch = precompiled(&settings[key.settings], key.includes.clone(), Language::Hip, key.is_checked);
        for user in users {
            saved.insert(user, candidate.weight);
            project.targets[user.0].compiled_mut().expect("it has sources").sources[user.1].pch =
                Some(Arc::clone(&pch));
        }
    }
}

/// All that a precompiled header must have in common with its users, but not the architectures,
/// so that a further one changes nothing for the others.
fn settings_key(target: &Target, compile: &Compile, archs: &[String], with_own_folders: bool) -> String {
    let mut key = Compile { compress: false, ..compile.clone() };
    if key.archs == archs {
        (key.archs, key.ptx) = (Vec::new(), None);
    }
    if !with_own_folders {
        (key.include, key.inherited_include) = (Vec::new(), Vec::new());
    }
    format!("{key:?} {:?}", with_own_folders.then_some(target.order_only()))
}

fn precompiled(settings: &str, includes: Vec<Include>, language: Language, is_own: bool) -> Arc<Precompiled> {
    let name =
        blake3::hash(format!("{settings} {includes:?} {language:?}").as_bytes()).to_hex()[..12].to_owned();
    Arc::new(Precompiled { name, includes, is_own })
}

fn has_flag(compile: &Compile, starts: &[&str]) -> bool {
    let lists = [&compile.flags, &compile.host_flags, &compile.device_flags];
    lists
        .into_iter()
        .chain(compile.language_flags.values())
        .flatten()
        .any(|flag| starts.iter().any(|start| flag.starts_with(start)))
}
