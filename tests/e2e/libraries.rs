//! Kinds of library, relocatable device code, code objects, and the settings of single files.

use crate::support::*;

const BUILDS: [&str; 2] = ["amd-release", "nvidia-release"];
const KERNEL: &str = "__global__ void kernel(int* out) { *out = 1; }\n";

fn on_both_platforms(targets: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(&format!("build.accel = \"{AMD}, {NVIDIA}\"\n{targets}"), files);
    for (path, text) in files.iter().filter(|(path, _)| path.ends_with(".hip")) {
        project.write(path, format!("#include <hip/hip_runtime.h>\n{text}"));
    }
    project
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// The device code that is embedded in a program or a shared library.
fn device_code(project: &Project, build: &str, file: &str) -> Vec<u8> {
    let section = if build.starts_with("amd") { ".hip_fatbin" } else { ".nv_fatbin" };
    project
        .llvm(
            build,
            "llvm-objcopy",
            &format!("--dump-section {section}=../code build/{build}/{file} /dev/null"),
        )
        .ok();
    project.bytes("../code")
}

#[test]
fn static_libraries_link_in_order_and_only_public_settings_travel() {
    let manifest = r#"
        bin.app = { sources = ["main.c"], deps = ["base", "top"], link-flags = ["-Wl,--warn-backrefs,--fatal-warnings"] }
        lib.top = { sources = ["top.c"], deps = ["left"], public.deps = ["right"] }
        lib.left = { sources = ["left.c"], deps = ["base"], public.defines = ["LEFT"] }
        lib.right = { sources = ["right.c"], deps = ["base"], defines = ["PRIVATE"], public.deps = ["headers"] }
        lib.headers.public = { include = ["include"], flags = ["-funsigned-char"], link-flags = ["-Wl,--defsym=marker=main"] }
        lib.base.sources = ["base.c"]
    "#;
    let main = "#include <ten.h>\n#if defined LEFT || defined PRIVATE\n#error leaked\n#endif\n\
        _Static_assert((char)-1 > 0, \"\"); int top(), marker(); void* volatile used = marker; int main() { return top() + TEN; }";
    let project = Project::new(
        manifest,
        &[
            ("main.c", main),
            ("top.c", "int left(), right(); int top() { return left() + right() + LEFT; }"),
            ("left.c", "int base(); int left() { return base(); }"),
            ("right.c", "int base(); int right() { return base(); }"),
            ("base.c", "int base() { return 3; }"),
            ("include/ten.h", "#define TEN 10"),
        ],
    );
    project.hipgen("run").exits(17);
}

#[test]
fn a_static_library_goes_into_shared_libraries_and_modules() {
    let manifest = r#"
        lib.state.sources = ["state.c"]
        lib.low = { kind = "shared", soversion = 3, sources = ["low.c"], deps = ["state"], output-dir = "lib/deep" }
        lib.high = { kind = "shared", sources = ["high.c"], deps = ["low"], output-name = "upper" }
        lib.plugin = { kind = "module", prefix = "", suffix = ".plug", sources = ["low.c"], deps = ["state"] }
        bin.app = { sources = ["main.c"], deps = ["high", "plugin"], libs = ["dl"] }
    "#;
    let main = "#include <dlfcn.h>\nint high();\n\
        int main(int, char** v) { return high() + ((int (*)())dlsym(dlopen(v[1], RTLD_NOW | RTLD_DEEPBIND), \"low\"))(); }";
    let project = Project::new(
        manifest,
        &[
            (
                "state.c",
                "int count = 4; _Thread_local int stride = 1; int next() { return count += stride; }",
            ),
            ("low.c", "int next(); int low() { return next(); }"),
            ("high.c", "int low(); int high() { return 10 * low(); }"),
            ("main.c", main),
        ],
    );
    project.hipgen("build app").ok();
    std::fs::rename(project.path("build/cpu-release"), project.path("../moved")).unwrap();
    project.start("../moved/bin/app", "../moved/lib/plugin.plug").exits(55);
    assert!(project.exists("../moved/lib/deep/liblow.so.3") && project.exists("../moved/lib/libupper.so"));
}

#[test]
fn device_code_links_through_chains_of_libraries() {
    let targets = r#"
        lib.leaf = { sources = ["leaf.hip"], rdc = true }
        lib.middle = { sources = ["middle.hip", "lonely.hip"], deps = ["leaf"] }
        lib.sealed = { kind = "shared", sources = ["host.c"], public.deps = ["middle"] }
        bin.app = { sources = ["main.hip"], deps = ["sealed"] }
    "#;
    let project = on_both_platforms(
        targets,
        &[
            ("value.h", "#define VALUE 0x1badcafe"),
            (
                "leaf.hip",
                "#ifdef __HIP_DEVICE_COMPILE__\n#include \"value.h\"\n#else\n#define VALUE 0\n#endif\n__device__ int leaf() { return VALUE; }",
            ),
            ("middle.hip", "__device__ int leaf(); __device__ int middle() { return leaf(); }"),
            (
                "lonely.hip",
                "__device__ int leaf(); __global__ void lonely(int* out) { *out = leaf(); }\nextern \"C\" void launch() { lonely<<<1, 1>>>(nullptr); }",
            ),
            ("host.c", "void launch(); void sealed() { launch(); }"),
            (
                "main.hip",
                "__device__ int middle(); __global__ void entry(int* out) { *out = middle(); }\n__global__ void lonely(int*);\nint main(int count, char**) { if (count > 1) lonely<<<1, 1>>>(nullptr); }",
            ),
        ],
    );
    project.build("");
    for build in BUILDS {
        project.start(&format!("build/{build}/bin/app"), "").ok();
        assert!(holds(&device_code(&project, build, "lib/libsealed.so"), b"_Z6lonelyPi"), "{build}");
        let code = device_code(&project, build, "bin/app");
        // The program and the library share one runtime.
        let dynamic = project.llvm(build, "llvm-readelf", &format!("-d build/{build}/lib/libsealed.so"));
        dynamic.says(if build.starts_with("amd") { "[libamdhip64.so" } else { "[libcudart.so" });
        assert!(holds(&code, b"_Z6lonelyPi"), "{build}: a kernel that only the host refers to");
        assert!(holds(&code, b"_Z5entryPi") && holds(&code, &0x1badcafe_u32.to_le_bytes()), "{build}");
    }

    project.write("value.h", "#define VALUE 0x2badf00d");
    let ran = project.ninja("").ok().edges();
    let compiled: Vec<_> =
        ran.iter().filter_map(|output| Some(output.split_once("/obj/lib.leaf/leaf.hip.")?.1)).collect();
    assert_eq!(compiled, ["gfx90a.bc", "o", "images", "o", "sm_90.bc"]);
    assert_eq!(ran.len(), compiled.len() + 2 * ["libleaf.a", "libsealed.so", "app"].len());
    for (build, file) in
        BUILDS.into_iter().flat_map(|build| [(build, "bin/app"), (build, "lib/libsealed.so")])
    {
        assert!(holds(&device_code(&project, build, file), &0x2badf00d_u32.to_le_bytes()), "{build} {file}");
    }
}

#[test]
fn flags_reach_their_own_side_whole_and_in_order() {
    let targets = r#"
        lib.split = {}
        lib.whole.rdc = true
        lib.covered.flags = ["--coverage"]
        [defaults]
        sources = ["sides.hip"]
        flags = ["-march=native", "-fstack-protector-all", "-fsanitize=address", "-DA=1", "-UA", "-DA=1"]
        host-flags = ["-DHOST", "-Xclang", "-DPAIR", "-Xclang", "-DSECOND"]
        device-flags = ["-DDEVICE", "-mllvm", "-unroll-threshold=9", "-mllvm", "-inline-threshold=9"]
    "#;
    let source = r#"
        static_assert(A == 1);
        #if defined __HIP_DEVICE_COMPILE__ && __HIP_DEVICE_COMPILE__
        #if !defined DEVICE || defined HOST || defined PAIR || defined __SSP_ALL__ || __has_feature(address_sanitizer)
        #error wrong device flags
        #endif
        #elif defined DEVICE || !defined HOST || !PAIR || !SECOND || !defined __SSP_ALL__ || !__has_feature(address_sanitizer)
        #error wrong host flags
        #endif
    "#;
    let project = on_both_platforms(targets, &[("sides.hip", &format!("{source}\n{KERNEL}"))]);
    project.hipgen("").ok();
    let run = project.ninja("").ok();
    assert!(!run.stdout.contains("warning"), "{}", run.stdout);
    let commands = project.commands();
    assert_eq!(commands.matches("-mllvm -unroll-threshold=9 -mllvm -inline-threshold=9").count(), 4);
}

#[test]
fn a_file_can_be_limited_to_some_architectures() {
    let manifest = r#"
        [bin.app]
        sources = ["*.hip", "main.c"]
        files = [{ match = ["matrix.hip"], archs = ["gfx90a", "gfx942"], defines = ["ONLY_HERE"] }]
    "#;
    let matrix = format!(
        "#include <hip/hip_runtime.h>\n#if defined __gfx1100__ || !ONLY_HERE\n#error wrong\n#endif\n{KERNEL}"
    );
    let project =
        Project::new(manifest, &[("matrix.hip", &matrix), ("main.c", &format!("int ONLY_HERE;\n{MAIN}"))]);
    project.build("--accel gfx90a:xnack-,gfx1100");
    let code = device_code(&project, "amd-release", "bin/app");
    assert!(holds(&code, b"--gfx90a:xnack-") && !holds(&code, b"gfx1100") && !holds(&code, b"gfx942"));
    project.build("--accel gfx1100");
    assert!(!holds(&project.bytes("build/amd-release/bin/app"), b"kernel"));
}

#[test]
fn device_code_is_compressed_when_asked() {
    let targets = r#"
        defaults = { kind = "shared", sources = ["table.hip"] }
        lib.plain = {}
        lib.small.compress = true
        lib.relocatable = { compress = true, rdc = true }
        code-object.module.compress = true
    "#;
    let table = "__device__ int table[1 << 18] = {1};\n__global__ void look(int* i) { *i = table[*i]++; }";
    let project = on_both_platforms(targets, &[("table.hip", table)]);
    let built = project.hipgen("build").ok();
    assert!(!built.stderr.contains("deprecated"), "{}", built.stderr);
    for build in BUILDS {
        let size = |file: &str| device_code(&project, build, file).len();
        assert!(size("lib/libplain.so") > 1 << 20, "{build}");
        let module = project.bytes(&format!("build/{build}/code/module.co")).len();
        let sizes = [size("lib/libsmall.so"), size("lib/librelocatable.so"), module];
        assert!(sizes.iter().all(|size| *size < 1 << 16), "{build}: {sizes:?}");
    }
}
