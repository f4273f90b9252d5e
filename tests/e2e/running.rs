//! Which build runs, what it runs under, and what a command says of the recorded selection.

use snapbox::str;

use crate::errors::says;
use crate::support::*;

const ECHO: &str = "#include <stdio.h>
int main(int count, char** words) { for (int i = 1; i < count; i++) printf(\"<%s>\", words[i]); puts(PLATFORM); }\n";

fn project(keys: &str) -> Project {
    let targets = "defaults.defines = 'PLATFORM=\"${platform}\"'\nbin.echo.sources = 'echo.c'\n\
                   test.one = { run = 'echo', args = 'own' }\ntest.two.run = 'echo'\n";
    Project::new(&format!("{keys}\n{targets}"), &[("echo.c", ECHO)]).without_gpu()
}

#[test]
fn the_build_for_this_machines_gpu_runs() {
    let project = project("matrix.accel = { a = 'none', b = 'gfx1100', c = 'gfx90a' }");
    project.hipgen("run --all-cells").ok().says("running build/a/bin/echo");

    let node = "simd_count 416\ngfx_target_version 90010\ndrm_render_minor 128\n";
    project.write("../sys/class/kfd/kfd/topology/nodes/1/properties", node);
    project.hipgen("run").ok().says("running build/a/bin/echo");
    ["../dev/kfd", "../dev/dri/renderD128"].iter().for_each(|device| project.write(device, ""));
    assert_eq!(project.hipgen("run").ok().says("running build/c/bin/echo").stdout, "amd\n");
}

#[test]
fn programs_and_tests_take_a_wrapper_and_arguments() {
    let project = project("");
    assert_eq!(project.hipgen("test --list").ok().stdout, "one\ntwo\n");
    assert!(!project.exists("build/cpu-release/bin/echo"));

    project.script("tools/timer", "printf '%s:' \"$1\"; shift; exec \"$@\"");
    assert_eq!(project.hipgen("run --wrap \"tools/timer 'a b'\" -- c").ok().stdout, "a b:<c>cpu\n");
    project.hipgen("test one --wrap 'tools/timer t' -- --more").ok().says("t:<own><--more>cpu");
    project.hipgen("test --wrap false").exits(1).says("0 passed, 2 failed");
    project.script("tools/compute-sanitizer", "exit 0");
    project.hipgen("test --wrap tools/compute-sanitizer").exits(2).says("checks only builds for NVIDIA");
    project.script("tools/gdb", "exit 0");
    project.hipgen("test --wrap tools/gdb").exits(2).says("write `--wrap 'gdb -batch -ex run -ex bt'`");
    project.hipgen("run --wrap absent-profiler").exits(1).says("there is no program `absent-profiler`");
    project.hipgen("run --wrap compute-sanitizer").exits(2).says("checks only builds for NVIDIA");
}

#[test]
fn compute_sanitizer_is_fetched_and_not_locked() {
    let project = project("build.accel = 'MI250, H100'\ntest.device = { run = 'echo', gpu = true }");
    project.hipgen("run --wrap 'compute-sanitizer --version'").ok().says("Compute Sanitizer");

    let run = project.hipgen("test --wrap compute-sanitizer").ok().says("PASS nvidia-release/one");
    run.says("SKIP amd-release/device (`compute-sanitizer` checks only builds for NVIDIA)");
    assert!(!project.read("hip.lock").contains("sanitizer"));
}

#[test]
fn a_recorded_selection_is_named_and_gives_no_false_green() {
    let project = project("build.accel = 'gfx90a'\noptions = { n = 1, m = 1 }");
    project.hipgen("test --accel none -D n=2 -D m=2").ok();
    says(
        &project.hipgen("test --require-gpu").exits(1),
        str![[r#"
note: using the recorded selection `--accel none -D n=2 -D m=2`
cpu-release: cpu, clang [..]
error: `--require-gpu` is given, and no selected build is for a GPU
 |
 = note: the recorded selection is `--accel none -D n=2 -D m=2`
 = help: run `hipgen` to return to the manifest's builds, or give `--accel`

"#]],
    );

    project.hipgen("--accel none -D n=3").ok().says("note: this selection drops the recorded `-D m=2`\n");
    project.hipgen("").ok().says("drops the recorded `--accel none -D n=3`");
    assert!(!project.hipgen("test --list").ok().stderr.contains("recorded"));
}
