#include <hip/hip_runtime.h>

#include "hip_support.h"
#include "saxpy.h"

static __global__ void saxpy_kernel(float a, const float* x, float* y, std::size_t count) {
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) {
    y[i] = a * x[i] + y[i];
  }
}

void saxpy(float a, const float* x, float* y, std::size_t count) {
  if (count == 0) return;
  const DeviceArray<float> device_x(x, count);
  const DeviceArray<float> device_y(y, count);
  saxpy_kernel<<<grid_size(count), block_size>>>(a, device_x.data(), device_y.data(), count);
  HIP_CHECK(hipGetLastError());
  device_y.copy_to(y);
}

std::string device_name() {
  hipDeviceProp_t properties;
  HIP_CHECK(hipGetDeviceProperties(&properties, 0));
  return properties.name;
}
