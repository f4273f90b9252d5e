//! The built-in cache.

mod cut_off;
mod precompiled;
mod proofs;
mod upkeep;

use std::collections::BTreeMap;
use std::fs;

use walkdir::WalkDir;

use crate::support::*;

const APP: &str = "build/cpu-release/bin/app";

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Counts {
    pub hits: u64,
    misses: u64,
    cut_offs: u64,
    bytes: u64,
}

impl Project {
    pub fn cache_counts(&self) -> Counts {
        serde_json::from_str(&self.hipgen("cache stats --format json").ok().stdout).unwrap()
    }

    /// Builds, and returns the hits, the misses that ran to the end, and those that stopped early.
    #[track_caller]
    fn counted_build(&self) -> ([u64; 3], Run) {
        let before = self.cache_counts();
        let run = self.hipgen("build").ok();
        let after = self.cache_counts();

        let cut_offs = after.cut_offs - before.cut_offs;
        ([after.hits - before.hits, after.misses - before.misses - cut_offs, cut_offs], run)
    }

    #[track_caller]
    fn counts(&self) -> [u64; 3] {
        self.counted_build().0
    }

    /// Builds with nothing left of the last build but the cache.
    #[track_caller]
    fn counts_afresh(&self) -> [u64; 3] {
        fs::remove_dir_all(self.path("build")).ok();
        self.counts()
    }

    fn sharing_checkout(&self) -> Self {
        self.checkout().env("HIPGEN_CACHE_DIR", self.path("../compiles"))
    }

    /// The hash of every file that the builds' edges made.
    fn built_files(&self) -> BTreeMap<String, blake3::Hash> {
        let all = WalkDir::new(self.path("build")).into_iter().filter_entry(|it| it.file_name() != ".hipgen");
        let files = all.flatten().filter(|entry| entry.file_type().is_file());
        let name =
            |file: &walkdir::DirEntry| file.path().strip_prefix(&self.root).unwrap().display().to_string();
        files.map(|file| (name(&file), blake3::hash(&fs::read(file.path()).unwrap()))).collect()
    }

    /// The headers that ninja has recorded for each output.
    fn recorded_headers(&self) -> BTreeMap<String, Vec<String>> {
        let listing = self.ninja("-t deps").ok().stdout;
        let record = |text: &str| {
            let (output, rest) = text.split_once(": #deps")?;
            Some((output.to_owned(), rest.lines().skip(1).map(str::to_owned).collect()))
        };
        listing.split("\n\n").filter_map(record).collect()
    }
}

/// A program of one C file, which exits with `VALUE`.
fn program(keys: &str, head: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(&format!("[bin.app]\nsources = 'src/main.c'\n{keys}"), files);
    project.write("src/main.c", format!("{head}\nint main(void) {{ return VALUE; }}\n"));
    project
}

/// The lines of a build's output that are the compilers', in one order.
fn diagnostics(run: &Run) -> Vec<&str> {
    let starts = ["ran: ", "amd-", "nvidia-", "cpu-", "note: hip.lock", "note: using the recorded"];
    let is_progress = |line: &&str| starts.iter().any(|start| line.starts_with(start));
    let mut lines: Vec<&str> = run.stderr.lines().filter(|line| !is_progress(line)).collect();
    lines.sort();
    lines
}

#[test]
fn a_second_checkout_compiles_nothing_and_gets_what_a_plain_build_gives() {
    let manifest = "[build]\naccel = 'gfx90a sm_90'\n[bin.app]\nsources = 'src/*'\nflags = '-Wall'\n\
                    [profile.release]\ndebug = true\n";
    let files = [
        ("src/main.cpp", "#include <cstdio>\n#include \"a b.h\"\nint main() { int unused; }\n"),
        ("src/a b.h", "#pragma once\nconstexpr float scale = 2;\n"),
    ];
    let project = Project::new(manifest, &files);
    for name in ["a", "b", "c"] {
        let kernel =
            format!("__global__ void {name}(float* x) {{ int idle; *x = sinf(*x) * scale + x[1]; }}");
        project.write(
            &format!("src/{name}.hip"),
            format!("#include <hip/hip_runtime.h>\n#include \"a b.h\"\n{kernel}\n"),
        );
    }
    let (_, first) = project.counted_build();
    let compiles = project.cache_counts().misses;

    let plain = project.sharing_checkout();
    let uncached = plain.hipgen("build --no-cache").ok().says("unused variable 'idle'");
    assert_eq!(project.cache_counts().misses, compiles);

    let second = project.sharing_checkout();
    let (counts, cached) = second.counted_build();
    assert_eq!(counts, [compiles, 0, 0]);

    for (checkout, run) in [(&project, &first), (&second, &cached)] {
        assert_eq!(checkout.built_files(), plain.built_files());
        assert_eq!(checkout.recorded_headers(), plain.recorded_headers());
        assert_eq!(diagnostics(run), diagnostics(&uncached));
        checkout.ninja("").ok().says("no work to do");
    }
}

#[test]
fn each_branch_and_each_build_folder_finds_its_own_objects() {
    let project = program("", "#include \"value.h\"", &[]);
    for (value, expected) in [(1, [0, 1, 0]), (2, [0, 1, 0]), (1, [1, 0, 0]), (2, [1, 0, 0])] {
        project.write("src/value.h", format!("#define VALUE {value}\n"));
        assert_eq!(project.counts(), expected);
        project.start(APP, "").exits(value);
    }

    project.hipgen("build -B ../one").ok();
    let hits = project.cache_counts().hits;
    project.hipgen("build -B ../two").ok();
    assert_eq!(project.cache_counts().hits, hits + 1);
}

#[test]
fn it_is_turned_off_by_the_manifest_by_a_launcher_and_for_one_run() {
    for keys in
        ["[toolchain]\ncache = false", "[toolchain]\ncpu.cache = false", "[toolchain]\nlauncher = 'env'"]
    {
        let project = program(keys, "#define VALUE 0", &[]);
        project.hipgen("build").ok();
        assert!(!project.exists("../compiles"), "{keys}");
    }

    let project = program("", "#define VALUE 0", &[]);
    project.hipgen("build --no-cache").ok();
    assert!(!project.exists("../compiles"));
    project.hipgen("build").ok().says("no work to do");
    assert_eq!(project.counts_afresh(), [0, 1, 0]);
}
