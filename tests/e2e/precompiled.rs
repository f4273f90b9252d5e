//! A precompiled header never changes the program.

use crate::support::*;

const RUNTIME: &str = "#include <hip/hip_runtime.h>\n";
const KERNEL: &str = "__global__ void NAME(int* out) { *out = VALUE; }\n";

/// A program of three sources that start with `start` and use `value`.
fn project(accel: &str, keys: &str, start: &str, value: &str, files: &[(&str, &str)]) -> Project {
    let manifest = format!("[build]\naccel = \"{accel}\"\n[bin.app]\nsources = [\"src/*\"]\n{keys}\n");
    let project = Project::new(&manifest, files);
    project.write("src/main.c", MAIN);
    for name in ["a", "b", "c"] {
        project.write(
            &format!("src/{name}.hip"),
            start.to_owned() + &KERNEL.replace("NAME", name).replace("VALUE", value),
        );
    }
    project
}

/// Two more, so that a longer header pays.
fn add_sources(project: &Project) {
    for name in ["d", "e"] {
        project.write(
            &format!("src/{name}.hip"),
            project.read("src/a.hip").replace("void a", &format!("void {name}")),
        );
    }
}

/// Builds, and asserts that each program is what it is with no precompiled header. Returns ninja's run.
#[track_caller]
fn assert_unchanged(project: &Project, builds: &[&str], plain_keys: &str) -> Run {
    let run = project.ninja("").ok();
    let plain = project.checkout();
    let manifest = project.read("hip.toml");
    let kept: Vec<&str> = manifest.lines().filter(|line| !line.starts_with("pch")).collect();
    plain.write("hip.toml", format!("{}\n[defaults]\npch = false\n{plain_keys}\n", kept.join("\n")));
    assert!(plain.build("").iter().all(|edge| !edge.contains("/pch/")));
    for build in builds {
        let program = format!("build/{build}-release/bin/app");
        assert!(project.bytes(&program) == plain.bytes(&program), "{program} differs");
    }
    run
}

/// A header that looks heavy enough to precompile for a few sources.
pub fn heavy(text: &str) -> String {
    format!("{text}/*{}*/\n", " ".repeat(2_000_000))
}

/// The lines that are to be precompiled for a source, if it has a precompiled header.
fn preamble(project: &Project, source: &str) -> Option<String> {
    let object = format!("build/amd-release/obj/bin.app/src/{source}.gfx90a.co");
    let commands = project.ninja(&format!("-t commands {object}")).ok().stdout;
    let words = shlex::split(&commands).unwrap();
    words.iter().find_map(|word| word.strip_prefix("--preamble=")).map(|file| project.read(file))
}

fn uses_pch(project: &Project, source: &str, header: &str) -> bool {
    preamble(project, source).is_some_and(|lines| lines.contains(header))
}

/// Whether the pass that has built `object` loaded a precompiled header.
pub fn is_loaded(project: &Project, object: &str) -> bool {
    let inputs = project.ninja(&format!("-t query {object}")).ok().stdout;
    let mut response_files = inputs.split_whitespace().filter(|file| file.ends_with(".flags"));
    response_files.any(|file| project.read(file).contains("-include-pch"))
}

const HOST_OBJECT: &str = "build/amd-release/obj/bin.app/src/a.hip.o";
const DEVICE_OBJECT: &str = "build/amd-release/obj/bin.app/src/a.hip.gfx90a.co";

/// Builds the host's object of one of five sources, asserts that it is the plain one, and returns ninja's run.
#[track_caller]
fn assert_host_object_unchanged(project: &Project) -> Run {
    add_sources(project);
    let plain = project.checkout();
    plain.append("hip.toml", "[defaults]\npch = false\n");
    plain.hipgen(&format!("build {HOST_OBJECT}")).ok();

    project.hipgen("").ok();
    let run = project.ninja(HOST_OBJECT).ok();
    assert!(project.bytes(HOST_OBJECT) == plain.bytes(HOST_OBJECT));
    run
}

