// Every name is prefixed, since the header may have any other as a macro.

struct hipgen_class {
  char hipgen_narrow;
  double hipgen_wide;
  unsigned char hipgen_bits : 3;
  unsigned hipgen_more_bits : 3;
  virtual float hipgen_method(float, float, float);
};
float hipgen_class::hipgen_method(float hipgen_a, float hipgen_b, float hipgen_c) {
  return hipgen_a * hipgen_b + hipgen_c / 3 + hipgen_a + 1 + 0.1f * 3;
}

unsigned long hipgen_data[] = {sizeof(hipgen_class), __COUNTER__};
int hipgen_zero;
extern const int hipgen_constant = 1;
extern int* const hipgen_relocated = &hipgen_zero;

// Types with no name are numbered, and the numbers are in their users' symbols.
template <class hipgen_type> __attribute__((noinline, used)) void hipgen_instance(hipgen_type*) {}
static struct {} hipgen_unnamed;
void hipgen_function() { hipgen_instance(&hipgen_unnamed); }

#if defined(__HIP__) || defined(__CUDA__)
static auto hipgen_lambda = [] {};
template <class hipgen_type> __attribute__((global)) void hipgen_kernel(hipgen_type*, float* hipgen_x) {
  hipgen_x[0] = hipgen_x[1] * hipgen_x[2] + hipgen_x[3] / 3;
}
template __attribute__((global)) void hipgen_kernel(decltype(hipgen_lambda)*, float*);
template __attribute__((global)) void hipgen_kernel(decltype(hipgen_unnamed)*, float*);
__attribute__((device)) int hipgen_device_data = 1;
#endif

#pragma clang diagnostic warning "-Wignored-pragmas"
