//! Options, conditions, substitution, profiles and generated files.

use crate::support::*;

const PRINT: &str = "#include <stdio.h>\nint main() { puts(TEXT); }\n";

fn flags(project: &Project, args: &str) -> String {
    project.hipgen(args).ok();
    project.commands()
}

#[test]
fn options_reach_conditions_and_text() {
    let manifest = r#"
[options]
fast = false
sizes = [1, 2]
precision = { default = "double", values = ["single", "double"] }
[[require]]
that = 'not(all(fast, precision = "double"))'
message = "fast needs single precision"
[bin.app]
sources = ["main.c"]
defines = ['TEXT="${options.fast} ${options.sizes} ${platform}-${profile} $${x} $5 " WORD']
when.'precision = "single"'.defines = ['WORD="single"']
when.'not(any(gpu, precision = "single", min_hip = "6.1"))'.defines = ['WORD="double"']
[bin.extra]
if = 'sizes = "8"'
sources = ["main.c"]
defines = ['TEXT=""']
"#;
    let project = Project::new(manifest, &[("main.c", PRINT)]);
    assert_eq!(project.hipgen("run").ok().stdout, "0 1,2 cpu-release ${x} $5 double\n");
    let chosen = "-D fast=ON -D sizes=4,8 -D precision=single";
    assert_eq!(
        project.hipgen(&format!("run app {chosen}")).ok().stdout,
        "1 4,8 cpu-release ${x} $5 single\n"
    );
    project.hipgen("build extra").ok();
    project.hipgen("-D fast=true").exits(1).says("error: fast needs single precision");
    project.hipgen("-D precision=singel").exits(2).says("did you mean `single`?");
    project.hipgen("-D sizes=many").exits(2).says("takes an integer");
}

#[test]
fn layers_apply_in_order() {
    let manifest = r#"
[profile.ci]
inherits = "strict"
opt = 2
flags = ["-D1"]
[defaults]
flags = ["-D2"]
std = "c++14"
[lib.base]
public.flags = ["-D3"]
public.include = ["base"]
[bin.app]
sources = ["main.cpp"]
include = ["."]
deps = ["base"]
flags = ["-D4"]
when.'profile = "strict"' = { flags = ["-D5"], std = "c++20" }
files = [{ match = "*.cpp", flags = ["-D6"] }]
"#;
    let commands = flags(&Project::new(manifest, &[("main.cpp", MAIN), ("base/base.h", "")]), "--profile ci");
    assert!(
        commands.contains("-O2 -g -std=c++20 -I. -Ibase -Wall -Wextra -Werror -D1 -D2 -D3 -D4 -D5 -D6 "),
        "{commands}"
    );
}

#[test]
fn each_profile_sets_both_sides() {
    let project = Project::new("[bin.app]\nsources = [\"main.hip\"]\n", &[("main.hip", MAIN)]);
    let (debug, sanitized) = (" -debug-info-kind=constructor ", " -fsanitize=address,alignment,");
    let marks = [" -O3 ", " -O0 ", " -DNDEBUG ", debug, " -Wall -Wextra -Werror ", sanitized];
    let strict = [marks[0], debug, marks[4]];
    for (profile, host, device) in [
        ("release", &[" -O3 ", " -DNDEBUG "][..], &[" -O3 ", " -DNDEBUG "][..]),
        ("devel", &[" -O3 ", debug], &[" -O3 ", debug]),
        ("strict", &strict, &strict),
        ("hostdebug", &[" -O0 ", debug], &[" -O3 "]),
        ("debug", &[" -O0 ", debug], &[" -O0 ", debug]),
        ("sanitize", &[" -O0 ", debug, sanitized], &[" -O3 "]),
    ] {
        let commands = flags(&project, &format!("--accel gfx90a --profile {profile}"));
        for (is_device, expected) in [(false, host), (true, device)] {
            let mut passes = commands.lines().filter(|command| command.contains(" -cc1 "));
            let pass = passes.find(|pass| pass.contains("-fcuda-is-device") == is_device).unwrap();
            let found: Vec<&str> = marks.into_iter().filter(|mark| pass.contains(mark)).collect();
            assert!(found == expected && pass.contains(" -std=c++17 "), "{profile}: {pass}");
        }
    }
}

