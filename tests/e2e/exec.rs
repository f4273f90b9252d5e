//! `hipgen exec` and `hipgen env`.

use crate::support::*;

const KERNEL: &str = "#include <hip/hip_runtime.h>\n#include <cstdio>\n\
    #if defined __CUDA_ARCH__ && __CUDA_ARCH__ != 900\n#error another GPU\n#endif\n\
    __global__ void fill(int* x) { *x = 1; }\n\
    int main(int count, char**) { if (count > 1) fill<<<1, 1>>>(nullptr); std::puts(\"started\"); }\n";
/// A `shared_ptr` would use the machine's C library if it could see that.
const HOST: &str = "#include <hip/hip_runtime_api.h>\n#include <memory>\nauto kept = std::make_shared<int>();\n\
    int main() { return !hipGetErrorName(hipSuccess); }\n";

const LISTS: &str = r#"
    cmake_minimum_required(VERSION 3.21)
    project(old LANGUAGES CXX HIP)
    find_package(hip 5.0 REQUIRED)
    execute_process(COMMAND hipconfig --rocmpath OUTPUT_VARIABLE root COMMAND_ERROR_IS_FATAL ANY)
    if(NOT root STREQUAL "$ENV{ROCM_PATH}")
        message(FATAL_ERROR "another ROCm")
    endif()
    add_executable(kernel kernel.hip)
    add_executable(host host.cpp)
    target_link_libraries(host hip::host)
"#;

/// With no manifest, and no CMake or compiler of the machine's to be found.
fn old_project(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    files.iter().for_each(|(path, text)| project.write(path, text));

    std::fs::create_dir(project.path("../bin")).unwrap();
    for tool in ["make", "sh", "uname", "dirname", "gpgv", "sqv"] {
        std::os::unix::fs::symlink(format!("/bin/{tool}"), project.path(&format!("../bin/{tool}"))).unwrap();
    }
    let path = project.path("../bin");
    project.env("PATH", path)
}

fn holds(project: &Project, file: &str, text: &str) -> bool {
    memchr::memmem::find(&project.bytes(file), text.as_bytes()).is_some()
}

fn configures_and_builds_outside(selection: &str, mark: &str) {
    let project = old_project(&[("CMakeLists.txt", LISTS), ("kernel.hip", KERNEL), ("host.cpp", HOST)]);
    project.hipgen(&format!("exec {selection} -- cmake -B out")).ok();
    assert!(!project.exists("hip.lock") && !project.exists("build"));

    // It configures again, too.
    project.append("CMakeLists.txt", "\n");
    project.run("/bin/make", "-C out").ok();
    assert!(holds(&project, "out/kernel", mark));
    project.start("out/kernel", "").ok().says("started");
    project.start("out/host", "").ok();
}

#[test]
fn cmake_builds_for_amd() {
    configures_and_builds_outside("--accel gfx942", "amdgcn-amd-amdhsa--gfx942");
}

#[test]
fn cmake_builds_for_nvidia_with_nvcc() {
    configures_and_builds_outside("--accel sm_90", ".nv_fatbin");
}

#[test]
fn cmake_builds_for_nvidia_with_clang() {
    configures_and_builds_outside("--accel sm_90 --compiler clang", ".nv_fatbin");
}

#[test]
fn a_makefile_that_names_opt_rocm_builds_on_both_platforms() {
    let makefile = "ROCM_PATH := /opt/rocm\napp: kernel.cpp part.o\n\t$(ROCM_PATH)/bin/hipcc $^ -o $@\n";
    for (accel, mark) in [(AMD, "amdhsa--gfx90a"), (NVIDIA, ".nv_fatbin")] {
        let project =
            old_project(&[("Makefile", makefile), ("kernel.cpp", KERNEL), ("part.c", "int new;\n")]);
        project.hipgen(&format!("exec --accel {accel} -- make")).ok();

        assert!(holds(&project, "app", mark));
        project.start("app", "").ok().says("started");
    }
}

#[test]
fn a_library_has_its_package_only_when_asked_for() {
    let lists = "cmake_minimum_required(VERSION 3.21)\nproject(old CXX)\nfind_package(rocprim REQUIRED)\n\
        add_executable(app app.cpp)\ntarget_link_libraries(app roc::rocprim_hip)\n";
    let source = "#include <rocprim/rocprim_version.hpp>\n#ifndef __HIP__\n#error\n#endif\nint main() {}\n";
    let project = old_project(&[("CMakeLists.txt", lists), ("app.cpp", source)]);

    project.hipgen("exec --accel gfx90a -- cmake -B without").exits(1).says("rocprim-config.cmake");
    project.hipgen("exec --accel gfx90a --with rocprim -- sh -c 'cmake -B out && cmake --build out'").ok();
}

#[test]
fn env_gives_a_shell_the_projects_toolchain() {
    let project = Project::new("[build]\naccel = \"gfx90a, sm_90\"\n", &[("a.c", "int  a ;\n")]);
    let script = project.hipgen("env").ok().says("using amd-release").stdout;
    project.write("env.sh", script);

    let ask = |command: &str| project.run("/bin/sh", &format!("-c '. ./env.sh; {command}'")).ok().stdout;
    assert_eq!(ask("hipconfig --platform"), "amd");
    assert_eq!(ask("hipconfig --rocmpath"), ask("printf %s \"$ROCM_PATH\""));
    assert!(ask("hipcc --version").starts_with(&format!("HIP version: {}", ask("hipconfig --version"))));
    assert_eq!(ask("clang-format a.c"), "int a;\n");

    // As builds for ROCm 6 write it.
    let targets = "-targets=host-x86_64-unknown-linux,hipv4-amdgcn-amd-amdhsa--gfx90a";
    ask(&format!("clang-offload-bundler -type=o {targets} -input=/dev/null -input=a.c -output=bundle"));
    assert!(holds(&project, "bundle", "amdhsa--gfx90a"));

    let again = ask(&format!("{HIPGEN} exec --platform nvidia -- printenv PATH"));
    assert_eq!(again.matches("/sdk-").count(), 1);

    project.hipgen("exec --platform nvidia -- sh -c 'hipconfig -P; exit 7'").exits(7).says("nvidia");
}

#[test]
fn the_store_keeps_what_a_build_folder_uses() {
    let project =
        old_project(&[("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(old NONE)\n")]);
    project.hipgen("exec --accel gfx90a -- cmake -B out").ok();
    // Another toolchain for the same folder takes nothing away.
    project.hipgen("exec --accel none -- cmake --build out").ok();

    let kept = || {
        let out = project.path("out").display().to_string();
        let list = project.hipgen("store list").ok().stdout;
        list.lines().filter(|line| line.contains(&out)).map(str::to_owned).collect::<Vec<_>>()
    };
    let entries = kept();
    for start in ["sdk-", "llvm-", "hip-runtime-amd-", "cmake-"] {
        assert!(entries.iter().any(|line| line.starts_with(start)), "{start}");
    }

    std::fs::remove_dir_all(project.path("out")).unwrap();
    assert!(kept().is_empty());
}

#[test]
fn wrong_requests_say_what_to_do() {
    let project = old_project(&[]);
    project.hipgen("exec -- true").exits(2).says("as in `--accel gfx942`");
    project.hipgen("exec --accel gfx90a --with hipbals -- true").exits(2).says("did you mean `hipblas`?");
    project.hipgen("exec --accel gfx90a --with cublas -- true").exits(1).says("`--with cublas` asks for it");
    project.hipgen("exec --accel none -- absent").exits(1).says("cannot run `absent`");
}
