//! `hipgen kernels` and `hipgen asm`, against the compilers' own reports.

use regex::Regex;
use serde_json::Value;
use snapbox::{Assert, str};

use crate::support::*;

const KERNELS: &str = r#"#include <hip/hip_runtime.h>
template <int N> __global__ void __launch_bounds__(1024) heavy(volatile float* x) {
  float v[N];
#pragma unroll
  for (int i = 0; i < N; i++) v[i] = x[i * 64 + threadIdx.x];
#pragma unroll
  for (int i = 0; i < N; i++) x[i * 64 + threadIdx.x] = v[N - 1 - i] * v[i * 7 % N];
}
template __global__ void heavy<70>(volatile float*);
template __global__ void heavy<200>(volatile float*);
namespace tiles {
__global__ void __launch_bounds__(128) turn(float* x) {
  __shared__ float tile[6000];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[5999 - threadIdx.x];
}
}
static __global__ void pick(volatile float* x, int n) {
  volatile float local[50];
  local[n] = x[0];
  x[1] = local[n / 2];
}
int main() { pick<<<1, 1>>>(nullptr, 0); }
"#;

fn project(keys: &str) -> Project {
    Project::new(&format!("[bin.app]\nsources = 'src/*.hip'\n{keys}\n"), &[("src/k.hip", KERNELS)])
}

fn kernels(project: &Project, args: &str) -> Vec<Value> {
    let run = project.hipgen(&format!("kernels --format json {args}")).ok();
    let kernels: Vec<Value> = serde_json::from_str(&run.stdout).unwrap();

    let mut names: Vec<&str> = kernels.iter().map(|it| it["name"].as_str().unwrap()).collect();
    names.dedup();
    assert_eq!(names, ["heavy<200>", "heavy<70>", "pick", "tiles::turn"]);
    assert!(kernels.iter().all(|it| it["source"] == "src/k.hip"), "{}", run.stdout);
    assert!(kernels[0]["spills"].as_u64().unwrap() > 0);
    kernels
}

/// The number in the first match of `pattern` after the kernel's symbol.
fn reported(report: &str, kernel: &Value, pattern: &str) -> u64 {
    let (_, rest) = report.split_once(kernel["symbol"].as_str().unwrap()).unwrap();
    Regex::new(pattern).unwrap().captures(rest).unwrap().get(1).map_or(0, |it| it.as_str().parse().unwrap())
}

#[test]
fn amds_figures_are_the_compilers() {
    let project = project("compress = true\ndevice-flags = '-Rpass-analysis=kernel-resource-usage'");
    let archs = ["gfx1100", "gfx942"];
    let report = project.hipgen(&format!("build --accel {}", archs.join(","))).ok().stderr;

    // After a hit in the cache.
    project.hipgen("clean").ok();
    for kernel in kernels(&project, &format!("--accel {}", archs.join(","))) {
        let label = format!("[for {}]", kernel["arch"].as_str().unwrap());
        let (before, _) = report.split_once(&label).unwrap();
        let own = &report[before.rfind('\n').unwrap()..];
        let of = |name: &str| reported(own, &kernel, &format!(r" {name}: (\d+)"));
        let accumulators = if kernel["arch"] == "gfx942" { of("AGPRs") } else { 0 };

        assert_eq!(kernel["registers"], of("VGPRs") + accumulators, "{kernel}");
        assert_eq!(kernel["spills"], of("VGPRs Spill") * 4, "{kernel}");
        assert_eq!(kernel["shared"], of(r"LDS Size \S+"), "{kernel}");
        assert_eq!(kernel["scratch"], of(r"ScratchSize \S+"), "{kernel}");
        assert_eq!(kernel["waves"], of(r"Occupancy \S+"), "{kernel}");
    }
}

