//! What the user has put in and around the build folder stays as it is.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use crate::support::*;

fn project() -> Project {
    Project::new("bin.app.sources = 'main.c'", &[("main.c", MAIN)])
}

#[test]
fn clean_leaves_a_saved_copy_of_a_build() {
    let project = project();
    project.build("");
    fs::rename(project.path("build/cpu-release"), project.path("build/cpu-debug")).unwrap();
    project.build("");

    project.hipgen("--profile debug").exits(1).says("holds files that hipgen did not write");
    project.hipgen("clean").ok().says("removed 1 build\n");
    assert!(project.exists("build/cpu-debug/bin/app") && !project.exists("build/cpu-release"));
}

#[test]
fn clean_tells_a_build_of_the_first_release_from_its_copy() {
    let project = project();
    project.build("--profile debug");
    project.hipgen("").ok();
    let marker = "`hipgen clean` removes this folder. Its build.ninja knows the one above as `build`.\n";
    for build in ["cpu-debug", "cpu-release", "saved"] {
        project.write(&format!("build/{build}/.hipgen-build"), marker);
    }

    project.hipgen("clean").ok().says("removed 2 builds");
    assert!(project.exists("build/saved"));
}

#[test]
fn a_run_that_fails_early_leaves_no_build_folder() {
    let project = Project::new("bin.app.sources = 'absent.c'", &[]);
    project.hipgen("").exits(1);
    assert!(!project.exists("build"));
}

#[test]
fn a_linked_lock_stays_a_link() {
    let project = project();
    symlink("../shared.lock", project.path("hip.lock")).unwrap();
    project.hipgen("").ok();
    assert!(project.path("hip.lock").is_symlink() && project.read("../shared.lock").contains("llvm"));
}

#[test]
fn a_full_disk_under_standard_error_changes_no_exit_status() {
    let project = project();
    let status = |args: &str| {
        let full = File::options().write(true).open("/dev/full").unwrap();
        project.command(HIPGEN, args).stderr(full).status().unwrap().code()
    };
    assert_eq!((status(""), status("--profile absent")), (Some(0), Some(2)));
}

#[test]
fn the_build_folder_may_be_a_link_to_scratch_space() {
    let vendor = Project::new("lib.v = { kind = 'shared', sources = 'v.c' }", &[("v.c", "int v = 3;")]);
    vendor.build("");

    let manifest = "lib.own = { kind = 'shared', sources = 'own.c' }\n\
                    bin.app = { sources = 'main.c', deps = 'own', libs = 'v', lib-dirs = 'vendor', install = true }";
    let files = [("own.c", "int own = 4;"), ("main.c", "extern int v, own;\nint main() { return v + own; }")];
    let project = Project::new(manifest, &files);
    project.write("vendor/libv.so", vendor.bytes("build/cpu-release/lib/libv.so"));
    fs::create_dir_all(project.path("../scratch/me")).unwrap();
    symlink("../scratch/me", project.path("build")).unwrap();

    project.hipgen("run").exits(7);
    project.hipgen("install --prefix ../prefix").ok();
    project.hipgen("clean").ok();
    project.remove("vendor/libv.so");
    project.start("../prefix/bin/app", "").exits(7);
    assert!(project.path("build").is_symlink());
}
