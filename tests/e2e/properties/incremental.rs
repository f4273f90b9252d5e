//! An incremental build equals a clean one.

use std::collections::BTreeMap;
use std::fs;

use proptest::collection::vec;
use walkdir::WalkDir;

use super::model::{Change, Model, changes};
use super::{sample, setting};
use crate::support::*;

/// The hash of each program, library and generated file of one build.
fn outputs(project: &Project, build: &str) -> BTreeMap<String, blake3::Hash> {
    let folders = ["bin", "lib", "gen"].map(|folder| project.path(&format!("build/{build}/{folder}")));
    let files = folders.iter().flat_map(WalkDir::new).flatten().filter(|entry| entry.file_type().is_file());
    let name =
        |file: &walkdir::DirEntry| file.path().strip_prefix(&project.root).unwrap().display().to_string();
    files.map(|file| (name(&file), blake3::hash(&fs::read(file.path()).unwrap()))).collect()
}

/// After each change, `ninja` alone must notice it and give what a new checkout gives without a cache. So must a
/// checkout that shares the first one's cache. Returns the edges that ran, over all the changes.
fn check(steps: impl IntoIterator<Item = (Change, usize)>) -> Vec<String> {
    let project = Project::empty();
    let mut model = Model::new(&project);
    let mut edges = Vec::new();
    project.build("");

    for (number, (change, pick)) in steps.into_iter().enumerate() {
        println!("step {number}: {change:?} {pick}");
        model.apply(&project, change, pick);
        edges.extend(project.ninja("").ok().edges());
        project.ninja("").ok().says("no work to do");

        let clean = project.checkout().env("HIPGEN_NO_CACHE", "1");
        let cached = project.checkout().env("HIPGEN_CACHE_DIR", project.path("../compiles"));
        clean.build(&model.arguments);
        cached.build(&model.arguments);
        assert_eq!(project.read("build.ninja"), clean.read("build.ninja"));
        let builds = fs::read_dir(clean.path("build")).unwrap();
        let builds = builds.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        for build in builds.filter(|name| !name.starts_with('.')) {
            let expected = outputs(&clean, &build);
            assert!(expected.contains_key(&format!("build/{build}/bin/app")));
            assert_eq!(outputs(&project, &build), expected);
            assert_eq!(outputs(&cached, &build), expected);
        }
    }
    assert!(project.cache_counts().hits > 0);
    edges
}

#[test]
fn after_each_change_to_a_precompiled_header_a_generator_or_a_library() {
    use Change::*;
    let generator = [(Data, 1), (Data, 0), (Data, 1)];
    let library = [(Prebuilt, 0), (Prebuilt, 1), (Prebuilt, 1)];
    let header = [(Precompile, 0), (EditPrecompiled, 0), (Precompile, 0)];

    let edges = check([generator, library, header].concat());
    assert_eq!(edges.iter().filter(|edge| edge.ends_with("/data.h")).count(), 3);
    assert!(edges.iter().any(|edge| edge.ends_with(".pch")));
}

#[test]
fn on_gpus_with_precompiled_headers_and_then_with_relocatable_code() {
    use Change::*;
    let steps = [(Accel, 1), (EditPrecompiled, 0), (Rdc, 0), (EditHeader, 0), (Accel, 3), (Rdc, 0)];
    let edges = check(steps);
    assert!(edges.iter().any(|edge| edge.starts_with("build/amd") && edge.ends_with(".pch")));
    assert!(edges.iter().any(|edge| edge.starts_with("build/nvidia") && edge.ends_with(".pch")));
}

#[test]
fn on_the_cpu_after_random_changes() {
    check(sample(vec(changes(), setting("HIPGEN_TEST_STEPS", 25))));
}

#[test]
fn on_gpus_after_random_changes_and_architectures() {
    let random = sample(vec(changes(), setting("HIPGEN_TEST_STEPS", 25).div_ceil(25)));
    let accels = [3, 2, 4, 1].map(|pick| (Change::Accel, pick)).into_iter().cycle();
    check(accels.zip(random).flat_map(|(accel, change)| [accel, change]).chain([(Change::Accel, 1)]));
}

#[test]
fn a_new_header_that_hides_an_older_one_rebuilds_its_readers_alone() {
    let manifest =
        "[bin.app]\nsources = 'src/*.c'\ninclude = ['near', 'far']\n[bin.other]\nsources = 'other.c'";
    let main = "#include \"sub/value.h\"\nint main() { return VALUE; }";
    let files =
        [("src/main.c", main), ("other.c", MAIN), ("near/.keep", ""), ("far/sub/value.h", "#define VALUE 1")];
    let project = Project::new(manifest, &files);
    project.build("");
    project.write("near/unrelated.h", "");
    assert!(project.ninja("").ok().edges().is_empty());

    project.write("near/sub/value.h", "#define VALUE 2");
    let edges = project.ninja("").ok().edges();
    assert_eq!(edges, ["build/cpu-release/bin/app", "build/cpu-release/obj/bin.app/src/main.c.o"]);
    project.start("build/cpu-release/bin/app", "").exits(2);
}

#[test]
fn an_old_object_does_not_pass_for_an_older_source_that_takes_its_name() {
    let files = [("spare/b.c", "int main() { return 2; }"), ("src/a.c", "int main() { return 1; }")];
    let project = Project::new("[bin.app]\nsources = 'src/*.c'", &files);
    project.build("");
    project.remove("src/a.c");
    project.write("src/c.c", MAIN);
    project.ninja("").ok();
    project.remove("src/c.c");
    fs::rename(project.path("spare/b.c"), project.path("src/a.c")).unwrap();
    project.ninja("").ok();
    project.start("build/cpu-release/bin/app", "").exits(2);
}
