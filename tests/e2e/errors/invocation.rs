//! The command line and the build folder.

use snapbox::str;

use super::{project, says};

#[test]
fn a_wrong_command_line_exits_with_2() {
    says(
        &project("").hipgen("--profile relase").exits(2),
        str![[r#"
error: unknown profile `relase`
 |
 = help: did you mean `release`?

"#]],
    );
    says(
        &project("options.n = 1").hipgen("-D n=many").exits(2),
        str![[r#"
error: option `n` takes an integer, not `many`
 |
 = help: write `n=1`

"#]],
    );
    says(
        &project("").hipgen("--platform amd").exits(2),
        str![[r#"
error: `--platform` is `amd`, and this build is for `cpu`
 |
 = help: add an architecture of that platform to `accel`, or pass `--accel`

"#]],
    );
    says(
        &project("").hipgen("--accel hip").exits(2),
        str![[r#"
error: this accelerator names no GPU architecture
 |
 = help: write `accel = "hip+{gfx942}"` for AMD or `accel = "hip, cuda12.9+{sm_90}"` for NVIDIA

"#]],
    );
    says(
        &project("[bin.app]\nsources = 'src/*.c'\n").hipgen("build -q ap").exits(2),
        str![[r#"
error: there is no target `ap`
 |
 = help: did you mean `app`?

"#]],
    );
}

#[test]
fn another_tools_files_are_left_alone() {
    let project = project("");
    project.write("build.ninja", "# CMake's\n");
    says(
        &project.hipgen("").exits(1),
        str![[r#"
error: hipgen did not write `[..]/build.ninja`, so it leaves it alone
 |
 = help: pass `-B DIR` to build in another folder, or remove that file

"#]],
    );
    assert_eq!(project.read("build.ninja"), "# CMake's\n");
}

#[test]
fn other_tools_options_get_the_right_hint() {
    says(
        &project("").hipgen("build --release").exits(2),
        str![[r#"
error: there is no option `--release` here
 |
 = help: `release` is the default profile; after another, write `--profile release`

"#]],
    );
    says(
        &project("").hipgen("--arch=sm_90").exits(2),
        str![[r#"
error: there is no option `--arch` here
 |
 = help: name the GPUs with `--accel`, as in `--accel gfx942` or `--accel H100`

"#]],
    );
}

#[test]
fn a_name_must_be_that_of_one_gpu() {
    says(
        &project("").hipgen("--accel 'RTX 6000'").exits(2),
        str![[r#"
error: `rtx 6000` could mean several GPUs
 |
 = note: `sm_75`: Quadro RTX 6000
 = note: `sm_89`: RTX 6000 Ada
 = note: `sm_120`: RTX PRO 6000
 = help: name one or more of these

"#]],
    );
    says(
        &project("").hipgen("--accel MI3").exits(2),
        str![[r#"
error: `mi3` could mean several GPUs
 |
 = note: `gfx942`: MI300, MI300A, MI300X, MI308X, MI325X
 = note: `gfx950`: MI350, MI350X, MI355X
 = help: name one or more of these

"#]],
    );

    let project = project("");
    says(
        &project.hipgen("new fresh --accel gfx943").exits(2),
        str![[r#"
error: unknown GPU architecture `gfx943`
 |
 = help: did you mean `gfx942`, `gfx940` or `gfx941`?
 = help: for a GPU that is newer than this hipgen, start with another, and then change `accel` in hip.toml

"#]],
    );
    says(
        &project.hipgen("new fresh --accel H101").exits(2),
        str![[r#"
error: unknown GPU `h101`
 |
 = help: did you mean `H100`?
 = help: or name its architecture, as in `gfx942` or `sm_90`

"#]],
    );
    assert!(!project.exists("fresh"));
}
