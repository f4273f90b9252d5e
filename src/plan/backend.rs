//! The seam between the plan and whatever compiles HIP and CUDA. A further compiler is a further file.

use super::graph::Rule;
use super::planner::{Planner, Units};
use crate::configure::layout::Layout;
use crate::configure::project::{Link, Mode, SourceFile};
use crate::configure::toolchain::{Device, HostCompiler};

pub trait Backend {
    /// For each source, the objects to link.
    fn objects(&self, planner: &mut Planner, units: &Units) -> Vec<Vec<String>>;

    /// Writes the one source's device code, for all its architectures, to `output`.
    fn code_object(&self, planner: &mut Planner, units: &Units, source: &SourceFile, output: &str);

    /// The command by which clangd reads the sources, up to `-c`.
    fn editor_command(&self, host: &HostCompiler, units: &Units, mode: &Mode) -> Vec<String>;

    /// The flags that include hipgen's own header, if the compiler gets one.
    fn prelude(&self, _: &Layout) -> Vec<String> {
        Vec::new()
    }

    /// Makes a link take relocatable device code. It may change the rule, or add edges and return their objects.
    fn device_link(
        &self,
        planner: &mut Planner,
        link: &Link,
        inputs: &[String],
        output: &str,
        rule: &mut Rule,
    ) -> Vec<String>;

    /// Whether hipgen can tell by a linked file's sections that it holds device code.
    fn has_known_sections(&self) -> bool {
        true
    }

    /// What such a link takes after its objects.
    fn device_libraries(&self) -> Vec<String> {
        Vec::new()
    }
}

pub fn of(device: &Device) -> &dyn Backend {
    match device {
        Device::Amd(amd) => amd,
        Device::Nvidia(nvidia) => nvidia,
        Device::Nvcc(nvcc) => nvcc,
        Device::Custom(custom) => custom,
    }
}
