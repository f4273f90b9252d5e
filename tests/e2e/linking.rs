//! What a link gets and finds, under lld and GNU ld.

use object::{Object, ObjectSection};

use crate::gpu;
use crate::peers::*;
use crate::support::*;

/// A selection for each way of compiling device code, and its build's folder.
pub const GPU_BUILDS: [(&str, &str); 3] = [
    ("--accel gfx90a", "amd-release"),
    ("--accel sm_90", "nvidia-release"),
    ("--accel sm_90 --compiler nvcc", "nvidia-release"),
];

pub const HIP: &str = "#include <hip/hip_runtime.h>\n";

/// Makes `../opt/libNAME.a`, with a member for each source.
fn archive(project: &Project, name: &str, members: &[&str]) {
    for (index, source) in members.iter().enumerate() {
        project.write("../opt/member.c", source);
        project.run("cc", &format!("-fPIC -c ../opt/member.c -o ../opt/{name}{index}.o")).ok();
        project.run("ar", &format!("rcs ../opt/lib{name}.a ../opt/{name}{index}.o")).ok();
    }
}

/// Two archives that need each other, and a third that only registers itself.
pub fn with_outside_archives(manifest: &str) -> Project {
    let project = Project::new(manifest, &[("use.c", "int a(), bonus; int use() { return a() + bonus; }")]);
    project.write("main.c", "int use(); int main() { return use(); }");
    archive(&project, "a", &["int b(); int a() { return b(); }", "int last() { return 7; }"]);
    archive(&project, "b", &["int last(); int b() { return last(); }"]);
    archive(
        &project,
        "plug",
        &["extern int bonus; __attribute__((constructor)) static void f() { bonus = 30; }"],
    );

    let folder = project.root.with_file_name("opt");
    let libs = "-Wl,--whole-archive -Wl,-Bstatic -lplug -Wl,-Bdynamic -Wl,--no-whole-archive";
    let fields = format!("Cflags: -fno-builtin\nLibs: -L{} {libs} -u a\n", folder.display());
    project.write("../opt/plug.pc", format!("Name: p\nDescription: p\nVersion: 1\n{fields}"));
    project.write("../opt/libplug.so", "not what `-Bstatic` asks for");

    let path = format!("{}:{}", PKG_CONFIG.parent().unwrap().display(), std::env::var("PATH").unwrap());
    project.env("PKG_CONFIG_PATH", folder).env("PATH", path)
}

#[test]
fn libraries_reach_either_linker_as_they_were_written() {
    let project = with_outside_archives(
        r#"
        dependencies.plug.pkg-config = "plug"
        [bin.app]
        each.linker = ["lld", "bfd"]
        name = "${each.linker}"
        sources = ["main.c", "use.c"]
        link-flags = ["-fuse-ld=${each.linker}"]
        lib-dirs = ["../opt"]
        libs = ["a", "b", "a"]
        deps = ["plug"]
        "#,
    );
    project.build("");

    for linker in ["lld", "bfd"] {
        let program = format!("build/cpu-release/bin/{linker}");
        project.start(&program, "").exits(37);
        let comment = project.llvm("cpu-release", "llvm-readelf", &format!("-p .comment {program}")).ok();
        assert_eq!(comment.stdout.contains("Linker: LLD"), linker == "lld");
    }
    let commands = project.ninja("-t commands").ok().says(" -la -lb -la -Wl,--whole-archive ").stdout;
    for command in commands.lines() {
        assert_ne!(command.contains("-fno-builtin"), command.contains(" -u a "), "{command}");
    }
}

#[test]
fn an_outside_archive_may_call_a_library_of_the_project_under_gnu_ld() {
    let manifest = r#"
        dependencies.caller.libs = "../opt/libcaller.a"
        lib.callee.sources = "callee.c"
        bin.app = { sources = "main.c", deps = ["caller", "callee"], link-flags = "-fuse-ld=bfd" }
    "#;
    let main = "int caller(); int main() { return caller(); }";
    let project = Project::new(manifest, &[("main.c", main), ("callee.c", "int callee() { return 9; }")]);
    archive(&project, "caller", &["int callee(); int caller() { return callee(); }"]);
    project.hipgen("run").exits(9);
}

