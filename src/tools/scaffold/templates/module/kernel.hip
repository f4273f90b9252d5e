#include <hip/hip_runtime.h>

#include <cstddef>

// `extern "C"` keeps the name that hipModuleGetFunction asks for.
extern "C" __global__ void saxpy_kernel(float a, const float* x, float* y, std::size_t count) {
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) {
    y[i] = a * x[i] + y[i];
  }
}