#[test]
fn shared_system_includes_are_precompiled_once_for_all_targets() {
    let start = format!("{RUNTIME}#include <vector>\n#include \"own.h\"\n");
    let keys = "include = [\"one\"]\ndeps = [\"two\"]\n[lib.two]\nsources = [\"two/*\"]\ninclude = [\"two\"]";
    let other = format!("{start}{}", KERNEL.replace("NAME", "d").replace("VALUE", "OWN"));
    let files = [("one/own.h", "#define OWN 1\n"), ("two/own.h", "#define OWN 2\n"), ("two/d.hip", &other)];
    let project = project(&format!("{AMD} {NVIDIA}"), keys, &start, "OWN", &files);
    project.hipgen("").ok();
    let edges = assert_unchanged(&project, &["amd", "nvidia"], "").edges();
    assert_eq!(edges.iter().filter(|edge| edge.ends_with(".pch")).count(), 4, "{edges:?}");
    assert!(uses_pch(&project, "a.hip", "<vector>"));
    assert!(is_loaded(&project, HOST_OBJECT) && is_loaded(&project, DEVICE_OBJECT));
}

#[test]
fn a_define_added_above_the_first_include_takes_effect() {
    let project = project(AMD, "", &format!("{RUNTIME}#include <cassert>\n"), "1", &[]);
    add_sources(&project);
    project.append("src/a.hip", "void wait() { assert(hipStreamSynchronize(0) == hipSuccess); }\n");
    project.build("");
    assert!(uses_pch(&project, "a.hip", "hip_runtime.h"));

    let defines = "#undef NDEBUG\n#define HIP_API_PER_THREAD_DEFAULT_STREAM\n";
    project.write("src/a.hip", format!("{defines}{}", project.read("src/a.hip")));
    let edges = assert_unchanged(&project, &["amd"], "").edges();
    assert!(!uses_pch(&project, "a.hip", "hip_runtime.h") && uses_pch(&project, "b.hip", "hip_runtime.h"));
    assert!(edges.iter().all(|edge| !edge.contains("b.hip")), "{edges:?}");
    assert!(
        String::from_utf8_lossy(&project.bytes("build/amd-release/bin/app"))
            .contains("hipStreamSynchronize_spt")
    );
}

#[test]
fn a_header_whose_device_variable_would_vanish_is_not_precompiled() {
    let header = "#pragma once\n#include <hip/hip_runtime.h>\nstatic __constant__ int scale;\n\
                  inline hipError_t set(int to) { return hipMemcpyToSymbol(HIP_SYMBOL(scale), &to, sizeof to); }\n";
    let files = [("src/common.h", header)];
    let project = project(&format!("{AMD} {NVIDIA}"), "pch = \"common.h\"", "", "scale", &files);
    project.hipgen("").ok();
    let run = assert_unchanged(&project, &["amd", "nvidia"], "hip-flags = [\"-include\", \"src/common.h\"]");
    run.says("warning: `src/common.h` is not precompiled, since that would change the device code");

    // With the variable gone, the same header passes.
    project.write("src/common.h", "#pragma once\n#include <hip/hip_runtime.h>\nconstexpr int scale = 2;\n");
    assert!(!project.ninja("amd-release").ok().stdout.contains("not precompiled"));
    assert!(is_loaded(&project, HOST_OBJECT));
}

#[test]
fn a_heavy_project_header_is_precompiled_and_stays_tracked() {
    let header = "#ifndef COMMON_H\n#define COMMON_H\n#include <hip/hip_runtime.h>\n#include <future>\n#include <random>\n\
                  #include <regex>\n#include <filesystem>\n#include <valarray>\n\
                  #ifdef __HIP_DEVICE_COMPILE__\n#include \"device.h\"\n#else\n#define TUNING 0\n#endif\n\
                  __device__ inline int where() { return sizeof __FILE__ + __builtin_strlen(__builtin_FILE()); }\n#endif\n";
    let files = [("src/common.h", header), ("src/device.h", "#define TUNING 1\n")];
    let project =
        project(AMD, "", "#include \"common.h\"\n", "TUNING + where() + __builtin_strlen(__FILE__)", &files);
    add_sources(&project);
    project.build("");
    assert!(uses_pch(&project, "a.hip", "common.h") && is_loaded(&project, DEVICE_OBJECT));
    project.write("src/device.h", "#define TUNING 2\n");
    let edges = assert_unchanged(&project, &["amd"], "").edges();
    assert!(edges.iter().all(|edge| !edge.ends_with(".hip.o")), "{edges:?}");
}

