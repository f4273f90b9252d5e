//! Changes that a list of headers does not show.

use std::fs;
use std::os::unix::fs::symlink;

use super::{APP, program};
use crate::support::*;

/// The program must come from the cache and exit with 1, and then with 2 once `change` is made.
#[track_caller]
fn assert_notices(project: &Project, change: impl FnOnce()) {
    project.counts();
    assert_eq!(project.counts_afresh(), [1, 0, 0]);
    project.start(APP, "").exits(1);

    change();
    assert_eq!(project.counts_afresh(), [0, 1, 0]);
    project.start(APP, "").exits(2);
}

#[test]
fn a_new_header_hides_an_older_one() {
    for hider in ["near/sub/value.h", "src/sub/value.h", "absent/yet/sub/value.h"] {
        let keys = "include = ['near', 'far']\nflags = '-iquoteabsent/yet'";
        let files = [("far/sub/value.h", "#define VALUE 1"), ("near/sub/other.h", "")];
        let project = program(keys, "#include \"sub/value.h\"", &files);
        assert_notices(&project, || project.write(hider, "#define VALUE 2"));
    }
}

#[test]
fn a_new_header_hides_one_that_the_systems_headers_include() {
    let head = "#include <stdio.h>\n#ifndef VALUE\n#define VALUE 1\n#endif";
    let project = program("include = 'near'", head, &[("near/other.h", "")]);
    assert_notices(&project, || {
        project.write("near/features.h", "#include_next <features.h>\n#define VALUE 2")
    });
}

#[test]
fn has_include_finds_a_new_header() {
    for condition in [
        "#if __has_include(<maybe/new.h>)",
        "#define NAME <maybe/new.h>\n#if __has_include(NAME)",
        "#define HAS(x) __has_include(<x/new.h>)\n#if HAS(maybe)",
        "#define HAS(kind, x) __has_##kind(x)\n#if HAS(include, <maybe/new.h>)",
        "#if GIVEN",
    ] {
        let head = format!("{condition}\n#define VALUE 2\n#else\n#define VALUE 1\n#endif");
        let given =
            if condition.contains("GIVEN") { "defines = ['GIVEN=__has_include(<maybe/new.h>)']" } else { "" };
        let project = program(&format!("include = 'near'\n{given}"), &head, &[("near/other.h", "")]);
        assert_notices(&project, || project.write("near/maybe/new.h", ""));
    }
}

#[test]
fn a_header_changes_and_keeps_its_size_and_its_time() {
    let project = program("", "", &[("../outside/value.h", "#define VALUE 1")]);
    let header = project.path("../outside/value.h").canonicalize().unwrap();
    project.write("src/main.c", format!("#include {header:?}\n{}", project.read("src/main.c")));

    assert_notices(&project, || {
        let time = header.metadata().unwrap().modified().unwrap();
        project.write("../outside/value.h", "#define VALUE 2");
        fs::File::open(&header).unwrap().set_modified(time).unwrap();
    });
}

#[test]
fn two_names_stop_being_one_file() {
    let head = "#include \"a.h\"\n#include \"b.h\"\n#define VALUE __COUNTER__";
    let once = "#pragma once\n#if __COUNTER__\n#endif\n";
    let project = program("", head, &[("src/a.h", once)]);
    symlink("a.h", project.path("src/b.h")).unwrap();

    assert_notices(&project, || {
        project.remove("src/b.h");
        project.write("src/b.h", once);
    });
}

#[test]
fn a_file_that_a_flag_names_changes() {
    let head = "#define VALUE (1 + !instrumented())\nint __cyg_seen;\nvoid __sanitizer_cov_trace_pc(void);\n\
                static int instrumented(void) { return __cyg_seen; }\n\
                __attribute__((no_sanitize(\"coverage\"))) void __sanitizer_cov_trace_pc(void) { __cyg_seen = 1; }";
    let keys = "flags = ['-O0', '-fsanitize-coverage=trace-pc', '-fsanitize-coverage-ignorelist=list']";
    let project = program(keys, head, &[("list", "fun:none\n")]);
    assert_notices(&project, || project.write("list", "fun:*\n"));
}

#[test]
fn the_time_is_never_replayed() {
    for (keys, head) in [("", "#define NOW __TIME__"), ("defines = 'NOW=__DATE__'", "")] {
        let project = program(keys, &format!("{head}\nconst char now[] = NOW;\n#define VALUE 0"), &[]);
        project.counts();
        assert_eq!(project.counts_afresh()[0], 0);
    }

    let project = program("", "const char stamp[] = __TIMESTAMP__;\n#define VALUE (stamp[23] - '0')", &[]);
    for year in [2001, 2002] {
        project.run("touch", &format!("-d {year}-06-01 src/main.c")).ok();
        project.counts_afresh();
        project.start(APP, "").exits(year - 2000);
    }
}

#[test]
fn a_file_that_assembly_includes_is_read_each_time() {
    let head =
        "__asm__(\".data\\ndata: .incbin \\\"data.bin\\\"\\n.text\");\nextern char data;\n#define VALUE data";
    let project = program("", head, &[]);
    for value in [1, 2] {
        project.write("data.bin", [value]);
        assert_eq!(project.counts_afresh(), [0, 1, 0]);
        project.start(APP, "").exits(value.into());
    }
}

#[test]
fn a_compile_with_a_further_output_always_runs() {
    for (flags, further) in [
        ("['-g', '-gsplit-dwarf']", "main.c.dwo"),
        ("'-fstack-usage'", "main.c.su"),
        ("'-ftime-trace'", "main.c.json"),
        ("'-fsave-optimization-record'", "main.c.opt.yaml"),
    ] {
        let project = program(&format!("flags = {flags}"), "#define VALUE 0", &[]);
        project.counts();
        assert_eq!(project.counts_afresh(), [0, 1, 0], "{flags}");
        assert!(project.exists(&format!("build/cpu-release/obj/bin.app/src/{further}")), "{flags}");
    }
}

#[test]
fn a_message_with_the_checkouts_path_is_not_replayed_in_another() {
    let project = program("flags = '-fdiagnostics-absolute-paths'", "#warning here\n#define VALUE 0", &[]);
    project.counts();

    let second = project.sharing_checkout();
    second.hipgen("build").ok().says(second.path("src/main.c:1").to_str().unwrap());
}

#[test]
fn a_header_that_changes_during_the_compile_is_not_kept() {
    // The compiler reads `value.h`, and then waits at the pipe while that header changes.
    let project =
        program("", "#include \"value.h\"\n#include \"gate.h\"", &[("src/value.h", "#define VALUE 1")]);
    project.run("mkfifo", "src/gate.h").ok();
    project.hipgen("").ok();

    let mut ninja = project.command(&*NINJA, "").stdout(std::process::Stdio::null()).spawn().unwrap();
    let gate = fs::File::options().write(true).open(project.path("src/gate.h")).unwrap();
    project.write("src/value.h", "#define VALUE 2");
    project.remove("src/gate.h");
    project.write("src/gate.h", "");
    drop(gate);
    assert!(ninja.wait().unwrap().success());

    project.counts_afresh();
    project.start(APP, "").exits(2);
}
