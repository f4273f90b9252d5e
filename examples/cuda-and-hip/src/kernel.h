#pragma once

#include <cstddef>

constexpr unsigned blocks = 64, bins = 256;

// A block has a thread for each bin.
__global__ void count_kernel(const unsigned char* bytes, std::size_t size, unsigned* counts) {
    __shared__ unsigned own[bins];
    own[threadIdx.x] = 0;
    __syncthreads();

    for (std::size_t i = blockIdx.x * bins + threadIdx.x; i < size; i += blocks * bins) atomicAdd(&own[bytes[i]], 1u);
    __syncthreads();

    atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}
