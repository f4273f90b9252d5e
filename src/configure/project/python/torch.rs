//! What PyTorch gives to a build, and whether the two fit.

use std::collections::BTreeMap;

use super::super::{Compile, Context};
use super::{PythonModule, SitePackage};
use crate::base::error::{Error, Result};
use crate::base::paths::{self, NinjaPath};
use crate::base::version::leading;
use crate::catalog::Vendor;
use crate::catalog::languages::LANGUAGES;
use crate::catalog::libraries::TORCH;
use crate::catalog::payloads::CUDA_CUDART;
use crate::configure::python::Torch;
use crate::configure::selection::Compiler;
use crate::configure::toolchain::Usage;

/// PyTorch's own half types have these operators, which would then be ambiguous.
const CUDA_MACROS: [&str; 4] = [
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
];
const HIP_MACROS: [&str; 4] = [
    "-D__HIP_NO_HALF_OPERATORS__=1",
    "-D__HIP_NO_HALF_CONVERSIONS__=1",
    "-DCUDA_HAS_FP16=1",
    "-DHIP_ENABLE_WARP_SYNC_BUILTINS=1",
];

/// The wheels that PyTorch depends on whose headers `ATen/cuda/CUDAContext.h` includes. From CUDA 13 on they share
/// one folder, which is named for the major version.
const NVIDIA_WHEELS: [&str; 3] = ["cublas", "cusolver", "cusparse"];

pub(super) fn complete(package: &SitePackage, usage: &mut Usage) -> Result<()> {
    let Some(torch) = &package.found.torch else { return Ok(()) };
    let build = package.context.build;
    check_fit(package, torch)?;

    usage.system_include.push(usage.system_include[0].join("torch/csrc/api/include"));
    usage.defines.push(format!("_GLIBCXX_USE_CXX11_ABI={}", u8::from(torch.has_cxx11_abi)));
    usage.least_std = torch.std;

    let mut libraries = vec!["c10", "torch", "torch_cpu"];
    let mut device_flags = Vec::new();
    match build.vendor() {
        Some(Vendor::Amd) => {
            libraries.extend(["c10_hip", "torch_hip"]);
            usage.defines.extend(words!["USE_ROCM=1", "HIPBLAS_V2"]);
            device_flags.extend(HIP_MACROS);
        }
        Some(Vendor::Nvidia) => {
            libraries.extend(["c10_cuda", "torch_cuda"]);
            device_flags.extend(CUDA_MACROS);
            device_flags.extend((build.compiler == Compiler::Nvcc).then_some("--expt-relaxed-constexpr"));

            let shared = format!("cu{}", leading(torch.cuda.as_deref().unwrap_or_default(), 1));
            let places =
                NVIDIA_WHEELS.into_iter().chain([&*shared]).map(|it| format!("../nvidia/{it}/include"));
            for place in places.filter(|place| package.has(place)) {
                usage.after_include.push(package.folder(&place)?);
            }
        }
        None => {}
    }
    for row in LANGUAGES.iter().filter(|row| row.has_device_code) {
        usage.language_flags.insert(row.language, device_flags.iter().map(|flag| flag.to_string()).collect());
    }

    // The folder comes before the runtime's, so a build for AMD links the runtime that PyTorch has there.
    usage.lib_dirs.push(package.path("lib"));
    let held = |name: &&str| package.has(&format!("lib/lib{name}.so"));
    usage.libs.extend(libraries.into_iter().filter(held).map(|name| format!("-l{name}")));
    if held(&"torch_python") {
        // It is tied to one Python, which a module of the stable ABI and a program are not.
        usage.libs.push("-Wl,--push-state,--as-needed,-ltorch_python,--pop-state".to_owned());
    }

    usage.has_foreign_libs = true;
    usage.needs_runtime = build.vendor().is_some();
    usage.shares_runtime = true;
    Ok(())
}

/// A build for the CPU fits every PyTorch.
fn check_fit(package: &SitePackage, torch: &Torch) -> Result<()> {
    let Context { build, toolchain, .. } = package.context;
    let Some(vendor) = build.vendor() else { return Ok(()) };
    let facts = &toolchain.facts;
    let own = match vendor {
        Vendor::Amd => facts.hip.as_deref(),
        Vendor::Nvidia => facts.payloads.get(CUDA_CUDART).map(|runtime| runtime.version.as_str()),
    };

    let help = match torch.runtime() {
        None => "select `--accel none`, or for pip `-C accel=none`".to_owned(),
        Some((theirs, _)) if theirs != vendor => {
            let platform = theirs.platform_name();
            format!("name a GPU of platform `{platform}` in `accel`, and select `--platform {platform}`")
        }
        Some((_, theirs)) if own.is_none_or(|own| leading(own, 1) == leading(theirs, 1)) => return Ok(()),
        Some(theirs) if facts.toolkit.is_some() => {
            format!("name a `toolkit` of {}, or none", describe(theirs))
        }
        Some((Vendor::Amd, theirs)) => {
            format!(r#"write `rocm = "{}"` under `[payloads]`"#, leading(theirs, 2))
        }
        Some((Vendor::Nvidia, theirs)) => format!("write `cuda{}` in `accel`", leading(theirs, 2)),
    };

    let theirs = torch.runtime().map_or("the CPU alone".to_owned(), describe);
    let own = describe((vendor, own.unwrap_or_default()));
    Err(Error::new(format!("PyTorch {} is for {theirs}, and this build is for {own}", torch.version))
        .note(format!("it is in `{}`", package.found.folder))
        .help(help)
        .help(format!("or install a PyTorch for {own}, and give pip `--no-build-isolation`")))
}

/// As in `CUDA 13`.
fn describe((vendor, version): (Vendor, &str)) -> String {
    let product = if vendor == Vendor::Amd { "ROCm" } else { "CUDA" };
    format!("{product} {}", leading(version, 1)).trim_end().to_owned()
}

/// A package of a module's name, which Python finds first. It checks PyTorch, and then loads the module.
#[derive(Clone, Debug)]
pub struct TorchCheck {
    pub file: NinjaPath,
    /// The same, from the folder that Python imports from.
    pub path: String,
    /// What fills in its text.
    pub values: BTreeMap<String, String>,
}

impl TorchCheck {
    /// `top` is the folder that Python imports from.
    pub(super) fn new(
        context: &Context,
        top: &NinjaPath,
        module: &PythonModule,
        compile: &Compile,
    ) -> Result<Option<Self>> {
        let Some(torch) = context.world.python_package(TORCH)?.and_then(|it| it.torch) else {
            return Ok(None);
        };

        // PyTorch's C++ ABI changes with each minor release, but for the part that this macro keeps to.
        let is_stable = compile.words().any(|word| word.contains("TORCH_TARGET_VERSION"));
        let release = if is_stable { "" } else { leading(&torch.version, 2) };
        let runtime = context.build.vendor().and(torch.runtime()).map(describe).unwrap_or_default();

        let values = [("FILE", paths::file_name(&module.path)), ("RELEASE", release), ("RUNTIME", &runtime)];
        let path = format!("{}/__init__.py", module.name.replace('.', "/"));
        let values = values.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Ok(Some(Self { file: top.join(&path), path, values }))
    }
}
