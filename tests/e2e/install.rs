//! `hipgen install`, and the use of what it installs.

use std::fs;

use walkdir::WalkDir;

use crate::peers::*;
use crate::support::*;

const MANIFEST: &str = r#"
[project]
name = "demo"
version = "2.3.0"

[dependencies]
vendor = { lib-dirs = ["vendor"], libs = ["vendor"] }

[lib.inner]
kind = "shared"
sources = ["inner.cpp"]
deps = ["vendor"]

[lib.helper]
sources = ["helper.cpp"]
deps = ["inner"]

[lib.macros]
public.include = ["macros"]
public.defines = ['GREETING="a; b#c"']
install = true

[lib.fixed]
sources = ["api.cpp"]
deps = ["helper"]
public = { include = ["include"], deps = ["macros"] }
install = true

[lib.dynamic]
kind = "shared"
soversion = 2
sources = ["api.cpp"]
deps = ["helper"]
public = { include = ["include"], deps = ["macros"] }
install = true

[bin.tool]
sources = ["user/main.cpp"]
deps = ["dynamic"]
install = true
install-files = { "share/demo" = ["data/**"] }

[bin.unasked]
sources = ["broken.c"]
"#;

const ANSWER: &str = "a; b#c 84\n";

fn project() -> Project {
    let main = "#include <demo/api.h>\n#include <cstdio>\nint main() { std::printf(\"%s %d\\n\", GREETING, TWICE(api())); }";
    let project = Project::new(
        MANIFEST,
        &[
            ("vendor/vendor.c", "int vendor(void) { return 38; }"),
            ("inner.cpp", "extern \"C\" int vendor(); int inner() { return vendor(); }"),
            (
                "helper.cpp",
                "#include <string>\nint inner(); int helper() { return std::stoi(std::to_string(inner() + 3)); }",
            ),
            ("api.cpp", "int helper(); int api() { return helper() + 1; }"),
            ("include/demo/api.h", "#include <twice.h>\nint api();"),
            ("include/demo/notes.txt", ""),
            ("macros/twice.h", "#define TWICE(x) (2 * (x))"),
            ("data/deep/table.txt", ""),
            ("user/main.cpp", main),
            ("broken.c", "not C"),
        ],
    );
    project.run("cc", "-shared -fPIC vendor/vendor.c -Wl,-soname,libvendor.so -o vendor/libvendor.so").ok();
    project
}

fn files(project: &Project, prefix: &str) -> Vec<String> {
    let entries = WalkDir::new(project.path(prefix)).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|it| !it.file_type().is_dir()).map(|it| it.relative_path().display().to_string()).collect()
}

/// The files that the loader takes for a program, apart from the machine's C library.
fn loaded(project: &Project, program: &str) -> Vec<String> {
    let run =
        Run::of(project.command(project.path(program), "").env_clear().env("LD_TRACE_LOADED_OBJECTS", "1"));
    let files = run
        .stdout
        .lines()
        .filter_map(|line| Some(line.split_once(" => ")?.1.split(" (0x").next()?.to_owned()));
    let of_glibc = ["libc.", "libm.", "libdl.", "librt.", "libpthread."];
    files.filter(|file| !of_glibc.iter().any(|name| file.contains(&format!("/{name}")))).collect()
}

#[test]
fn an_installed_tree_moves_and_serves_cmake_and_pkg_config() {
    let project = project();
    project.hipgen("install --prefix ../first").ok().says("installed 18 files of cpu-release");
    #[rustfmt::skip]
    let expected = [
        "bin/tool", "include/demo/api.h", "include/twice.h",
        "lib/cmake/demo/demoConfig.cmake", "lib/cmake/demo/demoConfigVersion.cmake",
        "lib/demo/libgcc_s.so.1", "lib/demo/libhelper.a", "lib/demo/libinner.so", "lib/demo/libstdc++.so.6",
        "lib/demo/libvendor.so", "lib/libdynamic.so", "lib/libdynamic.so.2", "lib/libfixed.a",
        "lib/pkgconfig/demo.pc", "lib/pkgconfig/dynamic.pc", "lib/pkgconfig/fixed.pc", "lib/pkgconfig/macros.pc",
        "share/demo/deep/table.txt",
    ];
    assert_eq!(files(&project, "../first"), expected);

    fs::rename(project.path("../first"), project.path("../moved")).unwrap();
    ["build", "vendor", "include"].iter().for_each(|it| fs::remove_dir_all(project.path(it)).unwrap());
    assert_eq!(project.start("../moved/bin/tool", "").ok().stdout, ANSWER);
    let libraries = loaded(&project, "../moved/bin/tool");
    assert!(libraries.len() == 5 && libraries.iter().all(|file| file.contains("/moved/")), "{libraries:?}");

    let lists = |version: &str| {
        format!(
            "cmake_minimum_required(VERSION 3.19)\nproject(user CXX)\nfind_package(demo {version} REQUIRED)\n\
             foreach(it fixed dynamic)\nadd_executable(${{it}} main.cpp)\ntarget_link_libraries(${{it}} demo::${{it}})\nendforeach()\n"
        )
    };
    for version in ["2.4", "1.0", "1...<2.3"] {
        project.write("user/CMakeLists.txt", lists(version));
        project.cmake("user", "../moved").exits(1).says("demoConfig.cmake, version: 2.3.0");
    }
    project.write("user/CMakeLists.txt", lists("2.1"));
    project.cmake("user", "../moved").ok();
    project.ninja("-C ../cmake").ok();
    for library in ["fixed", "dynamic"] {
        assert_eq!(project.start(&format!("../cmake/{library}"), "").ok().stdout, ANSWER);
        let mut query = project.command(&*PKG_CONFIG, &format!("--cflags --libs '{library} >= 2.3'"));
        let flags = Run::of(query.env("PKG_CONFIG_PATH", project.path("../moved/lib/pkgconfig"))).ok().stdout;
        project.run("c++", &format!("user/main.cpp -o by-hand {flags}")).ok();
        assert_eq!(project.start("by-hand", "").ok().stdout, ANSWER);
    }
}

