//! Cells: their names, the edges that they share, and the table of their results.

use serde_json::{Value, json};

use crate::support::*;

const WIDE: &str = r#"
[options]
precision = { default = "double", values = ["single", "double"] }
fast = false

[matrix]
accel = { both = "gfx90a, sm_90", cpu = "none" }
profile = ["release", "debug"]
compiler = ["clang", "nvcc"]
options.precision = ["single"]
options.fast = [true, false]
payloads.llvm = ["21"]
exclude = [{ accel = "both", profile = "debug" }, { accel = ["cpu", "both-nvidia"], options.fast = true }]
runners = { both-nvidia = "gpu-h100" }
"#;

fn listed(project: &Project, options: &str) -> Vec<Value> {
    serde_json::from_str(&project.hipgen(&format!("matrix --format json {options}")).ok().stdout).unwrap()
}

#[test]
fn cells_are_listed_with_no_download_and_no_file() {
    let project = Project::new(WIDE, &[]).env("HIPGEN_HOME", "store").env("HIP_PLATFORM", "amd");
    snapbox::assert_data_eq!(
        project.hipgen("matrix").ok().stdout,
        snapbox::str![[r#"
cell                                             platform  profile  accel              runner
both-amd-release-single-fast-llvm21              amd       release  hip+{gfx90a}
both-amd-release-single-no-fast-llvm21           amd       release  hip+{gfx90a}
both-nvidia-release-clang-single-no-fast-llvm21  nvidia    release  hip, cuda+{sm_90}  gpu-h100
both-nvidia-release-nvcc-single-no-fast-llvm21   nvidia    release  hip, cuda+{sm_90}  gpu-h100
cpu-debug-single-no-fast-llvm21                  cpu       debug    none
cpu-release-single-no-fast-llvm21                cpu       release  none

"#]]
    );

    let mut cell = listed(&project, "--cell '*nvcc*'").remove(0);
    let toolchain = cell["toolchain"].take();
    let expected = json!({
        "name": "both-nvidia-release-nvcc-single-no-fast-llvm21", "platform": "nvidia",
        "accel": "hip, cuda+{sm_90}", "archs": ["sm_90"], "profile": "release", "compiler": "nvcc",
        "options": {"fast": false, "precision": "single"}, "toolchain": null, "runner": "gpu-h100",
    });
    assert_eq!(cell, expected);
    let on_amd = listed(&project, "--platform amd");
    assert!(on_amd[0]["toolchain"] == on_amd[1]["toolchain"] && on_amd[0]["toolchain"] != toolchain);

    let github = project.hipgen("matrix --format github").ok().stdout;
    assert_eq!(github, format!("{}\n", json!({"include": listed(&project, "")})));
    assert_eq!(project.run("ls", "-A").stdout, "hip.toml\n");
}

#[test]
fn a_wrong_matrix_or_choice_is_explained() {
    let with = |matrix: &str| Project::new(&format!("[options]\nn = 1\n[matrix]\n{matrix}\n"), &[]);
    let mistakes = [
        ("profile = ['debug', 'debug']", "two cells are called `cpu-debug`"),
        ("accel = { 'a b' = 'none', a_b = 'none' }", "two cells are called `a_b`"),
        ("profile = ['debgu']", "did you mean `debug`?"),
        ("options.m = [1]", "unknown option `m`"),
        ("options.n = []", "no values"),
        ("options.n = ['x']", "takes an integer"),
        ("payloads.lvm = ['21']", "did you mean `llvm`?"),
        ("compiler = ['gcc']", "unknown compiler `gcc`"),
        ("exclude = [{ profile = 'debug' }]", "no cell has `debug`"),
        ("exclude = [{ accel = 'cpu' }]", "`exclude` leaves no cell"),
        ("runners = { cpo = 'x' }", "did you mean `cpu`?"),
    ];
    for (matrix, message) in mistakes {
        with(matrix).hipgen("matrix").exits(1).says(message).says("hip.toml:4");
    }
    let project = with("profile = ['debug']");
    project.hipgen("--cell cpu-debog").exits(2).says("did you mean `cpu-debug`?");
    project.hipgen("--all-cells --profile release").exits(2).says("`--profile` would change");
    Project::new("", &[]).hipgen("matrix").exits(2).says("add a `[matrix]`");
    let numbers: Vec<u32> = (0..257).collect();
    with(&format!("options.n = {numbers:?}")).hipgen("matrix --format github").exits(1).says("at most 256");
}

fn overlapping(accels: &str) -> Project {
    let manifest = format!(
        "[matrix]\naccel = {accels}\nprofile = ['devel']\n\
         [lib.k]\nsources = ['k.hip']\n[bin.app]\nsources = ['main.cpp']\ndeps = ['k']\n"
    );
    let kernel = "#include <hip/hip_runtime.h>\n\
        __global__ void k(int* x) { *x = 1; }\nvoid launch() { k<<<1, 1>>>(nullptr); }\n";
    Project::new(&manifest, &[("k.hip", kernel), ("main.cpp", "void launch();\nint main() { launch(); }\n")])
}

#[test]
fn shared_edges_run_once_and_a_cell_alone_is_the_same_bytes() {
    let accels = "{ a1 = 'gfx90a', a2 = 'gfx90a, gfx942', n1 = 'sm_90', n2 = 'sm_80, sm_90' }";
    let project = overlapping(accels);
    let ran = project.build("--all-cells");
    let count = |end: &str| ran.iter().filter(|output| output.ends_with(end)).count();
    let passes = ["main.cpp.o", "gfx90a.co", "gfx942.co", "sm_80.cubin", "sm_90.cubin", "k.hip.host.o"];
    // Plain C++ that uses a HIP library sees the platform's macro, so it is compiled once for each.
    assert_eq!(passes.map(count), [2, 1, 1, 1, 1, 1], "{ran:#?}");
    assert!(ran.iter().all(|output| !output.ends_with("a2-devel/obj/lib.k/k.hip.o")), "{ran:#?}");
    assert_eq!(count("bin/app"), 4);

    // These two took their shared objects from other cells' folders.
    let files =
        |cell: &str| ["bin/app", "lib/libk.a"].map(|file| project.bytes(&format!("build/{cell}/{file}")));
    for (cell, together) in ["a2-devel", "n2-devel"].map(|cell| (cell, files(cell))) {
        project.hipgen("clean").ok();
        let ran = project.build(&format!("--cell {cell}"));
        assert!(ran.contains(&format!("build/{cell}/obj/bin.app/main.cpp.o")), "{ran:#?}");
        assert!(files(cell) == together, "{cell} differs");
    }
}

const VARIANTS: &str = r#"
[options]
variant = "good"

[matrix]
options.variant = ["broken", "good", "wrong"]

[lib.answer]
sources = ["answer.c"]
defines = ["VARIANT_${options.variant}"]

[bin.extra]
if = 'variant = "good"'
sources = ["check.c"]
deps = ["answer"]

[test.check]
sources = ["check.c"]
deps = ["answer"]
"#;

fn variants() -> Project {
    let answer = "#if defined VARIANT_good\nint answer = 0;\n#elif defined VARIANT_wrong\nint answer = 1;\n\
        #else\n#error broken\n#endif\n";
    Project::new(
        VARIANTS,
        &[("answer.c", answer), ("check.c", "extern int answer;\nint main() { return answer; }\n")],
    )
}

fn table(run: &Run) -> &str {
    &run.stderr[run.stderr.rfind("\ncell ").unwrap_or_else(|| panic!("no table in:\n{}", run.stderr)) + 1..]
}

#[test]
fn a_build_goes_on_after_a_failure_and_ends_with_a_table() {
    let project = variants();
    let run = project.hipgen("build --all-cells -j1").exits(1);
    assert_eq!(table(&run), "cell        build\ncpu-broken  FAILED\ncpu-good    ok\ncpu-wrong   ok\n");
    let run = project.hipgen("build extra").ok();
    assert_eq!(table(&run), "cell        build\ncpu-broken  skipped\ncpu-good    ok\ncpu-wrong   skipped\n");

    // The one edge that fails is in the first cell's folder, and all three need it.
    project.replace("answer.c", "#error broken", "int answer;");
    project.append("check.c", "#error shared\n");
    let run = project.hipgen("build tests").exits(1);
    assert_eq!(
        table(&run),
        "cell        build\ncpu-broken  FAILED\ncpu-good    FAILED\ncpu-wrong   FAILED\n"
    );
}

#[test]
fn tests_run_in_every_cell_that_builds() {
    let project = variants();
    let run = project.hipgen("test --all-cells -j1 --junit junit.xml").exits(1);
    let expected = "\
        cell        build    tests\n\
        cpu-broken  FAILED   not run\n\
        cpu-good    ok       1 passed, 0 failed, 0 skipped\n\
        cpu-wrong   ok       0 passed, 1 failed, 0 skipped\n";
    assert_eq!(table(&run), expected);
    assert!(project.read("junit.xml").contains("<testsuites tests=\"3\" skipped=\"0\" failures=\"2\""));
    project.hipgen("test --cell cpu-good --cell cpu-broken").exits(1);
    project.hipgen("test --cell cpu-good").ok();
}

#[test]
fn one_lock_serves_every_cell() {
    let project = overlapping("{ amd = 'gfx90a', nvidia = 'sm_90' }");
    project.hipgen("--accel none").ok();
    let lock = project.read("hip.lock");
    for cell in ["amd-devel", "nvidia-devel"] {
        project.hipgen(&format!("--locked --cell {cell}")).ok();
    }
    assert_eq!(project.read("hip.lock"), lock);
}

#[test]
fn a_compile_that_holds_its_own_path_is_not_shared() {
    let manifest = "options.v = 1\nmatrix.options.v = [1, 2]\n\
                    bin.a = { sources = 'main.c', flags = '--coverage', link-flags = '--coverage' }";
    let project = Project::new(manifest, &[("main.c", MAIN)]);
    project.build("--cell cpu-2");
    let alone = project.bytes("build/cpu-2/bin/a");

    project.build("--all-cells");
    assert!(project.bytes("build/cpu-2/bin/a") == alone);
    project.start("build/cpu-2/bin/a", "").ok();
    assert!(project.exists("build/cpu-2/obj/bin.a/main.c.gcda"));
    assert!(!project.exists("build/cpu-1/obj/bin.a/main.c.gcda"));
}
