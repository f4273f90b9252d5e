//! The toolchain's headers that may be precompiled with no further check: each is protected against a second
//! inclusion, and none has a static device variable that its host code uses.

const LIGHT: &str = "array atomic bitset cassert cctype cerrno cfenv cfloat cinttypes climits cmath csignal cstdarg \
    cstddef cstdint cstdio cstdlib cstring ctime cwchar exception initializer_list limits new optional ratio \
    stdexcept tuple type_traits typeinfo utility assert.h ctype.h errno.h fcntl.h float.h inttypes.h limits.h \
    math.h stdarg.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h unistd.h sys/time.h \
    hip/hip_version.h hip/hip_vector_types.h";

const MEDIUM: &str = "algorithm any charconv chrono complex deque forward_list fstream functional iomanip ios iosfwd \
    iostream istream iterator list map memory mutex numeric ostream queue set span sstream stack string \
    string_view thread unordered_map unordered_set variant vector hip/hip_complex.h hip/hip_fp16.h";

const HEAVY: &str = "condition_variable filesystem format future random ranges regex valarray hip/hip_runtime.h \
    hip/hip_runtime_api.h";

/// Roughly the time to parse a header, where clang's own wrapper takes 100.
pub const WRAPPER: usize = 100;
pub const LIBRARY: usize = 50;

pub fn weight(name: &str) -> Option<usize> {
    let mut classes = [(LIGHT, 1), (MEDIUM, 15), (HEAVY, 50)].into_iter();
    classes.find(|(names, _)| names.split(' ').any(|known| known == name)).map(|(_, weight)| weight)
}
