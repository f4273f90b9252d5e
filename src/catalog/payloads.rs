//! Every payload: its default version, and the packages that make it.

use super::Vendor;

/// One way to get a payload.
#[derive(Debug)]
pub struct Recipe {
    pub name: &'static str,
    /// The platform that these packages serve, where they do not serve all.
    pub vendor: Option<Vendor>,
    /// In conda's syntax, where a bare version is a prefix.
    pub default: &'static str,
    pub cuda: Cuda,
    /// Tried in order.
    pub sources: &'static [Source],
    /// Payloads that must come with this one.
    pub companions: &'static [&'static str],
}

/// How a payload follows the CUDA line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cuda {
    No,
    /// Its versions start with the line.
    Line,
    /// Likewise, but any release of the same major version works.
    Major,
    /// It has version numbers of its own, and its packages name their line.
    Library,
}

/// In each, `packages` all have the payload's version and `extra` have any.
#[derive(Debug)]
pub enum Source {
    /// Just these conda packages.
    Conda {
        packages: Names,
    },
    /// These conda packages and their dependencies, but for `without` and what only those need.
    CondaSolved {
        packages: Names,
        extra: Names,
        without: Names,
    },
    Debian {
        suite: &'static str,
        packages: Names,
        extra: Names,
    },
}

type Names = &'static [&'static str];

const fn conda(packages: Names) -> Source {
    Source::Conda { packages }
}

const fn solved(packages: Names) -> Source {
    Source::CondaSolved { packages, extra: &[], without: &[] }
}

/// A ROCm library takes HIP from the build's own payloads.
const fn rocm_library(packages: Names) -> Source {
    Source::CondaSolved { packages, extra: &[], without: &["hip", "hip-devel", "hip-runtime-amd"] }
}

const fn forky(packages: Names) -> Source {
    Source::Debian { suite: "forky", packages, extra: &[] }
}

const fn trixie(packages: Names) -> Source {
    Source::Debian { suite: "trixie", packages, extra: &[] }
}

const fn any(name: &'static str, default: &'static str, sources: &'static [Source]) -> Recipe {
    Recipe { name, vendor: None, default, cuda: Cuda::No, sources, companions: &[] }
}

const fn amd(name: &'static str, default: &'static str, sources: &'static [Source]) -> Recipe {
    Recipe { vendor: Some(Vendor::Amd), ..any(name, default, sources) }
}

const fn nvidia(name: &'static str, default: &'static str, sources: &'static [Source]) -> Recipe {
    Recipe { vendor: Some(Vendor::Nvidia), ..any(name, default, sources) }
}

const fn cuda(name: &'static str, cuda: Cuda, sources: &'static [Source]) -> Recipe {
    Recipe { cuda, ..any(name, "*", sources) }
}

impl Recipe {
    const fn with(self, companions: Names) -> Self {
        Self { companions, ..self }
    }
}

pub const AMD: &[&str] = &["hip-amd", "hip-runtime-amd", "rocm-device-libs"];

pub const CLANG: &[&str] = &["llvm", "libstdcxx", "sysroot"];

pub const NVIDIA: &[&str] =
    &["hip-nvidia", "cuda-nvcc", "cuda-cudart", "cuda-cccl", "cuda-profiler-api", "libcurand"];

pub const DEFAULT_CUDA_LINE: &str = "12.9";

/// The newest CCCL that hipCUB's CUB back end compiles with.
pub const CCCL_FOR_HIPCUB: &str = "12.6.77";

/// The HIP releases that work with LLVM 21 and the 6.4 device libraries.
const ROCM: &str = ">=6.3,<6.5";

/// For libraries that Debian has only in older releases.
const ROCM_OR_OLDER: &str = ">=5.7,<6.5";

