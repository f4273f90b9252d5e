//! `cmake` dependencies, from CMake projects that the tests make.

use crate::support::*;

const LISTS: &str = r#"
    cmake_minimum_required(VERSION 3.21)
    project(Mesh CXX)
    add_library(core ${KIND} core.cpp)
    target_compile_features(core PUBLIC cxx_std_20)
    target_include_directories(core PUBLIC $<BUILD_INTERFACE:${CMAKE_SOURCE_DIR}> $<INSTALL_INTERFACE:include/mesh>)
    target_compile_definitions(core PRIVATE CELLS=${CELLS} PUBLIC $<$<CONFIG:Release>:MESH_FAST>)
    target_compile_options(core INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
    find_library(CLOCKS rt REQUIRED)
    target_link_libraries(core INTERFACE ${CLOCKS})
    install(TARGETS core EXPORT Mesh)
    install(FILES core.h DESTINATION include/mesh)
    install(EXPORT Mesh NAMESPACE Mesh:: FILE MeshConfig.cmake DESTINATION lib/cmake/Mesh)
"#;
const MAIN: &str = "#include <core.h>\n#if !defined MESH_FAST || defined __GXX_RTTI || __cplusplus < 202002\n#error\n#endif\n\
    int main() { return cells() + EXTRA; }\n";
const USE: &str = r#"cmake = { package = "Mesh", targets = ["Mesh::core"], options = { CELLS = 3 } }"#;

fn with_mesh(entry: &str) -> Project {
    let manifest =
        format!("[bin.app]\nsources = [\"main.cpp\"]\ndeps = [\"mesh\"]\n[dependencies.mesh]\n{entry}\n");
    let project = Project::new(&manifest, &[("main.cpp", MAIN), ("../mesh/CMakeLists.txt", LISTS)]);
    project.write("../mesh/core.h", "#define EXTRA 0\nint cells();\n");
    // All tests share the store.
    project.write(
        "../mesh/core.cpp",
        format!("// {}\nint cells() {{ return CELLS; }}\n", project.root.display()),
    );
    project
}

fn commit(project: &Project, name: &str) {
    for command in ["init -q", "add -A", "commit -qm change"] {
        project.git(&format!("-C ../{name} {command}")).ok();
    }
}

#[test]
fn an_edit_to_a_path_package_rebuilds_it() {
    let project = with_mesh(&format!("path = \"../mesh\"\n{USE}"));
    project.hipgen("run").exits(3).says("Building mesh with CMake for cpu-release");
    assert!(project.build("").is_empty());

    project.replace("../mesh/core.cpp", "CELLS", "2 * CELLS");
    assert_eq!(project.ninja("").ok().edges(), ["build/cpu-release/bin/app"]);
    project.start("build/cpu-release/bin/app", "").exits(6);

    project.replace("../mesh/core.h", "EXTRA 0", "EXTRA 1");
    project.ninja("").ok();
    project.start("build/cpu-release/bin/app", "").exits(7);

    // Its sources may read files outside its folder.
    project.write("../common/more.h", "#define MORE 10\n");
    project.replace(
        "../mesh/core.cpp",
        "int cells() { return",
        "#include \"../common/more.h\"\nint cells() { return MORE +",
    );
    project.hipgen("run").exits(17).says("Building mesh");
    project.replace("../common/more.h", "10", "20");
    project.ninja("").ok();
    project.start("build/cpu-release/bin/app", "").exits(27);

    project.hipgen("run -D mesh.CELLS=4 -D mesh.CELS").exits(29).says("`mesh` does not read `CELS`");

    project.append("../mesh/core.cpp", "oops\n");
    let run = project.hipgen("").exits(1).says("CMake cannot build `mesh`").says("unknown type name 'oops'");
    run.says("build/.hipgen/cmake/cpu-release/demo/mesh/cmake.log");
}

#[test]
fn a_path_package_keeps_no_old_default_and_no_old_glob() {
    let project = with_mesh(&format!("path = \"../mesh\"\n{USE}"));
    let more = "set(MORE 10 CACHE STRING \"\")\nfile(GLOB PARTS parts/*.cpp)\nlist(LENGTH PARTS COUNT)\n\
        target_compile_definitions(core PRIVATE MORE=${MORE}+${COUNT})\n";
    project.append("../mesh/CMakeLists.txt", more);
    project.replace("../mesh/core.cpp", "CELLS", "CELLS + MORE");
    project.hipgen("run").exits(13);

    project.replace("../mesh/CMakeLists.txt", "MORE 10", "MORE 20");
    project.hipgen("run").exits(23);

    project.write("../mesh/parts/new.cpp", "");
    project.ninja("").ok();
    project.start("build/cpu-release/bin/app", "").exits(24);
}

#[test]
fn the_folder_of_a_package_is_its_installed_prefix() {
    let copy = r#"generate.copy = { command = ["cp", "${dep.mesh}/include/mesh/core.h", "${outputs}"], output = "c.h" }"#;
    let project = with_mesh(&format!("path = \"../mesh\"\n{USE}"));
    project.write("hip.toml", format!("{copy}\n{}", project.read("hip.toml")));
    project.hipgen("build -B ../out copy").ok();
    assert_eq!(project.read("../out/cpu-release/gen/copy/c.h"), project.read("../mesh/core.h"));
}

#[test]
fn a_fetched_package_is_built_once_for_all_projects() {
    let project = with_mesh(&format!("git = \"ADDRESS\"\n{USE}\nwhen.cpu.cmake.options.KIND = \"SHARED\""));
    project.replace("hip.toml", "ADDRESS", &project.root.with_file_name("mesh").display().to_string());
    commit(&project, "mesh");
    project.hipgen("run").exits(3).says("Building mesh");
    assert!(project.read("build.ninja").contains("/lib/libcore.so"));

    let other = project.checkout();
    assert!(!other.hipgen("run --locked").exits(3).stderr.contains("Building"));

    other.replace("hip.toml", "Mesh::core", "Mesh::cor");
    other.hipgen("").exits(1).says("It has no target Mesh::cor.").says("Mesh::core");
}

#[test]
fn a_path_package_is_the_same_in_another_checkout_and_moves_with_its_project() {
    let project = with_mesh(&format!("path = \"mesh\"\n{USE}\nwhen.cpu.cmake.options.KIND = \"SHARED\""));
    std::fs::rename(project.path("../mesh"), project.path("mesh")).unwrap();
    project.append("mesh/core.h", "const char* header = __FILE__;\n");
    project.append("mesh/core.cpp", "const char* source = __FILE__;\n");
    project.hipgen("run").exits(3);

    let other = project.checkout();
    other.hipgen("run").exits(3);
    for file in ["cpu-release/bin/app", ".hipgen/cmake/cpu-release/demo/mesh/prefix/lib/libcore.so"] {
        assert!(other.bytes(&format!("build/{file}")) == project.bytes(&format!("build/{file}")), "{file}");
    }

    let moved = Project::empty();
    std::fs::rename(&project.root, &moved.root).unwrap();
    moved.replace("mesh/core.cpp", "CELLS", "2 * CELLS");
    moved.hipgen("run").exits(6);
}

#[test]
fn one_package_finds_another_through_deps() {
    let project = with_mesh(&format!("path = \"../mesh\"\n{USE}"));
    let lists = "cmake_minimum_required(VERSION 3.21)\nproject(solver CXX)\nfind_package(Mesh REQUIRED)\n\
        add_library(solver solver.cpp)\ntarget_link_libraries(solver PUBLIC Mesh::core)\n\
        install(TARGETS solver EXPORT solver)\n\
        install(EXPORT solver NAMESPACE solver:: DESTINATION lib/cmake/solver)\n\
        install(FILES solver-config.cmake DESTINATION lib/cmake/solver)\n";
    project.write("../solver/CMakeLists.txt", lists);
    project.write(
        "../solver/solver-config.cmake",
        "find_package(Mesh REQUIRED)\ninclude(${CMAKE_CURRENT_LIST_DIR}/solver.cmake)\n",
    );
    project.write("../solver/solver.cpp", "#include <core.h>\nint solve() { return cells() + EXTRA; }\n");
    commit(&project, "solver");

    project.write("main.cpp", "int solve();\nint main() { return solve(); }\n");
    project.replace("hip.toml", "[\"mesh\"]", "[\"solver\"]");
    project.append("hip.toml", "[dependencies.solver]\ngit = \"../solver\"\ncmake = {}\n");
    project.hipgen("").exits(1).says("CMake cannot configure `solver`").says("`deps` names the libraries");

    project.append("hip.toml", "deps = [\"mesh\"]\n");
    project.hipgen("run").exits(3);
    assert!(project.ninja("").ok().edges().is_empty());

    // What is fetched is built again, since what it needs has changed.
    project.replace("../mesh/core.h", "EXTRA 0", "EXTRA 1");
    project.ninja("").ok();
    project.start("build/cpu-release/bin/app", "").exits(4);
}

#[test]
fn two_users_share_a_package_or_are_both_named() {
    let project =
        with_mesh(&format!("path = \"../mesh\"\n{USE}\n[dependencies.solver]\npath = \"../solver\""));
    project.replace("hip.toml", "[\"mesh\"]", "[\"mesh\", \"solver\"]");
    let solver = "project.name = 'solver'\nlib.solver.public.deps = ['grid']\n[dependencies.grid]\npath = '../mesh'\n\
        cmake = { package = 'Mesh', targets = ['Mesh::core'], options = { KIND = 'SHARED' } }\n";
    project.write("../solver/hip.toml", solver);

    assert_eq!(project.hipgen("run").exits(3).stderr.matches("Building").count(), 1);
    let ninja = project.read("build.ninja");
    assert!(ninja.contains("libcore.so") && !ninja.contains("libcore.a"));
    assert!(project.ninja("").ok().edges().is_empty());

    project.replace("../solver/hip.toml", "KIND = 'SHARED'", "CELLS = 4");
    project.hipgen("").exits(1).says("set option `CELLS`").says("`demo` sets `3`").says("`solver` sets `4`");
}

#[test]
fn an_installed_package_is_found_by_the_prefix_path_of_generation() {
    let project = with_mesh(r#"cmake = { package = "Mesh", targets = ["Mesh::core"] }"#);
    let steps = "cmake -S ../mesh -B ../out -DCELLS=5 && cmake --build ../out && cmake --install ../out --prefix ../prefix";
    project
        .hipgen(&format!("exec -- sh -c '{}'", steps.replacen("-D", "-DCMAKE_BUILD_TYPE=Release -D", 1)))
        .ok();
    project.hipgen("").exits(1).says("CMake cannot use the package `Mesh`").says("`CMAKE_PREFIX_PATH`");

    Run::of(project.command(HIPGEN, "").env("CMAKE_PREFIX_PATH", project.path("../prefix"))).ok();
    project.append("hip.toml", "\n");
    project.ninja("").ok();
    project.start("build/cpu-release/bin/app", "").exits(5);

    // That one never stands in for sources that install no package.
    project.replace("../mesh/CMakeLists.txt", "install(EXPORT", "# (");
    project.replace("hip.toml", "cmake =", "path = \"../mesh\"\ncmake.options.CELLS = 1\nwhen.cpu.cmake =");
    project.ninja("").exits(1).says("The dependency installs no package Mesh.");
}

#[test]
fn a_package_gets_this_builds_gpus() {
    let lists = "cmake_minimum_required(VERSION 3.21)\nproject(mesh HIP)\nadd_library(mesh fill.hip)\n\
        install(TARGETS mesh EXPORT mesh)\n\
        install(EXPORT mesh NAMESPACE mesh:: FILE mesh-config.cmake DESTINATION lib/cmake/mesh)\n";
    let project = with_mesh("path = \"../mesh\"\ncmake = {}");
    project.write("../mesh/CMakeLists.txt", lists);
    project.write("../mesh/fill.hip", "__attribute__((device)) int cell;\nint cells() { return 4; }\n");
    project.write("main.cpp", "int cells();\nint main() { return cells(); }\n");

    project.hipgen("run --accel gfx1100").exits(4);
    assert!(memchr::memmem::find(&project.bytes("build/amd-release/bin/app"), b"amdhsa--gfx1100").is_some());
}

#[test]
fn a_package_may_have_its_users_cxx_compiled_for_the_gpu_and_relocatable() {
    let lists = "cmake_minimum_required(VERSION 3.21)\nproject(mesh CXX)\nfind_package(hip REQUIRED)\n\
        add_library(mesh twice.cpp)\ntarget_link_libraries(mesh PUBLIC hip::device)\n\
        target_compile_options(mesh PUBLIC -fgpu-rdc)\n\
        install(TARGETS mesh EXPORT mesh)\n\
        install(EXPORT mesh NAMESPACE mesh:: DESTINATION lib/cmake/mesh)\n\
        install(FILES mesh-config.cmake DESTINATION lib/cmake/mesh)\n";
    let project = with_mesh("path = \"../mesh\"\ncmake = {}");
    project.write("../mesh/CMakeLists.txt", lists);
    project.write(
        "../mesh/mesh-config.cmake",
        "find_package(hip REQUIRED)\ninclude(${CMAKE_CURRENT_LIST_DIR}/mesh.cmake)\n",
    );
    project.write("../mesh/twice.cpp", "__attribute__((device)) int twice(int x) { return 2 * x; }\n");
    project.write(
        "main.cpp",
        "#include <hip/hip_runtime.h>\n__device__ int twice(int);\n\
         __global__ void fill(int* x) { *x = twice(*x); }\nint main() { return 4; }\n",
    );

    project.hipgen("run --accel gfx1100").exits(4);
}

#[test]
fn each_gpu_language_gets_its_own_flags() {
    let config = "add_library(mesh::mesh INTERFACE IMPORTED)\n\
        target_compile_options(mesh::mesh INTERFACE -DN=$<COMPILE_LANGUAGE:CUDA>)\n";
    let manifest =
        "[bin.app]\nsources = ['a.cu', 'b.hip']\ndeps = ['mesh']\n[dependencies]\nmesh.cmake = {}\n";
    let files = [("../prefix/mesh-config.cmake", config), ("a.cu", ""), ("b.hip", "")];
    let project = Project::new(manifest, &files);
    let prefix = project.path("../prefix");
    let project = project.env("CMAKE_PREFIX_PATH", prefix);

    project.hipgen("--accel sm_90").ok();
    let commands = project.json("compile_commands.json");
    for (file, flag) in [("a.cu", "-DN=1"), ("b.hip", "-DN=0")] {
        let command = commands.as_array().unwrap().iter().find(|command| command["file"] == file).unwrap();
        assert!(command["arguments"].as_array().unwrap().contains(&flag.into()), "{command}");
    }
}
