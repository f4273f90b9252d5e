//! Chooses what to precompile: the `#include` lines that several sources start with.
//!
//! A pass loads the precompiled header and skips those very bytes of its source, so nothing is read twice or in
//! another order. What is foreseen here about the headers themselves only decides the speed: `steps/precompile`
//! checks it with the compiler.

mod candidates;
mod chooser;
mod preamble;
mod search;
mod weights;

use crate::catalog::languages::Family;
use crate::configure::project::{Compile, Context, Language, Pch, Project};
use crate::configure::toolchain::Toolchain;
use candidates::FEWEST_USERS;
use chooser::{Chooser, User};

/// With these the driver runs its front end twice, and both runs would load the header.
const TWO_FRONT_ENDS: [&str; 3] = ["-save-temps", "--save-temps", "-no-integrated-cpp"];

/// Sets each source's `pch`.
pub fn choose(project: &mut Project, context: &Context) {
    let toolchain = context.toolchain;
    // Under a compiler cache, a precompiled header would tie each hit to one machine's file.
    if !toolchain.launcher.is_empty() || !toolchain.host.is_clang {
        return;
    }

    let (mut automatic, mut named) = (Vec::new(), Vec::new());
    for (index, target) in project.targets.iter().enumerate() {
        for (number, source) in target.sources().iter().enumerate() {
            let user = User { position: (index, number), target, source };
            match user.compile().pch {
                _ if !can_load(source.language, user.compile(), toolchain) => {}
                Pch::Automatic if source.language.has_device_code() => automatic.push(user),
                Pch::Header(_) => named.push(user),
                _ => {}
            }
        }
    }
    if automatic.len() < FEWEST_USERS {
        automatic.clear();
    }
    if automatic.is_empty() && named.is_empty() {
        return;
    }

    let mut chooser = Chooser::new(context);
    for ((index, number), pch, bytes) in [chooser.named(&named), chooser.automatic(&automatic)].concat() {
        let source = &mut project.targets[index].compiled_mut().expect("it has sources").sources[number];
        (source.pch, source.preamble_bytes) = (Some(pch), bytes);
    }
}

fn can_load(language: Language, compile: &Compile, toolchain: &Toolchain) -> bool {
    if language.has_device_code() {
        toolchain.hip.as_ref().is_some_and(|hip| hip.device.has_passes())
    } else {
        language.family() == Family::Cxx && !has_flag(compile, &TWO_FRONT_ENDS)
    }
}

fn has_flag(compile: &Compile, starts: &[&str]) -> bool {
    compile.words().any(|word| starts.iter().any(|start| word.starts_with(start)))
}
