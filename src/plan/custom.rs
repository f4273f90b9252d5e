//! HIP for a platform of the manifest's: one call of its compiler for each source.

use super::backend::Backend;
use super::graph::{Pool, Rule, texts};
use super::planner::{Planner, Units};
use super::{compile, flags};
use crate::configure::project::{Link, Mode, SourceFile};
use crate::configure::toolchain::{Custom, HostCompiler};

impl Backend for Custom {
    fn objects(&self, planner: &mut Planner, units: &Units) -> Vec<Vec<String>> {
        let command = self.editor_command(&planner.toolchain.host, units, &planner.project.mode);
        let rule = Rule { pool: Pool::Device, ..compile::host_rule("hip", &command, units.compile) };
        let rule = planner.cacheable(rule);
        units.sources.iter().map(|source| vec![planner.intermediate(units.edge(rule, source, "o"))]).collect()
    }

    fn code_object(&self, _: &mut Planner, _: &Units, _: &SourceFile, _: &str) {
        unreachable!("`project` refuses a code object on such a platform");
    }

    fn editor_command(&self, _: &HostCompiler, units: &Units, mode: &Mode) -> Vec<String> {
        let Units { compile, language, .. } = *units;
        [
            self.command.clone(),
            self.arch_flags(&compile.archs),
            flags::host(compile, mode, language),
            compile.device_flags.clone(),
            flags::forced_include(compile, language),
        ]
        .concat()
    }

    fn has_known_sections(&self) -> bool {
        false
    }

    /// Whatever a device link needs is among the platform's own flags.
    fn device_link(
        &self,
        _: &mut Planner,
        link: &Link,
        _: &[String],
        _: &str,
        rule: &mut Rule,
    ) -> Vec<String> {
        rule.args.extend(texts(&link.line.device_flags));
        Vec::new()
    }
}
