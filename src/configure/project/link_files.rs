//! Finds the files behind a link's words.

use itertools::Itertools;

use super::link::Subject;
use super::{Context, LinkLine, Target};
use crate::base::linker::{self, LinkerInput, NamedLibrary};
use crate::base::paths::{self, NinjaPath};
use crate::catalog::payloads::LLVM;
use crate::configure::toolchain::Usage;

/// What `-l` calls the OpenMP runtimes that come with clang.
const OPENMP_LIBRARIES: [&str; 3] = ["omp", "iomp5", "gomp"];

/// Names by their files the libraries that the toolchain's own compiler would find unasked.
///
/// Payloads lie apart, where an installed toolchain has one folder. `-L` would bring in all else that they hold.
pub fn find_in_toolchain(context: &Context, runtime: Option<&Usage>, line: &mut LinkLine) {
    let toolchain = context.toolchain;
    let exists = |file: &str| context.is_file(&NinjaPath::new(file));
    let llvm = if toolchain.host.is_clang { toolchain.payload_dir(LLVM) } else { None };
    let llvm = llvm.map(|folder| format!("{folder}/lib"));

    let words = line.words();
    let written = linker::folders(&words);
    let gpu_files = runtime.iter().flat_map(|usage| &usage.libs).filter(|lib| lib.starts_with('/'));
    let compiler_dirs = toolchain.host.runtime_dirs.iter().map(String::as_str);
    let folders = gpu_files.map(|file| paths::parent(file)).chain(compiler_dirs).collect_vec();
    let stubs = runtime.map_or(&[][..], |usage| &usage.stubs);

    let find = |library: NamedLibrary| {
        if library.is_standard() || library.find(&written, exists).is_some() {
            return None;
        }
        let is_stub = |file: &str| stubs.iter().any(|stub| stub == file);
        let openmp = if OPENMP_LIBRARIES.contains(&library.name) { llvm.as_deref() } else { None };
        let stub = library.find(stubs.iter().map(|stub| paths::parent(stub)), is_stub);
        stub.or_else(|| library.find(folders.iter().copied().chain(openmp), exists))
    };

    // Only the files among `libs` give the program a run path.
    let mut flags = line.flags.clone();
    linker::name_by_file(&mut flags, find);
    let from_flags = flags.iter().zip(&line.flags).filter(|(file, flag)| file != flag).map(|(file, _)| file);
    let from_flags = from_flags.cloned().collect_vec();
    line.has_foreign_libs |= linker::name_by_file(&mut line.libs, find) || !from_flags.is_empty();
    line.flags = flags;
    line.found_dirs.extend(from_flags.iter().map(|file| NinjaPath::new(file).parent()));

    // clang finds its OpenMP runtime for the link, and leaves the loader to it.
    if words.iter().any(|word| word == "-fopenmp" || word.starts_with("-fopenmp=")) {
        line.found_dirs.extend(llvm.map(NinjaPath::new));
    }
}

/// The files that a link must follow. The build regenerates when a further one appears.
pub fn followed(context: &Context, targets: &[Target], subject: &Subject, line: &LinkLine) -> Vec<NinjaPath> {
    let outputs = format!("{}/", context.out(0));
    let is_followed = |file: &str| {
        let file = NinjaPath::new(file);
        if paths::check(&file).is_err() {
            return false;
        }
        // What an earlier build left on disk must not decide.
        if file.starts_with(&outputs) {
            let products = subject.deps.iter().flat_map(|dep| targets[dep.target].products());
            // A static library passes on its generators' archives.
            let generated = targets.iter().flat_map(Target::generated_files).map(|(file, _)| file);
            return products.chain(subject.order_only).chain(generated).any(|product| *product == file);
        }

        let exists = context.is_file(&file);
        if !exists {
            context.watched.add_nearest(&file.parent());
        }
        exists
    };

    // An entry of `libs` may have any extension.
    let by_path = line.libs.iter().filter(|lib| !lib.starts_with('-')).map(NinjaPath::new);
    let mut files = by_path
        .filter(|file| if file.starts_with(&outputs) { is_followed(file) } else { context.is_file(file) })
        .collect_vec();

    let words = line.words();
    let folders = linker::folders(&words);
    for (_, input) in linker::inputs(&words) {
        match input {
            LinkerInput::File(file) => {
                // A linker looks for a script along the libraries' folders too.
                let mut places =
                    ["."].iter().chain(&folders).map(|folder| NinjaPath::new(*folder).join(file));
                files.extend(places.find(|file| is_followed(file)));
            }
            LinkerInput::Library(library) => {
                let Some(file) = library.find(&folders, is_followed).map(NinjaPath::new) else { continue };
                // It may give way to one in a later folder, or of the other kind.
                if !file.starts_with(&outputs) {
                    context.watched.add_nearest(&file.parent());
                }
                files.push(file);
            }
            LinkerInput::Folder(_) => {}
        }
    }
    files.into_iter().unique().collect()
}
