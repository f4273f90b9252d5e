//! HIP for NVIDIA with clang: a cubin for each architecture, in a fat binary, inside the host object.

use itertools::Itertools;

use super::backend::Backend;
use super::graph::{Arg, Edge, Rule, texts};
use super::passes::{self, Pass, Passes};
use super::planner::{Planner, Units};
use super::relocatable;
use crate::base::version;
use crate::base::words::quote;
use crate::configure::project::{Compile, DebugInfo, Link, Mode, Source};
use crate::configure::toolchain::{HostCompiler, Nvidia};
use crate::manifest::grammar::accel;

impl Backend for Nvidia {
    fn objects(&self, planner: &mut Planner, units: &Units) -> Vec<Vec<String>> {
        let compile = units.compile;
        if compile.rdc {
            return relocatable::nvidia(self, planner, units);
        }
        let mut all = self.device_passes(planner, compile);
        let host = Pass::host(&planner.toolchain.host, &self.language, compile, &planner.project.mode);
        // Bitcode has no section to swap, and a sanitizer notes the size of the one that it saw.
        let swaps =
            !host.command.iter().any(|flag| flag.starts_with("-flto") || flag.starts_with("-fsanitize="));
        all.push(Pass { suffix: if swaps { "host.o" } else { "o" }.to_owned(), ..host });
        let passes = Passes::new(planner, units, &all, !swaps);
        let placeholder = format!("{}/placeholder.fatbin", planner.layout.state_dir());
        planner.graph.files.insert(placeholder.clone(), "replaced".to_owned());
        let swap = planner.step("embed", "swap-fatbin", [Arg::Inputs, Arg::Output("")]);
        let swap = planner.graph.rule(swap);
        let embed =
            |edge: Edge, file: &str| edge.extra(["-Xclang", "-fcuda-include-gpubinary", "-Xclang", file]);
        let object = |source: &&Source| {
            let mut edges = passes.edges(source);
            let host = edges.pop().expect("the host pass is last");
            let files = edges.into_iter().map(|edge| planner.intermediate(edge)).collect();
            let fatbin = self.fat_binary(planner, compile, files, units.object(source, "fatbin"));
            let fatbin = planner.intermediate(fatbin);
            let edge = if swaps {
                Edge::new(
                    swap,
                    units.object(source, "o"),
                    vec![planner.intermediate(embed(host, &placeholder)), fatbin],
                )
            } else {
                embed(host, &fatbin).implicit([fatbin])
            };
            vec![planner.intermediate(edge)]
        };
        units.sources.iter().map(object).collect()
    }

    fn code_object(&self, planner: &mut Planner, units: &Units, source: &Source, output: &str) {
        let all = self.device_passes(planner, units.compile);
        let files = Passes::new(planner, units, &all, false).add(planner, source);
        let edge = self.fat_binary(planner, units.compile, files, output.to_owned());
        planner.graph.add(edge);
    }

    fn editor_command(&self, host: &HostCompiler, compile: &Compile, mode: &Mode) -> Vec<String> {
        passes::editor_command(host, &self.language, compile, mode)
    }

    fn device_link(
        &self,
        planner: &mut Planner,
        link: &Link,
        _: &[String],
        _: &str,
        rule: &mut Rule,
    ) -> Vec<String> {
        rule.args.extend(texts(words![
            "--offload-link",
            format!("--cuda-path={}", self.root),
            "-Wno-unknown-cuda-version"
        ]));
        // Otherwise a link with no device code of its own takes none from its archives.
        if version::numbers(&planner.toolchain.host.compiler.version) >= version::numbers("21") {
            rule.args.extend(texts(link.rdc_archs.iter().map(|arch| format!("-Wl,--should-extract={arch}"))));
        }
        // Device code is optimised and generated here.
        rule.args.extend(texts(super::flags::device_mode(&planner.project.mode)));
        let option = if link.compress { " --compress-all" } else { "" };
        let command = format!("{}{option}", quote(&format!("{}/fatbinary", self.bin)));
        let script = include_str!("fatbinary.sh").replace("@FATBINARY@", &command);
        let folder = stand_ins(planner, [("fatbinary", script), ("ptxas", self.ptxas_script())]);
        rule.args.extend(texts(words!["-Xlinker", format!("--cuda-path={folder}")]));
        if planner.project.mode.debug == DebugInfo::Full {
            rule.args.extend(texts(words!["-Xoffload-linker", format!("--cuda-path={folder}")]));
        }
        // clang looks for nvlink and ptxas there alone.
        rule.env.push(("PATH".to_owned(), format!("{}:/usr/bin:/bin", self.bin)));
        Vec::new()
    }
}

