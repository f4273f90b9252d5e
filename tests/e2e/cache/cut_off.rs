//! Passes that stop at code which has been compiled before.

use super::diagnostics;
use crate::support::*;

const SOURCE: &str = r#"#include <hip/hip_runtime.h>
// A comment.
__global__ void kernel(float* x) {
#pragma clang fp contract(off)
  x[0] = x[1] * x[2] + 1.5f;
}
int host() { return 100; }
"#;

fn project(accel: &str, keys: &str, source: &str) -> Project {
    let manifest = format!("[build]\naccel = '{accel}'\n[lib.k]\nsources = 'k.hip'\n{keys}");
    Project::new(&manifest, &[("k.hip", source)])
}

/// Builds, and compares every file and message with those of a new checkout that has no cache.
#[track_caller]
fn counts_like_plain(project: &Project) -> [u64; 3] {
    let (counts, run) = project.counted_build();
    let plain = project.checkout();
    assert_eq!(diagnostics(&run), diagnostics(&plain.hipgen("build --no-cache").ok()));
    assert_eq!(project.built_files(), plain.built_files());
    counts
}

#[test]
fn only_the_side_whose_code_changed_is_optimised() {
    let project = project(AMD, "flags = '-Wall'", SOURCE);
    assert_eq!(counts_like_plain(&project), [0, 2, 0]);

    // The new warning is the front end's, on its new line.
    project.replace("k.hip", "// A comment.", "// Another.\n\n#warning moved");
    assert_eq!(counts_like_plain(&project), [0, 0, 2]);

    for (old, new) in [("100", "101"), ("1.5f", "2.5f")] {
        project.replace("k.hip", old, new);
        assert_eq!(project.counts(), [0, 1, 1]);
    }
}

#[test]
fn nvidias_arithmetic_stays_the_same_and_ptxas_runs_only_for_new_code() {
    let project = project(NVIDIA, "", SOURCE);
    assert_eq!(counts_like_plain(&project), [0, 2, 0]);

    for comment in ["// Another.", "// A third."] {
        project.append("k.hip", &format!("{comment}\n"));
        assert_eq!(project.counts(), [0, 0, 2]);
    }
    project.replace("k.hip", "1.5f", "2.5f");
    assert_eq!(counts_like_plain(&project), [0, 1, 1]);
}

#[test]
fn the_back_ends_warnings_and_remarks_keep_their_places() {
    let unrolled = "#include <hip/hip_runtime.h>\n// A comment.\n__device__ bool more(int*);\n\
                    __global__ void kernel(volatile int* x) {\n#pragma clang loop unroll(full)\n  while (*x) x[1] = 1;\n}\n";
    let project = project(AMD, "", unrolled);
    project.hipgen("build").ok().says("k.hip:4:17: warning: loop not unrolled");

    project.replace("k.hip", "// A comment.", "\n");
    project.hipgen("build").ok().says("k.hip:5:17: warning: loop not unrolled");

    let pragma = "#pragma clang diagnostic ignored \"-Wpass-failed\"";
    project.replace("k.hip", "\n\n\n", &format!("\n{pragma}\n\n"));
    assert_eq!(diagnostics(&project.hipgen("build").ok()), [""; 0]);

    project.replace("k.hip", pragma, "// Gone.");
    project.hipgen("build").ok().says("k.hip:5:17: warning: loop not unrolled");

    project.replace("hip.toml", "[lib.k]", "[lib.k]\ndevice-flags = '-Rpass-analysis=kernel-resource-usage'");
    project.hipgen("build").ok().says("k.hip:5:1: remark:");
}

#[test]
fn flags_that_bitcode_does_not_carry_still_reach_the_code() {
    let source =
        "double mix(double a, double b, double c) {\n#pragma clang fp contract(off)\nreturn a * b + c; }\n";
    let manifest = "[lib.k]\nsources = 'k.cpp'\nflags = ['-mfma', '-ffp-contract=fast']";
    assert_eq!(counts_like_plain(&Project::new(manifest, &[("k.cpp", source)])), [0, 1, 0]);
}
