//! A store that serves several builds, and several users.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use walkdir::WalkDir;

use crate::packages::*;
use crate::support::*;

#[test]
fn gc_keeps_what_the_programs_of_an_unselected_build_need() {
    let manifest = "dependencies = { one.conda = \"one\", two.conda = \"two\", three.conda = \"three\" }\n\
        [bin.app]\nsources = [\"main.cpp\"]\n\
        when.'profile = \"debug\"'.deps = [\"one\"]\nwhen.'profile = \"release\"'.deps = [\"two\"]\n";
    let mut site = Site::new(manifest);
    site.write("main.cpp", MAIN);
    site.borrow_host_toolchain();
    for name in ["one", "two", "three"] {
        site.channel.add(Package::new(name, "1").file("include/a.h", "").file("lib/a", ""));
    }
    site.build("--profile debug");
    site.build("--profile release");
    // The release program is not linked again, and still has the folder of `two` in it.
    site.replace("hip.toml", "[\"two\"]", "[\"three\"]");
    site.hipgen("").ok();
    assert_eq!(site.hipgen("store gc").ok().stdout, "");

    fs::remove_dir_all(site.path("build/cpu-debug")).unwrap();
    site.ninja("").ok();
    site.hipgen("store gc").ok().says("conda.one-").says("conda.two-");
    assert_eq!(site.entries(""), site.entries("conda.three"));
}

#[test]
fn all_in_a_groups_store_is_the_groups_to_write_and_the_project_is_not() {
    let mut site = Site::new(&depending_on("fmt"));
    site.write("main.cpp", MAIN);
    site.borrow_host_toolchain();
    site.channel.add(Package::new("fmt", "1").file("include/a.h", ""));
    let store = site.root.with_file_name("store");
    fs::create_dir(&store).unwrap();
    fs::set_permissions(&store, Permissions::from_mode(0o2775)).unwrap();
    site.run("/bin/sh", &format!("-c 'umask 022; exec \"$0\"' '{HIPGEN}'")).ok();

    let is_groups = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o020 != 0;
    // A remembered probe is replaced whole, through its folder.
    for file in WalkDir::new(&store).into_iter().map(Result::unwrap) {
        assert!(is_groups(file.path()) || file.path().parent().unwrap().ends_with("probes"), "{file:?}");
    }
    assert!(
        store.join("builds").is_dir()
            && !is_groups(&site.path("hip.lock"))
            && !is_groups(&site.path("build"))
    );
}
