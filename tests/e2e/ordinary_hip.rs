//! What the vendors' own compilers take works with clang on NVIDIA, or stops the build and names nvcc.

use crate::gpu;
use crate::support::*;

const APP: &str = "build/nvidia-release/bin/app";

fn program(keys: &str, source: &str) -> Project {
    let source = format!("#include <hip/hip_runtime.h>\n{source}");
    Project::new(&format!("[bin.app]\nsources = [\"app.hip\"]\n{keys}\n"), &[("app.hip", &source)])
}

#[test]
fn the_host_has_min_and_max_and_a_sources_own_still_win() {
    let source = r#"#include <algorithm>
        #include <cmath>
        #include <type_traits>
        static_assert(std::is_same_v<decltype(min(1, 2u)), unsigned> && std::is_same_v<decltype(max(1.f, 2.)), double>);
        enum { three = 3 };
        __host__ __device__ int both(int x) { return min(x, three); }
        __global__ void kernel(int* x) { *x = both(max(*x, 1)); }
        namespace standard {
        using namespace std;
        long larger(long& a, long& b) { return &max(a, b) == &b; }
        }
        static short min(short, short) { return 7; }
        int main(int one, char**) {
            long a = 1, b = 2;
            bool builtin = both(5) == 3 && max(-one, 0) == 0 && min(NAN, 2.f) == 2 && max(2.f, NAN) == 2;
            return !(builtin && standard::larger(a, b) && min(short(1), short(2)) == 7);
        }
    "#;
    let project = program(r#"flags = ["-Wall", "-Wextra", "-Werror"]"#, source);
    project.build("--accel sm_90");
    project.start(APP, "").ok();
    assert!(project.read("compile_commands.json").contains("nvidia_prelude.h"));
}

const CHECKED_ARRAY: &str = r#"#include <array>
    #include <complex>
    #include <cstdio>
    __global__ void pick(std::array<int, 3> from, int at, int* out) {
        std::complex<double> z(from[at], 1);
        *out = int((z * z / z).real() + 0.5);
    }
    int main(int count, char**) {
        int value = 0, *on;
        (void)hipMalloc(&on, sizeof value);
        pick<<<1, 1>>>({4, 5, 6}, count, on);
        bool copied = hipMemcpy(&value, on, sizeof value, hipMemcpyDeviceToHost) == hipSuccess;
        std::printf("%d %d\n", copied, value);
    }
"#;

const HARDENED: &str = r#"
    defines = ["_GLIBCXX_ASSERTIONS", "_FORTIFY_SOURCE=2"]
    flags = ["-fstack-protector-strong", "-fcf-protection", "-fstack-clash-protection", "-mno-omit-leaf-frame-pointer"]
"#;

#[test]
fn a_kernel_builds_with_the_standard_librarys_assertions() {
    let project = program(HARDENED, CHECKED_ARRAY);
    project.build("--accel gfx90a,sm_90");
    project.append("hip.toml", "[defaults]\nrdc = true\n");
    project.build("--accel sm_90 --profile debug");
}

#[test]
fn a_sanitized_program_runs_and_a_failed_assertion_stops_its_kernel() {
    if !gpu::nvidia() {
        return;
    }
    let project = program(HARDENED, CHECKED_ARRAY);
    project.build("--accel native --profile sanitize");
    let run = |args| project.run(project.path("build/nvidia-sanitize/bin/app"), args).ok();
    assert_eq!(run("").stdout, "1 5\n");
    run("past the end").says("Assertion").says("0 0\n");
}

#[test]
fn the_standard_headers_work_before_and_after_hips() {
    let names = "algorithm any array atomic barrier bit bitset cassert charconv chrono cmath complex concepts \
        condition_variable coroutine cstdio cstdlib cstring deque execution expected filesystem format fstream functional \
        future generator iomanip iostream latch list locale map memory memory_resource mutex new numbers numeric optional \
        print queue random ranges regex semaphore set shared_mutex source_location span spanstream sstream stacktrace \
        stdfloat stop_token string syncstream thread tuple unordered_map valarray variant vector";
    let headers: String = names.split(' ').map(|name| format!("#include <{name}>\n")).collect();
    // Some builds of libstdc++ spell the attribute so in `<stacktrace>`.
    let uses = "[[__gnu__::__noinline__]] void host() {}\n__noinline__ __device__ void device() {}\n\
                __global__ void k() { device(); }\n";
    let hip = "#include <hip/hip_runtime.h>\n";
    let (before, after) = (format!("{headers}{hip}{uses}"), format!("{hip}{headers}{uses}"));
    let manifest = "[lib.a]\nsources = [\"*.hip\"]\nstd = \"gnu++23\"\n";
    Project::new(manifest, &[("before.hip", &before), ("after.hip", &after)]).build("--accel sm_90");
}

#[test]
fn a_managed_variable_stops_clang_and_names_nvcc() {
    let project = program("", "__device__ __managed__ int total;\nint main() { return total; }\n");
    project.hipgen("build --accel sm_90").exits(1).says("app.hip:2").says("`--compiler nvcc`");
    project.hipgen("build --accel sm_90 --compiler nvcc").ok();
}

#[test]
fn a_launch_from_a_kernel_stops_clang_and_names_nvcc() {
    let source = "__global__ void leaf() {}\n__global__ void root() { leaf<<<1, 5>>>(); }\nint main() {}\n";
    let project = program("rdc = true", source);
    project.hipgen("build --accel sm_90").exits(1).says("`--compiler nvcc`");
    project.hipgen("build --accel sm_90 --compiler nvcc").ok();
}

#[test]
fn the_address_sanitizer_leaves_room_for_cudas_driver() {
    let gap_is_protected = |project: &Project| {
        let mut start = project.command(project.path("build/nvidia-sanitize/bin/app"), "");
        let help = Run::of(start.env("ASAN_OPTIONS", "help=1:detect_leaks=0")).ok().stderr;
        let mut lines = help.lines().skip_while(|line| !line.contains("protect_shadow_gap"));
        lines.nth(1).unwrap().contains("Current Value: true")
    };
    let manifest = "bin.app = { sources = [\"*.c\"], deps = [\"hip\"] }\n";
    for compiler in ["clang", "nvcc"] {
        let project = Project::new(manifest, &[("main.c", MAIN)]);
        project.build(&format!("--accel sm_90 --profile sanitize --compiler {compiler}"));
        assert!(!gap_is_protected(&project), "{compiler}");

        project.write("own.c", "const char *__asan_default_options(void) { return \"\"; }\n");
        project.ninja("").ok();
        assert!(gap_is_protected(&project), "{compiler}");
    }
}
