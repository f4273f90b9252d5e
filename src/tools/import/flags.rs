//! Turns one compile command into the settings of a manifest.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::old_build::OldCompile;
use super::places::{GENERATED, Locations, NOT_PORTABLE, Whereabouts};
use crate::base::paths;
use crate::catalog::languages::Language;
use crate::tools::scaffold::Summary;

/// The key of flags that only nvcc knows.
pub const NVCC_FLAGS: &str = r#"when.compiler = "nvcc".hip-flags"#;

/// Options whose value is the next word.
#[rustfmt::skip]
const PAIRS: &[&str] = &[
    "-o", "-x", "-D", "-U", "-I", "-L", "-l", "-B", "-MF", "-MT", "-MQ", "-MJ", "-isystem", "-iquote", "-idirafter",
    "-isysroot", "-include", "-include-pch", "-imacros", "-mllvm", "-target", "--sysroot", "--config", "--param",
    "-ccbin", "--compiler-bindir", "-gencode", "--generate-code", "-arch", "--gpu-architecture", "-std", "-rdc",
    "--compiler-options", "--ptxas-options", "-maxrregcount", "--default-stream", "--diag-suppress", "-z", "-u",
    "--threads", "-rpath", "--std", "-code", "--gpu-code", "--include-path", "--define-macro", "--undefine-macro",
    "--pre-include", "--system-include", "--maxrregcount", "--relocatable-device-code", "--linker-options",
];

/// The starts of options that hipgen's toolchain, profile or build graph decides.
#[rustfmt::skip]
const DECIDED: &[&str] = &[
    "-M", "-fPI", "-fpi", "--sysroot", "-isysroot", "--gcc-", "--rocm-", "--hip-path", "--hip-version", "--hip-link",
    "--hip-device-lib", "--cuda-path", "--config", "--no-default-config", "-B", "-target", "--target", "-ccbin",
    "--compiler-bindir", "-forward-unknown", "-Wno-deprecated-gpu-targets", "-Wno-unknown-cuda-version", "-pipe",
    "-fdiagnostics-color", "-fcolor-diagnostics", "-Winvalid-pch", "-fpch-", "-include-pch", "-parallel-jobs",
    "--no-cuda-include-ptx", "--emit-static-lib", "-fuse-ld", "--ld-path", "--rtlib", "-unwindlib", "-fno-gpu-rdc",
];

#[rustfmt::skip]
const TOOLCHAIN_MACROS: &[&str] = &[
    "__HIP_PLATFORM_AMD__", "__HIP_PLATFORM_HCC__", "__HIP_PLATFORM_NVIDIA__", "__HIP_PLATFORM_NVCC__",
    "__HIP_ROCclr__", "NDEBUG",
];

/// A header, and the built-in dependency that stands for a folder of the machine's that holds it.
const LANDMARKS: [(&str, &str); 5] = [
    ("hip/hip_runtime.h", "hip"),
    ("../hip/hip_runtime.h", "hip"),
    ("cuda_runtime.h", "cuda"),
    ("mpi.h", "mpi"),
    ("Python.h", "python"),
];

/// A key of the manifest, and words that belong together in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KeyWords {
    pub key: &'static str,
    pub words: Vec<String>,
}

impl KeyWords {
    pub fn new(key: &'static str, word: impl Into<String>) -> Self {
        Self { key, words: vec![word.into()] }
    }
}

#[derive(Default)]
pub struct ParsedCompile {
    /// `None` for one that hipgen does not compile.
    pub language: Option<Language>,
    pub settings: Vec<KeyWords>,
    pub archs: BTreeSet<String>,
    /// As in `-O2`.
    pub level: Option<String>,
    pub has_ndebug: bool,
    pub is_device_only: bool,
    pub is_nvcc: bool,
    /// The words that are for the linker, where one command compiles and links.
    pub links: Vec<String>,
    pub output: Option<String>,
}

pub struct FlagReader<'a> {
    pub places: &'a Locations,
    pub summary: &'a mut Summary,
}

/// Each option with its value, if that is a word of its own.
pub fn options(words: &[String]) -> impl Iterator<Item = &[String]> {
    let mut rest = words;
    std::iter::from_fn(move || {
        let first = rest.first()?.as_str();
        let is_pair = PAIRS.contains(&first) || (first.starts_with("-X") && !first.contains('='));
        rest.split_off(..if is_pair { rest.len().min(2) } else { 1 })
    })
}

