//! From a manifest to programs that start.

use crate::support::*;

#[test]
fn saxpy_builds_for_both_platforms_and_then_nothing_is_left_to_do() {
    let project = Project::example("saxpy");
    project.build("");
    for build in ["amd-release", "nvidia-release"] {
        let run = project.start_without_gpu(&format!("build/{build}/bin/saxpy"));
        assert_eq!(run.stdout + &run.stderr, "saxpy: no GPU found\n");
    }
    project.ninja("").ok().says("no work to do");
    project.hipgen("").ok();
    assert_eq!(project.ninja("").ok().stdout, "ninja: no work to do.\n");
}

#[test]
fn saxpy_gives_the_right_answer_on_the_cpu() {
    let run = Project::example("saxpy").hipgen("run --accel none").ok();
    assert_eq!(run.stdout, "saxpy: 1048576 of 1048576 values are right\n");
}

#[test]
fn facts_and_the_summary_line_state_what_was_resolved() {
    let project = Project::example("saxpy");
    // The first run may also report downloads.
    project.hipgen("--platform amd").ok();
    let run = project.hipgen("--platform amd").ok();
    let facts = project.json("build/amd-release/facts.json");
    assert_eq!((&facts["platform"], &facts["archs"]), (&"amd".into(), &["gfx1030", "gfx90a"].into()));
    let header =
        std::fs::read_to_string(project.payload("amd-release", "hip-amd").join("include/hip/hip_version.h"))
            .unwrap();
    let version = facts["hip"].as_str().unwrap();
    assert!(header.contains(&format!("HIP_VERSION_PATCH {}", version.rsplit('.').next().unwrap())));
    assert_eq!((run.stdout.as_str(), run.stderr.lines().count()), ("", 1));
    run.says(&format!("amd-release: amd gfx1030 gfx90a, HIP {version}, clang 21"));
    assert!(!project.exists("build/nvidia-release"));
}

#[test]
fn hip_platform_picks_among_the_named_platforms() {
    let project = Project::example("saxpy").env("HIP_PLATFORM", "nvidia");
    assert!(
        project
            .hipgen("")
            .ok()
            .says("nvidia-release:")
            .stderr
            .lines()
            .all(|line| !line.starts_with("amd-release"))
    );
    assert!(
        project
            .hipgen("--platform amd")
            .ok()
            .says("amd-release:")
            .stderr
            .lines()
            .all(|line| !line.starts_with("nvidia-release"))
    );
    project.hipgen("--accel gfx90a").ok().says("warning: `HIP_PLATFORM` is `nvidia`").says("amd-release");
    project.hipgen("--accel gfx90a --platform nvidia").exits(2);
}

#[test]
fn a_target_with_only_hip_is_skipped_on_the_cpu_and_an_error_by_name() {
    let manifest = "[bin.gpu]\nsources = \"gpu.hip\"\ndeps = \"hipcub\"\n[bin.plain]\nsources = \"main.c\"\n";
    let project = Project::new(manifest, &[("gpu.hip", MAIN), ("main.c", MAIN)]);
    project.hipgen("build").ok().says("warning: `hip.toml` names no `accel`").says("skips `bin.gpu`");
    project.ninja("gpu").exits(1).says("`bin.gpu` is not built: it has only HIP sources");
    project.hipgen("build gpu").exits(1).says("`bin.gpu` is not built");
    assert!(!project.hipgen("--accel none").ok().stderr.contains("warning"));
    project.replace("hip.toml", "\"gpu.hip\"\ndeps = \"hipcub\"", "\"main.c\"");
    project.hipgen("--accel gfx90a").ok().says("no target has a HIP source");
}

#[test]
fn a_build_folder_leaves_only_the_lock_in_the_source_tree() {
    let project = Project::new("[bin.app]\nsources = \"**/*.c\"\n", &[("src/main.c", MAIN)]);
    project.hipgen("-C src build -B ../../out --profile debug").ok();
    project.start("../out/cpu-debug/bin/app", "").ok();
    let mut names: Vec<_> =
        std::fs::read_dir(&project.root).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["hip.lock", "hip.toml", "src"]);
    project.hipgen("-C ../out build").ok().says("cpu-debug").says("no work to do");
    project.hipgen("-B ../out").ok().says("cpu-release");
}

#[test]
fn other_tools_files_are_left_alone() {
    let files = [("main.c", MAIN), ("build/CMakeCache.txt", "theirs"), ("build.ninja", "rule theirs\n")];
    let project = Project::new("[bin.app]\nsources = \"main.c\"\n", &files);
    project.hipgen("build").exits(1).says("hipgen did not write").says("-B DIR");
    assert_eq!(project.read("build.ninja"), "rule theirs\n");
    project.remove("build.ninja");
    project.hipgen("build --profile debug").ok();
    project.hipgen("clean").ok();
    assert_eq!(std::fs::read_dir(project.path("build")).unwrap().count(), 1);
    project.ninja("").ok();
    project.start("build/cpu-debug/bin/app", "").ok();
}

#[test]
fn a_command_too_long_for_the_shell_goes_through_a_file() {
    let defines: Vec<String> =
        (0..3000).map(|index| format!(r#"'M{index}="it is $5 \" #{index:040}"'"#)).collect();
    let manifest = format!("[bin.app]\nsources = \"main.c\"\ndefines = [{}]\n", defines.join(", "));
    let project =
        Project::new(&manifest, &[("main.c", "int puts(const char*);\nint main() { puts(M2999); }")]);
    assert_eq!(project.hipgen("run").ok().stdout, format!("it is $5 \" #{:040}\n", 2999));
}

#[test]
fn two_ninja_files_never_share_a_builds_folder() {
    let project = Project::new("[bin.app]\nsources = \"main.c\"\n", &[("main.c", MAIN)]);
    project.hipgen("").ok();
    project.hipgen("-B build").exits(1).says("belongs to another `build.ninja`");
    project.hipgen("clean").ok();
    project.hipgen("-B build").ok();
}
