//! Whole messages: a cause, a place and a next step. `SNAPSHOTS=overwrite cargo test` rewrites them.

mod accelerators;
mod invocation;
mod keys;
mod targets;

use snapbox::Assert;
use snapbox::data::Inline;

use crate::support::*;

pub fn project(manifest: &str) -> Project {
    Project::new(
        manifest,
        &[("src/main.c", MAIN), ("gpu/kernel.hip", ""), ("gpu/kernel.cu", ""), ("old/solve.f90", "")],
    )
}

#[track_caller]
pub fn says(run: &Run, message: Inline) {
    Assert::new().action_env("SNAPSHOTS").normalize_paths(false).eq(&run.stderr, message);
    assert_eq!(run.stdout, "");
}

#[track_caller]
pub fn refuses(manifest: &str, message: Inline) {
    let project = project(manifest);
    says(&project.hipgen("").exits(1), message);
    assert!(!project.exists("build.ninja"));
}
