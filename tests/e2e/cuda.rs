//! CUDA sources, with clang and with nvcc.

use crate::support::*;

const KERNEL: &str = "__global__ void fill(int* x) { *x = 1; }\n";
const NO_HIP: &str =
    "#if defined(__HIP_PLATFORM_NVIDIA__) || __has_include(<hip/hip_runtime.h>)\n#error HIP\n#endif\n";
const COUNTS_DEVICES: &str = "#include <cuda_runtime.h>\n#include <stdio.h>\n\
    int main(void) { int count; puts(cudaGetDeviceCount(&count) ? \"none\" : \"some\"); }\n";

fn project(manifest: &str, files: &[(&str, &str)]) -> Project {
    Project::new(&format!("build.accel = '{NVIDIA}'\n{manifest}\n"), files)
}

#[test]
fn cuda_alone_needs_only_conda_forge() {
    let manifest = r#"
        bin.app = { sources = ["main.c", "k.cu"], cuda-sources = ["k.cpp"], cuda-flags = ["-DWHOSE=1"] }
        bin.query = { sources = ["main.c"], deps = ["cuda"] }
        code-object.k = { sources = ["k.cu"], cuda-flags = ["-DWHOSE=1"] }
    "#;
    let kernel = [NO_HIP, "static_assert(WHOSE);\n", KERNEL].concat();
    let files = [("main.c", COUNTS_DEVICES), ("k.cu", &kernel), ("k.cpp", "__global__ void other() {}\n")];
    let project = project(manifest, &files).env("HIPGEN_DEBIAN_MIRROR", "none");

    for compiler in ["clang", "nvcc"] {
        project.build(&format!("--compiler {compiler}"));
        for program in ["app", "query"] {
            assert_eq!(
                project.start_without_gpu(&format!("build/nvidia-release/bin/{program}")).ok().stdout,
                "none\n"
            );
        }
        assert!(project.bytes("build/nvidia-release/code/k.co").starts_with(&0xba55_ed50_u32.to_le_bytes()));
        assert!(project.json("build/nvidia-release/facts.json")["hip"].is_null());
        assert!(!project.read("hip.lock").contains("hip-nvidia"));
    }
    project.hipgen("config --version").exits(1).says("CUDA alone");
}

#[test]
fn generated_cuda_and_assembly_are_compiled_where_sources_names_them() {
    let manifest = r#"
        generate.made = { template = "${each.file}.in", each.file = ["k.cu", "zero.S"], output = "${each.file}" }
        bin.app = { sources = ["${gen.made}/k.cu", "${gen.made}/zero.S"], deps = ["made"] }
    "#;
    let cuda = [NO_HIP, KERNEL, "extern \"C\" int zero;\nint main() { return zero; }\n"].concat();
    let files = [("k.cu.in", &*cuda), ("zero.S.in", ".data\n.globl zero\nzero: .long 0\n")];
    let project = project(manifest, &files).env("HIPGEN_DEBIAN_MIRROR", "none");

    project.build("");
    project.start("build/nvidia-release/bin/app", "").ok();
    assert!(!project.read("hip.lock").contains("hip-nvidia"));
}

#[test]
fn cuda_has_passes_precompiled_headers_and_the_cache() {
    let kernel =
        |name: &str| format!("#include <vector>\n#include \"shared.cuh\"\n__global__ void {name}() {{}}\n");
    let (a, b, c) = (kernel("a"), kernel("b"), kernel("c"));
    let shared = "#ifdef __CUDA_ARCH__\n#include \"device.cuh\"\n#endif\n";
    let files = [("a.cu", &*a), ("b.cu", &b), ("c.cu", &c), ("shared.cuh", shared), ("device.cuh", "")];
    let project = project("lib.k.sources = '*.cu'", &files);

    let edges = project.build("");
    for ending in ["a.cu.sm_90.cubin", "a.cu.host.o", "/sm_90.pch"] {
        assert!(edges.iter().any(|edge| edge.ends_with(ending)), "{ending}: {edges:?}");
    }

    project.append("device.cuh", "#error seen\n");
    project.ninja("").exits(1).says("cuda sm_90").says("seen");

    project.write("device.cuh", "");
    project.ninja("").ok();
    let stats: serde_json::Value =
        serde_json::from_str(&project.hipgen("cache stats --format json").stdout).unwrap();
    assert_eq!(stats["hits"], 3);
}

