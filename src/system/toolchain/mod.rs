//! The compilers and libraries of one build, as they are on disk.

mod amd;
pub mod builtin;
mod clang;
mod cuda;
mod custom;
mod external;
mod gcc;
mod nvcc;
mod nvidia;
mod on_machine;
mod parts;
mod pkg_config;
mod probe;
mod usage;

use std::collections::BTreeMap;

use serde::Serialize;

pub use amd::Amd;
pub use custom::Custom;
pub use external::{Externals, conda_payload};
pub use nvcc::Nvcc;
pub use nvidia::Nvidia;
pub use on_machine::{OnMachine, keep_served};
pub use parts::Parts;
pub use probe::{Probes, UNSET};
pub use usage::Usage;

use crate::base::error::Result;
use crate::configure::layout::Layout;
use crate::configure::selection::{Build, Compiler};
use crate::manifest::Manifest;
use crate::manifest::grammar::accel::Platform;
use crate::store::{Needs, Provider};
use crate::system::environment::Environment;
use cuda::Cuda;

pub struct Toolchain {
    pub host: Host,
    pub hip: Option<Hip>,
    pub launcher: Vec<String>,
    pub parts: Parts,
    pub facts: Facts,
}

/// What compiles C and C++, and links. Each command starts with an absolute path.
pub struct Host {
    pub c: Vec<String>,
    pub cxx: Vec<String>,
    pub link: Vec<String>,
    pub archive: String,
    /// Folders of the shared libraries that every program needs.
    pub runtime_dirs: Vec<String>,
    pub is_clang: bool,
    /// The folder of clang's built-in headers.
    pub resource_dir: Option<String>,
    /// The folders that clang searches unasked.
    pub search_path: Vec<String>,
    pub compiler: CompilerFacts,
}

pub struct Hip {
    /// As `hip/hip_version.h` states it.
    pub version: Option<String>,
    /// The `hip` dependency.
    pub usage: Usage,
    pub device: Device,
}

/// What compiles HIP. `plan` has a back end for each.
pub enum Device {
    Amd(Amd),
    Nvidia(Nvidia),
    Nvcc(Nvcc),
    Custom(Custom),
}

impl Device {
    /// Whether each of clang's passes is an edge of its own, which can have a precompiled header.
    pub fn has_passes(&self) -> bool {
        matches!(self, Self::Amd(Amd { splits: true, .. }) | Self::Nvidia(_))
    }
}

/// The content of `facts.json`.
#[derive(Clone, Debug, Serialize)]
pub struct Facts {
    pub platform: String,
    pub archs: Vec<String>,
    pub ptx: Option<String>,
    pub profile: String,
    pub hip: Option<String>,
    pub compiler: CompilerFacts,
    /// nvcc's, or that of a platform of the manifest's, where it is another program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_compiler: Option<CompilerFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolkit: Option<String>,
    pub payloads: BTreeMap<String, PayloadFacts>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CompilerFacts {
    pub name: String,
    pub version: String,
    pub path: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct PayloadFacts {
    pub version: String,
    pub path: String,
}

/// The payloads that every build of this platform needs.
pub fn base_payloads(build: &Build) -> Vec<&'static str> {
    match build.platform() {
        Platform::Cpu => clang::PAYLOADS.to_vec(),
        Platform::Amd => [clang::PAYLOADS, amd::PAYLOADS].concat(),
        Platform::Nvidia if build.compiler == Compiler::Nvcc => {
            let sysroot = build.pins.contains_key("sysroot").then_some("sysroot");
            cuda::PAYLOADS.iter().copied().chain(["gcc"]).chain(sysroot).collect()
        }
        Platform::Nvidia => [clang::PAYLOADS, cuda::PAYLOADS].concat(),
        Platform::Custom(_) => Vec::new(),
    }
}

impl Toolchain {
    /// Fetches what is missing, and checks that the parts work together and know the build's GPUs.
    pub fn resolve(
        build: &Build,
        needs: &Needs,
        provider: &mut Provider,
        environment: &Environment,
        manifest: &Manifest,
        layout: &Layout,
    ) -> Result<Self> {
        let root = &layout.root;
        let on_machine = OnMachine::find(build, environment, root)?;
        let custom = custom::Description::of(build, manifest, layout);
        let custom_compiler = custom.as_ref().map(|custom| custom.compiler(environment)).transpose()?;
        let programs = on_machine.compiler.iter().chain(custom_compiler.iter().map(|command| &command[0]));
        let parts = Parts::new(provider.install(needs)?, on_machine.toolkit.as_ref(), programs)?;
        // A build that fetches nothing leaves the store alone.
        let cache = match needs.names.is_empty() {
            true => layout.ninja_dir.join(layout.state_dir()),
            false => environment.settings.store.clone(),
        };
        let probes = Probes::new(cache.join("probes"), parts.identity.clone());
        let host = match on_machine.compiler.map(|program| vec![program]).or(custom_compiler.clone()) {
            Some(command) => gcc::host(command, &probes, environment)?,
            None if build.compiler == Compiler::Nvcc => gcc::payload(&parts, &probes, environment)?,
            None => clang::host(&parts, &probes)?,
        };
        let hip = match (build.platform(), build.compiler) {
            (Platform::Amd, _) => Some(amd::resolve(build, &parts, &host, &probes)?),
            (Platform::Nvidia, Compiler::Clang) => {
                Some(nvidia::resolve(build, &parts, &host, &probes, Cuda::find(&parts, provider)?)?)
            }
            (Platform::Nvidia, Compiler::Nvcc) => {
                Some(nvcc::resolve(build, &parts, &host, &probes, Cuda::find(&parts, provider)?)?)
            }
            _ => custom
                .zip(custom_compiler)
                .map(|(it, compiler)| it.resolve(build, compiler, &probes))
                .transpose()?,
        };
        let compiler = match hip.as_ref().map(|hip| &hip.device) {
            Some(Device::Nvcc(Nvcc { facts, .. }) | Device::Custom(Custom { facts, .. })) => facts.clone(),
            _ => host.compiler.clone(),
        };
        let mut launcher = build.launcher.clone();
        if let Some(program) = launcher.first_mut() {
            *program =
                environment.program(program, root).map_err(|error| error.note("it is the `launcher`"))?;
        }
        let facts = Facts {
            platform: build.platform().name().to_owned(),
            archs: build.accel.archs.clone(),
            ptx: build.accel.ptx.clone(),
            profile: build.profile().to_owned(),
            hip: hip.as_ref().and_then(|hip| hip.version.clone()),
            host_compiler: (compiler.path != host.compiler.path).then(|| host.compiler.clone()),
            compiler,
            toolkit: on_machine.toolkit.map(|toolkit| toolkit.root.display().to_string()),
            payloads: parts.facts(),
        };
        Ok(Self { host, hip, launcher, parts, facts })
    }
}
