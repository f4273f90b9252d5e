//! CUDA, and HIP for NVIDIA, with clang: a cubin for each architecture, in a fat binary, inside the host object.

use super::backend::Backend;
use super::clang::{self, DriverJob, Join, Offload, Word};
use super::graph::{Rule, texts};
use super::planner::{Planner, Units};
use crate::base::version;
use crate::base::words::quote;
use crate::catalog::hosts::Host;
use crate::configure::layout::Layout;
use crate::configure::project::{Compile, DebugInfo, Link, Mode, SourceFile};
use crate::configure::toolchain::{HostCompiler, Nvidia};

const PRELUDE: &str = include_str!("nvidia_prelude.h");

fn prelude_file(layout: &Layout) -> String {
    format!("{}/nvidia_prelude.h", layout.state_dir())
}

impl Offload for Nvidia {
    fn flags(&self, planner: &mut Planner, compile: &Compile, rdc: bool) -> Vec<String> {
        planner.graph.files.entry(prelude_file(planner.layout)).or_insert_with(|| PRELUDE.to_owned());
        let mut flags = [self.language.clone(), self.prelude(planner.layout)].concat();
        flags.extend(compile.archs.iter().map(|arch| format!("--offload-arch={arch}")));
        if rdc {
            // As machine code, a source that launches another's kernel would not link: clang declares that
            // kernel as a plain function (LLVM issue 118212).
            flags.extend(words!["-fgpu-rdc", "--offload-new-driver", "-foffload-lto"]);
            return flags;
        }

        flags.push("--no-cuda-include-ptx=all".to_owned());
        if let Some(ptx) = &compile.ptx {
            flags.extend(words![format!("--offload-arch=sm_{ptx}"), format!("--cuda-include-ptx=sm_{ptx}")]);
        }
        if compile.compress {
            flags.extend(words!["-Xcuda-fatbinary", "--compress-all"]);
        }
        if planner.project.mode.debug == DebugInfo::Full {
            let folder = planner.tool_folder([("ptxas", self.ptxas_script())]);
            flags.push(format!("--ptxas-path={folder}/bin/ptxas"));
        }
        flags
    }

    fn join(&self, _: &Host) -> Join {
        Join::Swap
    }

    fn plain_flags(&self, planner: &mut Planner) -> Vec<String> {
        let folder = planner.tool_folder([("fatbinary", self.fatbinary_script(false))]);
        words![format!("-B{folder}/bin")]
    }

    fn amend(&self, jobs: &mut Vec<DriverJob>, archs: &[String]) {
        // The driver embeds PTX only beside the machine code of the same architecture.
        let is_unwanted = |job: &DriverJob| {
            job.value_of("--gpu-name").is_some_and(|arch| !archs.iter().any(|it| it == arch))
        };
        let dropped: Vec<usize> = jobs.extract_if(.., |job| is_unwanted(job)).map(|job| job.number).collect();

        for job in jobs {
            job.words.retain(|word| !matches!(word, Word::File(_, maker, _) if dropped.contains(maker)));
            for word in &mut job.words {
                // Up to clang 21 it spells images in a way that CUDA 12.9 deprecates and 13 refuses.
                if let Word::File(image, ..) = word {
                    *image = image
                        .replace("--image=profile=sm_", "--image3=kind=elf,sm=")
                        .replace("--image=profile=compute_", "--image3=kind=ptx,sm=");
                }
            }
        }
    }
}

impl Backend for Nvidia {
    fn objects(&self, planner: &mut Planner, units: &Units) -> Vec<Vec<String>> {
        clang::objects(self, planner, units)
    }

    fn code_object(&self, planner: &mut Planner, units: &Units, source: &SourceFile, output: &str) {
        clang::code_object(self, planner, units, source, output);
    }

    fn editor_command(&self, host: &HostCompiler, units: &Units, mode: &Mode) -> Vec<String> {
        clang::editor_command(host, &self.language, units, mode)
    }

    fn prelude(&self, layout: &Layout) -> Vec<String> {
        words!["-include", prelude_file(layout)]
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

        let folder = planner.tool_folder([
            ("fatbinary", self.fatbinary_script(link.compress)),
            ("ptxas", self.ptxas_script()),
        ]);
        for tool in ["-Xlinker", "-Xoffload-linker"] {
            rule.args.extend(texts(words![tool, format!("--cuda-path={folder}")]));
        }
        rule.args.extend(texts(&link.line.device_flags));

        // clang looks for nvlink and ptxas there alone.
        rule.env.push(("PATH".to_owned(), format!("{}:/usr/bin:/bin", self.bin)));
        Vec::new()
    }
}

impl Nvidia {
    fn fatbinary_script(&self, compress: bool) -> String {
        let option = if compress { " --compress-all" } else { "" };
        let command = format!("{}{option}", quote(&format!("{}/fatbinary", self.bin)));
        include_str!("fatbinary.sh").replace("@FATBINARY@", &command)
    }

    fn ptxas_script(&self) -> String {
        include_str!("ptxas.sh").replace("@PTXAS@", &quote(&format!("{}/ptxas", self.bin)))
    }
}
