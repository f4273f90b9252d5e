//! Sources, dependencies and names that lead nowhere.

use snapbox::str;

use super::refuses;

#[test]
fn sources_are_checked() {
    refuses(
        "bin.app.sources = 'src/mian.c'",
        str![[r#"
error: no file matches `src/mian.c`
 --> hip.toml:1:19
  |
1 | bin.app.sources = 'src/mian.c'
  |                   ^^^^^^^^^^^^
  |
  = help: did you mean `main.c`?

"#]],
    );
    refuses(
        "bin.app.sources = 'src'",
        str![[r#"
error: no file matches `src`
 --> hip.toml:1:19
  |
1 | bin.app.sources = 'src'
  |                   ^^^^^
  |
  = help: it is a folder: write `src/*`

"#]],
    );
    refuses(
        "bin.app.sources = 'source/*.c'",
        str![[r#"
error: no file matches `source/*.c`
 --> hip.toml:1:19
  |
1 | bin.app.sources = 'source/*.c'
  |                   ^^^^^^^^^^^^
  |
  = help: there is no folder `source`; paths start at the manifest's folder

"#]],
    );
    refuses(
        "bin.app.sources = 'old/*'",
        str![[r#"
error: hipgen compiles no Fortran, which `old/solve.f90` is
 --> hip.toml:1:19
  |
1 | bin.app.sources = 'old/*'
  |                   ^^^^^^^
  |
  = help: have a generator compile it to a `.o` file, and name that generator in `deps`
  = help: its `command` is `["gfortran", "-fPIC", "-c", "${inputs}", "-o", "${outputs}"]`
  = help: `docs/languages.md` has a whole example, under "Fortran"

"#]],
    );
    refuses(
        "bin.app.sources = 'hip.toml'",
        str![[r#"
error: hipgen cannot tell the language of `hip.toml`
 --> hip.toml:1:19
  |
1 | bin.app.sources = 'hip.toml'
  |                   ^^^^^^^^^^
  |
  = help: `sources` takes `.hip`, `.cu`, `.c`, `.cpp`, `.cc`, `.cxx`, `.s` and `.S`: use `hip-sources` or `cuda-sources`, or `exclude` it

"#]],
    );
    refuses(
        "build.accel = 'sm_90'\nbin.app = { sources = 'gpu/*.cu', cuda-flags = ['-Xptxas=-v,-O2'] }",
        str![[r#"
error: the flag `-Xptxas=-v,-O2` is nvcc's, and this build compiles with clang
 --> hip.toml:2:49
  |
2 | bin.app = { sources = 'gpu/*.cu', cuda-flags = ['-Xptxas=-v,-O2'] }
  |                                                 ^^^^^^^^^^^^^^^^
  |
  = help: for clang, write `cuda-flags = ["-Xcuda-ptxas", "-v", "-Xcuda-ptxas", "-O2"]`
  = help: or keep it for nvcc under `when.'compiler = "nvcc"'`, or pass `--compiler nvcc`

"#]],
    );
    refuses(
        "build.accel = 'gfx90a'\nbin.app.sources = 'gpu/*.cu'",
        str![[r#"
error: `gpu/kernel.cu` is CUDA, which platform `amd` cannot compile
 --> hip.toml:2:19
  |
2 | bin.app.sources = 'gpu/*.cu'
  |                   ^^^^^^^^^^
  |
  = help: if it holds HIP, list it under `hip-sources`
  = help: or list it under the target's `when.nvidia`, to build it for NVIDIA alone

"#]],
    );
    refuses(
        "bin.app.sources = 'src/[*.c'",
        str![[r#"
error: `src/[*.c` is not a valid glob: unclosed character class; missing ']'
 --> hip.toml:1:19
  |
1 | bin.app.sources = 'src/[*.c'
  |                   ^^^^^^^^^^
  |
  = help: globs take `*`, `**`, `?`, `[abc]` and `{a,b}`; write `[[]` for a literal `[`

"#]],
    );
    refuses(
        "[bin.app]",
        str![[r#"
error: `bin.app` has no sources to compile
 --> hip.toml:1:6
  |
1 | [bin.app]
  |      ^^^
  |
  = help: list them, as in `sources = ["src/*.hip"]`, or add an `if` for the builds that have some

"#]],
    );
    refuses(
        "[bin.app]\nsources = 'src/*.c'\nfiles = [{ match = 'main.c' }]",
        str![[r#"
error: `main.c` matches none of the target's sources
 --> hip.toml:3:20
  |
3 | files = [{ match = 'main.c' }]
  |                    ^^^^^^^^
  |
  = help: write the path from the manifest's folder, and list the file under `sources` too

"#]],
    );
}

#[test]
fn dependencies_are_checked() {
    refuses(
        "[bin.app]\nsources = 'src/*.c'\ndeps = ['thread']",
        str![[r#"
error: unknown dependency `thread`
 --> hip.toml:3:9
  |
3 | deps = ['thread']
  |         ^^^^^^^^
  |
  = help: did you mean `threads`?

"#]],
    );
    refuses(
        "lib.a.deps = ['b']\nlib.b.deps = ['a']",
        str![[r#"
error: `lib.a` depends on itself
 --> hip.toml:1:15
  |
1 | lib.a.deps = ['b']
  |               ^^^
  |
  = note: lib.a -> lib.b -> lib.a
  = help: remove one of these from `deps`, or move what they share into a library of its own

"#]],
    );
    refuses(
        "lib.a.deps = ['b']\nlib.b.if = 'gpu'",
        str![[r#"
error: `lib.b` does not exist in this build
 --> hip.toml:1:15
  |
1 | lib.a.deps = ['b']
  |               ^^^
  |
  = note: it exists only if `gpu`
  = help: move this under `when.'gpu'`, or give this target the same `if`

"#]],
    );
    refuses(
        "lib.a.deps = ['k']\ndependencies.k.path = '../k'",
        str![[r#"
error: there is no `hip.toml` in `../k`
 --> hip.toml:2:23
  |
2 | dependencies.k.path = '../k'
  |                       ^^^^^^
  |
  = help: give the folder of another hipgen project, from this manifest's folder

"#]],
    );
}

#[test]
fn conditions_and_substitutions_are_checked() {
    refuses(
        "lib.a.when.nvidai.flags = []",
        str![[r#"
error: unknown name `nvidai` in a condition
 --> hip.toml:1:12
  |
1 | lib.a.when.nvidai.flags = []
  |            ^^^^^^
  |
  = help: did you mean `nvidia`?

"#]],
    );
    refuses(
        "lib.a.if = 'amd || nvidia'",
        str![[r#"
error: conditions have no `||`
 --> hip.toml:1:12
  |
1 | lib.a.if = 'amd || nvidia'
  |            ^^^^^^^^^^^^^^^
  |
  = help: write `any(a, b)` for `a || b`

"#]],
    );
    refuses(
        "options.n = 1\nlib.a.defines = ['N=${option.n}']",
        str![[r#"
error: unknown name `option.n` in `${…}`
 --> hip.toml:2:23
  |
2 | lib.a.defines = ['N=${option.n}']
  |                       ^^^^^^^^
  |
  = help: did you mean `options.n`?
  = help: write `$${` for a literal `${`

"#]],
    );
    refuses(
        "lib.a.defines = ['N=${archs']",
        str![[r#"
error: this `${` is never closed
 --> hip.toml:1:18
  |
1 | lib.a.defines = ['N=${archs']
  |                  ^^^^^^^^^^^
  |
  = help: add the `}`, or write `$${` for a literal `${`

"#]],
    );
    refuses(
        "[[require]]\nthat = 'gpu'\nmessage = 'demo needs a GPU'",
        str![[r#"
error: demo needs a GPU
 --> hip.toml:2:8
  |
2 | that = 'gpu'
  |        ^^^^^
  |
  = note: the build is `cpu-release`
  = help: choose other options with `-D`, or another platform with `--platform`

"#]],
    );
}

#[test]
fn names_that_collide_are_refused() {
    refuses(
        "options = { a-b = true, a_b = false }",
        str![[r#"
error: conditions cannot tell `a_b` from `a-b`
 --> hip.toml:1:25
  |
1 | options = { a-b = true, a_b = false }
  |                         ^^^
  |
  = help: give one of them another name

"#]],
    );
    refuses(
        "defaults.sources = 'src/*.c'\nbin.a.output-name = 'b'\n[bin.b]",
        str![[r#"
error: `build/cpu-release/bin/b` would be written by both `bin.b` and `bin.a`
 --> hip.toml:2:5
  |
2 | bin.a.output-name = 'b'
  |     ^
  |
  = help: give each output its own name

"#]],
    );
    refuses(
        "defaults.sources = 'src/*.c'\nbin.lib.output-dir = '.'\n[lib.a]",
        str![[r#"
error: `bin.lib` writes a file where `build/cpu-release/lib/liba.a` needs a folder
 --> hip.toml:3:6
  |
3 | [lib.a]
  |      ^
  |
  = help: give one of them another name or `output-dir`

"#]],
    );
}
