//! `hipgen doctor` and `--accel native`, on copies of the files that drivers publish.

use serde_json::{Value, json};
use snapbox::{assert_data_eq, str};

use crate::support::{MAIN, Project};

const NODES: &str = "../machine/sys/class/kfd/kfd/topology/nodes";

/// Enough of the driver's API to describe one H100. `DRIVER` is the CUDA version that it knows.
const LIBCUDA: &str = r#"#include <string.h>
int cuInit(unsigned flags) { return STATUS; }
int cuDriverGetVersion(int* version) { *version = DRIVER; return 0; }
int cuDeviceGetCount(int* count) { *count = COUNT; return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char* name, int length, int device) { strcpy(name, "H100"); return 0; }
int cuDeviceGetAttribute(int* value, int attribute, int device) { *value = attribute == 75 ? 9 : 0; return 0; }
"#;

/// A project on a machine with no GPU, whatever the real one has.
fn project(accel: &str) -> Project {
    let manifest = format!("[build]\naccel = {accel}\n[bin.a]\nsources = [\"a.hip\"]\n");
    let project = Project::new(&manifest, &[("a.hip", MAIN), ("../machine/libcuda.c", LIBCUDA)]);
    nvidia_driver(&project, "-DSTATUS=0 -DCOUNT=0 -DDRIVER=13000");
    let machine = project.path("../machine");
    project.env("HIPGEN_MACHINE_ROOT", &machine).env("LD_LIBRARY_PATH", &machine)
}

fn nvidia_driver(project: &Project, macros: &str) {
    project
        .run("cc", &format!("-shared -fPIC {macros} ../machine/libcuda.c -o ../machine/libcuda.so.1"))
        .ok();
}

fn with_h100(project: Project, cuda: u32) -> Project {
    nvidia_driver(&project, &format!("-DSTATUS=0 -DCOUNT=1 -DDRIVER={cuda}"));
    project
}

fn with_mi210(project: Project) -> Project {
    project
        .write(&format!("{NODES}/0/properties"), "cpu_cores_count 64\nsimd_count 0\ngfx_target_version 0\n");
    project.write(
        &format!("{NODES}/1/properties"),
        "cpu_cores_count 0\nsimd_count 416\nsimd_id_base 2147487744\nwave_front_size 64\n\
        gfx_target_version 90010\nvendor_id 4098\ndevice_id 29711\ndrm_render_minor 128\ncapability 746037888\n",
    );
    project.write(&format!("{NODES}/1/name"), "aldebaran\n");
    project.write("../machine/sys/module/amdgpu/version", "6.10.5\n");
    project.write("../machine/dev/kfd", "");
    project.write("../machine/dev/dri/renderD128", "");
    project
}

fn report(project: &Project, args: &str) -> Value {
    serde_json::from_str(&project.hipgen(&format!("doctor --json {args}")).ok().stdout).unwrap()
}

#[test]
fn native_is_resolved_once_to_real_names() {
    let project = project("\"sm_80\"");
    project.hipgen("--accel native").exits(1).says("found no GPU");
    let project = with_mi210(project);
    project.hipgen("--accel native").ok();
    assert_eq!(project.json("build/amd-release/facts.json")["archs"], json!(["gfx90a"]));

    project.remove(&format!("{NODES}/1/properties"));
    project.append("hip.toml", "version = \"2\"\n");
    project.ninja("build.ninja").ok().says("ran: hipgen");
    assert!(project.read("build.ninja").contains("-target-cpu gfx90a"));
}

