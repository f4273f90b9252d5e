//! HIP for AMD: a code object for each architecture, bundled, and linked beside the host object.

use std::env::consts::ARCH;

use itertools::Itertools;

use super::backend::Backend;
use super::graph::{Arg, Edge, Rule, texts};
use super::passes::{self, Pass, Passes};
use super::planner::{Planner, Units};
use super::{relocatable, single_call};
use crate::base::paths;
use crate::configure::project::{Compile, Link, Mode, Source};
use crate::configure::toolchain::{Amd, HostCompiler};

impl Backend for Amd {
    fn objects(&self, planner: &mut Planner, units: &Units) -> Vec<Vec<String>> {
        let compile = units.compile;
        if compile.rdc && self.splits {
            return relocatable::amd(self, planner, units);
        } else if !self.splits {
            return single_call::objects(planner, units, &self.whole_call(compile));
        }
        let mut all = self.device_passes(planner, compile);
        all.push(Pass::host(&planner.toolchain.host, &self.language, compile, &planner.project.mode));
        let passes = Passes::new(planner, units, &all, false);
        // The host object only refers to the bundle, so it does not wait for the device or rerun with it.
        let wrap = planner.graph.rule(planner.step(
            "embed",
            "wrap-bundle",
            [Arg::Extra, Arg::Inputs, Arg::Output("")],
        ));
        let objects = |source: &&Source| {
            let mut files = passes.add(planner, source);
            let host = files.pop().expect("the host pass is last");
            let bundle = self.bundle(planner, compile, files, units.object(source, "bundle"));
            let inputs = vec![host.clone(), planner.intermediate(bundle)];
            let wrapped =
                Edge::new(wrap, units.object(source, "device.o"), inputs).extra([units.unit_id(source)]);
            vec![host, planner.intermediate(wrapped)]
        };
        units.sources.iter().map(objects).collect()
    }

    fn code_object(&self, planner: &mut Planner, units: &Units, source: &Source, output: &str) {
        let edge = if self.splits {
            let all = self.device_passes(planner, units.compile);
            let files = Passes::new(planner, units, &all, false).add(planner, source);
            self.bundle(planner, units.compile, files, output.to_owned())
        } else {
            let language = [self.language.clone(), words!["--cuda-device-only"]].concat();
            let rule = planner.tool(single_call::rule(planner, units, &language));
            let edge = units.edge(rule, source, "co").extra([format!("-cuid={}", units.unit_id(source))]);
            Edge { output: output.to_owned(), ..edge }
        };
        planner.graph.add(edge);
    }

    fn editor_command(&self, host: &HostCompiler, compile: &Compile, mode: &Mode) -> Vec<String> {
        passes::editor_command(host, &self.language, compile, mode)
    }

    fn device_link(
        &self,
        planner: &mut Planner,
        link: &Link,
        inputs: &[String],
        _: &str,
        rule: &mut Rule,
    ) -> Vec<String> {
        rule.args.extend(texts(&self.device_link));
        rule.args.extend(texts(link.rdc_archs.iter().map(|arch| format!("--offload-arch={arch}"))));
        for archive in inputs.iter().filter(|_| !self.reads_archives) {
            let name = paths::file_name(archive).strip_prefix("lib").and_then(|name| name.strip_suffix(".a"));
            let by_name = |name| [format!("-L{}", paths::parent(archive)), format!("-l{name}")];
            rule.args.extend(texts(name.into_iter().flat_map(by_name)));
        }
        // Device code is optimised and generated here.
        rule.args.extend(texts(super::flags::device_mode(&planner.project.mode)));
        rule.args.extend(texts(link.compress.then_some("--offload-compress")));
        Vec::new()
    }
}

impl Amd {
    fn whole_call(&self, compile: &Compile) -> Vec<String> {
        let more = [compile.rdc.then_some("-fgpu-rdc"), compile.compress.then_some("--offload-compress")];
        self.language.iter().cloned().chain(more.into_iter().flatten().map(str::to_owned)).collect()
    }

    fn device_passes(&self, planner: &Planner, compile: &Compile) -> Vec<Pass> {
        let (host, mode) = (&planner.toolchain.host, &planner.project.mode);
        let pass = |arch: &String| Pass {
            drops_depfile: true,
            ..Pass::device(host, &self.language, compile, mode, arch, "co")
        };
        compile.archs.iter().map(pass).collect()
    }

    fn bundle(&self, planner: &mut Planner, compile: &Compile, files: Vec<String>, output: String) -> Edge {
        let targets = compile.archs.iter().map(|arch| format!(",hipv4-amdgcn-amd-amdhsa--{arch}")).join("");
        let targets = format!("-targets=host-{ARCH}-unknown-linux-gnu{targets}");
        let mut options = words!["-bundle-align=4096", targets, "-input=/dev/null"];
        options.extend(compile.compress.then(|| "-compress".to_owned()));
        self.bundler_edge(planner, options, files, output)
    }

    pub(super) fn bundler_edge(
        &self,
        planner: &mut Planner,
        options: Vec<String>,
        files: Vec<String>,
        output: String,
    ) -> Edge {
        let command = [words![self.bundler, "-type=o"], options].concat();
        let rule = planner.tool(Rule::new("bundle", &command, [Arg::Extra, Arg::Output("-output=")]));
        Edge::new(rule, output, files.clone()).extra(files.iter().map(|file| format!("-input={file}")))
    }
}
