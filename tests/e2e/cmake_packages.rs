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

fn commit(project: &Project) {
    for command in ["init -q", "add -A", "commit -qm change"] {
        project.git(&format!("-C ../mesh {command}")).ok();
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

    project.append("../mesh/core.cpp", "oops\n");
    let run = project.hipgen("").exits(1).says("CMake cannot build `mesh`").says("unknown type name 'oops'");
    run.says("build/.hipgen/cmake/cpu-release/demo/mesh/cmake.log");
}

#[test]
fn a_fetched_package_is_built_once_for_all_projects() {
    let project = with_mesh(&format!("git = \"ADDRESS\"\n{USE}\nwhen.cpu.cmake.options.KIND = \"SHARED\""));
    project.replace("hip.toml", "ADDRESS", &project.root.with_file_name("mesh").display().to_string());
    commit(&project);
    project.hipgen("run").exits(3).says("Building mesh");
    assert!(project.read("build.ninja").contains("/lib/libcore.so"));

    let other = project.checkout();
    assert!(!other.hipgen("run --locked").exits(3).stderr.contains("Building"));

    other.replace("hip.toml", "Mesh::core", "Mesh::cor");
    other.hipgen("").exits(1).says("It has no target Mesh::cor.").says("Mesh::core");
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