pub fn is_decided(option: &str) -> bool {
    let is_debug = option.starts_with("-g") && !option.starts_with("-gencode");
    is_debug || matches!(option, "-c" | "-G") || DECIDED.iter().any(|start| option.starts_with(start))
}

impl FlagReader<'_> {
    pub fn read(&mut self, command: &OldCompile) -> ParsedCompile {
        let words = with_response_files(command, self.summary);
        let is_run =
            |names: &[&str]| words.iter().take(2).any(|word| names.contains(&paths::file_name(word)));
        let is_nvcc = is_run(&["nvcc", "nvcc_wrapper"]);

        let language = match paths::extension(&command.source) {
            "cu" | "cpp" | "cc" | "cxx" if is_run(&["hipcc", "hip++"]) => Some(Language::Hip),
            _ => Language::of_file(&command.source),
        };

        let mut compile = ParsedCompile { language, is_nvcc, ..ParsedCompile::default() };
        let mut has_passed_source = false;
        for option in options(&words) {
            has_passed_source |= paths::join(&command.directory, &option[0]) == command.source;
            let is_late_language = has_passed_source && option[0].starts_with("-x") && !is_nvcc;
            if !is_late_language {
                self.option(option, &command.directory, is_nvcc, &mut compile);
            }
        }

        // For NVIDIA, HIP is compiled as CUDA with its platform's macro.
        if compile.language == Some(Language::Cuda)
            && words.iter().any(|word| word.contains("__HIP_PLATFORM_"))
        {
            compile.language = Some(Language::Hip);
        }
        compile
    }

    fn option(&mut self, option: &[String], directory: &str, is_nvcc: bool, compile: &mut ParsedCompile) {
        let name = option[0].as_str();
        // The value of one of these options, whether it is joined, behind `=`, or the next word.
        let value = |names: &[&str]| {
            let joined = names.iter().find_map(|start| name.strip_prefix(start))?;
            Some(option.get(1).map_or(joined.strip_prefix('=').unwrap_or(joined), String::as_str))
        };

        if !name.starts_with('-') || is_decided(name) || option.iter().any(|word| is_about_cmakes_pch(word)) {
            return;
        }

        if let Some(language) = value(&["-x"]) {
            compile.language = match language {
                "hip" => Some(Language::Hip),
                "cu" | "cuda" if compile.language != Some(Language::Hip) => Some(Language::Cuda),
                "c++" => Some(Language::Cxx),
                "c" => Some(Language::C),
                _ => compile.language,
            };
        } else if let Some(define) = value(&["-D", "--define-macro"]) {
            compile.has_ndebug |= define.split('=').next() == Some("NDEBUG");
            self.define(define, compile);
        } else if let Some(folder) = value(&["-I", "-iquote", "--include-path"]) {
            self.folder("include", &paths::join(directory, folder), compile);
        } else if let Some(folder) = value(&["-isystem", "-idirafter", "--system-include"]) {
            self.folder("system-include", &paths::join(directory, folder), compile);
        } else if matches!(name, "-include" | "-imacros")
            && let Some(header) = option.get(1)
        {
            let beside = paths::join(directory, header);
            let header = if Path::new(&beside).exists() { beside } else { header.clone() };
            self.flag("flags", &[name.to_owned(), header], compile);
        } else if matches!(name.split('=').next(), Some("-std" | "--std"))
            && let Some(standard) = value(&["-std", "--std"])
        {
            let key = if standard.contains("++") { "std" } else { "c-std" };
            compile.settings.push(KeyWords::new(key, standard));
        } else if let Some(archs) = value(&["--offload-arch", "--cuda-gpu-arch", "--amdgpu-target"]) {
            compile.archs.extend(archs.split(',').filter(|arch| *arch != "native").map(str::to_owned));
        } else if let Some(code) =
            value(&["-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code", "--gpu-code"])
        {
            compile.archs.extend(nvidia_archs(code));
        } else if let Some(flags) = value(&["-Xcompiler", "--compiler-options"]) {
            let flags = flags.trim_matches('"').split([',', ' ']).filter(|flag| !flag.is_empty());
            flags.for_each(|flag| self.plain(&[flag.to_owned()], "host-flags", compile));
        } else if let Some(output) = value(&["-o"]) {
            compile.output = Some(output.to_owned());
        } else if let Some(state) = value(&["-rdc", "--relocatable-device-code"]) {
            compile.settings.extend((state == "true").then(|| KeyWords::new("rdc", "true")));
        } else if matches!(name, "-Xarch_host" | "-Xarch_device") {
            let key = if name == "-Xarch_host" { "host-flags" } else { "device-flags" };
            self.flag(key, &option[1..], compile);
        } else if name.starts_with("-L") {
            compile
                .links
                .extend(value(&["-L"]).map(|folder| format!("-L{}", paths::join(directory, folder))));
        } else if name.starts_with("-Wl,")
            || name == "-Xlinker"
            || (name.starts_with("-l") && name != "-lineinfo")
        {
            compile.links.extend(option.iter().cloned());
        } else {
            let is_gccs = ["-W", "-f", "-m", "-U", "-pedantic"].iter().any(|start| name.starts_with(start));
            let is_nvccs = ["-fmad", "-ftz", "-maxrregcount"].iter().any(|start| name.starts_with(start));
            self.plain(option, if is_nvcc && (is_nvccs || !is_gccs) { NVCC_FLAGS } else { "flags" }, compile);
        }
    }

    /// An option with no value of its own to read. Unless a key stands for it, it goes in `key`.
    fn plain(&mut self, option: &[String], key: &'static str, compile: &mut ParsedCompile) {
        match option[0].as_str() {
            "-fgpu-rdc" | "-dc" | "--device-c" => compile.settings.push(KeyWords::new("rdc", "true")),
            "--offload-compress" => compile.settings.push(KeyWords::new("compress", "true")),
            "--genco" | "--cuda-device-only" | "--offload-device-only" => compile.is_device_only = true,
            "-pthread" => compile.settings.push(KeyWords::new("deps", "threads")),
            name if name.split('=').next() == Some("-fopenmp") => {
                compile.settings.push(KeyWords::new("deps", "openmp"))
            }
            name if name.starts_with("-O") => compile.level = Some(name.to_owned()),
            name if is_decided(name) => {}
            _ => self.flag(key, option, compile),
        }
    }

    fn flag(&mut self, key: &'static str, option: &[String], compile: &mut ParsedCompile) {
        match option.iter().map(|word| self.places.portable(word)).collect() {
            Some(words) => compile.settings.push(KeyWords { key, words }),
            None => self.summary.leave_out(Path::new(&option.join(" ")), NOT_PORTABLE),
        }
    }

    fn define(&mut self, define: &str, compile: &mut ParsedCompile) {
        let name = define.split('=').next().unwrap_or(define);
        if !TOOLCHAIN_MACROS.contains(&name) {
            self.flag("defines", &[define.to_owned()], compile);
        } else if name.starts_with("__HIP_PLATFORM") {
            compile.settings.push(KeyWords::new("deps", "hip"));
        }
    }

    fn folder(&mut self, key: &'static str, folder: &str, compile: &mut ParsedCompile) {
        if !Path::new(folder).is_dir() {
            return;
        }

        let builtin = LANDMARKS.iter().find(|(header, _)| Path::new(folder).join(header).is_file());
        match (self.places.of(folder), builtin) {
            (Whereabouts::Project(path), _) if builtin.is_none() || !path.starts_with("..") => {
                compile.settings.push(KeyWords::new(key, path));
            }
            (Whereabouts::Generated(path), _) => self.generated_folder(folder, &path),
            (_, Some((_, name))) => compile.settings.push(KeyWords::new("deps", *name)),
            _ => self.summary.leave_out(
                Path::new(folder),
                "headers of this machine; add their library to `[dependencies]`",
            ),
        }
    }

    fn generated_folder(&mut self, folder: &str, path: &str) {
        let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != "CMakeFiles").flatten() {
            let header = paths::join(path, &entry.relative_path().to_string_lossy());
            if crate::catalog::languages::is_header(&header) {
                self.summary.leave_out(Path::new(&header), GENERATED);
            }
        }
    }
}

