//! `hipgen config`.

use crate::support::{HIPGEN, MAIN, Project};

const USES_HIP: &str = r#"#include <hip/hip_runtime_api.h>
#include <stdio.h>
int main() {
    printf("%d.%d.%d %s\n", HIP_VERSION_MAJOR, HIP_VERSION_MINOR, HIP_VERSION_PATCH, hipGetErrorName(hipSuccess));
}
"#;

fn both_platforms() -> Project {
    let manifest = "build.accel = \"gfx90a, sm_90\"\nbin.x = { sources = [\"x.cpp\"], deps = [\"hip\"] }\n";
    Project::new(manifest, &[("x.cpp", USES_HIP)])
}

#[test]
fn the_machines_compiler_builds_a_program_that_starts() {
    for (platform, success) in [("amd", "hipSuccess"), ("nvidia", "cudaSuccess")] {
        let project = both_platforms().env("HIP_PLATFORM", platform).env("HIPGEN", HIPGEN);
        project
            .run("sh", r#"-c 'g++ x.cpp $("$HIPGEN" config --cxxflags) $("$HIPGEN" config --libs) -o x'"#)
            .ok();
        let version = project.hipgen("config --version").ok().stdout;
        assert_eq!(project.start("x", "").ok().stdout, format!("{} {success}\n", version.trim()));
        let path = project.hipgen("config --path").ok().stdout;
        assert!(project.exists(&format!("{}/include/hip/hip_version.h", path.trim())));
        assert!(!project.exists("build.ninja"));
    }
}

#[test]
fn another_programs_words_stay_as_they_are() {
    let run = both_platforms().hipgen("exec --platform amd echo config --platform").ok();
    assert_eq!(run.stdout, "config --platform\n");
}

#[test]
fn the_platform_follows_the_accelerator_and_needs_no_download() {
    let project = both_platforms();
    project.script("../bin/nvcc", "exit 1");
    let (store, bin) = (project.path("../store"), project.path("../bin"));
    let project = project.env("HIPGEN_HOME", store).env("PATH", bin);
    let platform = |project: &Project, args| project.hipgen(args).ok().stdout;
    assert_eq!(platform(&project, "config --platform"), "amd\n");
    assert_eq!(platform(&project, "--platform nvidia config --platform"), "nvidia\n");
    assert_eq!(platform(&project, "config --platform --platform nvidia"), "nvidia\n");
    let project = project.env("HIP_PLATFORM", "nvidia");
    assert_eq!(platform(&project, "config --platform"), "nvidia\n");
    assert_eq!(
        project.hipgen("config --platform --accel gfx90a").says("warning: `HIP_PLATFORM`").stdout,
        "amd\n"
    );
    assert!(!project.exists("../store"));
}

#[test]
fn it_answers_for_the_recorded_selection() {
    let project = both_platforms();
    project.hipgen("--platform nvidia --profile debug").ok();
    assert_eq!(project.hipgen("config --json").ok().stdout, project.read("build/nvidia-debug/facts.json"));
    project.hipgen("config").ok().says("platform  nvidia\narchs     sm_90\n");
    project.hipgen("config --json --libs").exits(2);
}

#[test]
fn the_cpu_platform_has_no_flags_and_no_version() {
    let project = Project::new("bin.x.sources = [\"x.cpp\"]\n", &[("x.cpp", MAIN)]);
    assert_eq!(project.hipgen("config --platform --cxxflags --libs").ok().stdout, "cpu\n\n\n");
    project.hipgen("config --version").exits(1).says("platform `cpu` has no HIP version");
}
