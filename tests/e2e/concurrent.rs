//! Runs that overlap with one another, with an edit, or with their own death.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::support::*;

const APP: &str = "build/cpu-release/bin/app";

/// Shell that says it has been reached, and goes on once the test opens the gate.
const GATE: &str = "touch ../reached; until [ -e ../open ]; do sleep .02; done";

/// Starts hipgen in a process group of its own.
fn spawn(project: &Project, args: &str) -> Child {
    project.command(HIPGEN, args).stderr(Stdio::piped()).process_group(0).spawn().unwrap()
}

fn finish(child: Child) -> Run {
    Run::from(child.wait_with_output().unwrap())
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(300), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn kill_group(project: &Project, mut child: Child) {
    project.run("/bin/sh", &format!("-c 'kill -s KILL -- -{}'", child.id())).ok();
    child.wait().unwrap();
}

/// Starts `second` while `first` is held at the gate, sees it wait, and lets both end.
fn overlap(project: &Project, first: &str, second: &str) -> (Run, Run) {
    let first = spawn(project, first);
    wait_until(|| project.exists("../reached"));

    let mut second = spawn(project, second);
    let mut line = String::new();
    BufReader::with_capacity(1, second.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    project.write("../open", "");
    assert_eq!(
        line,
        format!("waiting for another hipgen that is using `{}`\n", project.path("build").display())
    );

    (finish(first), finish(second))
}

/// `more` may use the generator `gate`.
fn gated(more: &str, files: &[(&str, &str)]) -> Project {
    let generator = "generate.gate = { command = ['sh', 'gate.sh', '${outputs}'], output = 'gate.h' }";
    let project = Project::new(&format!("{generator}\n{more}"), files);
    project.write("gate.sh", format!("{GATE}; touch $1"));
    project
}

#[test]
fn a_second_build_waits_and_no_header_is_forgotten() {
    let files = [("main.c", "#include \"n.h\"\nint main() { return N; }"), ("n.h", "#define N 1")];
    let project = gated("bin.app = { sources = 'main.c', deps = 'gate' }", &files);

    let (first, second) = overlap(&project, "build", "build");
    assert_eq!(first.ok().edges().len(), 3);
    assert_eq!(second.ok().edges(), [""; 0]);

    project.write("n.h", "#define N 2");
    project.hipgen("run").exits(2);
}

#[test]
fn each_of_two_cells_tests_its_own_new_program() {
    let manifest = "options.v = 'a'\nmatrix.options.v = ['a', 'b']\n\
                    test.t = { sources = 'main.c', defines = 'V_${options.v}', deps = 'gate' }";
    let project = gated(manifest, &[("main.c", MAIN), ("../open", "")]);
    project.hipgen("test --all-cells").ok();

    project.write("main.c", "int main() { return 1; }");
    ["../open", "../reached", "build/cpu-a/gen/gate/gate.h"].iter().for_each(|file| project.remove(file));
    let (first, second) = overlap(&project, "test --cell cpu-a", "test --cell cpu-b");
    first.exits(1).says("FAIL cpu-a/t");
    second.exits(1).says("FAIL cpu-b/t");
}

#[test]
fn clean_waits_for_a_build() {
    let project = gated("bin.app = { sources = 'main.c', deps = 'gate' }", &[("main.c", MAIN)]);
    let (build, clean) = overlap(&project, "build", "clean");
    build.ok();
    clean.ok().says("removed 1 build");
    assert!(!project.exists("build"));
}

#[test]
fn bare_ninja_does_not_test_a_selection_that_it_has_not_built() {
    let manifest = "options.v = 1\ntest.t = { sources = 'main.c', deps = 'gate' }";
    let project = gated(manifest, &[("main.c", MAIN)]);
    project.hipgen("").ok();

    let ninja =
        project.command(&*NINJA, "test").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| project.exists("../reached"));
    project.hipgen("-D v=2").ok();
    project.write("../open", "");
    finish(ninja).exits(1).says("another hipgen changed the selection");

    project.ninja("test").ok().says("1 passed");
}

#[test]
fn a_test_may_run_hipgen_in_its_own_project() {
    let manifest = "bin.app.sources = 'main.c'\ntest.t = { run = 'app', launcher = ['sh', 'again.sh'] }";
    let project =
        Project::new(manifest, &[("main.c", MAIN), ("again.sh", &format!("exec {HIPGEN:?} build"))]);
    project.hipgen("test").ok().says("1 passed");
}

/// Runs `edit` after hipgen has read the manifest and the globs, while it waits for git.
fn edit_during_generation(sources: &str, edit: impl Fn(&Project)) -> Project {
    let manifest = format!(
        "lib.first.sources = '{sources}*.c'\n\
         bin.app = {{ sources = 'app/main.c', deps = 'first', defines = ['N=1', 'V=${{git.describe}}'] }}"
    );
    let main = "int value(void);\nint main() { return N + value(); }";
    let weak = "__attribute__((weak)) int value(void) { return 0; }";
    let project = Project::new(&manifest, &[("app/main.c", main), (&format!("{sources}weak.c"), weak)]);
    project.script("../bin/git", &format!("{GATE}; [ $1 = describe ] && echo 1"));
    let path = format!("{}:{}", project.path("../bin").display(), std::env::var("PATH").unwrap());
    let project = project.env("PATH", path);

    let hipgen = spawn(&project, "");
    wait_until(|| project.exists("../reached"));
    edit(&project);
    project.write("../open", "");
    finish(hipgen).ok();

    project.ninja("").ok();
    assert_eq!(project.ninja("").ok().stdout, "ninja: no work to do.\n");
    project
}

#[test]
fn a_source_that_is_added_while_hipgen_runs_is_built() {
    // hipgen writes in the top folder too.
    for folder in ["src/", ""] {
        let add =
            |project: &Project| project.write(&format!("{folder}a.c"), "int value(void) { return 10; }");
        edit_during_generation(folder, add).start(APP, "").exits(11);
    }
}

#[test]
fn a_manifest_that_is_edited_while_hipgen_runs_is_read_again() {
    let edit = |project: &Project| project.replace("hip.toml", "N=1", "N=2");
    edit_during_generation("src/", edit).start(APP, "").exits(2);
}

#[test]
fn what_a_killed_build_wrote_is_not_trusted() {
    let manifest = "options.n = 1\n\
                    generate.g = { command = ['sh', 'g.sh', '${options.n}', '${outputs}'], output = 'g.h' }";
    let project = Project::new(manifest, &[("g.sh", &format!("echo $1 > $2; [ $1 = 1 ] || {{ {GATE}; }}"))]);
    let header = "build/cpu-release/gen/g/g.h";
    project.hipgen("build -D n=1").ok();
    project.tick();

    let build = spawn(&project, "build -D n=2");
    wait_until(|| project.exists("../reached"));
    kill_group(&project, build);
    project.write("../open", "");
    assert_eq!(project.read(header), "2\n");

    project.hipgen("build -D n=1").ok();
    assert_eq!(project.read(header), "1\n");
}

#[test]
fn a_test_and_its_children_end_when_hipgen_is_killed() {
    let manifest = "bin.app.sources = 'main.c'\ntest.t = { run = 'app', launcher = ['sh', 'hang.sh'] }";
    let hang = "trap '' TERM; sleep 600 & echo $! > ../pid.new; mv ../pid.new ../pid; wait";
    let project = Project::new(manifest, &[("main.c", MAIN), ("hang.sh", hang)]);

    let test = spawn(&project, "test");
    wait_until(|| project.exists("../pid"));
    kill_group(&project, test);

    // A process that has ended has no command line, even before it is reaped.
    let command_line = format!("/proc/{}/cmdline", project.read("../pid").trim());
    wait_until(|| std::fs::read(&command_line).unwrap_or_default().is_empty());
}
