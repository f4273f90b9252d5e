//! What `hipgen test` does with its own output, memory and signals.

use std::os::unix::fs::{FileTypeExt, symlink};

use crate::support::*;
use crate::testing::scripts;

/// Runs a shell's line, in which `$0` is hipgen.
fn shell(project: &Project, line: &str) -> Run {
    Run::of(project.command("sh", "-c").args([line, HIPGEN]))
}

#[test]
fn a_report_is_written_through_a_stream_a_pipe_or_a_link() {
    // The test prints a colour, a control character and one that XML has no room for.
    let project = scripts(&[("good", r#"printf "\033[1ma\001\357\277\277""#, "")]);
    let is_report = |text: &str| text.starts_with("<?xml") && text.contains("<system-out>a\u{fffd}<");
    symlink("/proc/self/fd/1", project.path("stdout")).unwrap();
    assert!(is_report(&project.hipgen("test --junit stdout").ok().stdout));

    shell(&project, r#"echo earlier > log; "$0" test --junit stdout >> log"#).ok();
    assert!(is_report(project.read("log").strip_prefix("earlier\n").unwrap()));
    assert!(project.path("stdout").is_symlink());

    let piped = shell(&project, r#"mkfifo pipe; timeout 60 cat pipe & "$0" test --junit pipe; wait"#);
    assert!(is_report(&piped.stdout));
    assert!(project.path("pipe").metadata().unwrap().file_type().is_fifo());

    symlink("log", project.path("link")).unwrap();
    project.hipgen("test --junit link").ok();
    assert!(is_report(&project.read("log")) && project.path("link").is_symlink());
}

#[test]
fn a_long_output_is_judged_whole_and_never_held_in_memory() {
    let grow = |size: &str| format!("truncate -s {size} /dev/stdout");
    let long = format!("{}; echo middle >> /dev/stdout; {}", grow("1M"), grow("600M"));
    let project =
        scripts(&[("long", &long, "pass = 'middle'"), ("peak", "grep VmHWM /proc/$PPID/status", "")]);

    let run = project.hipgen("test -j1 -v").ok().says("[628621312 bytes left out]");
    let peak = run.stderr.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    assert!(peak.parse::<u32>().unwrap() < 200_000, "{peak} kB");
}

#[test]
fn a_signal_ends_the_tests_and_then_hipgen_unless_it_is_ignored() {
    let project = scripts(&[
        ("term", "exec 9> lock; flock 9; kill -TERM $PPID; sleep 1000", ""),
        ("hup", "kill -HUP $PPID; sleep 0.3", ""),
    ]);
    shell(&project, r#""$0" test term; echo "status $?""#).says("(interrupted").says("status 143");
    project.run("flock", "--timeout 60 lock true").ok();

    shell(&project, r#"trap "" HUP; exec "$0" test hup"#).ok().says("1 passed");
}
