//! What the core makes of modules, and of Python's packages.

use crate::configure::python::{PythonPackage, Torch};
use crate::fake::FakeProject;

fn project(manifest: &str) -> FakeProject {
    FakeProject::new(manifest).files(&["a.cpp", "b.cpp", "/python/include/Python.h"])
}

fn with_torch(accel: &str, torch: Torch) -> FakeProject {
    let manifest = format!(
        "build.accel = '{accel}'\nlib.ops = {{ python-module = 'fast._C', sources = 'a.cpp', deps = 'torch' }}"
    );
    let libraries = ["c10", "c10_hip", "c10_cuda"].map(|name| format!("/site/torch/lib/lib{name}.so"));
    let mut project =
        project(&manifest).files(&["/site/torch/include/a.h"]).files(&libraries.each_ref().map(|it| &**it));

    let torch = Some(Torch { version: "2.11.0".to_owned(), ..torch });
    let package = PythonPackage { folder: "/site/torch".to_owned(), stamp: "1".to_owned(), torch };
    project.world.python_packages.insert("torch".to_owned(), package);
    project
}

#[track_caller]
fn assert_refused(project: &FakeProject, message: &str) {
    let error = project.generate().err().expect("it is refused").to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_module_has_pythons_name_place_and_suffix() {
    let manifest = "lib.one = { python-module = 'fast.deep._C', sources = 'a.cpp' }\n\
                    lib.two = { python-module = 'two', python-abi = '3.10', sources = 'b.cpp' }";
    let generated = project(manifest).generate().unwrap();

    assert!(generated.edges("cpu-release/lib/fast/deep/_C.cpython-312.so").contains("-shared"));
    assert!(generated.edges("cpu-release/lib/two.abi3.so").contains("-shared"));
    assert!(generated.edges("b.cpp.o").contains("-DPy_LIMITED_API=0x030A0000"));
    let compile = generated.edges("a.cpp.o");
    assert!(compile.contains("/python/include") && !compile.contains("Py_LIMITED_API"), "{compile}");
}

#[test]
fn keys_that_cannot_make_a_module_are_refused() {
    for (keys, message) in [
        ("python-module = 'fast-ops'", "Python cannot import `fast-ops`"),
        ("python-module = '../a'", "Python cannot import"),
        ("python-module = 'a', kind = 'shared'", "decides the library's kind"),
        ("python-module = 'a', suffix = '.so'", "decides the library's kind"),
        ("python-abi = '3.11'", "`python-abi` is for a Python module"),
        ("python-module = 'a', python-abi = 'cp311'", "has no stable ABI"),
        ("python-module = 'a', python-abi = '3.13'", "`/bin/python3` is 3.12"),
        ("python-module = 'a', deps = 'numpy'", r#"requires = ["hipgen", "numpy"]"#),
    ] {
        assert_refused(&project(&format!("lib.a = {{ sources = 'a.cpp', {keys} }}")), message);
    }
}

#[test]
fn pytorch_gives_its_abi_standard_and_libraries() {
    let torch = Torch { hip: Some("7.0.51831".to_owned()), std: Some(20), ..Torch::default() };
    let generated = with_torch("gfx90a", torch).generate().unwrap();

    let compile = generated.edges("a.cpp.o");
    for word in [
        "-D_GLIBCXX_USE_CXX11_ABI=0",
        "-std=c++20",
        "-DUSE_ROCM=1",
        "-DTORCH_EXTENSION_NAME=_C",
        "/store/hip/",
    ] {
        assert!(compile.contains(word), "{word}: {compile}");
    }
    assert!(generated.edges("_C.cpython-312.so").contains("-lc10 -lc10_hip -lhip"));
    assert!(generated.edges("fast/_C/__init__.py").contains("ROCm 7"));
}

#[test]
fn a_pytorch_for_another_runtime_is_refused() {
    let cuda = || Torch { cuda: Some("13.0".to_owned()), ..Torch::default() };
    let rocm = || Torch { hip: Some("6.4.43482".to_owned()), ..Torch::default() };
    for (accel, torch, message) in [
        ("gfx90a", cuda(), "PyTorch 2.11.0 is for CUDA 13, and this build is for ROCm 7"),
        ("gfx90a", rocm(), r#"write `rocm = "6.4"` under `[payloads]`"#),
        ("sm_90", rocm(), "--platform amd"),
        ("sm_90", Torch::default(), "is for the CPU alone"),
    ] {
        assert_refused(&with_torch(accel, torch), message);
    }
    assert!(!with_torch("none", cuda()).generate().unwrap().edges("_C.cpython-312.so").contains("c10_cuda"));
}

#[test]
fn a_module_and_its_shared_libraries_have_their_own_cxx_library() {
    let private = |further: &str, profile: Option<&str>| {
        let mut project = project(&format!(
            "lib.core = {{ kind = 'shared', sources = 'b.cpp' }}\n\
             lib.other = {{ kind = 'shared', sources = 'b.cpp' }}\n\
             [lib.plug]\nkind = 'module'\nsources = 'a.cpp'\ndeps = 'core'\n{further}"
        ));
        project.request.profile = profile.map(str::to_owned);
        let generated = project.generate().unwrap();
        ["plug", "core", "other"]
            .map(|name| generated.edges(&format!("lib{name}.so")).contains("libstdc++.a"))
    };

    assert_eq!(private("", None), [true, true, false]);
    assert_eq!(private("libs = 'stdc++'", None), [false; 3]);
    assert_eq!(private("[bin.host]\nsources = 'b.cpp'\ndeps = 'plug'", None), [false; 3]);
    assert_eq!(private("", Some("sanitize")), [false; 3]);
}
