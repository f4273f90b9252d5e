//! Static libraries whose members register themselves.

use crate::peers::*;
use crate::support::*;

const MAIN: &str = "int operators;\nint main(void) { return operators; }\n";
const REGISTERS: &str =
    "extern int operators;\n__attribute__((constructor)) static void add(void) { ++operators; }\n";

#[test]
fn each_link_keeps_every_member_once() {
    let manifest = r#"
        lib.ops = { sources = "op*.c", whole-archive = true }
        lib.plain.sources = "op1.c"
        lib.between = { sources = "other.c", deps = "ops" }
        lib.holder = { kind = "shared", sources = "other.c", public.deps = "ops" }
        bin.direct = { sources = "main.c", deps = ["ops", "between", "plain"] }
        bin.indirect = { sources = "main.c", deps = "between" }
        bin.shared = { sources = "main.c", deps = "holder" }
    "#;
    let files = [("main.c", MAIN), ("op1.c", REGISTERS), ("op2.c", REGISTERS), ("other.c", "int other;")];
    let project = Project::new(manifest, &files);
    project.build("");
    for program in ["direct", "indirect", "shared"] {
        project.start(&format!("build/cpu-release/bin/{program}"), "").exits(2);
    }

    project.remove("op2.c");
    project.ninja("").ok();
    project.start("build/cpu-release/bin/indirect", "").exits(1);
}

#[test]
fn relocatable_kernels_register_themselves() {
    let manifest = r#"
        build.accel = "gfx90a, sm_90"
        defaults.pch = false
        lib.ops = { sources = "op.hip", whole-archive = true, rdc = true }
        bin.app = { sources = "main.c", deps = "ops" }
    "#;
    let kernel = "__attribute__((device)) int unnamed_value = 7;\n\
                  extern \"C\" int operators;\nstatic int added = ++operators;\n";
    let project = Project::new(manifest, &[("main.c", MAIN), ("op.hip", kernel)]);
    project.build("--profile debug");
    for platform in ["amd", "nvidia"] {
        project.start_without_gpu(&format!("build/{platform}-debug/bin/app")).exits(1);
    }
}

#[test]
fn an_installed_library_is_linked_whole_and_brings_its_system_headers() {
    let manifest = r#"
        defaults.install = true
        lib.ops = { sources = "op.c", whole-archive = true, public.system-include = "vendor" }
        lib.top = { sources = "top.c", public.deps = "ops", flags = ["-Wall", "-Werror"] }
    "#;
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(demo REQUIRED)\n\
                 add_executable(user main.c)\ntarget_link_libraries(user demo::top demo::ops)\n";
    let main = format!("#include <noisy.h>\n{MAIN}");
    let project = Project::new(
        manifest,
        &[
            ("op.c", REGISTERS),
            ("vendor/noisy.h", "static void unused(void) { int unused; }\n"),
            ("top.c", "#include <noisy.h>\nint top;\n"),
            ("../user/CMakeLists.txt", lists),
            ("../user/main.c", &main),
        ],
    );
    project.hipgen("install --prefix ../prefix").ok();
    project.remove("vendor/noisy.h");

    project.cmake("../user", "../prefix").ok();
    project.ninja("-C ../cmake").ok();
    project.start("../cmake/user", "").exits(1);

    for module in ["top", "demo"] {
        let flags =
            project.run(&*PKG_CONFIG, &format!("--cflags --libs ../prefix/lib/pkgconfig/{module}.pc")).ok();
        assert!(!flags.stdout.contains("vendor"), "{}", flags.stdout);
        project.run("cc", &format!("../user/main.c -o ../by-pc {}", flags.stdout.trim())).ok();
        project.start("../by-pc", "").exits(1);
    }
}
