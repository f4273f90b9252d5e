#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Sets y[i] = a * x[i] + y[i], in host memory. Returns 0, or -1 on failure. */
int @identifier@_saxpy(float a, const float* x, float* y, size_t count);

/* Why this thread's last failed call failed. Valid until its next one. */
const char* @identifier@_last_error(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
