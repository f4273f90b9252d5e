//! Moves each setting up to the widest table that it holds for, as a person would.

use itertools::Itertools;

use super::flags::KeyWords;
use super::old_build::OldKind;
use super::targets::{ImportedProject, ImportedSource, ImportedTarget};
use crate::catalog::languages::Language;
use crate::catalog::libraries;

/// One source's setting of these is its whole target's.
const OF_TARGETS: [&str; 5] = ["std", "c-std", "rdc", "compress", "deps"];
/// The order of their items has no meaning.
const UNORDERED: [&str; 4] = ["defines", "deps", "std", "c-std"];
/// `[defaults]` takes no others from the targets.
#[rustfmt::skip]
const SHAREABLE: &[&str] = &[
    "std", "c-std", "include", "system-include", "defines", "flags", "c-flags", "cxx-flags", "hip-flags", "cuda-flags",
    "host-flags", "device-flags",
];
const LANGUAGE_FLAGS: [(Language, &str); 4] = [
    (Language::C, "c-flags"),
    (Language::Cxx, "cxx-flags"),
    (Language::Hip, "hip-flags"),
    (Language::Cuda, "cuda-flags"),
];
/// How many targets must have an include folder, for each that has none.
const FEWEST_TO_OUTVOTE: usize = 4;

pub fn factor(project: &mut ImportedProject) {
    project.targets.iter_mut().for_each(lift_to_target);
    drop_implied_deps(&mut project.targets);
    publish_includes(&mut project.targets);

    let compiled = project.targets.iter_mut().filter(|target| !target.sources.is_empty());
    let mut lists = compiled.map(|target| &mut target.settings).collect_vec();
    if lists.len() > 1 {
        project.defaults = SHAREABLE.iter().flat_map(|key| take_common(&mut lists, key)).collect();

        // The few targets with no include folder at all do not stop the others from sharing theirs.
        let count = lists.len();
        lists.retain(|list| list.iter().any(|setting| setting.key.ends_with("include")));
        if lists.len() >= FEWEST_TO_OUTVOTE * (count - lists.len()).max(1) {
            project.defaults.extend(take_common(&mut lists, "include"));
        }
    }
}

fn lift_to_target(target: &mut ImportedTarget) {
    let ImportedTarget { sources, settings, .. } = target;
    for source in sources.iter_mut() {
        settings.extend(source.settings.extract_if(.., |setting| OF_TARGETS.contains(&setting.key)));
        drop_repeats(&mut source.settings);
    }

    let keys =
        sources.iter().flat_map(|source| &source.settings).map(|setting| setting.key).unique().collect_vec();
    for key in keys {
        settings.extend(take_common(&mut lists_of(sources, |_| true), key));
    }
    for (language, key) in LANGUAGE_FLAGS {
        let common = take_common(&mut lists_of(sources, |source| source.language == language), "flags");
        settings.extend(common.into_iter().map(|setting| KeyWords { key, ..setting }));
    }
    settings.extend(take_common(
        &mut lists_of(sources, |source| source.language.has_device_code()),
        "device-flags",
    ));
    for (language, key) in [(Language::Hip, super::flags::NVCC_FLAGS), (Language::Cuda, "cuda-flags")] {
        settings.extend(take_common(&mut lists_of(sources, |source| source.language == language), key));
    }

    keep_newest_standard(settings, "std", "c++17");
    keep_newest_standard(settings, "c-std", "gnu17");
    drop_repeats(settings);

    // A source brings its own runtime, and so does a library on HIP. On NVIDIA, `hip` holds all of `cuda`.
    let has = |language| sources.iter().any(|source| source.language == language);
    let (hip, cuda) = (KeyWords::new("deps", libraries::HIP), KeyWords::new("deps", libraries::CUDA));
    let is_on_hip = |it: &KeyWords| it.key == "deps" && *it != hip && libraries::needs_hip(&it.words[0]);
    let brings_hip = has(Language::Hip) || settings.iter().any(is_on_hip);
    let brings_cuda = brings_hip || has(Language::Cuda) || settings.contains(&hip);
    settings.retain(|it| !(brings_hip && *it == hip || brings_cuda && *it == cuda));
}

