//! Installed libraries, as used by compilers that know nothing of HIP or of the store.

use std::collections::HashSet;
use std::fs;

use crate::linking::{GPU_BUILDS, HIP, LAUNCH, native_selections, with_outside_archives};
use crate::peers::*;
use crate::support::*;

const LISTS: &str = r#"
cmake_minimum_required(VERSION 3.19)
project(user CXX)
find_package(demo REQUIRED)
find_package(PkgConfig REQUIRED)
foreach(it ${LIBRARIES})
  pkg_check_modules(${it} REQUIRED IMPORTED_TARGET ${it})
  add_executable(${it}-package main.cpp)
  add_executable(${it}-module main.cpp)
  target_link_libraries(${it}-package demo::${it})
  target_link_libraries(${it}-module PkgConfig::${it})
endforeach()
"#;

/// Installs and moves the tree. Then it links `int use()` of each library with g++ and with clang, through
/// `find_package`, `pkg_check_modules` and pkg-config. Returns the programs.
fn consume(project: &Project, selection: &str, libraries: &[&str]) -> Vec<String> {
    project.hipgen(&format!("install --prefix ../first {selection}")).ok();
    fs::rename(project.path("../first"), project.path("../prefix")).unwrap();
    fs::remove_dir_all(project.path("build")).unwrap();

    project.write("user/CMakeLists.txt", LISTS);
    project.write(
        "user/main.cpp",
        "extern \"C\" int use(); int main(int n, char**) { return n > 1 ? use() : 0; }",
    );
    let prefix = project.root.with_file_name("prefix");

    let mut programs = Vec::new();
    for (name, compiler, flags) in
        [("gcc", "g++".into(), "-Wl,--as-needed"), ("clang", clang(), "--no-default-config")]
    {
        let mut cmake = project.command(&*CMAKE, &format!("-G Ninja -S user -B ../{name}"));
        let variables = [
            ("CMAKE_CXX_COMPILER", compiler.clone()),
            ("CMAKE_CXX_FLAGS", flags.to_owned()),
            ("CMAKE_PREFIX_PATH", prefix.display().to_string()),
            ("CMAKE_MAKE_PROGRAM", NINJA.display().to_string()),
            ("PKG_CONFIG_EXECUTABLE", PKG_CONFIG.display().to_string()),
            ("LIBRARIES", libraries.join(";")),
        ];
        Run::of(cmake.args(variables.map(|(name, value)| format!("-D{name}={value}")))).ok();
        project.ninja(&format!("-C ../{name}")).ok();

        for library in libraries {
            let mut query = project.command(&*PKG_CONFIG, &format!("--cflags --libs {library}"));
            let answer = Run::of(query.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"))).ok().stdout;
            project
                .run(&compiler, &format!("{flags} user/main.cpp -o ../{name}/{library}-plain {answer}"))
                .ok();
            programs.extend(["package", "module", "plain"].map(|way| format!("../{name}/{library}-{way}")));
        }
    }
    programs
}

/// Without its configuration file, the payload's clang uses the machine's libraries and linker.
fn clang() -> String {
    let project = Project::new("", &[]);
    project.hipgen("").ok();
    project.payload("cpu-release", "llvm").join("bin/clang++").display().to_string()
}

/// A static and a shared library, with no header, for each built-in name and a source that needs it.
fn consume_builtins(selection: &str, uses: &[(&str, &str)]) -> (Project, Vec<String>) {
    let project = Project::new("", &[]);
    let mut libraries = Vec::new();
    for (name, source) in uses {
        project.write(&format!("{name}.cpp"), source.replace("USE", "extern \"C\" int use()"));
        for kind in ["static", "shared"] {
            let keys = format!("kind = '{kind}'\nsources = '{name}.cpp'\ndeps = '{name}'\ninstall = true");
            project.append("hip.toml", &format!("[lib.{name}-{kind}]\n{keys}\n"));
            libraries.push(format!("{name}-{kind}"));
        }
    }
    let programs = consume(&project, selection, &libraries.iter().map(String::as_str).collect::<Vec<_>>());
    (project, programs)
}

const OPENMP: (&str, &str) =
    ("openmp", "USE { int n = 0;\n#pragma omp parallel num_threads(3) reduction(+: n)\n++n;\nreturn n; }");
const THREADS: (&str, &str) =
    ("threads", "#include <thread>\nUSE { int n = 0; std::thread([&] { n = 3; }).join(); return n; }");
const HIPRTC: (&str, &str) =
    ("hiprtc", "#include <hip/hiprtc.h>\nUSE { int v; return 3 + hiprtcVersion(&v, &v); }");

#[test]
fn the_host_s_builtins_come_along() {
    let (project, programs) = consume_builtins("", &[OPENMP, THREADS]);
    programs.iter().for_each(|program| drop(project.start(program, "use").exits(3)));
}

#[test]
fn gcc_s_openmp_comes_along() {
    let (project, programs) = consume_builtins("--accel sm_90 --compiler nvcc", &[OPENMP]);
    programs.iter().for_each(|program| drop(project.start(program, "use").exits(3)));
}

#[test]
fn amd_s_runtime_comes_along() {
    let hip =
        ("hip", "#include <hip/hip_runtime_api.h>\nUSE { int v; return 3 + hipRuntimeGetVersion(&v); }");
    let hsa = (
        "hsa",
        "#include <hsa/hsa.h>\nUSE { const char* s; return 3 + hsa_status_string(HSA_STATUS_SUCCESS, &s); }",
    );
    let (project, programs) = consume_builtins("--accel gfx90a", &[hip, hsa, HIPRTC]);
    programs.iter().for_each(|program| drop(project.start(program, "use").exits(3)));
}

#[test]
fn nvidia_s_driver_is_linked_with_none_on_the_machine() {
    let hip =
        ("hip", "#include <hip/hip_runtime_api.h>\nUSE { return hipInit(0) + hipDeviceSynchronize(); }");
    let driver = ("cuda-driver", "#include <cuda.h>\nUSE { return cuInit(0); }");
    let (project, programs) = consume_builtins("--accel sm_90", &[hip, driver, HIPRTC]);

    for program in
        programs.iter().filter(|it| it.contains("/hip-static") || it.contains("/cuda-driver-static"))
    {
        project.run("readelf", &format!("-d {program}")).says("[libcuda.so.1]");
    }
}

#[test]
#[ignore = "downloads about 700 MB"]
fn nvidia_s_math_libraries_come_along() {
    let blas =
        ("cublas", "#include <cublas_v2.h>\nUSE { int v; return 3 + cublasGetProperty(MAJOR_VERSION, &v); }");
    let fft = ("cufft", "#include <cufft.h>\nUSE { int v; return 3 + cufftGetVersion(&v); }");
    let rand = ("curand", "#include <curand.h>\nUSE { int v; return 3 + curandGetVersion(&v); }");
    let (project, programs) = consume_builtins("--accel sm_90", &[blas, fft, rand]);
    programs.iter().for_each(|program| drop(project.start(program, "use").exits(3)));
}

/// They may need a newer C library than the machine's in order to start.
#[test]
#[ignore = "downloads about 400 MB"]
fn amd_s_math_libraries_come_along() {
    let uses = [
        ("hipblas", "#include <hipblas/hipblas.h>\nUSE { hipblasHandle_t h; return hipblasCreate(&h); }"),
        (
            "rocblas",
            "#include <rocblas/rocblas.h>\nUSE { rocblas_handle h; return rocblas_create_handle(&h); }",
        ),
        ("hipfft", "#include <hipfft/hipfft.h>\nUSE { int v; return hipfftGetVersion(&v); }"),
        ("hiprand", "#include <hiprand/hiprand.h>\nUSE { int v; return hiprandGetVersion(&v); }"),
        ("rocrand", "#include <rocrand/rocrand.h>\nUSE { int v; return rocrand_get_version(&v); }"),
    ];
    let (project, programs) = consume_builtins("--accel gfx90a", &uses);
    for program in programs {
        let needs =
            Run::of(project.command("/lib64/ld-linux-x86-64.so.2", "--list").arg(project.path(&program)));
        assert!(!needs.stderr.contains("cannot open shared object"), "{program}: {}", needs.stderr);
    }
}

#[test]
#[ignore = "downloads Open MPI"]
fn mpi_comes_along() {
    let mpi = ("mpi", "#include <mpi.h>\nUSE { int v; return 3 + MPI_Get_version(&v, &v); }");
    let (project, programs) = consume_builtins("", &[mpi]);
    programs.iter().for_each(|program| drop(project.start(program, "use").exits(3)));
}

#[test]
fn a_library_is_linked_whatever_its_file_is_called() {
    let manifest = r#"
        defaults = { sources = "use.c", install = true }
        lib.fixed = { output-name = "twin", defines = "VALUE=1" }
        lib.dynamic = { output-name = "twin", defines = "VALUE=2", kind = "shared" }
        lib.odd = { prefix = "", suffix = ".lib", defines = "VALUE=3" }
    "#;
    let project = Project::new(manifest, &[("use.c", "int use() { return VALUE; }")]);
    let libraries = ["fixed", "dynamic", "odd"];
    for program in consume(&project, "", &libraries) {
        let position = libraries.iter().position(|name| program.contains(name)).unwrap();
        project.start(&program, "use").exits(position as i32 + 1);
    }
}

#[test]
fn a_library_with_no_search_path_finds_what_it_needs() {
    let manifest = "lib.user = { sources = 'use.c', lib-dirs = 'vendor', libs = 'high', install = true }";
    let project = Project::new(manifest, &[("use.c", "int high(); int use() { return high(); }")]);
    project.write("vendor/low.c", "int low() { return 6; }");
    project.write("vendor/high.c", "int low(); int high() { return low(); }");
    project.run("cc", "-shared -fPIC vendor/low.c -o vendor/liblow.so").ok();
    project
        .run("cc", "-shared -fPIC vendor/high.c -Lvendor -llow -Wl,-soname,libhigh.so -o vendor/libhigh.so")
        .ok();

    consume(&project, "", &["user"]).iter().for_each(|program| drop(project.start(program, "use").exits(6)));
}

#[test]
fn the_order_of_a_library_s_link_reaches_its_users() {
    let project = with_outside_archives(
        r#"
        dependencies.plug.pkg-config = "plug"
        lib.user = { sources = "use.c", lib-dirs = "../opt", libs = ["a", "b", "a"], deps = "plug", install = true }
        "#,
    );
    // `pkg_check_modules` parts the flags from the libraries, whoever wrote the file.
    for program in consume(&project, "", &["user"]).iter().filter(|program| !program.ends_with("module")) {
        project.start(program, "use").exits(37);
    }
}

fn rdc_library() -> Project {
    let manifest = r#"
        lib.leaf = { sources = "leaf.hip", rdc = true }
        lib.pool = { sources = ["pool.hip", "use.cpp"], deps = "leaf", install = true }
    "#;
    let pool = "__device__ int leaf(); __global__ void pool_kernel(int* p) { *p = leaf(); }\n\
        int launch() { return LAUNCH(pool_kernel); }";
    let project =
        Project::new(manifest, &[("use.cpp", "int launch(); extern \"C\" int use() { return launch(); }")]);
    project.write("pool.hip", format!("{LAUNCH}{pool}"));
    project.write("leaf.hip", format!("{HIP}__device__ int leaf() {{ return 12; }}"));
    project
}

fn device_code(project: &Project, build: &str, program: &str) -> Run {
    let section = if build.starts_with("amd") { ".hip_fatbin" } else { ".nv_fatbin" };
    project.run("readelf", &format!("-p {section} {program}")).ok()
}

#[test]
fn a_static_rdc_library_gives_a_plain_compiler_its_device_code() {
    for (selection, build) in GPU_BUILDS {
        let project = rdc_library();
        for program in consume(&project, selection, &["pool"]) {
            project.start(&program, "").ok();
            device_code(&project, build, &program).says("pool_kernel");
        }
    }
}

#[test]
fn a_static_rdc_library_gives_right_answers_on_a_gpu() {
    for selection in native_selections() {
        let project = rdc_library();
        consume(&project, &selection, &["pool"])
            .iter()
            .for_each(|it| drop(project.start(it, "use").exits(12)));
    }
}

#[test]
fn a_user_with_rdc_links_the_library_s_device_code_with_its_own() {
    let main = "__device__ int leaf(); __global__ void own(int* p) { *p = leaf(); }\nextern \"C\" int use();\n\
        int main(int n, char**) { if (n > 1) own<<<1, 1>>>(nullptr), use(); }";

    for ((selection, build), module) in GPU_BUILDS.into_iter().zip(["pool", "pool-rdc", "pool"]) {
        let library = rdc_library();
        library.hipgen(&format!("install --prefix ../prefix --system-runtime {selection}")).ok();

        let manifest = format!(
            "dependencies.pool.pkg-config = '{module}'\nbin.app = {{ sources = 'main.hip', rdc = true, deps = 'pool' }}"
        );
        let user = Project::new(&manifest, &[("main.hip", &format!("{HIP}{main}"))])
            .env("PKG_CONFIG_PATH", library.root.with_file_name("prefix/lib/pkgconfig"))
            .env("PATH", format!("{}:/usr/bin:/bin", PKG_CONFIG.parent().unwrap().display()));
        user.build(selection);

        let program = format!("build/{build}/bin/app");
        device_code(&user, build, &program).says("pool_kernel");

        // A second copy of the library's code would have device variables of its own.
        let symbols = user.run("nm", &program).ok().stdout;
        let bundles = symbols.lines().filter(|it| it.contains(" __hip_fatbin_") && !it.ends_with("wrapper"));
        let addresses: HashSet<_> = bundles.map(|line| &line[..16]).collect();
        assert_eq!(addresses.len(), usize::from(build.starts_with("amd")), "{symbols}");
    }
}

#[test]
fn device_code_that_its_user_completes_is_installed_unlinked() {
    let project = rdc_library();
    project.write("leaf.hip", "");
    project
        .hipgen("install --prefix ../prefix --accel sm_90")
        .ok()
        .says("`lib.pool` does not link by itself");
    assert!(project.read("../prefix/lib/pkgconfig/pool.pc").contains(" -lpool "));
}

#[test]
fn two_prelinked_copies_of_one_library_do_not_link() {
    let project = rdc_library();
    project.append("hip.toml", "[lib.other]\nsources = 'other.hip'\ndeps = 'leaf'\ninstall = true\n");
    project.write(
        "other.hip",
        format!("{HIP}__global__ void k() {{}}\nint other() {{ k<<<1, 1>>>(); return 0; }}"),
    );
    project.write("main.cpp", "extern \"C\" int use(); int other(); int main() { return use() + other(); }");
    project.hipgen("install --prefix ../prefix --accel gfx90a --system-runtime").ok();

    let mut query = project.command(&*PKG_CONFIG, "--libs-only-L --libs-only-l pool other");
    let flags = Run::of(query.env("PKG_CONFIG_PATH", project.path("../prefix/lib/pkgconfig"))).ok().stdout;
    let runtime = project.hipgen("config --libs").ok().stdout;
    project.run("g++", &format!("main.cpp {flags} {runtime}")).exits(1).says("prelinked_copy_of.demo.leaf");
}
