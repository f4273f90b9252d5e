//! Precompiled headers whose templates are instantiated, and that the cache keeps.

use crate::support::*;

const APP: &str = "bin/app";

/// The programs must be those of `pch = false`. Returns the precompiled headers that were loaded.
#[track_caller]
fn loaded_without_effect(project: &Project, builds: &[&str]) -> usize {
    let edges = project.build("");
    let plain = project.checkout();
    plain.replace("hip.toml", "[bin.app]", "[bin.app]\npch = false");
    plain.hipgen("build --no-cache").ok();

    for program in builds.iter().map(|build| format!("build/{build}-release/{APP}")) {
        assert!(project.bytes(&program) == plain.bytes(&program), "{program}");
    }
    let loads = |file: &&String| file.ends_with(".flags") && project.read(file).contains("-include-pch");
    edges.iter().filter(loads).count()
}

#[test]
fn hipcub_is_precompiled_for_two_sources() {
    let manifest = "[build]\naccel = 'gfx90a'\n[bin.app]\nsources = ['*.hip', 'main.c']\ndeps = 'hipcub'\n";
    let project = Project::new(manifest, &[("main.c", MAIN)]);
    for element in ["int", "float"] {
        let source = r"#include <hip/hip_runtime.h>
            #include <hipcub/hipcub.hpp>
            __global__ void sum(T* x) {
              using Reduce = hipcub::BlockReduce<T, 64>;
              __shared__ Reduce::TempStorage storage;
              *x = Reduce(storage).Sum(x[threadIdx.x]);
            }";
        project.write(
            &format!("{element}.hip"),
            source.replace("T*", &format!("{element}*")).replace("<T", &format!("<{element}")),
        );
    }
    assert_eq!(loaded_without_effect(&project, &["amd"]), 2);
}

#[test]
fn relocatable_code_starts_from_precompiled_headers_too() {
    let manifest = "[build]\naccel = 'gfx90a sm_90'\n[bin.app]\nsources = ['*.hip', 'main.c']\nrdc = true\n";
    let project = Project::new(manifest, &[("main.c", MAIN)]);
    for (name, next) in [("a", "b"), ("b", "c"), ("c", "a")] {
        let source = format!(
            "#include <hip/hip_runtime.h>\n#include <string>\n\
             static __device__ int own;\n__device__ int {next}();\n__device__ int {name}() {{ return own; }}\n\
             static __global__ void kernel() {{ own = {next}(); }}\n\
             std::string run_{name}() {{ kernel<<<1, 1>>>(); return std::to_string(1.5); }}\n"
        );
        project.write(&format!("{name}.hip"), source);
    }
    assert_eq!(loaded_without_effect(&project, &["amd", "nvidia"]), 4);
}
