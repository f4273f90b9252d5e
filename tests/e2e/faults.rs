//! Bad servers, bad archives, kills, full disks and crowds: each ends in success or a clear error.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tar::EntryType;

use crate::packages::*;
use crate::support::*;

/// A site that has generated once, and whose manifest now asks for the package `big`.
fn site_about_to_fetch(files: usize) -> Site {
    let mut site = Site::new("[bin.app]\nsources = [\"main.cpp\"]\n");
    site.write("main.cpp", MAIN);
    site.borrow_host_toolchain();
    site.hipgen("").ok();
    let add =
        |big: Package, index| big.file(&format!("include/{index}.h"), noise(&format!("{index}"), 20_000));
    site.channel.add((0..files).fold(Package::new("big", "1"), add));
    site.replace("hip.toml", "[bin.app]\nsources = [\"main.cpp\"]\n", &depending_on("big"));
    site
}

#[test]
fn a_passing_fault_is_retried() {
    let (site, server) = Site::new("").env("HIPGEN_TIMEOUT", "2").served();
    use Fault::*;
    for (file, faults) in [
        ("linux-64/repodata", [Status(503), Cut, Stall]),
        ("lld", [Status(429), Corrupt, Cut]),
        ("lld", [Trickle, Endless, Status(502)]),
    ] {
        server.fail(file, &faults);
        site.hipgen("fetch").ok();
        assert_eq!(server.requests(file).len(), 4);
        assert_eq!(fs::read_to_string(site.entry("llvm").join("share/lld")).unwrap(), "21.1.0");
        site.empty_store();
    }
}

fn gives_up_and_then_recovers(fault: Fault, attempts: usize, cause: &str) {
    let timeout = if matches!(fault, Fault::Stall | Fault::Trickle) { "2" } else { "30" };
    let (site, server) = site_about_to_fetch(1).env("HIPGEN_TIMEOUT", timeout).served();
    let patient = |command: &str| Run::of(site.command(HIPGEN, command).env_remove("HIPGEN_TIMEOUT"));
    patient("update").ok();
    let before = ["build.ninja", "hip.lock"].map(|file| site.read(file));
    server.fail("big", &[fault; 9]);
    site.hipgen("").exits(1).says("big-1-0.conda").says(cause).says("HIPGEN_CONDA_MIRROR");
    assert_eq!(server.requests("big").len(), attempts);
    assert_eq!(["build.ninja", "hip.lock"].map(|file| site.read(file)), before);
    assert!(site.entries("").is_empty());
    server.fail("", &[]);
    patient("").ok();
    assert!(site.read("build.ninja").contains("conda.big-1-"));
}

#[test]
fn a_lasting_refusal_ends_in_an_error() {
    gives_up_and_then_recovers(Fault::Status(404), 1, "the mirror has no");
    gives_up_and_then_recovers(Fault::Status(403), 1, "403 Forbidden");
    gives_up_and_then_recovers(Fault::Status(429), 4, "429 Too Many Requests (4 attempts)");
    gives_up_and_then_recovers(Fault::Status(503), 4, "503 Service Unavailable (4 attempts)");
}

#[test]
fn a_file_that_is_always_wrong_is_never_used() {
    gives_up_and_then_recovers(Fault::Cut, 4, "(4 attempts)");
    gives_up_and_then_recovers(Fault::Corrupt, 4, "its sha256 is");
    gives_up_and_then_recovers(Fault::Endless, 4, "it is longer than");
}

#[test]
fn a_slow_server_is_given_up() {
    gives_up_and_then_recovers(Fault::Stall, 4, "the server stopped answering");
    gives_up_and_then_recovers(Fault::Trickle, 4, "the transfer is too slow");
}

#[test]
fn a_damaged_index_or_download_is_not_believed() {
    let site = Site::new("");
    let index = "../conda/linux-64/repodata.json.zst";
    let whole = site.bytes(index);
    for damaged in [whole[..whole.len() / 2].to_vec(), zstd::encode_all(&b"<html>"[..], 1).unwrap()] {
        site.write(index, damaged);
        site.hipgen("fetch").exits(1).says("cannot read the index of conda-forge");
    }
    site.write(index, whole);
    site.hipgen("fetch").ok();
    for download in fs::read_dir(site.path("../store/downloads")).unwrap() {
        fs::write(download.unwrap().path(), "rot").unwrap();
    }
    fs::remove_dir_all(site.entry("llvm")).unwrap();
    site.hipgen("fetch").ok();
    assert!(site.entry("llvm").join("share/lld").is_file());
}

