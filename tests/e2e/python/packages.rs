//! The selected interpreter, and the packages of its environment.

use super::*;

const MANIFEST: &str = r#"
    profile.quick.opt = 0
    lib.bound = { python-module = "pair.bound", sources = ["bound.cpp"], deps = ["pybind11", "numpy"] }
    lib.nano = { python-module = "pair.nano", sources = ["nano.cpp"], deps = ["nanobind"] }
"#;
const PYPROJECT: &str = r#"
    build-system = { requires = ["hipgen", "numpy", "pybind11"], build-backend = "hipgen" }
    project = { name = "pair", version = "1" }
"#;
const BOUND: &str = r#"
    #include <pybind11/pybind11.h>
    #include <numpy/ndarraytypes.h>
    PYBIND11_MODULE(bound, module) { module.def("fail", [] { throw std::out_of_range(std::to_string(NPY_FLOAT)); }); }
"#;
const NANO: &str = r#"
    #include <nanobind/nanobind.h>
    NB_MODULE(nano, module) { module.def("twice", [](int value) { return 2 * value; }); }
"#;

#[test]
#[ignore = "needs Python, its headers and pip"]
fn an_isolated_build_takes_headers_from_requires_and_compiles_them_once() {
    let files = [("pyproject.toml", PYPROJECT), ("bound.cpp", BOUND), ("nano.cpp", NANO)];
    let project = in_environment(Project::new(MANIFEST, &files));
    let install = || pip(&project, "install -v . -C profile=quick -C no-cache=true");

    // What the environment itself has does not count.
    pip(&project, "install nanobind").ok();
    install().exits(1).says(r#"requires = ["hipgen", "nanobind"]"#);

    project.replace("pyproject.toml", r#""pybind11""#, r#""pybind11", "nanobind""#);
    install().ok().says("nb_combined.cpp.o");
    let calls = "from pair import bound, nano; print(nano.twice(21), flush=True); bound.fail()";
    python(&project, calls).exits(1).says("42").says("IndexError: 11");

    let again = install().ok();
    assert!(!format!("{again:?}").contains(".cpp.o"), "{again:?}");
}

/// A NumPy whose one header has this number.
fn install_numpy(project: &Project, venv: &str, number: u32) {
    let folder = format!("{}/numpy", site_packages(project, venv));
    project.run("rm", &format!("-rf {folder}")).ok();
    project.write(&format!("{folder}/__init__.py"), "");
    project.write(&format!("{folder}/_core/include/number.h"), format!("#define NUMBER {number}\n"));
    // As uv leaves a file that it downloaded long ago.
    project.run("touch", &format!("-d 2001-01-01 {folder}/_core/include/number.h")).ok();
}

#[test]
#[ignore = "needs Python and its headers"]
fn another_environment_and_a_package_that_is_installed_again_are_noticed() {
    let main = "#include <number.h>\nint main() { return NUMBER; }\n";
    let project = Project::new("bin.app = { sources = 'main.c', deps = 'numpy' }", &[("main.c", main)]);
    for (venv, number) in [("../one", 1), ("../two", 2)] {
        project.run("python3", &format!("-m venv --without-pip {venv}")).ok();
        install_numpy(&project, venv, number);
    }
    let path =
        |venv: &str| format!("{}/bin:{}", project.path(venv).display(), std::env::var("PATH").unwrap());
    let build_in = |venv: &str| Run::of(project.command(HIPGEN, "build").env("PATH", path(venv))).ok();
    let assert_gives = |number: i32| project.start("build/cpu-release/bin/app", "").exits(number);

    build_in("../one");
    assert_gives(1);
    build_in("../two");
    assert_gives(2);

    install_numpy(&project, "../two", 3);
    project.ninja("").ok();
    assert_gives(3);

    // What is named stays selected, whichever is active.
    project.hipgen("build --python ../one").ok();
    build_in("../two");
    assert_gives(1);
    project.hipgen("--python ../three").exits(1).says("there is no Python at `../three`");
}

#[test]
#[ignore = "needs ruff"]
fn the_templates_python_is_clean() {
    for template in ["python", "torch"] {
        let project = crate::scaffold::started(&format!("--template {template} --name demo --accel none"));
        project.run("ruff", "check --isolated --line-length 110 --select E,F,W,I,B,UP,SIM").ok();
    }
}
