//! What a build takes from this machine in place of payloads: a toolkit, a host compiler, or neither.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::catalog::libraries::{CUDA_DRIVER, HIPCUB};
use crate::catalog::payloads::{self, CUDA_CCCL, CUDA_CUDART, GCC, LIBSTDCXX, LLVM, SYSROOT};
use crate::configure::selection::{Build, Compiler, is_toolkit_keyword};
use crate::manifest::grammar::accel::{Accel, Platform, Vendor};
use crate::store::{Needs, Pin};
use crate::system::environment::Environment;
use crate::system::toolkit::{self, Toolkit};

/// Not looked for on `PATH`, which must not change a build.
const MACHINE_COMPILER: &str = "/usr/bin/g++";

pub struct OnMachine {
    pub toolkit: Option<Toolkit>,
    /// The C++ compiler of a build that needs no clang.
    pub compiler: Option<String>,
}

impl OnMachine {
    pub fn find(build: &Build, environment: &Environment, root: &Path) -> Result<Self> {
        let mut toolkit = toolkit_of(build, environment)?;
        if let Some(toolkit) = &mut toolkit {
            // A `path` pin fetches nothing either, and says more exactly what is wanted.
            toolkit.parts.retain(|name, _| !matches!(build.pins.get(name), Some((Pin::Path(_), _))));
        }

        let compiler = match &build.host_compiler {
            Some((name, place)) => Some(environment.program(name, root).map_err(|error| error.at(place))?),
            None => default_compiler(build, toolkit.as_ref()).map(paths::text).transpose()?,
        };
        Ok(Self { toolkit, compiler })
    }

    /// Takes all that the machine has out of what is fetched.
    pub fn remove_provided(&self, build: &Build, needs: &mut Needs) -> Result<()> {
        if self.compiler.is_some() {
            needs.names.retain(|name| name != GCC && !payloads::CLANG.contains(&name.as_str()));
        }
        let Some(toolkit) = &self.toolkit else { return Ok(()) };

        needs.toolkit_release = toolkit.release.clone();

        // The hipCUB payload brings the CCCL that it compiles with, which is older than most toolkits'.
        let keeps_cccl = needs.names.contains(HIPCUB) && !toolkit.parts.contains_key(HIPCUB);
        for (name, part) in toolkit.parts.iter().filter(|(name, _)| !keeps_cccl || *name != CUDA_CCCL) {
            needs.names.remove(name);
            // It may yet be asked for as another payload's companion.
            needs.pins.insert(name.clone(), (Pin::Path(part.path.clone()), None));
        }

        // A toolkit's clang and runtime were built for the machine's C and C++ libraries.
        let libraries = [LIBSTDCXX, SYSROOT];
        if let Some(llvm) = toolkit.parts.get(LLVM)
            && libraries.iter().all(|name| !build.pins.contains_key(*name))
            && toolkit::gcc_for(&llvm.path.join("bin/clang++")).is_some()
        {
            needs.names.retain(|name| !libraries.contains(&name.as_str()));
        }

        // No wheel has the stand-in for the driver's library, which HIP's headers call.
        if toolkit.is_wheels && toolkit.parts.contains_key(CUDA_CUDART) {
            needs.names.insert(CUDA_DRIVER.to_owned());
        }
        if let Some(line) = &toolkit.cuda_line {
            check_cuda_line(build, toolkit, line)?;
            needs.cuda_line =
                Some((line.clone(), build.toolkit.as_ref().and_then(|(_, place)| place.clone())));
        }
        Ok(())
    }
}

/// A build that names a toolkit and needs no clang takes the toolkit's C++ compiler, or the machine's.
fn default_compiler<'a>(build: &Build, toolkit: Option<&'a Toolkit>) -> Option<&'a Path> {
    let has_clang = toolkit.is_some_and(|toolkit| toolkit.parts.contains_key(LLVM));
    let (payload, uses_clang) = match build.platform() {
        Platform::Cpu => (LLVM, has_clang),
        _ => (GCC, build.compiler != Compiler::Nvcc),
    };
    if build.toolkit.is_none() || uses_clang || build.pins.contains_key(payload) {
        return None;
    }

    let own = toolkit.and_then(|toolkit| toolkit.host_compiler.as_deref());
    own.or(Some(Path::new(MACHINE_COMPILER)).filter(|path| path.exists()))
}

fn toolkit_of(build: &Build, environment: &Environment) -> Result<Option<Toolkit>> {
    let Some((spec, place)) = &build.toolkit else { return Ok(None) };
    let find = |vendor| toolkit::find(vendor, spec, environment);

    let found = match (build.vendor(), build.platform()) {
        (Some(vendor), _) => find(vendor).map(Some),
        (None, Platform::Custom(_)) => Ok(None),
        // Only ROCm holds anything for the CPU, but a manifest's CUDA toolkit is no mistake.
        (None, _) => match find(Vendor::Amd) {
            Err(_) if is_toolkit_keyword(spec) || find(Vendor::Nvidia).is_ok() => Ok(None),
            found => found.map(Some),
        },
    };
    found.map_err(|error| error.at(place))
}

fn check_cuda_line(build: &Build, toolkit: &Toolkit, line: &str) -> Result<()> {
    let Some(asked) = &build.accel.cuda else { return Ok(()) };
    if asked.split('.').zip(line.split('.')).all(|(asked, has)| asked == has) {
        return Ok(());
    }
    let fitting = Accel { cuda: Some(line.to_owned()), ..build.accel.clone() };
    let place = build.accel_place.as_ref().map(|place| place.narrow(&format!("cuda{asked}")));
    Err(Error::new(format!("the accelerator asks for CUDA {asked}, and the toolkit is CUDA {line}"))
        .at(&place)
        .note(format!("the toolkit is `{}`", toolkit.root.display()))
        .help(format!("pass `--accel \"{fitting}\"`, or write `cuda` with no version to take any toolkit's")))
}

/// Leaves out the builds for a vendor that `--toolkit` has nothing for, if it serves another.
pub fn keep_served(
    builds: &mut Vec<Build>,
    spec: &str,
    environment: &Environment,
    warnings: &mut Vec<Error>,
) {
    let serves = |vendor| toolkit::find(vendor, spec, environment).is_ok();
    let named = |vendor| builds.iter().any(|build| build.vendor() == Some(vendor));
    if !named(Vendor::Amd) || !named(Vendor::Nvidia) {
        return;
    }
    let unserved = match (serves(Vendor::Amd), serves(Vendor::Nvidia)) {
        (true, false) => Vendor::Nvidia,
        (false, true) => Vendor::Amd,
        _ => return,
    };
    let (name, served) = (unserved.platform_name(), unserved.other().platform_name());
    builds.retain(|build| build.vendor() != Some(unserved));
    warnings.push(
        Error::new(format!("`--toolkit {spec}` has nothing for platform `{name}`, so that is left out"))
            .help(format!(
                "pass `--platform {served}`, or build both with a `toolkit` under `[toolchain.{served}]`"
            )),
    );
}
