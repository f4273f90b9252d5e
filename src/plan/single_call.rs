//! One clang call for all of a source's passes, for a clang that cannot split them.

use super::flags;
use super::graph::{Arg, Headers, Pool, Rule, texts};
use super::passes::RELOCATABLE;
use super::planner::{Planner, Units};
use crate::configure::project::Language;

/// `language` holds every flag that is the platform's own.
pub fn objects(planner: &mut Planner, units: &Units, language: &[String]) -> Vec<Vec<String>> {
    let rule = planner.keyed(rule(planner, units, language));
    let edges = units
        .sources
        .iter()
        .map(|it| units.edge(rule, it, "o").extra([format!("-cuid={}", units.unit_id(it))]));
    edges.map(|edge| vec![planner.intermediate(edge)]).collect()
}

pub fn rule(planner: &Planner, units: &Units, language: &[String]) -> Rule {
    let (compile, mode) = (units.compile, &planner.project.mode);
    let mut command = [&planner.toolchain.host.cxx, language, &words![RELOCATABLE, "-fPIC"]].concat();
    command.extend(compile.archs.iter().map(|arch| format!("--offload-arch={arch}")));
    let (host_mode, device_mode) = (flags::host_mode(mode), flags::device_mode(mode));
    // The host's flags override the device's, since ccache refuses a command with flags for each side.
    command.extend_from_slice(&device_mode);
    if host_mode != device_mode {
        command.extend(one_side("host", &host_mode));
    }
    command.extend(flags::preprocessor(compile, Language::Hip));
    for option in flags::options(&flags::written(compile, Language::Hip)) {
        command.extend(if flags::is_host_only(option) { one_side("host", option) } else { option.to_vec() });
    }
    command
        .extend([one_side("host", &compile.host_flags), one_side("device", &compile.device_flags)].concat());
    command.extend(flags::forced_include(compile, Language::Hip));
    // Every pass prints its headers, where each would overwrite the last one's depfile.
    command.extend(words!["-Xclang", "--show-includes"]);
    command.extend(words!["-Xclang", "-sys-header-deps"].into_iter().filter(|_| compile.mutable));
    let args =
        [vec![Arg::Extra], texts(["-c"]), vec![Arg::Inputs], texts(["-o"]), vec![Arg::Output("")]].concat();
    Rule { headers: Headers::Printed, pool: Pool::Device, ..Rule::new("hip", &command, args) }
}

/// `-Xarch_` takes one word, so an option is joined to its value.
fn one_side(side: &str, flags: &[String]) -> Vec<String> {
    let prefix = format!("-Xarch_{side}");
    let restrict = |option: &[String]| match option {
        // These reach one tool of one side already.
        [name, _] if name.starts_with("-Xarch_") || name.starts_with("-Xcuda-") => option.to_vec(),
        [name, value] if name == "-mllvm" || name == "-Xclang" => words![prefix, format!("{name}={value}")],
        _ => words![prefix, option.concat()],
    };
    flags::options(flags).flat_map(restrict).collect()
}
