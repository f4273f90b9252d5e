//! The examples of libraries and dependencies: built, tested, and read by clangd.

use crate::support::*;

/// Builds and tests an example on its platforms. `gpu.rs` runs the tests that need a GPU.
fn built(name: &str) -> Project {
    let project = Project::example(name).without_gpu();
    for args in ["init -q", "add .", "commit -qm first"] {
        project.git(args).ok();
    }
    project.hipgen("build --profile strict").ok();
    project.hipgen("test").ok().says(" 0 failed");
    project
}

/// Asserts that clangd finds no error in `file` on each of `platforms`.
fn clangd_accepts(project: &Project, platforms: &[&str], file: &str) {
    for platform in platforms {
        project.hipgen(&format!("--profile strict --platform {platform}")).ok();
        // Without the option, clangd also tries its refactorings at each token, and counts those that fail.
        let run = project.llvm(
            &format!("{platform}-strict"),
            "clangd",
            &format!("--check={file} --check-locations=false"),
        );
        run.ok().says("Compile command from CDB").says("All checks completed, 0 errors");
    }
}

const BOTH: &[&str] = &["amd", "nvidia"];

#[test]
fn lattice_is_installed_and_then_used_from_cmake() {
    let project = built("lattice");
    clangd_accepts(&project, BOTH, "src/laplacian.cu");
    project.hipgen("-D managed_memory=true").exits(1).says("managed_memory is not supported on AMD");
    let commit = project.git("describe --always").ok().stdout;
    for (platform, gpu) in [("amd", AMD), ("nvidia", NVIDIA)] {
        let prefix = format!("../{platform}");
        project.hipgen(&format!("install --profile strict --platform {platform} --prefix {prefix}")).ok();
        project.cmake("consumer", &prefix).ok();
        project.ninja("-C ../cmake").ok();
        let stamp = project.start("../cmake/info", "").ok();
        stamp.says(&format!("gpus: {gpu}\n")).says(&format!("git: {}", commit.trim())).says("order: soa");
    }
}

#[test]
fn hsa_info_needs_no_accelerator() {
    let project = built("hsa-info");
    assert_eq!(project.start("build/cpu-strict/bin/hsa-info", "--version").ok().stdout, "hsa-info 0.3.0\n");
    clangd_accepts(&project, &["cpu"], "src/main.cpp");
}

#[test]
fn one_library_is_cuda_on_nvidia_and_hip_on_amd() {
    let project = built("cuda-and-hip");
    assert!(project.json("build/nvidia-strict/facts.json")["hip"].is_null());
    for platform in BOTH {
        project
            .start_without_gpu(&format!("build/{platform}-strict/test/counts"))
            .exits(1)
            .says("GPU error: ");
    }
    clangd_accepts(&project, &["nvidia"], "src/histogram.cu");
}

#[test]
fn device_library_links() {
    clangd_accepts(&built("device-library"), BOTH, "programs/through_static.hip");
}

#[test]
fn module_loading_has_code_for_each_architecture_beside_its_program() {
    let project = built("module-loading");
    let listed = project.llvm(
        "amd-strict",
        "clang-offload-bundler",
        "-list -type=o -input=build/amd-strict/bin/kernels.co",
    );
    listed.ok().says("--gfx90a\n").says("--gfx1100\n");
    assert!(project.bytes("build/nvidia-strict/bin/kernels.co").starts_with(&0xba55_ed50_u32.to_le_bytes()));
    clangd_accepts(&project, BOTH, "src/kernels.hip");
}

#[test]
#[ignore = "needs the machine's Python and its headers"]
fn python_imports_the_extension() {
    let project = built("python-extension");
    for platform in BOTH {
        let mut python = project.command("python3", "-c 'import collatz; collatz.steps(0)'");
        Run::of(python.env("PYTHONPATH", format!("build/{platform}-strict/lib")))
            .exits(1)
            .says("count must be positive");
    }
    clangd_accepts(&project, BOTH, "src/steps.hip");
}
