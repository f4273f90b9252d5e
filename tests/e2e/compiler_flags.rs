//! A flag that changes what a compiler writes either works, or is refused with the key to use.

use object::{Object, ObjectSection};
use snapbox::{assert_data_eq, str};
use walkdir::WalkDir;

use crate::support::*;

const NVCC: &str = "--accel sm_90 --compiler nvcc";

/// Each compiler's selection, and its build's folder.
const COMPILERS: [(&str, &str); 3] = [
    ("--accel gfx90a", "build/amd-release"),
    ("--accel sm_90", "build/nvidia-release"),
    (NVCC, "build/nvidia-release"),
];

const MARKED: &str = "#include <hip/hip_runtime.h>\ntemplate <int> __global__ void mark() {}\n\
                      int main(int count, char**) { if (count > 1) mark<WHICH><<<1, 1>>>(); }\n";

fn holds(project: &Project, file: &str, text: &str) -> bool {
    memchr::memmem::find(&project.bytes(file), text.as_bytes()).is_some()
}

fn device_code(project: &Project, file: &str) -> Vec<u8> {
    let bytes = project.bytes(file);
    let linked = object::File::parse(&*bytes).unwrap();
    let section = linked.section_by_name(".hip_fatbin").or(linked.section_by_name(".nv_fatbin"));
    section.unwrap().data().unwrap().to_vec()
}

fn files_ending(project: &Project, end: &str) -> usize {
    let files = WalkDir::new(&project.root).into_iter().map(Result::unwrap);
    files.filter(|file| file.file_name().to_string_lossy().ends_with(end)).count()
}

#[test]
fn both_sides_see_the_processors_macros() {
    let source = "#include <hip/hip_runtime.h>\n#ifndef __AVX2__\n#error\n#endif\n__global__ void k() {}\n";
    let project =
        Project::new("lib.a = { sources = [\"a.hip\"], flags = [\"-mavx2\"] }\n", &[("a.hip", source)]);
    project.build("--accel gfx90a,sm_90");
}

#[test]
fn each_object_keeps_its_own_temporaries() {
    let manifest = r#"
        [bin.app]
        each = { n = [1, 2] }
        name = "app${each.n}"
        sources = ["app.hip"]
        defines = ["WHICH=${each.n}"]
        flags = ["-save-temps"]
    "#;
    for ((selection, build), kept) in COMPILERS.into_iter().zip(["gfx90a.s", "sm_90.s", "app.ptx"]) {
        let project = Project::new(manifest, &[("app.hip", MARKED)]);
        project.build(selection);
        assert_eq!(files_ending(&project, kept), 2, "{selection}");
        for (program, own, other) in [("app1", "markILi1E", "markILi2E"), ("app2", "markILi2E", "markILi1E")]
        {
            let program = format!("{build}/bin/{program}");
            assert!(holds(&project, &program, own) && !holds(&project, &program, other), "{selection}");
        }
        project.ninja("").ok().says("no work to do");
    }
}

#[test]
fn coverage_counts_the_host_and_the_plain_call_tracks_device_headers() {
    let manifest =
        "[bin.app]\nsources = [\"app.hip\"]\nflags = [\"--coverage\"]\nlink-flags = [\"--coverage\"]\n";
    let source = "#include <hip/hip_runtime.h>\n#if defined __HIP_DEVICE_COMPILE__ || defined __CUDA_ARCH__\n\
                  #include \"device.h\"\n#endif\n__global__ void k() {}\nint main() {}\n";
    for (selection, build) in COMPILERS {
        let project = Project::new(manifest, &[("app.hip", source), ("device.h", "")]);
        project.build(selection);
        let program = format!("{build}/bin/app");
        project.start(&program, "").ok();
        for extension in ["gcno", "gcda"] {
            assert!(project.exists(&format!("{build}/obj/bin.app/app.hip.{extension}")), "{selection}");
        }

        project.write("device.h", "#error only the device reads this\n");
        project.ninja("").exits(1).says("only the device reads this");
    }
}

