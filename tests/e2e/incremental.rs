//! After each kind of change, exactly the edges that it affects run.

use crate::support::*;

const MANIFEST: &str = r#"[build]
accel = "gfx90a gfx1100 sm_90"
[payloads]
[bin.app]
sources = ["src/*"]
pch = false
"#;

const KERNEL: &str = r#"#include "shared.h"
#if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)
#include "device.h"
#else
#include "host.h"
#endif
#ifdef __gfx1100__
#include "gfx1100.h"
#endif
__attribute__((global)) void kernel(int* out) { *out = 1; }
"#;

/// Runs ninja, and compares its edges with `amd` and `nvidia`: names under `obj/bin.app/src`, or `app`.
#[track_caller]
fn assert_runs(project: &Project, amd: &str, nvidia: &str) {
    let mut expected = Vec::new();
    for (build, names) in [("amd", amd), ("nvidia", nvidia)] {
        expected.extend(names.split_whitespace().map(|name| match name {
            "app" => format!("build/{build}-release/bin/app"),
            _ => format!("build/{build}-release/obj/bin.app/src/{}", name.replace("k.", "k.hip.")),
        }));
    }
    expected.sort();
    assert_eq!(project.ninja("").ok().edges(), expected);
    assert_eq!(project.ninja("").ok().stdout, "ninja: no work to do.\n");
}

#[test]
fn each_change_reruns_exactly_what_read_it() {
    let kernel = format!("#include <hip/hip_runtime.h>\n{KERNEL}");
    let project = Project::new(
        MANIFEST,
        &[("src/k.hip", &kernel), ("src/main.cpp", &format!("#include \"shared.h\"\n{MAIN}"))],
    );
    for header in ["shared", "device", "host", "gfx1100"] {
        project.write(&format!("src/{header}.h"), "");
    }
    project.hipgen("").ok();
    let (amd_device, nvidia_device) = ("k.gfx90a.co k.gfx1100.co k.bundle", "k.sm_90.cubin k.fatbin");
    let (amd_host, nvidia_host) = ("k.o k.device.o app", "k.host.o k.o app");
    let (amd_all, nvidia_all) =
        (format!("{amd_device} {amd_host}"), format!("{nvidia_device} {nvidia_host}"));
    assert_runs(&project, &format!("{amd_all} main.cpp.o"), &format!("{nvidia_all} main.cpp.o"));

    project.append("src/k.hip", "\n");
    assert_runs(&project, &amd_all, &nvidia_all);
    project.append("src/shared.h", "\n");
    assert_runs(&project, &format!("{amd_all} main.cpp.o"), &format!("{nvidia_all} main.cpp.o"));
    project.append("src/host.h", "\n");
    assert_runs(&project, amd_host, nvidia_host);
    project.append("src/device.h", "\n");
    assert_runs(&project, &format!("{amd_device} k.device.o app"), &format!("{nvidia_device} k.o app"));
    project.append("src/gfx1100.h", "\n");
    assert_runs(&project, "k.gfx1100.co k.bundle k.device.o app", "");

    project.write("src/new.c", "int added;\n");
    assert_runs(&project, "new.c.o app", "new.c.o app");
    project.remove("src/new.c");
    assert_runs(&project, "app", "app");

    project.replace("hip.toml", "pch = false", "pch = false\ncxx-flags = [\"-Wall\"]");
    assert_runs(&project, "main.cpp.o app", "main.cpp.o app");
    project.replace("hip.toml", "sm_90", "gfx942 sm_80 sm_90");
    assert_runs(&project, "k.gfx942.co k.bundle k.device.o app", "k.sm_80.cubin k.fatbin k.o app");
    project.replace("hip.toml", "gfx942 sm_80 ", "");
    assert_runs(&project, "k.bundle k.device.o app", "k.fatbin k.o app");

    // Every NVIDIA unit sees this payload's headers, and no AMD one does.
    project.replace("hip.toml", "[payloads]", "[payloads]\ncuda-cccl = \"12.6.77\"");
    assert_runs(&project, "", &format!("{nvidia_all} main.cpp.o"));
}

#[test]
fn a_further_architecture_reruns_no_other_pass_under_a_precompiled_header() {
    let project = Project::new("[bin.app]\nsources = [\"*.hip\", \"main.cpp\"]\n", &[("main.cpp", MAIN)]);
    for name in ["a", "b", "c"] {
        project.write(
            &format!("{name}.hip"),
            format!("#include <hip/hip_runtime.h>\n__global__ void {name}() {{}}\n"),
        );
    }
    assert!(project.build("--accel gfx90a").iter().any(|edge| edge.ends_with("host.pch")));
    let edges = project.build("--accel gfx90a,gfx942");
    let is_needed = |edge: &String| {
        ["gfx942.co", "gfx942.pch", "gfx942.flags", ".bundle", ".device.o", "/app"]
            .iter()
            .any(|end| edge.ends_with(end))
    };
    assert!(edges.len() == 12 && edges.iter().all(is_needed), "{edges:?}");
}

