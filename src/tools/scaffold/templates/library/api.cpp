#include <@name@/@name@.h>

#include <stdexcept>
#include <string>

#include "saxpy.h"

static thread_local std::string last_error;

int @identifier@_saxpy(float a, const float* x, float* y, size_t count) try {
  if (count > 0 && (!x || !y)) throw std::invalid_argument("x and y must not be null");
  saxpy(a, x, y, count);
  return 0;
} catch (const std::exception& error) {
  last_error = error.what();
  return -1;
}

const char* @identifier@_last_error(void) { return last_error.c_str(); }
