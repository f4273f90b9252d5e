//! `hipgen new` and its templates.

use std::fs::File;
use std::io::{Read, Write};

use object::{Object, ObjectSection};
use rustix::pty::{self, OpenptFlags};

use crate::support::*;

const TEMPLATES: [&str; 5] = ["app", "library", "module", "python", "torch"];

/// A project made by `hipgen new` with `options`.
pub fn started(options: &str) -> Project {
    let project = Project::empty();
    project.hipgen(&format!("new . {options}")).ok();
    project
}

/// Builds with warnings as errors on all three platforms, and proves that the test can fail.
fn builds_and_tests(template: &str) -> Project {
    let project =
        started(&format!("--template {template} --name 3d-demo --accel '{AMD}, {NVIDIA}' --ci github"))
            .without_gpu();
    let build = project.hipgen("build --cell '*-strict'").ok();
    // That one is about the machine.
    let mut warnings = build.stderr.lines().filter(|line| line.contains("warning"));
    assert!(warnings.all(|line| line.contains("this machine's libstdc++")), "{}", build.stderr);
    let test = project.hipgen("test").ok().says("PASS cpu-strict/");
    for build in ["amd-strict", "nvidia-strict"] {
        assert!(test.stderr.contains(&format!("SKIP {build}/")), "{}", test.stderr);
    }
    project.replace("src/cpu/saxpy.cpp", "+ y[i]", "- y[i]");
    project.hipgen("test --cell cpu-strict").exits(1).says("FAIL cpu-strict/");
    project.replace("src/cpu/saxpy.cpp", "- y[i]", "+ y[i]");
    project
}

#[test]
fn the_app_template_builds_everywhere() {
    let run = builds_and_tests("app").hipgen("run").ok();
    assert_eq!(run.stdout, "3 * 2 + 1 = 7, 1000000 times on the CPU\n");
}

#[test]
fn an_optimised_nvidia_program_holds_its_fat_binary() {
    let project = started(&format!("--name app --accel {NVIDIA}"));
    project.build("");
    let program = project.bytes("build/nvidia-release/bin/app");
    let program = object::File::parse(&*program).unwrap();
    let fatbin = project.bytes("build/nvidia-release/obj/lib.compute/src/gpu/saxpy.hip.fatbin");
    assert!(program.section_by_name(".nv_fatbin").unwrap().data().unwrap() == fatbin);
}

#[test]
fn the_library_template_builds_everywhere() {
    assert!(builds_and_tests("library").exists("build/amd-strict/lib/lib3d-demo.so.0"));
}

#[test]
fn the_module_template_builds_everywhere() {
    let project = builds_and_tests("module");
    assert!(
        project.exists("build/amd-strict/bin/kernels.co")
            && project.exists("build/nvidia-strict/bin/kernels.co")
    );
}

#[test]
fn the_python_template_builds_everywhere() {
    assert!(builds_and_tests("python").exists("build/nvidia-strict/lib/_3d_demo.abi3.so"));
}

#[test]
fn a_project_may_have_the_name_of_a_part_of_its_template() {
    for (template, name) in
        [("app", "compute"), ("app", "test"), ("module", "hip"), ("library", "saxpy"), ("python", "python")]
    {
        let project = started(&format!("--template {template} --name {name} --accel {AMD}"));
        project.hipgen("").ok();
        project.ninja("-n all tests").ok().says("link");
    }
}

#[test]
fn the_project_is_named_after_its_folder_and_points_editors_at_the_schema() {
    let project = Project::empty();
    project.hipgen("new 'deep/my \"app\" $v2' --accel ' gfx90a, sm_90 '").ok().says("project `my-app-v2`");
    let read = |file: &str| project.read(&format!("deep/my \"app\" $v2/{file}"));
    let head = "#:schema ./hip.schema.json\n\n[project]\nname = \"my-app-v2\"\nversion = \"0.1.0\"\n\n\
        [build]\naccel = \"gfx90a, sm_90\"\n";
    assert!(read("hip.toml").starts_with(head), "{}", read("hip.toml"));
    assert_eq!(read("hip.schema.json"), project.hipgen("schema").ok().stdout);
}

