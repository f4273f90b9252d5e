//! Links an installed library's relocatable device code ahead of time, for users with a plain C++ compiler.
//!
//! The result goes after the library's archives. With clang's linker wrapper it takes their place, since that link's object
//! holds the host code too.

use itertools::Itertools;

use super::graph::{Arg, Edge, Rule, inputs_to_output};
use super::planner::Planner;
use super::{backend, link};
use crate::base::paths;
use crate::configure::project::{Export, Kind, Link, Target};
use crate::configure::toolchain::Device;

pub fn add(planner: &mut Planner, target: &Target) {
    let Some(Export { link, prelinked: Some(output) }) = target.install.export.as_deref() else { return };
    let Some(hip) = &planner.toolchain.hip else { return };

    let project = planner.project;
    let libraries = link.libraries.iter().map(|index| &project.targets[*index]);
    let archives = libraries.filter(|library| library.kind == Kind::Static).collect_vec();
    let files = archives.iter().filter_map(|archive| archive.output()).map(String::from).collect_vec();

    let members = match &hip.device {
        Device::Amd(_) if !hip.device.has_linker_wrapper() => {
            // The driver links device code only if it has an object. The host's link takes nothing from the archives.
            let inputs = [vec![markers(planner, &archives, output)], files].concat();
            let linked = partial_link(planner, &hip.device, link, inputs, output);
            vec![weakened(planner, linked, output)]
        }
        Device::Amd(_) | Device::Nvidia(_) => {
            let (relocatable, plain): (Vec<_>, Vec<_>) = archives.into_iter().partition(|it| has_rdc(it));
            let relocatable = members(planner, &relocatable);
            let linked = partial_link(planner, &hip.device, link, relocatable, output);
            [members(planner, &plain), vec![linked]].concat()
        }
        Device::Nvcc(_) | Device::Custom(_) => {
            // The object needs every member that has device code, whether or not the user's link took it.
            let linked =
                backend::of(&hip.device).device_link(planner, link, &files, output, &mut Rule::default());
            [members(planner, &archives), linked].concat()
        }
    };
    link::archive(planner, target, members, output);
}

/// clang's link of device code, to an object. Returns that file.
fn partial_link(
    planner: &mut Planner,
    device: &Device,
    link: &Link,
    mut inputs: Vec<String>,
    archive: &str,
) -> String {
    let output = format!("{}/device-link.o", paths::parent(archive));
    let runtime = planner.toolchain.hip.iter().flat_map(|hip| &hip.usage.libs).collect_vec();
    inputs.extend(link.files_with_objects().map(String::from).filter(|file| !runtime.contains(&file)));

    let mut rule = Rule::new("link device", &planner.toolchain.host.link, []);
    backend::of(device).device_link(planner, link, &inputs, &output, &mut rule);
    rule.args.extend(inputs_to_output(&["-r"]));

    let edge = Edge::new(planner.tool(rule), output, inputs);
    planner.graph.add(edge)
}

/// A copy whose symbols give way to those of a user's own device link, which clang puts after all libraries.
fn weakened(planner: &mut Planner, object: String, archive: &str) -> String {
    let objcopy = format!("{}/llvm-objcopy", paths::parent(&planner.toolchain.host.archive));
    let command = words![objcopy, "--wildcard", "--weaken-symbol=__hip_*"];
    let rule = planner.tool(Rule::new("weaken", &command, [Arg::Inputs, Arg::Output("")]));
    planner.graph.add(Edge::new(rule, format!("{}/device-code.o", paths::parent(archive)), vec![object]))
}

/// An object with a symbol for each `rdc` library. Two copies of one would each have their own device variables, so
/// they must clash.
fn markers(planner: &mut Planner, libraries: &[&Target], archive: &str) -> String {
    let definition = |library: &&Target| {
        let name = format!("{}.{}", library.project, library.name);
        format!(
            "const char marker_{:.16} __asm__(\"prelinked_copy_of.{name}\") = 0;\n",
            blake3::hash(name.as_bytes()).to_hex()
        )
    };
    let text = libraries.iter().filter(|library| has_rdc(library)).map(definition).join("");
    let source = format!("{}/bin/markers.c", planner.tool_folder([("markers.c", text)]));

    let args = inputs_to_output(&["-fvisibility=hidden", "-c"]);
    let rule = planner.tool(Rule::new("c", &planner.toolchain.host.c, args));
    planner.graph.add(Edge::new(rule, format!("{}/markers.o", paths::parent(archive)), vec![source]))
}

fn has_rdc(library: &Target) -> bool {
    library.settings().iter().any(|compile| compile.rdc)
}

/// The objects of archives that are planned already.
fn members(planner: &Planner, archives: &[&Target]) -> Vec<String> {
    let edge_of = |file: &str| planner.graph.edges.iter().rfind(|edge| edge.output == file);
    let edges = archives.iter().filter_map(|archive| edge_of(archive.output()?));
    edges.flat_map(|edge| edge.inputs.clone()).collect()
}
