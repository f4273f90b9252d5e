//! pkg-config files that find the prefix from their own place.

use itertools::Itertools;

use super::Package;
use super::export::{Export, Link, is_archive};

/// One file for all of `exports`, which are in link order.
pub fn file(package: &Package, name: &str, exports: &[&Export]) -> String {
    let defines =
        exports.iter().flat_map(|export| &export.defines).unique().map(|define| format!("-D{define}"));
    let include = exports
        .iter()
        .flat_map(|export| &export.include)
        .unique()
        .map(|path| format!("-I{}", path.display()));
    let flags = exports.iter().map(|export| &export.flags).unique().flatten().cloned();
    let cflags = include.chain(defines).chain(flags).map(|arg| format!(" {}", escape(&arg))).join("");

    let link: Vec<Link> = exports.iter().flat_map(|export| export.whole_link()).collect();
    let shared = link.iter().filter_map(|item| match item {
        Link::Installed(file) if !is_archive(file) => file.parent(),
        _ => None,
    });
    let search =
        shared.unique().map(|folder| format!("-Wl,-rpath,${{prefix}}/{}", escape(&folder.to_string_lossy())));
    let items = link.iter().map(|item| match item {
        Link::Installed(file) => format!("${{prefix}}/{}", escape(&file.to_string_lossy())),
        Link::Outside(arg) | Link::Flag(arg) => escape(arg),
    });
    let libs = items.chain(search).map(|arg| format!(" {arg}")).join("");

    let description =
        package.description.as_deref().unwrap_or(name).split_whitespace().join(" ").replace('#', "\\#");
    let version = package.version.as_deref().unwrap_or("0");
    format!(
        "prefix=${{pcfiledir}}/../..\nincludedir=${{prefix}}/include\nlibdir=${{prefix}}/lib\n\n\
         Name: {name}\nDescription: {description}\nVersion: {version}\nCflags: -I${{includedir}}{cflags}\nLibs:{libs}\n"
    )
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
