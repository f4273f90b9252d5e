//! What generation and `install` read from the runtime's and the libraries' own files.

use std::fs;

use itertools::Itertools;
use snapbox::{assert_data_eq, str};

use crate::support::{MAIN, Project};

/// Names from Debian's `librocblas5` 7.2.4.
const TENSILE_FILES: [&str; 6] = [
    "Kernels.so-000-gfx1100.hsaco",
    "Kernels.so-000-gfx90a-xnack-.hsaco",
    "Kernels.so-000-gfx942.hsaco",
    "TensileLibrary_Type_SS_Contraction_l_Ailk_Bjlk_Cijk_Dijk_fallback.dat",
    "TensileLibrary_lazy_gfx1100.dat",
    "TensileLibrary_lazy_gfx90a.dat",
];

fn project(accel: &str, more: &str) -> Project {
    let manifest = format!("build.accel = \"{accel}\"\nbin.a.sources = [\"a.hip\"]\n{more}");
    Project::new(&manifest, &[("a.hip", MAIN)])
}

/// A project whose `rocblas` is the folder `blas`.
fn user_of_rocblas() -> Project {
    let project = project("gfx90a", "bin.a.deps = [\"rocblas\"]\npayloads.rocblas.path = \"blas\"\n");
    project.write("blas/include/rocblas/rocblas.h", "");
    project.write("blas/lib/blas.c", "int blas(void) { return 0; }");
    project
}

fn warnings(project: &Project, args: &str) -> Vec<String> {
    let said = project.hipgen(args).ok().stderr;
    said.lines().filter_map(|line| line.strip_prefix("warning: ")).map(str::to_owned).collect()
}

