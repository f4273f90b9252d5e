//! The edges that archive and link.

use itertools::Itertools;

use super::graph::{Arg, Edge, Rule, texts};
use super::planner::Planner;
use super::{backend, flags};
use crate::base::paths::{self, NinjaPath};
use crate::configure::project::{Kind, Link, Target};

pub fn archive(planner: &mut Planner, target: &Target, objects: Vec<String>, output: &str) {
    // `q` keeps members that share a name, and `D` leaves out times and owners.
    let command = words![planner.toolchain.host.archive, "qcsD"];
    let rule = planner
        .tool(Rule { appends: true, ..Rule::new("archive", &command, [Arg::Output(""), Arg::Inputs]) });
    let edge = Edge::new(rule, output.to_owned(), objects).order_only(companions(planner, target));
    planner.graph.add(edge);
}

pub fn link(planner: &mut Planner, target: &Target, link: &Link, mut inputs: Vec<String>, output: &str) {
    let (toolchain, project) = (planner.toolchain, planner.project);
    let libraries = || link.libraries.iter().map(|index| &project.targets[*index]);
    inputs.extend(libraries().flat_map(|library| library.output().map(String::from)));

    let mut command = toolchain.host.link.clone();
    command.extend(flags::sanitizers(&project.mode));
    let mut extra = match target.kind {
        Kind::Shared => words!["-shared", "-Xlinker", format!("-soname={}", paths::file_name(output))],
        Kind::Module => words!["-shared"],
        _ => words!["-pie"],
    };
    extra.extend(link.lib_dirs.iter().map(|folder| format!("-L{folder}")));
    extra.extend(link.flags.iter().chain(&link.libs).cloned());
    extra.extend(link.foreign.then(|| "-Wl,--allow-shlib-undefined".to_owned()));

    let shared = libraries()
        .filter(|library| library.kind == Kind::Shared)
        .flat_map(Target::output)
        .map(NinjaPath::as_str);
    let shared = shared.chain(
        link.libs
            .iter()
            .filter(|lib| paths::file_name(lib).contains(".so") && lib.contains('/'))
            .map(String::as_str),
    );
    let folders = shared.map(paths::parent).filter(|folder| !paths::is_system_lib_dir(folder));
    let folders =
        folders.chain(link.lib_dirs.iter().map(NinjaPath::as_str).filter(|folder| is_for_run_time(folder)));
    // An RPATH, unlike a RUNPATH, also serves the libraries' own libraries and wins over `LD_LIBRARY_PATH`.
    extra.push("-Wl,--disable-new-dtags".to_owned());
    // An install only shortens the search path, so it needs no second link.
    let last = toolchain
        .host
        .runtime_dirs
        .iter()
        .map(String::as_str)
        .chain(target.install.private_folder.as_deref());
    for folder in folders.chain(last).unique() {
        extra.extend(words!["-Xlinker", format!("-rpath={}", run_path(planner, output, folder))]);
    }

    let mut rule = Rule::new("link", &command, []);
    if let Some(hip) = toolchain.hip.as_ref().filter(|_| !link.rdc_archs.is_empty()) {
        let backend = backend::of(&hip.device);
        let objects = backend.device_link(planner, link, &inputs, output, &mut rule);
        inputs.splice(0..0, objects);
        inputs.extend(backend.device_libraries());
    }
    rule.args.extend([vec![Arg::Inputs, Arg::Extra], texts(["-o"]), vec![Arg::Output("")]].concat());
    let edge = Edge::new(planner.tool(rule), output.to_owned(), inputs).extra(extra).implicit(&link.files);
    let edge = edge.order_only(companions(planner, target));
    planner.graph.add(edge);

    if let Some(name) = &link.symlink {
        let rule = planner.graph.rule(planner.step("symlink", "symlink", [Arg::Inputs, Arg::Output("")]));
        planner.graph.add(Edge::new(rule, name.into(), vec![output.to_owned()]));
    }
}

/// What a target depends on without linking it.
fn companions<'a>(planner: &Planner<'a>, target: &Target) -> Vec<&'a NinjaPath> {
    let deps = target.deps.iter().map(|dep| &planner.project.targets[dep.target]);
    deps.filter(|dep| matches!(dep.kind, Kind::Module | Kind::Bin | Kind::Test))
        .flat_map(Target::products)
        .collect()
}

/// CUDA's driver stubs serve a link only: the machine's driver has the real library.
fn is_for_run_time(folder: &str) -> bool {
    !paths::is_system_lib_dir(folder) && !folder.ends_with("/stubs")
}

/// A folder of the project's is found from the program, so that a checkout can move.
fn run_path(planner: &Planner, output: &str, folder: &str) -> String {
    if folder.starts_with('/') {
        return folder.to_owned();
    }
    let absolute = |path: &str| planner.layout.absolute(&NinjaPath::new(path));
    format!("$ORIGIN/{}", paths::relative(&absolute(paths::parent(output)), &absolute(folder)))
}