#[test]
fn the_strict_debug_and_sanitize_profiles_build_hip() {
    let source = "#include <hip/hip_runtime.h>\n__global__ void kernel(int* out) { *out = 1; }\n\
                  int main(int count, char**) { volatile int* cell = new int[1]; return cell[count]; }\n";
    let manifest = "[matrix]\naccel.gpu = \"gfx90a sm_90\"\nprofile = [\"strict\", \"debug\", \"sanitize\"]\n[bin.app]\nsources = \"main.hip\"\n";
    let project = Project::new(manifest, &[("main.hip", source)]);
    project.build("--all-cells");
    for platform in ["amd", "nvidia"] {
        project
            .start(&format!("build/gpu-{platform}-sanitize/bin/app"), "")
            .exits(1)
            .says("heap-buffer-overflow");
    }
}

#[test]
fn templates_fill_repeat_and_rebuild_nothing_when_their_bytes_stay() {
    let manifest = r#"
[options]
sizes = [2, 3]
unused = 1
[generate.config]
template = "config.h.in"
output = "demo/config.h"
vars = { NAME = "${project.name}", ON = true, OFF = "no", UNUSED = "${options.unused}" }
[generate.blocks]
template = "block.in.c"
each = { A = [1, 10], B = ["${options.sizes}"] }
output = "block_${each.A}_${each.B}.c"
[bin.app]
sources = ["main.c"]
deps = ["config", "blocks"]
"#;
    let config = "#define NAME \"@NAME@\"\n#cmakedefine ON @ON@\n#cmakedefine OFF 1\n#  cmakedefine01 OFF\n";
    let main =
        "#include <demo/config.h>\nint f1_2(), f10_3();\nint main() { return f1_2() + f10_3() + ON + OFF; }";
    let files =
        [("config.h.in", config), ("block.in.c", "int f@A@_@B@() { return @A@ * @B@; }"), ("main.c", main)];
    let project = Project::new(manifest, &files);
    project.hipgen("run").exits(33);
    let header = "build/cpu-release/gen/config/demo/config.h";
    assert_eq!(
        project.read(header),
        "#define NAME \"demo\"\n#define ON 1\n/* #undef OFF */\n#  define OFF 0\n"
    );
    assert_eq!(project.build("-D unused=2"), [header]);
    project.append("config.h.in", "@NAEM@\n");
    project.ninja("").exits(1).says("config.h.in:5:1").says("did you mean `NAME`?");
}

#[test]
fn a_tool_of_the_project_generates_sources() {
    let manifest = r#"
[bin.tool]
sources = ["tool.c"]
[generate.tables]
command = ["${bin.tool}", "${inputs}", "${outputs}"]
inputs = ["number.txt"]
outputs = ["table.c", "table.h"]
[bin.app]
sources = ["main.c"]
deps = ["tables"]
"#;
    let tool = r#"#include <stdio.h>
int main(int count, char** paths) {
    int number;
    if (count != 4 || fscanf(fopen(paths[1], "r"), "%d", &number) != 1) return 1;
    fprintf(fopen(paths[2], "w"), "int table = %d;\n", number);
    fprintf(fopen(paths[3], "w"), "extern int table;\n");
}"#;
    let files = [
        ("tool.c", tool),
        ("number.txt", "7"),
        ("main.c", "#include \"table.h\"\nint main() { return table; }"),
    ];
    let project = Project::new(manifest, &files);
    project.hipgen("run app -B ../out").exits(7);
    project.write("number.txt", "7\n");
    assert_eq!(project.ninja("-C ../out").ok().edges(), ["cpu-release/gen/tables/table.c"]);
    project.write("number.txt", "8");
    let edges = project.ninja("-C ../out").ok().edges();
    assert!(edges.len() == 3 && edges.iter().all(|edge| !edge.contains("main.c")), "{edges:?}");
    project.start("../out/cpu-release/bin/app", "").exits(8);
    project.write("number.txt", "none");
    project.ninja("-C ../out").exits(1).says("failed (exit status: 1)");
    project.ninja("-C ../out").exits(1);
}

