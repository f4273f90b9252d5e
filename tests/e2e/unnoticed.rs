//! Changes that no file's date shows.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

const APP: &str = "build/cpu-release/bin/app";

/// Asserts that `ninja` alone takes the program's exit status from 1 to 2 across the change.
#[track_caller]
fn is_noticed(project: &Project, change: impl FnOnce()) {
    project.build("");
    project.start(APP, "").exits(1);

    change();
    project.ninja("").ok();
    project.start(APP, "").exits(2);
    assert_eq!(project.ninja("").ok().stdout, "ninja: no work to do.\n");
}

fn link(project: &Project, path: &str, target: &str) {
    project.tick();
    fs::remove_file(project.path(path)).ok();
    symlink(target, project.path(path)).unwrap();
}

fn returns_n(header: &str) -> String {
    format!("#include \"{header}\"\nint main() {{ return N; }}\n")
}

#[test]
fn a_file_leaves_a_generators_inputs() {
    let manifest = "generate.g = { command = ['sh', 'g.sh', '${outputs}'], inputs = 'data/*', output = 'n.h' }\n\
                    bin.app = { sources = 'main.c', deps = 'g' }";
    let script = "echo \"#define N (3 - $(ls data | wc -l))\" > $1";
    let files = [("g.sh", script), ("data/a", ""), ("data/b", ""), ("main.c", &returns_n("n.h"))];
    let project = Project::new(manifest, &files);
    is_noticed(&project, || project.remove("data/b"));
}

#[test]
fn a_library_goes_that_hid_an_older_one() {
    // A linker takes a script for a library, and this one names the function that `main` calls.
    let main =
        "int one() { return 1; }\nint two() { return 2; }\nint chosen();\nint main() { return chosen(); }";
    let files = [("b/libv.a", "chosen = two;"), ("a/libv.a", "chosen = one;"), ("main.c", main)];
    let project = Project::new("bin.app = { sources = 'main.c', libs = 'v', lib-dirs = ['a', 'b'] }", &files);
    is_noticed(&project, || project.remove("a/libv.a"));
}

#[test]
fn a_script_changes_that_the_linker_searches_for() {
    let main =
        "int one() { return 1; }\nint two() { return 2; }\nint chosen();\nint main() { return chosen(); }";
    let manifest = "bin.app = { sources = 'main.c', lib-dirs = 'ld', link-flags = ['-T', 'choice.ld'] }";
    let script = |name: &str| format!("SECTIONS {{ chosen = {name}; }} INSERT AFTER .text;");
    let project = Project::new(manifest, &[("ld/choice.ld", &script("one")), ("main.c", main)]);
    is_noticed(&project, || project.write("ld/choice.ld", script("two")));
}

#[test]
fn a_header_changes_in_a_system_folder_of_any_spelling() {
    for flag in ["-Wp,-isystem,outside", "--include-directory-after=outside"] {
        let manifest = format!("bin.app = {{ sources = 'main.c', flags = '{flag}' }}");
        let project =
            Project::new(&manifest, &[("outside/n.h", "#define N 1"), ("main.c", &returns_n("n.h"))]);
        is_noticed(&project, || project.write("outside/n.h", "#define N 2"));
    }
}

#[test]
fn a_new_header_appears_beside_its_includer() {
    for folder in ["src/", ""] {
        let manifest = format!("bin.app = {{ sources = '{folder}main.c', include = 'include' }}");
        let project = Project::new(&manifest, &[("include/n.h", "#define N 1")]);
        project.write(&format!("{folder}main.c"), returns_n("detail/d.h"));
        project.write(&format!("{folder}detail/d.h"), "#include \"n.h\"");
        is_noticed(&project, || project.write(&format!("{folder}detail/n.h"), "#define N 2"));
    }
}

#[test]
fn a_linked_header_is_pointed_at_an_older_file() {
    let files = [("src/1.h", "#define N 1"), ("src/2.h", "#define N 2"), ("src/main.c", &returns_n("n.h"))];
    let project = Project::new("bin.app.sources = 'src/main.c'", &files);
    link(&project, "src/n.h", "1.h");
    is_noticed(&project, || link(&project, "src/n.h", "2.h"));
}

#[test]
fn a_linked_source_is_pointed_at_an_older_file() {
    let files = [("all/1.c", "int main() { return 1; }"), ("all/2.c", "int main() { return 2; }")];
    let project = Project::new("bin.app.sources = 'main.c'", &files);
    link(&project, "main.c", "all/1.c");
    is_noticed(&project, || link(&project, "main.c", "all/2.c"));
}

#[test]
fn a_link_on_the_way_to_an_include_folder_is_pointed_elsewhere() {
    let files = [
        ("vendor/1/include/n.h", "#define N 1"),
        ("vendor/2/include/n.h", "#define N 2"),
        ("src/main.c", &returns_n("n.h")),
    ];
    let project =
        Project::new("bin.app = { sources = 'src/main.c', include = 'vendor/now/include' }", &files);
    link(&project, "vendor/now", "1");
    is_noticed(&project, || link(&project, "vendor/now", "2"));
}

#[test]
fn an_input_from_the_future_stops_nothing_and_hides_no_edit() {
    let manifest = "bin.app = { sources = 'src/*.c', defines = 'N=1' }";
    let project = Project::new(manifest, &[("src/main.c", "int main() { return N; }")]);
    project.run("touch", "-d '+1 hour' src").ok();
    project.hipgen("").ok().says("warning: `src` is dated").says("in the future");
    project.ninja("").ok();
    project.ninja("").ok().says("no work to do");

    project.replace("hip.toml", "N=1", "N=2");
    project.ninja("").ok();
    project.start(APP, "").exits(2);

    project.run("touch", "src").ok();
    project.ninja("").ok();
    assert_eq!(project.ninja("").ok().stdout, "ninja: no work to do.\n");
}

#[test]
fn the_project_is_moved() {
    let project = Project::new("bin.app.sources = 'main.c'", &[("main.c", MAIN)]);
    project.build("");

    let moved = Project::empty();
    fs::rename(&project.root, &moved.root).unwrap();
    assert_eq!(moved.ninja("").ok().edges(), [""; 0]);
    assert_eq!(moved.json("compile_commands.json")[0]["directory"], moved.root.to_str().unwrap());
}

#[test]
fn hipgen_is_moved() {
    let project = Project::new("bin.app.sources = 'main.c'", &[("main.c", MAIN), ("../old/.keep", "")]);
    project.run("cp", &format!("{HIPGEN:?} ../old/hipgen")).ok();
    project.run(project.path("../old/hipgen"), "").ok();

    fs::rename(project.path("../old"), project.path("../new")).unwrap();
    let path = format!("{}:/usr/bin:/bin", project.path("../new").display());
    let project = project.env("PATH", path);
    project.ninja("").ok();
    project.start(APP, "").ok();
    assert!(project.read("build.ninja").contains("/new/hipgen"));
}
