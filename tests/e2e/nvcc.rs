//! `compiler = "nvcc"`.

use crate::support::{MAIN, Project};

const NVCC: &str = "--compiler nvcc --platform nvidia";
const KERNEL: &str = "#include <hip/hip_runtime.h>\n__global__ void fill(int* x) { *x = 1; }\n";

fn project(more: &str, files: &[(&str, &str)]) -> Project {
    Project::new(&format!("build.accel = \"sm_90\"\ntoolchain.compiler = \"nvcc\"\n{more}\n"), files)
}

fn holds(project: &Project, file: &str, text: &str) -> bool {
    project.bytes(file).windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn flags_arrive_whole_and_each_at_its_own_compiler() {
    let manifest = r#"
        [bin.a]
        sources = ["a b.hip"]
        std = "gnu++20"
        include = ["in, clude"]
        defines = ['MSG="a b,$HOME `id` \\ \" #"', "ADD(x,y)=x+y"]
        flags = ["-Wall", "-Werror"]
        host-flags = ["-fstack-protector-all", "-Wp,-DCOMMA=2"]
        hip-flags = ["--extended-lambda", "-maxrregcount", "32", "-O2", "-funsigned-char"]
        device-flags = ["-ffast-math"]
    "#;
    let source = r#"#include <cstdio>
        #include "one.h"
        #if !defined(__CUDACC_EXTENDED_LAMBDA__) || defined(__STRICT_ANSI__) || defined(POISON)
        #error
        #endif
        int main() { std::printf("%s %d %d %d\n", MSG, ADD(ONE, COMMA), __SSP_ALL__, __CHAR_UNSIGNED__); }
    "#;
    let project = project(manifest, &[("a b.hip", source), ("in, clude/one.h", "#define ONE 1\n")]);
    let project = project.env("NVCC_APPEND_FLAGS", "-DPOISON").env("INCLUDES", "-DPOISON ");
    project.build("");
    assert_eq!(project.start("build/nvidia-release/bin/a", "").ok().stdout, "a b,$HOME `id` \\ \" # 3 2 1\n");
    assert_eq!(project.ninja("").ok().edges(), [""; 0]);
    project.ninja("-t commands").says("--use_fast_math");

    let facts = project.json("build/nvidia-release/facts.json");
    assert_eq!(
        (&facts["compiler"]["name"], &facts["host_compiler"]["name"]),
        (&"nvcc".into(), &"gcc".into())
    );
    assert!(facts["payloads"]["llvm"].is_null());
}

#[test]
fn a_header_of_one_architecture_rebuilds_and_ptx_comes_only_when_asked() {
    let source = format!("#if __CUDA_ARCH__ == 800\n#include \"ampere.h\"\n#endif\n{KERNEL}");
    let manifest = "code-object.k = { sources = [\"k.hip\"], hip-flags = [\"--no-compress\"] }";
    let project = project(manifest, &[("k.hip", &source), ("ampere.h", "")]);
    let code = "build/nvidia-release/code/k.co";
    project.build("--accel sm_80,sm_90");
    assert!(!holds(&project, code, ".target sm_"));
    project.write("ampere.h", "extern \"C\" __global__ void only_ampere() {}\n");
    assert_eq!(project.ninja("").ok().edges(), [code]);
    assert!(holds(&project, code, "only_ampere"));

    project.build("--accel 'sm_90a ptx>=90' --profile debug");
    assert!(holds(&project, "build/nvidia-debug/code/k.co", ".target sm_90, debug"));
}

#[test]
fn relocatable_code_holds_ptx_with_nvcc_and_clang_warns_that_it_has_none() {
    let manifest =
        "bin.a = { sources = [\"k.hip\", \"main.c\"], rdc = true, hip-flags = [\"--no-compress\"] }";
    let project = project(manifest, &[("k.hip", KERNEL), ("main.c", MAIN)]);
    assert!(!project.hipgen("--accel 'sm_80 ptx>=80'").ok().stderr.contains("warning"));
    project.ninja("").ok();
    assert!(holds(&project, "build/nvidia-release/bin/a", ".target sm_80"));
    project
        .hipgen("--accel 'sm_80 ptx>=80' --compiler clang")
        .ok()
        .says("relocatable device code holds no PTX");
}

#[test]
fn relocatable_code_links_through_static_and_shared_libraries() {
    let project = Project::example("device-library");
    project.build(&format!("{NVCC} --profile strict"));
    // With no GPU, each program gets as far as asking for one.
    for program in ["through-static", "through-shared"] {
        let run = project.start_without_gpu(&format!("build/nvidia-strict/bin/{program}"));
        assert!(run.status != Some(0) && run.stderr.starts_with("HIP error: "), "{run:?}");
    }
    project.without_gpu().hipgen("test").ok().says("0 passed, 0 failed, 2 skipped");
}

#[test]
fn clangd_reads_what_nvcc_compiles() {
    let project = Project::example("saxpy");
    project.hipgen("--platform nvidia").ok();
    let clangd = project.payload("nvidia-release", "llvm").join("bin/clangd");
    project.replace(
        "hip.toml",
        "[bin.saxpy]",
        "[bin.saxpy]\nhip-flags = ['--extended-lambda', '-Xptxas', '-v']",
    );
    project.hipgen(NVCC).ok();
    for source in ["src/gpu.hip", "src/main.cpp"] {
        project.run(&clangd, &format!("--check={source} --check-lines=1")).ok().says("0 errors");
    }
}

#[test]
fn the_host_compiler_is_probed() {
    let project =
        project("toolchain.host-compiler = \"../g++\"\nbin.a.sources = [\"a.hip\"]", &[("a.hip", MAIN)]);
    project.script("../g++", "exec g++ -U__GNUC__ -D__GNUC__=99 \"$@\"");
    project.hipgen("").exits(1).says("does not accept gcc").says("name an older one with `host-compiler`");

    // What glibc 2.41 adds. nvcc lets it pass, since hipgen names CUDA's headers as system ones.
    let with_library = |declaration: &str| {
        project.write("../glibc/cmath", format!("#include_next <cmath>\nextern \"C\" {declaration};\n"));
        project.script("../g++", &format!("exec g++ -isystem {} \"$@\"", project.path("../glibc").display()));
    };
    with_library("double sinpi(double) noexcept");
    project.build("");
    project.start("build/nvidia-release/bin/a", "").ok();
    assert!(project.json("build/nvidia-release/facts.json")["payloads"]["gcc"].is_null());

    with_library("int sinpi");
    project.hipgen("").exits(1).says("clash with the C library's").says("both declare `sinpi`");
}

#[test]
fn an_architecture_that_nvcc_lacks_is_refused() {
    let project = project("bin.a.sources = [\"a.hip\"]", &[("a.hip", MAIN)]);
    project.hipgen("--accel sm_35").exits(1).says("unknown GPU architecture `sm_35`");
}
