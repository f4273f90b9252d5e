//! The folders, flags and libraries that follow a link's own files: for ninja, an install and `hipgen config`.

use itertools::Itertools;

use crate::base::linker;
use crate::base::paths::{self, NinjaPath};
use crate::configure::toolchain::Usage;

/// The options of clang and of nvcc whose value is for the linker of device code.
const DEVICE_OPTIONS: [&str; 3] = ["-Xoffload-linker", "-Xnvlink", "--nvlink-options"];

/// The sources of one link's settings.
#[derive(Default)]
pub struct LinkLayers<'a> {
    /// The profile's, and those of each manifest's `[defaults]`.
    pub common: Vec<&'a Usage>,
    /// The dependencies', users before what they use.
    pub used: Vec<&'a Usage>,
    /// The GPU's, which any of the others may call.
    pub runtime: Option<&'a Usage>,
    pub own: Option<&'a Usage>,
}

#[derive(Clone, Debug, Default)]
pub struct LinkLine {
    pub lib_dirs: Vec<NinjaPath>,
    /// Folders of the toolchain's that only the loader must be told of.
    pub found_dirs: Vec<NinjaPath>,
    /// In the order of the layers, so that the target's own win.
    pub flags: Vec<String>,
    /// Users before what they use, as GNU ld needs it. Each list is as it was written.
    pub libs: Vec<String>,
    /// The options for the link of device code, which a host's linker does not know.
    pub device_flags: Vec<String>,
    /// Files that are linked only if a symbol of theirs is used.
    pub stubs: Vec<String>,
    /// Whether a shared library may take symbols from a newer C library than the link has.
    pub has_foreign_libs: bool,
}

impl LinkLine {
    /// `beside_shared` says that the link makes or takes a shared library of the project's.
    pub fn new(layers: &LinkLayers, beside_shared: bool) -> Self {
        let LinkLayers { common, used, runtime, own } = layers;
        let as_applied = common.iter().chain(used).chain(runtime).chain(own);
        let users_first = || own.iter().chain(used).chain(common).chain(runtime);

        let beside_shared = beside_shared || used.iter().any(|usage| usage.shares_runtime);

        // A repeat may close a cycle of archives, so only a list that follows its twin can go.
        let lists = users_first().map(|usage| usage.libs_for(beside_shared)).filter(|list| !list.is_empty());
        let (device_flags, flags) = split_by_side(as_applied.flat_map(|usage| &usage.link_flags));
        Self {
            lib_dirs: users_first().flat_map(|usage| &usage.lib_dirs).unique().cloned().collect(),
            found_dirs: Vec::new(),
            flags,
            device_flags,
            libs: lists.dedup().flatten().cloned().collect(),
            stubs: users_first().flat_map(|usage| &usage.stubs).unique().cloned().collect(),
            has_foreign_libs: users_first().any(|usage| usage.has_foreign_libs),
        }
    }

    /// What the host's linker gets, but for the stubs.
    pub fn words(&self) -> Vec<String> {
        let folders = self.lib_dirs.iter().map(|folder| format!("-L{folder}"));
        folders.chain(self.flags.iter().chain(&self.libs).cloned()).collect()
    }

    /// Where the loader must look for these libraries.
    pub fn run_dirs(&self) -> impl Iterator<Item = NinjaPath> {
        let files = self.libs.iter().filter(|lib| !lib.starts_with('-') && linker::is_shared_library(lib));
        let folders = files
            .map(|file| NinjaPath::new(file).parent())
            .chain(self.lib_dirs.iter().chain(&self.found_dirs).cloned());

        // CUDA's stubs serve a link only: the machine's driver has the real library.
        folders.filter(|folder| !paths::is_system_lib_dir(folder) && !folder.ends_with("/stubs"))
    }
}

/// The device's flags and the host's.
fn split_by_side<'a>(mut flags: impl Iterator<Item = &'a String>) -> (Vec<String>, Vec<String>) {
    let (mut device, mut host) = (Vec::new(), Vec::new());
    while let Some(flag) = flags.next() {
        if !DEVICE_OPTIONS.iter().any(|option| flag.starts_with(option)) {
            host.push(flag.clone());
            continue;
        }
        device.push(flag.clone());
        if !flag.contains('=') {
            device.extend(flags.next().cloned());
        }
    }
    (device, host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_list_stays_whole_and_the_runtime_is_last() {
        let usage = |flag: &str, libs: &str| Usage {
            link_flags: words![flag],
            libs: libs.split(' ').map(Into::into).collect(),
            ..Usage::default()
        };
        let (common, own, runtime) = (usage("-c", "-lm"), usage("-o", "-la -lb -la"), usage("-r", "-lgpu"));
        let (first, second) = (usage("-1", "-lb"), usage("-2", "-lb"));
        let layers = LinkLayers {
            common: vec![&common],
            used: vec![&first, &second],
            runtime: Some(&runtime),
            own: Some(&own),
        };

        assert_eq!(
            LinkLine::new(&layers, false).words().join(" "),
            "-c -1 -2 -r -o -la -lb -la -lb -lm -lgpu"
        );
    }
}
