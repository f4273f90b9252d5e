//! The built-in libraries, from the real packages: each links, and the loader finds all that it needs.

use crate::support::*;

/// A dependency's name, its header, and an expression that needs its library.
type Use = (&'static str, &'static str, &'static str);

/// All but rocWMMA, whose package in Debian lacks its `internal` headers.
const AMD_LIBRARIES: &[Use] = &[
    ("hipblas", "hipblas/hipblas.h", "&hipblasCreate"),
    ("hipblaslt", "hipblaslt/hipblaslt.h", "&hipblasLtCreate"),
    ("rocblas", "rocblas/rocblas.h", "&rocblas_create_handle"),
    ("hipsolver", "hipsolver/hipsolver.h", "&hipsolverCreate"),
    ("rocsolver", "rocsolver/rocsolver.h", "&rocsolver_sgetrf"),
    ("hipsparse", "hipsparse/hipsparse.h", "&hipsparseCreate"),
    ("rocsparse", "rocsparse/rocsparse.h", "&rocsparse_create_handle"),
    ("hipfft", "hipfft/hipfft.h", "&hipfftCreate"),
    ("rocfft", "rocfft/rocfft.h", "&rocfft_setup"),
    // Their CMake targets also export the headers' own folders.
    ("hiprand", "hiprand.h", "&hiprandGetVersion"),
    ("rocrand", "rocrand.h", "&rocrand_get_version"),
    ("rccl", "rccl/rccl.h", "&ncclGetVersion"),
    ("roctx", "roctracer/roctx.h", "&roctxMarkA"),
];

const NVIDIA_LIBRARIES: &[Use] = &[
    ("cublas", "cublas_v2.h", "&cublasCreate"),
    ("cublaslt", "cublasLt.h", "&cublasLtCreate"),
    ("cufft", "cufft.h", "&cufftCreate"),
    ("curand", "curand.h", "&curandGetVersion"),
    ("cusolver", "cusolverDn.h", "&cusolverDnCreate"),
    ("cusparse", "cusparse.h", "&cusparseCreate"),
    ("nccl", "nccl.h", "&ncclGetVersion"),
    ("nvtx", "nvtx3/nvToolsExt.h", "&nvtxMarkA"),
    ("cutlass", "cutlass/cutlass.h", "&cutlass::cutlassGetStatusString"),
];

/// A program for each library, so that each must bring all that it needs.
fn programs(head: &str, libraries: &[Use]) -> Project {
    let project = Project::new(head, &[]);
    for (name, header, symbol) in libraries {
        let source =
            format!("#include <{header}>\nint main() {{ auto* volatile used = {symbol}; return !used; }}\n");
        project.write(&format!("{name}.cpp"), source);
        project.append(
            "hip.toml",
            &format!("[bin.on-{name}]\nsources = [\"{name}.cpp\"]\ndeps = [\"builtin.{name}\"]\n"),
        );
    }
    project
}

#[track_caller]
fn assert_loader_finds_all(project: &Project, program: &str) {
    let loaded = Run::of(project.command("/usr/bin/ldd", program).env_clear()).stdout;
    assert!(loaded.contains("libc.so.6") && !loaded.contains("=> not found"), "{program}:\n{loaded}");
}

#[test]
#[ignore = "downloads about 1.4 GB"]
fn every_library_for_nvidia_links_and_starts() {
    let project = programs("build.accel = \"sm_90\"\n", NVIDIA_LIBRARIES);
    project.hipgen("build").ok();
    for (name, ..) in NVIDIA_LIBRARIES {
        project.start(&format!("build/nvidia-release/bin/on-{name}"), "").ok();
    }
}

#[test]
#[ignore = "downloads about 2 GB"]
fn every_library_of_rocm_7_2_links_and_is_found() {
    let project = programs("build.accel = \"gfx90a\"\npayloads.rocm = \"7.2\"\n", AMD_LIBRARIES);
    assert!(!project.hipgen("build").ok().stderr.contains("mixes major versions"));
    for (name, ..) in AMD_LIBRARIES {
        assert_loader_finds_all(&project, &format!("build/amd-release/bin/on-{name}"));
    }
}

/// Debian's hipBLAS 6.4 has a `DT_RUNPATH`, which hides the program's run path from it.
#[test]
#[ignore = "downloads about 400 MB"]
fn the_default_sets_libraries_link_to_its_runtime_and_are_found() {
    let names = ["hipblas", "hipfft", "hiprand"];
    let libraries: Vec<Use> =
        AMD_LIBRARIES.iter().copied().filter(|(name, ..)| names.contains(name)).collect();
    let project = programs("build.accel = \"gfx90a\"\n", &libraries);
    assert!(!project.hipgen("build").ok().stderr.contains("libamdhip64.so.5"));
    assert_eq!(project.json("build/amd-release/facts.json")["rocm"], "6.3.3");
    for name in names {
        assert_loader_finds_all(&project, &format!("build/amd-release/bin/on-{name}"));
    }
    project
        .llvm("amd-release", "llvm-readelf", "-d build/amd-release/bin/on-hipblas")
        .says("[librocblas.so.4]");
}

#[test]
#[ignore = "downloads a second LLVM"]
fn parts_of_two_major_versions_are_not_mixed_in_silence() {
    let manifest = "build.accel = \"gfx90a\"\n[payloads]\nrocm = \"7.2\"\nhip-runtime-amd = \"6.3\"\n";
    let run = Project::new(manifest, &[]).hipgen("").ok().says("this build mixes major versions of ROCm");
    run.says("--> hip.toml:4").says("`hip-amd` is 7.2.4").says("`hip-runtime-amd` is 6.3.3");
}
