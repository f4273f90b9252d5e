//! Slips in `accel`.

use snapbox::str;

use super::{project, refuses, says};

#[test]
fn an_accelerator_needs_an_architecture() {
    refuses(
        r#"build.accel = "hip""#,
        str![[r#"
error: this accelerator names no GPU architecture
 --> hip.toml:1:15
  |
1 | build.accel = "hip"
  |               ^^^^^
  |
  = help: write `accel = "hip+{gfx942}"` for AMD or `accel = "hip, cuda12.9+{sm_90}"` for NVIDIA

"#]],
    );
    refuses(
        r#"build.accel = "gfx90a, cuda12.9""#,
        str![[r#"
error: the part for NVIDIA names no GPU architecture
 --> hip.toml:1:24
  |
1 | build.accel = "gfx90a, cuda12.9"
  |                        ^^^^
  |
  = help: write `accel = "hip+{gfx942}"` for AMD or `accel = "hip, cuda12.9+{sm_90}"` for NVIDIA

"#]],
    );
    says(
        &project("bin.app.sources = 'gpu/*.hip'").hipgen("-q").exits(0),
        str![[r#"
warning: `hip.toml` names no `accel`, so HIP and CUDA sources are left out
 |
 = help: under `[build]`, write `accel = "hip+{gfx942}"` for AMD or `accel = "hip, cuda12.9+{sm_90}"` for NVIDIA

"#]],
    );
    says(
        &project("build.accel = 'gfx90a'\nbin.app.sources = 'src/*.c'").hipgen("-q").exits(0),
        str![[r#"
warning: an accelerator is named, and no target has a HIP source, a CUDA source or a GPU dependency
 --> hip.toml:1:15
  |
1 | build.accel = 'gfx90a'
  |               ^^^^^^^^
  |
  = help: list `.cpp` files that hold kernels under `hip-sources` or `cuda-sources`, or remove `accel`

"#]],
    );
}

#[test]
fn a_bare_number_gets_its_own_vendors_name() {
    project("").hipgen("--accel 90").exits(2).says("write `sm_90`\n");
    project("").hipgen("--accel 942").exits(2).says("write `gfx942`\n");
}

#[test]
fn an_unknown_architecture_gets_the_nearest_names() {
    refuses(
        r#"build.accel = "hip+{gfx90aa}""#,
        str![[r#"
error: unknown GPU architecture `gfx90aa`
 --> hip.toml:1:21
  |
1 | build.accel = "hip+{gfx90aa}"
  |                     ^^^^^^^
  |
  = help: did you mean `gfx90a`?

"#]],
    );
    refuses(
        r#"build.accel = "gfx90""#,
        str![[r#"
error: unknown GPU architecture `gfx90`
 --> hip.toml:1:16
  |
1 | build.accel = "gfx90"
  |                ^^^^^
  |
  = help: did you mean `gfx900`, `gfx902`, `gfx904`, `gfx906`, `gfx908`, `gfx909`, `gfx90a`, `gfx90c` or `gfx950`?

"#]],
    );
    refuses(
        r#"build.accel = "gfx1O30""#,
        str![[r#"
error: unknown GPU architecture `gfx1o30`
 --> hip.toml:1:15
  |
1 | build.accel = "gfx1O30"
  |               ^^^^^^^^^
  |
  = help: did you mean `gfx1030`?

"#]],
    );
    refuses(
        r#"build.accel = "sm89""#,
        str![[r#"
error: unknown GPU architecture `sm89`
 --> hip.toml:1:16
  |
1 | build.accel = "sm89"
  |                ^^^^
  |
  = help: did you mean `sm_89`?

"#]],
    );
    refuses(
        r#"build.accel = "sm_35""#,
        str![[r#"
error: cuda-nvcc 12.9.86 does not support `sm_35`
 --> hip.toml:1:16
  |
1 | build.accel = "sm_35"
  |                ^^^^^
  |
  = help: pin a version of `cuda-nvcc` that does, under `[payloads]`

"#]],
    );
    refuses(
        "build.accel = \"gfx1250\"\npayloads.llvm = \"21\"",
        str![[r#"
error: rocm-device-libs 6.4.3 does not support `gfx1250`
 --> hip.toml:1:16
  |
1 | build.accel = "gfx1250"
  |                ^^^^^^^
  |
  = help: pin a version of `rocm-device-libs` that does, under `[payloads]`

"#]],
    );
}

#[test]
fn target_ids_that_clang_refuses_are_named() {
    refuses(
        r#"build.accel = "gfx90a, gfx90a:xnack+""#,
        str![[r#"
error: `gfx90a` and `gfx90a:xnack+` cannot be built together
 --> hip.toml:1:24
  |
1 | build.accel = "gfx90a, gfx90a:xnack+"
  |                        ^^^^^^^^^^^^^
  |
  = note: a target ID without a feature already runs with it on or off
  = help: keep one, or give both the same features, each with `+` or `-`

"#]],
    );
    refuses(
        r#"build.accel = "gfx1100:xnack+""#,
        str![[r#"
error: clang refuses the target ID `gfx1100:xnack+`
 --> hip.toml:1:16
  |
1 | build.accel = "gfx1100:xnack+"
  |                ^^^^^^^^^^^^^^
  |
  = note: clang++: error: invalid target ID 'gfx1100:xnack+'; format is a processor name followed by an optional colon-delimited list of features followed by an enable/disable sign (e.g., 'gfx908:sramecc+:xnack-')
  = help: remove the feature that this GPU lacks; a generic target needs a ROCm 6.3 runtime

"#]],
    );
    refuses(
        r#"build.accel = "sm_90:xnack+""#,
        str![[r#"
error: `sm_90:xnack+` has a feature, and only AMD's architectures take one
 --> hip.toml:1:16
  |
1 | build.accel = "sm_90:xnack+"
  |                ^^^^^^^^^^^^
  |
  = help: write `sm_90`

"#]],
    );
}

#[test]
fn a_malformed_accelerator_shows_where() {
    refuses(
        r#"build.accel = "hip+{gfx90a""#,
        str![[r#"
error: this `{` is never closed
 --> hip.toml:1:20
  |
1 | build.accel = "hip+{gfx90a"
  |                    ^
  |
  = help: add the `}`

"#]],
    );
    refuses(
        r#"build.accel = "hip+{gfx90a} please""#,
        str![[r#"
error: unknown accelerator or GPU architecture `please`
 --> hip.toml:1:29
  |
1 | build.accel = "hip+{gfx90a} please"
  |                             ^^^^^^
  |
  = help: write `accel = "hip+{gfx942}"` for AMD or `accel = "hip, cuda12.9+{sm_90}"` for NVIDIA

"#]],
    );
    refuses(
        "build.accel = 'cuda12.9+{sm_90}'\npayloads.cuda-nvcc = '12.6'",
        str![[r#"
error: `cuda-nvcc` is pinned to 12.6, but the accelerator asks for CUDA 12.9
 --> hip.toml:2:22
  |
2 | payloads.cuda-nvcc = '12.6'
  |                      ^^^^^^
  |
  = help: remove the pin, or write `cuda12.6` in the accelerator

"#]],
    );
}

#[test]
fn every_spelling_of_an_accelerator_gives_the_same_build() {
    let project = project("build.accel = 'hip+{gfx90a,gfx1100}'\nbin.app.sources = 'gpu/*.hip'");
    let (manifest, generate) = (project.read("hip.toml"), |args: &str| {
        project.hipgen(args).ok();
        project.read("build.ninja")
    });
    let first = generate("");
    assert!(first.contains("kernel.hip.gfx90a.co") && first.contains("kernel.hip.gfx1100.co"));
    for accel in ["'gfx1100;gfx90a'", "'GFX90A gfx1100, gfx90a'", "['gfx1100', 'gfx90a']"] {
        project.write("hip.toml", manifest.replace("'hip+{gfx90a,gfx1100}'", accel));
        assert_eq!(generate(""), first, "{accel}");
    }
    assert_eq!(generate("--accel 'gfx90a;gfx1100'"), generate("--accel 'HIP+{ gfx1100 gfx90a }'"));
}
