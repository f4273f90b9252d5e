//! PyTorch: a stand-in with the layout of its wheel, and the real one.

use super::*;
use crate::gpu;
use crate::scaffold::started;

const MODULE: &str = r#"
    #include <Python.h>
    #include <cuda_runtime_api.h>
    #include <torch/torch.h>
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};
    PyMODINIT_FUNC PyInit__C() {
        PyObject* module = PyModule_Create(&definition);
        PyModule_AddIntConstant(module, "shares", runtime_of_torch() == reinterpret_cast<void*>(cudaMalloc));
        return module;
    }
"#;
const LIBRARY: &str =
    "#include <cuda_runtime_api.h>\nvoid* runtime_of_torch() { return (void*)cudaMalloc; }\n";

/// The form of the wheel's `torch/version.py`.
fn set_version(project: &Project, release: &str, cuda: &str, hip: &str) {
    let text = format!("__version__ = '{release}'\ncuda = {cuda}\nhip = {hip}\n");
    project.write(&format!("{}/torch/version.py", site_packages(project, "../venv")), text);
}

/// A PyTorch for CUDA 12, which loads its own copy of the runtime.
fn install_stand_in(project: &Project) {
    let manifest = "lib.c10 = { kind = 'shared', sources = 'c10.c', deps = 'cuda', install = true }";
    let library = Project::new(manifest, &[("c10.c", LIBRARY)]);
    let torch = format!("{}/torch", site_packages(project, "../venv"));
    library.hipgen(&format!("install --accel {NVIDIA} --prefix {torch}")).ok();

    for (file, text) in [
        (
            "__init__.py",
            "import ctypes\nfrom . import version\nctypes.CDLL(__path__[0] + '/lib/libc10.so')\n",
        ),
        ("include/torch/csrc/api/include/torch/torch.h", "extern \"C\" void* runtime_of_torch();\n"),
        ("share/cmake/Torch/TorchConfig.cmake", "    CXX_STANDARD 17\n"),
    ] {
        project.write(&format!("{torch}/{file}"), text);
    }
    set_version(project, "2.11.0+cu128", "'12.8'", "None");
}

#[test]
#[ignore = "needs Python, its headers and pip"]
fn a_module_shares_pytorchs_runtime_and_refuses_another_pytorch() {
    let manifest = format!(
        "build.accel = '{AMD}, {NVIDIA}'\nlib.ops = {{ python-module = 'ops._C', sources = 'ops.cpp', deps = 'torch' }}"
    );
    let pyproject = "project = { name = 'ops', version = '1' }";
    let project = Project::new(&manifest, &[("ops.cpp", MODULE), ("pyproject.toml", pyproject)]);
    let project = in_environment(project).env("PYTHONDONTWRITEBYTECODE", "1");
    install_stand_in(&project);

    project.hipgen("backend wheel ../dist").ok().says("for platform `nvidia` alone");
    let wheel = only_file(&project, "../dist");
    let listed = project.run("python3", &format!("-m zipfile -l {wheel}")).ok().stdout;
    assert!(wheel.contains("manylinux") && !listed.contains(".libs"), "{wheel}\n{listed}");

    pip(&project, &format!("install {wheel}")).ok();
    let import = || {
        Run::of(project.command("python3", "-IBc").arg("from ops import _C; print(_C.shares, _C.__file__)"))
    };
    import().ok().says("1 /").says(".so\n");

    for (release, cuda, hip, message) in [
        (
            "2.12.0",
            "'12.9'",
            "None",
            "built with PyTorch 2.11 for CUDA 12, and this is PyTorch 2.12 for CUDA 12",
        ),
        ("2.11.1", "None", "'7.1.25424'", "and this is PyTorch 2.11 for ROCm 7"),
        ("2.11.0", "'13.0'", "None", "and this is PyTorch 2.11 for CUDA 13"),
    ] {
        set_version(&project, release, cuda, hip);
        import().exits(1).says("ImportError").says(message);
    }
    project.hipgen(&format!("--accel 'cuda12.9+{{{NVIDIA}}}'")).exits(1).says("write `cuda13.0` in `accel`");
}

#[test]
#[ignore = "needs the machine's g++"]
fn gcc_precompiles_a_dependencys_header_and_follows_it() {
    let manifest = "toolchain.host-compiler = 'g++'\n\
                    bin.app = { sources = 'main.cpp', system-include = 'vendor', pch = 'big.h' }";
    let files = [
        ("main.cpp", "int main() { return number(); }\n"),
        ("vendor/big.h", "inline int number() { return 1; }\n"),
    ];
    let project = Project::new(manifest, &files);
    // With this, GCC marks each precompiled header that it loads with `!`.
    project.replace("hip.toml", "pch =", "flags = '-H', pch =");

    project.hipgen("build").ok().says("! ").says("header.h.gch\n");
    project.replace("vendor/big.h", "return 1", "return 2");
    project.hipgen("run").exits(2);
}

#[test]
#[ignore = "needs a PyTorch in the `python3` on PATH"]
fn the_template_passes_under_the_real_pytorch() {
    let accel = if gpu::any().is_some() { "native" } else { "none" };
    let project = started(&format!("--template torch --name demo --accel {accel}"));
    project.hipgen("test --profile strict").ok().says("1 passed, 0 failed, 0 skipped");
}
