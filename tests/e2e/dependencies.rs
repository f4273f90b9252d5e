//! Built-in dependencies, and the entries of `[dependencies]`.

use crate::peers::*;
use crate::support::*;

/// A library for each built-in name, so that each must bring all that it needs. The link finds every symbol.
fn using(accel: &str, uses: &[(&str, &str, &str)]) -> Project {
    let table = |(name, file, _): &(&str, &str, &str)| {
        format!("[lib.use-{name}]\nkind = \"shared\"\nsources = [\"{file}\"]\ndeps = [\"{name}\"]\n")
    };
    let tables: String = uses.iter().map(table).collect();
    let files: Vec<_> = uses.iter().map(|(_, file, text)| (*file, *text)).collect();
    Project::new(
        &format!("build.accel = \"{accel}\"\ndefaults.link-flags = [\"-Wl,-z,defs\"]\n{tables}"),
        &files,
    )
}

const HIPRTC: (&str, &str, &str) =
    ("hiprtc", "rtc.cpp", "#include <hip/hiprtc.h>\nint f(int* v) { return hiprtcVersion(v, v); }");
const THRUST: (&str, &str, &str) = (
    "rocthrust",
    "thrust.hip",
    "#include <thrust/fill.h>\n#include <thrust/execution_policy.h>\nvoid f(int* p) { thrust::fill(thrust::device, p, p + 9, 1); }",
);

#[test]
fn the_libraries_of_the_runtime_link_for_amd() {
    let hip = "#include <hip/hip_runtime_api.h>\nint f(void) { return hipInit(0); }";
    let hsa = "#include <hsa/hsa.h>\nint f(void) { return hsa_init(); }";
    let rocprim = "#include <rocprim/intrinsics.hpp>\n__global__ void f(int* p) { *p = rocprim::lane_id(); }";
    using(
        AMD,
        &[("hip", "hip.c", hip), ("hsa", "hsa.c", hsa), ("rocprim", "prim.hip", rocprim), HIPRTC, THRUST],
    )
    .build("");
}

#[test]
fn the_libraries_of_the_runtime_link_for_nvidia() {
    let hip = "#include <hip/hip_runtime_api.h>\nint f() { return hipInit(0) + hipDeviceSynchronize(); }";
    let driver = "#include <cuda.h>\nint f(void) { return cuInit(0); }";
    let project =
        using(NVIDIA, &[("hip", "hip.cpp", hip), ("cuda-driver", "driver.c", driver), HIPRTC, THRUST]);
    project.build("");
    let dynamic =
        project.llvm("nvidia-release", "llvm-readelf", "-d build/nvidia-release/lib/libuse-cuda-driver.so");
    assert!(!dynamic.says("[libcuda.so.1]").stdout.contains("stubs"));
}

#[test]
fn threads_openmp_and_mpi_run() {
    let manifest = r#"
        bin.parallel = { sources = ["main.c"], deps = ["threads", "openmp", "mpi"] }
        [test.ranks]
        run = "parallel"
        launcher = ["mpirun", "--oversubscribe", "--allow-run-as-root", "--mca", "btl", "self,sm", "-n", "2"]
        pass = "^2 ranks of 3 threads$"
    "#;
    let source = r#"#include <mpi.h>
        #include <omp.h>
        #include <pthread.h>
        #include <stdio.h>
        static void* count(void* threads) {
          #pragma omp parallel num_threads(3)
          #pragma omp single
          *(int*)threads = omp_get_num_threads();
          return 0;
        }
        int main() {
          int ranks, threads; pthread_t thread;
          MPI_Init(0, 0); MPI_Comm_size(MPI_COMM_WORLD, &ranks);
          pthread_create(&thread, 0, count, &threads); pthread_join(thread, 0);
          printf("%d ranks of %d threads\n", ranks, threads);
          return MPI_Finalize();
        }"#;
    Project::new(manifest, &[("main.c", source)]).hipgen("test").ok().says("1 passed");
}

#[test]
fn a_library_that_the_platform_lacks_is_an_error_with_the_way_out() {
    let lacking =
        |accel, name| using(accel, &[(name, "a.c", "")]).hipgen("").exits(1).says("--> hip.toml:6:9");
    lacking(NVIDIA, "rocblas").says("move this dependency under the target's `when.amd`");
    lacking(AMD, "cublas").says("`when.nvidia`");
    lacking("none", "hipfft").says("`when.gpu`");
    lacking("none", "cuda").says("`when.nvidia`");
    lacking(NVIDIA, "hipblas").says("`hipblas = { path = \"…\" }` under `[payloads]`").says("`toolkit`");
}

#[test]
fn a_conda_package_is_locked_and_linked_by_its_pc_file() {
    let manifest = "dependencies.format.conda = \"fmt 12.*\"\nbin.app = { sources = [\"main.cpp\"], deps = [\"format\"] }\n";
    let project = Project::new(
        manifest,
        &[("main.cpp", "#include <fmt/base.h>\nint main() { fmt::print(\"{:03}\", 7); }")],
    );
    project.build("");
    assert_eq!(project.start("build/cpu-release/bin/app", "").ok().stdout, "007");
    assert!(project.read("hip.lock").contains("fmt-12."));
}

