//! Pins, the lock and the store.

use std::fs;

use snapbox::{assert_data_eq, str};

use crate::packages::*;
use crate::support::*;

fn gpu_site(accel: &str, rest: &str) -> Site {
    let mut site = Site::new(&format!("[build]\naccel = \"{accel}\"\n{rest}"));
    site.channel.add_rocm();
    site.channel.add_cuda(6);
    site.channel.add_cuda(9);
    site.debian.add_hip("forky", "6.4.3-5");
    site.debian.add_hip("trixie", "1:5.7.1+dfsg-6");
    site
}

#[test]
fn the_lock_covers_every_platform_and_only_the_selected_one_is_fetched() {
    let site = gpu_site("gfx90a, sm_90", "");
    site.hipgen("fetch --platform amd").ok().says("Fetching hip-amd 6.4.3 from debian");
    assert_eq!([site.locked("hip-nvidia"), site.locked("cuda-nvcc")], [["5.7.1"], ["12.9.77"]]);
    assert!(site.entries("cuda").is_empty());
    let lock = site.read("hip.lock");
    assert!(!lock.contains(site.root.parent().unwrap().to_str().unwrap()));
    site.remove("hip.lock");
    site.hipgen("fetch --platform nvidia").ok();
    assert_eq!(site.read("hip.lock"), lock);
}

#[test]
fn entries_have_one_layout_and_hold_only_their_own_packages() {
    let site = gpu_site("gfx90a, sm_90", "");
    site.hipgen("fetch").ok();
    let hip = site.entry("hip-amd-6.4.3-");
    assert!(hip.join("include/hip/hip_version.h").is_file() && hip.join("lib/cmake/hip.cmake").is_file());
    assert!(!hip.join("lib/libamdhip64.so").is_symlink(), "a link to nothing would hide the runtime's");
    assert!(site.entry("libcurand-").join("include/curand.h").is_file());
    let llvm = site.entry("llvm-");
    assert!(llvm.join("share/libzlib").is_file() && !llvm.join("share/sysroot_linux-64").exists());
}

#[test]
fn hip_comes_from_conda_forge_where_the_channel_has_a_version_that_fits() {
    let mut site = gpu_site("gfx90a, sm_90", "");
    site.channel.add(Package::hip_devel("7.1.0"));
    let run =
        site.hipgen("fetch").ok().says("hip-amd 6.4.3 from debian").says("hip-nvidia 5.7.1 from debian");
    run.says("Passing over hip-nvidia 7.1.0 from conda-forge: it has no `include/hip/nvidia_detail/");
    site.channel.add(Package::hip_devel("6.3.3"));
    site.hipgen("update").ok().says("Updated hip-amd 6.4.3 to 6.3.3").says("hip-amd 6.3.3 from conda-forge");
}

#[test]
fn a_locked_version_stays_until_its_pin_excludes_it_or_it_is_updated() {
    let mut site = Site::new(&format!("[payloads]\nllvm = \"21\"\n{}", depending_on("fmt")));
    site.channel.add(Package::new("fmt", "12.0"));
    site.hipgen("fetch").ok();
    ["21.1.8", "21.10.0", "22.1.0"].iter().for_each(|version| site.channel.add_llvm(version));
    site.channel.add(Package::new("fmt", "12.1"));
    site.replace("hip.toml", "\"21\"", "\"21.1\"");
    site.hipgen("fetch").ok();
    assert_eq!(site.locked("llvm"), ["21.1.0"]);
    site.hipgen("update llvm").ok().says("Updated llvm 21.1.0 to 21.1.8");
    assert_eq!(site.locked("conda.fmt"), ["12.0"]);
    site.hipgen("update fmt").ok().says("Updated conda.fmt 12.0 to 12.1");
    site.hipgen("update").ok().says("hip.lock is up to date");
    site.hipgen("update lvm").exits(2).says("did you mean `llvm`?");
    site.replace("hip.toml", "\"21.1\"", "\"22\"");
    site.hipgen("fetch").ok();
    assert_eq!(site.locked("llvm"), ["22.1.0"]);
}

