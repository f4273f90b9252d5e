//! pkg-config files that find the prefix from their own place.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Installation;
use super::export::{InstalledLibrary, LinkItem, is_stub};
use super::runtime::file_name;
use super::staging::{Staged, Staging};
use crate::base::error::Result;
use crate::base::{linker, paths};

/// One file for all of `exports`, which are in link order.
pub fn file(
    package: &Installation,
    name: &str,
    exports: &[&InstalledLibrary],
    staging: &mut Staging,
) -> Result<String> {
    let defines = exports.iter().flat_map(|export| &export.defines).unique().map(|it| format!("-D{it}"));
    let include = exports.iter().flat_map(|export| &export.include).unique();
    let include = include.map(|path| format!("-I{}", path.display()));
    let flags = exports.iter().map(|export| &export.flags).unique().flatten().cloned();

    let own_headers = package.has_headers().then(|| "-I${includedir}".to_owned());
    let cflags =
        own_headers.into_iter().chain(include.chain(defines).chain(flags).map(|arg| escape(&arg))).join(" ");
    let libs = libs(package, exports, staging)?.join(" ");

    let description = package.description.as_deref().unwrap_or(name);
    let description = description.split_whitespace().join(" ").replace('#', "\\#");
    let version = package.version.as_deref().unwrap_or("0");
    Ok(format!(
        "prefix=${{pcfiledir}}/../..\nincludedir=${{prefix}}/include\nlibdir=${{prefix}}/lib\n\n\
         Name: {name}\nDescription: {description}\nVersion: {version}\nCflags: {cflags}\nLibs: {libs}\n"
    ))
}

/// CMake's `pkg_check_modules` links each `-lNAME` after the objects and all other words before them. So a library
/// goes by name or, if it is shared, by a word that works in any place.
fn libs(package: &Installation, exports: &[&InstalledLibrary], staging: &mut Staging) -> Result<Vec<String>> {
    let items = exports.iter().flat_map(|export| export.whole_link()).collect_vec();
    let files =
        || items.iter().filter_map(|item| if let LinkItem::File(file) = item { Some(file) } else { None });
    let folders = files().filter_map(|file| file.parent()).unique().collect_vec();

    let mut searched = Vec::new();
    let mut words = Vec::new();
    for item in &items {
        let file = match item {
            LinkItem::File(file) => file,
            LinkItem::Named(word) | LinkItem::Flag(word) => {
                words.push(escape(word));
                continue;
            }
        };

        if let Some(name) = short_name(file, &folders, staging) {
            searched.extend(file.parent().map(Path::to_owned));
            words.push(format!("-l{}", escape(&name)));
        } else if linker::is_shared_library(&file_name(file)) {
            words.push(format!("-Wl,--push-state,--no-as-needed,{},--pop-state", spelled(file)));
        } else if file.is_absolute() || file.extension().is_some_and(|extension| extension == "o") {
            words.push(spelled(file));
        } else {
            searched.push(package.private_folder());
            words.push(format!("-l{}", escape(&add_alias(package, file, staging)?)));
        }
    }

    if exports.iter().any(|export| export.repeats_a_library()) {
        words = [words!["-Wl,--start-group"], words, words!["-Wl,--end-group"]].concat();
    }

    // The order in which `short_name` searched.
    let searched =
        folders.iter().map(PathBuf::from).filter(|it| searched.contains(it)).chain(searched.clone());
    let search = searched.unique().map(|folder| format!("-L{}", spelled(&folder)));

    let shared = files().filter(|file| linker::is_shared_library(&file_name(file)) && !is_stub(file));
    let run_dirs = shared.filter_map(|file| file.parent()).unique();
    let run_dirs = run_dirs.filter(|folder| !paths::is_system_lib_dir(&folder.to_string_lossy()));
    let run_paths = run_dirs.map(|folder| format!("-Wl,-rpath,{}", spelled(folder)));

    let whole = exports.iter().flat_map(|export| &export.whole).unique();
    let whole = whole.map(|file| format!("-Wl,--whole-archive,{},--no-whole-archive", spelled(file)));
    Ok(search.chain(whole).chain(words).chain(run_paths).collect())
}

/// The `NAME` for which `-lNAME` finds this very file in `folders`.
fn short_name(file: &Path, folders: &[&Path], staging: &Staging) -> Option<String> {
    let whole = file_name(file);
    let stem = whole.strip_prefix("lib")?;
    let name = stem.strip_suffix(".a").or_else(|| Some(stem.split_once(".so")?.0))?;

    let exists = |path: &str| {
        if path.starts_with('/') { Path::new(path).is_file() } else { staging.get(Path::new(path)).is_some() }
    };
    let library = linker::NamedLibrary { name, is_static: false };
    let found = PathBuf::from(library.find(folders.iter().map(|folder| folder.to_string_lossy()), exists)?);

    let is_link_to_it =
        matches!(staging.get(&found), Some(Staged::Link(to)) if found.with_file_name(to) == file);
    (found == file || is_link_to_it).then(|| name.to_owned())
}

/// Gives an archive a second name, which `-l` finds. Returns what follows the `-l`.
fn add_alias(package: &Installation, archive: &Path, staging: &mut Staging) -> Result<String> {
    let stem = archive.file_stem().unwrap_or_default().to_string_lossy();
    let name = format!("{}-static", stem.strip_prefix("lib").unwrap_or(&stem));

    let folder = package.private_folder();
    let way = paths::relative(&folder.to_string_lossy(), &archive.to_string_lossy());
    staging.add(folder.join(format!("lib{name}.a")), Staged::Link(way.into()))?;
    Ok(name)
}

fn spelled(path: &Path) -> String {
    let start = if path.is_absolute() { "" } else { "${prefix}/" };
    format!("{start}{}", escape(&path.to_string_lossy()))
}

/// pkg-config splits a line as a shell does, after it has taken out comments and variables.
fn escape(arg: &str) -> String {
    let mut escaped = String::new();
    for character in arg.chars() {
        if matches!(character, ' ' | '\t' | '"' | '\'' | '\\' | '#' | '{') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
