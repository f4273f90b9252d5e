//! The ways that hipgen reaches a machine.

use std::path::Path;

use crate::support::*;

/// An installed hipgen needs nothing from the checkout.
fn assert_scaffolds_and_builds(project: &Project, hipgen: &Path) {
    project.run(hipgen, "new fresh --accel none").ok();
    project.run(hipgen, "run -C fresh").ok();
}

#[test]
fn the_program_needs_only_the_c_runtime() {
    let libraries = Project::empty().run("ldd", &format!("{HIPGEN:?}")).ok().says("libc.so").stdout;
    let runtime =
        ["linux-vdso.so", "ld-linux", "libc.so", "libm.so", "libdl.so", "libpthread.so", "libgcc_s.so"];
    for line in libraries.lines() {
        assert!(runtime.iter().any(|name| line.contains(name)), "{line}");
    }
}

#[test]
#[ignore = "needs Python, for maturin"]
fn the_release_archive_unpacks_onto_a_prefix() {
    let project = Project::empty();
    let archive =
        project.run(Path::new(REPOSITORY).join(".ci/release"), &format!(". {HIPGEN:?}")).ok().stdout;
    let name = format!("hipgen-{}-{}-linux.tar.gz", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    assert_eq!(Path::new(archive.trim()), project.path(&name));
    project.run("sha256sum", &format!("--check {name}.sha256")).ok();
    let wheel = format!("hipgen-{}-py3-none-manylinux_2_*.whl", env!("CARGO_PKG_VERSION"));
    let list = format!("sha256sum --check {wheel}.sha256 && python3 -m zipfile -l {wheel}");
    Run::of(project.command("sh", "-c").arg(list)).ok().says("scripts/hipgen").says("LICENSE-THIRD-PARTY");
    project.run("tar", &format!("-xf {name} --strip-components=1")).ok();

    for (file, text) in [
        ("man/man1/hipgen.1", ".SH \"HIPGEN STORE GC\""),
        ("zsh/site-functions/_hipgen", "#compdef hipgen"),
        ("fish/vendor_completions.d/hipgen.fish", "complete -c hipgen"),
        ("doc/hipgen/LICENSE-MIT", "Permission is hereby granted"),
        ("doc/hipgen/LICENSE-APACHE", "Version 2.0"),
        ("doc/hipgen/THIRD-PARTY-NOTICES", "======== walkdir v"),
        ("doc/hipgen/THIRD-PARTY-NOTICES", "Copyright (c) 2015 Andrew Gallant"),
    ] {
        assert!(project.read(&format!("share/{file}")).contains(text), "{file}");
    }
    let complete = ". share/bash-completion/completions/hipgen; COMP_WORDS=(hipgen bui); COMP_CWORD=1; \
                    _hipgen hipgen bui hipgen; echo $COMPREPLY";
    assert_eq!(Run::of(project.command("bash", "-c").arg(complete)).ok().stdout, "build\n");
    assert_scaffolds_and_builds(&project, &project.path("bin/hipgen"));
}

/// One compile shows both that the package is whole and that a git URL installs.
#[test]
#[ignore = "compiles hipgen again"]
fn cargo_installs_the_package_from_a_git_url() {
    // The compiled dependencies are shared, and the program that other tests run stays as it is.
    let project =
        Project::empty().env("CARGO_BUILD_BUILD_DIR", Path::new(HIPGEN).ancestors().nth(2).unwrap());
    let target = project.path("../target");
    let project = project.env("CARGO_TARGET_DIR", &target);
    let package =
        format!("package --locked --no-verify --allow-dirty --manifest-path '{REPOSITORY}/Cargo.toml'");
    project.run(env!("CARGO"), &package).ok();
    let file = target.join(format!("package/hipgen-{}.crate", env!("CARGO_PKG_VERSION")));
    project.run("tar", &format!("-xf {file:?} --strip-components=1")).ok();
    assert!(["LICENSE-MIT", "LICENSE-APACHE", "README.md"].iter().all(|name| project.exists(name)));

    for args in ["init", "add .", "commit -m package"] {
        project.git(args).ok();
    }
    let url = format!("file://{}", project.root.display());
    project.run(env!("CARGO"), &format!("install --locked --debug --git {url} --root ../prefix")).ok();
    assert_scaffolds_and_builds(&Project::empty(), &project.path("../prefix/bin/hipgen"));
}
