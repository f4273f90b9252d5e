//! Gives modules a C++ library of their own.
//!
//! A process has one `libstdc++.so.6`: the first that anything loaded. A module cannot choose it, and it is often older
//! than the toolchain's. So a module links the library's archive and hides it, as do the shared libraries that it loads.

use std::collections::{BTreeSet, HashSet};

use super::{Context, HIP, Kind, Link, Mode, Target, reached};
use crate::catalog::libraries::TORCH;

/// The starts of flags by which a link has another C++ library, or needs the shared one's allocator.
const CHOOSES_LIBRARY: [&str; 4] = ["-stdlib=", "-nostdlib", "-nodefaultlibs", "-fsanitize="];

pub fn make_private(context: &Context, mode: &Mode, targets: &mut [Target]) {
    let modules = modules(targets);
    warn_of_gpu_runtime(context, targets, &modules);

    let archives = &context.toolchain.host.static_runtime;
    if modules.is_empty() || archives.is_empty() || !mode.sanitizers.is_empty() {
        return;
    }

    let mut private = BTreeSet::new();
    for module in modules.into_iter().filter(|index| !asks_for_shared(&targets[*index])) {
        let loaded = reached(targets, &targets[module].deps).filter(|(_, used)| used.kind == Kind::Shared);
        private.extend(loaded.filter(|(_, used)| !asks_for_shared(used)).map(|(index, _)| index));
        private.insert(module);
    }

    let mut words = targets.iter().flat_map(Target::settings).flat_map(|compile| compile.words());
    let is_debug = |word: &str| word.starts_with("-g") && word != "-g0" && !word.starts_with("-gencode");
    let has_debug_info = mode.has_debug_info() || words.any(is_debug);
    drop(words);

    for index in private {
        let is_for_python = targets[index].python_module.is_some();
        let Some(Link { line, .. }) = targets[index].link_mut() else { continue };

        // The archives come first, since some shared libraries export parts of them.
        let mut flags = archives.clone();
        flags.extend(words!["-static-libstdc++", "-Wl,--exclude-libs,libstdc++.a"]);
        if !has_debug_info {
            // The archives have megabytes of it. nvcc puts a temporary file's name among the symbols.
            flags.push(
                if is_for_python { "-Wl,--gc-sections,--strip-all" } else { "-Wl,--strip-debug" }.into(),
            );
        }
        line.flags.splice(0..0, flags);
    }
}

/// Those that a foreign program loads. A plug-in of the project's own program shares that program's library.
fn modules(targets: &[Target]) -> Vec<usize> {
    let programs = targets.iter().filter(|target| target.kind == Kind::Bin);
    let plug_ins: HashSet<usize> = programs.flat_map(|program| &program.deps).map(|dep| dep.target).collect();

    let is_wanted = |index: &usize| {
        let target = &targets[*index];
        target.kind == Kind::Module
            && target.link().is_some()
            && (target.python_module.is_some() || !plug_ins.contains(index))
    };
    (0..targets.len()).filter(is_wanted).collect()
}

fn asks_for_shared(target: &Target) -> bool {
    let Some(Link { line, .. }) = target.link() else { return false };
    line.flags.iter().any(|flag| CHOOSES_LIBRARY.iter().any(|start| flag.starts_with(start)))
        || (target.python_module.is_none() && line.libs.iter().any(|library| library == "-lstdc++"))
}

fn warn_of_gpu_runtime(context: &Context, targets: &[Target], modules: &[usize]) {
    let Some(warning) = &context.toolchain.old_cxx_library else { return };

    // PyTorch brings a runtime of its own.
    let loads_runtime = |module: &&Target| {
        let used = || reached(targets, &module.deps);
        used().any(|(index, _)| index == HIP.target) && !used().any(|(_, used)| used.is_builtin(TORCH))
    };
    if let Some(module) = modules.iter().map(|index| &targets[*index]).find(loads_runtime) {
        context.warnings.push(warning.clone().at(module.place.as_ref()));
    }
}
