//! Links the objects and archives that generators write, once, though `link-flags` may name them too.

use std::collections::HashSet;

use super::{Context, Link, LinkLine, Target};
use crate::base::linker::{self, LinkerInput};
use crate::base::paths::NinjaPath;

/// The objects that a link takes beside its sources'. `own` are those of the target's generators.
pub fn objects(context: &Context, targets: &[Target], own: &[NinjaPath], link: &mut Link) -> Vec<NinjaPath> {
    let flags = link.line.flags.clone();
    let mut objects: Vec<_> = own.iter().filter(|file| !names(context, &flags, file)).cloned().collect();
    link.files.extend_from_slice(&objects);

    // Among the flags it would come after an archive's copy, and clash with that.
    let archives = link.libraries.iter().filter_map(|index| targets[*index].compiled());
    for member in archives.filter(|it| it.is_archive()).flat_map(|archive| &archive.objects) {
        link.line.flags.retain(|flag| !is_same(context, flag, member));
        if names(context, &flags, member)
            && !names(context, &link.line.flags, member)
            && !objects.contains(member)
        {
            objects.push(member.clone());
        }
    }
    objects
}

/// Keeps a generated archive where the flags have it, or else after its last user.
pub fn link_archives_once(context: &Context, line: &mut LinkLine) {
    let is_generated = |lib: &str| lib.ends_with(".a") && context.layout.is_generated(&NinjaPath::new(lib));
    if !line.libs.iter().any(|lib| is_generated(lib)) {
        return;
    }

    let (words, mut later) = (LinkLine { libs: Vec::new(), ..line.clone() }.words(), HashSet::new());
    let mut is_kept = |lib: &String| {
        let file = NinjaPath::new(lib);
        !is_generated(lib) || (!names(context, &words, &file) && later.insert(file))
    };
    line.libs.reverse();
    line.libs.retain(|lib| is_kept(lib));
    line.libs.reverse();
}

fn names(context: &Context, words: &[String], file: &NinjaPath) -> bool {
    let folders = linker::folders(words);
    let is_it = |path: &str| is_same(context, path, file);
    linker::inputs(words).into_iter().any(|(_, input)| match input {
        LinkerInput::File(path) => is_it(path),
        LinkerInput::Library(library) => library.find(&folders, is_it).is_some(),
        LinkerInput::Folder(_) => false,
    })
}

fn is_same(context: &Context, path: &str, file: &NinjaPath) -> bool {
    context.layout.absolute(&NinjaPath::new(path)) == context.layout.absolute(file)
}