#[test]
fn what_differs_in_flags_or_folders_shares_no_header() {
    let keys =
        "include = [\"own\"]\n[[bin.app.files]]\nmatch = \"src/d.hip\"\ndefines = [\"_GLIBCXX_ASSERTIONS\"]";
    let project = project(AMD, keys, &format!("{RUNTIME}#include <array>\n"), "1", &[("own/other.h", "")]);
    project.write(
        "src/d.hip",
        format!("{RUNTIME}#include <array>\nint at(std::array<int, 2>& a, int i) {{ return a[i]; }}\n"),
    );
    project.hipgen("").ok();
    assert!(uses_pch(&project, "a.hip", "<array>") && !uses_pch(&project, "d.hip", ""));

    project.write("own/array", "#include_next <array>\n#define SHADOWED\n");
    project.append("src/a.hip", "#ifndef SHADOWED\n#error\n#endif\n");
    project.ninja(DEVICE_OBJECT).ok();
}

#[test]
fn a_header_that_leads_back_to_its_includer_is_read_in_its_place() {
    let inner = heavy("#ifndef INNER\n#define INNER\n#include \"outer.h\"\nusing Inner = int;\n#endif\n");
    let files = [
        ("src/inner.h", &*inner),
        ("src/outer.h", "#pragma once\n#include \"inner.h\"\nusing Outer = Inner;\n"),
    ];
    let project = project(AMD, "", &format!("{RUNTIME}#include \"outer.h\"\n"), "Outer{}", &files);
    assert_host_object_unchanged(&project);
    assert!(uses_pch(&project, "a.hip", "outer.h") && is_loaded(&project, HOST_OBJECT));
}

#[test]
fn a_named_header_comes_first_in_plain_cxx_too() {
    let files = [
        ("first.h", "#include <cstdio>\n#define WORD \"first\"\n"),
        ("main.cpp", "int main() { std::puts(WORD); }"),
    ];
    let project = Project::new("[bin.app]\nsources = [\"main.cpp\"]\npch = \"first.h\"\n", &files);
    assert!(project.build("").iter().any(|edge| edge.ends_with("host.pch")));
    assert!(is_loaded(&project, "build/cpu-release/obj/bin.app/main.cpp.o"));
    project.replace("first.h", "first", "later");
    assert_eq!(project.hipgen("run").ok().stdout, "later\n");
}

#[test]
fn a_generated_header_does_not_go_ahead_of_cassert() {
    let keys = "deps = \"config\"\n[generate.config]\ntemplate = \"config.in\"\noutput = \"config.h\"";
    let files = [("config.in", "#define NDEBUG\n"), ("src/common.h", &heavy("#include \"config.h\"\n"))];
    let start = format!("{RUNTIME}#include <cassert>\n#include \"common.h\"\n");
    let project = project(AMD, &format!("flags = \"-UNDEBUG\"\n{keys}"), &start, "1", &files);
    project.append("src/a.hip", "void a_check(int x) { assert(x); }\n");
    assert_host_object_unchanged(&project);
    assert!(uses_pch(&project, "a.hip", "common.h") && is_loaded(&project, HOST_OBJECT));
    assert!(String::from_utf8_lossy(&project.bytes(HOST_OBJECT)).contains("__assert_fail"));
}

#[test]
fn a_kernel_keeps_its_assertion_when_cassert_comes_first() {
    let project = project(NVIDIA, "", &format!("#include <cassert>\n{RUNTIME}"), "1; assert(out[1])", &[]);
    project.replace("hip.toml", NVIDIA, "hip, cuda12.9+{sm_90} ptx>=90");
    let plain = project.checkout();
    plain.append("hip.toml", "[defaults]\npch = false\n");

    let ptx = "build/nvidia-release/obj/bin.app/src/a.hip.sm_90.ptx";
    project.hipgen(&format!("build {ptx}")).ok();
    plain.hipgen(&format!("build {ptx}")).ok();
    assert!(is_loaded(&project, ptx) && project.read(ptx).contains("trap"));
    assert_eq!(project.read(ptx), plain.read(ptx));
}

