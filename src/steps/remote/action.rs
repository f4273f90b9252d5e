//! Turns a pass into an action: a script, and a folder with all that it reads.
//!
//! The command is the one that would run here. An overlay shows clang each file under the name that it has on this
//! machine, and hides the worker's own. So the output is the same, even where it holds those names.

use std::collections::HashMap;

use itertools::Itertools;

use super::api::command::EnvironmentVariable;
use super::api::{self, Digest};
use super::blobs::Blob;
use super::inputs::{self, Input, Inputs};
use super::memo::Memo;
use super::programs;
use super::settings::RemoteSettings;
use super::store_name::StoreName;
use super::tree::MerkleTree;
use crate::base::error::Result;
use crate::base::paths;
use crate::base::words::quote;
use crate::steps::cache::front_end::FrontEndJob;

/// Holds all that has no place in the project's folder.
const OWN: &str = ".hipgen-remote";

/// clang takes `..` in a relative name only if that starts at the overlay's own folder.
const OVERLAY_START: &str =
    r#"{"version":0,"use-external-names":false,"fallthrough":false,"root-relative":"overlay-dir","roots":["#;

pub struct RemoteAction {
    pub digest: Digest,
    pub blobs: Vec<Blob>,
    pub output: String,
    pub depfile: String,
    pub store: StoreName,
}

impl RemoteAction {
    /// `tools` carry the front end's output further, to `output`. `None` if the pass has to run here.
    pub fn new(
        mut front_end: FrontEndJob,
        tools: &[Vec<String>],
        output: &str,
        payloads: &str,
        memo: &mut Memo,
        settings: &RemoteSettings,
    ) -> Result<Option<Self>> {
        // A precompiled header holds this machine's paths, so no other machine would have the same action.
        front_end.options = front_end.plain_options();

        let Some(inputs) = inputs::find(&front_end, memo)? else { return Ok(None) };
        let Some(depfile) = front_end.value("-dependency-file") else { return Ok(None) };
        let store = StoreName::choose(&front_end, payloads);

        let (mut tree, mut script) = (MerkleTree::default(), Vec::new());
        let overlay = place(inputs, &store, output, &mut tree, &mut script);
        let overlay_file = format!("{OWN}/overlay.json");
        tree.add(&overlay_file, Blob::of_bytes(overlay), false);

        let mut first = words![front_end.program, "-cc1"];
        first.extend(front_end.options.iter().map(|word| store.in_option(word)));
        first.extend(words!["-ivfsoverlay", overlay_file, front_end.source, "-o", front_end.output]);
        for (number, job) in [&first].into_iter().chain(tools).enumerate() {
            let start = programs::add(&mut tree, &format!("{OWN}/tool{number}"), &job[0], memo, payloads)?;
            script.push(format!("{start} {}", job[1..].iter().map(|word| quote(word)).join(" ")));
        }
        tree.add(&format!("{OWN}/pass.sh"), Blob::of_bytes(script.join(" &&\n")), false);

        let mut blobs = Vec::new();
        let input_root = tree.seal(&mut blobs);
        let command = Blob::of_message(&command([output, depfile], settings));
        let action = Blob::of_message(&api::Action {
            command_digest: Some(command.digest.clone()),
            input_root_digest: Some(input_root),
            platform: Some(settings.platform.clone()),
            ..api::Action::default()
        });

        let digest = action.digest.clone();
        blobs.extend([command, action]);
        Ok(Some(Self { digest, blobs, output: output.to_owned(), depfile: depfile.to_owned(), store }))
    }
}

/// Adds the inputs to the tree, and returns the overlay that names them.
fn place(
    inputs: Inputs,
    store: &StoreName,
    output: &str,
    tree: &mut MerkleTree,
    script: &mut Vec<String>,
) -> String {
    let mut by_identity = HashMap::new();
    let mut by_content: HashMap<String, String> = HashMap::new();
    // clang crashes if the working folder, where `-include` looks first, is not in the overlay.
    let mut overlay =
        OVERLAY_START.to_owned() + &entry(&format!("../{OWN}/pass.sh"), &format!("{OWN}/pass.sh"));

    for (number, (name, Input { path, digest, identity })) in inputs.into_iter().enumerate() {
        let place = by_identity.entry(identity).or_insert_with(|| {
            // A server may make equal files links to one, which clang would then take for the same header.
            if let Some(twin) = by_content.get(&digest.hash) {
                let copy = format!("{output}.twin{number}");
                script.push(format!("cp -- {} {}", quote(twin), quote(&copy)));
                return copy;
            }

            // Older compilers open some files past the overlay.
            let is_in_project = !name.starts_with('/') && !name.starts_with("../");
            let place = if is_in_project { name.clone() } else { format!("{OWN}/files/{number}") };
            by_content.insert(digest.hash.clone(), place.clone());
            tree.add(&place, Blob::in_file(digest, path), false);
            place
        });

        let name = if name.starts_with('/') { store.in_path(&name) } else { format!("../{name}") };
        overlay.extend([",\n", &entry(&name, place)]);
    }
    overlay + "]}\n"
}

fn entry(name: &str, place: &str) -> String {
    serde_json::json!({ "type": "file", "name": name, "external-contents": place }).to_string()
}

#[expect(deprecated, reason = "servers of version 2.0 read only the old fields")]
fn command(outputs: [&str; 2], settings: &RemoteSettings) -> api::Command {
    let outputs = outputs.into_iter().map(worker_path).sorted().collect_vec();
    api::Command {
        arguments: words!["/bin/sh", format!("{OWN}/pass.sh")],
        environment_variables: vec![EnvironmentVariable {
            name: "PATH".into(),
            value: "/usr/bin:/bin".into(),
        }],
        output_files: outputs.clone(),
        output_paths: outputs,
        platform: Some(settings.platform.clone()),
        ..api::Command::default()
    }
}

/// An output's path, as the API wants it.
pub fn worker_path(output: &str) -> String {
    paths::join(".", output)
}
