//! Which source a payload comes from, and which release of ROCm a build takes. The packages are stand-ins.

use std::fs;

use snapbox::{assert_data_eq, str};

use crate::packages::*;

/// conda-forge as it is, Debian with 6.4 and 5.7, and AMD with 7.2.4.
fn site(accel: &str, rest: &str) -> Site {
    let mut site = Site::new(&format!("[build]\naccel = \"{accel}\"\n{rest}"));
    site.channel.add_rocm();
    site.channel.add_llvm("22.1.0");
    site.channel.add_cuda(9);
    site.channel.add(Package::hip_devel("6.3.3"));
    for (name, version) in [("libdrm", "2.4.129"), ("elfutils", "0.194"), ("libnuma", "2.0.18")] {
        site.channel.add(Package::new(name, version));
    }
    site.debian.add_hip("forky", "6.4.3-5");
    site.debian.add_hip("trixie", "5.7.1-6");
    site.amd.add_hip("7.2.4", "");
    let amd = site.amd.folder.clone();
    site.env("HIPGEN_AMD_MIRROR", amd)
}

fn using(library: &str) -> String {
    format!("[bin.app]\nsources = [\"main.cpp\"]\ndeps = [\"{library}\"]\n")
}

#[test]
fn a_machine_without_debian_takes_what_conda_forge_lacks_from_amd() {
    let mut site = site("gfx90a, sm_90", &using("rocfft").replace("deps", "when.amd.deps"));
    for release in ["6.3.3", "6.4.4", "7.2.4"] {
        site.amd.add_library(release, "rocfft", "hip-runtime-amd");
    }
    let site = site.env("HIPGEN_DEBIAN_MIRROR", "none");
    let run =
        site.hipgen("fetch").ok().says("hip-amd 6.3.3 from conda-forge").says("hip-nvidia 7.2.4 from amd");
    assert!(!run.stderr.contains("note: hip.lock now has HIP"));
    // The library is of the runtime's own series.
    assert_eq!(site.locked("rocfft"), ["6.3.3"]);
    assert!(site.entry("hip-nvidia").join("include/hip/nvidia_detail/nvidia_hip_runtime.h").is_file());
    assert!(
        site.read("hip.lock")
            .contains("file = \"7.2.4/pool/main/h/hip-dev/hip-dev_1.0.0.70204-93~22.04_amd64.deb\"")
    );
}

#[test]
fn old_headers_for_nvidia_are_noted_once_with_the_pin_for_new_ones() {
    let site = site("sm_90", "");
    let pin = "hip-nvidia = \"7.2\"";
    site.hipgen("fetch").ok().says("hip.lock now has HIP 5.7.1 for NVIDIA").says(pin);
    assert!(!site.hipgen("fetch").ok().stderr.contains(pin));
    site.append("hip.toml", &format!("[payloads]\n{pin}\n"));
    site.hipgen("fetch").ok().says("hip-nvidia 7.2.4 from amd");
}

#[test]
fn cuda_13_takes_headers_that_support_it_or_says_which_would() {
    let mut site = site("hip, cuda13.0+{sm_90}", "");
    site.channel.add_cuda_line(13, 0);
    site.hipgen("fetch").ok().says("hip-nvidia 7.2.4 from amd");
    site.remove("hip.lock");
    let run = site.env("HIPGEN_AMD_MIRROR", "none").hipgen("fetch").exits(1).says("--> hip.toml:2");
    run.says("CUDA 13 needs `hip-nvidia = \"7.2\"`").says("set `HIPGEN_AMD_MIRROR`");
}

