//! The cache's folder: its settings, its bound, and damage.

use std::fs;
use std::path::PathBuf;

use super::{APP, program};
use crate::support::*;

fn entries(project: &Project) -> Vec<PathBuf> {
    let all = fs::read_dir(project.path("../compiles/entries-1")).unwrap().map(|entry| entry.unwrap().path());
    all.filter(|path| !path.ends_with("CACHEDIR.TAG")).collect()
}

#[test]
fn any_damaged_entry_gives_the_right_program_and_is_mended() {
    let project = program("", "#warning kept\n#define VALUE 7", &[]);
    project.counts();
    let damages: [fn(&mut Vec<u8>); 2] = [|bytes| *bytes.last_mut().unwrap() ^= 1, Vec::clear];

    for entry in entries(&project) {
        for damage in damages {
            let mut bytes = fs::read(&entry).unwrap();
            bytes.push(0);
            bytes.truncate(bytes.len().max(2) - 1);
            damage(&mut bytes);
            fs::write(&entry, bytes).unwrap();

            fs::remove_dir_all(project.path("build")).unwrap();
            project.hipgen("build").ok().says("warning: kept");
            project.start(APP, "").exits(7);
        }
    }

    project.write("../compiles/counts.json", "{\"hi");
    assert_eq!(project.counts_afresh(), [1, 0, 0]);
}

#[test]
fn it_holds_to_its_size_and_keeps_the_newest() {
    let project = program("", "", &[]).env("HIPGEN_CACHE_SIZE", "200K");
    for value in 0..8 {
        project.write("src/main.c", format!("char data[40000] = {{{value}, 1}};\n{MAIN}"));
        project.counts();
        let on_disk: u64 = entries(&project).iter().map(|entry| entry.metadata().unwrap().len()).sum();
        assert!(on_disk <= project.cache_counts().bytes && project.cache_counts().bytes <= 200_000);
    }
    assert_eq!(project.counts_afresh(), [1, 0, 0]);
}

#[test]
fn builds_that_race_or_are_killed_leave_it_right() {
    let project = Project::new("[bin.app]\nsources = 'src/*.c'", &[("src/main.c", MAIN)]);
    (0..12).for_each(|file| project.write(&format!("src/{file}.c"), format!("int value{file} = {file};")));
    let plain = project.checkout();
    plain.hipgen("build --no-cache").ok();

    let checkouts = [(); 4].map(|()| project.sharing_checkout());
    std::thread::scope(|scope| {
        for (number, checkout) in checkouts.iter().enumerate() {
            scope.spawn(move || {
                // `timeout` kills its whole group, and ninja's children are in others. So each step is limited.
                checkout.hipgen("").ok();
                for command in checkout.ninja("-t commands").ok().stdout.lines().skip(number).step_by(4) {
                    fs::create_dir_all(checkout.path("build/cpu-release/obj/bin.app/src")).unwrap();
                    let limit = format!("-s KILL 0.{:02} sh -c", 3 + 4 * number);
                    checkout.command("timeout", &limit).arg(command).output().unwrap();
                }
                checkout.hipgen("build").ok();
            });
        }
    });
    checkouts.iter().for_each(|checkout| assert_eq!(checkout.bytes(APP), plain.bytes(APP)));
    assert_eq!(project.counts(), [13, 0, 0]);
}

#[test]
fn clear_removes_the_entries_and_nothing_else() {
    let project = program("", "#define VALUE 0", &[("../compiles/notes.txt", "mine")]);
    project.counts();
    let stats = project.hipgen("cache stats").ok().says("of 20.00 GB");
    stats.says("misses  1, of which 0 stopped early and 0 ran remotely");

    project.hipgen("cache clear").ok().says("removed");
    let stats: serde_json::Value =
        serde_json::from_str(&project.hipgen("cache stats --format json").ok().stdout).unwrap();
    assert!(["hits", "misses", "remote", "bytes"].iter().all(|key| stats[key] == 0), "{stats}");
    assert_eq!(project.read("../compiles/notes.txt"), "mine");
    assert_eq!(project.counts_afresh(), [0, 1, 0]);
}

#[test]
fn the_settings_come_from_variables_or_the_config_file() {
    let project = program("", "#define VALUE 0", &[]).env("HIPGEN_CACHE_DIR", "");
    let config = project.path("../config");
    let project = project.env("XDG_CONFIG_HOME", config);
    project.write("../config/hipgen/config.toml", "cache-dir = 'kept'\ncache-size = '3G'\n");
    project.build("");
    project.hipgen("cache stats").ok().says("config/hipgen/kept").says("of 3.00 GB").says("misses  1");

    // Ninja runs in another folder than the user's.
    let project = project.env("HIPGEN_CACHE_DIR", "../near");
    project.hipgen("build -B out/deep").ok();
    assert_eq!(project.cache_counts().misses, 1);

    let project = project.env("HIPGEN_CACHE_SIZE", "plenty");
    project
        .hipgen("build")
        .exits(1)
        .says("`HIPGEN_CACHE_SIZE`, or `cache-size` in config.toml, is not a size");
}

#[test]
fn a_folder_that_cannot_be_made_is_one_warning() {
    let project = program("", "#define VALUE 3", &[("../compiles", "a file")]);
    let run = project.hipgen("build").ok();
    assert_eq!(run.stderr.matches("cannot write to the cache").count(), 1, "{}", run.stderr);
    project.start(APP, "").exits(3);
}
