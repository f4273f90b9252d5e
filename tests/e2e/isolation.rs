//! The manifest decides the build, and the machine does not.

use crate::support::*;

const KERNEL: &str = "#include <hip/hip_runtime.h>\n#include <vector>\n__global__ void kernel() {}\n";

#[test]
fn the_compiler_searches_the_store_alone() {
    let project = Project::new("[bin.app]\nsources = [\"*.hip\"]\nflags = [\"-v\"]\n", &[("main.hip", MAIN)]);
    project.hipgen("--accel gfx90a,sm_90").ok();
    let said = project.ninja("").ok().stdout;
    let store = project.payload("amd-release", "llvm").parent().unwrap().to_owned();
    let lists = said.split("#include <...> search starts here:\n").skip(1);
    let folders: Vec<&str> =
        lists.flat_map(|list| list.split("End of search list").next().unwrap().lines()).collect();
    assert!(folders.iter().filter(|folder| folder.contains("include/c++")).count() >= 4, "{said}");
    assert!(folders.iter().all(|folder| folder.trim().starts_with(store.to_str().unwrap())), "{folders:#?}");
}

#[test]
fn the_environment_cannot_shadow_a_header_or_a_library() {
    let manifest = "[build]\naccel = \"gfx90a sm_90\"\n[bin.app]\nsources = [\"src/*\"]\n";
    let cxx = "#include <hip/hip_runtime_api.h>\n#if defined(__HIP__) || defined(__CUDA__)\n#error\n#endif\n\
               int main() { int count; return hipGetDeviceCount(&count) == hipErrorUnknown; }\n";
    let mut project = Project::new(manifest, &[("src/kernel.hip", KERNEL), ("src/main.cpp", cxx)]);
    project.hipgen("").ok();
    let clean = project.read("build.ninja");
    for file in
        ["include/hip/hip_runtime.h", "include/hip/hip_runtime_api.h", "include/vector", "lib/libm.so"]
    {
        project.write(&format!("../poison/{file}"), "#error poisoned\n");
    }
    let poison = project.path("../poison");
    for (name, folder) in [("CPATH", "include"), ("CPLUS_INCLUDE_PATH", "include"), ("LIBRARY_PATH", "lib")] {
        project = project.env(name, poison.join(folder));
    }
    for name in ["ROCM_PATH", "HIP_PATH", "CUDA_PATH", "CXX", "HIP_DEVICE_LIB_PATH"] {
        project = project.env(name, &poison);
    }
    let project = project.env("CCC_OVERRIDE_OPTIONS", "+--poisoned");
    project.build("");
    assert_eq!(project.read("build.ninja"), clean);
    project.start("build/amd-release/bin/app", "").ok();
    project.start("build/nvidia-release/bin/app", "").ok();
}

#[test]
fn sources_that_share_a_name_have_their_own_objects() {
    let files = [
        ("a/kernel.hip", "int a() { return 1; }"),
        ("b/kernel.hip", "int b() { return 2; }"),
        ("a/kernel.cpp", "int c() { return 4; }"),
        ("../outside/kernel.cpp", "int d() { return 8; }"),
        ("main.cpp", "int a(), b(), c(), d();\nint main() { return a() + b() + c() + d(); }"),
    ];
    let manifest = "[lib.all]\nsources = [\"*/kernel.*\", \"../outside/*\"]\n[bin.app]\nsources = \"main.cpp\"\ndeps = \"all\"\n";
    let project = Project::new(manifest, &files);
    project.build("--accel gfx90a");
    project.start("build/amd-release/bin/app", "").exits(15);
}

#[test]
fn a_compiler_replaced_in_place_rebuilds_everything() {
    let project =
        Project::new("[bin.app]\nsources = [\"main.c\"]\n", &[("main.c", "int main() { return WORD; }")]);
    project.hipgen("").ok();
    let real = project.payload("cpu-release", "llvm");
    let install = |word: u8| {
        for tool in ["clang", "clang++", "ld.lld", "llvm-ar"] {
            let define = if tool.starts_with("clang") { format!("-DWORD={word}") } else { String::new() };
            let path = format!("../llvm/bin/{tool}");
            project.script(&path, &format!("exec {}/bin/{tool} {define} \"$@\"", real.display()));
        }
    };
    project.append("hip.toml", "[payloads]\nllvm = { path = \"../llvm\" }\n");
    for word in [3, 4] {
        install(word);
        assert_eq!(project.ninja("").ok().edges().len(), 2);
        project.start("build/cpu-release/bin/app", "").exits(word.into());
    }
}

#[test]
fn headers_that_the_compiler_cannot_read_give_one_error_with_a_pin_that_works() {
    let version = "#define HIP_VERSION_MAJOR 9\n#define HIP_VERSION_MINOR 1\n#define HIP_VERSION_PATCH 5\n";
    let files = [
        ("main.hip", KERNEL),
        ("hip/include/hip/hip_version.h", version),
        ("hip/include/hip/hip_runtime.h", "future_t x;"),
    ];
    let project = Project::new(
        "[payloads]\nhip-amd = { path = \"hip\" }\n[bin.app]\nsources = [\"main.hip\"]\n",
        &files,
    );
    let run = project
        .hipgen("-q --accel gfx90a")
        .exits(1)
        .says("cannot compile the headers of HIP 9.1.5")
        .says("error: clang 21");
    assert!(run.says("`hip-amd = \"6.4\"`").stderr.lines().count() < 10);
}

#[test]
#[ignore = "downloads a second ROCm runtime"]
fn the_code_object_version_follows_the_runtime() {
    let project = Project::new("[payloads]\n[code-object.k]\nsources = [\"k.hip\"]\n", &[("k.hip", KERNEL)]);
    // The ELF header's ABI version is two less than the code object's.
    let version = || project.bytes("build/amd-release/obj/code-object.k/k.hip.gfx90a.co")[8] + 2;
    project.build("--accel gfx90a");
    assert_eq!(version(), 6);
    project.replace("hip.toml", "[payloads]", "[payloads]\nhip-runtime-amd = \"6.1\"");
    project.ninja("").ok();
    assert_eq!(version(), 5);
}

#[test]
#[ignore = "downloads a second LLVM"]
fn llvm_22_builds_for_nvidia_and_is_refused_with_hip_6_4() {
    let pins = "[payloads]\nllvm = \"22\"\ncuda-nvcc = \"12.9.86\"\ncuda-cudart = \"12.9.79\"\nlibcurand = \"10.3.10.19\"\n\
                cuda-cccl = \"12.9.27\"\ncuda-profiler-api = \"12.9.79\"\n";
    let project = Project::example("saxpy");
    project.append("hip.toml", pins);
    project.build("--accel 'hip, cuda12.9+{sm_89}'");
    assert!(
        project.json("build/nvidia-release/facts.json")["compiler"]["version"]
            .as_str()
            .unwrap()
            .starts_with("22.")
    );
    project.hipgen("--accel gfx90a").exits(1).says("clang 22").says("HIP 6.4").says("`llvm = \"21\"`");
}
