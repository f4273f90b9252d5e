//! A CMake package that finds the prefix from its own place.

use std::path::Path;

use itertools::Itertools;

use super::Installation;
use super::export::{InstalledLibrary, LinkItem};
use super::runtime::file_name;
use crate::base::linker;
use crate::base::words::quote;

/// What a flag holds if it changes how the linker takes the libraries after it.
const POSITIONAL: [&str; 6] = ["whole-archive", "-Bstatic", "as-needed", "-group", "push-state", "-Wl,-("];

/// `PROJECTConfig.cmake`, for `lib/cmake/PROJECT`.
pub fn config(package: &Installation, exports: &[InstalledLibrary]) -> String {
    let Installation { name, platform, archs, .. } = package;
    let targets = exports.iter().map(|export| target(package, export)).join("\n");
    let archs = list(archs.iter().map(|arch| escape(arch)));
    format!(
        "# Written by hipgen.\n\
         get_filename_component(_hipgen_prefix \"${{CMAKE_CURRENT_LIST_DIR}}/../../..\" ABSOLUTE)\n\
         set({name}_HIP_PLATFORM \"{platform}\")\nset({name}_HIP_ARCHITECTURES \"{archs}\")\n\n\
         {targets}\nunset(_hipgen_prefix)\n"
    )
}

/// `PROJECTConfigVersion.cmake`: a version serves requests for itself and for older ones of the same major number.
pub fn version(version: &str) -> String {
    let major: String = version.chars().take_while(char::is_ascii_digit).collect();
    let version = escape(version);
    format!(
        r#"# Written by hipgen.
set(PACKAGE_VERSION "{version}")
set(PACKAGE_VERSION_COMPATIBLE FALSE)
if(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
elseif(PACKAGE_FIND_VERSION_RANGE)
  if(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION_MAX OR
     (PACKAGE_FIND_VERSION_RANGE_MAX STREQUAL "INCLUDE" AND PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION_MAX))
    set(PACKAGE_VERSION_COMPATIBLE TRUE)
  endif()
elseif(PACKAGE_FIND_VERSION_MAJOR EQUAL "{major}")
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
"#
    )
}

fn target(package: &Installation, export: &InstalledLibrary) -> String {
    let name = format!("{}::{}", package.name, export.name);
    let kind = match (&export.file, &export.soname) {
        (None, _) => "INTERFACE",
        (Some(_), None) => "STATIC",
        (Some(_), Some(_)) => "SHARED",
    };

    let own_headers = package.has_headers().then(|| spelled(Path::new("include")));
    let include = own_headers.into_iter().chain(export.include.iter().map(|folder| spelled(folder)));
    let (link_flags, libraries) = link(export);

    // CMake drops a definition that has `#` or parameters, but not the same as an option.
    let (awkward, defines): (Vec<_>, Vec<_>) = export.defines.iter().partition(|it| it.contains(['#', '(']));
    let flags = awkward.iter().map(|define| format!("-D{define}")).chain(export.flags.clone()).collect_vec();

    // CMake keeps one of each such option, however many targets of a link have it.
    let whole = export
        .whole
        .iter()
        .map(|file| format!("LINKER:--whole-archive,{},--no-whole-archive", spelled(file)));
    let link_options = whole.chain([option_group(link_flags)]).filter(|option| !option.is_empty());

    let properties = [
        ("IMPORTED_LOCATION", export.file.as_deref().map(spelled).unwrap_or_default()),
        ("IMPORTED_SONAME", export.soname.as_deref().map(escape).unwrap_or_default()),
        ("INTERFACE_INCLUDE_DIRECTORIES", list(include)),
        ("INTERFACE_COMPILE_DEFINITIONS", list(defines.iter().map(|define| escape(define)))),
        ("INTERFACE_COMPILE_OPTIONS", option_group(&flags)),
        ("INTERFACE_LINK_OPTIONS", list(link_options)),
        ("INTERFACE_LINK_LIBRARIES", list(libraries.into_iter())),
    ];
    let properties = properties.iter().filter(|(_, value)| !value.is_empty());
    let properties = properties.map(|(key, value)| format!("\n    {key} \"{value}\"")).join("");
    format!(
        "if(NOT TARGET {name})\n  add_library({name} {kind} IMPORTED)\n  \
         set_target_properties({name} PROPERTIES{properties})\nendif()\n"
    )
}

/// The link's options, which CMake puts first, and its libraries, which it may reorder.
fn link(export: &InstalledLibrary) -> (Vec<&String>, Vec<String>) {
    let is_positional = |item: &LinkItem| matches!(item, LinkItem::Flag(flag) if POSITIONAL.iter().any(|it| flag.contains(it)));
    if export.repeats_a_library() || export.link.iter().any(is_positional) {
        return (Vec::new(), verbatim(export));
    }

    let (mut flags, mut libraries) = (Vec::new(), Vec::new());
    for item in &export.link {
        match item {
            LinkItem::File(file) => libraries.push(spelled(file)),
            LinkItem::Named(word) => libraries.push(escape(word)),
            LinkItem::Flag(flag) => flags.push(flag),
        }
    }
    (flags, libraries)
}

/// CMake hands the shell an item that starts as a flag does, and gives a run path to the shared libraries after it.
fn verbatim(export: &InstalledLibrary) -> Vec<String> {
    let word = |item: &LinkItem| match item {
        LinkItem::File(file) => format!("\\\"{}\\\"", spelled(file)),
        LinkItem::Named(word) | LinkItem::Flag(word) => escape(&quote(word)),
    };
    let line = format!("-Wl,--push-state {} -Wl,--pop-state", export.link.iter().map(word).join(" "));

    let shared = export.link.iter().filter_map(|item| match item {
        LinkItem::File(file) if linker::is_shared_library(&file_name(file)) => Some(spelled(file)),
        _ => None,
    });
    [line].into_iter().chain(shared).collect()
}

/// CMake drops repeated options, which breaks pairs, unless they are one `SHELL:` group.
fn option_group<'a>(flags: impl IntoIterator<Item = &'a String>) -> String {
    let quote = |flag: &String| format!("\"{}\"", flag.replace('\\', "\\\\").replace('"', "\\\""));
    let flags = flags.into_iter().map(quote).join(" ");
    if flags.is_empty() { flags } else { escape(&format!("SHELL:{flags}")) }
}

fn spelled(path: &Path) -> String {
    let start = if path.is_absolute() { "" } else { "${_hipgen_prefix}/" };
    format!("{start}{}", escape(&path.to_string_lossy()))
}

fn list(mut items: impl Iterator<Item = String>) -> String {
    items.join(";")
}

/// For one item of a list in a quoted argument.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$").replace(';', "\\;")
}
