//! Lets a program use CUDA under AddressSanitizer, which else closes the addresses where the driver maps memory.

use super::graph::{Arg, Edge, Rule, inputs_to_output};
use super::planner::{Planner, escape};
use crate::configure::project::{Kind, Target};
use crate::configure::toolchain::Device;

/// The object that gives a program the sanitizer's options, if it needs one. `flags` and `inputs` are its link's.
pub fn object<'f>(
    planner: &mut Planner,
    target: &Target,
    mut flags: impl Iterator<Item = &'f String>,
    inputs: &[String],
) -> Option<String> {
    let is_nvidia = matches!(planner.toolchain.hip.as_ref()?.device, Device::Nvidia(_) | Device::Nvcc(_));
    let is_program = matches!(target.kind, Kind::Bin | Kind::Test);
    let names_asan = |flag: &String| {
        flag.strip_prefix("-fsanitize=").is_some_and(|list| list.split(',').any(|it| it == "address"))
    };
    if !is_nvidia || !is_program || !flags.any(names_asan) {
        return None;
    }

    let mut name = "obj/sanitizer/".to_owned();
    escape(&target.label, &mut name);
    let write = planner.step("generate", "asan-options", [Arg::Output(""), Arg::Inputs]);
    let write = planner.graph.rule(Rule { restat: true, ..write });
    let source = planner.intermediate(Edge::new(write, format!("{name}.c"), inputs.to_vec()));

    let args = inputs_to_output(&["-fPIC", "-c"]);
    let compile = planner.tool(Rule::new("c", &planner.toolchain.host.c, args));
    Some(planner.intermediate(Edge::new(compile, format!("{name}.o"), vec![source])))
}