#[test]
fn an_accelerator_outside_the_manifest_adds_entries_unless_locked() {
    let site = gpu_site("sm_90", "");
    site.hipgen("fetch --locked").exits(1).says("there is no hip.lock").says("`--locked` forbids changes");
    site.hipgen("fetch").ok();
    let lock = site.read("hip.lock");
    site.hipgen("fetch --locked").ok();
    site.hipgen("fetch --locked --accel gfx90a").exits(1).says("hip.lock has no entry for `hip-amd`");
    assert_eq!(site.read("hip.lock"), lock);
    site.hipgen("fetch --accel 'hip, cuda12.6+{sm_80}'").ok();
    site.hipgen("fetch").ok();
    assert_eq!(site.locked("libcurand"), ["10.3.6", "10.3.9"]);
    site.hipgen("update").ok().says("Removed libcurand 10.3.6");
    assert_eq!(site.read("hip.lock"), lock);
}

#[test]
fn the_cuda_line_steers_every_cuda_payload() {
    let site = gpu_site("sm_90", "[payloads]\ncuda-nvcc = \"12.6.77\"\n");
    site.hipgen("fetch").ok();
    assert_eq!([site.locked("cuda-cudart"), site.locked("libcurand")], [["12.6.77"], ["10.3.6"]]);
    site.replace("hip.toml", "sm_90", "hip, cuda12.9+{sm_90}");
    assert_data_eq!(
        site.hipgen("fetch").exits(1).stderr,
        str![[r#"
error: `cuda-nvcc` is pinned to 12.6.77, but the accelerator asks for CUDA 12.9
 --> hip.toml:4:13
  |
4 | cuda-nvcc = "12.6.77"
  |             ^^^^^^^^^
  |
  = help: remove the pin, or write `cuda12.6` in the accelerator

"#]]
    );
    site.replace("hip.toml", "cuda-nvcc = \"12.6.77\"", "libcurand = \"10.3.6\"");
    site.hipgen("fetch").exits(1).says("no source has `libcurand` 10.3.6 for CUDA 12.9").says("\"10.3.9\"");
    site.hipgen("fetch --accel 'hip, cuda11.8+{sm_80}'").exits(1).says("exists for `cuda12.6`, `cuda12.9`");
}

#[test]
fn hipcub_on_nvidia_takes_an_older_cccl_unless_that_is_pinned() {
    let mut site = gpu_site(
        "sm_90",
        "[options]\ncub = true\n[bin.app]\nsources = [\"a.hip\"]\nwhen.cub.deps = [\"hipcub\"]\n",
    );
    let headers = ["hipcub.hpp", "backend/cub/hipcub.hpp"].map(|name| format!("./usr/include/hipcub/{name}"));
    site.debian.add(
        "trixie",
        "libhipcub-dev",
        "5.7.1-3",
        Tar::default(),
        Tar::default().file(&headers[0], "").file(&headers[1], ""),
    );
    site.hipgen("fetch").ok();
    assert_eq!(site.entries("cuda-cccl"), [site.entry("cuda-cccl-12.6.77")]);
    assert_eq!(site.locked("cuda-nvcc"), ["12.9.77"]);
    site.hipgen("fetch --locked -D cub=false").ok().says("cuda-cccl 12.9.77");
    site.append("hip.toml", "[payloads]\ncuda-cccl = \"12.9\"\n");
    site.hipgen("fetch").ok();
    assert_eq!(site.locked("cuda-cccl"), ["12.9.77"]);
}

#[test]
fn a_payload_that_cannot_be_had_is_named_with_the_versions_that_exist() {
    let mut site = Site::new("[payloads]\nllvm = \"23\"\n");
    site.channel.add_llvm("22.1.0");
    site.channel.add(Package::new("clangxx", "23.1.0"));
    assert_data_eq!(
        site.hipgen("-q").exits(1).stderr,
        str![[r#"
error: no source has `llvm` 23
 --> hip.toml:2:8
  |
2 | llvm = "23"
  |        ^^^^
  |
  = note: the newest versions are 21.1.0, 22.1.0
  = note: looked for `clangxx` in conda-forge (`[..]/conda`)
  = help: write `llvm = "21.1.0"` in [payloads], or remove the pin

"#]]
    );
    assert!(!site.exists("hip.lock"));
    site.replace("hip.toml", "23", "latest");
    site.hipgen("").exits(1).says("`latest` is not a version of `llvm`");
}

#[test]
fn a_conda_dependency_is_a_whole_prefix_that_knows_its_folder() {
    let mut site = Site::new(&depending_on("fmt"));
    site.channel.add(Package::new("ftm", "1"));
    // The name of a real library is not corrected.
    let run = site.hipgen("fetch").exits(1).says("conda-forge has no package `fmt`");
    assert!(!run.stderr.contains("`ftm`"));
    site.write("../slip/hip.toml", site.read("hip.toml").replace("\"fmt\" }", "\"ftn\" }"));
    site.hipgen("fetch -C ../slip").exits(1).says("did you mean `ftm`?");
    site.channel
        .add(Package::new("fmt", "12").depends("base >=2").template("lib/fmt.pc", "prefix=@PREFIX@\n"));
    site.channel.add(Package::new("base", "1"));
    site.hipgen("fetch").exits(1).says("base >=2");
    site.channel.add(Package::new("base", "2"));
    site.hipgen("fetch").ok();
    let fmt = site.entry("conda.fmt-12-");
    assert_eq!(fs::read_to_string(fmt.join("lib/fmt.pc")).unwrap(), format!("prefix={}\n", fmt.display()));
    assert_eq!(fs::read_to_string(fmt.join("share/base")).unwrap(), "2");
}

#[test]
fn a_url_pin_is_checked_against_its_hash_and_loses_its_outer_folder() {
    let tar = Tar::default().file("sysroot-1/include/a.h", "// a").bytes();
    let archive = zstd::encode_all(tar.as_slice(), 1).unwrap();
    let (site, server) = Site::new("").served();
    write(&site.channel.folder.join("own.tar.zst"), &archive);
    let (url, wrong) = (server.url(), "0".repeat(64));
    site.append(
        "hip.toml",
        &format!("[payloads]\nsysroot = {{ url = \"{url}/own.tar.zst\", sha256 = \"{wrong}\" }}\n"),
    );
    site.hipgen("fetch").exits(1).says(&format!("its sha256 is {}, and should be {wrong}", sha256(&archive)));
    assert!(site.entries("sysroot").is_empty());
    site.replace("hip.toml", &wrong, &sha256(&archive));
    site.hipgen("fetch").ok();
    assert!(site.entry("sysroot").join("include/a.h").is_file());
}

#[test]
fn a_path_pin_must_be_a_folder_and_is_not_locked() {
    let site = Site::new("[payloads]\nsysroot = { path = \"own\" }\n");
    site.hipgen("fetch").exits(1).says("own` is not a folder").says("hip.toml:2");
    site.write("own/include/a.h", "");
    site.hipgen("fetch").ok();
    assert!(site.locked("sysroot").is_empty() && site.entries("sysroot").is_empty());
}

#[test]
fn ninja_is_fetched_where_there_is_none_and_locked_only_when_pinned() {
    let site = Site::new("").env("PATH", "/nonexistent");
    site.hipgen("fetch").ok().says("Fetching ninja 1.13.2");
    assert!(site.locked("ninja").is_empty());
    site.append("hip.toml", "[payloads]\nninja = \"1.13\"\n");
    site.hipgen("update").ok();
    assert_eq!(site.locked("ninja"), ["1.13.2"]);
}

#[test]
fn a_damaged_lock_is_explained_and_left_for_update() {
    let site = Site::new("");
    site.hipgen("fetch").ok();
    let lock = site.read("hip.lock");
    let cases = [
        (format!("{lock}<<<<<<< HEAD\na\n=======\nb\n>>>>>>> theirs\n"), "has merge-conflict markers"),
        (lock[..lock.len() / 2].to_owned(), "`hip.lock` is damaged"),
        (String::new(), "it states no format `version`"),
        (lock.replace("\"linux-64/lld", "\"../lld"), "not a file inside a mirror"),
        (
            lock.replace("version = \"2.28\"\n", "version = \"../../x\"\n"),
            "no usable name, version or packages",
        ),
        (lock.replace("sha256 = \"", "sha256 = \"../"), "not 64 hexadecimal digits"),
    ];
    for (damaged, cause) in cases {
        site.write("hip.lock", &damaged);
        site.hipgen("").exits(1).says(cause).says("hipgen update");
        assert_eq!(site.read("hip.lock"), damaged);
        site.hipgen("update").ok();
        assert_eq!(site.read("hip.lock"), lock);
    }
}

#[test]
fn a_lock_from_a_newer_hipgen_is_never_rewritten() {
    let site = Site::new("");
    site.write("hip.lock", "version = 2\nhost = 7\n");
    for command in ["", "update"] {
        site.hipgen(command).exits(1).says("`hip.lock` is from a newer hipgen").says("upgrade hipgen");
    }
    assert_eq!(site.read("hip.lock"), "version = 2\nhost = 7\n");
}

#[test]
fn a_lock_keeps_its_line_endings_and_other_hosts() {
    let site = Site::new("");
    site.hipgen("fetch").ok();
    let lock = site.read("hip.lock");
    let saved = format!("\u{feff}{}", lock.replace('\n', "\r\n"));
    site.write("hip.lock", &saved);
    site.hipgen("fetch --locked").ok();
    assert_eq!(site.read("hip.lock"), saved);
    site.write("hip.lock", lock.replace("x86_64", "aarch64"));
    site.hipgen("update").ok();
    let both = site.read("hip.lock");
    assert_eq!(["[[host.aarch64]]", "[[host.x86_64]]"].map(|host| both.matches(host).count()), [3, 3]);
}

#[test]
fn verify_finds_damage_and_repair_mends_it() {
    let site = Site::new("");
    site.hipgen("fetch").ok();
    site.hipgen("store verify").ok().says("entries intact");
    let share = site.entry("llvm").join("share");
    fs::write(share.join("lld"), "21.1.1").unwrap();
    fs::rename(share.join("clangxx"), share.join("other")).unwrap();
    let run = site.hipgen("store verify").exits(1).says("`share/lld` has changed");
    run.says("`share/clangxx` is missing").says("`share/other` was added");
    site.hipgen("store verify --repair").ok();
    site.hipgen("fetch").ok();
    site.hipgen("store verify").ok().says("entries intact");
}

#[test]
fn gc_keeps_what_a_build_folder_uses() {
    let mut site = Site::new(&depending_on("old"));
    site.write("main.cpp", MAIN);
    site.borrow_host_toolchain();
    for name in ["old", "new"] {
        site.channel.add(Package::new(name, "1").file("include/a.h", ""));
    }
    site.hipgen("-B ../first").ok();
    site.write("hip.toml", site.read("hip.toml").replace("old", "new"));
    site.hipgen("-B ../second").ok();
    site.hipgen("store list").ok().says("/first\n").says("/second\n");
    assert_eq!(site.hipgen("store gc").ok().stdout, "");
    assert!(!site.exists("../store/downloads"));

    fs::remove_dir_all(site.path("../first")).unwrap();
    assert!(site.hipgen("store gc --dry-run").ok().stdout.starts_with("conda.old-1-"));
    assert_eq!(site.entries("").len(), 2);
    site.hipgen("store gc").ok().says("removed 1 entry");
    assert_eq!(site.entries(""), site.entries("conda.new"));
    site.ninja("-C ../second").ok();
    site.hipgen("-B ../second --offline --locked").ok();
}
