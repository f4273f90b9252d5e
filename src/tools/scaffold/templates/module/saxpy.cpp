#include "saxpy.h"

#include <filesystem>

#include "hip_support.h"

/// Loads the code object on first use. It stays loaded until the program ends.
static hipFunction_t find_kernel(const char* name) {
  static const hipModule_t module = [] {
    // By way of the parent folder, so that the tests beside bin/ find it too.
    const auto root = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    const auto path = root / "bin" / "kernels.co";
    if (!std::filesystem::exists(path)) throw std::runtime_error(path.string() + " is missing");
    hipModule_t loaded;
    HIP_CHECK(hipModuleLoad(&loaded, path.c_str()));
    return loaded;
  }();
  hipFunction_t kernel;
  HIP_CHECK(hipModuleGetFunction(&kernel, module, name));
  return kernel;
}

void saxpy(float a, const float* x, float* y, std::size_t count) {
  if (count == 0) return;
  // Allocating first also makes the context that NVIDIA's driver needs to load a module.
  const DeviceArray<float> device_x(x, count);
  const DeviceArray<float> device_y(y, count);
  const hipFunction_t kernel = find_kernel("saxpy_kernel");

  // Nothing checks these against the kernel's parameters: keep the order and the types the same.
  const float* x_data = device_x.data();
  float* y_data = device_y.data();
  void* arguments[] = {&a, &x_data, &y_data, &count};
  HIP_CHECK(hipModuleLaunchKernel(kernel, grid_size(count), 1, 1, block_size, 1, 1, 0, nullptr,
                                  arguments, nullptr));
  device_y.copy_to(y);
}

std::string device_name() {
  hipDeviceProp_t properties;
  HIP_CHECK(hipGetDeviceProperties(&properties, 0));
  return properties.name;
}