#[test]
fn a_build_with_no_code_for_the_gpu_gets_the_line_to_change() {
    let on_h100 = || with_h100(project("[\"gfx942\", \"cuda12.9+{sm_80}\"]"), 13000);
    let project = on_h100();
    // Debian's index is of no use without a program that checks its signature.
    project.run("sh", "-c 'ln -s \"$(command -v gpgv || command -v sqv)\" ../machine'").ok();
    let (store, path) = (project.path("../store"), project.path("../machine"));
    let project = project.env("HIPGEN_HOME", store).env("PATH", path);
    assert_data_eq!(
        project.hipgen("doctor").ok().stdout,
        str![[r#"
GPU     H100 (sm_90), this user can open it
driver  NVIDIA of no stated version, for CUDA 13.0
store   [..]/store, 0 payloads
lock    there is no hip.lock yet; `hipgen` writes it
ninja   not on PATH; `hipgen build` fetches one
build   amd-release cannot run here
        no AMD GPU is found
        fix: this machine's GPU is for the build of `--platform nvidia`
build   nvidia-release cannot run here
        H100 (sm_90): the build has code for sm_80 only, and no PTX
        fix: change line 2 of hip.toml to: accel = "hip+{gfx942}, hip, cuda12.9+{sm_80,sm_90}"

"#]]
    );
    assert!(!project.exists("../store") && !project.exists("hip.lock"));

    let project = on_h100();
    let fix = report(&project, "")["builds"][1]["fixes"][0].as_str().unwrap().to_owned();
    project.replace(
        "hip.toml",
        "accel = [\"gfx942\", \"cuda12.9+{sm_80}\"]",
        fix.split_once("to: ").unwrap().1,
    );
    assert_eq!(report(&project, "")["builds"][1]["runs"], true);
}

#[test]
fn the_driver_must_be_new_enough_for_the_ptx_and_the_runtime() {
    let project = with_h100(project("\"sm_80 ptx>=80\""), 13000);
    project.hipgen("doctor").says("can run here").says("compiles the PTX for compute_80");
    let project = with_h100(project, 12020);
    project
        .hipgen("doctor")
        .says("a driver for CUDA 12.2 cannot read that of CUDA 12.9")
        .says("{sm_80,sm_90}");
    project
        .hipgen("doctor --accel 'cuda13+{sm_90}'")
        .says("or run `hipgen --accel \"hip, cuda12.2+{sm_90}\"`");
    nvidia_driver(&project, "-DSTATUS=803 -DCOUNT=1 -DDRIVER=13000");
    project.hipgen("doctor").says("cannot run here").says("its library and kernel module differ");
}

#[test]
fn an_amd_gpu_is_read_from_the_kernels_topology() {
    let project = with_mi210(project("\"gfx1100\""));
    let found = report(&project, "");
    let gpu =
        json!({"vendor": "amd", "arch": "gfx90a", "name": "aldebaran", "usable": true, "sramecc": true});
    assert_eq!(found["gpus"], json!([gpu]));
    assert_eq!(found["drivers"][0]["version"], "6.10.5");
    assert_eq!(
        found["builds"][0]["fixes"],
        json!(["change line 2 of hip.toml to: accel = \"hip+{gfx1100,gfx90a}\""])
    );
    assert_eq!(report(&project, "--accel native")["builds"][0]["runs"], true);

    project.remove("../machine/dev/kfd");
    assert_eq!(report(&project, "--accel native")["builds"][0]["runs"], false);
    project.hipgen("doctor").says("`/dev/kfd` is missing").says("--device /dev/kfd");
}

#[test]
fn it_reports_the_lock_and_ninja_and_works_outside_a_project() {
    let project = project("\"gfx90a\"");
    project.hipgen("").ok();
    assert_eq!(report(&project, "")["lock"]["state"], "current");
    project.append("hip.toml", "[payloads]\nllvm = \"20\"\n");
    project.script("../bin/ninja", "echo 1.8.2");
    let bin = project.path("../bin");
    let project = project.env("PATH", bin);
    project
        .hipgen("doctor")
        .says("hip.lock has no entry for `llvm` 20; run `hipgen`")
        .says("needs 1.10 or later");
    project.hipgen("doctor -C ../machine").ok().says("there is no hip.toml here");
}

#[test]
fn a_ninja_that_is_too_old_gives_way_to_the_payload() {
    let project = Project::new("bin.a.sources = [\"a.c\"]\n", &[("a.c", MAIN)]);
    project.script("../bin/ninja", "echo 1.8.2; test \"$1\" = --version");
    let path = format!("{}:/usr/bin:/bin", project.path("../bin").display());
    let project = project.env("PATH", path);

    project.hipgen("build").ok();
    project.start("build/cpu-release/bin/a", "").ok();
    project.hipgen("doctor").says("so `hipgen build` fetches its own");
}

#[test]
fn ptx_for_one_gpu_serves_no_other_and_the_advised_line_exists() {
    let project = with_h100(project("\"sm_100a ptx>=100a\""), 12070);
    project.hipgen("doctor").says("cannot run here").says("its PTX is for sm_100 alone");
    project.hipgen("doctor --accel 'cuda13+{sm_80}'").says("--accel \"hip, cuda12.6+{sm_80,sm_90}\"");
}

#[test]
fn an_override_changes_which_code_a_gpu_runs() {
    let project = with_mi210(project("\"gfx908\"")).env("HSA_OVERRIDE_GFX_VERSION", "9.0.8");
    project.hipgen("doctor").says("gfx90a, taken for gfx908").says("can run here");
    assert_eq!(report(&project, "--accel gfx90a")["builds"][0]["runs"], false);

    let project = project.env("HSA_OVERRIDE_GFX_VERSION_1", "11.0.0");
    project.hipgen("doctor").says("`HSA_OVERRIDE_GFX_VERSION_1` passes a gfx90a off as gfx1100");
    let project = project.env("HSA_OVERRIDE_GFX_VERSION_1", "gfx908");
    project.hipgen("doctor").says("names no architecture").says("cannot run here");
}

#[test]
fn code_that_fits_does_not_run_on_a_runtime_that_cannot_load_it() {
    let project = with_mi210(project("\"gfx950\"\n[payloads]\nhip-runtime-amd = \"6.3\""));
    project.hipgen("").ok();
    let problem = "HIP runtime 6.3.3 cannot load code for `gfx950`";
    assert_eq!(report(&project, "")["builds"][0]["warnings"], json!([problem]));

    project.replace(&format!("{NODES}/1/properties"), "90010", "90500");
    project.hipgen("doctor").says("cannot run here").says(problem).says("fix: write `rocm = \"7.2\"`");
}

#[test]
fn wsl_lists_no_amd_gpu_and_needs_a_runtime_made_for_it() {
    let project = project("\"gfx1100\"\n[payloads]\nhip-runtime-amd = \"6.3\"");
    project.write("../machine/dev/dxg", "");
    project.hipgen("").ok();
    project.hipgen("doctor").says("through WSL's `/dev/dxg`").says("cannot reach a GPU under WSL");

    project.replace("hip.toml", "\"6.3\"", "{ path = \"../machine\" }");
    project.hipgen("doctor").says("may run here").says("WSL does not list");
}

#[test]
fn a_payload_that_cannot_be_had_stops_the_build() {
    let project = with_mi210(project("\"gfx90a\"\n[payloads]\nhip-amd = { path = \"absent\" }"));
    project.hipgen("doctor").ok().says("cannot run here").says("it cannot be built").says("is not a folder");

    project.replace("hip.toml", "hip-amd = { path = \"absent\" }", "llvm = \"1.0\"");
    project.hipgen("doctor").ok().says("cannot run here").says("it cannot be built").says("`llvm`");
}
