//! Installed toolkits: some laid out from payloads, and Debian's own.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use snapbox::{assert_data_eq, str};

use crate::support::{MAIN, NINJA, Project, Run};

const KERNEL: &str = r#"#include <hip/hip_runtime.h>
#ifdef __HIP_DEVICE_COMPILE__
#include "device.h"
#endif
#ifndef VALUE
#define VALUE 1
#endif
__global__ void fill(int* x) { *x = VALUE; }
"#;

fn project(accel: &str) -> Project {
    let manifest = format!("build.accel = \"{accel}\"\nbin.a.sources = [\"a.hip\"]\n");
    Project::new(&manifest, &[("a.hip", &[KERNEL, MAIN].concat()), ("device.h", "")])
}

/// Puts a link to each entry of `from` in the toolkit's folder `to`.
fn link_all(project: &Project, from: &Path, to: &str) {
    let to = project.path("../toolkit").join(to);
    fs::create_dir_all(&to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if !to.join(entry.file_name()).exists() {
            symlink(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

/// ROCm as AMD lays it out, with the device libraries in `bitcode`.
fn lay_out_rocm(project: &Project, bitcode: &str) {
    project.hipgen("--platform amd").ok();
    let payload = |name| project.payload("amd-release", name);
    link_all(project, &payload("llvm").join("bin"), "lib/llvm/bin");
    link_all(project, &payload("rocm-device-libs").join("lib/amdgcn/bitcode"), bitcode);
    link_all(project, &payload("hip-amd").join("include/hip"), "include/hip");
    link_all(project, &payload("hip-runtime-amd").join("lib"), "lib");
    project.remove("hip.lock");
}

/// CUDA as NVIDIA's installer lays it out.
fn lay_out_cuda(project: &Project) {
    project.hipgen("").ok();
    let target = format!("targets/{}-linux", std::env::consts::ARCH);
    for name in ["cuda-nvcc", "cuda-cudart", "cuda-cccl", "cuda-profiler-api", "libcurand"] {
        let payload = project.payload("nvidia-release", name);
        for folder in ["include", "lib"].iter().filter(|folder| payload.join(folder).is_dir()) {
            link_all(project, &payload.join(folder), &format!("{target}/{folder}"));
        }
    }
    let tools = project.payload("nvidia-release", "cuda-nvcc");
    link_all(project, &tools.join("bin"), "bin");
    link_all(project, &tools.join("nvvm"), "nvvm");
    // nvcc finds the rest from where it really is.
    for file in ["nvcc", "nvcc.profile"] {
        project.remove(&format!("../toolkit/bin/{file}"));
    }
    project.run("cp", &format!("{:?} ../toolkit/bin/nvcc", tools.join("bin/nvcc"))).ok();
    let profile = "TOP = $(_HERE_)/..\nCICC_PATH = $(TOP)/nvvm/bin\nNVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice\n\
        PATH += $(CICC_PATH):$(_HERE_):\nINCLUDES += \"-I$(TOP)/$(_TARGET_DIR_)/include\" $(_SPACE_)\n";
    project.write("../toolkit/bin/nvcc.profile", profile);
    symlink(format!("{target}/include"), project.path("../toolkit/include")).unwrap();
    symlink(format!("{target}/lib"), project.path("../toolkit/lib64")).unwrap();
    project.remove("hip.lock");
}

fn with_empty_store(project: Project) -> Project {
    let store = project.path("../store");
    project.env("HIPGEN_HOME", store)
}

/// The program starts, follows a header that only the device reads, and used no store or lock.
#[track_caller]
fn check_self_contained(project: &Project, program: &str) {
    project.start(program, "").ok();
    assert_eq!(project.ninja("").ok().edges(), [""; 0]);
    let before = project.bytes(program);
    project.write("device.h", "#define VALUE 2\n");
    project.ninja("").ok();
    assert!(project.bytes(program) != before);
    assert!(!project.exists("../store") && !project.exists("hip.lock"));
}

#[test]
fn a_whole_rocm_needs_no_network_store_or_lock_and_an_upgrade_rebuilds() {
    let project = project("gfx90a, sm_90");
    lay_out_rocm(&project, "lib/llvm/lib/clang/21/lib/amdgcn/bitcode");
    project.append("hip.toml", "[payloads]\nllvm = \"20\"\n");
    let project = with_empty_store(project);
    project.hipgen("--toolkit ../toolkit --offline").ok().says("has nothing for platform `nvidia`");
    let all = project.ninja("").ok().edges();
    assert!(all.iter().any(|edge| edge.ends_with("gfx90a.co")), "{all:?}");
    check_self_contained(&project, "build/amd-release/bin/a");

    // A package manager gives a new file an old time.
    let header = "../toolkit/include/hip/hip_version.h";
    let newer = project.read(header).replace("HIP_VERSION_PATCH ", "HIP_VERSION_PATCH 1");
    project.remove(header);
    project.write(header, newer);
    File::open(project.path(header)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let again = project.ninja("").ok().edges();
    assert_eq!(again, all);
}

#[test]
fn the_code_object_version_follows_the_toolkits_runtime() {
    let project = project("gfx90a");
    lay_out_rocm(&project, "amdgcn/bitcode");
    let command = || {
        project.hipgen("--toolkit ../toolkit").ok();
        project.commands()
    };
    assert!(!command().contains("-mcode-object-version"));
    project.remove("../toolkit/lib/libamdhip64.so");
    project.write("../toolkit/lib/libamdhip64.so.6.1.60100", "");
    symlink("libamdhip64.so.6.1.60100", project.path("../toolkit/lib/libamdhip64.so")).unwrap();
    assert!(command().contains("-mcode-object-version=5"));
}

/// A new environment, first on `PATH`, and its `site-packages`.
fn with_venv(project: Project, options: &str) -> (Project, PathBuf) {
    project.run("python3", &format!("-m venv {options} ../venv")).ok();
    let path = format!("{}:{}", project.path("../venv/bin").display(), std::env::var("PATH").unwrap());
    let python = fs::read_dir(project.path("../venv/lib")).unwrap().next().unwrap().unwrap();
    let packages = python.path().canonicalize().unwrap().join("site-packages");
    (project.env("PATH", path), packages)
}

/// From ROCm/TheRock: `_dist_info.py` names the folders, `core_artifact_filter` in `build_python_packages.py`
/// and `compiler/artifact-amd-llvm.toml` say what the core holds, `populate_runtime_files` in `py_packaging.py`
/// keeps sonames alone, and `base/artifact.toml` has `.info`.
#[test]
fn rocms_wheels_serve_with_libraries_under_their_sonames() {
    let project = project("gfx90a");
    lay_out_rocm(&project, "lib/llvm/amdgcn/bitcode");
    project.remove("../toolkit/lib/libamdhip64.so");
    project.write("../toolkit/.info/version", "7.14.0\n");
    let (project, packages) = with_venv(with_empty_store(project), "--without-pip");
    project.hipgen("--toolkit python").exits(1).says("has no ROCm toolkit").says("rocm[libraries,devel]");

    let core = packages.join("_rocm_sdk_core");
    fs::rename(project.path("../toolkit"), &core).unwrap();
    project.build("--toolkit python --offline");
    check_self_contained(&project, "build/amd-release/bin/a");
    assert_eq!(project.json("build/amd-release/facts.json")["toolkit"], core.to_str().unwrap());

    // What `rocm-sdk init` adds is noticed, also when the environment is no longer active.
    project.tick();
    project.run("cp", &format!("-a {core:?} {:?}", packages.join("_rocm_sdk_devel"))).ok();
    Run::of(project.command(&*NINJA, "build.ninja").env("PATH", "/usr/bin:/bin")).ok();
    assert!(project.read("build/amd-release/facts.json").contains("_rocm_sdk_devel"));
}

#[test]
#[ignore = "downloads NVIDIA's wheels"]
fn cuda_13_from_pip_builds_with_nvcc() {
    let source = format!("__global__ void fill(int* x) {{ *x = 1; }}\n{MAIN}");
    let project = Project::new("build.accel = \"sm_90\"\nbin.a.sources = [\"a.cu\"]\n", &[("a.cu", &source)]);
    let (project, packages) = with_venv(project, "");
    project.hipgen("--toolkit python").exits(1).says("cuda-toolkit[nvcc,cudart,cccl]");
    project.run(project.path("../venv/bin/pip"), "install 'cuda-toolkit[nvcc,cudart,cccl]==13.0.*'").ok();

    project.append("hip.toml", "[lib.b]\nkind = \"shared\"\nsources = [\"a.cu\"]\n");
    project.build("--toolkit python --compiler nvcc");
    project.start("build/nvidia-release/bin/a", "").ok();
    assert_eq!(project.payload("nvidia-release", "cuda-nvcc"), packages.join("nvidia/cu13"));
    project.run("readelf", "-d build/nvidia-release/lib/libb.so").says("[libcudart.so.13]");
}

#[test]
fn a_toolkits_clang_keeps_the_gcc_that_it_chooses() {
    let project = project("gfx90a");
    lay_out_rocm(&project, "amdgcn/bitcode");
    let machines = project.run("g++", "-print-libgcc-file-name").ok().stdout;
    let machines = Path::new(machines.trim()).parent().unwrap();
    let version = machines.file_name().unwrap().display();

    // The folders of Red Hat's `gcc-toolset-N`, chosen as a distribution's configuration file does.
    let gcc = format!("gcc-toolset/root/usr/lib/gcc/{}-redhat-linux/{version}", std::env::consts::ARCH);
    link_all(&project, machines, &gcc);
    let gcc = project.path("../toolkit").join(gcc).canonicalize().unwrap();
    let flag = format!("--gcc-install-dir={}", gcc.display());
    let clang = project.path("../toolkit/lib/llvm/bin/clang++").canonicalize().unwrap();
    project.remove("../toolkit/lib/llvm/bin/clang++");
    project.script(
        "../toolkit/lib/llvm/bin/clang++",
        &format!("exec {clang:?} --driver-mode=g++ {flag} \"$@\""),
    );

    let keeps_it = || {
        project.hipgen("--toolkit ../toolkit --accel none").ok();
        project.read("compile_commands.json").contains(&flag)
    };
    project.write("hip.toml", project.read("hip.toml").replace("a.hip", "a.cpp"));
    project.write("a.cpp", MAIN);
    assert!(!keeps_it(), "it has no C++ headers");
    symlink("/usr/include", project.path("../toolkit/gcc-toolset/root/usr/include")).unwrap();
    assert!(keeps_it());
}

#[test]
fn what_cuda_lacks_comes_from_payloads() {
    let project = project("cuda12.9+{sm_90}");
    lay_out_cuda(&project);
    project.append("hip.toml", "[toolchain.nvidia]\ntoolkit = \"../toolkit\"\n");
    project.build("");
    project.start("build/nvidia-release/bin/a", "").ok();
    let toolkit = project.path("../toolkit").canonicalize().unwrap();
    let is_from_toolkit = |name| project.payload("nvidia-release", name).starts_with(&toolkit);
    assert_eq!(
        ["cuda-nvcc", "libcurand", "hip-nvidia", "llvm"].map(is_from_toolkit),
        [true, true, false, false]
    );
    project
        .hipgen("--accel cuda12.4+{sm_90}")
        .exits(1)
        .says("asks for CUDA 12.4, and the toolkit is CUDA 12.9");
}

#[test]
fn cuda_with_hips_headers_and_the_machines_gcc_needs_nothing_else() {
    let project = project("sm_90");
    lay_out_cuda(&project);
    link_all(&project, &project.payload("nvidia-release", "hip-nvidia").join("include"), "include");
    let project = with_empty_store(project);
    project.build("--toolkit ../toolkit --compiler nvcc --offline");
    check_self_contained(&project, "build/nvidia-release/bin/a");
}

#[test]
fn a_folder_that_is_no_toolkit_is_told_what_was_looked_for() {
    let manifest = "build.accel = \"sm_90\"\ntoolchain.toolkit = \"sdk\"\nbin.a.sources = [\"a.hip\"]\n";
    let project = Project::new(manifest, &[("a.hip", MAIN), ("sdk/README", "")]);
    assert_data_eq!(
        project.hipgen("").exits(1).stderr,
        str![[r#"
error: `[..]/sdk` is not a CUDA toolkit
 --> hip.toml:2:21
  |
2 | toolchain.toolkit = "sdk"
  |                     ^^^^^
  |
  = note: looked for CUDA's headers at `include/cuda_runtime_api.h`, `targets/[..]-linux/include/cuda_runtime_api.h`, `targets/sbsa-linux/include/cuda_runtime_api.h`
  = note: looked for the assembler at `bin/ptxas`
  = help: name the folder that holds the toolkit's `bin` and `include`, or `system`

"#]]
    );
    project.hipgen("--accel gfx90a").exits(1).says("is not a ROCm toolkit").says("`amdgcn/bitcode/ockl.bc`");
    project.hipgen("--toolkit absent").exits(1).says("cannot open the toolkit");
}

#[test]
#[ignore = "needs Debian's hipcc package"]
fn debians_rocm_builds_saxpy_and_tracks_device_headers() {
    let project = with_empty_store(Project::example("saxpy"));
    project.append("src/gpu.hip", &KERNEL.replace("device.h", "../device.h"));
    project.write("device.h", "");
    project.build("--toolkit system --offline");
    assert_eq!(project.json("build/amd-release/facts.json")["toolkit"], "/usr");
    // The real one skips without a GPU.
    project.write("src/main.cpp", MAIN);
    project.ninja("").ok();
    check_self_contained(&project, "build/amd-release/bin/saxpy");
}

#[test]
#[ignore = "needs Debian's hipcc package"]
fn debians_rocm_links_relocatable_code_from_archives() {
    let project = with_empty_store(Project::example("device-library"));
    project.build("--toolkit system --offline --platform amd");
    project.ninja("test").ok();
}
