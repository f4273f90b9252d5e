//! Comparisons, options that follow others, and what each `${…}` gives in each place.

use itertools::Itertools;

use crate::fake::FakeProject;

fn project(manifest: &str) -> FakeProject {
    FakeProject::new(manifest).files(&["a.c", "include/a.h", "a.map", "a.in", "x.o"])
}

fn refusal(manifest: &str) -> String {
    project(manifest).generate().err().unwrap_or_else(|| panic!("no error in {manifest}")).to_string()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[test]
fn a_comparison_follows_its_operator() {
    let options = "options = { order = 4, max-order = 10, kind = 'a=b', sizes = [8, 16], on = true }";
    for (condition, holds) in [
        ("order = 4", true),
        ("order != 4", false),
        ("order<4", false),
        ("order <= 4", true),
        ("order > -1", true),
        ("10 >= options.max-order", true),
        ("order < max-order", true),
        ("sizes = 16", true),
        ("order = sizes", false),
        (r#"kind != "a=b""#, false),
        (r#"all(kind = "a=b", not(order >= 5), profile != "debug")"#, true),
        ("on = false", false),
        ("options.on", true),
    ] {
        let manifest = format!("{options}\nlib.a = {{ sources = 'a.c', if = '{condition}' }}");
        assert_eq!(!project(&manifest).generate().unwrap().edges("liba.a").is_empty(), holds, "{condition}");
    }
}

#[test]
fn a_condition_filters_the_rows_of_targets_and_generators() {
    let each = "each = { a = [2, 10], b = [2, 10] }\nif = 'all(cpu, each.b >= each.a)'";
    let manifest = format!(
        "[lib.k]\n{each}\nname = 'k${{each.a}}-${{each.b}}'\nsources = 'a.c'\nwhen.'each.a = 10'.defines = 'TEN'\n\
         [generate.g]\n{each}\ncommand = ['make']\noutput = 'g${{each.a}}-${{each.b}}.h'\n\
         when.'each.a = 10'.command = ['ten']\nwhen.gpu.output = 'gpu.h'"
    );
    let generated = project(&manifest).generate().unwrap();
    for (row, exists) in [("2-2", true), ("2-10", true), ("10-2", false), ("10-10", true)] {
        let edges = [generated.edges(&format!("k{row}/a.c.o")), generated.edges(&format!("/g{row}.h"))];
        assert_eq!(edges.each_ref().map(|edge| !edge.is_empty()), [exists; 2], "{row}");
        assert_eq!([edges[0].contains("-DTEN"), edges[1].contains(r#""ten""#)], [row == "10-10"; 2], "{row}");
    }
}

#[test]
fn only_the_rows_that_exist_choose_what_is_fetched() {
    let manifest = "build.accel = 'gfx90a'\n[lib.a]\neach.x = ['blas', 'fft']\nif = 'each.x != \"fft\"'\n\
                    name = '${each.x}'\ndeps = 'roc${each.x}'\n\
                    [generate.g]\ncommand = ['ls', '${dep.rocrand}']\nwhen.nvidia.command = '${dep.cufft}'";
    assert_eq!(project(manifest).needs().unwrap().libraries.iter().collect_vec(), ["rocblas", "rocrand"]);
}

#[test]
fn a_default_follows_the_options_that_it_uses() {
    let manifest = "[options]\ninner = '${options.outer}'\nouter = 4\nall = [1, '${options.inner}']\n\
                    label = 'n${options.inner}-$${x}'\n\
                    [lib.a]\nsources = 'a.c'\ndefines = ['A=${options.all}', 'L=${options.label}']";
    for (defines, expected) in [
        (vec![], ["A=1,4", "L=n4-$$$${x}"]),
        (vec!["outer=6"], ["A=1,6", "L=n6-"]),
        (vec!["inner=2", "outer=6"], ["A=1,2", "L=n2-"]),
    ] {
        let mut project = project(manifest);
        project.request.define = defines.into_iter().map(Into::into).collect();
        let generated = project.generate().unwrap();
        assert_holds(&generated.edges("a.c.o"), &expected);
        assert!(generated.warnings.is_empty());
    }

    let cells = project(&format!("matrix.options.outer = [5, 7]\n{manifest}")).all_cells().builds().unwrap();
    assert_eq!(cells.iter().map(|cell| cell.options["inner"].to_string()).collect_vec(), ["5", "7"]);
}

#[test]
fn what_is_not_expanded_is_passed_on_with_a_warning() {
    for (manifest, passed_on) in [
        ("options.x = '${HOME}/a'\nlib.a = { sources = 'a.c', defines = 'X=${options.x}' }", "X=$${HOME}/a"),
        ("toolchain.launcher = ['env', 'A=${B}']\nlib.a.sources = 'a.c'", "A=$${B}"),
        ("options.x = 'a'\nlib.a = { sources = 'a.c', if = 'not(x = \"${y}\")' }", "liba.a"),
        ("test.t = { sources = 'a.c', env.'${A}' = 1 }", "test/t"),
        ("generate.g = { template = 'b.in', output = 'b.h' }", "b.h"),
    ] {
        let generated = project(manifest).file("b.in", "#define V ${V}").generate().unwrap();
        let messages = generated.warnings.iter().map(|warning| warning.message()).collect_vec();
        assert!(
            matches!(messages[..], [only] if only.contains("is not expanded")),
            "{manifest}: {messages:?}"
        );
        assert_holds(&generated.ninja, &[passed_on]);
    }

    let quiet = "toolchain.launcher = ['${project.dir}/wrap', '$B']\nlib.a.sources = 'a.c'\n\
                 generate.g = { template = 'b.in', output = 'b.pc', vars.prefix = 1 }";
    let generated = project(quiet).file("b.in", "prefix=@prefix@\nlibdir=${prefix}/lib").generate().unwrap();
    assert!(generated.warnings.is_empty());
    assert_holds(&generated.ninja, &["/project/wrap"]);
}

#[test]
fn a_folder_is_relative_only_where_the_build_alone_reads_it() {
    let manifest = "[bin.app]\nsources = '${project.dir}/*.c'\ninclude = '${project.dir}/include'\n\
                    defines = 'DATA=${project.dir}'\n\
                    flags = ['-include', '${project.dir}/include/a.h', '-DB=${project.dir}/b.so']\n\
                    link-flags = ['-Xlinker', '--version-script', '-Xlinker', '${project.dir}/a.map', \
                    '-Wl,-rpath,${project.dir}/lib', '-L${project.dir}/lib']";
    let generated = project(manifest).generate().unwrap();
    let compile = ["-Iinclude", "-DDATA=/project", "-include ./include/a.h", "-DB=/project/b.so"];
    assert_holds(&generated.edges("bin.app/a.c.o"), &compile);
    assert_holds(
        &generated.edges("bin/app"),
        &["| a.map", "-Xlinker ./a.map", "-rpath,/project/lib", "-L./lib"],
    );
}

#[test]
fn each_kind_of_dependency_has_a_folder() {
    let manifest = "build.accel = 'gfx90a'\n[dependencies]\nother.path = '../other'\nfmt.conda = 'fmt'\n\
                    tiles = { path = 'include', include = '${dep.tiles}' }\nnuma.pkg-config = 'numa'\n\
                    [lib.a]\nsources = 'a.c'\ndefines = ['A=${dep.other}:${dep.fmt}:${dep.tiles}:${dep.numa}', \
                    'B=${dep.rocblas}:${hip.include}']";
    let mut project = project(manifest).file("/other/hip.toml", "project.name = 'other'");
    project.world.pkg_config.entry("numa".to_owned()).or_default().prefix = Some("/opt/numa".to_owned());

    let folders = ["A=/other:/store/fmt:/project/include:/opt/numa", "B=/store/rocblas:/store/hip/include"];
    assert_holds(&project.generate().unwrap().edges("a.c.o"), &folders);
}

#[test]
fn naming_a_generator_waits_for_it_and_compiles_only_what_is_listed() {
    let manifest = "defaults.defines = 'G=${gen.g}'\nbin.tool.sources = 'a.c'\n\
                    generate.g = { command = ['${bin.tool}', '${gen.g}'], outputs = ['x.c', 'y.c', 'z.c'] }\n\
                    lib.one = { sources = '${gen.g}/{x,z}.c', exclude = '${gen.g}/z.c' }\n\
                    lib.all = { sources = '${gen.g}/x.c', deps = 'g' }";
    let generated = project(manifest).generate().unwrap();
    let members =
        |library: &str| generated.edges(library).lines().next().unwrap().matches("/@gen/g/").count();
    assert_eq!([members("libone.a"), members("liball.a")], [1, 3]);

    assert_holds(&generated.edges("lib.one/@gen/g/x.c.o"), &["(generated$ headers)"]);
    assert!(!generated.edges("bin.tool/a.c.o").contains("(generated"));
}

#[test]
fn slips_are_refused_with_the_way_out() {
    let generator = "generate.g = { command = 'make', output = 'x.c' }";
    for (manifest, help) in [
        ("options.n = 1\nlib.a.if = 'n == 1'", "write `n = 1`"),
        ("options.kind = 'x'\nlib.a.if = 'kind = single'", r#"put text in quotes: `"single"`"#),
        ("options.kind = 'x'\nlib.a.if = 'kind > 1'", "with `=` or `!=`"),
        ("options.n = 1\nlib.a.if = 'n > 2 && n < 8'", "write `all(a, b)`"),
        ("options.n = 1\nlib.a.if = 'n > 2 and n < 8'", "cannot read this condition\n"),
        ("generate.g = { command = ['sh', '-c', '${compiler.cxx} a.c'], output = 'x' }", "as its own item"),
        ("lib.a.nvcc-flags = '-G'", "did you mean `cuda-flags`?"),
        ("lib.a.deps = 'CUDA::cublas'", "the built-in `cublas` has it"),
        ("lib.a.deps = 'thrust'", "the built-in `cuda` has it"),
        ("lib.a.sources = 'x.o'", "under `libs`"),
        ("build.accel = 'sm_80'\nbin.a = { sources = 'a.c', link-flags = '-arch=sm_80' }", "`accel` names"),
        (
            "build.accel = 'sm_80'\nbin.a = { sources = 'a.c', link-flags = ['-cudart', 'shared'] }",
            "its value",
        ),
        ("lib.a.if = 'each.n > 1'", "`each.n = [1, 2]`"),
        ("lib.a = { each.size = [1], name = 'a', if = 'each.sise > 1' }", "did you mean `each.size`?"),
        ("options = { a = '${options.b}', b = '${options.a}' }", "a -> b -> a"),
        ("options = { size = 1, b = '${options.sise}' }", "did you mean `size`?"),
        ("generate.g.when.amd.if = 'gpu'", "it is a key of `[generate.g]`"),
        ("lib.a = { kind = 'shared', sources = 'a.c', whole-archive = true }", "to each static library"),
        ("lib.a.defines = '${dep.threads2}'", "did you mean `threads`?"),
        (&format!("{generator}\nlib.a.sources = '${{gen.h}}/x.c'"), "did you mean `g`?"),
        (&format!("{generator}\nlib.a.sources = '${{gen.g}}/y.c'"), "did you mean `x.c`?"),
        (
            "generate.g = { command = '${bin.t}', output = 'x.c' }\nbin.t.sources = '${gen.g}/x.c'",
            "of its own",
        ),
    ] {
        assert_holds(&refusal(manifest), &["--> hip.toml:", help]);
    }
}

#[test]
fn a_real_library_is_never_taken_for_another() {
    for name in ["cusparselt", "hipsparselt", "opencl", "opencv", "cufftw", "cublasxt", "cuDNN", "libnvml"] {
        let message = refusal(&format!("lib.a.deps = '{name}'"));
        assert!(message.contains("is not built in") && !message.contains("did you mean"), "{message}");
    }
    assert_holds(&refusal("lib.a.deps = 'openmpi'"), &["the built-in `mpi` has it"]);
    assert_holds(&refusal("payloads.cublas = '12'"), &["`cublas` comes in `libcublas`"]);
}
