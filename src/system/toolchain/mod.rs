//! Finds and probes the compilers and libraries of one build.

mod amd;
mod builtin;
mod clang;
mod coherence;
mod cuda;
mod custom;
mod gcc;
mod loader;
mod nvcc;
mod nvidia;
mod on_machine;
mod parts;
mod probe;
mod trial;

use std::collections::BTreeMap;

pub use on_machine::{OnMachine, keep_served};
pub use parts::Parts;
pub use probe::Probes;

use crate::base::error::Result;
use crate::catalog::{Vendor, libraries, payloads};
use crate::configure::layout::Layout;
use crate::configure::selection::{Build, Compiler};
use crate::configure::toolchain::{
    Amd, CompilerFacts, Custom, Device, Facts, Hip, HostCompiler, Nvcc, Nvidia, PayloadFacts, Toolchain,
    Usage,
};
use crate::manifest::Manifest;
use crate::manifest::grammar::accel::Platform;
use crate::store::{Needs, Provider};
use crate::system::environment::Environment;
use crate::system::inspection::{Defect, Inspection};
use cuda::Cuda;
use trial::Trial;

/// Fetches what is missing, and checks that the parts work together and know the build's GPUs.
pub fn resolve(
    build: &Build,
    needs: &Needs,
    provider: &mut Provider,
    environment: &Environment,
    manifest: &Manifest,
    layout: &Layout,
) -> Result<Toolchain> {
    let root = &layout.root;
    let on_machine = OnMachine::find(build, environment, root)?;
    let custom = custom::Description::of(build, manifest, layout);
    let custom_compiler = custom.as_ref().map(|custom| custom.compiler(environment)).transpose()?;
    let programs = on_machine.compiler.iter().chain(custom_compiler.iter().map(|command| &command[0]));
    let parts = Parts::new(provider.install(needs)?, on_machine.toolkit.as_ref(), programs)?;

    // A build that fetches nothing leaves the store alone.
    let cache = if needs.names.is_empty() {
        layout.on_disk(&layout.state_dir())
    } else {
        environment.settings.store.clone()
    };
    let probes_dir = cache.join("probes");
    let probes = Probes::new(probes_dir.clone(), parts.identity.clone());

    let host = match on_machine.compiler.map(|program| vec![program]).or(custom_compiler.clone()) {
        Some(command) => gcc::host(command, &probes, environment)?,
        None if build.compiler == Compiler::Nvcc => gcc::payload(&parts, &probes, environment)?,
        None => clang::host(&parts, &probes)?,
    };
    let mut hip = match (build.platform(), build.compiler) {
        (Platform::Amd, _) => Some(amd::resolve(build, &parts, &host, &probes)?),
        (Platform::Nvidia, Compiler::Clang) => {
            Some(nvidia::resolve(build, &parts, &host, &probes, Cuda::find(&parts, needs, provider)?)?)
        }
        (Platform::Nvidia, Compiler::Nvcc) => {
            Some(nvcc::resolve(build, &parts, &host, &probes, Cuda::find(&parts, needs, provider)?)?)
        }
        _ => custom
            .zip(custom_compiler)
            .map(|(it, compiler)| it.resolve(build, compiler, &probes))
            .transpose()?,
    };

    if let Some((vendor, hip)) = build.vendor().zip(hip.as_mut())
        && !needs.is_cuda_alone
    {
        loader::complete(&mut hip.usage, &parts, vendor);
        let trial =
            Trial { vendor, arch: &build.accel.archs[0], parts: &parts, host: &host, hip, probes: &probes };
        trial.run(|payload| provider.is_on_trial(payload))?;
    }
    let compiler = match hip.as_ref().map(|hip| &hip.device) {
        Some(Device::Nvcc(Nvcc { facts, .. }) | Device::Custom(Custom { facts, .. })) => facts.clone(),
        _ => host.compiler.clone(),
    };

    let mut launcher = build.launcher.clone();
    if let Some(program) = launcher.first_mut() {
        *program = environment.program(program, root).map_err(|error| error.note("it is the `launcher`"))?;
    }

    let facts = Facts {
        platform: build.platform().name().to_owned(),
        archs: build.accel.archs.clone(),
        ptx: build.accel.ptx.clone(),
        profile: build.profile().to_owned(),
        hip: hip.as_ref().and_then(|hip| hip.version.clone()),
        rocm: coherence::release_of(&parts, payloads::HIP_RUNTIME_AMD),
        host_compiler: (compiler.path != host.compiler.path).then(|| host.compiler.clone()),
        compiler,
        toolkit: on_machine.toolkit.map(|toolkit| toolkit.root.display().to_string()),
        payloads: parts.facts(),
    };

    let usage = |name| builtin::usage(name, build.platform(), &parts, &host, hip.as_ref());
    let mut builtins: BTreeMap<_, _> =
        libraries::names().into_iter().map(|name| (name, usage(name))).collect();
    let mut warnings = Vec::from_iter(coherence::mixed_versions(&parts, needs));
    for (name, usage) in builtins.iter_mut().filter(|(name, _)| needs.libraries.contains(**name)) {
        if let Ok(usage) = usage
            && *name != libraries::HIP
        {
            warnings.extend(coherence::stale_libraries(&parts, name, usage));
            loader::complete(usage, &parts, build.vendor().unwrap_or(Vendor::Amd));
        }
    }

    let inspection = Inspection::new(build, needs, &parts, Some(&probes_dir));
    warnings.extend(inspection.defects().into_iter().map(Defect::into_warning));
    let compress_warning = inspection.compression(&host.compiler.version).map(Defect::into_warning);
    let old_cxx_library = inspection.old_cxx_library().map(Defect::into_warning);

    Ok(Toolchain {
        machine: super::this_host(),
        has_mutable_system_headers: parts.has_mutable_system_headers(),
        identity: parts.identity,
        probes: probes_dir,
        watched: parts.watched,
        host,
        hip,
        launcher,
        uses_cache: build.uses_cache,
        builtins,
        warnings,
        compress_warning,
        old_cxx_library,
        facts,
    })
}
