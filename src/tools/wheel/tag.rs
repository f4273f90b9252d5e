//! The platform tag that a wheel has earned, by the rules of PEP 600 as auditwheel applies them.

use itertools::Itertools;

use crate::base::error::Error;
use crate::base::version::numbers;
use crate::catalog::libraries::{self, TORCH};
use crate::configure::project::Target;
use crate::system::elf::Elf;
use crate::system::this_host;
use crate::tools::install::Staging;

/// The families of symbol versions that a policy limits, apart from glibc's own.
const FAMILIES: [&str; 3] = ["GLIBCXX_", "CXXABI_", "GCC_"];

/// Each policy's glibc 2, and its newest version of each of those families.
const POLICIES: [(u32, [&str; 3]); 10] = [
    (17, ["3.4.19", "1.3.7", "4.8.0"]),
    (24, ["3.4.22", "1.3.10", "4.8.0"]),
    (27, ["3.4.24", "1.3.11", "7.0.0"]),
    (28, ["3.4.24", "1.3.11", "7.0.0"]),
    (31, ["3.4.28", "1.3.12", "7.0.0"]),
    (34, ["3.4.29", "1.3.13", "7.0.0"]),
    (35, ["3.4.30", "1.3.13", "12.0.0"]),
    (36, ["3.4.30", "1.3.13", "12.0.0"]),
    (38, ["3.4.30", "1.3.13", "12.0.0"]),
    (39, ["3.4.33", "1.3.15", "14.0.0"]),
];

/// What every policy lets a wheel take from the machine, as `-l` names it.
const ON_EVERY_MACHINE: &str = "c m dl rt pthread util resolv gcc_s stdc++ GL X11 Xext Xrender ICE SM";

pub fn platform(contents: &Staging, targets: &[Target]) -> String {
    let held = contents.paths().filter_map(|path| path.file_name()?.to_str()).collect_vec();
    let libraries = contents.iter().filter(|(path, _)| path.to_string_lossy().contains(".so"));
    let libraries = libraries.filter_map(|(_, content)| Elf::read(content.source()?).ok()).collect_vec();

    let mut needed = libraries.iter().flat_map(|library| &library.needed);
    let foreign = needed.find(|name| !held.contains(&name.as_str()) && !may_be_left(name, targets));
    let versions = libraries.iter().flat_map(|library| &library.needed_versions).collect_vec();

    let arch = this_host().arch;
    let reason = match (foreign, oldest_policy(&versions)) {
        (None, Some(glibc)) => return format!("manylinux_2_{glibc}_{arch}"),
        (Some(name), _) => format!("it needs `{name}` of this machine's"),
        (None, None) => "it needs a newer C++ library than any manylinux has".to_owned(),
    };
    Error::new(format!("the wheel is tagged `linux_{arch}`, since {reason}"))
        .help("it installs here; for other machines, run `auditwheel repair` on it")
        .warn();
    format!("linux_{arch}")
}

/// Whether the policies allow a library, or it is the GPU's or PyTorch's.
fn may_be_left(soname: &str, targets: &[Target]) -> bool {
    let Some((name, _)) = soname.strip_prefix("lib").and_then(|rest| rest.split_once(".so")) else {
        return soname.starts_with("ld-linux") || soname.starts_with("ld64");
    };
    let is_for_gpu = |target: &&Target| {
        let name = target.name.as_str();
        target.is_builtin(name) && (libraries::needs_gpu(name) || [TORCH, "hsa"].contains(&name))
    };
    let usages = targets.iter().filter(is_for_gpu).map(|target| &target.usage);
    let words = usages.flat_map(|usage| [&usage.libs, &usage.shared_libs, &usage.stubs]).flatten();

    let (option, file) = (format!("-l{name}"), format!("lib{name}.so"));
    ON_EVERY_MACHINE.split(' ').contains(name)
        || words.flat_map(|word| word.split(',')).any(|word| word == option || word.contains(&file))
}

/// The glibc 2 of the first policy that has all these versions of symbols.
fn oldest_policy<S: AsRef<str>>(versions: &[S]) -> Option<u32> {
    let newest = |family: &str| {
        // `DT_RELR` is a format of relocations that came with this release.
        let names = versions.iter().map(|name| name.as_ref().replace("ABI_DT_RELR", "2.36"));
        names.filter_map(|name| numbers(name.strip_prefix(family)?)).max()
    };
    let glibc = newest("GLIBC_").map_or(0, |version| version.get(1).copied().unwrap_or_default());

    let has_families =
        |limits: &[&str; 3]| FAMILIES.iter().zip(limits).all(|(it, most)| newest(it) <= numbers(most));
    let mut fitting =
        POLICIES.iter().filter(|(_, limits)| has_families(limits)).map(|(minor, _)| *minor).peekable();
    fitting.peek()?;
    Some(fitting.find(|minor| *minor >= glibc).unwrap_or(glibc))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_symbol_of_any_family_decides() {
        assert_eq!(oldest_policy(&["GLIBC_2.2.5", "GCC_3.0", "libcudart.so.12"]), Some(17));
        assert_eq!(oldest_policy(&["GLIBC_2.33"]), Some(34));
        assert_eq!(oldest_policy(&["GLIBC_2.14", "GLIBCXX_3.4.30"]), Some(35));
        assert_eq!(oldest_policy(&["GLIBC_ABI_DT_RELR"]), Some(36));
        assert_eq!(oldest_policy(&["GLIBC_2.42", "CXXABI_1.3.15"]), Some(42));
        assert_eq!(oldest_policy(&["GLIBCXX_3.4.34"]), None);
    }
}