#[test]
fn no_leading_include_is_read_twice() {
    let check = "#pragma once\n#undef assert\nvoid fail();\n#define assert(x) ((x) ? void() : fail())\n";
    let first =
        "#pragma once\n#if __has_include_next(<cfg.h>)\n#include_next <cfg.h>\n#else\n#error\n#endif\n";
    let files = [("third/check.h", check), ("one/cfg.h", &heavy(first)), ("two/cfg.h", "int real();\n")];
    let keys = "include = [\"one\", \"two\"]\nsystem-include = \"third\"";
    let start = format!("{RUNTIME}#include <cassert>\n#include <check.h>\n#include <cfg.h>\n");
    let project = project(AMD, keys, &start, "1", &files);
    project.append("src/a.hip", "int a_use(int x) { assert(x); return real(); }\n");

    assert_host_object_unchanged(&project);
    assert!(uses_pch(&project, "a.hip", "cfg.h") && is_loaded(&project, HOST_OBJECT));
    assert!(String::from_utf8_lossy(&project.bytes(HOST_OBJECT)).contains("_Z4failv"));
}

#[test]
fn a_header_that_leaves_a_pragma_open_is_not_precompiled() {
    let header = heavy("#pragma once\n_Pragma(\"GCC visibility push(hidden)\")\n");
    let project = project(AMD, "", &format!("{RUNTIME}#include \"v.h\"\n"), "1", &[("src/v.h", &header)]);
    assert_host_object_unchanged(&project)
        .says("warning: `src/v.h` is not precompiled, since that would change");
}

#[test]
fn a_folder_that_only_a_system_header_asks_for_is_seen() {
    let files = [("own/tbb/tbb.h", "")];
    let project = project(AMD, "include = \"own\"", RUNTIME, "1", &files);
    project.append("src/a.hip", "#ifndef _PSTL_PAR_BACKEND_TBB\n#error\n#endif\n");
    project.hipgen(&format!("build {DEVICE_OBJECT}")).ok();
    assert!(uses_pch(&project, "a.hip", "hip_runtime.h") && !is_loaded(&project, DEVICE_OBJECT));
}

#[test]
fn a_header_that_fails_alone_is_left_to_its_sources_and_tried_again() {
    let files = [("first.h", "#include \"later.h\"\n"), ("main.cpp", "int main() { return N; }")];
    let project = Project::new("[bin.app]\nsources = [\"main.cpp\"]\npch = \"first.h\"\n", &files);
    let object = "build/cpu-release/obj/bin.app/main.cpp.o";
    project.hipgen("build").exits(1).says("'later.h' file not found").says(object);

    project.write("later.h", "#define N 0\nextern \"C\" {\n");
    project.append("main.cpp", "\n}\n");
    project.hipgen("run").ok();
    assert!(!is_loaded(&project, object) && project.ninja("").ok().edges().is_empty());

    project.write("later.h", "#define N 3\n");
    project.write("main.cpp", "int main() { return N; }");
    project.hipgen("run").exits(3);
    assert!(is_loaded(&project, object) && project.ninja("").ok().edges().is_empty());
}

#[test]
fn a_new_header_that_hides_a_precompiled_one_takes_its_place() {
    let files = [
        ("first.h", "#include <n.h>\n"),
        ("two/n.h", "#define N 1\n"),
        ("main.cpp", "int main() { return N; }"),
    ];
    let manifest = "[bin.app]\nsources = [\"main.cpp\"]\ninclude = [\"one\", \"two\"]\npch = \"first.h\"\n";
    let project = Project::new(manifest, &[&files[..], &[("one/other.h", "")]].concat());
    project.hipgen("run").exits(1);
    project.write("one/n.h", "#define N 2\n");
    project.ninja("").ok();
    project.start("build/cpu-release/bin/app", "").exits(2);
}

