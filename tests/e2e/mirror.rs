//! Where packages come from: mirrors, their settings, and machines with no network.

use std::fs;

use walkdir::WalkDir;

use crate::packages::*;
use crate::support::*;

fn amd_site() -> Site {
    let mut site = Site::new("[build]\naccel = \"gfx90a\"\n");
    site.channel.add_rocm();
    site.debian.add_hip("forky", "6.4.3-5");
    site
}

#[test]
fn a_program_builds_from_an_exported_folder_with_an_empty_store() {
    let project = Project::example("saxpy");
    project.hipgen("fetch --into ../mirror").ok();
    let (mirror, store) = (project.path("../mirror"), project.root.with_file_name("store"));
    let project = project.env("HIPGEN_CONDA_MIRROR", &mirror).env("HIPGEN_DEBIAN_MIRROR", &mirror);
    let project = project.env("HIPGEN_HOME", &store).env("PATH", "/nonexistent");
    project.hipgen("build --offline --locked --platform nvidia").ok();
    assert!(project.payload("nvidia-release", "llvm").starts_with(&store));
    project.start("build/nvidia-release/bin/saxpy", "").says("saxpy: ");

    // What the build folder uses, ninja and the merged CUDA root included, survives.
    assert_eq!(project.hipgen("store gc").ok().stdout, "");
}

#[test]
fn an_exported_folder_holds_url_pins_and_serves_a_project_with_no_lock() {
    let (site, server) = amd_site().served();
    let archive = Tar::default().file("lib/a.bc", "").bytes();
    write(&site.channel.folder.join("own.tar"), &archive);
    let (url, hash) = (server.url(), sha256(&archive));
    site.append(
        "hip.toml",
        &format!("[payloads]\nrocm-device-libs = {{ url = \"{url}/own.tar\", sha256 = \"{hash}\" }}\n"),
    );
    site.hipgen("fetch --into ../mirror").ok();
    assert!(site.entries("").is_empty());

    let (lock, mirror) = (site.read("hip.lock"), site.path("../mirror"));
    site.empty_store();
    site.remove("hip.lock");
    let site = site.env("HIPGEN_CONDA_MIRROR", &mirror).env("HIPGEN_DEBIAN_MIRROR", &mirror);
    site.hipgen("fetch --offline").ok();
    assert_eq!(site.read("hip.lock"), lock);
    assert!(site.entry("rocm-device-libs").join("lib/a.bc").is_file());
}

#[test]
fn a_warm_store_needs_no_network_even_for_a_new_project() {
    let (site, server) = Site::new("[payloads]\nninja = \"1\"\n").served();
    site.hipgen("fetch --offline").exits(1).says("under `--offline`");
    assert!(server.requests("").is_empty());
    site.hipgen("fetch").ok();
    let lock = site.read("hip.lock");

    server.fail("", &[]);
    for command in ["fetch", "fetch --offline"] {
        site.remove("hip.lock");
        site.hipgen(command).ok();
        assert_eq!(site.read("hip.lock"), lock);
    }
    site.empty_store();
    site.hipgen("fetch --offline").exits(1).says("under `--offline`").says("hipgen fetch --into");
    assert!(server.requests("").is_empty());

    site.hipgen("fetch").ok();
    assert!(server.requests("repodata").is_empty(), "a lock needs no index");
}

#[test]
fn credentials_reach_the_mirror_and_no_log_or_file() {
    let site = Site::new("");
    let served = site.path("../served");
    fs::create_dir_all(served.join("t")).unwrap();
    fs::rename(&site.channel.folder, served.join("t/hunter2")).unwrap();
    let server = Server::start(&served);
    let site =
        site.env("HIPGEN_CONDA_MIRROR", format!("http://me:hunter2@{}/t/hunter2?key=hunter2", server.host));
    let cases = [
        ("repodata", Fault::Status(401)),
        ("lld", Fault::Status(404)),
        ("lld", Fault::Cut),
        ("none", Fault::Cut),
    ];
    for (file, fault) in cases {
        server.fail(file, &[fault; 4]);
        let run = site.hipgen("fetch -v").exits((file != "none").into());
        assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
    }
    assert!(server.requests("lld")[0].contains("Basic bWU6aHVudGVyMg=="));
    for file in [&site.root, &site.path("../store")].into_iter().flat_map(WalkDir::new).flatten() {
        let text = String::from_utf8_lossy(&fs::read(file.path()).unwrap_or_default()).into_owned();
        assert!(!text.contains("hunter2") && !text.contains(&server.host), "{file:?}");
    }
}

#[test]
fn the_config_file_names_a_mirror_and_the_variable_wins() {
    let site = Site::new("").env("HIPGEN_CONDA_MIRROR", "");
    site.write("../config/hipgen/config.toml", "timeout = 5\nconda-mirror = \"http://me:hunter2@\n");
    let run = site.hipgen("fetch").exits(1).says("config.toml`: line 2");
    assert!(!run.stderr.contains("hunter2"));
    site.write("../config/hipgen/config.toml", format!("conda-mirror = {:?}\n", site.channel.folder));
    site.hipgen("fetch").ok();
    let elsewhere = site.root.clone();
    site.env("HIPGEN_CONDA_MIRROR", elsewhere)
        .hipgen("update")
        .exits(1)
        .says("has no index of conda packages");
}

#[test]
fn requests_go_through_the_proxy() {
    let (site, origin) = Site::new("").served();
    let proxy = Server::start(&site.channel.folder);
    site.env("NO_PROXY", "").env("no_proxy", "").env("HTTP_PROXY", proxy.url()).hipgen("fetch").ok();
    assert_eq!(proxy.requests(&format!("GET {}/linux-64/lld", origin.url())).len(), 1);
    assert!(origin.requests("").is_empty());
}

#[test]
fn a_debian_index_counts_only_with_its_signature() {
    let mut site = amd_site();
    let refused = |site: &Site, cause: &str| {
        site.hipgen("fetch").exits(1).says(cause);
        assert!(!site.exists("hip.lock"));
    };
    Archive::new(&site.debian.folder, 2).add_hip("forky", "6.4.3-5");
    refused(&site, "its signature matches no key");

    site.debian.add_hip("forky", "6.4.3-5");
    site.replace("../debian/dists/forky/InRelease", "Codename: forky", "Codename: forky\nLabel: edited");
    refused(&site, "its signature matches no key");

    site.write("../debian/dists/forky/InRelease", "Codename: forky\n");
    refused(&site, "it is not a signed message");

    site.debian.add_hip("trixie", "6.4.0-1");
    site.write("../debian/dists/forky/InRelease", site.bytes("../debian/dists/trixie/InRelease"));
    refused(&site, "it describes another suite");

    site.debian.add_hip("forky", "6.4.3-5");
    site.write("../debian/dists/forky/main/binary-amd64/Packages.xz", "other");
    refused(&site, "its sha256 is");

    site.debian.add_hip("forky", "6.4.3-5");
    site.hipgen("fetch").ok();
}

#[test]
fn a_file_that_left_the_pool_names_the_setting_and_update() {
    let mut site = amd_site();
    site.hipgen("update").ok();
    site.empty_store();
    fs::remove_dir_all(site.debian.folder.join("pool")).unwrap();
    site.debian.add_hip("forky", "6.4.4-1");
    site.hipgen("fetch").exits(1).says("`hipgen update hip-amd`").says("HIPGEN_DEBIAN_MIRROR");
    site.hipgen("update hip-amd").ok();
    site.hipgen("fetch").ok().says("hip-amd 6.4.4");
}
