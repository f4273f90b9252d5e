//! Roughly the time to parse the toolchain's headers. It steers the choice, and has no bearing on the program.

const LIGHT: &str = "array atomic bitset cassert cctype cerrno cfenv cfloat cinttypes climits cmath csignal cstdarg \
    cstddef cstdint cstdio cstdlib cstring ctime cwchar exception initializer_list limits new optional ratio \
    stdexcept tuple type_traits typeinfo utility assert.h ctype.h errno.h fcntl.h float.h inttypes.h limits.h \
    math.h stdarg.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h unistd.h sys/time.h \
    hip/hip_version.h hip/hip_vector_types.h cuda.h cuda_runtime.h cuda_runtime_api.h \
    cuda_profiler_api.h device_launch_parameters.h";

const MEDIUM: &str = "algorithm any charconv chrono complex deque forward_list fstream functional iomanip ios iosfwd \
    iostream istream iterator list map memory mutex numeric ostream queue set span sstream stack string \
    string_view thread unordered_map unordered_set variant vector hip/hip_complex.h hip/hip_fp16.h \
    cuComplex.h cuda_fp16.h";

const HEAVY: &str = "condition_variable filesystem format future random ranges regex valarray hip/hip_runtime.h \
    hip/hip_runtime_api.h cooperative_groups.h cuda_bf16.h cuda_fp8.h mma.h";

/// The built-in libraries of templates. A pass spends more on any of their headers than on all else.
const TEMPLATES: [&str; 4] = ["hipcub/", "rocprim/", "thrust/", "cub/"];
pub const TEMPLATE_LIBRARY: usize = 400;

/// clang's own wrapper, which every pass reads first.
pub const WRAPPER: usize = 100;
/// A dependency's header, with all that it includes.
pub const LIBRARY: usize = 50;

/// `None` for a name that is not known as the toolchain's.
pub fn of_toolchain(name: &str) -> Option<usize> {
    if TEMPLATES.iter().any(|folder| name.starts_with(folder)) {
        return Some(TEMPLATE_LIBRARY);
    }
    let mut classes = [(LIGHT, 1), (MEDIUM, 15), (HEAVY, 50)].into_iter();
    classes.find(|(names, _)| names.split(' ').any(|known| known == name)).map(|(_, weight)| weight)
}

/// One of the project's headers, without what it includes.
pub fn of_text(bytes: usize) -> usize {
    1 + bytes / 5000
}