#[test]
fn git_describe_stays_current_and_recompiles_only_what_uses_it() {
    let manifest = "[bin.app]\nsources = [\"*.c\"]\nfiles = [{ match = \"main.c\", defines = ['TEXT=\"${git.describe}\"'] }]\n";
    let project = Project::new(manifest, &[("main.c", PRINT), ("other.c", "int other;")]);
    let git = |args: &str| {
        project.tick();
        project.git(args).ok().stdout
    };
    git("init -q");
    git("commit -q --allow-empty -m first");
    project.build("");
    for change in ["tag v1", "commit -q --allow-empty -m second", "checkout -q HEAD~1"] {
        git(change);
        assert_eq!(
            project.ninja("").ok().edges(),
            ["build/cpu-release/bin/app", "build/cpu-release/obj/bin.app/main.c.o"]
        );
        assert_eq!(project.start("build/cpu-release/bin/app", "").stdout, git("describe --tags --always"));
    }
}

#[test]
fn each_makes_a_target_of_every_match() {
    let manifest = "[bin.samples]\neach = { path = \"samples/*/main.c\", N = [1, 2] }\nname = \"${each.dirname}${each.N}\"\n\
                    sources = \"${each.path}\"\ndefines = 'TEXT=\"${each.dir} ${each.stem} ${each.N}\"'\noutput-dir = \"samples\"\n";
    let project = Project::new(manifest, &[("samples/a/main.c", PRINT)]);
    project.build("");
    project.write("samples/b/main.c", PRINT);
    project.ninja("b2").ok();
    assert_eq!(project.start("build/cpu-release/samples/b2", "").stdout, "samples/b main 2\n");
}

#[test]
fn an_empty_pattern_or_a_false_condition_takes_nothing_else_away() {
    let manifest = r#"
options.skip = ""
bin.first = { name = "app", if = "cpu", sources = "main.c", exclude = "${options.skip}" }
bin.app = { if = "gpu", sources = "main.c" }
"#;
    let project = Project::new(manifest, &[("main.c", "int main() { return 5; }")]);
    project.hipgen("run app").exits(5);
    project.replace("hip.toml", "if = \"gpu\"", "if = 'arch = \"sm90\"'");
    project.hipgen("").exits(1).says("`sm90` is not a GPU architecture");
}

#[test]
fn generated_files_can_be_included_and_precompiled() {
    let manifest = r#"
defaults.pch = "first.h"
generate.table = { template = "table.in", output = "table.cpp" }
generate.first = { template = "first.in", output = "first.h" }
lib.headers.public.deps = "first"
bin.app = { sources = "main.cpp", deps = ["table", "headers"], exclude = "table.cpp" }
"#;
    let main = "#include \"table.cpp\"\nint main() { return table + first; }";
    let files = [("table.in", "int table = 1;"), ("first.in", "const int first = 2;"), ("main.cpp", main)];
    Project::new(manifest, &files).hipgen("run").exits(3);
}

#[test]
fn own_system_folders_come_first_and_another_projects_link_flags_arrive() {
    let manifest = r#"
dependencies = { theirs.include = "theirs", other.path = "other" }
bin.app = { sources = "main.c", system-include = "own", deps = ["theirs", "other"] }
"#;
    let other = "project.name = \"other\"\ndefaults.link-flags = \"-Wl,--wrap=two\"\nlib.other.sources = \"wrap.c\"\n";
    let files = [
        ("own/one.h", "#define ONE 1"),
        ("theirs/one.h", "#error"),
        ("other/hip.toml", other),
        ("other/wrap.c", "int __wrap_two(void) { return 2; }"),
        ("main.c", "#include <one.h>\nint two(void);\nint main() { return ONE + two(); }"),
    ];
    Project::new(manifest, &files).hipgen("run").exits(3);
}
