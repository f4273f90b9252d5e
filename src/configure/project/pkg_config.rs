//! Reads a prefix's `.pc` files, since the machine may have no pkg-config, and sorts a module's flags.

use std::collections::{HashMap, HashSet};

use crate::base::error::Result;
use crate::base::paths::NinjaPath;
use crate::configure::toolchain::Usage;
use crate::configure::world::PkgConfigModule;
use crate::manifest::Value;
use crate::manifest::grammar::substitution;

/// Stands for the prefix while a line is split: the store's path may hold spaces, which the file does not escape.
const PREFIX: &str = "\u{1}";

pub struct PackagePrefix<'a> {
    pub folder: &'a str,
    /// A file's text, by its absolute path.
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Default)]
struct PcFile {
    cflags: Vec<String>,
    libs: Vec<String>,
    requires: Vec<String>,
    requires_private: Vec<String>,
}

impl PackagePrefix<'_> {
    /// The module's flags and those of all that it requires, each module before what it requires.
    pub fn module(&self, name: &str) -> Result<Option<PkgConfigModule>> {
        let (mut compiled, mut linked) = (Vec::new(), Vec::new());
        self.visit(name, true, &mut HashSet::new(), &mut compiled)?;
        self.visit(name, false, &mut HashSet::new(), &mut linked)?;
        if compiled.is_empty() {
            return Ok(None);
        }

        let cflags = compiled.into_iter().rev().flat_map(|file| file.cflags).collect();
        let libs = linked.into_iter().rev().flat_map(|file| file.libs).collect();
        Ok(Some(PkgConfigModule { cflags, libs, ..Default::default() }))
    }

    /// Adds the module to `order` after what it requires.
    fn visit(
        &self,
        name: &str,
        private: bool,
        seen: &mut HashSet<String>,
        order: &mut Vec<PcFile>,
    ) -> Result<()> {
        if !seen.insert(name.to_owned()) {
            return Ok(());
        }
        // A version in a `Requires` line names no file.
        let Some(file) = self.parse(name)? else { return Ok(()) };

        let more = if private { &file.requires_private[..] } else { &[] };
        for required in file.requires.iter().chain(more).rev() {
            self.visit(required, private, seen, order)?;
        }
        order.push(file);
        Ok(())
    }

    fn parse(&self, name: &str) -> Result<Option<PcFile>> {
        let folders = ["lib", "share"].map(|folder| format!("{}/{folder}/pkgconfig", self.folder));
        let read = |folder: String| Some(((self.read)(&format!("{folder}/{name}.pc"))?, folder));
        let Some((text, folder)) = folders.into_iter().find_map(read) else { return Ok(None) };

        let mut file = PcFile::default();
        let mut variables = HashMap::from([("pcfiledir".to_owned(), folder)]);
        for line in text.replace("\\\n", " ").lines().filter(|line| !line.starts_with('#')) {
            let Some(at) = line.find([':', '=']) else { continue };
            let lookup = |name: &str| Ok(Value::Text(variables.get(name).cloned().unwrap_or_default()));
            let value = substitution::expand(line[at + 1..].trim(), &lookup)?.to_string();

            match (line[..at].trim(), &line[at..=at]) {
                (variable, "=") => drop(variables.insert(variable.to_owned(), value)),
                ("Cflags" | "CFlags", _) => file.cflags.extend(self.split(&value)),
                ("Libs", _) => file.libs.extend(self.split(&value)),
                ("Requires", _) => file.requires.extend(module_names(&value)),
                ("Requires.private", _) => file.requires_private.extend(module_names(&value)),
                _ => {}
            }
        }
        Ok(Some(file))
    }

    fn split(&self, flags: &str) -> impl Iterator<Item = String> {
        let words = shlex::split(&flags.replace(self.folder, PREFIX)).unwrap_or_default();
        words.into_iter().map(|word| word.replace(PREFIX, self.folder))
    }
}

fn module_names(list: &str) -> impl Iterator<Item = String> {
    list.split([' ', '\t', ',', '<', '>', '=', '!']).filter(|name| !name.is_empty()).map(str::to_owned)
}

/// `cflags` go to compiles alone. `libs` go to links alone, as one list in their own order.
pub fn usage(module: PkgConfigModule) -> Usage {
    let mut usage = Usage::default();

    let mut cflags = module.cflags.into_iter();
    while let Some(flag) = cflags.next() {
        // `defines` come before all other flags, so they cannot hold one that follows a `-U`.
        let undefines = usage.flags.iter().any(|earlier| earlier.starts_with("-U"));

        if let Some(folder) =
            value("-I", &flag, &mut cflags).or_else(|| value("-isystem", &flag, &mut cflags))
        {
            usage.add_system_include(NinjaPath::new(folder));
        } else if !undefines && let Some(define) = value("-D", &flag, &mut cflags) {
            usage.defines.push(define);
        } else if flag == "-pthread" || flag.starts_with("-fopenmp") {
            usage.host_flags.push(flag);
        } else if flag.starts_with("-X") && !flag.contains('=') {
            usage.flags.extend([flag].into_iter().chain(cflags.next()));
        } else {
            usage.flags.push(flag);
        }
    }

    let mut libs = module.libs.into_iter();
    while let Some(flag) = libs.next() {
        if let Some(folder) = value("-L", &flag, &mut libs) {
            usage.lib_dirs.push(NinjaPath::new(folder));
        } else if flag == "-Xlinker" {
            usage.libs.extend([flag].into_iter().chain(libs.next()));
        } else {
            usage.libs.push(flag);
        }
    }
    usage
}

/// The option's value, if `flag` is that option: the rest of the word, or the next word.
fn value(option: &str, flag: &str, rest: &mut impl Iterator<Item = String>) -> Option<String> {
    match flag.strip_prefix(option)? {
        "" => rest.next(),
        joined => Some(joined.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_comes_before_all_that_it_requires() {
        let read = |path: &str| {
            let text = match path.strip_prefix("/a b/lib/pkgconfig/")? {
                "top.pc" => "dir=/a b/lib\nRequires: base>=1, left >= 2 right\nLibs: -L${dir} -ltop",
                "left.pc" => "Requires: base\nRequires.private: inner\nLibs: -lleft",
                "right.pc" => "Requires: base top\nLibs: -lright",
                "base.pc" => "Libs: -lbase\nCflags: -DBASE",
                "inner.pc" => "Libs: -linner\nCflags: -DINNER",
                _ => return None,
            };
            Some(text.to_owned())
        };
        let module = PackagePrefix { folder: "/a b", read: &read }.module("top").unwrap().unwrap();
        assert_eq!(module.libs, ["-L/a b/lib", "-ltop", "-lleft", "-lright", "-lbase"]);
        assert_eq!(module.cflags, ["-DINNER", "-DBASE"]);
    }

    #[test]
    fn compiles_and_links_get_their_own_flags_in_order() {
        let cflags = words!["-I", "/i", "-DA", "-pthread", "-Xclang", "-DB", "-UC", "-DC=2"];
        let libs =
            words!["-L/l", "-Wl,--whole-archive", "-la", "-Wl,--no-whole-archive", "-u", "f", "-fopenmp"];
        let expected = Usage {
            system_include: vec![NinjaPath::new("/i")],
            defines: words!["A"],
            host_flags: words!["-pthread"],
            flags: words!["-Xclang", "-DB", "-UC", "-DC=2"],
            lib_dirs: vec![NinjaPath::new("/l")],
            libs: libs[1..].to_vec(),
            ..Usage::default()
        };
        assert_eq!(usage(PkgConfigModule { cflags, libs, ..Default::default() }), expected);
    }
}
