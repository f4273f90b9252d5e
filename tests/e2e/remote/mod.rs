//! Passes on real servers, which see neither the store nor the project.

mod faults;
mod servers;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::support::{AMD, MAIN, NVIDIA, Project, Run};
use servers::{Kind, Server};

const WARNING: &str = "warning: the remote server";

const PROGRAM: &str = "[bin.app]\nsources = [\"src/*.c*\"]\n";

fn store(project: &Project) -> PathBuf {
    project.hipgen("").ok();
    let header = project.read("build.ninja");
    let record = header.lines().nth(1).unwrap().split_once(": ").unwrap().1;
    serde_json::from_str::<serde_json::Value>(record).unwrap()["machine"]["store"].as_str().unwrap().into()
}

fn serve(kind: Kind, project: &Project) -> Server {
    Server::start(kind, &[store(project), project.root.clone()])
}

/// A build in which the server has to run every pass that can be sent.
fn build_on(server: &Server, project: &Project, args: &str) -> Run {
    let args = format!("build --no-cache --remote {} {args}", server.url);
    Run::of(project.command(crate::support::HIPGEN, &args).env("HIPGEN_REMOTE_FALLBACK", "false"))
}

/// Removes the objects and programs under a folder, and returns their digests.
fn take_outputs(project: &Project, folder: &str) -> BTreeMap<PathBuf, String> {
    let mut outputs = BTreeMap::new();
    for entry in WalkDir::new(project.path(folder)).into_iter().map(Result::unwrap) {
        let path = entry.relative_path();
        if entry.file_type().is_file()
            && path.iter().nth(1).is_some_and(|part| part == "obj" || part == "bin")
        {
            outputs.insert(path.to_owned(), blake3::hash(&fs::read(entry.path()).unwrap()).to_string());
            fs::remove_file(entry.path()).unwrap();
        }
    }
    assert!(!outputs.is_empty());
    outputs
}

/// Returns how many actions the server ran.
#[track_caller]
fn assert_builds_alike(server: &Server, project: &Project, args: &str, folder: &str) -> usize {
    project.hipgen(&format!("build --no-cache {args}")).ok();
    let local = take_outputs(project, folder);
    build_on(server, project, args).ok();
    assert_eq!(take_outputs(project, folder), local);
    server.take_count()
}

fn gpu_project(keys: &str) -> Project {
    let kernel = |name: &str| {
        format!(
            "#include \"common.h\"\n__global__ void {name}(float* x) {{ assert(x); *x = twice(sinf(*x)); }}\n"
        )
    };
    let common = "#pragma once\n#include <hip/hip_runtime.h>\n#include <cassert>\n\
                  __device__ inline float twice(float x) { assert(x == x); return 2 * x; }\n";
    Project::new(
        &format!("[bin.app]\nsources = [\"src/*.hip\", \"src/main.cpp\"]\n{keys}"),
        &[
            ("src/a.hip", &kernel("a")),
            ("src/b.hip", &kernel("b")),
            ("src/common.h", common),
            ("src/main.cpp", MAIN),
        ],
    )
}

#[test]
#[ignore = "needs buildbox-casd"]
fn both_platforms_come_back_byte_for_byte() {
    let project = gpu_project("pch = \"src/common.h\"\n");
    let server = serve(Kind::Buildbox, &project);
    let accel = format!("--accel '{AMD} {NVIDIA}'");
    // For each platform, two passes for each of two sources, and one for C++.
    assert_eq!(assert_builds_alike(&server, &project, &accel, "build"), 10);

    // The depfiles came back too.
    build_on(&server, &project, "").ok();
    assert!(project.ninja("").ok().edges().is_empty());
    project.append("src/common.h", "#error changed\n");
    project.ninja("").exits(1).says("error: changed");
}