#[test]
fn a_run_killed_at_any_point_loses_nothing() {
    const FILES: usize = 300;
    const KILLS: u32 = 24;
    let (site, _server) = site_about_to_fetch(FILES).served();
    let old = site.read("build.ninja");
    let start = Instant::now();
    site.hipgen("").ok();
    let (whole_run, new, lock) = (start.elapsed(), site.read("build.ninja"), site.read("hip.lock"));
    let kill_when = |is_time: &dyn Fn() -> bool| {
        ["payloads", "downloads", "resolutions"]
            .iter()
            .for_each(|part| fs::remove_dir_all(site.path("../store").join(part)).unwrap());
        site.remove("hip.lock");
        site.write("build.ninja", &old);
        let mut child = site.command(HIPGEN, "-q").spawn().unwrap();
        while !is_time() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!([&old, &new].contains(&&site.read("build.ninja")));
        assert!(!site.exists("hip.lock") || site.read("hip.lock") == lock);
        site.hipgen("").ok();
        assert_eq!(site.read("build.ninja"), new);
        assert_eq!(fs::read_dir(site.entry("conda.big").join("include")).unwrap().count(), FILES);
        site.hipgen("store verify").ok().says("1 entry intact");
    };
    kill_when(&|| site.entries("conda.big").iter().any(|entry| entry.join("include").exists()));
    for step in 0..KILLS {
        let deadline = Instant::now() + whole_run * step / KILLS;
        kill_when(&|| Instant::now() > deadline);
    }
}

/// A limit on file size fails a write just as a full disk does, and needs no mount.
fn with_room_for(site: &Site, blocks: u32) -> Run {
    site.run("sh", &format!("-c 'trap \"\" XFSZ; ulimit -f {blocks}; exec \"$0\" -q' {HIPGEN:?}"))
}

#[test]
fn a_write_that_fails_leaves_the_old_files_whole() {
    let mut site = site_about_to_fetch(0);
    site.channel.add(
        Package::new("big", "2").file("include/a.h", noise("a", 20_000)).file("lib/zeros", vec![0; 1 << 20]),
    );
    let old = site.read("build.ninja");
    for (blocks, folder) in [(0, "store/downloads"), (20, "store/downloads"), (200, "store/payloads")] {
        with_room_for(&site, blocks).exits(1).says(folder).says("free some space");
        assert_eq!(site.read("build.ninja"), old);
        assert!(site.entries("").is_empty());
    }
    site.hipgen("fetch").ok();
    with_room_for(&site, 1).exits(1).says("cannot write");
    assert_eq!(site.read("build.ninja"), old);

    let lock = site.read("hip.lock");
    site.replace("hip.toml", "conda = \"big\"", "conda = \"big 2\"");
    site.checkout().hipgen("fetch").ok();
    with_room_for(&site, 0).exits(1).says("hip.lock");
    assert_eq!(site.read("hip.lock"), lock);
    site.hipgen("").ok();
    assert!(site.read("build.ninja").contains("conda.big-2-"));
}

#[test]
#[ignore = "mounts a small file system, which needs user namespaces"]
fn a_full_disk_is_reported_and_the_next_run_recovers() {
    let site = site_about_to_fetch(100);
    let old = site.read("build.ninja");
    let script = r#"mount -t tmpfs -o size=256k none ../store
        for size in 256k 3m; do
            mount -o remount,size=$size ../store
            "$0" -q && exit 9
            cp build.ninja ../after-$size
        done
        mount -o remount,size=16m ../store && "$0" && "$0" store verify"#;
    let run = Run::of(site.command("unshare", "--map-root-user --mount sh -c").args([script, HIPGEN])).ok();
    assert_eq!(run.says("1 entry intact").stderr.matches("No space left on device").count(), 2);
    assert_eq!([site.read("../after-256k"), site.read("../after-3m")], [old.clone(), old]);
}