#[test]
fn cuda_and_hip_share_relocatable_device_code() {
    let manifest =
        r#"bin.app = { sources = ["a.hip", "b.cu"], rdc = true, hip-flags = "-DH", cuda-flags = "-DC" }"#;
    let hip = "#include <hip/hip_runtime.h>\n#if !defined(H) || defined(C)\n#error\n#endif\n\
        __device__ int twice(int);\n__global__ void k(int* x) { *x = twice(*x); }\nint main() {}\n";
    let cuda = [
        NO_HIP,
        "#if defined(H) || !defined(C)\n#error\n#endif\n__device__ int twice(int x) { return 2 * x; }\n",
    ];
    let project = project(manifest, &[("a.hip", hip), ("b.cu", &cuda.concat())]);

    for compiler in ["clang", "nvcc"] {
        project.build(&format!("--compiler {compiler}"));
        project.start("build/nvidia-release/bin/app", "").ok();
    }
}

#[test]
#[ignore = "downloads CUDA 13, and needs .ci/install-debian-clangs"]
fn cuda_13_works_with_nvcc_and_clang_23_and_an_older_clang_says_so() {
    let project = project("bin.app.sources = 'a.cu'", &[("a.cu", &[KERNEL, COUNTS_DEVICES].concat())]);
    let accel = "--accel 'cuda13.0+{sm_90}'";
    project.hipgen(accel).exits(1).says("cannot compile CUDA 13.0").says("pass `--compiler nvcc`");

    project.append(
        "hip.toml",
        &format!("[payloads]\nllvm.path = '{REPOSITORY}/target/debian-clangs/usr/lib/llvm-23'\n"),
    );
    for compiler in ["nvcc", "clang"] {
        project.build(&format!("{accel} --compiler {compiler}"));
        assert_eq!(project.start_without_gpu("build/nvidia-release/bin/app").ok().stdout, "none\n");
    }
}

#[test]
fn init_describes_cuda_for_the_gpus_that_are_named() {
    let project = Project::empty();
    let step = "void step() { k<<<1, 1>>>(); @DeviceSynchronize(); }\n";
    for (path, text) in [
        ("both/main.cpp", "void step();\nint main() { step(); }\n"),
        ("both/step.cu", &step.replace('@', "cuda")),
        ("both/step.hip", &step.replace('@', "hip")),
        ("query/main.c", "#include <cuda_runtime.h>\n#include <cusparse.h>\nint main() {}\n"),
        (
            "nested/main.cpp",
            "#include <cuda.h>\n__global__ void a() { if (1) {} b<<<1, 1>>>(); }\nint main() {}\n",
        ),
    ] {
        project.write(path, text);
    }

    let manifest = project.hipgen("init --dry-run --accel 'gfx90a, sm_90'").ok().stdout;
    snapbox::assert_data_eq!(
        manifest.split_once("sm_90\"\n\n").unwrap().1,
        snapbox::str![[r#"
[toolchain.nvidia]
compiler = "nvcc"

[bin.both]
sources = ["both/main.cpp"]
when.amd.sources = ["both/step.hip"]
when.nvidia.sources = ["both/step.cu"]

[bin.nested]
if = "nvidia"
cuda-sources = ["nested/main.cpp"]
rdc = true

[bin.query]
if = "nvidia"
sources = ["query/main.c"]
deps = ["cuda", "cusparse"]

"#]]
    );
    assert!(!project.hipgen("init --dry-run --accel sm_90").ok().stdout.contains("if = "));
}

#[test]
fn init_from_keeps_cuda_nvcc_and_its_flags() {
    let project = Project::empty();
    project.write("a.cu", [KERNEL, "__global__ void nested() { fill<<<1, 1>>>(0); }\n", MAIN].concat());
    project.write("b.cu", ["#include <hip/hip_runtime.h>\n", MAIN].concat());
    let entry = |file: &str| {
        let command = format!("nvcc -arch=sm_90 --use_fast_math -c {file}");
        serde_json::json!({ "directory": project.root, "file": file, "command": command })
    };
    project.write("old.json", serde_json::json!([entry("a.cu"), entry("b.cu")]).to_string());

    let manifest = project.hipgen("init --dry-run --from old.json").ok().stdout;
    snapbox::assert_data_eq!(
        manifest.split_once("sm_90\"\n\n").unwrap().1,
        snapbox::str![[r#"
[toolchain.nvidia]
compiler = "nvcc"

[bin.a]
sources = ["a.cu"]
cuda-flags = ["--use_fast_math"]
rdc = true

[bin.b]
hip-sources = ["b.cu"]
when.'compiler = "nvcc"'.hip-flags = ["--use_fast_math"]

"#]]
    );
}