/// A repeated flag may undo another, or be half of an option, so those stay.
fn drop_repeats(settings: &mut Vec<KeyWords>) {
    let mut seen = std::collections::HashSet::new();
    settings.retain(|setting| setting.key.ends_with("flags") || seen.insert(setting.clone()));
}

fn lists_of(
    sources: &mut [ImportedSource],
    wanted: impl Fn(&ImportedSource) -> bool,
) -> Vec<&mut Vec<KeyWords>> {
    sources.iter_mut().filter(|source| wanted(source)).map(|source| &mut source.settings).collect()
}

/// Takes out what all the lists have under a key. A wider table's items come first, so where order counts that is
/// only what they all start with.
fn take_common(lists: &mut [&mut Vec<KeyWords>], key: &str) -> Vec<KeyWords> {
    let Some(first) = lists.first() else { return Vec::new() };
    let candidates = first.iter().filter(|setting| setting.key == key).cloned().collect_vec();

    let mut common = Vec::new();
    for candidate in candidates {
        let position = |list: &[KeyWords]| {
            let found = list.iter().position(|setting| *setting == candidate)?;
            let is_first = list[..found].iter().all(|earlier| earlier.key != key);
            (is_first || UNORDERED.contains(&key)).then_some(found)
        };
        if let Some(positions) = lists.iter().map(|list| position(list)).collect::<Option<Vec<_>>>() {
            lists.iter_mut().zip(positions).for_each(|(list, at)| drop(list.remove(at)));
            common.push(candidate);
        }
    }
    common
}

fn keep_newest_standard(settings: &mut Vec<KeyWords>, key: &str, default: &str) {
    let year = |setting: &KeyWords| {
        let digits = setting.words[0].trim_start_matches(|first: char| !first.is_ascii_digit()).to_owned();
        (!digits.starts_with(['8', '9']), digits)
    };
    let newest = settings.extract_if(.., |setting| setting.key == key).max_by_key(year);
    settings.extend(newest.filter(|setting| setting.words[0] != default));
}

/// CMake lists all that a target needs, and a static library brings what it needs itself.
fn drop_implied_deps(targets: &mut [ImportedTarget]) {
    for index in 0..targets.len() {
        let deps = targets[index].deps.clone();
        let archives = deps.iter().map(|dep| &targets[*dep]).filter(|dep| dep.kind == OldKind::Static);
        let implied = archives.flat_map(|dep| dep.deps.clone()).collect_vec();

        let is_library = |dep: &usize| targets[*dep].kind != OldKind::Program;
        // Archives that need each other cannot be stated so: whatever links them names both.
        let is_mutual = |dep: &usize| targets[*dep].deps.contains(&index) && *dep > index;
        targets[index].deps = deps
            .into_iter()
            .filter(|dep| is_library(dep) && !implied.contains(dep) && !is_mutual(dep))
            .collect();
    }
}

/// A library's include folder that all its users have is public. An installed one's headers are listed apart.
fn publish_includes(targets: &mut [ImportedTarget]) {
    let users_of = |targets: &[ImportedTarget], library| {
        targets.iter().positions(|it| it.deps.contains(&library)).collect_vec()
    };

    let mut published = Vec::new();
    for (library, target) in targets.iter().enumerate() {
        let users = users_of(targets, library);
        let is_linked = matches!(target.kind, OldKind::Static | OldKind::Shared);
        if users.is_empty() || !is_linked || target.settings.iter().any(|setting| setting.key == "install") {
            continue;
        }

        let own = target.settings.iter().filter(|it| it.key == "include" && !it.words[0].starts_with(".."));
        let shared = own.filter(|folder| users.iter().all(|user| targets[*user].settings.contains(folder)));
        published.extend(shared.map(|folder| (library, folder.clone())));
    }

    for (library, folder) in &published {
        targets[*library]
            .settings
            .iter_mut()
            .filter(|it| *it == folder)
            .for_each(|it| it.key = "public.include");
    }
    for (library, folder) in &published {
        for user in users_of(targets, *library) {
            targets[user].settings.retain(|setting| setting != folder);
        }
    }
}
