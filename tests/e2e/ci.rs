//! The pipelines that `--ci` writes: their own shell steps, and what linters say of them.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::scaffold::started;
use crate::support::*;

const WORKFLOW: &str = ".github/workflows/hipgen.yml";
const ODD_RUNNER: &str = "gpu: \"a\" #1 '$HOME' $(touch injected) %PATH% \\ \u{2028}é";

/// The `app` template with its lock, and with cell names and a runner that YAML or a shell could misread.
fn project(ci: &str) -> Project {
    let project = started(&format!("--accel {AMD} --ci {ci}"));
    project.replace("hip.toml", "accel.cpu", "accel.'-$(touch injected) *: \"x\"'");
    project.replace(
        "hip.toml",
        "profile = [\"release\", \"strict\"]\n",
        "accel.default = 'none'\naccel.1e3 = 'none'\n",
    );
    project.append("hip.toml", &format!("runners = {{ amd = {}, default = 'on' }}\n", json!(ODD_RUNNER)));
    project.hipgen("--all-cells").ok();
    project
}

const ODD_CELL: &str = "___touch_injected______x_";

/// A clean copy on a machine with no GPU, where the store's cache has been restored.
fn runner(project: &Project) -> Project {
    let store = project.payload("amd", "llvm").parent().unwrap().to_owned();
    let job = project.checkout().env("HIPGEN_MACHINE_ROOT", ".").env("PATH", "/usr/bin:/bin");
    let restored = job.path(".hipgen-ci/store/payloads");
    fs::create_dir_all(&restored).unwrap();
    for entry in fs::read_dir(store).unwrap().map(Result::unwrap) {
        symlink(entry.path(), restored.join(entry.file_name())).unwrap();
    }
    job
}

fn install_command() -> String {
    format!("mkdir -p .hipgen-ci/bin && ln -s '{HIPGEN}' .hipgen-ci/bin/hipgen")
}

/// The lines under the first `key:` of a YAML text, without the key's own.
fn block<'a>(lines: &[&'a str], key: &str) -> Vec<&'a str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let Some(at) = lines.iter().position(|line| line.trim() == key) else { return Vec::new() };
    let inside =
        lines[at + 1..].iter().take_while(|line| line.is_empty() || indent(line) > indent(lines[at]));
    inside.filter(|line| !line.is_empty() && !line.trim().starts_with('#')).copied().collect()
}

/// Runs one job's `run` steps with its `env`, as GitHub does, and returns the last step that ran.
fn run_github_job(machine: &Project, job: &str, cell: &Value, install: &str) -> Run {
    let workflow = machine.read(WORKFLOW);
    let workflow: Vec<&str> = workflow.lines().collect();
    let job = block(&workflow, &format!("{job}:"));
    let evaluate = |value: &str| {
        let (expression, rest) = value.strip_prefix("${{ ").unwrap().split_once(" }}").unwrap();
        let value = match expression {
            "vars.HIPGEN_INSTALL" => install,
            "vars.HIPGEN_DEBIAN_MIRROR" => "",
            "github.workspace" => machine.root.to_str().unwrap(),
            "matrix.name" => cell["name"].as_str().unwrap(),
            "matrix.runner && '1' || ''" => cell.get("runner").map_or("", |_| "1"),
            other => panic!("`{other}` is new to this test"),
        };
        format!("{value}{rest}")
    };
    let variables = [block(&workflow, "env:"), block(&job, "env:")].concat();
    let variables = variables.iter().map(|line| line.trim().split_once(": ").unwrap());
    let variables: Vec<_> = variables.map(|(name, value)| (name, evaluate(value))).collect();

    machine.write("../path", "");
    let mut last: Option<Run> = None;
    for (at, line) in job.iter().enumerate() {
        let script = match line.trim().strip_prefix("run: ") {
            Some("|") => block(&job[at..], "run: |").join("\n"),
            Some(script) => script.to_owned(),
            None => continue,
        };
        assert!(!script.contains("${{"), "an expression in a script can inject commands");
        if last.as_ref().is_none_or(|run| run.status == Some(0)) {
            let mut step = machine.command("bash", "--noprofile --norc -eo pipefail -c");
            step.arg(script).envs(variables.clone());
            step.env("PATH", machine.read("../path").replace('\n', ":") + "/usr/bin:/bin");
            step.env("GITHUB_PATH", machine.path("../path")).env("GITHUB_OUTPUT", machine.path("../output"));
            last = Some(Run::of(&mut step));
        }
    }
    last.unwrap()
}

