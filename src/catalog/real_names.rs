//! Libraries that exist and are not built in. Such a name is no slip, however near it is to a built-in one.

use super::libraries;
use super::vendor::Vendor;
use crate::base::error::{Error, quoted};

/// Other names of what is built in.
#[rustfmt::skip]
const BUILT_IN_AS: &[(&str, &str)] = &[
    ("amdhip64", "hip"), ("cccl", "cuda"), ("cub", "cuda"), ("cudart", "cuda"), ("libcudacxx", "cuda"),
    ("hsa-runtime64", "hsa"), ("nvrtc", "hiprtc"), ("nvtx3", "nvtx"), ("nvtoolsext", "nvtx"), ("omp", "openmp"),
    ("openmpi", "mpi"), ("pthread", "threads"), ("pthreads", "threads"), ("roctx64", "roctx"),
    ("thrust", "rocthrust"),
];

const ELSEWHERE: &str = "\
    amdsmi comgr hipblasxt hipdnn hipfftw hipfile hipfort hipgraph hipmm hiprt hipsolvermp hipsparselt \
    hipsycl hiptensor migraphx miopen mivisionx rocal rocalution rocblaslt rocdecode rocgraph rocjpeg rocm-smi \
    rocprofiler rocshmem roctracer rpp \
    cublasdx cublasmp cublasxt cudf cudla cudnn cudss cufftdx cufftmp cufftw cufftxt cufile cugraph cula cuml \
    cupti cuquantum curanddx cusolverdx cusolvermg cusolvermp cusp cusparselt custatevec cutensor cutensornet \
    cutt cuvs npp nvblas nvcomp nvjitlink nvjpeg nvml nvof nvpl nvshmem nvtt nvvm optix rmm tensorrt \
    arpack blas blis boost cblas clblas clblast clfft clrng clsparse cpython cython eigen fftw fftw3 fmt gloo gsl \
    gtest hdf5 hpx hwloc hypre kokkos lapack lapacke magma metis mkl mpc mpfi mpfr mpich mpir msccl mumps netcdf numa \
    oneccl openacc openblas opencl opencv openexr opengl openmesh openmm openpmd openssl openvdb openxr petsc pmi \
    pmix pytorch raja sycl tbb ucc ucx umpire vkfft zlib";

pub fn is_real(name: &str) -> bool {
    let name = name.to_lowercase();
    let bare = name.strip_prefix("lib").unwrap_or(&name);
    ELSEWHERE.split(' ').any(|real| real == bare) || built_in_as(&name).is_some()
}

fn built_in_as(name: &str) -> Option<&'static str> {
    // CMake's names have a namespace, as in `CUDA::cublas`.
    let name = name.rsplit_once("::").map_or(name, |(_, name)| name).to_lowercase();
    let is_it = |known: &str| known == name || Some(known) == name.strip_prefix("lib");
    let other = BUILT_IN_AS.iter().find(|(other, _)| is_it(other)).map(|(_, builtin)| *builtin);
    other.or_else(|| libraries::names().into_iter().find(|builtin| is_it(builtin)))
}

/// For a name that is none of `choices`, where the built-in ones are among those.
pub fn suggest_library<S: AsRef<str>>(
    error: Error,
    name: &str,
    choices: impl IntoIterator<Item = S>,
) -> Error {
    match built_in_as(name) {
        Some(builtin) if name.eq_ignore_ascii_case("thrust") => {
            error.help(format!("the built-in `cuda` has it for CUDA sources, and `{builtin}` for HIP"))
        }
        Some(builtin) => error.help(format!("the built-in `{builtin}` has it")),
        None if is_real(name) => error.note(format!("`{name}` is not built in")),
        None => error.suggest(name, choices),
    }
}

pub fn unknown_dependency<S: AsRef<str>>(name: &str, choices: impl IntoIterator<Item = S>) -> Error {
    let error = suggest_library(Error::new(format!("unknown dependency `{name}`")), name, choices);
    if built_in_as(name).is_some() {
        return error;
    }
    if is_real(name) {
        let forms = "or with `pkg-config`, `cmake` or `git`";
        return error.help(format!("under `[dependencies]`, write `{name} = {{ conda = \"…\" }}`, {forms}"));
    }
    error.or_help("describe a library from elsewhere under `[dependencies]`")
}

/// `suggest_library`, for a payload's name.
pub fn suggest_payload<S: AsRef<str>>(
    error: Error,
    name: &str,
    choices: impl IntoIterator<Item = S>,
) -> Error {
    let found = |builtin| [Vendor::Amd, Vendor::Nvidia].map(|vendor| libraries::find(builtin, Some(vendor)));
    let mut recipes = built_in_as(name).into_iter().flat_map(found).flatten();
    match recipes.find(|builtin| !builtin.payloads.is_empty()) {
        Some(builtin) if builtin.payloads.contains(&name) => error,
        Some(builtin) => error.help(format!("`{}` comes in {}", builtin.name, quoted(builtin.payloads))),
        None if is_real(name) && built_in_as(name).is_none() => {
            error.help(format!("`{name}` is not built in: its version goes in its entry of `[dependencies]`"))
        }
        None => error.suggest(name, choices),
    }
}
