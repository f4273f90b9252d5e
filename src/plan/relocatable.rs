//! Relocatable device code with clang. The objects are those that its driver makes, from one edge for each pass.

use itertools::Itertools;

use super::graph::{Arg, Edge, Rule, texts};
use super::passes::{Pass, Passes};
use super::planner::{Planner, Units};
use crate::configure::project::Source;
use crate::configure::toolchain::{Amd, Nvidia};

/// A device pass for each architecture, then the host pass.
fn passes(planner: &Planner, units: &Units, language: &[String]) -> Vec<Pass> {
    let (host, mode, compile) = (&planner.toolchain.host, &planner.project.mode, units.compile);
    let device = |arch: &String| Pass::device(host, language, compile, mode, arch, "bc");
    compile.archs.iter().map(device).chain([Pass::host(host, language, compile, mode)]).collect()
}

/// The host object, with each architecture's bitcode in a section of its own.
pub fn amd(amd: &Amd, planner: &mut Planner, units: &Units) -> Vec<Vec<String>> {
    let mut all = passes(planner, units, &[amd.language.clone(), words!["-fgpu-rdc"]].concat());
    for pass in &mut all {
        match pass.is_host() {
            true => pass.suffix = "host.o".to_owned(),
            false => pass.drops_depfile = true,
        }
    }
    let passes = Passes::new(planner, units, &all, false);
    let devices = units.compile.archs.iter().map(|arch| format!("hip-amdgcn-amd-amdhsa--{arch},")).join("");
    let options =
        words![format!("-targets={devices}host-{}-unknown-linux-gnu", planner.toolchain.machine.arch)];
    let object = |source: &&Source| {
        let files = passes.add(planner, source);
        let edge = amd.bundler_edge(planner, options.clone(), files, units.object(source, "o"));
        vec![planner.intermediate(edge)]
    };
    units.sources.iter().map(object).collect()
}

/// The host object, with a package of each architecture's bitcode in it.
///
/// As machine code, a source that launches another's kernel would not link: clang declares that kernel as a
/// plain function (LLVM issue 118212).
pub fn nvidia(nvidia: &Nvidia, planner: &mut Planner, units: &Units) -> Vec<Vec<String>> {
    let language =
        [nvidia.language.clone(), words!["-fgpu-rdc", "--offload-new-driver", "-foffload-lto"]].concat();
    let all = passes(planner, units, &language);
    let passes = Passes::new(planner, units, &all, true);
    let args = [vec![Arg::Extra], texts(["-o"]), vec![Arg::Output("")]].concat();
    let pack = planner.tool(Rule::new("bundle", std::slice::from_ref(&nvidia.packager), args));
    let feature = &nvidia.ptx_feature;
    let image = |(arch, file)| {
        format!("--image=file={file},triple=nvptx64-nvidia-cuda,arch={arch},kind=cuda,feature={feature}")
    };
    let object = |source: &&Source| {
        let mut edges = passes.edges(source);
        let host = edges.pop().expect("the host pass is last");
        let files = edges.into_iter().map(|edge| planner.intermediate(edge)).collect_vec();
        let images = units.compile.archs.iter().zip(files.clone()).map(image);
        let package =
            planner.intermediate(Edge::new(pack, units.object(source, "images"), files).extra(images));
        let host =
            host.extra(words!["-Xclang", format!("-fembed-offload-object={package}")]).implicit([package]);
        vec![planner.intermediate(host)]
    };
    units.sources.iter().map(object).collect()
}
