//! What the core decides before any edge is planned.

use itertools::Itertools;

use crate::catalog::hosts::Host;
use crate::fake::FakeProject;

#[test]
fn a_host_answers_to_each_of_its_names() {
    for (name, holds) in [("aarch64", true), ("arm64", true), ("x86_64", false), ("amd64", false)] {
        let manifest =
            format!("lib.a = {{ sources = 'a.c', if = 'host = \"{name}\"', defines = '${{host.arch}}' }}");
        let mut project = FakeProject::new(&manifest).files(&["a.c"]);
        project.host = Host::named("aarch64").unwrap();
        assert_eq!(project.generate().unwrap().edges("a.c.o").contains("-Daarch64"), holds, "{name}");
    }
}

#[test]
fn a_cell_has_a_host_compiler_only_under_nvcc() {
    for default in ["clang", "nvcc"] {
        let manifest = format!(
            "build.accel = 'sm_90'\nmatrix.compiler = ['clang', 'nvcc']\n\
             toolchain = {{ compiler = '{default}', host-compiler = 'g++' }}"
        );
        let builds = FakeProject::new(&manifest).all_cells().builds().unwrap();
        let hosts = builds.iter().map(|build| (&*build.name, build.host_compiler.is_some())).collect_vec();
        assert_eq!(hosts, [("nvidia-clang", false), ("nvidia-nvcc", true)]);
    }
}

#[test]
fn what_is_fetched_follows_deps_through_each() {
    for table in [
        "each.x = ['blas', 'fft']\nname = '${each.x}'\ndeps = 'roc${each.x}'",
        "each.path = 'src/*.hip'\nname = 'use-${each.stem}'\ndeps = '${each.stem}'",
        "each = [{ x = 'rocblas', v = '${hip.version}' }, { x = 'rocfft' }]\nname = 'use-${each.x}'\ndeps = '${each.x}'",
    ] {
        let manifest = format!("build.accel = 'gfx90a'\n[lib.a]\n{table}");
        let project = FakeProject::new(&manifest).files(&["src/rocblas.hip", "src/rocfft.hip"]);
        let libraries = project.needs().unwrap().libraries;
        assert_eq!(libraries.iter().collect_vec(), ["rocblas", "rocfft"], "{table}");
    }
}

#[test]
fn all_that_was_looked_at_is_watched() {
    let manifest = "dependencies.kernels.path = '../kernels'\n\
                    bin.app = { sources = 'src/**/*.c', deps = 'kernels', defines = 'V=${git.describe}' }";
    let mut project = FakeProject::new(manifest)
        .files(&["src/a.c", "src/deep/b.c", "src/.cache/c.c", "docs/index.md"])
        .file("/kernels/hip.toml", "project.name = 'kernels'\n[lib.kernels]");
    project.world.git.history.push("/project/.git/HEAD".into());

    let generated = project.generate().unwrap();
    let watched = generated.watched.iter().map(|path| path.as_str()).collect_vec();
    assert_eq!(watched, ["../kernels/hip.toml", ".git/HEAD", "hip.toml", "src", "src/deep"]);
}

#[test]
fn a_warning_is_given_once_for_all_cells() {
    let manifest = "matrix.profile = ['debug', 'release']\nlib.a = { sources = 'a.c', include = 'absent' }";
    let generated = FakeProject::new(manifest).files(&["a.c"]).all_cells().generate().unwrap();
    let messages = generated.warnings.iter().map(|warning| warning.message()).collect_vec();
    assert_eq!(messages, ["there is no folder `absent`"]);
}

