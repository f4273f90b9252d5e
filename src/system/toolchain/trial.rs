//! Probes that a payload of several sources must pass: a small program on it compiles and links.

use super::clang::preprocessor_flags;
use super::{Parts, Probes, builtin};
use crate::base::error::{Error, Result};
use crate::catalog::languages::Language;
use crate::catalog::payloads::{self, HIP_NVIDIA, HIP_RUNTIME_AMD};
use crate::catalog::row::Payload;
use crate::catalog::{Vendor, libraries};
use crate::configure::toolchain::{Device, Hip, HostCompiler, Nvcc, Usage};

const CALLS_THE_RUNTIME: &str = "#include <hip/hip_runtime_api.h>\n\
    int main() { int count; return hipGetDeviceCount(&count) != hipSuccess; }\n";

pub struct Trial<'a> {
    pub vendor: Vendor,
    pub arch: &'a str,
    pub parts: &'a Parts,
    pub host: &'a HostCompiler,
    pub hip: &'a Hip,
    pub probes: &'a Probes,
}

impl Trial<'_> {
    /// Libraries are slow to probe, so it probes only those that `is_new` picks.
    pub fn run(&self, is_new: impl Fn(&str) -> bool) -> Result<()> {
        let runtime = if self.vendor == Vendor::Amd { HIP_RUNTIME_AMD } else { HIP_NVIDIA };
        if self.parts.get(runtime)?.in_store {
            let failure =
                |error: Error| error.restate("a program that calls HIP does not link").blame(&[runtime]);
            self.link(&[&self.hip.usage], CALLS_THE_RUNTIME).map_err(failure)?;
        }

        let rows = self.parts.installed.keys().filter_map(|name| payloads::find(name, Some(self.vendor)));
        for row in
            rows.filter(|row| row.has_several_sources() && row.dependency.is_some() && is_new(row.name))
        {
            self.library(row)?;
        }
        Ok(())
    }

    fn library(&self, row: &Payload) -> Result<()> {
        let library = row.dependency.and_then(|name| libraries::find(name, Some(self.vendor)));
        let Some((library, header)) = library.zip(row.header) else { return Ok(()) };
        let usages = [&builtin::of_payloads(&library, self.parts)?, &self.hip.usage];
        let source = format!("#include <{header}>\nint main() {{}}\n");

        let outcome = if row.links.is_empty() {
            self.parse_as_hip(&usages, &source)
        } else {
            self.link(&usages, &source)
        };
        outcome.map_err(|error| {
            error.restate(format!("a program that includes `{header}` does not build")).blame(&[row.name])
        })
    }

    fn link(&self, usages: &[&Usage], source: &str) -> Result<()> {
        let mut argv = self.host.link.clone();
        argv.extend(usages.iter().flat_map(|usage| preprocessor_flags(usage)));
        argv.extend(words!["-std=c++17", "-w", "-x", "c++", "-", "-x", "none", "-o", "/dev/null"]);
        for usage in usages {
            argv.extend(usage.lib_dirs.iter().map(|folder| format!("-L{folder}")));
            argv.extend(usage.libs.iter().cloned());
        }
        // The machine that runs the program has the newer C library that these may need.
        argv.push("-Wl,--allow-shlib-undefined".to_owned());
        self.probes.compile(&argv, &[], source).map(drop)
    }

    fn parse_as_hip(&self, usages: &[&Usage], source: &str) -> Result<()> {
        let flags = usages.iter().flat_map(|usage| preprocessor_flags(usage));
        let with_clang = |language: &[String]| {
            let pass = words![format!("--offload-arch={}", self.arch), "--cuda-host-only", "-fsyntax-only"];
            [&self.host.cxx, language, &pass, &flags.clone().collect::<Vec<_>>()].concat()
        };
        let mut argv = match &self.hip.device {
            Device::Amd(amd) => with_clang(&amd.language),
            Device::Nvidia(nvidia) => with_clang(&nvidia.language),
            Device::Nvcc(nvcc) => {
                let pass = words!["-x", "cu", format!("-arch={}", self.arch), "--ptx", "-o", "/dev/null"];
                [nvcc.command.clone(), pass, flags.map(|flag| Nvcc::for_host(&flag)).collect()].concat()
            }
            Device::Custom(_) => return Ok(()),
        };
        argv.extend(
            usages.iter().filter_map(|usage| usage.language_flags.get(&Language::Hip)).flatten().cloned(),
        );
        argv.extend(words!["-std=c++17", "-w", "-"]);
        self.probes.compile(&argv, &[], &format!("#include <hip/hip_runtime.h>\n{source}")).map(drop)
    }
}