#[rustfmt::skip]
static RECIPES: &[Recipe] = &[
    any("llvm", "21", &[Source::CondaSolved {
        packages: &["clangxx", "lld", "clang-tools", "llvm-tools", "compiler-rt", "llvm-openmp"],
        extra: &[],
        // No tool that a build runs needs `libclang13`, and its newest build brings a second LLVM.
        without: &[
            "binutils", "binutils_impl_linux-64", "gcc_impl_linux-64", "libclang13", "libgcc-devel_linux-64",
            "libstdcxx-devel_linux-64", "sysroot_linux-64",
        ],
    }]),
    // The runtime is the newest, since a process has one and other payloads' libraries need it too.
    any("libstdcxx", "14.3", &[Source::CondaSolved {
        packages: &["libstdcxx-devel_linux-64", "libgcc-devel_linux-64"],
        extra: &["libstdcxx", "libgcc"],
        without: &["_openmp_mutex"],
    }]),
    any("sysroot", "2.28", &[Source::CondaSolved {
        packages: &["sysroot_linux-64"], extra: &[], without: &["tzdata"],
    }]),
    any("gcc", "14.3", &[Source::CondaSolved {
        packages: &["gxx_impl_linux-64"], extra: &["sysroot_linux-64 2.28.*"], without: &["tzdata"],
    }]),
    any("ninja", ">=1.11", &[solved(&["ninja"])]),
    any("openmpi", "5", &[solved(&["openmpi"])]),

    any("rocm-device-libs", ROCM, &[conda(&["rocm-device-libs"])]),
    any("hip-runtime-amd", ROCM, &[solved(&["hip-runtime-amd"])]),
    any("hip-amd", ROCM, &[conda(&["hip-devel"]), forky(&["libamdhip64-dev"]), trixie(&["libamdhip64-dev"])]),
    // Debian's later releases leave out the NVIDIA headers.
    any("hip-nvidia", ">=5.7,<8", &[conda(&["hip-devel"]), trixie(&["libamdhip64-dev"])]),

    cuda("cuda-nvcc", Cuda::Line, &[
        conda(&[
            "cuda-nvcc-tools", "cuda-nvvm-impl", "cuda-nvvm-tools", "cuda-crt-tools",
            "cuda-crt-dev_linux-64", "cuda-nvcc-dev_linux-64",
        ]),
        // Before CUDA 12.2 the same files came in fewer packages.
        conda(&["cuda-nvcc-tools", "cuda-nvcc-impl", "cuda-nvcc-dev_linux-64"]),
    ]),
    cuda("cuda-cudart", Cuda::Line, &[
        conda(&[
            "cuda-cudart-dev_linux-64", "cuda-cudart-static_linux-64", "cuda-cudart_linux-64",
            "cuda-driver-dev_linux-64",
        ]),
    ]),
    cuda("cuda-cccl", Cuda::Major, &[conda(&["cuda-cccl_linux-64"])]),
    cuda("cuda-profiler-api", Cuda::Line, &[conda(&["cuda-profiler-api"])]),
    cuda("cuda-driver", Cuda::Line, &[conda(&["cuda-driver-dev_linux-64"])]),
    cuda("cuda-nvrtc", Cuda::Line, &[conda(&["cuda-nvrtc-dev", "cuda-nvrtc"])]),
    cuda("libcurand", Cuda::Library, &[conda(&["libcurand-dev"])]),
    cuda("libcurand-runtime", Cuda::Library, &[conda(&["libcurand-dev", "libcurand"])]),
    cuda("libcublas", Cuda::Library, &[conda(&["libcublas-dev", "libcublas"])]),
    cuda("libcufft", Cuda::Library, &[conda(&["libcufft-dev", "libcufft"])]),

    amd("hipcub", ROCM, &[conda(&["hipcub"]), forky(&["libhipcub-dev"]), trixie(&["libhipcub-dev"])])
        .with(&["rocprim"]),
    nvidia("hipcub", ROCM_OR_OLDER, &[conda(&["hipcub"]), trixie(&["libhipcub-dev"]), forky(&["libhipcub-dev"])])
        .with(&["cuda-cccl"]),
    amd("rocprim", ROCM, &[conda(&["rocprim"]), forky(&["librocprim-dev"]), trixie(&["librocprim-dev"])]),
    amd("rocthrust", ROCM, &[conda(&["rocthrust"]), forky(&["librocthrust-dev"]), trixie(&["librocthrust-dev"])])
        .with(&["rocprim"]),
    amd("hipblas", ROCM, &[rocm_library(&["hipblas"]), forky(&["libhipblas-dev", "libhipblas2"])])
        .with(&["hipblas-common", "rocblas"]),
    amd("hipblas-common", ">=1,<8", &[conda(&["hipblas-common"]), forky(&["libhipblas-common-dev"])]),
    amd("rocblas", ROCM, &[
        rocm_library(&["rocblas"]),
        Source::Debian { suite: "forky", packages: &["librocblas-dev", "librocblas4"], extra: &["libroctx64-4"] },
    ]),
    amd("hipfft", ROCM_OR_OLDER, &[rocm_library(&["hipfft"]), trixie(&["libhipfft-dev", "libhipfft0"])])
        .with(&["rocfft"]),
    amd("rocfft", ROCM, &[rocm_library(&["rocfft"]), forky(&["librocfft-dev", "librocfft0"])]),
    amd("hiprand", ROCM_OR_OLDER, &[rocm_library(&["hiprand"]), trixie(&["libhiprand-dev", "libhiprand1"])])
        .with(&["rocrand"]),
    amd("rocrand", ROCM_OR_OLDER, &[rocm_library(&["rocrand"]), trixie(&["librocrand-dev", "librocrand1"])]),
];

pub fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = RECIPES.iter().map(|recipe| recipe.name).collect();
    names.dedup();
    names
}

pub fn has_source(name: &str, vendor: Option<Vendor>) -> bool {
    recipe(name, vendor).is_some()
}

pub fn recipe(name: &str, vendor: Option<Vendor>) -> Option<&'static Recipe> {
    RECIPES.iter().find(|recipe| recipe.name == name && (recipe.vendor.is_none() || recipe.vendor == vendor))
}

/// The newest GCC that the nvcc of a CUDA line accepts, where that is older than the default.
pub fn gcc_for_cuda(line: &str) -> Option<&'static str> {
    match line {
        "12.0" | "12.1" | "12.2" | "12.3" => Some("12"),
        "12.4" | "12.5" | "12.6" => Some("13"),
        _ => None,
    }
}