#[test]
fn hip_is_fetched_unless_the_build_has_cuda_alone() {
    let generator = "generate.g = { template = 'a.c', output = 'made.cu' }";
    for (targets, has_hip) in [
        ("lib.a.sources = 'a.cu'", false),
        ("lib.a = { sources = 'cuda/*', deps = 'cublas' }", false),
        ("lib.a = { sources = 'a.c', deps = 'cuda' }", false),
        ("lib.a = { sources = 'a.cu', defines = 'I=${hip.include}' }", false),
        ("lib.a = { cuda-sources = 'a.c', when.amd.hip-sources = 'a.c' }", false),
        ("lib.a = { sources = '*', exclude = 'a.hip' }", false),
        ("options.on = false\nlib.a = { sources = 'a.c', when.on.sources = 'a.cu' }", false),
        ("lib.a.sources = 'a.{cu,hip}'", true),
        ("lib.a = { sources = 'a.cu', hip-sources = 'a.cu' }", true),
        ("lib.a = { sources = 'a.cu', deps = 'hipcub' }", true),
        ("lib.a = { each.path = 'a.*', name = '${each.stem}', sources = '${each.path}' }", true),
        (
            "dependencies.x = { path = 'cuda', include = '.' }\nlib.c.sources = 'a.cu'\n\
             lib.a = { each.path = '${dep.x}/*.hip', name = '${each.stem}', sources = '${each.path}' }",
            true,
        ),
        (&format!("{generator}\nlib.a = {{ sources = 'a.cu', deps = 'g' }}"), true),
        ("lib.a = { sources = 'a.c', deps = 'cublas' }", true),
    ] {
        let project = FakeProject::new(&format!("build.accel = 'sm_90'\n{targets}"));
        let needs = project.files(&["a.c", "a.cu", "a.hip", "cuda/b.cu"]).needs().unwrap();
        assert_eq!(
            (needs.names.contains("hip-nvidia"), needs.is_cuda_alone),
            (has_hip, !has_hip),
            "{targets}"
        );
    }
}

#[test]
fn cuda_sees_nothing_of_hip_and_is_left_out_on_the_cpu() {
    let manifest =
        "build.accel = 'sm_90'\nlib.h.sources = 'a.hip'\nlib.c = { sources = ['a.cu', 'a.c'], deps = 'h' }";
    let mut project = FakeProject::new(manifest).files(&["a.c", "a.cu", "a.hip"]);
    let generated = project.generate().unwrap();
    let sees = |object: &str| {
        ["hip", "cuda"].map(|it| generated.edges(object).contains(&format!("/store/{it}/include")))
    };
    assert_eq!([sees("a.cu.o"), sees("a.c.o")], [[false, true], [true, true]]);

    project.request.accel = Some("none".to_owned());
    assert!(!project.generate().unwrap().ninja.contains("a.cu.o"));
}

#[test]
fn a_generated_cu_file_is_hip_and_generated_assembly_is_passed_over() {
    let manifest = "build.accel = 'gfx90a'\nlib.a.deps = 'g'\n\
                    generate.g = { template = 'in', each.e = ['cu', 's', 'S'], output = 'made.${each.e}' }";
    let generated = FakeProject::new(manifest).files(&["in"]).generate().unwrap();
    assert!(generated.edges("made.cu.o").contains("-x hip"));
    assert_eq!(generated.edges("made.s.o") + &generated.edges("made.S.o"), "");
}

#[test]
fn a_generated_file_that_was_likely_meant_as_a_source_gets_a_warning() {
    let generators = "generate.g = { template = 'in', output = 'made.cu' }\n\
                      generate.s = { template = 'in', output = 'made.S' }";
    for (accel, keys, source) in [
        ("sm_90", "sources = 'a.cu', deps = 'g'", Some("${gen.g}/made.cu")),
        ("sm_90", "cuda-flags = '-DA', deps = 'g'", Some("${gen.g}/made.cu")),
        ("sm_90", "sources = 'a.c', deps = 's'", Some("${gen.s}/made.S")),
        ("sm_90", "deps = 'g'", None),
        ("gfx90a", "cuda-flags = '-DA', deps = 'g'", None),
        ("sm_90", "sources = 'a.cu', hip-sources = '${gen.g}/made.cu', deps = 'g'", None),
        ("sm_90", "sources = '${gen.s}/made.S', deps = 's'", None),
        ("sm_90", "sources = 'a.c', exclude = 'made.S', deps = 's'", None),
    ] {
        let manifest = format!("build.accel = '{accel}'\n{generators}\nlib.a = {{ {keys} }}");
        let generated = FakeProject::new(&manifest).files(&["in", "a.c", "a.cu"]).generate().unwrap();
        let said = generated.warnings.iter().join("\n");
        match source {
            Some(source) => assert!(said.contains(&format!("`sources = [{source:?}]`")), "{keys}: {said}"),
            None => assert!(!said.contains("${gen."), "{keys}: {said}"),
        }
    }
}
