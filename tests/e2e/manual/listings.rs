//! The manifests and commands that the manual shows.

use std::path::Path;

use itertools::Itertools;
use regex::Regex;

use super::{pages, read};
use crate::support::*;

/// Each fenced block's language, the file that it is part of, and its text.
fn blocks(page: &str) -> Vec<[String; 3]> {
    let block = Regex::new(r"(?ms)^```(\w*) ?(\S*)\n(.*?)^```$").unwrap();
    block.captures_iter(&read(page)).map(|found| found.extract().1.map(str::to_owned)).collect()
}

fn manifests(page: &str) -> impl Iterator<Item = String> {
    let is_manifest = |[language, file, _]: &[String; 3]| {
        language == "toml" && (file.is_empty() || file.ends_with("hip.toml"))
    };
    blocks(page).into_iter().filter(is_manifest).map(|[.., text]| text)
}

/// A project with a stand-in for each file and folder that the manifest names.
pub fn with_sources(manifest: &str) -> Project {
    let project = Project::new(manifest, &[]);
    let file = Regex::new(r#""([\w*][\w*/.]*\.(?:cpp|hip|cu|h|in|txt|dat|py))""#).unwrap();
    for found in file.captures_iter(manifest) {
        let code = if found[1].ends_with(".cpp") { "__attribute__((weak)) int main() {}\n" } else { "" };
        project.write(&found[1].replace("**", "deep").replace('*', "any"), code);
    }
    ["include", "third-party"].iter().for_each(|folder| project.write(&format!("{folder}/.keep"), ""));
    project
}

#[test]
fn every_manifest_is_well_formed() {
    for page in pages() {
        for text in manifests(&page) {
            // Listing the cells reads a manifest and fetches nothing.
            let matrix = if text.contains("[matrix") { "" } else { "[matrix]\n" };
            let run = Project::new(&format!("{text}{matrix}"), &[]).hipgen("matrix");
            assert_eq!(run.status, Some(0), "{page}\n{}", run.stderr);
        }
    }
}

#[test]
fn the_manifests_of_the_references_build() {
    for page in ["docs/manifest.md", "docs/from-cmake.md"] {
        let project = with_sources(&manifests(page).join("\n"));
        let run = project.hipgen(&format!("build --accel {AMD}")).ok();
        assert!(
            !run.stderr.contains("warning") && run.edges().iter().any(|it| it.contains("/bin/")),
            "{run:?}"
        );
    }
}

#[test]
fn the_recipe_for_cargo_works_as_written() {
    let folder = Path::new(HIPGEN).parent().unwrap().display();
    let project = Project::empty().env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    blocks("docs/rust.md").iter().for_each(|[_, file, text]| project.write(file, text));
    project.write("Cargo.toml", "package = { name = 'user', edition = '2021' }");
    project.write(
        "src/main.rs",
        "extern \"C\" { fn answer() -> i32; }\nfn main() { dbg!(unsafe { answer() }); }",
    );
    project.write("kernels/a.hip", "__global__ void kernel() {}\nextern \"C\" int answer() { return 42; }");

    project.run(env!("CARGO"), "build --offline --target-dir target").ok();
    project.start("target/debug/user", "").ok().says("= 42");
}

#[test]
fn getting_started_works_as_written() {
    let folder = Path::new(HIPGEN).parent().unwrap().display();
    let project = Project::empty().env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    let mut printed = String::new();
    for [language, file, text] in blocks("docs/getting-started.md") {
        if language == "sh" {
            let run = Run::of(project.command("sh", "-ec").arg(text)).ok();
            printed = run.stdout + &run.stderr;
        } else if project.path(&file).is_file() {
            project.append(&file, &text);
        } else if !file.is_empty() {
            project.write(&file, text);
        }
    }
    assert!(printed.contains("answer"), "{printed}");
}
