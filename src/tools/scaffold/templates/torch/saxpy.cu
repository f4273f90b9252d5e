// CUDA on NVIDIA, and HIP on AMD. Kernels are the same in both, and the runtime's names differ by their start.
#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

#include <algorithm>

#include "saxpy.h"

static __global__ void saxpy_kernel(float a, const float* x, const float* y, float* out, std::int64_t count) {
  const std::int64_t stride = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) {
    out[i] = a * x[i] + y[i];
  }
}

const char* launch_saxpy(float a, const float* x, const float* y, float* out, std::int64_t count, void* stream) {
  if (count == 0) return nullptr;

  constexpr unsigned threads = 256;
  const auto blocks = static_cast<unsigned>(std::min<std::int64_t>((count + threads - 1) / threads, 4096));
  saxpy_kernel<<<blocks, threads, 0, static_cast<GPU(Stream_t)>(stream)>>>(a, x, y, out, count);

  const GPU(Error_t) status = GPU(GetLastError)();
  return status == GPU(Success) ? nullptr : GPU(GetErrorString)(status);
}