#[test]
fn ninja_regenerates_when_the_lock_or_hipgen_changes_and_keeps_the_selection() {
    let project =
        Project::new("[options]\nword = \"a\"\n[bin.app]\nsources = [\"*.c\"]\n", &[("main.c", MAIN)]);
    let copy = project.path("../hipgen");
    project.run("cp", &format!("{HIPGEN:?} {copy:?}")).ok();
    project.run(&copy, "--profile debug -D word=b").ok();
    project.ninja("").ok();
    let before = project.read("build.ninja");
    for file in ["hip.lock", "../hipgen", "hip.toml"] {
        project.tick();
        project.run("touch", file).ok();
        let mut ninja = project.command(&*NINJA, "");
        let run = Run::of(
            ninja.env_clear().env("HIP_PLATFORM", "amd").env("HIPGEN_HOME", project.path("../other")),
        );
        assert_eq!(run.ok().stdout, "[0/1] hipgen\nninja: no work to do.\n", "{file}");
        assert_eq!(project.read("build.ninja"), before);
    }
    project.remove("hip.lock");
    project.ninja("").ok();
    assert!(project.exists("hip.lock"));
}

#[test]
fn a_source_added_the_instant_that_hipgen_ends_is_built() {
    let project = Project::new("[bin.app]\nsources = [\"src/*.c\"]\n", &[("src/main.c", MAIN)]);
    project.build("");
    for round in 0..20 {
        project.hipgen("").ok();
        // `Project::write` would wait for the clock.
        std::fs::write(project.path(&format!("src/{round}.c")), "").unwrap();
        project.ninja("").ok().says(&format!("src/{round}.c.o"));
    }
}

#[test]
fn a_script_that_a_link_flag_names_relinks_and_a_map_does_not() {
    let manifest = r#"
        [lib.api]
        kind = "shared"
        sources = ["api.c"]
        link-flags = ["-Wl,--version-script=api.map", "-Wl,-Map,../link.map"]
    "#;
    let project = Project::new(manifest, &[("api.c", "int one;"), ("api.map", "FIRST { one; };")]);
    let library = "build/cpu-release/lib/libapi.so";
    project.build("");
    assert_eq!(project.build(""), [""; 0]);
    project.write("api.map", "SECOND { one; };");
    assert_eq!(project.ninja("").ok().edges(), [library]);
    assert!(String::from_utf8_lossy(&project.bytes(library)).contains("SECOND"));
    assert_eq!(project.ninja("").ok().edges(), [""; 0]);
}

#[test]
fn a_link_script_is_followed_when_it_is_generated_or_written_later() {
    let manifest = r#"
        generate.map = { template = "api.in", output = "api.map" }
        [lib.api]
        kind = "shared"
        sources = ["api.c"]
        deps = ["map"]
        link-flags = ["-Wl,--version-script=./build/cpu-release/gen/map/api.map", "-Wl,--dynamic-list=link/gnu/list"]
    "#;
    let files = [("api.c", "int one;"), ("api.in", "FIRST { one; };"), ("link/other", "")];
    let project = Project::new(manifest, &files);
    let library = "build/cpu-release/lib/libapi.so";
    project.hipgen("").ok();
    project.ninja("").exits(1).says("link/gnu/list");
    for list in ["{ one; };", "{ two; };"] {
        project.write("link/gnu/list", list);
        assert_eq!(project.ninja("").ok().edges(), [library]);
    }
    project.hipgen("clean").ok();
    project.build("");
    project.write("api.in", "SECOND { one; };");
    project.ninja("").ok();
    assert!(String::from_utf8_lossy(&project.bytes(library)).contains("SECOND"));
}

#[test]
fn a_folder_may_share_a_targets_name_and_the_checkout_may_move() {
    let manifest =
        "[bin.app]\nsources = [\"app/*.c\"]\n[test.unit]\nsources = [\"test/*.c\", \"tests/*.c\"]\n";
    let project =
        Project::new(manifest, &[("app/main.c", MAIN), ("test/main.c", MAIN), ("tests/more.c", "int more;")]);
    project.hipgen("").ok();
    assert_eq!(project.ninja("app").ok().edges().len(), 2);
    assert_eq!(project.ninja("tests").ok().edges().len(), 3);

    let moved = Project::empty();
    project.run("cp", &format!("-a . {}", moved.root.display())).ok();
    project.write("app/broken.c", "#error");
    moved.write("app/new.c", "int added;");
    assert_eq!(
        moved.ninja("app").ok().edges(),
        ["build/cpu-release/bin/app", "build/cpu-release/obj/bin.app/app/new.c.o"]
    );
}

#[test]
fn headers_outside_the_store_are_tracked_on_the_device_side() {
    let manifest = "[build]\naccel = \"gfx90a sm_90\"\n[bin.app]\nsources = [\"src/*\"]\nsystem-include = [\"vendor\"]\n";
    let kernel =
        "#if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)\n#include <device.h>\n#endif\n";
    let project =
        Project::new(manifest, &[("src/k.hip", kernel), ("src/main.c", MAIN), ("vendor/device.h", "")]);
    project.build("");
    project.append("vendor/device.h", "\n");
    assert_runs(&project, "k.gfx90a.co k.bundle k.device.o app", "k.sm_90.cubin k.fatbin k.o app");
}
