#include "saxpy.h"

void saxpy(float a, const float* x, float* y, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) y[i] = a * x[i] + y[i];
}

std::string device_name() { return "the CPU"; }
