#pragma once

#include <cstdint>

/// Starts out[i] = a * x[i] + y[i] on a stream of the current GPU. Returns null, or why it could not start.
const char* launch_saxpy(float a, const float* x, const float* y, float* out, std::int64_t count, void* stream);
