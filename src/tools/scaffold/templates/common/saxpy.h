#pragma once

#include <cstddef>
#include <string>

/// Sets y[i] = a * x[i] + y[i], in host memory. Throws std::runtime_error if the GPU fails.
void saxpy(float a, const float* x, float* y, std::size_t count);

/// Where `saxpy` runs: the GPU's name, or "the CPU".
std::string device_name();
