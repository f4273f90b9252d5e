#include <cstdio>
#include <exception>
#include <vector>

#include "saxpy.h"

// Small whole numbers are exact in a float, so the results can be compared with ==.
static bool is_right(std::size_t count) {
  std::vector<float> x(count), y(count);
  for (std::size_t i = 0; i < count; ++i) {
    x[i] = i % 1000 + 1;
    y[i] = i % 7;
  }
  saxpy(3.0f, x.data(), y.data(), count);
  for (std::size_t i = 0; i < count; ++i) {
    const float expected = 3 * (i % 1000 + 1) + i % 7;
    if (y[i] != expected) {
      std::printf("y[%zu] of %zu is %g, not %g\n", i, count, y[i], expected);
      return false;
    }
  }
  return true;
}

int main() try {
  // Nothing, part of a block, a ragged last block, and more than one pass of the grid.
  for (const std::size_t count : {0, 1, 257, 3'000'001}) {
    if (!is_right(count)) return 1;
  }
  std::printf("saxpy is right on %s\n", device_name().c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