/// hipgen runs no such check in a build whose precompiled headers hold only these.
#[test]
fn the_toolchains_headers_pass_the_check() {
    let names = "cassert cmath cstdio algorithm complex functional iostream map memory mutex thread variant vector \
                 filesystem future random regex valarray hip/hip_runtime.h hip/hip_fp16.h hip/hip_complex.h";
    let header: String = names.split(' ').map(|name| format!("#include <{name}>\n")).collect();
    let project = project(&format!("{AMD} {NVIDIA}"), "pch = \"all.h\"", "", "1", &[("all.h", &header)]);
    let nvidia_object = "build/nvidia-release/obj/bin.app/src/a.hip.host.o";
    project.hipgen(&format!("build {HOST_OBJECT} {nvidia_object}")).ok();
    assert!(is_loaded(&project, HOST_OBJECT) && is_loaded(&project, nvidia_object));
}

/// Time that grows with sources times headers times folders would be most of an hour.
#[test]
fn many_sources_over_many_headers_share_one_header() {
    let folders: Vec<String> = (0..10).map(|number| format!("x{number}")).chain(["inc".to_owned()]).collect();
    let project = project(AMD, &format!("include = {folders:?}"), "#include \"lib/h0.h\"\n", "1", &[]);
    project.run("mkdir", &format!("-p inc/lib {}", folders.join(" "))).ok();
    for n in 0..500 {
        let others =
            [2 * n + 1, 2 * n + 2, n + 7, n + 13].map(|it| format!("#include \"lib/h{}.h\"\n", it % 500));
        std::fs::write(
            project.path(&format!("inc/lib/h{n}.h")),
            format!("#pragma once\n{}", others.concat()),
        )
        .unwrap();
        std::fs::copy(project.path("src/a.hip"), project.path(&format!("src/s{n}.hip"))).unwrap();
    }
    project.hipgen("").ok();
    assert_eq!(preamble(&project, "s499.hip").unwrap(), "#include \"lib/h0.h\"\n");
}

#[test]
fn a_flag_that_writes_files_leaves_none_of_the_checks_among_the_sources() {
    let files =
        [("first.h", "struct Zero { int n = 0; };\n"), ("main.cpp", "int main() { return Zero().n; }")];
    for flag in ["-ftime-trace", "-save-temps=obj", "--coverage"] {
        let manifest = format!("[bin.app]\nsources = 'main.cpp'\npch = 'first.h'\nflags = '{flag}'\n");
        let project = Project::new(&manifest, &files);
        project.hipgen("").ok();
        let before = project.run("ls", "-A").stdout;
        project.ninja("main.cpp^").ok();
        assert_eq!(project.run("ls", "-A").stdout, before, "{flag}");
    }
}

#[test]
fn a_header_above_ninjas_folder_leaves_nothing_to_do() {
    let files = [("first.h", "#define N 1\n"), ("main.cpp", "int main() { return N; }")];
    let project = Project::new("[bin.app]\nsources = 'main.cpp'\npch = 'first.h'\n", &files);
    for options in ["-B ../plain --no-cache", "-B ../cached"] {
        let edges = project.hipgen(&format!("build {options}")).ok().edges();
        assert!(edges.iter().any(|edge| edge.ends_with("host.pch")), "{edges:?}");
        assert_eq!(project.hipgen(&format!("build {options}")).ok().edges(), [""; 0]);
    }
    project.replace("first.h", "1", "2");
    project.hipgen("run -B ../plain --no-cache").exits(2);
}

#[test]
fn unoptimised_code_for_amd_starts_from_the_projects_header() {
    let header = heavy(&format!("#pragma once\n{RUNTIME}"));
    let project = project(AMD, "", "#include \"common.h\"\n", "1", &[("src/common.h", &header)]);
    let run = project.hipgen("build --profile debug").ok();
    assert!(run.edges().iter().any(|edge| edge.ends_with("gfx90a.pch")));
    assert!(!run.stderr.contains("is not precompiled"), "{}", run.stderr);
}
