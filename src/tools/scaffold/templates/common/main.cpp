#include <cstdio>
#include <exception>
#include <numeric>
#include <vector>

#include "saxpy.h"

int main() try {
  const std::vector<float> x(1'000'000, 2.0f);
  std::vector<float> y(x.size(), 1.0f);
  saxpy(3.0f, x.data(), y.data(), y.size());

  const double mean = std::accumulate(y.begin(), y.end(), 0.0) / y.size();
  std::printf("3 * 2 + 1 = %g, %zu times on %s\n", mean, y.size(), device_name().c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