#[test]
fn a_library_that_is_made_after_generation_is_followed() {
    let manifest = r#"
        bin.listed = { sources = "main.c", libs = "late", lib-dirs = "../opt" }
        bin.flagged = { sources = "main.c", link-flags = ["-L../opt", "-llate"] }
    "#;
    let project = Project::new(manifest, &[("main.c", "int late(); int main() { return late(); }")]);
    project.hipgen("").ok();

    for value in [1, 2] {
        archive(&project, "late", &[&format!("int late() {{ return {value}; }}")]);
        project.ninja("").ok();
        project.start("build/cpu-release/bin/listed", "").exits(value);
        project.start("build/cpu-release/bin/flagged", "").exits(value);
    }
}

#[test]
fn another_project_s_default_flags_are_linked_once() {
    let other = r#"
        project.name = "other"
        defaults.link-flags = "once.o"
        lib.low.sources = "a.c"
        lib.high = { sources = "a.c", deps = "low" }
    "#;
    let project = Project::new(
        "dependencies.high.path = 'other'\nbin.app = { sources = 'main.c', deps = 'high' }",
        &[("other/hip.toml", other), ("other/a.c", ""), ("once.c", "int once = 5;")],
    );
    project.write("main.c", "extern int once; int main() { return once; }");
    project.run("cc", "-c once.c").ok();
    project.hipgen("run").exits(5);
}

#[test]
fn the_toolchain_s_own_libraries_are_found_by_name() {
    let manifest = r#"
        bin.atomic = { sources = "atomic.c", libs = "atomic", flags = "-w" }
        bin.openmp = { sources = "openmp.c", flags = "-fopenmp", link-flags = "-fopenmp" }
        bin.cuda = { sources = "cuda.c", deps = "hip", libs = ["cudart", "culibos"], link-flags = "-lcuda" }
    "#;
    let project = Project::new(
        manifest,
        &[
            (
                "atomic.c",
                "struct big { char c[64]; }; _Atomic struct big a; int main() { struct big b = a; return b.c[0]; }",
            ),
            ("openmp.c", "#include <omp.h>\nint main() { return omp_get_thread_num(); }"),
            ("cuda.c", "#include <cuda.h>\nint main() { return cuInit(0); }"),
        ],
    );
    project.build("--accel sm_90");

    project.start("build/nvidia-release/bin/atomic", "").ok();
    project.start("build/nvidia-release/bin/openmp", "").ok();
    let dynamic = project.llvm("nvidia-release", "llvm-readelf", "-d build/nvidia-release/bin/cuda");
    assert!(!dynamic.says("[libcuda.so.1]").says("[libcudart.so.").stdout.contains("stubs"));
}

#[test]
fn conda_dependencies_of_one_name_in_two_projects_stay_apart() {
    let other = "project.name = 'other'\ndependencies.it.conda = 'zlib'\nlib.zip = { sources = 'zip.c', deps = 'it' }";
    let manifest = r#"
        dependencies = { it.conda = "fmt 12.*", zip.path = "other" }
        bin.app = { sources = "main.cpp", deps = ["it", "zip"] }
    "#;
    let main = "#include <fmt/base.h>\nextern \"C\" int zip(); int main() { fmt::print(\"{}\", zip()); }";
    let zip = "#include <zlib.h>\nint zip() { return adler32(1, (const Bytef*)\"\", 1); }";
    let project =
        Project::new(manifest, &[("main.cpp", main), ("other/hip.toml", other), ("other/zip.c", zip)]);

    assert_eq!(project.hipgen("run").ok().stdout, "65537");
    assert!(project.payload("cpu-release", "conda.other.it").join("include/zlib.h").exists());
}

#[test]
fn a_header_that_hip_sources_names_outright_gets_a_warning() {
    let files = [("main.c", MAIN), ("kernel.cuh", "")];
    let named = Project::new("bin.app = { sources = 'main.c', hip-sources = 'kernel.cuh' }", &files);
    named.hipgen("").ok().says("`kernel.cuh` is a header, so it is not compiled").says("hip.toml:1:47");

    let matched = Project::new("bin.app = { sources = 'main.c', hip-sources = '*.cuh' }", &files);
    assert!(!matched.hipgen("").ok().stderr.contains("warning"));
}

