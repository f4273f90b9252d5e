// hipgen includes this first in each source that clang compiles for NVIDIA GPUs. It closes gaps between clang's
// CUDA and what nvcc and HIP for AMD both take.
#pragma once
#pragma clang system_header

// clang has this as a keyword. CUDA's macro breaks the attribute of the same name in libstdc++'s headers.
#if __has_feature(cuda_noinline_keyword)
#undef __noinline__
#endif

// clang would ignore the attribute, and the host and the GPU would each have a variable of their own.
#undef __managed__
#define __managed__ _Pragma("GCC error \"clang has no __managed__ variables on NVIDIA: build with `--compiler nvcc`\"")

#if defined(__CUDA_ARCH__) && defined(__CLANG_RDC__)
// The device link would drop each kernel that is hidden, as by -fvisibility=hidden, and its launch would fail.
#undef __global__
#define __global__ __attribute__((global, used))
#endif

#ifdef __CUDA_ARCH__
// libstdc++'s assertions end in abort, which the GPU lacks.
__attribute__((device, noreturn)) inline void __hipgen_abort() __asm__("abort");
__attribute__((device, noreturn)) inline void __hipgen_abort() { __builtin_trap(); }
#endif

#if __cplusplus >= 201103L
// min and max for the host. The empty pack lets std::min, and any of the source's own, win over these.
// As on the GPU, a NaN loses to a number.
template <class __T, unsigned __More, bool = __is_arithmetic(__T)> struct __hipgen_number {};
template <class __T> struct __hipgen_number<__T, 0, true> {
  typedef __T type;
};

template <class __A, class __B, class... __None,
          class __R = typename __hipgen_number<decltype(__A() * __B()), sizeof...(__None)>::type>
__attribute__((host)) inline __R min(__A __a, __B __b, __None...) {
  return __R(__a) < __R(__b) || __b != __b ? __R(__a) : __R(__b);
}

template <class __A, class __B, class... __None,
          class __R = typename __hipgen_number<decltype(__A() * __B()), sizeof...(__None)>::type>
__attribute__((host)) inline __R max(__A __a, __B __b, __None...) {
  return __R(__a) > __R(__b) || __b != __b ? __R(__a) : __R(__b);
}
#endif
