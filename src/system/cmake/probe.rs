//! Learns what a package's targets give their users, from a project with one target that links them and one that does not.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::file_api::{self, ApiTarget, CompileGroup};
use super::quoted;
use super::runner::CmakeRunner;
use crate::base::error::{Error, Result};
use crate::base::words::fingerprint;
use crate::base::{files, paths};
use crate::catalog::languages::Language;
use crate::configure::cmake::{Additions, Answer, Query};
use crate::system::sdk::fill;

/// Each with CMake's name for it, and a source.
const LANGUAGES: [(Language, &str, &str); 4] = [
    (Language::C, "C", "a.c"),
    (Language::Cxx, "CXX", "b.cpp"),
    (Language::Hip, "HIP", "c.hip"),
    (Language::Cuda, "CUDA", "d.cu"),
];

pub struct PackageSearch<'a> {
    pub query: &'a Query,
    pub prefix: Option<&'a Path>,
    pub has_hip: bool,
    pub has_cuda: bool,
    /// Whether the package cannot change, so that an earlier answer holds.
    pub is_fixed: bool,
}

impl PackageSearch<'_> {
    /// `setting` stands for the toolchain and the options.
    pub fn run(&self, runner: &CmakeRunner, setting: &str) -> Result<Answer> {
        let project = self.project();
        let folder = runner.folder_for("probe", &fingerprint([setting, &project]))?;
        let build_dir = folder.join("build");

        if !(self.is_fixed && build_dir.join("build.ninja").exists()) {
            files::write_if_changed(&folder.join("CMakeLists.txt"), project)?;
            for (.., source) in LANGUAGES {
                files::write_if_changed(&folder.join(source), "")?;
            }
            file_api::ask(&build_dir)?;
            self.configure(runner, &folder, &build_dir)?;
        }

        let targets = file_api::read(&build_dir)?.targets;
        let target = |name: &str| {
            let found = targets.iter().find(|target| target.name == name);
            found.ok_or_else(|| Error::new(format!("CMake does not describe its target `{name}`")))
        };

        let mut answer = Answer { machine_prefix: self.machine_prefix(&build_dir), ..Answer::default() };
        for (language, name, _) in self.languages() {
            let (with, without) = (target(&format!("with_{name}"))?, target(&format!("without_{name}"))?);
            answer.compiles.insert(language, additions(with, without));
            if language == Language::Cxx {
                let words = |target: &ApiTarget| file_api::words(&target.link.command_fragments);
                answer.link = added(words(with), words(without)).into_iter().map(by_name_if_glibcs).collect();
            }
        }

        answer.has_device_code =
            (self.has_hip || self.has_cuda) && answer.link.iter().any(|word| registers_device_code(word));
        if !self.is_fixed {
            answer.inputs = package_files(&build_dir);
            answer.inputs.extend(answer.link.iter().filter(|word| word.starts_with('/')).cloned());
        }
        Ok(answer)
    }

    /// A package of the machine's has its configuration somewhere below its `lib`, `share` or `cmake`.
    fn machine_prefix(&self, build_dir: &Path) -> Option<String> {
        let cache = fs::read_to_string(build_dir.join("CMakeCache.txt")).ok()?;
        let key = format!("{}_DIR:PATH=", self.query.package[0]);
        let folder =
            cache.lines().find_map(|line| line.strip_prefix(&key)).filter(|it| it.starts_with('/'))?;

        let named = |names: &[&str]| {
            let mut above = Path::new(folder).ancestors().take(4);
            above.find(|it| names.iter().any(|name| it.ends_with(name)))?.parent()
        };
        let prefix = named(&["lib", "lib64", "share"]).or_else(|| named(&["cmake", "CMake"]));
        paths::text(prefix.unwrap_or(Path::new(folder))).ok()
    }

    fn languages(&self) -> impl Iterator<Item = (Language, &'static str, &'static str)> {
        LANGUAGES.into_iter().filter(|(language, ..)| match language {
            Language::Hip => self.has_hip,
            Language::Cuda => self.has_cuda,
            _ => true,
        })
    }

    fn configure(&self, runner: &CmakeRunner, folder: &Path, build_dir: &Path) -> Result<()> {
        let Query { package, options, build_type, source, .. } = self.query;
        let mut all = vec![format!("CMAKE_BUILD_TYPE={build_type}")];
        if source.is_none() {
            all.extend(options.iter().map(|(name, value)| format!("{name}={value}")));
        }

        let failure = format!("CMake cannot use the package `{}`", package[0]);
        runner.configure(folder, build_dir, &all, &failure).map(drop).map_err(|error| match self.prefix {
            Some(prefix) => {
                error.help(format!("`cmake.package` and `cmake.targets` name {}", offered_by(prefix)))
            }
            None => error.help(
                "check `cmake.package` and `cmake.targets`, and that `CMAKE_PREFIX_PATH` has its prefix",
            ),
        })
    }

    fn project(&self) -> String {
        let Query { package, targets, .. } = self.query;
        let list = |words: &[String]| words.iter().map(|word| quoted(word)).join(" ");
        let prefix = quoted(&self.prefix.map(Path::to_string_lossy).unwrap_or_default());
        let languages = self.languages().map(|(_, name, _)| name).join(" ");
        let sources = self.languages().map(|(.., source)| source).join(" ");

        let values = [
            ("LANGUAGES", &*languages),
            ("SOURCES", &sources),
            ("PREFIX", &prefix),
            ("PACKAGE", &list(package)),
            ("TARGETS", &list(targets)),
        ];
        fill(include_str!("probe.cmake"), &values)
    }
}