fn assert_as_ptxas_reports(keys: &str, selection: &str) -> Project {
    let project = project(keys);
    let report = project.hipgen(&format!("build --accel {NVIDIA} {selection}")).ok().stderr;
    for kernel in kernels(&project, "") {
        let of = |pattern| reported(&report, &kernel, pattern);
        assert_eq!(kernel["registers"], of(r"Used (\d+) registers"), "{kernel}");
        assert_eq!(kernel["spills"], of(r"(\d+) bytes spill stores"), "{kernel}");
        assert_eq!(kernel["shared"], of(r"Used (?:.* (\d+) bytes smem)?"), "{kernel}");
        assert_eq!(kernel["scratch"], of(r"(\d+) bytes stack frame"), "{kernel}");
    }

    project.hipgen("asm turn --ptx").ok().says(".entry _ZN5tiles4turnEPf(").says("bar.sync");
    project
}

#[test]
fn nvidias_figures_are_those_of_ptxas() {
    let project = assert_as_ptxas_reports("hip-flags = ['-Xcuda-ptxas', '-v', '-gline-tables-only']", "");
    project.hipgen("asm turn --arch H100").ok().says("BAR.SYNC").says("// src/k.hip:15: __syncthreads();");
    project.hipgen("asm turn --ptx").ok().says("// src/k.hip:15: __syncthreads();");
}

#[test]
fn so_are_those_of_nvccs_relocatable_code() {
    assert_as_ptxas_reports("rdc = true\nhip-flags = '-Xptxas=-v'", "--compiler nvcc");
}

#[test]
fn relocatable_kernels_are_read_from_the_link() {
    let project = project("rdc = true");
    assert_eq!(kernels(&project, &format!("--accel {AMD}")).len(), 4);
    assert_eq!(kernels(&project, &format!("--accel {NVIDIA}")).len(), 4);
    project.hipgen("asm pick --ptx").ok().says(".local");
}

#[test]
fn kernels_that_nothing_links_do_not_pass_unchecked() {
    let manifest = "lib.a = { sources = 'a.hip', rdc = true }\nlib.b.sources = 'a.hip'\n";
    let project =
        Project::new(manifest, &[("a.hip", "#include <hip/hip_runtime.h>\n__global__ void k() {}\n")]);
    project
        .hipgen(&format!("kernels --accel {AMD}"))
        .ok()
        .says("warning: the relocatable kernels of `lib.a`");
    project.hipgen("kernels --deny spills").exits(1).says("error: the relocatable kernels of `lib.a`");
    project.hipgen("kernels b --deny spills").ok();
    project.hipgen("asm k").ok().says("warning: the relocatable kernels of `lib.a`");
}

#[test]
fn the_table_the_denial_and_a_listing() {
    let project = project("flags = '-gline-tables-only'");
    let run = project.hipgen("kernels -q --accel MI300X --deny spills").exits(1);
    let expected = str![[r#"
   gpu  registers  spills  shared  scratch  occupancy  kernel

src/k.hip (amd-release)
gfx942        128     496       0      500        4/8  heavy<200>
gfx942         80       0       0        0        6/8  heavy<70>
gfx942          5       0       0      208        8/8  pick
gfx942          3       0   24000        0        1/8  tiles::turn
error: kernels spill registers
 |
 = note: `heavy<200>` in src/k.hip spills 496 bytes on gfx942
 = help: keep fewer values alive, or allow more registers with a smaller `__launch_bounds__`

"#]];
    Assert::new().action_env("SNAPSHOTS").eq(run.stdout + &run.stderr, expected);

    let run = project.hipgen("asm turn").ok().says("s_barrier").says("; src/k.hip:14: tile[threadIdx.x] =");
    assert!(run.stdout.starts_with("; tiles::turn(float*)\n") && !run.stdout.contains("scratch_"));
    project.hipgen("asm heavy").exits(2).says("heavy<200>").says("heavy<70>");
    project.hipgen("asm pik").exits(2).says("did you mean `pick`?");
    project.hipgen("asm pick --ptx").exits(2).says("no selected build has PTX");
    project.hipgen("kernels --accel none --deny spills").exits(1).says("have no kernel");
}