#[test]
fn a_payload_that_no_source_has_gets_one_error() {
    let mut site = site("sm_90", "").env("HIPGEN_DEBIAN_MIRROR", "none");
    fs::remove_dir_all(site.amd.folder.join("7.2.4")).unwrap();
    site.amd.add_library("7.2.3", "rocfft", "rocm-core");
    assert_data_eq!(
        site.hipgen("-q").exits(1).stderr,
        str![[r#"
error: no source has `hip-nvidia` >=5.7,<8
 |
 = note: looked for `hip-devel` in conda-forge (`[..]/conda`), for `hip-dev` in AMD's repository (`[..]/amd`)
 = note: hip-nvidia 6.3.3 from conda-forge does not serve: it has no `include/hip/nvidia_detail/nvidia_hip_runtime.h`
 = note: Debian's archive is turned off: its mirror is `none`
 = help: write `hip-nvidia = { path = "DIR" }` in [payloads], for a copy of your own
 = help: set `HIPGEN_DEBIAN_MIRROR` to a mirror of Debian's archive

"#]]
    );
    assert!(!site.exists("hip.lock") && site.entries("").is_empty());
}

#[test]
fn a_mirror_that_is_not_amds_layout_is_named_with_its_setting() {
    let site = site("sm_90", "").env("HIPGEN_DEBIAN_MIRROR", "none");
    let release = site.amd.folder.join("7.2.4");
    write(&release.join("dists/jammy/main/binary-amd64/Packages.gz"), "<html>Sign in</html>\n");
    let run = site.hipgen("fetch").exits(1).says("Packages.gz` is damaged: it lists no package");
    run.says("name another mirror in `HIPGEN_AMD_MIRROR`");

    let run = site.env("HIPGEN_AMD_MIRROR", release).hipgen("fetch").exits(1);
    run.says("holds no release of ROCm, such as `7.2.4/dists/jammy`").says("set `HIPGEN_AMD_MIRROR` to");
}

#[test]
fn a_library_that_is_added_later_is_of_the_runtimes_very_release() {
    let mut site = site("gfx90a", "[payloads]\nrocm = \"7.2.*\"\n");
    fs::rename(site.amd.folder.join("7.2.4"), site.path("../later")).unwrap();
    site.amd.add_hip("7.2.1", "");
    site.hipgen("fetch").ok().says("hip-runtime-amd 7.2.1");

    fs::rename(site.path("../later"), site.amd.folder.join("7.2.4")).unwrap();
    for release in ["7.2.1", "7.2.4"] {
        site.amd.add_library(release, "rocfft", "hip-runtime-amd");
    }
    site.append("hip.toml", &using("rocfft"));
    site.hipgen("fetch").ok().says("rocfft 7.2.1");
}

#[test]
fn offline_a_pin_in_another_spelling_takes_what_the_store_has() {
    let site = site("gfx90a, sm_90", "[payloads]\nrocm = \"7.2\"\n");
    site.hipgen("fetch --platform amd").ok();
    site.remove("hip.lock");
    site.replace("hip.toml", "\"7.2\"", "\"7.2.4\"");

    let sources = ["HIPGEN_CONDA_MIRROR", "HIPGEN_DEBIAN_MIRROR", "HIPGEN_AMD_MIRROR"];
    let site = sources.into_iter().fold(site, |site, source| site.env(source, "none"));
    site.hipgen("fetch --offline --platform amd").ok().says("hip.lock lacks builds that are not selected");
    assert_eq!(site.locked("hip-runtime-amd"), ["7.2.4"]);
}

#[test]
fn a_source_that_cannot_be_read_is_passed_over() {
    let site = site("sm_90", "").env("HIPGEN_DEBIAN_KEYRING", "/nonexistent");
    let run = site.hipgen("fetch").ok().says("hip-nvidia 7.2.4 from amd");
    run.says("Passing over Debian's archive: cannot read Debian's archive keyring");
}

#[test]
fn rocm_sets_every_part_and_a_pin_of_one_wins() {
    let mut site = site("gfx90a", &format!("{}[payloads]\nrocm = \"7.2\"\n", using("hipblas")));
    site.amd.add_library("7.2.4", "hipblas", "rocblas (>= 5.2.0), rocm-core");
    site.amd.add_library("7.2.4", "rocblas", "hipblaslt, hip-runtime-amd");
    for name in ["rocsolver", "hipblaslt"] {
        site.amd.add_library("7.2.4", name, "rocm-core");
    }
    let common = Files::default().file("include/hipblas-common/hipblas-common.h", "");
    site.amd.add("7.2.4", "hipblas-common-dev", "1.4.0", "rocm-core", common);
    site.hipgen("fetch").ok();
    for name in "hip-amd hip-runtime-amd rocm-device-libs hipblas hipblas-common rocblas rocsolver hipblaslt"
        .split(' ')
    {
        assert_eq!(site.locked(name), ["7.2.4"], "{name}");
    }
    assert_eq!(site.locked("llvm"), ["22.1.0"]);
    assert!(site.entry("rocm-system-libs").join("share/libnuma").is_file());
    site.hipgen("fetch --locked --offline").ok();

    site.replace("hip.toml", "[payloads]", "[payloads]\nllvm = \"21\"");
    site.hipgen("fetch").ok();
    assert_eq!(site.locked("llvm"), ["21.1.0"]);
    site.replace("hip.toml", "\"7.2\"", "\"8\"");
    site.hipgen("fetch").exits(1).says("rocm = \"8\"").says("write `rocm = \"7.2\"` in [payloads]");
    site.hipgen("fetch").exits(1).says("a later release comes as");
    site.replace("hip.toml", "\"8\"", "{ path = \"/opt/rocm\" }");
    site.hipgen("fetch").exits(1).says("`rocm` is a release of ROCm").says("toolkit = ");
    site.replace(
        "hip.toml",
        "rocm = { path = \"/opt/rocm\" }",
        "[matrix]\npayloads.rocm = [\"7.2\", \">=6\"]",
    );
    site.hipgen("matrix").exits(1).says("it takes no range");
}

#[test]
fn a_release_whose_last_digit_is_zero_and_packages_with_it_in_their_names_are_found() {
    let mut site = site("gfx90a", "[payloads]\nrocm = \"7.0\"\n");
    site.amd.add_hip("7.0.0", "7.0.0");
    site.hipgen("fetch").ok().says("hip-runtime-amd 7.0.0 from amd");
    assert!(site.read("hip.lock").contains("\"7.0/pool/main/h/hip-dev7.0.0/"));
}

#[test]
fn a_gpu_that_the_default_set_cannot_load_takes_7_2_for_that_build_alone() {
    let site = site("gfx950, sm_90", "");
    site.hipgen("fetch").ok();
    assert_eq!([site.locked("hip-runtime-amd"), site.locked("hip-nvidia")], [["7.2.4"], ["5.7.1"]]);
    assert_eq!(site.locked("llvm"), ["21.1.0", "22.1.0"]);

    // The lock keeps its set for another GPU, whichever set that is.
    site.hipgen("fetch --locked --accel gfx90a").ok().says("hip-runtime-amd 7.2.4");
    site.replace("hip.toml", "gfx950", "gfx90a");
    site.hipgen("update").ok().says("Added hip-runtime-amd 6.3.3");
    site.hipgen("fetch --locked --accel gfx950").ok().says("hip-runtime-amd 6.3.3");

    site.remove("hip.lock");
    site.hipgen("fetch --accel gfx11-generic").ok().says("hip-runtime-amd 7.2.4");
    site.hipgen("fetch --locked").ok().says("hip-runtime-amd 6.3.3");
}

#[test]
fn a_library_is_found_in_whichever_suite_has_its_release_with_all_that_it_needs() {
    let mut site = site("gfx90a", &using("rocfft"));
    let mut add = |suite, name: &str, version, fields: &[&str], files: Tar| {
        site.debian.add(suite, name, version, Tar::default(), files);
        fields.iter().for_each(|field| site.debian.add_field(suite, name, field));
    };
    let library = |name: &str| Tar::default().file(&format!("./usr/lib/x86_64-linux-gnu/{name}"), name);
    for (suite, version, soname) in [("forky", "7.2.4-1", 9), ("sid", "6.4.3-1", 8)] {
        let headers = Tar::default().file("./usr/include/rocfft/rocfft.h", version);
        let headers =
            headers.symlink("./usr/lib/x86_64-linux-gnu/librocfft.so", &format!("librocfft.so.{soname}"));
        let depends = format!("Depends: libamdhip64-dev, librocfft{soname} (= {version})");
        add(suite, "librocfft-dev", version, &["Source: rocfft", &depends], headers);
        let fields = ["Source: rocfft", "Depends: libc6 (>= 2.38), libsqlite3-0 | other, python3:any"];
        add(
            suite,
            &format!("librocfft{soname}"),
            version,
            &fields,
            library(&format!("librocfft.so.{soname}")),
        );
        add(suite, "libsqlite3-0", "3.53", &[], library("libsqlite3.so.0"));
        add(suite, "libc6", "2.42", &[], library("libc.so.6"));
    }
    site.hipgen("fetch").ok().says("rocfft 6.4.3 from debian");
    let names = fs::read_dir(site.entry("rocfft").join("lib")).unwrap().map(|file| file.unwrap().file_name());
    let mut names: Vec<_> = names.collect();
    names.sort();
    assert_eq!(names, ["librocfft.so", "librocfft.so.8", "libsqlite3.so.0"]);
}

#[test]
fn a_library_that_rocm_6_has_lost_moves_the_build_to_7_2() {
    let mut site = site("gfx90a", &using("rocfft"));
    site.amd.add_library("7.2.4", "rocfft", "hip-runtime-amd");
    site.hipgen("fetch").ok().says("Taking ROCm 7.2, since no source has `rocfft`");
    assert_eq!([site.locked("hip-amd"), site.locked("llvm")], [["7.2.4"], ["22.1.0"]]);
}

#[test]
fn a_lock_from_debian_gets_both_ways_out_elsewhere() {
    let site = site("sm_90", "");
    site.hipgen("fetch").ok();
    site.empty_store();
    let site = site.env("HIPGEN_DEBIAN_MIRROR", "none");
    assert_data_eq!(
        site.hipgen("fetch").exits(1).stderr,
        str![[r#"
error: hip.lock takes `hip-nvidia` from Debian's archive
 |
 = note: Debian's archive is turned off: its mirror is `none`
 = help: set `HIPGEN_DEBIAN_MIRROR` to a mirror of Debian's archive
 = help: or run `hipgen update hip-nvidia` to look in the other sources

"#]]
    );
    site.hipgen("doctor").says("hip.lock takes `hip-nvidia` from Debian's archive");
    site.hipgen("update hip-nvidia").ok().says("Updated hip-nvidia 5.7.1 to 7.2.4");
    site.hipgen("fetch --locked").ok();
}

#[test]
fn a_lock_with_headers_that_lack_nvidias_names_the_command_that_mends_it() {
    let site = site("gfx90a, sm_90", "");
    site.hipgen("fetch").ok();
    let lock = site.read("hip.lock");
    let entry = |payload: &str| {
        lock.split("\n\n").find(|entry| entry.contains(&format!("payload = \"{payload}\""))).unwrap()
    };
    let bad = entry("hip-amd").replace("hip-amd", "hip-nvidia").replace(">=6.3,<6.5", ">=5.7,<8");
    site.write("hip.lock", lock.replace(entry("hip-nvidia"), &bad));

    for command in ["fetch", "--platform nvidia"] {
        let run =
            site.hipgen(command).exits(1).says("payload `hip-nvidia` has no `include/hip/nvidia_detail/");
        run.says("hip-nvidia 6.3.3 from conda-forge").says("run `hipgen update hip-nvidia`");
    }
    site.hipgen("update hip-nvidia").ok();
    assert_eq!(site.read("hip.lock"), lock);
}

#[test]
fn a_lock_with_a_source_table_or_key_of_a_newer_hipgen_is_never_rewritten() {
    let site = Site::new("");
    site.hipgen("fetch").ok();
    let lock = site.read("hip.lock");
    let cases = [
        (lock.replacen("\"conda-forge\"", "\"wheels\"", 1), "source `wheels`"),
        (format!("{lock}\n[[registry]]\nname = \"k\"\n"), "table `registry`"),
        (lock.replacen("source =", "signer = \"k\"\nsource =", 1), "key `signer`"),
    ];
    for (newer, sign) in cases {
        site.write("hip.lock", &newer);
        for command in ["", "fetch", "update", "update llvm"] {
            site.hipgen(command).exits(1).says("`hip.lock` is from a newer hipgen").says(sign);
        }
        assert_eq!(site.read("hip.lock"), newer);
    }
}

#[test]
fn locked_checks_every_platform_offline_too() {
    let site = site("gfx90a", "");
    site.hipgen("fetch").ok();
    site.replace("hip.toml", "gfx90a", "gfx90a, sm_90");
    site.hipgen("fetch --offline --locked --platform amd").exits(1).says("hip.lock has no entry for");
}