#[test]
fn destdir_stages_the_prefix() {
    let manifest = "bin.tool = { sources = [\"main.c\"], install = true }\n";
    let project = Project::new(manifest, &[("main.c", MAIN)]).env("DESTDIR", "../stage");
    let prefix = project.root.with_file_name("prefix");
    project.hipgen("install --prefix ../prefix").ok();
    project.start(&format!("../stage{}/bin/tool", prefix.display()), "").ok();
    assert!(!prefix.exists());
}

#[test]
fn the_hip_runtime_comes_along_unless_the_machine_is_to_supply_it() {
    let manifest = "build.accel = \"gfx90a\"\nbin.count = { sources = [\"main.c\"], deps = [\"hip\"], install = true }\n";
    let main = "#include <hip/hip_runtime_api.h>\nint main() { int version = 0; hipRuntimeGetVersion(&version); return !version; }";
    let project = Project::new(manifest, &[("main.c", main)]);
    project.hipgen("install --prefix ../whole").ok();
    project.start("../whole/bin/count", "").ok();
    let libraries = loaded(&project, "../whole/bin/count");
    assert!(libraries.iter().all(|file| file.contains("/whole/")), "{libraries:?}");
    assert!(libraries.iter().any(|file| file.ends_with("/libhsa-runtime64.so.1")));

    project.hipgen("install --prefix ../lean --system-runtime").ok();
    assert_eq!(
        files(&project, "../lean"),
        ["bin/count", "lib/demo/libgcc_s.so.1", "lib/demo/libstdc++.so.6"]
    );
    let dynamic = project.llvm("amd-release", "llvm-readelf", "-d ../lean/bin/count").ok();
    dynamic.says("[libamdhip64.so.6]").says("[$ORIGIN/../lib/demo]");
}

#[test]
fn a_mistake_is_reported_before_anything_is_installed() {
    let project =
        Project::new("[bin.tool]\nsources = [\"main.c\"]\n", &[("main.c", MAIN), ("a/x", "1"), ("b/x", "2")]);
    project.hipgen("install --prefix ../prefix").exits(1).says("give a target `install = true`");
    project.replace(
        "hip.toml",
        "sources",
        "install = true\ninstall-files.share = [\"a/x\", \"b/x\"]\nsources",
    );
    project.hipgen("install --prefix ../prefix").exits(1).says("two files would be installed as `share/x`");
    assert!(!project.exists("../prefix"));
}

#[test]
fn a_public_dependency_from_another_project_brings_its_headers() {
    let manifest =
        "dependencies.base.path = \"../base\"\nlib.top = { public.deps = [\"base\"], install = true }\n";
    let base = "[project]\nname = \"other\"\n[lib.base]\nsources = [\"base.c\"]\npublic.include = [\".\"]\n";
    let project = Project::new(
        manifest,
        &[("../base/hip.toml", base), ("../base/base.c", "int b;"), ("../base/base.h", "")],
    );
    project
        .hipgen("install --prefix ../prefix")
        .ok()
        .says("is installed without the headers of `other/lib.base`");
    project.append("../base/hip.toml", "install = true\n");
    project.hipgen("install --prefix ../prefix").ok();
    assert!(project.exists("../prefix/include/base.h") && project.exists("../prefix/lib/libbase.a"));
}
