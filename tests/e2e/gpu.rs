//! Programs that hipgen built, run on this machine's GPU. Without one, each test reports a skip.

use std::io::Write;
use std::path::Path;

use crate::support::*;

const REQUIRE: &str = "HIPGEN_TEST_REQUIRE_GPU";

/// The platform of this machine's GPU. Without one it reports a skip, and the test should return.
pub fn any() -> Option<&'static str> {
    let drivers = [("nvidia", "/dev/nvidiactl"), ("amd", "/dev/kfd")];
    let found = drivers.into_iter().find(|(_, device)| Path::new(device).exists());
    if found.is_none() {
        skip("no GPU");
    }
    found.map(|(platform, _)| platform)
}

/// `any`, for a test that only NVIDIA's can run.
pub fn nvidia() -> bool {
    match any() {
        Some("nvidia") => return true,
        Some(_) => skip("no NVIDIA GPU"),
        None => {}
    }
    false
}

/// Rust's harness knows no skip, and hides what a test prints unless it writes to the stream itself.
fn skip(why: &str) {
    let is_required = std::env::var_os(REQUIRE).is_some_and(|value| !value.is_empty());
    assert!(!is_required, "this machine has {why}, and `{REQUIRE}` is set");

    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    writeln!(std::io::stderr(), "SKIP {test} ({why})").ok();
}

fn passes_its_tests(project: &Project, platform: &str, options: &str) {
    let run = project.hipgen(&format!("test --require-gpu --accel native --platform {platform} {options}"));
    run.ok().says(&format!("PASS {platform}-release/")).says(" 0 failed, 0 skipped");
}

#[test]
fn saxpy_gives_the_right_answer() {
    let Some(platform) = any() else { return };
    let run = Project::example("saxpy").hipgen(&format!("run --accel native --platform {platform}")).ok();
    assert_eq!(run.stdout, "saxpy: 1048576 of 1048576 values are right\n");
}

#[test]
fn the_examples_pass_their_tests() {
    let Some(platform) = any() else { return };
    for name in ["cuda-and-hip", "device-library", "lattice", "module-loading"] {
        passes_its_tests(&Project::example(name), platform, "");
    }
}

#[test]
fn the_templates_pass_their_tests() {
    let Some(platform) = any() else { return };
    for template in ["app", "library", "module", "python"] {
        let project = Project::empty();
        project.hipgen(&format!("new . --template {template} --accel native")).ok();
        passes_its_tests(&project, platform, "");
    }
}

#[test]
fn nvccs_relocatable_code_gives_the_right_answers() {
    if nvidia() {
        passes_its_tests(&Project::example("device-library"), "nvidia", "--compiler nvcc");
    }
}

#[test]
fn compute_sanitizer_finds_a_write_past_the_end() {
    if !nvidia() {
        return;
    }
    let source = "#include <hip/hip_runtime.h>\n__global__ void fill(int* x) { x[threadIdx.x] = 1; }\n\
                  int main() { int* x; (void)hipMalloc(&x, 32); fill<<<1, 9>>>(x); (void)hipDeviceSynchronize(); }\n";
    let project = Project::new("bin.app.sources = 'k.hip'\n", &[("k.hip", source)]);
    project.hipgen("run --accel native").ok();
    project.hipgen("run --wrap compute-sanitizer").exits(1).says("Invalid __global__ write of size 4");
}
