//! Precompiles a dependency's header that `pch` names, for the C++ sources that GCC compiles.
//!
//! GCC saves its whole state, so nothing needs checking. Before release 15 it loses `#pragma GCC diagnostic`, which is why
//! the project's own headers are left alone.

use super::compile::host_rule;
use super::graph::Edge;
use super::planner::{Planner, Units, generated_headers};
use super::precompile::Use;
use crate::base::words;
use crate::configure::project::{Language, Pch};

/// `command` is the sources' own.
pub fn uses(planner: &mut Planner, units: &Units, command: &[String]) -> Option<Use> {
    let toolchain = planner.toolchain;
    let is_plain_gcc = toolchain.host.compiler.name == "gcc" && toolchain.launcher.is_empty();
    let Pch::Header(file) = &units.compile.pch else { return None };
    if !is_plain_gcc || units.language != Language::Cxx || units.keeps_temporaries {
        return None;
    }

    let mut folders = units.compile.system_include.iter();
    let name = folders.find_map(|folder| file.strip_prefix(folder.as_str())?.strip_prefix('/'))?;

    // GCC reads this one where it cannot use the precompiled file beside it.
    let header =
        format!("{}/pch/{}/header.h", planner.folder, words::fingerprint(command.iter().chain([file])));
    let precompiled = format!("{header}.gch");
    if planner.graph.files.insert(header.clone(), format!("#include <{name}>\n")).is_none() {
        let command = [command, &words!["-x", "c++-header"]].concat();
        let rule = planner.tool(host_rule("precompile host", &command, units.compile));
        let edge = Edge::new(rule, precompiled.clone(), vec![header.clone()]);
        planner.graph.add(edge.order_only(generated_headers(units.target)));
    }
    Some(Use { flags: words!["-include", header], inputs: vec![precompiled] })
}