#[test]
fn git_ignores_all_that_a_build_writes_but_the_lock() {
    let project = started("--accel none");
    project.git("init -q").ok();
    project.git("add .").ok();
    project.hipgen("build").ok();
    assert_eq!(project.git("ls-files --others --exclude-standard").ok().stdout, "hip.lock\n");
}

#[test]
fn nothing_is_overwritten_or_half_written() {
    let project = Project::empty();
    project.write("a/README.md", "mine");
    project.hipgen("new a --accel none").exits(1).says("will not overwrite").says("README.md");
    assert_eq!(project.read("a/README.md"), "mine");
    assert!(!project.exists("a/hip.toml"));

    // Only the last files find their folder taken.
    project.write("b/tests", "a file");
    project.hipgen("new b --accel none").exits(1).says("cannot create");
    assert_eq!(project.run("ls", "-A b").stdout, "tests\n");

    project.hipgen("new c --accel none").ok();
    project.hipgen("new c").exits(1).says("already has a `hip.toml`");
}

#[test]
fn a_wrong_command_line_writes_nothing() {
    let project = Project::empty().env("HIPGEN_MACHINE_ROOT", ".");
    let expected = "error: no GPU architecture was given\n |\n \
        = help: add `--accel 'gfx942, sm_90'`, or `--accel none` for the CPU alone\n";
    assert_eq!(project.hipgen("new a").exits(2).stderr, expected);
    project.hipgen("new a --accel hip").exits(2).says("architecture");
    project.hipgen("new a --accel native").exits(2).says("found no GPU");
    project.hipgen("new a --accel none --name 'a b'").exits(2).says("not a valid name");
    project.hipgen("new a --accel none --profile debug").exits(2).says("only `--accel`");
    assert!(!project.exists("a"));
}

/// Runs hipgen on a terminal where `typed` is waiting, and returns its status and the screen.
fn on_a_terminal(project: &Project, args: &str, typed: &str) -> (Option<i32>, String) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut near = File::from(pty::openpt(flags).unwrap());
    pty::unlockpt(&near).unwrap();
    let name = pty::ptsname(&near, Vec::new()).unwrap();
    let far = File::from(rustix::fs::open(name, flags.into(), rustix::fs::Mode::empty()).unwrap());
    near.write_all(typed.as_bytes()).unwrap();
    let status = project
        .command(HIPGEN, args)
        .stdin(far.try_clone().unwrap())
        .stderr(far.try_clone().unwrap())
        .status();
    (&far).write_all(b"<end>").unwrap();
    let mut screen = Vec::new();
    while !screen.ends_with(b"<end>") {
        let mut chunk = [0; 4096];
        let length = near.read(&mut chunk).unwrap();
        screen.extend(&chunk[..length]);
    }
    (status.unwrap().code(), String::from_utf8(screen).unwrap())
}

#[test]
fn a_terminal_is_asked_and_offered_this_machines_gpu() {
    let project = Project::empty().env("HIPGEN_MACHINE_ROOT", "machine");
    project.write(
        "machine/sys/class/kfd/kfd/topology/nodes/1/properties",
        "simd_count 4\ngfx_target_version 90402\n",
    );

    let (status, screen) = on_a_terminal(&project, "new offered", "\n");
    assert!(status == Some(0) && screen.contains("accel [gfx942]: "), "{screen}");
    assert!(project.read("offered/hip.toml").contains("accel = \"gfx942\"\n"));

    let (status, screen) = on_a_terminal(&project, "new retried", "hip+{\nsm_90\n");
    assert!(status == Some(0) && screen.contains("never closed"), "{screen}");
    assert!(project.read("retried/hip.toml").contains("accel = \"sm_90\"\n"));

    assert_eq!(on_a_terminal(&project, "new left", "\x04").0, Some(2));
    project.hipgen("new piped").exits(2).says("`--accel 'gfx942'`");
    assert!(!project.exists("left") && !project.exists("piped"));
}

#[test]
#[ignore = "needs check-jsonschema"]
fn each_manifest_fits_the_schema_beside_it() {
    for template in TEMPLATES {
        let project = started(&format!("--template {template} --accel {AMD} --ci gitlab"));
        let check = || project.run("check-jsonschema", "--schemafile hip.schema.json hip.toml");
        check().ok();
        project.replace("hip.toml", "install =", "instal =");
        check().exits(1).says("instal");
    }
}