#[test]
fn eight_runs_at_once_share_each_download_and_survive_gc() {
    let (site, server) = site_about_to_fetch(200).served();
    let checkouts: Vec<Project> = (0..4).map(|_| site.checkout()).collect();
    let start = |project: &Project| project.command(HIPGEN, "-q").stderr(Stdio::piped()).spawn().unwrap();
    let mut runs: Vec<_> = checkouts.iter().chain(&checkouts).map(start).collect();
    while runs.iter_mut().any(|run| run.try_wait().unwrap().is_none()) {
        site.hipgen("store gc").ok();
    }
    for run in runs {
        let output = run.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(server.requests("big").len(), 1);
    assert!(checkouts.iter().all(|checkout| checkout.read("hip.lock") == checkouts[0].read("hip.lock")));
    site.hipgen("store verify").ok().says("1 entry intact");
}

/// Fetches `tar` as a `url` pin.
fn fetch_archive(site: &Site, tar: Tar) -> Run {
    let (bytes, file) = (tar.bytes(), site.root.with_file_name("own.tar"));
    write(&file, &bytes);
    let pin = format!("sysroot = {{ url = \"file://{}\", sha256 = \"{}\" }}", file.display(), sha256(&bytes));
    site.write("hip.toml", format!("[project]\nname = \"demo\"\n[payloads]\n{pin}\n"));
    site.hipgen("fetch")
}

#[test]
fn an_archive_cannot_write_outside_its_folder() {
    let mut site = Site::new("[build]\naccel = \"gfx90a\"\n");
    site.write("../out/kept", "kept");
    let out = site.root.with_file_name("out").to_str().unwrap().to_owned();
    let escapes = || {
        let tar = Tar::default;
        [
            tar().file("../../../out/kept", "lost"),
            tar().file(&format!("{out}/kept"), "lost"),
            tar().symlink("door", &out).file("door/kept", "lost"),
            tar().symlink("door", "../../../out").file("door/new/file", "lost"),
            tar().symlink("here", ".").symlink("up", "here/..").file("up/../../out/kept", "lost"),
            tar().symlink("here", ".").symlink("up", "here/../../../out").file("up/kept", "lost"),
            tar().hard_link("twin", &format!("{out}/kept")),
            tar().symlink("door", &out).hard_link("twin", "door/kept"),
        ]
    };
    site.channel.add_rocm();
    for tar in escapes() {
        site.debian.add("forky", "libamdhip64-dev", "6.4.3", Tar::default(), tar);
        site.hipgen("fetch").exits(1).says("leads out of the archive's folder");
    }
    for tar in escapes() {
        fetch_archive(&site, tar).exits(1).says("leads out of the archive's folder");
    }
    assert!(site.entries("hip-amd").is_empty() && site.entries("sysroot").is_empty());
    fetch_archive(&site, Tar::default().file(".hipgen-inventory", "{}")).exits(1).says("is hipgen's own");

    let kept = format!("{out}/kept");
    fetch_archive(&site, Tar::default().symlink("a", &kept).file("a", "own").symlink("b", &kept)).ok();
    assert_eq!(fs::read_to_string(site.entry("sysroot").join("a")).unwrap(), "own");
    assert!(!site.entry("sysroot").join("b").is_symlink());
    assert_eq!((site.read("../out/kept").as_str(), fs::read_dir(&out).unwrap().count()), ("kept", 1));
}

#[test]
fn install_scripts_never_run() {
    let mut site = Site::new("[build]\naccel = \"gfx90a\"\n");
    let script = format!("#!/bin/sh\ntouch {}\n", site.path("ran").display());
    site.channel.add_rocm();
    site.channel.add(
        Package::new("hip-runtime-amd", "6.4.0")
            .file("lib/libamdhip64.so", "")
            .file("bin/.hip-runtime-amd-post-link.sh", script.clone()),
    );
    let control = Tar::default().file("./preinst", &script).file("./postinst", &script);
    site.debian.add("forky", "libamdhip64-dev", "6.4.3", control, Archive::hip_files("6.4.3"));
    site.hipgen("fetch").ok();
    assert!(site.entry("hip-runtime-amd-6.4.0").join("bin/.hip-runtime-amd-post-link.sh").is_file());
    assert!(!site.exists("ran"));
}

#[test]
fn an_archive_that_is_too_large_or_cut_short_is_refused() {
    let site = Site::new("");
    let claiming = |size| Tar::default().member(EntryType::Regular, "huge", "", size, "");
    fetch_archive(&site, claiming(1 << 30)).exits(1).says("it unpacks to more than 128.").says("the limit");
    fetch_archive(&site, claiming(1 << 20)).exits(1).says("`huge` is cut short");
    assert!(site.entries("sysroot").is_empty());
}
