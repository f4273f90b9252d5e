//! `git` and `url` dependencies, from repositories and archives that the tests make.

use std::io::{Cursor, Write};

use sha2::{Digest, Sha256};

use crate::support::*;

const LIBRARY: &str = r#"
    [project]
    name = "kernels"
    [options]
    scale = 1
    [lib.kernels]
    sources = ["src/*.c"]
    defines = ["SCALE=${options.scale}"]
    [test.own]
    sources = ["test.c"]
    deps = ["kernels"]
"#;
const APP: &str = "[bin.app]\nsources = [\"main.c\"]\ndeps = [\"kernels\"]\n";

/// A program whose exit status is what the library `kernels` gives.
fn user(entry: &str) -> Project {
    let main = "int value(void);\nint main(void) { return value(); }\n";
    Project::new(&format!("[dependencies]\nkernels = {entry}\n{APP}"), &[("main.c", main)])
}

/// Writes the files into the repository `../NAME`, and returns the new commit.
fn commit(project: &Project, name: &str, files: &[(&str, &str)]) -> String {
    files.iter().for_each(|(path, text)| project.write(&format!("../{name}/{path}"), text));
    for command in ["init -q -b main", "add -A", "commit -qm change"] {
        project.git(&format!("-C ../{name} {command}")).ok();
    }
    project.git(&format!("-C ../{name} rev-parse HEAD")).ok().stdout.trim().to_owned()
}

/// Each is a commit of its own, since all tests share the store.
fn commit_library(project: &Project, value: u8) -> String {
    let source = format!(
        "// {}\nconst char* file = __FILE__;\nint value(void) {{ return {value} * SCALE; }}\n",
        project.root.display()
    );
    let test = "int value(void);\nint main(void) { return !value(); }\n";
    commit(project, "kernels", &[("hip.toml", LIBRARY), ("src/value.c", &source), ("test.c", test)])
}

fn forget(project: &Project, commit: &str) {
    let payloads = project.payload("cpu-release", "llvm").parent().unwrap().to_owned();
    std::fs::remove_dir_all(payloads.join(format!("git-{commit}"))).unwrap();
}

