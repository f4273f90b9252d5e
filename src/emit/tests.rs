//! From a manifest to ninja's text, through the whole core. `SNAPSHOTS=overwrite cargo test` rewrites the texts.

use snapbox::data::Inline;
use snapbox::{Assert, str};

use crate::fake::FakeProject;

#[track_caller]
fn assert_text(text: String, expected: Inline) {
    Assert::new().action_env("SNAPSHOTS").normalize_paths(false).eq(text, expected);
}

#[test]
fn a_program_and_its_library() {
    let manifest = "lib.core = { sources = 'core/*.c', public.include = 'core' }\n\
                    bin.app = { sources = 'main.cpp', deps = 'core', pch = false }";
    let project = FakeProject::new(manifest).files(&["core/b.c", "core/a.c", "core/.hidden.c", "main.cpp"]);
    assert_text(
        project.generate().unwrap().ninja,
        str![[r##"
# header

ninja_required_version = 1.10
builddir = build/.hipgen
isolate = . ./build/.hipgen/isolate;

pool device
  depth = 4

rule regenerate
  command = exec "$$(command -v /bin/hipgen || echo hipgen)" step regenerate
  description = hipgen
  generator = 1
  restat = 1
  pool = console
build build.ninja: regenerate | . /bin/hipgen build/.hipgen/isolate build/.hipgen/settled /proc/self/cwd/core hip.toml
build . /bin/hipgen build/.hipgen/isolate build/.hipgen/settled /proc/self/cwd/core hip.toml: phony

rule r0
  command = $isolate exec /bin/hipgen step pass --cache -- $out /store/clang -ffile-compilation-dir=. -fPIC -O3 -std=gnu17 -DNDEBUG -Icore -MMD -MF $out.d -c $in -o $out
  description = c $out
  depfile = $out.d
  deps = gcc

rule r1
  command = $isolate command -p rm -f $out && exec /store/ar qcsD $out $in
  description = archive $out
  depfile = $builddir/none.d
  deps = gcc

rule r2
  command = $isolate exec /bin/hipgen step pass --cache -- $out /store/clang++ -ffile-compilation-dir=. -fPIC -O3 -std=c++17 -DNDEBUG -Icore -MMD -MF $out.d -c $in -o $out
  description = c++ $out
  depfile = $out.d
  deps = gcc

rule r3
  command = $isolate exec /store/clang++ -fuse-ld=lld $in $extra -o $out
  description = link $out
  depfile = $builddir/none.d
  deps = gcc

rule r4
  command = exec /bin/hipgen step test 21246aae18a75c13
  description = run $out
  depfile = $builddir/none.d
  deps = gcc
  pool = console

build build/cpu-release/obj/lib.core/core/a.c.o: r0 core/a.c
build build/cpu-release/obj/lib.core/core/b.c.o: r0 core/b.c
build build/cpu-release/lib/libcore.a: r1 build/cpu-release/obj/lib.core/core/a.c.o build/cpu-release/obj/lib.core/core/b.c.o
build build/cpu-release/obj/bin.app/main.cpp.o: r2 main.cpp
build build/cpu-release/bin/app: r3 build/cpu-release/obj/bin.app/main.cpp.o build/cpu-release/lib/libcore.a
  extra = -pie -Wl,--disable-new-dtags
build test: r4
build all: phony cpu-release
build tests: phony
build cpu-release: phony build/cpu-release/lib/libcore.a build/cpu-release/bin/app
build core: phony build/cpu-release/lib/libcore.a
build lib.core: phony build/cpu-release/lib/libcore.a
build app: phony build/cpu-release/bin/app
build bin.app: phony build/cpu-release/bin/app
default all

"##]],
    );
}

#[test]
fn each_text_is_escaped_for_its_place() {
    let manifest = r#"lib.a = { sources = 'my src/$a:b.c', defines = ['TEXT="only $5"'] }"#;
    let generated = FakeProject::new(manifest).files(&["my src/$a:b.c"]).generate().unwrap();
    assert_text(
        generated.edges(".o"),
        str![[r#"
build/cpu-release/obj/lib.a/my@20src/@24a@3Ab.c.o: my$ src/$$a$:b.c
  command = $isolate exec /bin/hipgen step pass --cache -- $out /store/clang -ffile-compilation-dir=. -fPIC -O3 -std=gnu17 -DNDEBUG '-DTEXT="only $$5"' -MMD -MF $out.d -c $in -o $out

"#]],
    );
}

#[test]
fn generated_headers_are_listed_once_for_all_sources() {
    let manifest = "generate.g = { template = 't.in', each.n = [1, 2], output = '${each.n}.h' }\n\
                    lib.a = { sources = '*.c', deps = 'g' }";
    let generated = FakeProject::new(manifest).files(&["t.in", "a.c", "b.c"]).generate().unwrap();
    assert_text(
        generated.edges(".o") + &generated.edges("headers)"),
        str![[r#"
build/cpu-release/obj/lib.a/a.c.o: a.c || build/cpu-release/lib/liba.a$ (generated$ headers)
  command = $isolate exec /bin/hipgen step pass --cache -- $out /store/clang -ffile-compilation-dir=. -fPIC -O3 -std=gnu17 -DNDEBUG -Ibuild/cpu-release/gen/g -MMD -MF $out.d -c $in -o $out
build/cpu-release/obj/lib.a/b.c.o: b.c || build/cpu-release/lib/liba.a$ (generated$ headers)
  command = $isolate exec /bin/hipgen step pass --cache -- $out /store/clang -ffile-compilation-dir=. -fPIC -O3 -std=gnu17 -DNDEBUG -Ibuild/cpu-release/gen/g -MMD -MF $out.d -c $in -o $out
build/cpu-release/lib/liba.a$ (generated$ headers): build/cpu-release/gen/g/1.h build/cpu-release/gen/g/2.h

"#]],
    );
}

#[test]
fn a_job_list_that_is_not_understood_gives_the_one_plain_call() {
    let manifest = "build.accel = 'gfx90a gfx1100'\nlib.a.sources = 'k.hip'";
    let generated = FakeProject::new(manifest).files(&["k.hip"]).generate().unwrap();
    assert_text(
        generated.edges("k.hip.o"),
        str![[r#"
build/amd-release/obj/lib.a/k.hip.o: k.hip
  command = $isolate exec /bin/hipgen step pass -- $out /store/clang++ -x hip --offload-arch=gfx1100 --offload-arch=gfx90a -ffile-compilation-dir=. -fmacro-prefix-map=./= -Wno-unused-command-line-argument -fPIC -O3 -std=c++17 -DNDEBUG -isystem /store/hip/include -Xclang --show-includes $extra -c $in -o $out
  extra = -cuid=9bc454a1346fd5eb

"#]],
    );
}

#[test]
fn cells_share_a_compile_unless_it_holds_its_own_path() {
    for (flag, compiles) in [("-O2", 1), ("--coverage", 2), ("-gsplit-dwarf", 2), ("-DN=${options.n}", 2)] {
        let manifest = format!(
            "options.n = 1\nmatrix.options.n = [1, 2]\nlib.a = {{ sources = 'a.c', flags = '{flag}' }}"
        );
        let generated = FakeProject::new(&manifest).files(&["a.c"]).all_cells().generate().unwrap();
        assert_eq!(generated.edges("a.c.o").matches("a.c.o: ").count(), compiles, "{flag}");
    }
}

#[test]
fn a_library_in_the_project_is_found_from_the_program() {
    let manifest = "bin.app = { sources = 'a.c', libs = 'v', lib-dirs = 'vendor' }";
    let generated = FakeProject::new(manifest).files(&["a.c", "vendor/libv.so"]).generate().unwrap();
    assert_text(
        generated.edges("bin/app"),
        str![[r#"
build/cpu-release/bin/app: build/cpu-release/obj/bin.app/a.c.o | vendor/libv.so
  command = $isolate HIPGEN_LINKED_FILES=[..] exec /store/clang++ -fuse-ld=lld $in $extra -o $out
  extra = -pie -Wl,--allow-shlib-undefined -Lvendor -lv -Wl,--disable-new-dtags -Xlinker '-rpath=$$ORIGIN/../../../vendor'

"#]],
    );
}