/// A library made by the machine's compiler, with symbols from a newer C library than the sysroot's.
fn with_machine_library(dependency: &str) -> Project {
    let manifest = format!(
        "dependencies.outside = {dependency}\nbin.app = {{ sources = [\"main.c\"], deps = [\"outside\"] }}\n"
    );
    let library = "#include <dlfcn.h>\nint outside(void) { return dlopen(0, RTLD_NOW) ? VALUE : 0; }";
    let main = "#include <outside.h>\nint main() { return outside() + EXTRA; }";
    let header = "int outside(void);\n#define EXTRA 1";
    let project = Project::new(
        &manifest,
        &[("main.c", main), ("../opt/lib/o.c", library), ("../opt/include/outside.h", header)],
    );
    project.run("cc", "-shared -fPIC -DVALUE=40 ../opt/lib/o.c -o ../opt/lib/liboutside.so").ok();
    project
}

#[test]
fn a_library_given_by_folders_works_beside_the_sysroot_and_is_tracked() {
    let project = with_machine_library(
        r#"{ include = ["../opt/include"], lib-dirs = ["../opt/lib"], libs = ["outside"] }"#,
    );
    project.build("");
    project.start("build/cpu-release/bin/app", "").exits(41);
    project.replace("../opt/include/outside.h", "EXTRA 1", "EXTRA 2");
    project.ninja("").ok();
    project.start("build/cpu-release/bin/app", "").exits(42);
}

#[test]
fn the_machines_headers_bring_no_symbol_of_its_c_library() {
    let manifest = "bin.app = { sources = 'main.cpp', deps = 'it' }\n\
        dependencies.it.include = ['/usr/include']\n";
    let main = "#include <memory>\nstd::shared_ptr<int> kept;\nint main() { kept = std::make_shared<int>(3); return *kept; }";
    Project::new(manifest, &[("main.cpp", main)]).hipgen("run").exits(3);
}

#[test]
fn pkg_config_finds_a_library_of_the_machine() {
    let project = with_machine_library(r#"{ pkg-config = "outside >= 2" }"#);
    let (prefix, path) = (project.root.with_file_name("opt"), std::env::var("PATH").unwrap());
    let fields = "Name: o\nDescription: o\nVersion: 1.9\nCflags: -I${prefix}/include\nLibs: -L${prefix}/lib -loutside\n";
    project.write("../opt/outside.pc", format!("prefix={}\n{fields}", prefix.display()));
    let project = project
        .env("PKG_CONFIG_PATH", prefix)
        .env("PATH", format!("{}:{path}", PKG_CONFIG.parent().unwrap().display()));
    project.hipgen("").exits(1).says("pkg-config cannot find `outside >= 2`").says("1.9");
    project.replace("../opt/outside.pc", "1.9", "2.1");
    project.build("");
    project.start("build/cpu-release/bin/app", "").exits(41);
}

#[test]
#[ignore = "needs the machine's pkg-config and OpenSSL headers"]
fn a_system_package_works_beside_the_sysroot() {
    let manifest = r#"
        dependencies.by-module.pkg-config = "libcrypto"
        dependencies.by-name = { include = ["/usr/include"], libs = ["crypto"] }
        dependencies.by-file = { include = ["/usr/include"], libs = [":libcrypto.so", ":libm.so.6"] }
        bin.app = { each.dep = ["by-module", "by-name", "by-file"], name = "use-${each.dep}", sources = ["main.cpp"], deps = ["${each.dep}"] }
    "#;
    let main =
        "#include <openssl/sha.h>\n#include <iostream>\nint main() { return *SHA256(nullptr, 0, nullptr); }";
    let project = Project::new(manifest, &[("main.cpp", main)]);
    project.build("");
    for program in ["use-by-module", "use-by-name", "use-by-file"] {
        project.start(&format!("build/cpu-release/bin/{program}"), "").exits(0xe3);
    }
    // The C library stays the sysroot's, however it is named.
    assert!(project.read("build.ninja").contains(" -l:libm.so.6"));
}

#[test]
fn another_project_is_built_with_this_one_s_profile() {
    let other = "[project]\nname = \"other\"\n[build]\naccel = \"gfx1100\"\n\
        [lib.kernels]\nkind = \"shared\"\nsources = [\"*.c\"]\npublic.include = [\"include\"]\n\
        [bin.unused]\nsources = [\"missing.c\"]\n";
    let project = Project::new(
        "dependencies.kernels.path = \"../other\"\nbin.app = { sources = [\"main.c\"], deps = [\"kernels\"] }\n",
        &[
            ("main.c", "#include <k.h>\nint main() { return k(); }"),
            ("../other/hip.toml", other),
            ("../other/include/k.h", "int k(void);"),
            ("../other/k.c", "int k(void) {\n#ifdef NDEBUG\nreturn 1;\n#endif\nreturn 2; }"),
        ],
    );
    project.hipgen("run").exits(1);
    project.hipgen("run --profile debug").exits(2);
    project.replace("../other/hip.toml", "kind", "defines = [\"NDEBUG\"]\nkind");
    project.ninja("").ok();
    project.start("build/cpu-debug/bin/app", "").exits(1);
    assert!(!project.exists("../other/build") && !project.exists("../other/hip.lock"));
}
