//! What release 7b1dcf1 stored still opens, unchanged. It wrote the locks in this folder.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::packages::*;
use crate::support::*;

/// The release's name for a lock entry's folder.
fn entry_name(entry: &toml::Value) -> String {
    let mut hasher = blake3::Hasher::new();
    for package in entry["packages"].as_array().unwrap() {
        hasher.update(package["sha256"].as_str().unwrap().as_bytes()).update(b"\0");
    }
    let digest = hasher.update(b"1\0").finalize().to_hex();
    format!("{}-{}-{}", entry["payload"].as_str().unwrap(), entry["version"].as_str().unwrap(), &digest[..16])
}

/// Puts each entry of the site's lock into its store as the release did, with these files and no others.
fn fill_store(site: &Site, files: &[(&str, &str)]) -> Vec<PathBuf> {
    let lock: toml::Table = site.read("hip.lock").parse().unwrap();
    let fill = |entry| {
        let folder = site.root.with_file_name("store").join("payloads").join(entry_name(entry));
        files.iter().for_each(|(path, text)| write(&folder.join(path), text));
        let hashes = files
            .iter()
            .map(|(path, text)| (path.to_string(), json!(blake3::hash(text.as_bytes()).to_string())));
        write(&folder.join(".hipgen-inventory"), serde_json::Value::from_iter(hashes).to_string());
        folder
    };
    lock["host"]["x86_64"].as_array().unwrap().iter().map(fill).collect()
}

fn with_no_mirror(site: Site) -> Site {
    site.env("HIPGEN_CONDA_MIRROR", "none").env("HIPGEN_DEBIAN_MIRROR", "none")
}

#[test]
fn a_lock_of_every_library_answers_as_it_is() {
    let site = with_no_mirror(Site::new(include_str!("libraries.toml"))).env("PATH", NINJA.parent().unwrap());
    let lock = include_str!("libraries.lock");
    site.write("hip.lock", lock);
    let headers = "hip/hip_version.h hip/amd_detail/amd_hip_runtime.h hip/nvidia_detail/nvidia_hip_runtime.h \
        hipcub/hipcub.hpp hipcub/backend/cub/hipcub.hpp rocprim/rocprim.hpp thrust/rocthrust_version.hpp \
        hipblas-common/hipblas-common.h";
    let mut files: Vec<String> =
        headers.split_whitespace().map(|header| format!("include/{header}")).collect();
    files.extend(["lib/amdgcn/bitcode/ocml.bc".into(), "lib/libamdhip64.so".into()]);
    for name in ["hipblas", "rocblas", "hipfft", "rocfft", "hiprand", "rocrand"] {
        files.extend([format!("include/{name}/{name}.h"), format!("lib/lib{name}.so")]);
    }
    let entries = fill_store(&site, &files.iter().map(|path| (path.as_str(), "")).collect::<Vec<_>>());

    for command in ["fetch --locked --offline", "fetch"] {
        // gfx950 would take ROCm 7.2 where there is no lock.
        site.hipgen(command).ok().says("hip-runtime-amd 6.3.3").says("hipfft 6.1.2").says("hipcub 5.7.1");
        assert_eq!(site.read("hip.lock"), lock);
    }
    site.hipgen("store verify").ok().says("entries intact");
    assert_eq!(site.entries("").len(), entries.len());
}

#[test]
fn a_build_folder_regenerates_from_its_store() {
    let site = with_no_mirror(Site::new(&depending_on("tiny")));
    site.borrow_host_toolchain();
    site.write("main.cpp", "#include <tiny.h>\nint main() { return TINY; }\n");
    site.write("hip.lock", include_str!("tiny.lock"));
    let [entry] = fill_store(&site, &[("include/tiny.h", "#define TINY 7\n")]).try_into().unwrap();
    assert!(entry.ends_with("conda.tiny-1-95c79e8d04135d29"));

    let store = site.root.with_file_name("store");
    let registration = json!({"folder": site.root, "entries": [entry.file_name().unwrap().to_str()]});
    write(&store.join("builds/42b11a49732c4cc1"), registration.to_string());
    assert_eq!(site.hipgen("store gc").ok().stdout, "");

    let selection = json!({
        "format": 1, "source": ".", "out": "build",
        "request": {
            "accel": null, "platform": null, "hip-platform": null, "profile": "debug", "define": [], "cell": [],
            "all-cells": false, "toolkit": null, "compiler": null, "launcher": null, "locked": false, "offline": false,
        },
        "machine": {"store": store, "programs": {}, "pkg-config-path": null},
    });
    let marker = "`hipgen clean` removes this folder. Its build.ninja knows the one above as `build`.\n";
    site.write("build/cpu-debug/.hipgen-build", marker);
    site.write(
        "build.ninja",
        format!(
            "# Written by hipgen. Change hip.toml, not this file.\n# selection: {selection}\n\n\
             ninja_required_version = 1.10\nbuilddir = build/.hipgen\n\n\
             rule regenerate\n  command = {HIPGEN} step regenerate\n  generator = 1\n  restat = 1\n\
             build build.ninja: regenerate | hip.toml\nbuild all: phony\ndefault all\n"
        ),
    );
    site.append("hip.toml", "\n");

    site.ninja("").ok();
    site.start("build/cpu-debug/bin/app", "").exits(7);
    assert_eq!(fs::read_to_string(site.path("hip.lock")).unwrap(), include_str!("tiny.lock"));
}
