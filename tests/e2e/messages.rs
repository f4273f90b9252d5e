//! What a build shows of the compilers' messages.

use snapbox::str;

use crate::errors::says;
use crate::support::*;

fn project(source: &str) -> Project {
    let manifest = "build.accel = 'gfx1100 gfx90a gfx942'\nlib.a.sources = 'src/*'\n";
    Project::new(manifest, &[("src/k.hip", &format!("\n{source}")), ("src/other.c", "int other;\n")])
}

#[test]
fn a_message_appears_once_with_its_gpus() {
    let project = project(
        "#ifdef __gfx90a__\n#warning only here\n#endif\n#ifndef __HIP_DEVICE_COMPILE__\n\
                           #warning on the host\n#endif\n#warning everywhere\n",
    );
    let expected = str![[r#"
src/k.hip:8:2: warning: everywhere [-W#warnings]
    8 | #warning everywhere
      |  ^
src/k.hip:3:2: warning: only here [-W#warnings] [for gfx90a]
    3 | #warning only here
      |  ^
src/k.hip:6:2: warning: on the host [-W#warnings] [for the host]
    6 | #warning on the host
      |  ^

"#]];
    says(&project.hipgen("build -q").ok(), expected);

    // The same from the cache, which keeps no colour.
    project.hipgen("clean").ok();
    let painted =
        Run::of(project.command(HIPGEN, "build -q").env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"));
    painted.ok().says("\x1b[1msrc/k.hip:8:2: \x1b[0m\x1b[1m\x1b[35mwarning:");
    project.hipgen("cache stats --format json").says("\"hits\": 5");
    project.hipgen("build").ok().says("ninja: no work to do.");
}

#[test]
fn an_error_names_its_gpus_though_ninja_stops_at_the_first() {
    let project = project("#if __gfx1100__ || __gfx942__\n#error not these\n#endif\n");
    says(
        &project.hipgen("build -q -j1").exits(1),
        str![[r#"
src/k.hip:3:2: error: not these [for gfx1100, gfx942]
    3 | #error not these
      |  ^
error: could not compile `src/k.hip`

"#]],
    );
    project.hipgen("build -v").exits(1).says(" -cc1 ").says("-target-cpu gfx942");

    let run = Run::of(project.command(&*NINJA, "-j1").env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"));
    let run = run.exits(1).says("\x1b[31merror:");
    let longest = run.stdout.lines().map(|line| line.replace(HIPGEN, "hipgen").len()).max().unwrap();
    assert!(longest < 160, "{}", run.stdout);
}

#[test]
fn a_headers_warning_and_a_links_error_appear_once_for_all_builds() {
    let manifest = "options.n = 1\nmatrix.options.n = [1, 2]\nbin.app = { sources = '*.c', defines = 'N=${options.n}' }\n";
    let main = "#include \"a.h\"\nint absent(void);\nint main(void) { return absent(); }\n";
    let project =
        Project::new(manifest, &[("a.h", "#warning old\n"), ("a.c", main), ("b.c", "#include \"a.h\"\n")]);

    let run = project.hipgen("build --all-cells").exits(1).says("undefined symbol: absent");
    assert_eq!(run.stderr.matches("warning: old").count(), 1, "{}", run.stderr);
    assert_eq!(run.stderr.matches("error: could not make `build/").count(), 2, "{}", run.stderr);
    assert!(!run.stderr.contains("--sysroot"), "{}", run.stderr);
}

#[test]
fn a_named_source_is_compiled_in_each_build() {
    let manifest = "matrix.profile = ['release', 'debug']\nbin.app.sources = ['src/*.c', 'top.c']\n";
    let files = [("src/a.c", "int a;"), ("src/broken.c", "?"), ("src/a.h", ""), ("top.c", "int top;")];
    let project = Project::new(manifest, &files);

    let objects = ["debug", "release"].map(|it| format!("build/cpu-{it}/obj/bin.app/src/a.c.o"));
    assert_eq!(project.hipgen("build --all-cells src/a.c").ok().edges(), objects);
    assert_eq!(project.hipgen("build top.c").ok().edges().len(), 2);
    project.hipgen("build -C src broken.c").exits(1).says("could not compile `src/broken.c`");
    project.hipgen(&format!("build {}", objects[0])).ok();
    project.hipgen("build src/brokn.c").exits(2).says("did you mean `src/broken.c`?");
    project.hipgen("build tpo.c").exits(2).says("there is no file `tpo.c`");
    says(
        &project.hipgen("build -q src/a.h").exits(2),
        str![[r#"
error: no selected build compiles `src/a.h`
 |
 = help: name a source that includes it

"#]],
    );
}

#[test]
fn the_first_line_fits_however_many_gpus_there_are() {
    let project = project("");
    let run = project.hipgen("--accel 'gfx906 gfx908 gfx90a gfx942 gfx1030 gfx1100 gfx1101 gfx1102'").ok();
    let line = run.stderr.lines().last().unwrap();
    assert!(
        line.len() <= 80 && line.starts_with("amd-release: amd gfx1030 ") && line.contains(" more, HIP"),
        "{line}"
    );
}

#[test]
fn clangd_reads_a_header_with_kernels_as_its_includer_does() {
    let kernel = "#pragma once\ntemplate <class T> __global__ void k(T* x) { x[threadIdx.x] = SIZE; }\n\
                  inline void launch(int* x) { k<<<1, 1>>>(x); }\n";
    let files = [
        ("include/outer.h", "#pragma once\n#include \"deep/main.cuh\"\n"),
        ("include/deep/main.cuh", kernel),
        ("k.hip", "#include <hip/hip_runtime.h>\n#include <outer.h>\n"),
        ("main.cpp", MAIN),
    ];
    let project = Project::new(
        "bin.app = { sources = ['*.hip', '*.cpp'], include = 'include', defines = 'SIZE=1' }\n",
        &files,
    );
    project.hipgen(&format!("--accel {AMD}")).ok();

    let clangd = project.payload("amd-release", "llvm").join("bin/clangd");
    project.run(clangd, "--check=include/deep/main.cuh --check-locations=false").ok().says("0 errors");
}
