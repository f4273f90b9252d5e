//! Turns the words of a link into the settings of a manifest.

use std::path::Path;

use itertools::Itertools;

use super::flags::{self, FlagReader, KeyWords};
use super::places::{GENERATED, NOT_PORTABLE, Whereabouts};
use crate::base::paths;
use crate::catalog::{Vendor, libraries};

/// Libraries that a built-in dependency's row does not name.
#[rustfmt::skip]
const RUNTIMES: &[(&str, &str)] = &[
    ("amdhip64", "hip"), ("cudart", "cuda"), ("cudart_static", "cuda"), ("cudadevrt", "cuda"), ("pthread", "threads"),
    ("gomp", "openmp"), ("omp", "openmp"), ("mpi_cxx", "mpi"),
];

/// The starts of libraries that every link has.
const IMPLIED: [&str; 4] = ["clang_rt.", "stdc++", "gcc", "culibos"];

/// The starts of compile options, which CMake repeats in a link.
#[rustfmt::skip]
const COMPILE_OPTIONS: &[&str] = &[
    "-O", "-D", "-I", "-std", "-m", "-x", "--offload-arch", "--cuda-gpu-arch", "--generate-code", "-gencode", "-arch",
    "-fgpu-rdc", "-pedantic", "-Xcompiler", "-shared", "-pie", "-lineinfo",
];

impl FlagReader<'_> {
    pub fn read_link(&mut self, words: &[String], vendor: Option<Vendor>) -> Vec<KeyWords> {
        let mut settings = Vec::new();
        for option in flags::options(words) {
            let word = option.concat();
            let is_warning = word.starts_with("-W") && !word.starts_with("-Wl,");
            let is_listed = COMPILE_OPTIONS.iter().any(|start| word.starts_with(start));
            let is_for_compiles = is_warning || (is_listed && !word.starts_with("-stdlib="));

            if let Some(name) = word.strip_prefix("-l")
                && !is_for_compiles
            {
                settings.extend(library(name, vendor));
            } else if let Some(folder) = word.strip_prefix("-L") {
                if let Whereabouts::Project(folder) = self.places.of(folder) {
                    settings.push(KeyWords::new("lib-dirs", folder));
                }
            } else if !word.starts_with('-') {
                settings.extend(self.library_file(&word, vendor));
            } else if word == "-pthread" || word.starts_with("-fopenmp") {
                settings.push(KeyWords::new("deps", if word == "-pthread" { "threads" } else { "openmp" }));
            } else if !is_for_compiles && !flags::is_decided(&word) && !word.contains("-rpath") {
                match option.iter().map(|word| self.places.portable(word)).collect() {
                    Some(words) => settings.push(KeyWords { key: "link-flags", words }),
                    None => self.summary.leave_out(Path::new(&word), NOT_PORTABLE),
                }
            }
        }

        // CUDA's runtime brings these.
        if vendor == Some(Vendor::Nvidia) && settings.contains(&KeyWords::new("deps", "cuda")) {
            settings.retain(|it| !(it.key == "libs" && matches!(it.words[0].as_str(), "rt" | "dl")));
        }
        settings.into_iter().unique().collect()
    }

    fn library_file(&mut self, path: &str, vendor: Option<Vendor>) -> Option<KeyWords> {
        if let Whereabouts::Generated(path) = self.places.of(path) {
            self.summary.leave_out(Path::new(&path), GENERATED);
            return None;
        }

        let file = paths::file_name(path);
        let name = file.split(".so").next().unwrap_or(file).trim_end_matches(".a");
        let setting = library(name.strip_prefix("lib").unwrap_or(name), vendor)?;
        if setting.key == "deps" {
            return Some(setting);
        }

        match self.places.of(path) {
            Whereabouts::Project(path) => Some(KeyWords::new("libs", path)),
            Whereabouts::Machine
                if paths::is_system_lib_dir(paths::parent(path)) || path.contains("/sysroot/") =>
            {
                Some(setting)
            }
            _ => {
                self.summary
                    .leave_out(Path::new(path), "a library from elsewhere; add it to `[dependencies]`");
                None
            }
        }
    }
}

/// `name` is as in `-lNAME`.
fn library(name: &str, vendor: Option<Vendor>) -> Option<KeyWords> {
    if IMPLIED.iter().any(|start| name.starts_with(start)) {
        return None;
    }

    let runtime = RUNTIMES.iter().find(|(library, _)| *library == name).map(|(_, builtin)| *builtin);
    let links_it =
        |builtin: &&str| libraries::find(builtin, vendor).is_some_and(|it| it.links.first() == Some(&name));
    let builtin = runtime.or_else(|| libraries::names().into_iter().find(links_it));
    Some(builtin.map_or_else(|| KeyWords::new("libs", name), |builtin| KeyWords::new("deps", builtin)))
}
