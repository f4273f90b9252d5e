#include <hip/hip_runtime.h>

#include <memory>

#include "histogram.h"
#include "kernel.h"

#define CHECK(call) \
    if (hipError_t status = (call); status != hipSuccess) return hipGetErrorString(status)

const char* count_bytes(std::string_view text, Histogram& counts) {
    unsigned* device_counts;
    CHECK(hipMalloc(&device_counts, sizeof counts + text.size()));
    const std::unique_ptr<void, decltype(&hipFree)> owner(device_counts, hipFree);
    auto* device_bytes = reinterpret_cast<unsigned char*>(device_counts + bins);

    CHECK(hipMemset(device_counts, 0, sizeof counts));
    CHECK(hipMemcpy(device_bytes, text.data(), text.size(), hipMemcpyHostToDevice));
    count_kernel<<<blocks, bins>>>(device_bytes, text.size(), device_counts);
    CHECK(hipGetLastError());
    CHECK(hipMemcpy(counts.data(), device_counts, sizeof counts, hipMemcpyDeviceToHost));
    return nullptr;
}
