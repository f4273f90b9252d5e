//! HIP for AMD: a code object for each architecture, bundled, and linked beside the host object.

use super::backend::Backend;
use super::clang::{self, Join, Offload};
use super::graph::{Rule, texts};
use super::planner::{Planner, Units};
use crate::base::paths;
use crate::catalog::hosts::Host;
use crate::configure::project::{Compile, Link, Mode, SourceFile};
use crate::configure::toolchain::{Amd, HostCompiler};

impl Offload for Amd {
    fn flags(&self, _: &mut Planner, compile: &Compile, rdc: bool) -> Vec<String> {
        let mut flags = self.language.clone();
        flags.extend(compile.archs.iter().map(|arch| format!("--offload-arch={arch}")));
        // Relocatable code is compressed once it is linked.
        if rdc {
            flags.push("-fgpu-rdc".to_owned());
        } else if compile.compress {
            flags.push("--offload-compress".to_owned());
        }
        flags
    }

    fn last_flags(&self, units: &Units) -> Vec<String> {
        // With bitcode for its host code, the link finds neither the object in an archive nor what it must register.
        let has_lto = || units.compile.words().any(|word| word.starts_with("-flto"));
        if units.compile.rdc && has_lto() { words!["-fno-lto"] } else { Vec::new() }
    }

    fn join(&self, machine: &Host) -> Join {
        let can_wrap = ["x86_64", "aarch64"].contains(&machine.arch);
        if self.names_bundles_apart && can_wrap { Join::Beside } else { Join::Wait }
    }
}

impl Backend for Amd {
    fn objects(&self, planner: &mut Planner, units: &Units) -> Vec<Vec<String>> {
        clang::objects(self, planner, units)
    }

    fn code_object(&self, planner: &mut Planner, units: &Units, source: &SourceFile, output: &str) {
        clang::code_object(self, planner, units, source, output);
    }

    fn editor_command(&self, host: &HostCompiler, units: &Units, mode: &Mode) -> Vec<String> {
        clang::editor_command(host, &self.language, units, mode)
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
        let unread = if self.reads_archives { &[][..] } else { inputs };
        for archive in unread {
            let name = paths::file_name(archive).strip_prefix("lib").and_then(|name| name.strip_suffix(".a"));
            let by_name = |name| [format!("-L{}", paths::parent(archive)), format!("-l{name}")];
            rule.args.extend(texts(name.into_iter().flat_map(by_name)));
        }
        // Device code is optimised and generated here.
        rule.args.extend(texts(super::flags::device_mode(&planner.project.mode)));
        rule.args.extend(texts(link.compress.then_some("--offload-compress")));
        rule.args.extend(texts(&link.line.device_flags));
        Vec::new()
    }
}