#[test]
fn the_github_workflow_lists_builds_and_tests_in_clean_copies() {
    let project = project("github");
    let install = install_command();
    let lister = runner(&project);
    run_github_job(&lister, "cells", &Value::Null, "").exits(1).says("HIPGEN_INSTALL: set it");
    run_github_job(&lister, "cells", &Value::Null, &install).ok();
    let matrix: Value =
        serde_json::from_str(lister.read("../output").strip_prefix("matrix=").unwrap()).unwrap();
    let cell =
        |name: &str| matrix["include"].as_array().unwrap().iter().find(|cell| cell["name"] == name).unwrap();
    assert_eq!(cell("amd")["runner"], ODD_RUNNER);

    let job = runner(&project);
    run_github_job(&job, "cell", cell(ODD_CELL), &install).ok().says("PASS");
    assert!(job.read("junit.xml").contains("tests=\"1\" skipped=\"0\" failures=\"0\" errors=\"0\""));
    assert!(!job.exists("injected") && !job.exists("build/amd"));

    let job = runner(&project);
    run_github_job(&job, "cell", cell("amd"), &install).exits(1).says("one is required");
    assert!(job.read("junit.xml").contains("failures=\"1\""));

    let job = runner(&project);
    job.remove("hip.lock");
    run_github_job(&job, "cell", cell(ODD_CELL), &install).exits(1).says("--locked");
}

/// Runs the first `script` of a GitLab pipeline in one shell.
fn run_gitlab_script(machine: &Project, pipeline: &str, variables: &[(&str, &str)]) -> Run {
    let lines = block(&pipeline.lines().collect::<Vec<_>>(), "script:");
    let script: Vec<&str> = lines.iter().map(|line| line.trim().strip_prefix("- ").unwrap()).collect();
    let mut shell = machine.command("bash", "-eo pipefail -c");
    Run::of(shell.arg(script.join("\n")).env("HIPGEN_INSTALL", install_command()).envs(variables.to_vec()))
}

#[test]
fn the_gitlab_pipeline_writes_a_child_whose_script_tests_a_cell() {
    let project = project("gitlab");
    let lister = runner(&project);
    run_gitlab_script(&lister, &lister.read(".gitlab-ci.yml"), &[]).ok();
    let child = lister.read("hipgen-cells.yml");
    assert!(child.contains(&format!(
        "\"cell {ODD_CELL}\":\n  extends: .hipgen\n  variables:\n    CELL: \"{ODD_CELL}\"\n"
    )));

    let job = runner(&project);
    run_gitlab_script(&job, &child, &[("CELL", ODD_CELL)]).ok().says("PASS");
    assert!(job.read("junit.xml").contains("tests=\"1\" skipped=\"0\" failures=\"0\""));
}

#[test]
fn a_pipeline_below_the_top_of_a_repository_gives_a_warning() {
    let project = Project::empty();
    project.write(".git/HEAD", "");
    project.hipgen("new inner --accel none --ci github").ok().says("not at the top of its repository");
    assert!(!project.hipgen("new . --accel none --ci github").ok().stderr.contains("warning"));
}

#[test]
#[ignore = "needs actionlint and shellcheck"]
fn actionlint_passes_the_github_workflow() {
    // Its workflow has every job.
    let project = started(&format!("--template python --accel {AMD} --ci github"));
    assert!(project.read(WORKFLOW).contains("cell: [amd-release, cpu-release]"));
    project.run("actionlint", WORKFLOW).ok();
    // It does read the scripts.
    project.replace(WORKFLOW, "\"$CELL\"", "$CELL");
    project.run("actionlint", WORKFLOW).exits(1).says("shellcheck");
}

#[test]
#[ignore = "needs check-jsonschema"]
fn the_gitlab_pipeline_and_its_child_fit_the_schema_and_odd_names_stay_text() {
    let project = project("gitlab");
    project.write("child.yml", project.hipgen("matrix --format gitlab").ok().stdout);
    project.run("check-jsonschema", "--builtin-schema vendor.gitlab-ci .gitlab-ci.yml child.yml").ok();
    let with_wheels = started("--template torch --accel none --ci gitlab");
    assert!(with_wheels.read(".gitlab-ci.yml").contains("CELL: [cpu-release]"));
    with_wheels.run("check-jsonschema", "--builtin-schema vendor.gitlab-ci .gitlab-ci.yml").ok();

    // A schema of constants has a real YAML parser say what it read.
    let at = |path: &[&str], value: Value| {
        let nest =
            |inner, key: &&str| json!({"type": "object", "required": [key], "properties": {*key: inner}});
        path.iter().rev().fold(json!({"const": value}), nest)
    };
    let expected = [
        at(&["cell amd", "variables", "RUNNER"], json!({"value": ODD_RUNNER, "expand": false})),
        at(&["cell amd", "variables", "REQUIRE_GPU"], json!("1")),
        at(&["cell amd", "tags"], json!(["$RUNNER"])),
        at(&["cell default", "tags"], json!(["on"])),
        at(&["cell 1e3", "variables", "CELL"], json!("1e3")),
    ];
    project.write("expected.json", json!({"allOf": expected}).to_string());
    project.run("check-jsonschema", "--schemafile expected.json child.yml").ok();
}
