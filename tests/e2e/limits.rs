//! What is refused for its size. Each run has too little memory to do the work and fail afterwards.

use std::os::unix::fs::symlink;

use itertools::Itertools;

use crate::errors::project;
use crate::support::*;

const EXPANDS: &str = "the manifest expands to more than 100 MiB";

#[track_caller]
fn refuses(project: Project, message: &str) {
    refuses_with(project, "", message);
}

#[track_caller]
fn refuses_with(project: Project, args: &str, message: &str) {
    // Fetching needs more than is allowed below.
    std::sync::LazyLock::force(&NINJA);
    let run = project.run("sh", &format!("-c 'ulimit -d 300000 && exec \"$0\" {args}' '{HIPGEN}'")).exits(1);
    assert_eq!(run.stderr.lines().next().unwrap(), format!("error: {message}"));
    assert!(run.stderr.contains("help: ") && run.stderr.len() < 2000, "{}", run.stderr);
}

fn list(count: usize) -> String {
    format!("[{}]", (0..count).map(|number| format!("'n{number}'")).join(","))
}

/// A table of 10,000 targets.
fn many(section: &str) -> String {
    format!(
        "[{section}]\nname = '{}${{each.a}}${{each.b}}'\neach = {{ a = {1}, b = {1} }}\n",
        &section[4..],
        list(100)
    )
}

#[test]
fn the_manifests_size() {
    refuses(project(&"# a comment\n".repeat(400_000)), "`hip.toml` is larger than 4 MiB");
}

#[test]
fn nesting() {
    for depth in [40, 100_000] {
        let too_deep = "the manifest nests deeper than 32";
        refuses(project(&format!("options.x = {}{}", "[".repeat(depth), "]".repeat(depth))), too_deep);
        refuses(project(&format!("[lib.a{}]", ".when.cpu".repeat(depth / 2))), too_deep);
        let condition = format!("lib.a.if = '{}cpu{}'", "not(".repeat(depth), ")".repeat(depth));
        refuses(project(&condition), "this condition nests deeper than 32");
    }
    let chain = (0..40).map(|at| format!("profile.p{at}.inherits = 'p{}'\n", at + 1)).join("");
    refuses(project(&format!("{chain}matrix.profile = 'p0'")), "profiles inherit deeper than 32");
}

#[test]
fn matrix_cells() {
    let axes = (0..70).map(|at| format!("options.o{at} = true\nmatrix.options.o{at} = [true, false]\n"));
    refuses(project(&axes.collect::<String>()), "the matrix has more than 4096 cells");
    let heavy = format!("options = {{ n = '', long = {} }}\nmatrix.options.n = {}", list(20_000), list(4000));
    refuses(project(&heavy), EXPANDS);
}

#[test]
fn each_products_and_targets() {
    let axes = (0..70).map(|at| format!("lib.a.each.k{at} = [1, 2]\n")).join("");
    refuses(project(&format!("lib.a.name = 'a'\n{axes}")), "this `each` has more than 20000 combinations");
    let tables = (0..11).map(|at| many(&format!("lib.t{at}"))).join("");
    refuses(project(&tables), "the manifest makes more than 100000 targets");
}

#[test]
fn targets_that_are_written_out() {
    let tables = (0..250_000).map(|at| format!("[lib.l{at}]\n")).join("");
    refuses(project(&tables), "the manifest makes more than 100000 targets");
}

#[test]
fn sources_that_every_cell_gets() {
    let cells =
        project(&format!("options.n = ''\nmatrix.options.n = {}\nlib.a.sources = 'src/*.c'", list(4000)));
    (0..2000).for_each(|at| std::fs::write(cells.path(&format!("src/{at}.c")), "").unwrap());
    refuses_with(cells, "--all-cells", "the 4000 selected builds expand to more than 200 MiB");
}

#[test]
fn lists_and_text_that_substitution_repeats() {
    let repeats = "'${options.long}',".repeat(10_000);
    refuses(project(&format!("options.long = {}\nlib.a.flags = [{repeats}]", list(10_000))), EXPANDS);
    refuses(project(&format!("options.long = {}\nlib.a.deps = [{repeats}]", list(10_000))), EXPANDS);
    let (long, text) = ("x".repeat(100_000), "${options.long}".repeat(100_000));
    refuses(project(&format!("options.long = '{long}'\nlib.a.flags = ['{text}']")), EXPANDS);
    refuses(
        project(&format!("lib.a = {{ name = 'a', each = {{ a = '{long}', b = {} }} }}", list(20_000))),
        EXPANDS,
    );
}

#[test]
fn settings_that_every_target_gets() {
    let flags = list(20_000);
    refuses(project(&format!("defaults.flags = {flags}\n{}", many("lib.a"))), EXPANDS);
    refuses(project(&format!("profile.release.flags = {flags}\n{}", many("lib.a"))), EXPANDS);
    refuses(project(&format!("lib.base.public.flags = {flags}\n{}deps = 'base'", many("lib.a"))), EXPANDS);
}

#[test]
fn sources_that_every_target_gets() {
    let generator = format!("[generate.g]\ntemplate = 'src/main.c'\neach.n = {}\n", list(10_000));
    refuses(project(&format!("{generator}output = '${{each.n}}.c'\n{}deps = 'g'", many("lib.a"))), EXPANDS);

    let globbed = project(&format!("{}sources = 'src/*.c'", many("lib.a")));
    (0..1000).for_each(|at| std::fs::write(globbed.path(&format!("src/{at}.c")), "").unwrap());
    refuses(globbed, EXPANDS);
}

#[test]
fn globs() {
    let nested = format!("lib.a.sources = '{}a{}'", "{".repeat(50_000), ",b}".repeat(50_000));
    refuses(project(&nested), "this glob is longer than 1024 bytes");

    // Each folder has two links to the next, so there are 2^20 ways to the last.
    let forking = project("lib.a.sources = '0/**/*.c'");
    for at in 0..20 {
        std::fs::create_dir(forking.path(&at.to_string())).unwrap();
        for name in ["left", "right"] {
            symlink(format!("../{}", at + 1), forking.path(&format!("{at}/{name}"))).unwrap();
        }
    }
    refuses(forking, "this glob follows more than 4096 links to folders");
}

#[test]
fn ten_thousand_targets_in_a_chain_or_a_diamond_are_accepted() {
    for width in [1, 10] {
        let below = |at: usize| {
            (at / width).checked_sub(1).into_iter().flat_map(|row| row * width..(row + 1) * width)
        };
        let table =
            |at| format!("lib.l{at}.public.deps = [{}]\n", below(at).map(|it| format!("'l{it}'")).join(","));
        let tables = (0..10_000).map(table).join("");
        let project = project(&format!(
            "{tables}lib.l0.sources = 'src/main.c'\nbin.app.sources = 'a.c'\nbin.app.deps = 'l9999'"
        ));
        project.write("a.c", "");
        project.hipgen("run").ok();
    }
}
