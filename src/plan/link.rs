//! The edges that archive and link.

use std::path::Path;

use itertools::Itertools;

use super::graph::{Arg, Edge, Rule, texts};
use super::planner::Planner;
use super::{backend, flags, shadow_gap};
use crate::base::paths::{self, AbsolutePath, NinjaPath};
use crate::base::words;
use crate::configure::project::{Kind, Link, Target};
use crate::configure::toolchain::HostCompiler;

const LLD: &str = "-fuse-ld=lld";

/// The symbols by which an object finds the device code of the link that it is in.
const HIDE_REGISTRATION: &str = "{ local: __hip_fatbin*; __cudaRegisterLinkedBinary_*; __fatbinwrap_*; };\n";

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
    for index in &link.libraries {
        let Some(file) = project.targets[*index].output() else { continue };
        // Every linker of host or device code keeps an object, while each has its own rules for an archive.
        if link.whole.contains(index) {
            inputs.extend_from_slice(&planner.members[file.as_str()]);
        } else {
            inputs.push(file.into());
        }
    }
    if !link.whole.is_empty() {
        inputs = inputs.into_iter().unique().collect();
    }

    let mut command = linker_command(&toolchain.host, link);
    let is_lld = command.iter().any(|word| word == LLD);
    command.extend(flags::sanitizers(&project.mode));

    let mut extra = match target.kind {
        Kind::Shared => words!["-shared", "-Xlinker", format!("-soname={}", paths::file_name(output))],
        Kind::Module => words!["-shared"],
        _ => words!["-pie"],
    };
    if link.line.has_foreign_libs {
        extra.push("-Wl,--allow-shlib-undefined".to_owned());
    }
    extra.extend(link.line.words());
    for stub in &link.line.stubs {
        extra.extend(words!["-Wl,--push-state,--as-needed", stub, "-Wl,--pop-state"]);
    }

    // GNU ld reads each archive once, unless they are in a group, as nvcc's own link has them. Groups may not nest.
    let opens_group = |word: &String| word.contains("-start-group") || word.contains("-(");
    if !is_lld && !extra.iter().any(opens_group) {
        command.push("-Wl,--start-group".to_owned());
        extra.push("-Wl,--end-group".to_owned());
    }
    extra.extend(search_paths(planner, target, link, output, is_lld));

    let asan_options = shadow_gap::object(planner, target, command.iter().chain(&extra), &inputs);
    inputs.splice(0..0, asan_options);

    let mut rule = Rule::new("link", &command, []);
    if toolchain.hip.as_ref().is_some_and(|hip| backend::of(&hip.device).has_known_sections()) {
        rule.check = words![planner.hipgen, "step", "check-link"];
    }
    if let Some(hip) = &toolchain.hip
        && !link.rdc_archs.is_empty()
    {
        let backend = backend::of(&hip.device);
        let objects = backend.device_link(planner, link, &inputs, output, &mut rule);
        inputs.splice(0..0, objects);
        extra.splice(0..0, hide_registration(planner, link, is_lld));
        // Only its `__start_` symbol refers to the table of kernels and variables, which lld would else collect.
        if is_lld && hip.device.has_linker_wrapper() {
            extra.insert(0, "-Wl,-z,nostart-stop-gc".to_owned());
        }
        inputs.extend(backend.device_libraries());
    }

    // `-lNAME` may come to mean another file, which is no newer than the program.
    if !link.files.is_empty() {
        rule.env.push((
            "HIPGEN_LINKED_FILES".to_owned(),
            words::fingerprint(link.files.iter().map(|it| it.as_str())),
        ));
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

/// The toolchain's, without its choice of linker where the manifest makes another: `--ld-path` would win over that.
fn linker_command(host: &HostCompiler, link: &Link) -> Vec<String> {
    let chooses = |word: &String| word.starts_with("-fuse-ld=") || word.starts_with("--ld-path=");
    let mut command = host.link.clone();
    if link.line.flags.iter().rfind(|flag| chooses(flag)).is_some_and(|flag| flag != LLD) {
        command.retain(|word| !chooses(word));
    }
    command
}

fn search_paths(planner: &Planner, target: &Target, link: &Link, output: &str, is_lld: bool) -> Vec<String> {
    let mut flags = Vec::new();

    // An RPATH, unlike a RUNPATH, also serves the libraries' own libraries and wins over `LD_LIBRARY_PATH`.
    if !link.line.flags.iter().any(|flag| flag.contains("-enable-new-dtags")) {
        flags.push("-Wl,--disable-new-dtags".to_owned());
    }
    // An install only shortens the search path, so it needs no second link.
    for folder in link.run_dirs.iter().chain(&target.install.private_folder).unique() {
        flags.extend(words!["-Xlinker", format!("-rpath={}", run_path(planner, output, folder))]);
    }

    // GNU ld looks for a run path under the sysroot.
    if !is_lld {
        for folder in link.run_dirs.iter().chain(&link.indirect_dirs).unique() {
            flags.extend(words!["-Xlinker", format!("-rpath-link={folder}")]);
        }
    }
    flags
}

/// Two shared libraries that hold one source would else register the same device code, which lacks the second's.
fn hide_registration(planner: &mut Planner, link: &Link, is_lld: bool) -> Vec<String> {
    // GNU ld takes no further version script beside one that has no name.
    if !is_lld && link.line.words().iter().any(|word| word.contains("-version-script")) {
        return Vec::new();
    }
    let script = format!("{}/registration.map", planner.layout.state_dir());
    planner.graph.files.insert(script.clone(), HIDE_REGISTRATION.to_owned());
    words!["-Xlinker", format!("--version-script={script}")]
}

/// What a target depends on without linking it.
fn companions<'a>(planner: &Planner<'a>, target: &Target) -> Vec<&'a NinjaPath> {
    let deps = target.deps.iter().map(|dep| &planner.project.targets[dep.target]);
    deps.filter(|dep| matches!(dep.kind, Kind::Module | Kind::Bin | Kind::Test))
        .flat_map(Target::products)
        .collect()
}

/// A folder of the project's is found from the program, so that a checkout can move.
fn run_path(planner: &Planner, output: &str, folder: &NinjaPath) -> String {
    if folder.starts_with('/') {
        return folder.into();
    }
    let origin = real_place(planner, &NinjaPath::new(output).parent());
    format!("$ORIGIN/{}", paths::relative(&origin, &real_place(planner, folder)))
}

/// `$ORIGIN` is where a program really is, and the build's folder may be behind a link to scratch space.
fn real_place(planner: &Planner, folder: &NinjaPath) -> AbsolutePath {
    match Path::new(folder.as_str()).strip_prefix(planner.folder.as_str()) {
        Ok(below) => planner.real_folder.join(&below.to_string_lossy()),
        Err(_) => planner.layout.absolute(folder),
    }
}