#[test]
#[ignore = "needs justbuild"]
fn debug_information_and_relocatable_code_come_back_byte_for_byte() {
    let project = gpu_project("\n[bin.app.when.amd]\nrdc = true\n");
    let server = serve(Kind::Justbuild, &project);
    let args = format!("--accel '{AMD} {NVIDIA}' --profile debug -B ../out");
    assert_eq!(assert_builds_alike(&server, &project, &args, "../out"), 10);
}

#[test]
#[ignore = "needs justbuild"]
fn cuda_passes_come_back_alike() {
    let project =
        Project::new("lib.k.sources = 'k.cu'", &[("k.cu", "__global__ void k(float* x) { *x = 1; }\n")]);
    let server = serve(Kind::Justbuild, &project);
    assert_eq!(assert_builds_alike(&server, &project, &format!("--accel {NVIDIA}"), "build"), 2);
}

#[test]
#[ignore = "needs justbuild"]
fn a_worker_finds_what_this_machine_would() {
    let twin = "#pragma once\n#include \"value.h\"\n";
    let project = Project::new(
        &format!("{PROGRAM}include = [\"first\", \"linked\"]\n"),
        &[
            (
                "src/main.cpp",
                "#include \"one/twin.h\"\n#include \"two/twin.h\"\nint main() { return ONE + TWO; }\n",
            ),
            ("src/one/twin.h", twin),
            ("src/two/twin.h", twin),
            ("src/one/value.h", "#define ONE 1\n"),
            ("src/two/value.h", "#define TWO 2\n"),
            // The C library's own headers find this one.
            ("first/features.h", "#include_next <features.h>\n#define HIDES 1\n"),
            ("src/hiding.c", "#include <stdio.h>\nint hides = HIDES;\n"),
            ("src/probe.c", "#if __has_include(<only asked.h>)\nint found = 1;\n#endif\n"),
            ("first/only asked.h", ""),
            ("src/computed.c", "#define NAME <deep.h>\n#include NAME\n"),
            ("src/through-link.c", "#include <deep.h>\n"),
            ("far/away/deep.h", "#include \"../beside.h\"\n"),
            ("far/beside.h", "static const char* __attribute__((used)) name = __FILE__;\n"),
            ("src/clock.c", "int length = sizeof __TIME__;\n"),
            ("src/assembly.c", "__asm__(\".incbin \\\"far/beside.h\\\"\");\n"),
        ],
    );
    std::os::unix::fs::symlink("far/away", project.path("linked")).unwrap();
    let server = serve(Kind::Justbuild, &project);
    // The last two sources are compiled here.
    assert_eq!(assert_builds_alike(&server, &project, "", "build"), 5);

    // A warning is shown as it would be here, and so is an error, which is no fault of the server's.
    project.write("src/probe.c", "#define NULL 1\n#include <stddef.h>\n#define NULL 2\n");
    let note = format!("{}/payloads/llvm", store(&project).display());
    build_on(&server, &project, "").ok().says("'NULL' macro redefined").says(&note);
    project.write("src/probe.c", "int broken(\n");
    let run = project.hipgen(&format!("build --remote {}", server.url)).exits(1);
    assert_eq!(run.stderr.matches("error: expected parameter declarator").count(), 1, "{}", run.stderr);
    assert!(!run.stderr.contains(WARNING), "{}", run.stderr);
    build_on(&server, &project, "").exits(1).says("src/probe.c:1:").says("failed on the worker");
}