#[test]
fn a_program_links_a_shared_library_that_keeps_the_runtime_to_itself() {
    let manifest = r#"
        lib.inner = { kind = "shared", sources = "inner.cpp", deps = "hip", output-dir = "deep" }
        lib.outer = { kind = "shared", sources = "outer.cpp", deps = "inner" }
        bin.app = { sources = "main.cpp", deps = "outer", link-flags = ["-fuse-ld=bfd", "-Wl,--fatal-warnings"] }
    "#;
    let inner =
        "#include <hip/hip_runtime_api.h>\nint inner(int n) { return n ? hipDeviceSynchronize() : 4; }";
    for (selection, build) in GPU_BUILDS {
        let project = Project::new(manifest, &[("inner.cpp", inner)]);
        project.write("outer.cpp", "int inner(int); int outer(int n) { return inner(n); }");
        project.write("main.cpp", "int outer(int); int main() { return outer(0); }");
        project.build(selection);
        project.start(&format!("build/{build}/bin/app"), "").exits(4);
    }
}

/// Stands for the runtime, and prints the file that each registered binary is in.
const RECORDER: &str = r#"
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdio.h>
    #include <string.h>
    static void* handle;
    void** __hipRegisterFatBinary(void** wrapper) {
      Dl_info found;
      dladdr(wrapper[1], &found);
      puts(strrchr(found.dli_fname, '/') + 1);
      return &handle;
    }
    void** __cudaRegisterFatBinary(void** wrapper) { return __hipRegisterFatBinary(wrapper); }
    void __hipRegisterFunction() {} void __hipUnregisterFatBinary() {}
    void __cudaRegisterFunction() {} void __cudaRegisterFatBinaryEnd() {} void __cudaUnregisterFatBinary() {}
"#;

const TWO_SIDES: &str = r#"
    lib.base = { sources = "base.hip", rdc = true }
    bin.app = { sources = "main.c", deps = ["side1", "side2"] }
    [lib.side]
    each.n = [1, 2]
    name = "side${each.n}"
    kind = "shared"
    sources = "side.hip"
    defines = ["SIDE=side${each.n}", "NUMBER=${each.n}"]
    deps = "base"
"#;

#[test]
fn two_shared_libraries_with_one_rdc_archive_each_register_their_own_code() {
    let base = format!("{HIP}__global__ void common() {{}}\nvoid base() {{ common<<<1, 1>>>(); }}");
    let side = format!(
        "{HIP}void base(); static __global__ void own() {{}}\nextern \"C\" void SIDE() {{ own<<<1, 1>>>(); base(); }}"
    );
    let main = "void side1(), side2(); int main(int n, char** v) { if (n > 1) side1(), side2(); }";

    for (selection, build) in GPU_BUILDS {
        let files = [("base.hip", &*base), ("side.hip", &side), ("main.c", main), ("recorder.c", RECORDER)];
        let project = Project::new(TWO_SIDES, &files);
        project.run("cc", "-shared -fPIC recorder.c -o ../recorder.so").ok();
        project.build(selection);

        let project = project.env("LD_PRELOAD", "../recorder.so");
        let seen = project.run(project.path(&format!("build/{build}/bin/app")), "").ok().stdout;
        let mut seen: Vec<&str> = seen.lines().collect();
        seen.sort_unstable();
        assert_eq!(seen, ["libside1.so", "libside2.so"], "{selection}");

        let exported =
            project.run("readelf", &format!("-W --dyn-syms build/{build}/lib/libside1.so")).ok().stdout;
        assert!(
            !["__hip_fatbin", "fatbinwrap", "LinkedBinary"].iter().any(|it| exported.contains(it)),
            "{exported}"
        );
    }
}

