//! `include` and `lib`: the headers and libraries of every built-in dependency that the build has.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;

use super::{Sdk, link, link_into, names_in};
use crate::base::paths;
use crate::base::version::numbers_in;
use crate::catalog::payloads::HIP_RUNTIME_AMD;
use crate::configure::toolchain::{Amd, Device, Usage};
use crate::store::{Assembly, AssemblyItem};

/// What is ROCm's in the `include` of its runtime, which also holds all that the runtime depends on.
const RUNTIME_HEADERS: [&str; 3] = ["hsa", "hsakmt", "amd_comgr"];
/// What CMake's CUDA language links beside the runtime.
const CUDA_ARCHIVES: [&str; 2] = ["libcudadevrt.a", "libculibos.a"];

impl Sdk<'_> {
    fn usages(&self) -> impl Iterator<Item = &Usage> {
        let hip = self.toolchain.hip.iter().map(|hip| &hip.usage);
        hip.chain(self.toolchain.builtins.values().flatten())
    }

    pub(super) fn add_headers(&self, tree: &mut Assembly) {
        let mut folders = Vec::new();
        for (name, usage) in &self.toolchain.builtins {
            let Ok(usage) = usage else { continue };
            for folder in &usage.system_include {
                if *name == "hsa" {
                    RUNTIME_HEADERS.iter().for_each(|name| link_into(tree, "include", &folder.join(name)));
                } else if !folder.parent().ends_with("/include") || folder.ends_with("/cccl") {
                    folders.push(folder.to_string());
                }
            }
            // The compilers search all of `/usr/include`, and a project may look for this folder by itself.
            usage.after_include.iter().for_each(|folder| link_into(tree, "include", &folder.join("hip")));
        }
        merge(tree, "include", &folders.into_iter().unique().collect_vec());
    }

    pub(super) fn add_libraries(&self, tree: &mut Assembly) {
        for usage in self.usages() {
            for file in self.files_of(usage) {
                // Without its soname here, the loader takes a library from its own folder, beside what it needs.
                let name = paths::file_name(&file);
                let name = name.split_inclusive(".so").next().unwrap_or(name);
                let folder = if file.contains("/stubs/") { "lib/stubs" } else { "lib" };
                link(tree, format!("{folder}/{name}"), &file);

                if name == "libcudart_static.a" {
                    CUDA_ARCHIVES
                        .iter()
                        .for_each(|name| link_into(tree, "lib", &paths::join(paths::parent(&file), name)));
                }
            }
        }

        if let Some(Device::Amd(amd)) = self.device() {
            self.add_rocm_landmarks(tree, amd);
        }
    }

    /// What clang and build scripts read to learn about a ROCm.
    fn add_rocm_landmarks(&self, tree: &mut Assembly, amd: &Amd) {
        if let Some(bitcode) =
            amd.language.iter().find_map(|flag| flag.strip_prefix("--rocm-device-lib-path="))
        {
            link(tree, "amdgcn/bitcode".to_owned(), bitcode);
        }

        let parts = ["MAJOR", "MINOR", "PATCH"].into_iter().zip(numbers_in(self.hip_version()));
        let version = parts.map(|(part, number)| format!("HIP_VERSION_{part}={number}\n")).join("");
        tree.insert("share/hip/version".to_owned(), AssemblyItem::Text(version));

        if let Some(runtime) = self.toolchain.facts.payloads.get(HIP_RUNTIME_AMD) {
            tree.insert(".info/version".to_owned(), AssemblyItem::Text(format!("{}\n", runtime.version)));
        }
    }

    /// The files behind a dependency's libraries, but for those of the C library.
    pub(super) fn files_of(&self, usage: &Usage) -> Vec<String> {
        let runtime = self.toolchain.hip.iter().flat_map(|hip| &hip.usage.lib_dirs);
        let folders = usage.lib_dirs.iter().chain(runtime).collect_vec();

        let find = |library: &String| {
            let Some(name) = library.strip_prefix("-l") else { return Some(library.clone()) };
            let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.so"), str::to_owned);
            folders.iter().map(|folder| paths::join(folder, &file)).find(|path| Path::new(path).exists())
        };
        usage.libs.iter().chain(&usage.shared_libs).chain(&usage.stubs).filter_map(find).collect()
    }

    /// A word of a link. The name or path of one of this folder's libraries becomes the path of the payload's own.
    pub fn real_library(&self, word: String) -> String {
        let files = match word.strip_prefix("-l") {
            Some(name) => [".so", ".a"].map(|suffix| self.path(&format!("lib/lib{name}{suffix}"))).to_vec(),
            None => vec![word.clone()],
        };
        let target =
            files.iter().filter(|file| file.starts_with(&self.root)).flat_map(std::fs::read_link).next();
        target.and_then(|target| paths::text(&target).ok()).unwrap_or(word)
    }

    /// Where a program finds those libraries when it starts.
    pub(super) fn run_time_folders(&self) -> Vec<String> {
        let of_usage = |usage: &Usage| {
            let beside_files = usage.shared_libs.iter().map(|file| paths::parent(file).to_owned());
            usage.lib_dirs.iter().map(ToString::to_string).chain(beside_files).collect_vec()
        };
        let folders = self.usages().flat_map(of_usage).unique();
        folders.filter(|folder| !folder.ends_with("/stubs") && !paths::is_system_lib_dir(folder)).collect()
    }
}

/// Links to all that the folders hold. It goes into a subfolder only where several have one of that name.
fn merge(tree: &mut Assembly, place: &str, folders: &[String]) {
    let mut holders: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for folder in folders {
        for name in names_in(folder) {
            holders.entry(format!("{place}/{name}")).or_default().push(format!("{folder}/{name}"));
        }
    }

    for (place, paths) in holders {
        if paths.len() > 1 && paths.iter().all(|path| Path::new(path).is_dir()) {
            tree.remove(&place);
            merge(tree, &place, &paths);
        } else {
            link(tree, place, &paths[0]);
        }
    }
}
