//! `hipgen init --from`, and what plain `init` says about an old build.

use serde_json::json;

use crate::support::*;

const KERNEL: &str = "#include <hip/hip_runtime.h>\n__global__ void step(int* x) { *x = SCALE; }\nint run() { return SCALE; }\n";

fn tree(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    files.iter().for_each(|(path, text)| project.write(path, text));
    project
}

fn write_database(project: &Project, commands: &[(&str, &str)]) {
    let entry = |(file, command): &(&str, &str)| json!({ "directory": project.root, "file": file, "command": command });
    project
        .write("../compile_commands.json", json!(commands.iter().map(entry).collect::<Vec<_>>()).to_string());
}

/// The manifest from `[build]` on.
fn tables(project: &Project) -> String {
    project.read("hip.toml").split_once("[build]\n").unwrap().1.to_owned()
}

#[test]
fn a_database_gives_sources_settings_and_gpus() {
    let project = tree(&[
        ("main.cpp", "#include <n.h>\nint run();\nint main() { return run() - N; }\n"),
        ("inc/n.h", "#define N 3\n"),
        ("kernels/step.cpp", KERNEL),
        ("kernels/other_back_end.cpp", "#error not built\n"),
    ]);
    let root = project.root.display();
    write_database(
        &project,
        &[
            (
                "main.cpp",
                &format!("g++ -O2 -Wall -I{root}/inc -I/usr/share -DSCALE=3 -MD -c main.cpp -o main.o"),
            ),
            (
                "kernels/step.cpp",
                "/opt/rocm/bin/hipcc -O2 -Wall -Iinc -DSCALE=3 -ffast-math --offload-arch=gfx90a -c kernels/step.cpp",
            ),
        ],
    );

    project
        .hipgen("init --from ../compile_commands.json")
        .ok()
        .says("left out  `/usr/share`: headers of this machine");
    let expected = r#"accel = "gfx90a"

[profile.release]
opt = 2

[bin.project]
sources = ["main.cpp"]
hip-sources = ["kernels/step.cpp"]
include = ["inc"]
defines = ["SCALE=3"]
flags = ["-Wall"]
hip-flags = ["-ffast-math"]
"#;
    assert_eq!(tables(&project), expected);
    project.hipgen("run").ok();
}

#[test]
fn cmakes_folder_gives_targets_links_tests_and_installs() {
    let lists = r#"
        cmake_minimum_required(VERSION 3.21)
        project(heat VERSION 2.4 LANGUAGES CXX)
        enable_testing()
        find_package(Threads REQUIRED)
        add_compile_options(-Wall)
        set(CMAKE_CXX_STANDARD 20)

        add_library(core STATIC src/a.cpp src/b.cpp src/c.cpp)
        target_include_directories(core PUBLIC include)
        set_source_files_properties(src/c.cpp PROPERTIES COMPILE_DEFINITIONS ONLY_C=1)

        add_executable(heat app/main.cpp)
        set_target_properties(heat PROPERTIES OUTPUT_NAME heat2d)
        target_link_libraries(heat core Threads::Threads dl)
        add_executable(core_test app/main.cpp)
        target_link_libraries(core_test core)

        add_test(NAME core_test COMMAND core_test)
        add_test(NAME "two words" COMMAND heat ${CMAKE_SOURCE_DIR}/data/in.txt)
        set_tests_properties("two words" PROPERTIES PASS_REGULAR_EXPRESSION "sum 1" ENVIRONMENT "A=1" TIMEOUT 9)
        add_test(NAME script COMMAND sh -c true)

        add_custom_command(OUTPUT made.cpp COMMAND touch made.cpp)
        add_executable(needs_made ${CMAKE_BINARY_DIR}/made.cpp)
        install(TARGETS heat)
        install(DIRECTORY data DESTINATION share)
    "#;
    let project = tree(&[
        ("CMakeLists.txt", lists),
        ("include/core.h", "int c();\n"),
        ("src/a.cpp", ""),
        ("src/b.cpp", ""),
        ("src/c.cpp", "#include <core.h>\nint c() { return ONLY_C; }\n"),
        (
            "app/main.cpp",
            "#include <core.h>\n#include <cstdio>\nint main() { std::printf(\"sum %d\\n\", c()); }\n",
        ),
        ("data/in.txt", ""),
    ]);
    project.hipgen("exec --accel none -- cmake -B out").ok();
    project.hipgen("init --dry-run").ok().says("old build `out`: `hipgen init --from out` reads it");

    let run = project.hipgen("init --from out").ok().says("`made.cpp`: the old build makes it");
    run.says("`script`: a test that runs no program of the project");
    let expected = r#"accel = "none"

[defaults]
std = "gnu++20"
flags = ["-Wall"]

[lib.core]
sources = ["src/*.cpp"]
public.include = ["include"]

[[lib.core.files]]
match = ["src/c.cpp"]
defines = ["ONLY_C=1"]

[bin.heat]
sources = ["app/main.cpp"]
deps = ["core", "threads"]
libs = ["dl"]
output-name = "heat2d"
install = true
install-files."share/data" = ["data/in.txt"]

# Needs a file that the old build makes.
# [bin.needs_made]

[test.core_test]
sources = ["app/main.cpp"]
deps = ["core"]

[test.two-words]
run = "bin.heat"
args = ["data/in.txt"]
env = { A = "1" }
timeout = 9
pass = "sum 1"
"#;
    assert_eq!(tables(&project), expected);

    assert!(project.read("hip.toml").contains("version = \"2.4\""));

    project.hipgen("test").ok().says("2 passed");
    project.hipgen("install --prefix ../prefix").ok();
    assert!(project.exists("../prefix/bin/heat2d") && project.exists("../prefix/share/data/in.txt"));
}

