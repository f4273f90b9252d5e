//! What would otherwise show only at import, or never.

use super::*;

const MODULE: &str = r#"
    #include <Python.h>
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C"};
    PyMODINIT_FUNC PyInit__C(void) { return PyModule_Create(&module); }
"#;
const PYPROJECT: &str = "project = { name = 'm', version = '1' }\ntool.hipgen.packages = ['python/m']\n";

/// In an active environment that is empty.
fn project() -> Project {
    let files =
        [("c.c", MODULE), ("pyproject.toml", PYPROJECT), ("python/m/__init__.py", "from . import _C\n")];
    let project = Project::new("[lib.c]\npython-module = 'm._C'\nsources = 'c.c'\n", &files);
    project.run("python3", "-m venv --without-pip ../venv").ok();
    let path = format!("{}:{}", project.path("../venv/bin").display(), std::env::var("PATH").unwrap());
    project.env("PATH", path)
}

#[test]
#[ignore = "needs Python and its headers"]
fn a_wheel_tells_of_leftovers_an_unlisted_package_and_a_misnamed_module() {
    let project = project();
    for file in ["_C.abi3.so", "old.cpython-36m-x86_64-linux-gnu.so", "libown.so", "_C.pyi"] {
        project.write(&format!("python/m/{file}"), "");
    }
    let built = project.hipgen("backend wheel ../out").ok();
    assert!(!built.stderr.contains("is not installed"), "{built:?}");
    built.says("since hipgen builds `m._C`").says("for another Python").says("delete it");

    let listed = project.run("python3", &format!("-m zipfile -l {}", only_file(&project, "../out"))).ok();
    assert!(!listed.stdout.contains("abi3") && !listed.stdout.contains("old."), "{listed:?}");
    listed.says("m/libown.so").says("m/_C.pyi").says("m/_C.cpython-3");

    for packages in ["[]", "['python']"] {
        project.write("pyproject.toml", PYPROJECT.replace("['python/m']", packages));
        project.hipgen("backend wheel ../out").ok().says(r#"write `packages = ["python/m"]`"#);
    }

    project.replace("c.c", "PyInit__C", "PyInit_ops");
    project.hipgen("backend wheel ../out").exits(1).says("has no `PyInit__C`").says("defines `PyInit_ops`");
}

#[test]
#[ignore = "needs Python and its headers"]
fn an_editable_install_tells_what_it_lacks() {
    let project = project();
    let site = site_packages(&project, "../venv");
    project.hipgen("backend editable ../out").ok();
    project.run("python3", &format!("-m zipfile -e {} {site}", only_file(&project, "../out"))).ok();
    python(&project, "import m").ok();

    let same = project.hipgen("build").ok();
    assert!(!same.stderr.contains("warning"), "{same:?}");
    project.hipgen("build --profile debug").ok().says("imports `m._C` from `build/cpu-release/lib/m`");

    project.hipgen("clean").ok();
    python(&project, "import m").exits(1).says("run `hipgen build`");

    // As a front end installs `requires`, for one build.
    project.replace("hip.toml", "sources", "deps = 'numpy'\nsources");
    project.write("../requires/numpy/__init__.py", "");
    project.write("../requires/numpy/_core/include/a.h", "");
    let standard = python(&project, "import sysconfig; print(sysconfig.get_path('stdlib'))").ok().stdout;
    let folders = format!("--import-path {:?} --import-path {standard}", project.path("../requires"));
    project.hipgen(&format!("backend editable ../out {folders}")).ok();

    project.run("rm", "-r ../requires").ok();
    let failed = project.hipgen("build").exits(1).says("install it in the environment");
    assert!(!failed.stderr.contains("requires = "), "{failed:?}");
}
