#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

/// Throws std::runtime_error, with the place and the call, if a HIP call fails.
#define HIP_CHECK(call) check_hip((call), #call, __FILE__, __LINE__)

inline void check_hip(hipError_t status, const char* call, const char* file, int line) {
  if (status == hipSuccess) return;
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " + call + ": " +
                           hipGetErrorString(status));
}

/// An array in the GPU's memory.
template <typename T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t count) : bytes_(count * sizeof(T)) {
    void* memory = nullptr;
    HIP_CHECK(hipMalloc(&memory, bytes_));
    memory_.reset(memory);
  }

  DeviceArray(const T* host, std::size_t count) : DeviceArray(count) {
    HIP_CHECK(hipMemcpy(data(), host, bytes_, hipMemcpyHostToDevice));
  }

  T* data() const { return static_cast<T*>(memory_.get()); }

  /// Waits for the kernels launched so far, so their faults are reported here.
  void copy_to(T* host) const { HIP_CHECK(hipMemcpy(host, data(), bytes_, hipMemcpyDeviceToHost)); }

 private:
  struct Free {
    void operator()(void* memory) const { static_cast<void>(hipFree(memory)); }
  };

  std::size_t bytes_;
  std::unique_ptr<void, Free> memory_;
};

constexpr unsigned block_size = 256;

/// How many blocks to launch for a kernel that strides over `count` items.
inline unsigned grid_size(std::size_t count) {
  constexpr std::size_t most = 4096;
  const std::size_t blocks = (count + block_size - 1) / block_size;
  return static_cast<unsigned>(blocks < most ? blocks : most);
}
