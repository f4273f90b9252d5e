//! `hipgen init` on trees that have no manifest.

use crate::support::*;

const RUNTIME: &str = "#include <hip/hip_runtime.h>\n";

fn tree(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    files.iter().for_each(|(path, text)| project.write(path, text));
    project
}

/// The tables after `[build]` that `hipgen init` would write, and what it says.
fn described(project: &Project, options: &str) -> (String, String) {
    let run = project.hipgen(&format!("init --dry-run --accel {AMD} {options}")).ok();
    let (_, tables) = run.stdout.split_once(&format!("accel = \"{AMD}\"\n\n")).unwrap();
    (tables.to_owned(), run.stderr)
}

#[test]
fn a_mixed_tree_is_described_and_builds() {
    let step = [
        RUNTIME,
        "#include <solver/step.h>\n#include \"body.cu\"\n",
        "__global__ void kernel(float* x) { *x = twice(*x); }\nvoid step(float* x) { kernel<<<1, 1>>>(x); }\n",
    ];
    let project = tree(&[
        ("include/solver/step.h", "#pragma once\nvoid step(float* x);\nint size();\n"),
        ("src/step.cpp", &step.concat()),
        ("src/body.cu", "__device__ float twice(float x) { return 2 * x; }\n"),
        ("src/step_cpu.cpp", "#include <solver/step.h>\nvoid step(float* x) { *x *= 2; }\n"),
        ("src/size.cpp", "#include <solver/step.h>\n// __global__\nint size() { return sizeof \"<<<\"; }\n"),
        ("src/old.cu", "#include <cuda_runtime.h>\nvoid old() { cudaFree(0); }\n"),
        ("src/main.cpp", "#include <solver/step.h>\nint main(int n, char**) { if (n > 1) step(nullptr); }\n"),
        (
            "tools/query/main.cpp",
            &[RUNTIME, "const char* label();\nint main() { return hipFree(0) + *label(); }\n"].concat(),
        ),
        ("tools/query/label.cpp", "const char* label() { return \"\"; }\n"),
        ("tests/size.cpp", "#include <solver/step.h>\nint main() { return size() != 4; }\n"),
        ("tests/suite.cpp", "#include <gtest/gtest.h>\nint main() {}\n"),
        ("cmake-out/CMakeCache.txt", ""),
        ("cmake-out/probe.cpp", MAIN),
        (".gitignore", "mine\n"),
    ]);
    snapbox::assert_data_eq!(
        project.hipgen(&format!("init --accel {AMD}")).ok().stderr,
        snapbox::str![[r#"
found     lib.project: `src/size.cpp`, `src/step.cpp`
found     bin.project: `src/main.cpp`
found     test.size: `tests/size.cpp`
found     bin.query: `tools/query/main.cpp`, `tools/query/label.cpp`
guessed   HIP code in `src/step.cpp`
left out  `src/old.cu`: CUDA, not HIP; name an NVIDIA GPU in `--accel`, or convert it with `hipify-perl`
left out  `src/step_cpu.cpp`: `src/step.cpp` defines the same things
left out  `cmake-out`: a build folder or an environment
left out  `test.suite`: a header is missing, so the table is a comment
left out  `src/body.cu`: included by another source
old build `cmake-out`: `hipgen init --from cmake-out` reads it, and need not guess
warning: cannot find the header `gtest/gtest.h`
 |
 = note: needed by `tests/suite.cpp`
 = help: add its folder to `include`, or its library to `[dependencies]` and `deps`
wrote `hip.toml`, `hip.schema.json`

"#]]
    );
    snapbox::assert_data_eq!(
        project.read("hip.toml"),
        snapbox::str![[r##"
#:schema ./hip.schema.json

[project]
name = "project"
version = "0.1.0"

[build]
accel = "gfx90a"

[lib.project]
sources = ["src/size.cpp"]
hip-sources = ["src/step.cpp"]
include = ["include"]

[bin.project]
sources = ["src/main.cpp"]
include = ["include"]
deps = ["lib.project"]

[test.size]
sources = ["tests/size.cpp"]
include = ["include"]
deps = ["lib.project"]

# Needs a header that was not found.
# [test.suite]
# sources = ["tests/suite.cpp"]

[bin.query]
sources = ["tools/query/label.cpp", "tools/query/main.cpp"]
deps = ["hip"]

"##]]
    );
    assert_eq!(project.read(".gitignore"), "mine\n");
    project.hipgen("build all tests").ok();
    project.start("build/amd-release/bin/project", "").ok();
    project.start("build/amd-release/test/size", "").ok();

    let manifest = project.read("hip.toml");
    project.hipgen("init --accel none").exits(1).says("already has a `hip.toml`");
    assert_eq!(project.read("hip.toml"), manifest);
}

#[test]
fn device_code_across_files_and_loaded_kernels_build() {
    let user = "__device__ int halve(int);\n__global__ void k(int* x) { *x = halve(*x); }\nint main() {}\n";
    let loader = "int main() { hipFunction_t f; return hipModuleGetFunction(&f, nullptr, \"fill\"); }\n";
    let project = tree(&[
        ("linked/main.hip", &[RUNTIME, user].concat()),
        ("linked/half.hip", &[RUNTIME, "__device__ int halve(int x) { return x / 2; }\n"].concat()),
        ("loader/main.cpp", &[RUNTIME, loader].concat()),
        ("loader/fill.cu", &[RUNTIME, "extern \"C\" __global__ void fill(int* x) { *x = 1; }\n"].concat()),
    ]);
    project.hipgen(&format!("init --accel {AMD}")).ok().says("`bin.linked` needs `rdc`");
    project.build("");
    assert!(
        project.exists("build/amd-release/bin/fill.co") && project.exists("build/amd-release/bin/linked")
    );
}

#[test]
fn includes_imply_dependencies_and_a_standard() {
    let main = "#include <hipblas/hipblas.h>\n#include <span>\n#include <thread>\n\
        #ifdef __HIP_PLATFORM_AMD__\n#include <rocrand/rocrand.h>\n#else\n#include <curand.h>\n#endif\n\
        #ifdef WITH_MPI\n#include <mpi.h>\n#endif\n#ifdef _WIN32\n#include <windows.h>\n#endif\n\
        int main() {\n#pragma omp parallel\n{} }\n";
    let project = tree(&[
        ("threads.cpp", main),
        ("sort.cpp", "#include <hipcub/hipcub.hpp>\nint main() {}\n"),
        ("Makefile", "CXXFLAGS += -DWITH_MPI -DUNREAD\n"),
    ]);
    let (tables, said) = described(&project, "");
    snapbox::assert_data_eq!(
        tables,
        snapbox::str![[r#"
[defaults]
std = "c++20"

[bin.sort]
hip-sources = ["sort.cpp"]
deps = ["hipcub"]

[bin.threads]
sources = ["threads.cpp"]
deps = ["hipblas", "openmp", "builtin.threads"]
when.amd.deps = ["rocrand"]
when.nvidia.deps = ["curand"]

"#]]
    );
    snapbox::assert_data_eq!(
        said,
        snapbox::str![[r#"
found     bin.sort: `sort.cpp`
found     bin.threads: `threads.cpp`
guessed   HIP code in `sort.cpp`
guessed   C++20, from the includes or the present build files
guessed   no `defines`, though the present build files can set `WITH_MPI`
guessed   `bin.threads` does without `mpi`: the includes are under `#if`
old build `Makefile`: after `bear -- make`, `hipgen init --from compile_commands.json` reads it, and need not guess

"#]]
    );
    assert!(!project.exists("hip.toml"));
}

#[test]
fn headers_outside_the_tree_are_found_from_its_build_file_or_its_repository() {
    let project = tree(&[
        (
            "samples/a/main.c",
            "#include \"near.h\"\n#include \"far.h\"\n#include \"config.h\"\nint main() {}\n",
        ),
        ("samples/a/config.h.in", ""),
        ("samples/a/CMakeLists.txt", "include_directories(${CMAKE_CURRENT_SOURCE_DIR}/../../vendor)\n"),
        ("vendor/far.h", ""),
        ("common/near.h", ""),
        (".git/HEAD", ""),
    ]);
    let (tables, said) = described(&project, "-C samples/a");
    assert_eq!(tables, "[bin.a]\nsources = [\"main.c\"]\ninclude = [\"../../common\", \"../../vendor\"]\n");
    assert!(said.contains("warning: cannot find the header `config.h`"), "{said}");
    assert!(said.contains("`template = \"config.h.in\"`"), "{said}");
}

#[test]
fn odd_and_equal_names_build_and_plain_code_needs_no_accelerator() {
    let calls = |value: u8| format!("int value();\nint main() {{ return value() != {value}; }}\n");
    let project = tree(&[
        ("a [1]/run.cpp", &calls(1)),
        ("a [1]/${value} {x}?.cpp", "int value() { return 1; }\n"),
        ("b/run.cpp", &calls(2)),
        ("b/it's \"é\".cpp", "int value() { return 2; }\n"),
        ("b/pipe|.cpp", "#error\n"),
        ("root.c", "#include <math.h>\nint main(int n, char** v) { return cbrt(8 * n) != 2; }\n"),
    ]);
    project.write("b/latin.h", b"// \xe9\n");
    project.hipgen("init").ok().says("left out  `b/pipe|.cpp`");
    project.build("");
    for program in ["a-1-run", "b-run", "root"] {
        project.start(&format!("build/cpu-release/bin/{program}"), "").ok();
    }
}

#[test]
fn a_tree_with_no_main_is_a_library() {
    let project = tree(&[
        ("src/a.c", ""),
        ("src/b.c", ""),
        ("src/c.c", "int c;\n#ifdef SELF_TEST\nint main() {}\n#endif\n"),
    ]);
    assert_eq!(described(&project, "--name abc").0, "[lib.abc]\nsources = [\"src/*.c\"]\n");
}

#[test]
fn it_says_why_it_cannot_start() {
    let project = tree(&[("main.cu", "int main() { cudaFree(0); }\n")]);
    project
        .hipgen("init --accel gfx90a")
        .exits(1)
        .says("found no C, C++, HIP or CUDA source")
        .says("`main.cu`: CUDA, not HIP");
    project.write("main.cu", "int main() { hipFree(0); }\n");
    project.hipgen("init").exits(2).says("add `--accel");
    project.write(".gitlab-ci.yml", "mine");
    project.hipgen("init --accel gfx90a --ci gitlab").exits(1).says("will not overwrite");
    assert!(!project.exists("hip.toml"));

    project.hipgen("init --accel 'gfx90a sm_90' --ci github").ok();
    project.hipgen("matrix").ok().says("amd-release").says("nvidia-release");
    assert!(project.exists(".github/workflows/hipgen.yml"));
}

/// Time that grows with the cube of this size would be hours.
#[test]
fn many_programs_behind_one_header_share_one_library() {
    let project = Project::empty();
    project.run("mkdir", "inc src tests").ok();
    let write = |path: String, text: String| std::fs::write(project.path(&path), text).unwrap();
    for n in 0..1500 {
        write(format!("src/f{n}.cpp"), format!("#include \"all.h\"\nint f{n}() {{ return 0; }}\n"));
        write(format!("tests/t{n}.cpp"), format!("#include \"all.h\"\nint main() {{ return f{n}(); }}\n"));
    }
    write("inc/all.h".to_owned(), (0..1500).map(|n| format!("int f{n}();\n")).collect());

    let (tables, _) = described(&project, "");
    assert!(tables.starts_with("[lib.project]\nsources = [\"src/*.cpp\"]\n"), "{tables:.200}");
    assert_eq!(tables.matches("deps = [\"lib.project\"]").count(), 1500);
}