#[test]
fn a_code_object_from_the_plain_call_is_the_same() {
    let manifest = "defaults.sources = [\"k.hip\"]\ncode-object.split = {}\ncode-object.plain.flags = [\"-ftime-trace\"]\n";
    let project =
        Project::new(manifest, &[("k.hip", "extern \"C\" __global__ void k(int* x) { *x = 1; }\n")]);
    project.build("--accel sm_80,sm_90");
    let [split, plain] =
        ["split", "plain"].map(|name| project.bytes(&format!("build/nvidia-release/code/{name}.co")));
    assert!(split.len() > 1000 && split == plain);
}

fn library_and_program(keys: &str) -> Project {
    let manifest = format!(
        "lib.maths.sources = [\"maths.hip\", \"start.cpp\"]\nbin.app = {{ sources = [\"app.hip\"], deps = [\"maths\"] }}\n\
         [defaults]\n{keys}\n"
    );
    let maths = "#include <hip/hip_runtime.h>\n__global__ void in_library(int* x) { ++*x; }\n\
                 void launch(int* x) { in_library<<<1, 1>>>(x); }\n";
    let app = "#include <hip/hip_runtime.h>\nint start();\nvoid launch(int*);\n__global__ void in_program(int* x) { ++*x; }\n\
               int main(int count, char**) { if (count > 1) { in_program<<<1, 1>>>(0); launch(0); } return start(); }\n";
    Project::new(
        &manifest,
        &[("maths.hip", maths), ("start.cpp", "int start() { return 4; }\n"), ("app.hip", app)],
    )
}

#[track_caller]
fn assert_has_both_kernels(project: &Project, build: &str) {
    let program = format!("{build}/bin/app");
    project.start(&program, "").exits(4);
    let code = device_code(project, &program);
    for kernel in ["in_library", "in_program"] {
        assert!(memchr::memmem::find(&code, kernel.as_bytes()).is_some(), "{build}: {kernel}");
    }
}

#[test]
fn link_time_optimisation_goes_through_a_static_library() {
    for (selection, build) in COMPILERS {
        for rdc in [false, true] {
            let project =
                library_and_program(&format!("flags = [\"-flto\"]\nlink-flags = [\"-flto\"]\nrdc = {rdc}"));
            project.build(selection);
            assert_has_both_kernels(&project, build);
        }
    }
}

#[test]
fn nvcc_optimises_device_code_as_it_links() {
    let project = library_and_program("hip-flags = [\"-dlto\"]\nlink-flags = [\"-dlto\"]\nrdc = true");
    project.build(NVCC);
    let commands = project.ninja("-t commands").ok().says("code=lto_90").stdout;
    assert!(commands.lines().any(|command| command.contains("-dlto --device-link")), "{commands}");
    assert_has_both_kernels(&project, "build/nvidia-release");
}

#[test]
fn a_long_command_reaches_nvcc_whole() {
    let long = "x".repeat(50_500);
    let manifest =
        format!("[bin.app]\nsources = [\"a b.hip\"]\ndefines = ['A=\"{long}\"', 'B=\"{long} it,s \\\\\"']\n");
    let source = "static_assert(sizeof(A) == 50501 && sizeof(B) == 50508);\nint main() {}\n";
    let project = Project::new(&manifest, &[("a b.hip", source)]);
    for selection in [NVCC, "--accel sm_90"] {
        project.build(selection);
        assert!(project.read("build.ninja").contains("rspfile"));
        project.ninja("").ok().says("no work to do");
    }
}

#[test]
fn a_response_file_is_followed_and_reaches_its_own_side() {
    let manifest = "lib.a = { sources = [\"a.hip\"], device-flags = [\"@device.txt\"] }\n";
    let source = "#if defined __HIP_DEVICE_COMPILE__ != defined SECOND\n#error wrong side\n#endif\n";
    let project = Project::new(manifest, &[("a.hip", source), ("device.txt", "-DFIRST\r\n-DSECOND\r\n")]);
    project.build("--accel gfx90a");
    project.write("device.txt", "-DFIRST\n");
    project.ninja("").exits(1).says("wrong side");
}