#[test]
fn the_runtime_says_which_gpus_it_cannot_load() {
    let project = project("gfx942, gfx950", "payloads.hip-runtime-amd = \"6.3\"\n");
    assert_data_eq!(
        project.hipgen("-q").ok().stderr,
        str![[r#"
warning: HIP runtime 6.3.3 cannot load code for `gfx950`
 --> hip.toml:1:24
  |
1 | build.accel = "gfx942, gfx950"
  |                        ^^^^^^
  |
  = note: programs build, and then find no GPU or no kernel for it
  = help: write `rocm = "7.2"` under `[payloads]`, in place of the pin of `hip-runtime-amd`

"#]]
    );

    // comgr knows these two, and HIP itself does not.
    let expected =
        ["gfx11-generic", "gfx1152"].map(|it| format!("HIP runtime 6.3.3 cannot load code for `{it}`"));
    assert_eq!(warnings(&project, "--accel gfx11-generic,gfx1151,gfx1152,gfx1201,gfx90a:xnack+"), expected);
}

#[test]
#[ignore = "downloads a second LLVM"]
fn an_old_runtime_refuses_what_a_new_clang_compresses() {
    let project = project("gfx90a", "payloads = { hip-runtime-amd = \"6.3\", rocm = \"7.2\" }\n");
    let mixed = "this build mixes major versions of ROCm";
    assert_eq!(warnings(&project, ""), [mixed]);

    project.replace("hip.toml", "bin.a.sources", "bin.a.compress = true\nbin.a.sources");
    assert_eq!(
        warnings(&project, ""),
        [mixed, "HIP runtime 6.3.3 cannot load what clang 22 makes of `compress`"]
    );
    project.replace("hip.toml", "rocm = \"7.2\"", "llvm = \"21\"");
    assert_eq!(warnings(&project, ""), [""; 0]);
}

#[test]
fn a_librarys_bundles_name_its_gpus_whether_compressed_or_not() {
    // Only the second bundle has gfx1100, so it is found only by one who knows where the first ends.
    let manifest = r#"build.accel = "gfx90a:xnack-, gfx1100"
[lib.rocblas]
kind = "shared"
sources = ["a.hip", "b.hip"]
files = [{ match = "a.hip", archs = ["gfx90a:xnack-"] }]
compress = false
"#;
    let sources =
        ["a", "b"].map(|name| format!("#include <hip/hip_runtime.h>\n__global__ void {name}() {{}}"));
    let library = Project::new(manifest, &[("a.hip", &sources[0]), ("b.hip", &sources[1])]);
    let user = user_of_rocblas();

    for magic in ["__CLANG_OFFLOAD_BUNDLE__", "CCOB"] {
        library.build("");
        let bytes = library.bytes("build/amd-release/lib/librocblas.so");
        assert!(memchr::memmem::find(&bytes, magic.as_bytes()).is_some());
        user.write("blas/lib/librocblas.so", bytes);

        assert_eq!(warnings(&user, "--accel gfx90a,gfx1100"), [""; 0]);
        let run = user.hipgen("--accel gfx942").ok();
        run.says("has no kernels for `gfx942`").says("it has them for gfx1100, gfx90a");
        library.write("hip.toml", library.read("hip.toml").replace("false", "true"));
    }
}

#[test]
fn tensiles_files_name_a_librarys_gpus() {
    let project = user_of_rocblas();
    project.run("cc", "-shared -fPIC blas/lib/blas.c -o blas/lib/librocblas.so").ok();
    for name in TENSILE_FILES {
        project.write(&format!("blas/lib/rocblas/library/{name}"), "");
    }
    assert_eq!(warnings(&project, "--accel gfx90a,gfx942"), [""; 0]);
    project.hipgen("--accel gfx1201").ok().says("has no kernels for `gfx1201`").says("rocm = \"7.2\"");

    project.write("blas/lib/rocblas/library/Kernels.so-000-gfx1201.hsaco", "");
    assert_eq!(warnings(&project, "--accel gfx1201"), [""; 0]);
}

#[test]
fn a_library_that_needs_a_newer_glibc_is_named_though_another_loads_it() {
    let project = user_of_rocblas();
    project.write("future.map", "GLIBC_9.9 { global: future; };");
    project.write("future.c", "int future(void) { return 0; }");
    project.write("inner.c", "int future(void); int inner(void) { return future(); }");
    for args in [
        "future.c -Wl,-soname,libc.so.6,--version-script,future.map -o future.so",
        "inner.c future.so -Wl,-soname,libinner.so.1 -o blas/lib/libinner.so.1",
        "blas/lib/blas.c -Wl,--no-as-needed blas/lib/libinner.so.1 -o blas/lib/librocblas.so",
    ] {
        project.run("cc", &format!("-shared -fPIC -nostdlib {args}")).ok();
    }

    project.hipgen("").ok().says("`libinner.so.1` needs glibc 9.9, and this machine has 2.");
    project.hipgen("doctor").ok().says("cannot run here").says("`libinner.so.1` needs glibc 9.9");
}

#[test]
fn install_takes_the_named_gpus_kernels_and_the_cxx_library() {
    let manifest = r#"build.accel = "gfx90a:xnack-, gfx11-generic"
dependencies.blas = { lib-dirs = ["vendor"], libs = ["rocblas"] }
bin.a = { sources = ["a.cpp"], deps = ["hip", "blas"], install = true }
"#;
    let main = "extern \"C\" int blas(); int main() { try { throw new int(blas()); } catch (int* it) { return *it; } }";
    let project =
        Project::new(manifest, &[("a.cpp", main), ("vendor/blas.c", "int blas(void) { return 0; }")]);
    project.run("cc", "-shared -fPIC vendor/blas.c -Wl,-soname,librocblas.so -o vendor/librocblas.so").ok();
    for name in TENSILE_FILES {
        project.write(&format!("vendor/rocblas/library/{name}"), "");
    }
    project.hipgen("install --prefix ../prefix --system-runtime").ok();

    let names = |folder: &str| {
        let entries = fs::read_dir(project.path("../prefix/lib/demo").join(folder)).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).sorted().collect_vec()
    };
    assert_eq!(names(""), ["libgcc_s.so.1", "librocblas.so", "libstdc++.so.6", "rocblas"]);
    let wanted = TENSILE_FILES.into_iter().filter(|name| !name.contains("gfx942")).collect_vec();
    assert_eq!(names("rocblas/library"), wanted);
}