fn additions(with: &ApiTarget, without: &ApiTarget) -> Additions {
    let of = |part: fn(&CompileGroup) -> Vec<String>| {
        let words = |target: &ApiTarget| target.compile_groups.iter().flat_map(part).collect();
        added(words(with), words(without))
    };
    Additions {
        include: of(|group| {
            let folders = group.includes.iter().map(|it| it.path.clone());
            folders.filter(|folder| !folder.ends_with("/sysroot/usr/include")).collect()
        }),
        defines: of(|group| group.defines.iter().map(|it| it.define.clone()).collect()),
        flags: of(|group| file_api::words(&group.compile_command_fragments)),
    }
}

/// `with`, less one of each word of `without`.
fn added(mut with: Vec<String>, without: Vec<String>) -> Vec<String> {
    for word in without {
        if let Some(at) = with.iter().position(|it| *it == word) {
            with.remove(at);
        }
    }
    with
}

/// By its path, a library of the sysroot's would put that folder on the run path, and with it another `libc.so.6`.
fn by_name_if_glibcs(word: String) -> String {
    let name = paths::file_name(&word).strip_prefix("lib").and_then(|rest| rest.strip_suffix(".so"));
    match name {
        Some(name) if word.contains("/sysroot/") => format!("-l{name}"),
        _ => word,
    }
}

/// Whether it is an archive that calls the runtime when a program starts. CMake exports no such need.
fn registers_device_code(word: &str) -> bool {
    let bytes = if word.ends_with(".a") { fs::read(word).unwrap_or_default() } else { Vec::new() };
    ["__hipRegisterFatBinary", "__cudaRegisterFatBinary", "__cudaRegisterLinkedBinary"]
        .iter()
        .any(|name| memchr::memmem::find(&bytes, name.as_bytes()).is_some())
}

/// The folders of the packages that were found, and the files in them.
fn package_files(build_dir: &Path) -> Vec<String> {
    let cache = fs::read_to_string(build_dir.join("CMakeCache.txt")).unwrap_or_default();
    let folders =
        cache.lines().filter_map(|line| line.split_once("_DIR:PATH=")).map(|(_, folder)| Path::new(folder));

    let files =
        folders.flat_map(fs::read_dir).flatten().flatten().flat_map(|entry| paths::text(&entry.path()));
    let files = files.filter(|file| file.ends_with(".cmake")).collect_vec();
    files.iter().map(|file| paths::parent(file).to_owned()).chain(files.clone()).unique().collect()
}

fn offered_by(prefix: &Path) -> String {
    let files = walkdir::WalkDir::new(prefix).max_depth(5).sort_by_file_name().into_iter().flatten();
    let name = |file: walkdir::DirEntry| {
        let name = file.file_name().to_str()?;
        name.strip_suffix("Config.cmake").or(name.strip_suffix("-config.cmake")).map(str::to_owned)
    };

    match files.filter_map(name).collect_vec().as_slice() {
        [] => "a package, and it installs none".to_owned(),
        names => format!("one of its packages: {}", crate::base::error::quoted(names)),
    }
}