#[test]
#[ignore = "needs buildbox-casd"]
fn the_action_cache_serves_another_checkout_with_another_store() {
    let source = "#include <vector>\n\
                  int main(int count, char**) { return std::vector<int>(1)[count - 1]; }\n";
    // The library's assertions name its headers.
    let project =
        Project::new(&format!("{PROGRAM}defines = [\"_GLIBCXX_ASSERTIONS\"]\n"), &[("src/main.cpp", source)]);
    let server = serve(Kind::Buildbox, &project);
    build_on(&server, &project, "").ok();
    assert_eq!(server.take_count(), 1);

    let other = project.checkout();
    let other_store = other.root.with_file_name("a colleague's store");
    fs::create_dir_all(other_store.join("downloads")).unwrap();
    for download in fs::read_dir(store(&project).join("downloads")).unwrap().map(Result::unwrap) {
        std::os::unix::fs::symlink(download.path(), other_store.join("downloads").join(download.file_name()))
            .unwrap();
    }
    let other = other.env("HIPGEN_HOME", &other_store);
    assert_eq!(assert_builds_alike(&server, &other, "", "build"), 0);

    // What the server made is in the built-in cache from then on.
    let other = other.env("HIPGEN_REMOTE", &server.url);
    other.build("");
    take_outputs(&other, "build");
    other.build("");
    let stats: serde_json::Value =
        serde_json::from_str(&other.hipgen("cache stats --format json").ok().stdout).unwrap();
    assert_eq!((&stats["remote"], &stats["hits"]), (&1.into(), &1.into()));
}

#[test]
#[ignore = "needs justbuild"]
fn tls_checks_both_ends() {
    let project = Project::new(PROGRAM, &[("src/main.c", MAIN)]);
    let server = serve(Kind::JustbuildWithTls, &project);
    let project = project.env("HIPGEN_REMOTE_IDENTITY", server.file("client.pem"));
    build_on(&server, &project, "").exits(1).says("invalid peer certificate");

    let project = project.env("SSL_CERT_FILE", server.file("ca.pem"));
    assert_eq!(assert_builds_alike(&server, &project, "", "build"), 1);
}

#[test]
#[ignore = "needs justbuild"]
fn a_failing_slow_or_dying_worker_leaves_the_pass_to_this_machine() {
    let project =
        Project::new(PROGRAM, &[("src/main.c", MAIN), ("src/a.c", "int a;\n"), ("src/b.c", "int b;\n")]);
    let server = serve(Kind::Justbuild, &project);
    let project = project.env("HIPGEN_REMOTE", &server.url);
    let check = |project: &Project, cause: &str| {
        let run = project.hipgen("build --no-cache").ok().says(cause);
        assert_eq!(run.stderr.matches(WARNING).count(), 1, "{}", run.stderr);
        project.start("build/cpu-release/bin/app", "").ok();
        take_outputs(project, "build");
    };

    server.before_each_action("echo 'error: no space left' >&2; exit 1");
    check(&project, "error: no space left");

    server.before_each_action("while kill -0 $server; do sleep 1; done; exit 1");
    let project = project.env("HIPGEN_REMOTE_TIMEOUT", "2");
    check(&project, "more than the 2 s of `remote-timeout`");

    server.before_each_action("kill -9 $server; exit 1");
    check(&project.env("HIPGEN_REMOTE_TIMEOUT", "600"), "Connection refused");
}

#[test]
#[ignore = "needs justbuild"]
fn two_hundred_passes_run_at_once() {
    const PASSES: usize = 200;
    let project = Project::new("[lib.many]\nsources = [\"src/*.c\"]\n", &[]);
    fs::create_dir(project.path("src")).unwrap();
    for number in 0..PASSES {
        fs::write(project.path(&format!("src/{number}.c")), format!("int value{number};\n")).unwrap();
    }

    // It stands for the compiler, and sleeps until all are there, or for five minutes.
    let server = serve(Kind::Justbuild, &project);
    server.before_each_action(&format!(
        "[ $(wc -l <$home/actions) -lt {PASSES} ] || touch $home/all\n\
         for _ in $(seq 100); do [ -e $home/all ] || sleep 3; done\n\
         [ -e $home/all ] || exit\n\
         read -r words <.hipgen-remote/pass.sh; output=${{words##* }}\n\
         : >$output; echo pass: >$output.d; exit 0"
    ));
    let project = project.env("HIPGEN_TIMEOUT", "300");
    build_on(&server, &project, "").ok();
    assert_eq!(server.take_count(), PASSES);
}
