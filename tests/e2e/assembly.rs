//! Assembly sources, and the objects and archives that generators write.

use crate::support::*;

const PRINTS: &str = "#include <stdio.h>\nextern const char text[];\nextern const int number;\n\
    int main(void) { printf(\"%s %d\\n\", text, number); }\n";

#[test]
fn assembly_follows_its_headers_and_the_files_that_it_embeds() {
    let files = [
        ("main.c", PRINTS),
        ("asm/text.s", ".include \"embed.inc\"\n.data\n.globl text\ntext: embed \"data/a b.txt\"\n"),
        ("inc/embed.inc", ".macro embed file\n.incbin \"\\file\"\n.byte 0\n.endm\n"),
        ("data/a b.txt", "one"),
        ("asm/number.S", "#include \"base.h\"\n.data\n.globl number\nnumber: .long BASE + STEP\n"),
        ("inc/base.h", "#define BASE 10\n"),
    ];
    let manifest =
        "bin.a = { sources = ['main.c', 'asm/*'], include = 'inc', defines = 'STEP=1', flags = '-Werror' }";

    // clang assembles, and then GCC.
    for (options, build) in [("", "cpu-release"), ("--accel sm_90 --compiler nvcc", "nvidia-release")] {
        let project = Project::new(manifest, &files);
        project.hipgen(&format!("-B ../out {options}")).ok();
        let printed = || {
            assert!(!project.ninja("-C ../out").ok().stdout.contains("warning"));
            assert_eq!(project.ninja("-C ../out").ok().edges(), [""; 0]);
            project.start(&format!("../out/{build}/bin/a"), "").ok().stdout
        };
        assert_eq!(printed(), "one 11\n");

        project.write("data/a b.txt", "two");
        project.write("inc/base.h", "#define BASE 20\n");
        assert_eq!(printed(), "two 21\n");

        project.replace("inc/embed.inc", ".byte 0", ".byte 33, 0");
        assert_eq!(printed(), "two! 21\n");
    }
}

#[test]
fn generated_objects_and_archives_are_linked_once() {
    let manifest = r#"
        [generate.text]
        command = ["cc", "-c", "${inputs}", "-o", "${outputs}"]
        inputs = ["text.c"]
        output = "text.o"

        [generate.number]
        command = ["sh", "-c", 'cc -c "$0" -o "$1.o" && ar qc "$1" "$1.o"', "${inputs}", "${outputs}"]
        inputs = ["number.c"]
        output = "libnumber.a"

        [lib.both]
        deps = ["text", "number"]

        [bin.direct]
        sources = ["main.c"]
        deps = ["text", "number"]

        [bin.through]
        sources = ["main.c"]
        deps = ["both"]

        [bin.named]
        sources = ["main.c"]
        deps = ["text", "number"]
        link-flags = ["build/cpu-release/gen/text/text.o", "build/cpu-release/gen/number/libnumber.a"]

        [bin.named-through]
        sources = ["main.c"]
        deps = ["both"]
        link-flags = ["build/cpu-release/gen/text/text.o"]
    "#;
    let files = [
        ("main.c", PRINTS),
        ("text.c", "const char text[] = \"one\";"),
        ("number.c", "const int number = 1;"),
    ];
    let project = Project::new(manifest, &files);
    let all_print = |expected: &str| {
        project.build("");
        for program in ["direct", "through", "named", "named-through"] {
            let program = format!("build/cpu-release/bin/{program}");
            assert_eq!(project.start(&program, "").ok().stdout, expected);

            let link = project.ninja(&format!("-t commands -s {program}")).ok().stdout;
            assert!(
                link.matches("text.o").count() <= 1 && link.matches("libnumber.a").count() == 1,
                "{link}"
            );
        }
    };
    all_print("one 1\n");

    project.replace("number.c", "1", "2");
    all_print("one 2\n");
    project.replace("text.c", "one", "two");
    all_print("two 2\n");
}

#[test]
#[ignore = "needs gfortran"]
fn fortran_links_as_the_manual_says() {
    let manual = std::fs::read_to_string(format!("{REPOSITORY}/docs/languages.md")).unwrap();
    let manifest = manual.rsplit("```toml\n").next().unwrap().split("```").next().unwrap();
    let solver = "subroutine solve() bind(c)\nprint '(I0)', 6 * 7\nend subroutine\n";
    let main = "extern \"C\" void solve();\nint main() { solve(); }\n";

    let project = Project::new(manifest, &[("src/solver.f90", solver), ("src/main.cpp", main)]);
    project.build("");
    assert_eq!(project.start("build/cpu-release/bin/app", "").ok().stdout, "42\n");
}