#[test]
fn archives_of_two_like_projects_go_into_one_device_link() {
    for (selection, build) in GPU_BUILDS {
        let manifest = r#"
            dependencies.outside = { lib-dirs = "../opt", libs = ["one", "../opt/libtwo.a"] }
            bin.host = { sources = "main.c", rdc = true, deps = ["outside", "hip"] }
        "#;
        let project = Project::new(
            manifest,
            &[("main.c", "void one(), two(); int main(int n, char** v) { if (n > 1) one(), two(); }")],
        );
        std::fs::create_dir(project.path("../opt")).unwrap();

        for name in ["one", "two"] {
            let source = format!(
                "{HIP}__global__ void kernel_{name}() {{}}\nextern \"C\" void {name}() {{ kernel_{name}<<<1, 1>>>(); }}"
            );
            let manifest =
                format!("[project]\nname = '{name}'\n[lib.core]\nsources = 'core.hip'\nrdc = true\n");
            let maker = Project::new(&manifest, &[("core.hip", &source)]);
            maker.build(selection);
            project
                .write(&format!("../opt/lib{name}.a"), maker.bytes(&format!("build/{build}/lib/libcore.a")));
        }
        project.build(selection);

        let program = format!("build/{build}/bin/host");
        project.start(&program, "").ok();
        let section = if build.starts_with("amd") { ".hip_fatbin" } else { ".nv_fatbin" };
        project.run("readelf", &format!("-p {section} {program}")).ok().says("kernel_one").says("kernel_two");
    }
}

/// Runs `kernel<<<1, 1>>>` on one integer, and gives the integer.
pub const LAUNCH: &str = r#"
    #include <hip/hip_runtime.h>
    #define LAUNCH(kernel) [] { int value = 0, *on; (void)hipMalloc(&on, sizeof value); kernel<<<1, 1>>>(on); \
      (void)hipMemcpy(&value, on, sizeof value, hipMemcpyDeviceToHost); return value; }()
"#;

/// A selection for each compiler of this machine's GPU, if it has one.
pub fn native_selections() -> Vec<String> {
    let Some(platform) = gpu::any() else { return Vec::new() };
    let compilers: &[&str] = if platform == "nvidia" { &["", "--compiler nvcc"] } else { &[""] };
    compilers.iter().map(|compiler| format!("--accel native --platform {platform} {compiler}")).collect()
}

#[test]
fn device_code_of_another_source_needs_rdc_and_outlasts_gc_sections_and_hidden_visibility() {
    let files = [
        ("twice.hip", "__attribute__((device)) int twice(int x) { return 2 * x; }"),
        (
            "main.hip",
            &format!(
                "{HIP}__device__ int twice(int);\n__global__ void k(int* p) {{ *p = twice(4); }}\n{MAIN}"
            ),
        ),
    ];
    let manifest = "[bin.app]\nsources = ['*.hip']\nlink-flags = ['-Wl,--gc-sections']\nflags = '-fvisibility=hidden'\nrdc = false\n";
    let project = Project::new(manifest, &files);
    for accel in [AMD, NVIDIA] {
        project.hipgen(&format!("build --accel {accel}")).exits(1).says("set `rdc = true`");
    }

    project.replace("hip.toml", "false", "true");
    project.hipgen("build").ok();
    let program = project.bytes("build/nvidia-release/bin/app");
    let program = object::File::parse(&*program).unwrap();
    assert!(program.section_by_name("llvm_offload_entries").is_some_and(|table| table.size() > 0));
    let device_code = program.section_by_name(".nv_fatbin").unwrap().data().unwrap();
    assert!(memchr::memmem::find(device_code, b"_Z1kPi").is_some());
}

#[test]
fn shared_libraries_with_one_rdc_archive_give_right_answers_on_a_gpu() {
    let base = format!(
        "{LAUNCH}__global__ void common(int* p) {{ *p = 1; }}\nint base() {{ return LAUNCH(common); }}"
    );
    let side = format!(
        "{LAUNCH}int base(); static __global__ void own(int* p) {{ *p = 10 * NUMBER; }}\n\
         extern \"C\" int SIDE() {{ return LAUNCH(own) + base(); }}"
    );
    let main = "int side1(), side2(); int main() { return side1() + 2 * side2(); }";
    for selection in native_selections() {
        let project = Project::new(TWO_SIDES, &[("base.hip", &base), ("side.hip", &side), ("main.c", main)]);
        project.hipgen(&format!("run {selection}")).exits(11 + 2 * 21);
    }
}
