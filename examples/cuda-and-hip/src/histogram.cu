#include <cuda_runtime.h>

#include <memory>

#include "histogram.h"
#include "kernel.h"

#define CHECK(call) \
    if (cudaError_t status = (call); status != cudaSuccess) return cudaGetErrorString(status)

const char* count_bytes(std::string_view text, Histogram& counts) {
    unsigned* device_counts;
    CHECK(cudaMalloc(&device_counts, sizeof counts + text.size()));
    const std::unique_ptr<void, decltype(&cudaFree)> owner(device_counts, cudaFree);
    auto* device_bytes = reinterpret_cast<unsigned char*>(device_counts + bins);

    CHECK(cudaMemset(device_counts, 0, sizeof counts));
    CHECK(cudaMemcpy(device_bytes, text.data(), text.size(), cudaMemcpyHostToDevice));
    count_kernel<<<blocks, bins>>>(device_bytes, text.size(), device_counts);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(counts.data(), device_counts, sizeof counts, cudaMemcpyDeviceToHost));
    return nullptr;
}