#[test]
fn the_cache_names_the_gpus_of_hipcc_and_a_generated_object_holds_its_program_back() {
    let lists = r#"
        cmake_minimum_required(VERSION 3.21)
        project(samples CXX)
        add_executable(bare main.cpp)
        include_directories(common)
        foreach(name a b c d)
            add_executable(${name} main.cpp)
        endforeach()
        set_property(TARGET bare PROPERTY INCLUDE_DIRECTORIES)
        add_custom_command(OUTPUT device.o COMMAND touch device.o)
        target_sources(d PRIVATE ${CMAKE_BINARY_DIR}/device.o)
    "#;
    let project = tree(&[("CMakeLists.txt", lists), ("main.cpp", MAIN), ("common/n.h", "")]);
    project.hipgen("exec --accel gfx1100 -- cmake -B out -DCMAKE_CXX_COMPILER=hipcc").ok();

    project.hipgen("init --from out").ok().says("`device.o`: the old build makes it");
    let start = "accel = \"gfx1100\"\n\n[defaults]\ninclude = [\"common\"]\n\n[bin.a]\nhip-sources = [\"main.cpp\"]\n\n";
    assert!(
        tables(&project).starts_with(start) && tables(&project).contains("# [bin.d]"),
        "{}",
        tables(&project)
    );
}

#[test]
fn one_files_level_is_not_the_projects_and_a_soversion_is_kept() {
    let lists = r#"
        cmake_minimum_required(VERSION 3.21)
        project(two CXX)
        add_library(core SHARED fast.cpp slow.cpp)
        set_target_properties(core PROPERTIES VERSION 3.1 SOVERSION 3)
        set_source_files_properties(slow.cpp PROPERTIES COMPILE_OPTIONS -O1)
    "#;
    for generator in ["Ninja", "'Unix Makefiles'"] {
        let project = tree(&[("CMakeLists.txt", lists), ("fast.cpp", ""), ("slow.cpp", "")]);
        project.hipgen(&format!("exec --accel none -- cmake -B out -G {generator}")).ok();
        project.hipgen("init --from out").ok().says("`--profile devel` keeps assertions");

        let tables = tables(&project);
        assert!(tables.contains("soversion = \"3\"") && !tables.contains("[profile"), "{tables}");
        assert!(tables.contains("match = [\"slow.cpp\"]\nflags = [\"-O1\"]"), "{tables}");
    }
}

#[test]
fn what_is_no_old_build_is_refused() {
    let project = tree(&[("main.cpp", MAIN), ("notes.json", "{}")]);
    project.hipgen("init --from .").exits(1).says("has no `CMakeCache.txt` or `compile_commands.json`");
    project.hipgen("init --from notes.json").exits(1).says("give a `compile_commands.json`");

    write_database(&project, &[("gone.cpp", "g++ -c gone.cpp")]);
    project.hipgen("init --from ..").exits(1).says("builds no source of").says("`gone.cpp`: it is not there");
    assert!(!project.exists("hip.toml"));
}

#[test]
fn plain_init_keeps_each_twin_to_its_platform() {
    let project = tree(&[
        ("main.cpp", "int now();\nint warp();\nint main() { return now() + warp(); }\n"),
        ("clock_darwin.cpp", "int now() { return 1; }\n"),
        ("clock_linux.cpp", "int now() { return 0; }\n"),
        ("warp_amd.hip", "int warp() { return 64; }\n"),
        ("warp_nvidia.hip", "int warp() { return 32; }\n"),
    ]);

    project
        .hipgen("init --accel sm_90")
        .ok()
        .says("`clock_darwin.cpp`: another platform's twin of `clock_linux.cpp`");
    let sources = "sources = [\"clock_linux.cpp\", \"main.cpp\"]\n\
        when.amd.sources = [\"warp_amd.hip\"]\nwhen.nvidia.sources = [\"warp_nvidia.hip\"]\n";
    assert!(tables(&project).ends_with(sources), "{}", tables(&project));
}

#[test]
fn plain_init_warns_where_the_main_is_elsewhere() {
    let project = tree(&[("part.cpp", "int part() { return 0; }\n"), ("../common/main.cpp", MAIN)]);
    project.write("Makefile", "app: part.cpp ../common/main.cpp\n\t$(CXX) $^ -o $@\n");

    let run =
        project.hipgen("init --dry-run").ok().says("warning: found no `main`").says("`../common/main.cpp`");
    run.says("old build `Makefile`");
}
