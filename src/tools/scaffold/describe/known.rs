//! Headers that come from outside a project, and what each asks of its manifest.

use crate::catalog::{Vendor, libraries};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeaderOrigin {
    /// Part of C, C++ or POSIX.
    System,
    /// Comes with this built-in dependency.
    Builtin(&'static str),
    /// Comes with this built-in dependency, and only a compiler of device code can read it.
    DeviceLibrary(&'static str),
    /// Part of CUDA itself.
    Cuda,
}

const SYSTEM_FOLDERS: &str = "sys linux net netinet arpa asm bits ext gnu experimental";
const SYSTEM_HEADERS: &str = "aio alloca arm_neon arm_sve assert byteswap complex cpuid ctype cxxabi dirent \
    dlfcn elf endian err errno error execinfo fcntl features fenv float fnmatch ftw getopt glob grp iconv ifaddrs \
    inttypes iso646 langinfo libgen limits link locale malloc math memory mm_malloc netdb poll pwd regex sched \
    search setjmp signal spawn stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string \
    strings syscall sysexits syslog termios tgmath time uchar ucontext unistd utime wchar wctype wordexp";

const CUDA_FOLDERS: &str = "cuda cub cooperative_groups crt nv";
const CUDA_HEADERS: &str = "builtin_types channel_descriptor cuComplex cudaProfiler cudaTypedefs \
    device_atomic_functions device_functions device_launch_parameters device_types driver_functions driver_types \
    host_defines library_types math_constants math_functions mma surface_types texture_types vector_functions \
    vector_types";

pub fn origin(header: &str) -> Option<HeaderOrigin> {
    use HeaderOrigin::{Builtin, DeviceLibrary};
    let among = |list: &str, name: &str| list.split_whitespace().any(|item| item == name);
    let first = header.split('/').next().unwrap_or_default();
    let library = first.trim_end_matches(".h").trim_end_matches(".hpp");
    Some(match (header, library) {
        ("hip/hiprtc.h", _) => Builtin("hiprtc"),
        (_, "hip") => Builtin("hip"),
        ("thread" | "future" | "pthread.h" | "semaphore.h" | "threads.h", _) => Builtin("threads"),
        ("omp.h", _) => Builtin("openmp"),
        ("mpi.h", _) => Builtin("mpi"),
        ("Python.h", _) => Builtin("python"),
        _ if among(CUDA_FOLDERS, library) || header.starts_with("cuda_") => HeaderOrigin::Cuda,
        _ if header.strip_suffix(".h").is_some_and(|stem| among(CUDA_HEADERS, stem)) => HeaderOrigin::Cuda,
        ("cublas_v2.h" | "cublasXt.h", _) => Builtin("cublas"),
        ("cublasLt.h", _) => Builtin("cublaslt"),
        ("cufftXt.h", _) => Builtin("cufft"),
        ("cusparse.h" | "cusparse_v2.h", _) => Builtin("cusparse"),
        _ if header.starts_with("cusolver") => Builtin("cusolver"),
        ("nccl.h", _) => Builtin("nccl"),
        ("nvrtc.h", _) => Builtin("nvrtc"),
        (_, "nvtx3") => Builtin("nvtx"),
        (_, "cutlass" | "cute") => Builtin("cutlass"),
        (_, "hipcub") => DeviceLibrary("hipcub"),
        (_, "rocprim") => DeviceLibrary("rocprim"),
        (_, "thrust") => DeviceLibrary("rocthrust"),
        _ => match ["hsa", "hipblas", "rocblas", "hipfft", "hiprand", "rocrand", "cublas", "cufft", "curand"]
            .into_iter()
            .find(|name| library.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest == "_kernel"))
            .or_else(|| libraries::LIBRARIES.iter().find(|row| row.header == Some(header))?.dependency)
        {
            Some(name) => Builtin(name),
            None if !header.contains(['.', '/']) || header.ends_with("intrin.h") => HeaderOrigin::System,
            None if first != header && among(SYSTEM_FOLDERS, first) => HeaderOrigin::System,
            None if header.strip_suffix(".h").is_some_and(|stem| among(SYSTEM_HEADERS, stem)) => {
                HeaderOrigin::System
            }
            None => return None,
        },
    })
}

/// Whether the header is CUDA's, or that of a library for CUDA alone.
pub fn is_cudas(header: &str) -> bool {
    match origin(header) {
        Some(HeaderOrigin::Builtin(name)) => {
            libraries::needs_gpu(name) && libraries::find(name, Some(Vendor::Amd)).is_none()
        }
        origin => origin == Some(HeaderOrigin::Cuda),
    }
}

/// The C++ standard that brought a header, if that is later than hipgen's default.
pub fn standard(header: &str) -> Option<u32> {
    match header {
        "barrier" | "bit" | "compare" | "concepts" | "coroutine" | "format" | "latch" | "numbers"
        | "ranges" | "semaphore" | "source_location" | "span" | "stop_token" | "syncstream" => Some(20),
        "expected" | "generator" | "mdspan" | "print" | "stacktrace" => Some(23),
        _ => None,
    }
}

/// The library of the C runtime that a header's functions are in, where a C program must ask for it.
pub fn c_library(header: &str) -> Option<&'static str> {
    match header {
        "math.h" | "tgmath.h" | "complex.h" | "fenv.h" => Some("m"),
        "dlfcn.h" => Some("dl"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_main_header_of_each_built_in_library_is_known() {
        assert_eq!(origin("hipsparse/hipsparse.h"), Some(HeaderOrigin::Builtin("hipsparse")));
        assert_eq!(origin("roctracer/roctx.h"), Some(HeaderOrigin::Builtin("roctx")));
    }
}
