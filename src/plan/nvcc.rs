//! CUDA, and HIP for NVIDIA, with nvcc: one call for each source, whose depfile covers all its passes.

use itertools::Itertools;

use super::backend::Backend;
use super::graph::{Arg, Edge, Headers, Pool, Rule, RuleId, inputs_to_output};
use super::planner::{Planner, Units, escape};
use super::{flags, nvcc_flags};
use crate::base::paths::{self, NinjaPath};
use crate::configure::project::{DEVICE_LTO, Link, Mode, SourceFile};
use crate::configure::toolchain::{HostCompiler, Nvcc};

impl Backend for Nvcc {
    fn objects(&self, planner: &mut Planner, units: &Units) -> Vec<Vec<String>> {
        let action = if units.compile.rdc { "-dc" } else { "-c" };
        let rule = planner.keyed(self.rule(planner, units, action));
        let object =
            |source: &&SourceFile| vec![planner.intermediate(edge(planner, units, rule, source, "o"))];
        units.sources.iter().map(object).collect()
    }

    fn code_object(&self, planner: &mut Planner, units: &Units, source: &SourceFile, output: &str) {
        let rule = planner.tool(self.rule(planner, units, "--fatbin"));
        let mut edge = edge(planner, units, rule, source, "co");
        if units.keeps_temporaries {
            let kept_with = planner.intermediate(edge);
            edge = planner.extraction(kept_with);
        }
        planner.graph.add(Edge { output: output.to_owned(), ..edge });
    }

    /// clangd knows none of nvcc's options, so this is clang's host pass without them.
    fn editor_command(&self, _: &HostCompiler, units: &Units, mode: &Mode) -> Vec<String> {
        let Units { compile, language, .. } = *units;
        let written = [flags::written(compile, language), compile.host_flags.clone()].concat();
        [
            self.editor.clone(),
            words!["--cuda-host-only", "-Wno-unknown-warning-option", "-fPIC"],
            flags::host_mode(mode),
            flags::preprocessor(compile, language),
            nvcc_flags::for_editor(self, &written),
            flags::forced_include(compile, language),
        ]
        .concat()
    }

    fn device_link(
        &self,
        planner: &mut Planner,
        link: &Link,
        inputs: &[String],
        output: &str,
        _: &mut Rule,
    ) -> Vec<String> {
        let mut command = [self.command.clone(), targets(&link.rdc_archs, None)].concat();
        command.extend(nvcc_flags::device_mode(&planner.project.mode));
        command.extend(
            compress(link.compress).into_iter().chain(["-fPIC", "-fvisibility=hidden"].map(Nvcc::for_host)),
        );
        command.extend_from_slice(&link.line.device_flags);
        if link.device_lto && !command.iter().any(|word| DEVICE_LTO.contains(&word.as_str())) {
            command.push("-dlto".to_owned());
        }

        let args = inputs_to_output(&["--device-link"]);
        let rule = planner.tool(nvcc_rule(planner, "link device", &command, args));

        // Device code is never linked across shared libraries.
        let inputs = inputs.iter().filter(|file| matches!(paths::extension(file), "o" | "a")).cloned();
        // nvcc adds its own device runtime, which a second copy would clash with.
        let is_runtime = |file: &str| paths::file_name(file) == paths::file_name(&self.device_runtime);
        let outside = link.files_with_objects().filter(|file| !is_runtime(file));
        let inputs = inputs.chain(outside.map(String::from)).unique();

        let folder = planner.layout.absolute(&planner.folder);
        let linked = planner.layout.absolute(&NinjaPath::new(output));
        let mut name = "obj/device-link/".to_owned();
        escape(&paths::relative(&folder, &linked), &mut name);
        vec![planner.intermediate(Edge::new(rule, name + ".o", inputs.collect()))]
    }

    fn device_libraries(&self) -> Vec<String> {
        vec![self.device_runtime.clone()]
    }
}

impl Nvcc {
    fn rule(&self, planner: &Planner, units: &Units, action: &str) -> Rule {
        let compile = units.compile;
        let mut command = [self.command.clone(), words!["-x", "cu"]].concat();
        command.extend(targets(&compile.archs, compile.ptx.as_deref()));
        // Machine code stays beside it, for the links that do not optimise.
        if compile.has_device_lto() {
            let numbers = compile.archs.iter().map(|arch| arch.trim_start_matches("sm_"));
            command.extend(numbers.map(|number| gencode(number, "lto")));
        }
        command.extend(compress(compile.compress));
        command.extend(nvcc_flags::for_compile(self, compile, units.language, &planner.project.mode));
        command.extend(words![action, flags::depfile_option(compile), "-MF"]);

        let args = vec![Arg::Depfile, Arg::Extra, Arg::Inputs, Arg::Text("-o".into()), Arg::Output("")];
        Rule { headers: Headers::Depfile, ..nvcc_rule(planner, "nvcc", &command, args) }
    }
}

fn nvcc_rule(planner: &Planner, label: &str, command: &[String], args: Vec<Arg>) -> Rule {
    let response_adapter = words![planner.hipgen, "step", "options-file"];
    Rule { pool: Pool::Device, response_adapter, ..Rule::new(label, command, args) }
}

fn edge(planner: &Planner, units: &Units, rule: RuleId, source: &SourceFile, suffix: &str) -> Edge {
    let edge = units.edge(rule, source, suffix);
    if !units.keeps_temporaries {
        return edge;
    }
    let folder = format!("{}/{}", planner.folder, paths::parent(&edge.output));
    edge.extra(["--keep-dir", &folder])
}

/// Unlike `-arch`, these embed no PTX unasked.
fn targets(archs: &[String], ptx: Option<&str>) -> Vec<String> {
    let code = archs.iter().map(|arch| (arch.trim_start_matches("sm_"), "sm"));
    let images = code.chain(ptx.map(|ptx| (ptx, "compute")));
    images.map(|(number, kind)| gencode(number, kind)).collect()
}

fn gencode(number: &str, kind: &str) -> String {
    format!("-gencode=arch=compute_{number},code={kind}_{number}")
}

fn compress(wanted: bool) -> Option<String> {
    wanted.then(|| "-Xfatbin=-compress-all".to_owned())
}