/// One member of a fat binary.
struct Image {
    arch: String,
    is_ptx: bool,
}

/// In the order of clang's driver: by architecture, with PTX after the code of its own.
fn images(compile: &Compile) -> Vec<Image> {
    let code = compile.archs.iter().map(|arch| Image { arch: arch.clone(), is_ptx: false });
    let ptx = compile.ptx.iter().map(|ptx| Image { arch: format!("sm_{ptx}"), is_ptx: true });
    code.chain(ptx).sorted_by_key(|image| accel::bundle_order(&image.arch)).collect()
}

/// Puts scripts in the `bin` of a folder that is named for them, so that a change reruns their users.
fn stand_ins<const N: usize>(planner: &mut Planner, scripts: [(&str, String); N]) -> String {
    let hash = blake3::hash(format!("{scripts:?}").as_bytes());
    let folder = format!("{}/tools-{:.8}", planner.layout.state_dir(), hash.to_hex());
    planner.graph.files.extend(scripts.map(|(name, script)| (format!("{folder}/bin/{name}"), script)));
    folder
}

impl Nvidia {
    fn ptxas_script(&self) -> String {
        include_str!("ptxas.sh").replace("@PTXAS@", &quote(&format!("{}/ptxas", self.bin)))
    }

    /// The language's flags, with a ptxas whose debug information is the same in every checkout.
    fn for_device(&self, planner: &mut Planner) -> Vec<String> {
        let mut flags = self.language.clone();
        if planner.project.mode.debug == DebugInfo::Full {
            flags.push(format!(
                "--ptxas-path={}/bin/ptxas",
                stand_ins(planner, [("ptxas", self.ptxas_script())])
            ));
        }
        flags
    }

    fn device_passes(&self, planner: &mut Planner, compile: &Compile) -> Vec<Pass> {
        let language = self.for_device(planner);
        let pass = |image: Image| {
            let (extension, action) = if image.is_ptx { ("ptx", "-S") } else { ("cubin", "-c") };
            let (host, mode) = (&planner.toolchain.host, &planner.project.mode);
            Pass { action, ..Pass::device(host, &language, compile, mode, &image.arch, extension) }
        };
        images(compile).into_iter().map(pass).collect()
    }

    fn fat_binary(
        &self,
        planner: &mut Planner,
        compile: &Compile,
        files: Vec<String>,
        output: String,
    ) -> Edge {
        let mode = &planner.project.mode;
        let mut command = words![format!("{}/fatbinary", self.bin), "-64"];
        command.extend((mode.debug == DebugInfo::Full && mode.device_opt() == "0").then(|| "-g".to_owned()));
        command.extend(compile.compress.then(|| "--compress-all".to_owned()));
        let rule = planner.tool(Rule::new("bundle", &command, [Arg::Output("--create="), Arg::Extra]));
        let member = |(image, file): (Image, &String)| {
            let kind = if image.is_ptx { "ptx" } else { "elf" };
            format!("--image3=kind={kind},sm={},file={file}", image.arch.trim_start_matches("sm_"))
        };
        Edge::new(rule, output, files.clone()).extra(images(compile).into_iter().zip(&files).map(member))
    }
}