/// hipgen precompiles the target's header in its own way.
fn is_about_cmakes_pch(word: &str) -> bool {
    word.contains("cmake_pch.") || matches!(word, "-include-pch" | "-emit-pch")
}

/// From `sm_90` or `arch=compute_90,code=[sm_90,compute_90]`.
fn nvidia_archs(code: &str) -> Vec<String> {
    let code = code.rsplit("code=").next().unwrap_or(code);
    let arch = |name: &str| match name.strip_prefix("compute_") {
        Some(number) => Some(format!("ptx>={number}")),
        None => name.starts_with("sm_").then(|| name.to_owned()),
    };
    code.split([',', '[', ']', '"']).filter_map(arch).collect()
}

/// The command with each `@FILE` read, and with `-Xclang -include -Xclang FILE` as the driver's own option.
fn with_response_files(command: &OldCompile, summary: &mut Summary) -> Vec<String> {
    let mut read = |file: &str| {
        let text = fs::read_to_string(paths::join(&command.directory, file)).ok();
        text.and_then(|text| shlex::split(&text)).unwrap_or_else(|| {
            summary.leave_out(Path::new(file), "a file of options that cannot be read");
            Vec::new()
        })
    };

    let mut words = Vec::new();
    let mut rest = command.words.as_slice();
    while let [word, after @ ..] = rest {
        rest = after;
        match (word.as_str(), after) {
            ("--options-file" | "-optf", [file, after @ ..]) => {
                words.extend(read(file));
                rest = after;
            }
            ("-Xclang", [include, _, file, after @ ..]) if include == "-include" => {
                words.extend([include.clone(), file.clone()]);
                rest = after;
            }
            _ => words.extend(word.strip_prefix('@').map_or_else(|| vec![word.clone()], &mut read)),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn read(command: &str) -> (ParsedCompile, String) {
        let words = shlex::split(command).unwrap();
        let command = OldCompile { source: "/w/p/a.cpp".to_owned(), directory: "/w/p".to_owned(), words };
        let mut reader =
            FlagReader { places: &Locations::new("/w/p", None), summary: &mut Summary::default() };
        let compile = reader.read(&command);
        let settings =
            compile.settings.iter().map(|it| format!("{}: {}", it.key, it.words.join(" "))).join("; ");
        (compile, settings)
    }

    #[test]
    fn hipcc_makes_cxx_hip_and_the_toolchains_flags_go() {
        let (compile, settings) = read(
            "ccache hipcc -O2 -g -MD -MF a.d -D N=1 -DNDEBUG -DDATA='\"/w/p/data/\"' -mllvm -x=1 \
             --offload-arch=gfx90a,gfx942:xnack- -fgpu-rdc -std=c++20 -c a.cpp -o a.o",
        );

        assert_eq!(compile.language, Some(Language::Hip));
        assert_eq!(compile.archs.iter().join(" "), "gfx90a gfx942:xnack-");
        assert_eq!(
            settings,
            r#"defines: N=1; defines: DATA="data/"; flags: -mllvm -x=1; rdc: true; std: c++20"#
        );
    }

    #[test]
    fn a_standard_is_read_in_each_spelling() {
        for option in ["-std=c++20", "--std=c++20", "-std c++20", "--std c++20"] {
            assert_eq!(read(&format!("nvcc {option} a.cpp")).1, "std: c++20", "{option}");
        }
    }

    #[test]
    fn nvccs_long_options_keep_their_values() {
        let (compile, settings) = read("nvcc --define-macro N=1 -arch compute_80 -code sm_80 a.cpp");
        assert_eq!(settings, "defines: N=1");
        assert!(compile.archs.contains("sm_80"));
    }

    #[test]
    fn a_lost_file_of_options_is_named() {
        let words = words!["nvcc", "--options-file", "gone.rsp", "@lost.rsp"];
        let command = OldCompile { source: "/w/p/a.cu".to_owned(), directory: "/w/p".to_owned(), words };
        let mut summary = Summary::default();
        assert_eq!(with_response_files(&command, &mut summary), ["nvcc"]);

        let left_out = summary.left_out().join("");
        assert!(left_out.contains("gone.rsp") && left_out.contains("lost.rsp"), "{left_out}");
    }

    #[test]
    fn nvccs_own_flags_stay_apart() {
        let (compile, settings) = read(
            "nvcc -gencode arch=compute_80,code=sm_80 '--generate-code=arch=compute_90,code=[compute_90,sm_90]' \
             -Xcompiler=-fPIC,-Wall --use_fast_math -lcublas a.cpp -x cu",
        );

        assert_eq!((compile.language, compile.links), (Some(Language::Cuda), words!["-lcublas"]));
        assert_eq!(compile.archs.iter().join(" "), "ptx>=90 sm_80 sm_90");
        assert_eq!(settings, format!("host-flags: -Wall; {NVCC_FLAGS}: --use_fast_math"));
    }
}