#[test]
fn a_flag_that_a_key_stands_for_is_refused() {
    let refusal = |selection: &str, keys: &str| {
        let manifest = format!("[bin.app]\nsources = [\"a.hip\", \"b.cpp\"]\n{keys}\n");
        Project::new(&manifest, &[("a.hip", ""), ("b.cpp", MAIN)]).hipgen(selection)
    };
    assert_data_eq!(
        refusal("--accel gfx90a", r#"hip-flags = ["-Wall", "-fgpu-rdc"]"#).exits(1).stderr,
        str![[r#"
error: the flag `-fgpu-rdc` needs a link of device code
 --> hip.toml:3:23
  |
3 | hip-flags = ["-Wall", "-fgpu-rdc"]
  |                       ^^^^^^^^^^^
  |
  = help: remove it, and set `rdc = true` in the target

"#]]
    );
    for (selection, keys, help) in [
        (NVCC, r#"hip-flags = ["-rdc", "true"]"#, "`rdc = true`"),
        (NVCC, r#"hip-flags = ["-dlto"]"#, "`rdc = true`"),
        ("--accel gfx90a", r#"flags = ["-Xclang", "-fgpu-rdc"]"#, "`rdc = true`"),
        (NVCC, "rdc = true\nhip-flags = [\"-gencode\", \"arch=compute_80,code=sm_80\"]", "`accel`"),
        ("--accel gfx90a", "rdc = true\nflags = [\"-fno-gpu-rdc\"]", "`rdc = true`"),
        ("--accel gfx90a", r#"device-flags = ["--offload-arch=gfx90a,gfx942"]"#, "`accel`"),
        ("--accel sm_90", r#"flags = ["--offload-arch=native"]"#, "`accel`"),
        ("--accel sm_90", r#"hip-flags = ["--cuda-device-only"]"#, "`[code-object.NAME]`"),
        ("--accel gfx90a", r#"cxx-flags = ["-x", "hip"]"#, "`hip-sources`"),
        ("--accel none", r#"flags = ["-S"]"#, "`-save-temps`"),
        ("--accel gfx90a", r#"hip-flags = ["-emit-llvm"]"#, "`-save-temps`"),
        ("--accel none", r#"link-flags = ["-c"]"#, "before it links"),
    ] {
        refusal(selection, keys).exits(1).says(help);
    }
    refusal(
        "--accel gfx90a",
        "rdc = true\nhip-flags = [\"-fgpu-rdc\", \"--offload-arch=gfx90a\", \"-Xclang\", \"-S\"]",
    )
    .ok();
}

#[test]
fn a_link_that_leaves_the_kernels_without_code_is_an_error() {
    let kernel = "#include <hip/hip_runtime.h>\n__global__ void k() {}\nvoid launch() { k<<<1, 1>>>(); }\n";
    let files = [("k.hip", kernel), ("main.cpp", "void launch();\nint main() { launch(); }\n")];
    let project = Project::new("lib.k = { sources = [\"k.hip\"], rdc = true }\n", &files);
    project.build("--accel sm_90");
    project.write("libk.a", project.bytes("build/nvidia-release/lib/libk.a"));

    let user = "project.name = \"user\"\n[bin.app]\nsources = [\"main.cpp\"]\ndeps = [\"hip\"]\nlibs = [\"libk.a\"]\n";
    project.write("hip.toml", format!("{user}link-flags = [\"-s\"]\n"));
    project
        .hipgen("build")
        .exits(1)
        .says("defines kernels, and the link gave it no device code")
        .says("`rdc = true`");
    assert!(!project.exists("build/nvidia-release/bin/app"));
}