#[test]
fn a_branch_stays_locked_until_it_is_updated() {
    let project = user(r#"{ git = "../kernels", branch = "main", options = { scale = 2 } }"#);
    let first = commit_library(&project, 3);

    project.hipgen("--locked").exits(1).says("hip.lock");
    project.hipgen("run").exits(6).says("Fetching kernels: branch main of ../kernels");
    assert!(project.read("hip.lock").contains(&format!("reference = \"branch main\"\ncommit = \"{first}\"")));
    assert!(project.ninja("").ok().edges().is_empty());

    // The locked commit is fetched again, though the branch has moved.
    let second = commit_library(&project, 4);
    forget(&project, &first);
    project.hipgen("run --locked").exits(6);

    project.hipgen("update kernels").ok().says(&format!("Updated kernels {first:.7} to {second:.7}"));
    project.ninja("").ok();
    project.start("build/cpu-release/bin/app", "").exits(8);

    project.hipgen("run -D kernels.scale=5").exits(20);
    project.hipgen("-D kernels.scael=5").exits(2).says("did you mean `scale`?");
    project.hipgen("test -p kernels own").ok().says("1 passed");
    project.hipgen("store list").ok().says(&format!("git-{second}"));
}

#[test]
fn a_mirror_serves_another_checkout_the_same_program() {
    let project = user(r#"{ git = "../kernels", tag = "v1" }"#);
    let commit = commit_library(&project, 3);
    project.git("-C ../kernels tag -a v1 -m one").ok();
    // A compiler of the machine's, so that the mirror needs no toolchain.
    let own = "\n[toolchain]\nhost-compiler = \"g++\"\n";
    project.append("hip.toml", own);
    project.hipgen("run").exits(3);
    project.hipgen("fetch --into ../mirror").ok();

    // Beside this one there is no repository.
    let other = project.checkout();
    let store = other.path("../store");
    let other = other.env("HIPGEN_HOME", store);
    other.hipgen("--locked --offline").exits(1).says("under `--offline`");

    let other = other.env("HIPGEN_CONDA_MIRROR", project.path("../mirror"));
    other.replace("hip.lock", "contents = \"", "contents = \"0");
    other.hipgen("--locked --offline").exits(1).says("are not those that hip.lock vouches for");
    other.replace("hip.lock", "contents = \"0", "contents = \"");

    other.hipgen("run --locked --offline").exits(3);
    assert!(other.exists(&format!("../store/payloads/git-{commit}")));
    assert_eq!(other.bytes("build/cpu-release/bin/app"), project.bytes("build/cpu-release/bin/app"));
}

#[test]
fn submodules_come_too_and_nothing_of_the_users_runs() {
    let project = Project::new(APP, &[("main.c", "#include <inner/n.h>\nint main(void) { return N; }\n")]);
    commit(
        &project,
        "inner",
        &[("n.h", "#define N 7\n"), (".gitattributes", "* export-ignore filter=mark\n")],
    );
    commit(&project, "outer", &[("lib/name", &project.root.display().to_string())]);
    project.git("-C ../outer -c protocol.file.allow=always submodule add ../inner lib/include/inner").ok();
    let rev = commit(&project, "outer", &[]);
    project.append("hip.toml", &format!("[dependencies.kernels]\ngit = \"../outer\"\nrev = \"{rev:.8}\"\nsubdir = \"lib\"\ninclude = [\"include\"]\n"));

    let mark = format!("touch {}", project.path("ran").display());
    project.script("../hooks/reference-transaction", &mark);
    let hooks = project.path("../hooks");
    project.write(
        "../gitconfig",
        format!("[core]\nhooksPath = {}\n[filter \"mark\"]\nsmudge = {mark}\n", hooks.display()),
    );
    let config = project.path("../gitconfig");
    let project = project.env("GIT_CONFIG_GLOBAL", config);

    project.hipgen("run").exits(7);
    assert!(!project.exists("ran"));
}

#[test]
fn credentials_reach_git_and_no_lock_or_message() {
    let project = user(r#"{ git = "http://me:secret@127.0.0.1:1/kernels", tag = "v1" }"#);
    commit_library(&project, 3);
    let folder = project.root.parent().unwrap().display();
    project
        .write("../gitconfig", format!("[url \"{folder}/\"]\ninsteadOf = http://me:secret@127.0.0.1:1/\n"));
    let config = project.path("../gitconfig");
    let project = project.env("GIT_CONFIG_GLOBAL", config);

    let failed = project.hipgen("").exits(1).says("cannot fetch tag v1 of http://127.0.0.1:1/kernels");
    project.git("-C ../kernels tag v1").ok();
    let passed = project.hipgen("").ok();

    // An excerpt of the entry's line.
    project.replace("hip.toml", "\"v1\"", "\"v1\", options = { size = 1 }");
    let refused = project.hipgen("").exits(1).says("http://*********@127.0.0.1:1/kernels");
    for text in
        [failed.stderr, passed.stderr, refused.stderr, project.read("hip.lock"), project.read("build.ninja")]
    {
        assert!(!text.contains("secret"), "{text}");
    }
}

#[test]
fn two_users_share_a_dependency_or_are_both_named() {
    let project = user(r#"{ git = "../kernels", tag = "v1", options = { scale = 2 } }"#);
    commit_library(&project, 3);
    project.git("-C ../kernels tag v1").ok();
    commit_library(&project, 4);
    project.git("-C ../kernels tag v2").ok();

    let solver = "[project]\nname = \"solver\"\n[lib.solver]\npublic.deps = [\"kernels\"]\n\
        [dependencies]\nkernels = { git = \"../kernels\", tag = \"v1\" }\n";
    project.write("../solver/hip.toml", solver);
    project.replace("hip.toml", "[dependencies]\n", "[dependencies]\nsolver.path = \"../solver\"\n");
    project.replace("hip.toml", "deps = [", "deps = [\"solver\", ");
    project.hipgen("run").exits(6);
    assert_eq!(project.read("hip.lock").matches("[[git]]").count(), 1);

    project.replace("../solver/hip.toml", "\"v1\"", "\"v1\", options = { scale = 3 }");
    project.hipgen("").exits(1).says("`demo` and `solver` set option `scale` of `kernels` differently");
    project.hipgen("-D kernels.scale=3").ok();

    project.replace("../solver/hip.toml", "v1", "v2");
    let run = project.hipgen("").exits(1).says("`demo` and `solver` need different versions of `kernels`");
    run.says("`demo` takes tag v1 of ../kernels").says("`solver` takes tag v2 of ../kernels");
}

#[test]
fn an_archive_is_checked_by_its_hash() {
    let project = Project::new(APP, &[("main.c", "#include <n.h>\nint main(void) { return N + MORE; }\n")]);
    project.write("../tiles-1.0/include/n.h", format!("// {}\n#define N 7\n", project.root.display()));
    project.run("tar", "-C .. -czf ../tiles.tar.gz tiles-1.0").ok();

    let (url, wrong) = (project.root.with_file_name("tiles.tar.gz"), "0".repeat(64));
    let entry = format!(
        "url = {url:?}\nsha256 = \"{wrong}\"\ninclude = [\"include\"]\nwhen.cpu.flags = [\"-DMORE=2\"]\n"
    );
    project.append("hip.toml", &format!("[dependencies.kernels]\n{entry}"));
    project.hipgen("").exits(1).says("its sha256 is");

    project.replace("hip.toml", &wrong, &hex::encode(Sha256::digest(project.bytes("../tiles.tar.gz"))));
    project.hipgen("run").exits(9);
    assert!(!project.read("hip.lock").contains("[[git]]"));
}

#[test]
fn a_zip_archive_serves_too_and_stays_in_its_folder() {
    let project = Project::new(APP, &[("main.c", "#include <n.h>\nint main(void) { return N; }\n")]);
    let manifest = project.read("hip.toml");
    let name_archive_of = |member: &str| {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file(member, zip::write::SimpleFileOptions::default()).unwrap();
        writeln!(archive, "// {}\n#define N 7", project.root.display()).unwrap();
        let bytes = archive.finish().unwrap().into_inner();

        let (url, hash) = (project.root.with_file_name("tiles.zip"), hex::encode(Sha256::digest(&bytes)));
        project.write("../tiles.zip", bytes);
        let entry = format!("url = {url:?}\nsha256 = \"{hash}\"\ninclude = [\"include\"]\n");
        project.write("hip.toml", format!("{manifest}[dependencies.kernels]\n{entry}"));
    };

    name_archive_of("tiles-1.0/include/n.h");
    project.hipgen("run").exits(7);
    name_archive_of("../n.h");
    project.hipgen("").exits(1).says("`../n.h` leads out of the archive's folder");
}

#[test]
fn a_wrong_entry_says_what_is_wrong() {
    for (entry, message) in [
        (r#"{ git = "../k", tag = "a", rev = "b" }"#, "a dependency has `tag` or `rev`, not both"),
        (r#"{ path = "../k", tag = "a" }"#, "`tag` needs `git`"),
        (r#"{ url = "/k.tar" }"#, "`url` needs `sha256`"),
        (r#"{ git = "../k", when.amd.tag = "a" }"#, "`tag` does not belong under `when`"),
        (r#"{ git = "../absent" }"#, "cannot fetch HEAD of ../absent"),
        (r#"{ git = "../kernels", rev = "0123abc" }"#, "it has no such commit"),
        (r#"{ git = "../kernels", branch = "mian" }"#, "did you mean `main`?"),
        (r#"{ git = "../kernels", tag = "main" }"#, "write `branch = \"main\"`"),
        (
            r#"{ git = "../kernels", deps = ["threads"] }"#,
            "`deps` is not for a dependency that has a `hip.toml`",
        ),
        (r#"{ git = "../kernels", subdir = "../.." }"#, "`../..` leads out of what was fetched"),
        (r#"{ git = "../kernels", subdir = "src" }"#, "what was fetched has no `hip.toml`"),
        (r#"{ git = "../kernels", options = { size = 1 } }"#, "unknown option `size`"),
    ] {
        let project = user(entry);
        commit_library(&project, 1);
        project.hipgen("").exits(1).says(message);
    }
}
