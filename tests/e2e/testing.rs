//! `hipgen test` and `ninja test`.

use crate::support::*;

/// Tests that run `script` in a shell, with a built program's path as `$0`.
pub fn scripts(tests: &[(&str, &str, &str)]) -> Project {
    let table = |(name, script, keys): &(&str, &str, &str)| {
        format!("[test.{name}]\nrun = \"tool\"\nlauncher = [\"sh\", \"-c\", '{script}']\n{keys}\n")
    };
    let tests: String = tests.iter().map(table).collect();
    Project::new(&format!("{tests}[bin.tool]\nsources = [\"main.c\"]\n"), &[("main.c", MAIN)])
}

/// The report's lines without their times, sorted.
fn verdicts(run: &Run) -> Vec<String> {
    let time = regex::Regex::new(r"(; | \()[0-9.]+ s\)$").unwrap();
    let lines = run.stdout.lines().chain(run.stderr.lines());
    let lines = lines.filter(|line| ["PASS ", "FAIL ", "SKIP "].iter().any(|word| line.starts_with(word)));
    let mut lines: Vec<_> =
        lines.map(|line| time.replace(line, "").trim_end_matches(')').to_owned()).collect();
    lines.sort();
    lines
}

#[test]
fn each_way_to_end_has_its_verdict_in_the_report_and_in_junit() {
    let project = scripts(&[
        ("good", "echo quiet; $0", "pass = '^quiet$'"),
        ("status", "echo \"<loud>\" >&2; exit 3", ""),
        ("signal", "kill -SEGV $$", ""),
        ("skips", "exit 77", ""),
        ("unmatched", "echo no", "pass = 'yes'"),
        ("matched", "echo yes, NaN", "pass = 'yes'\nfail = 'NaN'"),
        ("says-yes-and-fails", "echo yes; exit 1", "pass = 'yes'"),
        ("hangs", "sleep 1000", "timeout = 0.2"),
    ]);
    let run = project.hipgen("test --junit out/junit.xml").exits(1).says("    <loud>\n");
    let expected = [
        "FAIL cpu-release/hangs (timed out after 0.2 s",
        "FAIL cpu-release/matched (the output matches `NaN`",
        "FAIL cpu-release/says-yes-and-fails (exit status: 1",
        "FAIL cpu-release/signal (signal: 11 (SIGSEGV",
        "FAIL cpu-release/status (exit status: 3",
        "FAIL cpu-release/unmatched (the output does not match `yes`",
        "PASS cpu-release/good",
        "SKIP cpu-release/skips (exit status: 77",
    ];
    let found = verdicts(&run);
    assert!(
        found.len() == 8 && found.iter().zip(expected).all(|(line, start)| line.starts_with(start)),
        "{found:#?}"
    );
    assert!(run.stderr.ends_with("1 passed, 6 failed, 1 skipped\n") && !run.stderr.contains("quiet"));
    assert_eq!(run.stdout, "");
    let junit = project.read("out/junit.xml");
    assert!(junit.contains(r#"<testsuite name="cpu-release" tests="8" skipped="1" errors="0" failures="6""#));
    assert!(junit.contains("<failure message=\"exit status: 3\"/>\n            <system-out>&lt;loud&gt;"));

    assert_eq!(verdicts(&project.ninja("test").exits(1)), found);
    assert_eq!(verdicts(&project.hipgen("test good 'sk*'").ok()), found[6..]);
    project.hipgen("test god").exits(2).says("did you mean `good`?");
    project.write("main.c", "not C");
    project.hipgen("test --junit out/junit.xml").exits(1);
    assert!(!project.exists("out/junit.xml"));
}

#[test]
fn tests_run_side_by_side() {
    // Opening a named pipe waits for its other end.
    let project = scripts(&[("reads", "cat pipe", "pass = 'hello'"), ("writes", "echo hello > pipe", "")]);
    project.run("mkfifo", "pipe").ok();
    project.hipgen("test -j2").ok().says("2 passed");
}

#[test]
fn nothing_that_a_test_starts_outlives_it() {
    let project = scripts(&[("leaves", "exec 9> lock; flock 9; sleep 1000 &", "")]);
    project.hipgen("test").ok();
    project.run("flock", "--timeout 60 lock true").ok();
}

#[test]
fn a_test_gets_its_arguments_environment_and_folder() {
    let manifest = r#"
        [test.own]
        sources = ["test.c"]
        args = ["a b", "$HOME"]
        env = { MODE = "${profile}" }
        cwd = "data"
        launcher = ["../wrap"]
        pass = '^wrapped\na b\|\$HOME\|release\|found$'
    "#;
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        int main(int, char** v) { printf("%s|%s|%s|%s\n", v[1], v[2], getenv("MODE"), fopen("in", "r") ? "found" : ""); }"#;
    let project = Project::new(
        manifest,
        &[("test.c", source), ("data/in", ""), ("wrap", "#!/bin/sh\necho wrapped\n\"$@\"\n")],
    );
    project.run("chmod", "+x wrap").ok();
    project.hipgen("-B ../out").ok();
    project.ninja("-C ../out test").ok().says("1 passed");
    project.remove("wrap");
    project.hipgen("test -B ../out").exits(1).says("cannot run `");
}

#[test]
fn a_gpu_test_runs_only_with_a_usable_gpu_of_its_platform() {
    let manifest = r#"
        build.accel = "gfx90a"
        lib.kernel.sources = ["kernel.hip"]
        test.device = { sources = ["main.c"], deps = ["kernel"] }
        test.host.sources = ["main.c"]
        test.shy = { sources = ["skip.c"], gpu = true }
    "#;
    let files = [("kernel.hip", "int none;"), ("main.c", MAIN), ("skip.c", "int main() { return 77; }")];
    let project = Project::new(manifest, &files);
    let machine = project.path("../machine");
    let project = project.env("HIPGEN_MACHINE_ROOT", machine);
    project
        .hipgen("test")
        .ok()
        .says("SKIP amd-release/device (no usable AMD GPU)")
        .says("1 passed, 0 failed, 2 skipped");
    project.hipgen("test --require-gpu").exits(1).says("1 passed, 2 failed, 0 skipped");
    project.hipgen("test --require-gpu host").ok().says("no selected test uses a GPU");

    let node = "simd_count 416\ngfx_target_version 90010\ndrm_render_minor 128\n";
    project.write("../machine/sys/class/kfd/kfd/topology/nodes/1/properties", node);
    project.hipgen("test device").ok().says("no usable AMD GPU: `/dev/kfd` is missing");
    project.write("../machine/dev/kfd", "");
    project.write("../machine/dev/dri/renderD128", "");
    project.hipgen("test").ok().says("PASS amd-release/device").says("2 passed, 0 failed, 1 skipped");
    project.hipgen("test --require-gpu").exits(1).says("FAIL amd-release/shy (it skipped itself");
}

#[test]
fn a_test_that_the_build_leaves_out_is_reported() {
    let project = Project::new("test.device.sources = [\"a.hip\"]\n", &[("a.hip", MAIN)]);
    project.hipgen("test --accel none").ok().says("SKIP cpu-release/device (it has only HIP sources)");
    project.hipgen("test device").exits(1).says("`test.device` is not built");
}

#[test]
fn undefined_behaviour_fails_a_sanitized_test() {
    let source = "int main(int count, char** words) { volatile int most = 2147483647; most += count; }\n";
    let project = Project::new("test.sum.sources = 'sum.c'\n", &[("sum.c", source)]);
    project.hipgen("test --profile sanitize").exits(1).says("signed integer overflow");
    project.env("UBSAN_OPTIONS", "halt_on_error=0").env("ASAN_OPTIONS", "detect_leaks=0").hipgen("test").ok();
}
